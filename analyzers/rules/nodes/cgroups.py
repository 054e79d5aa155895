"""A cgroup driver mismatch with containerd, which no program reports."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle

# These pods use the host's network, so a network plugin cannot be the cause of their sandbox changes.
_SYSTEM_PODS = ("etcd-", "kube-apiserver-", "kube-scheduler-", "kube-controller-manager-", "kube-proxy-")
_MIN_SANDBOX_CHANGES = 3  # A reboot changes each sandbox once.


@check("nodes/containerd-cgroupfs")
def containerd_cgroupfs(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    configured = [match for match in matches if "setting" in match.captures]
    # The setting is correct if the kubelet also uses cgroupfs, so the setting alone is not a fault.
    yield from (match.hit(severity="info") for match in configured)
    for match in matches:
        pod = match.subject
        if not (pod and pod.name.startswith(_SYSTEM_PODS) and (configured or match.count >= _MIN_SANDBOX_CHANGES)):
            continue
        if not any(event.reason == "FailedCreatePodSandBox" for event in bundle.events_about(pod)):
            yield match.hit()

"""Links storage errors to the pods and mounts that they are about."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle, Pod, Ref

_PERSISTENT = frozenset({"persistentVolumeClaim", "hostPath", "nfs", "cephfs", "iscsi", "rbd"})
# Folders where images usually keep data. Used when the input does not show the pod's mounts.
_DATA_FOLDER = re.compile(
    r"/(?:bitnami|data|mnt|prometheus|var/jenkins_home|var/lib/(?!kubelet|docker|containerd|rancher|etcd|cni|apt|dpkg|calico)"
    r"[\w-]+|[\w./-]+/data)(?=/|$)"
)
_MIN_WAITING_LINES = 3
_HELPER_POD = re.compile(r"(?:cleanup|init|helper-pod-(?:create|delete))-(pvc-.+)")


@check("storage/volume-permission-denied")
def volume_permission_denied(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        path = match.captures.get("path", "")
        pod = _pod_of_log(bundle, match.subject)
        if pod and pod.knows("spec.volumes"):
            # A message without a path counts as a volume error only if the pod is failing.
            inside = (
                mount for mount in _mounts(pod) if f"{path}/".startswith(f"{mount}/") or (not path and pod.failing)
            )
            if mount := next(inside, None):
                yield match.hit(mount=mount, severity=None if pod.failing else "warning")
        elif match.source != "node" and (folder := _DATA_FOLDER.match(path)):
            yield match.hit(mount=folder[0])


def _pod_of_log(bundle: Bundle, subject: Ref | None) -> Pod | None:
    """The pod that wrote a log. If the log names only a workload, prefers a failing pod of that workload."""
    if subject is None or subject.kind == "Pod":
        return bundle.get(Pod, subject.name, subject.namespace) if subject else None
    return max(bundle.pods_of(subject), key=lambda pod: pod.failing, default=None)


def _mounts(pod: Pod) -> list[str]:
    persistent = {volume.get("name") for volume in pod.spec.get("volumes") or () if _PERSISTENT & volume.keys()}
    mounts = (mount for container in pod.containers for mount in container.get("volumeMounts") or ())
    return [str(mount.get("mountPath", "")).rstrip("/") for mount in mounts if mount.get("name") in persistent]


@check("storage/cleanup-pod-not-running")
def cleanup_pod_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        volume = match.captures["volume"]
        gone = bundle.absent(Ref.to("PersistentVolume", volume))
        # A PersistentVolume has no condition for this failure, so the event stays current while the volume exists.
        recovered = gone or (match.recovered and match.source != "event")
        yield match.hit(depends_on=bundle.derived(_helper_pods).get(volume, ()), recovered=recovered)


@check("storage/helper-pod-not-running")
def helper_pod_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        yield match.hit(depends_on=bundle.derived(_helper_pods).get(match.captures.get("volume", ""), ()))


def _helper_pods(bundle: Bundle) -> dict[str, list[Ref]]:
    """The helper pods of each volume. A helper pod is deleted after each try, so often only its events remain."""
    seen = [*(pod.ref for pod in bundle.failing_pods), *(event.subject for event in bundle.events if event.warning)]
    found: dict[str, list[Ref]] = {}
    for ref in dict.fromkeys(seen):
        if ref and ref.kind == "Pod" and (name := _HELPER_POD.fullmatch(ref.name)):
            found.setdefault(name[1], []).append(ref)
    return found


@check("storage/csi-driver-not-registered")
def csi_driver_not_registered(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    plugins: dict[str, list[Ref]] = {}
    for pod in bundle.failing_pods if matches else ():
        if "csi" in pod.name:
            plugins.setdefault(pod.node, []).append(pod.ref)
    for match in matches:
        waiting = bundle.find(match.subject)
        yield match.hit(depends_on=plugins.get(waiting.node if isinstance(waiting, Pod) else match.node, ())[:5])


@check("storage/sidecar-without-driver")
def sidecar_without_driver(_bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """A sidecar often starts some seconds before its driver."""
    return (match.hit() for match in matches if match.count >= _MIN_WAITING_LINES)

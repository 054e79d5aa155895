"""Pods that a kubelet refused to admit. `kubectl get pods` shows only the reason, in the STATUS column."""

import re
from collections.abc import Callable, Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle, Ref


def _replaced(bundle: Bundle, pod: Ref | None) -> bool:
    """Whether the workload is healthy again. A rejected pod stays in the pod list long after it was replaced."""
    if pod is None:
        return False
    active = [item for item in bundle.pods_of(bundle.workload_of(pod)) if item.phase in ("Running", "Pending")]
    return bool(active) and all(item.ready for item in active)


def _rejection_check(rule: str, status: str) -> Callable[[Bundle, Sequence[Match]], Iterator[Hit]]:
    @check(rule)
    def hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
        replaced: dict[Ref | None, bool] = {None: False}

        def is_over(pod: Ref | None) -> bool:
            workload = pod and bundle.workload_of(pod)
            if workload not in replaced:
                replaced[workload] = _replaced(bundle, pod)
            return replaced[workload]

        for match in matches:
            yield match.hit(recovered=match.recovered or is_over(match.subject))
        explained = {match.subject for match in matches}
        for pod in bundle.failing_pods:
            if pod.ref not in explained and (found := re.fullmatch(status, pod.shown.get("STATUS", ""))):
                resource = found.groupdict().get("resource")
                yield Hit(pod, evidence=[pod.cite(found[0])], recovered=is_over(pod.ref), resource=resource)

    return hits


sysctl = _rejection_check("apps/sysctl-forbidden", "SysctlForbidden")
no_room = _rejection_check("scheduling/kubelet-out-of-resource", r"OutOf(?P<resource>\S+)")
device = _rejection_check("scheduling/device-admission", "UnexpectedAdmissionError")
numa = _rejection_check("scheduling/numa-admission", "TopologyAffinityError")
labels = _rejection_check("scheduling/kubelet-label-mismatch", "NodeAffinity|MatchNodeSelector")

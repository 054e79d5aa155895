"""Parses the scheduler's message about why no node fits, in every wording since Kubernetes 1.6."""

import re
from functools import lru_cache
from typing import NamedTuple

CONTROL_PLANE_TAINT = re.compile(r"node-role\.kubernetes\.io/(?:master|control-?plane|etcd)|CriticalAddonsOnly")
#: Taints that Kubernetes or a network agent puts on a node for as long as the node is unhealthy.
BAD_STATE_TAINT = re.compile(
    r"node\.kubernetes\.io/(?:not-ready|unreachable|\w+-pressure|network-unavailable|out-of-\w+)"
    r"|node\.cilium\.io/agent-not-ready"
)
CORDON_TAINT = "node.kubernetes.io/unschedulable"
_CLOUD_TAINT = "node.cloudprovider.kubernetes.io/uninitialized"

# A node is counted under the first filter that it fails. The entries are in the order in which the filters run.
_WORDINGS = {
    "cordon": r"were unschedulable|NodeUnschedulable",
    "bad-state": r"were not ready|had (?:disk|memory|pid) pressure|were out of disk|had unavailable network"
    r"|NodeNotReady|NodeUnder\w+Pressure",
    "taint": r"had (?:untolerated )?taint(?:s|\(s\))?(?: \{(?P<taint>[^}]*)\})?|PodToleratesNodeTaints",
    "selector": r"didn't match (?:Pod's )?node (?:selector|affinity)|MatchNodeSelector",
    "host-port": r"didn't have free ports|PodFitsHostPorts",
    "resource": r"Too many pods|Insufficient (?P<resource>[\w./-]*\w)",
    "claim-in-use": r"with (?:the same name and )?ReadWriteOncePod access mode|had no available disk",
    "volume-limit": r"exceed max volume count|MaxVolumeCount",
    "claim": r"didn't find available persistent volumes|has unbound (?:immediate )?PersistentVolumeClaims",
    "storage-capacity": r"did not have enough free storage",
    "volume-zone": r"had volume node affinity conflict|didn't match PersistentVolume's node affinity"
    r"|had no available volume zone|NoVolumeZoneConflict",
    "spread-label": r"topology spread constraints \(missing required label\)",
    "spread": r"didn't match pod topology spread constraints(?! \(missing)",
    "pod-affinity": r"didn't match pod affinity rules",
    "anti-affinity": r"didn't match pod anti-affinity rules|didn't satisfy existing pods anti-affinity"
    r"|didn't match pod affinity/anti-affinity(?!.*pod affinity rules)|MatchInterPodAffinity",
}
_FILTERS = [(kind, re.compile(rf"(?:(\d{{1,6}}) (?:node\(s\) )?)?(?:{text})")) for kind, text in _WORDINGS.items()]
_RESOURCE_KINDS = {"pods": "pods", "cpu": "cpu", "memory": "memory", "ephemeral-storage": "ephemeral-storage"}
_NOT_THE_SCHEDULER = re.compile(r"trigger scale-up|incompatible with (?:nodepool|provisioner)")
_IN_WORDS = {
    "cordon": "a cordon",
    "bad-state": "an unhealthy state",
    "taint": "an untolerated taint",
    "control-plane": "the control-plane taint",
    "selector": "the node selector or affinity",
    "host-port": "a host port in use",
    "pods": "too many pods",
    "cpu": "insufficient CPU",
    "memory": "insufficient memory",
    "volume-zone": "a volume that is tied to another node or zone",
    "spread": "topology spread",
    "anti-affinity": "pod anti-affinity",
}


class Reason(NamedTuple):
    kind: str
    #: The position of this reason's filter in the scheduler's order.
    stage: int
    nodes: int
    #: The taint or the resource.
    about: str = ""


@lru_cache(maxsize=1024)
def reasons_in(message: str) -> tuple[Reason, ...]:
    if _NOT_THE_SCHEDULER.search(message):
        return ()
    # The text after "preemption:" is about evicting other pods. Its reasons do not apply to this pod.
    own = message.replace("’", "'").partition("preemption:")[0]
    return tuple(
        _reason(kind, stage, found) for stage, (kind, wording) in enumerate(_FILTERS) for found in wording.finditer(own)
    )


def other_reasons(message: str, kind: str) -> str:
    """A sentence that lists the other reasons why nodes were excluded. One of them may be easier to fix."""
    kinds = dict.fromkeys(reason.kind for reason in reasons_in(message) if reason.kind != kind)
    others = "; ".join(_IN_WORDS[other] for other in kinds if other in _IN_WORDS)
    return others and f"The scheduler also excludes nodes because of: {others}."


def taint_kind(taint: str) -> str:
    for kind, known in (("control-plane", CONTROL_PLANE_TAINT), ("bad-state", BAD_STATE_TAINT)):
        if known.match(taint):
            return kind
    return {CORDON_TAINT: "cordon", _CLOUD_TAINT: "uninitialized"}.get(taint.partition("=")[0], "taint")


def _reason(kind: str, stage: int, found: re.Match[str]) -> Reason:
    about = ""
    if kind == "resource":
        about = found["resource"] or "pods"
        kind = _RESOURCE_KINDS.get(about.lower(), "extended-resource")
    elif kind == "taint":
        about = (found["taint"] or "").strip().removesuffix(":").replace(": ", "=")
        kind = taint_kind(about)
    return Reason(kind, stage, int(found[1] or 1), about)

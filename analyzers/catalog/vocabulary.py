"""The conditions and relations that link causes to effects, so that no rule has to name another rule."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

RELATIONS = {
    "owner": "Both are about the same object, or about pods of the same workload.",
    "node": "Both are on the same node.",
    "unit": "Both are about the same systemd unit on the same node.",
    "volume": "Both involve the same claim or volume, or a pod that mounts it.",
    "dependency": "The effect calls, selects or waits for the cause's subject: a Service, an address, a controller.",
    "namespace": "Both are in the same namespace.",
    "cluster": "The cause is in a part of the platform, such as etcd or the network plugin, that the effect needs.",
}


class Condition(NamedTuple):
    meaning: str
    #: The conditions that this one causes directly, each with its relation.
    leads_to: Mapping[str, str] = {}
    #: False if the condition is too rare to be assumed as an unseen step between two findings.
    implied: bool = True


_POD_DOWN = {"pod-not-ready": "owner"}
_DEPENDENTS_FAIL = dict.fromkeys(("service-unreachable", "controller-absent", "resource-failing"), "dependency")
_NODE_DOWN = {"node-not-ready": "node"}

CONDITIONS = {
    # Pods and workloads
    "pod-not-ready": Condition(
        "A pod is not ready.",
        {"workload-unavailable": "owner"} | _DEPENDENTS_FAIL,
    ),
    "pod-unschedulable": Condition("The scheduler finds no node for a pod.", _POD_DOWN),
    "pod-not-starting": Condition("A pod has a node, but its sandbox or containers cannot be created.", _POD_DOWN),
    "image-pull-failing": Condition("An image cannot be pulled.", _POD_DOWN | {"pods-piling-up": "owner"}),
    "pull-denied": Condition(
        "A registry refuses a pull because there is no valid login.", {"image-pull-failing": "owner"}
    ),
    "container-crashing": Condition("A container keeps exiting.", _POD_DOWN | {"probe-failing": "owner"}),
    "probe-failing": Condition("A probe fails.", _POD_DOWN),
    "pod-evicted": Condition("A pod was evicted.", _POD_DOWN),
    "pods-not-created": Condition("A controller is not allowed to create its pods.", {"workload-unavailable": "owner"}),
    "workload-unavailable": Condition(
        "A workload has fewer ready pods than it wants, its rollout is stuck, or its Job fails.",
        _DEPENDENTS_FAIL,
    ),
    "pods-piling-up": Condition("Unfinished pods accumulate.", {"node-full": "node"}, implied=False),
    "pod-churn": Condition("Short-lived pods are created over and over."),
    # Nodes
    "node-full": Condition(
        "A node has no pod slot left.", _POD_DOWN | {"controller-absent": "dependency"}, implied=False
    ),
    "node-not-ready": Condition(
        "A node is not ready, or never joined.",
        {"pod-not-ready": "node", "pod-not-starting": "node", "deletion-stuck": "node", "node-excluded": "dependency"},
    ),
    "node-pressure": Condition(
        "The kubelet reports disk, memory or PID pressure.", {"pod-evicted": "node", "node-excluded": "dependency"}
    ),
    "node-excluded": Condition("A pod cannot be scheduled because a node is in a bad state.", _POD_DOWN),
    "unit-failing": Condition("A systemd unit is stopped, failed or restarting."),
    "kubelet-down": Condition(
        "The kubelet, or the k3s or RKE2 unit that runs it, does not stay up.",
        _NODE_DOWN | {"api-unreachable": "node", "install-failing": "cluster"},
    ),
    "server-restarted": Condition("k3s or RKE2 exited and was started again."),
    "install-failing": Condition("An installer, a join or a provisioning run fails or never finishes."),
    "runtime-down": Condition("The container runtime does not answer.", {"kubelet-down": "node"}),
    "disk-full": Condition("A file system has no space or inodes left.", {"node-pressure": "node"}),
    "io-errors": Condition("Reads or writes fail, or a file system turned read-only."),
    # The control plane
    "etcd-unhealthy": Condition("etcd is slow, down or without a leader.", {"api-unreachable": "cluster"}),
    "api-unreachable": Condition(
        "The API server does not answer in time.", {"leader-lost": "cluster", "node-not-ready": "node"}
    ),
    "leader-lost": Condition(
        "A controller lost its lease and exited.", {"container-crashing": "owner", "unit-failing": "unit"}
    ),
    "api-unavailable": Condition(
        "An aggregated API does not answer.", {"discovery-failing": "cluster", "metrics-missing": "cluster"}
    ),
    "discovery-failing": Condition("A client cannot list all API groups."),
    "metrics-missing": Condition("Resource metrics cannot be read."),
    "webhook-failing": Condition("An admission or conversion webhook cannot be called.", {"pods-not-created": "owner"}),
    "tls-failing": Condition("A certificate is refused."),
    "access-denied": Condition("A request is refused as unauthorized or forbidden."),
    "controller-absent": Condition("Work waits for a controller or a helper pod that does not run."),
    "deletion-stuck": Condition("An object stays Terminating."),
    # The network
    "network-not-ready": Condition(
        "The pod network does not work on a node.", _NODE_DOWN | {"pod-not-starting": "node"}
    ),
    "service-unreachable": Condition(
        "A Service has no working backend.",
        {"connection-failing": "dependency", "api-unavailable": "dependency", "webhook-failing": "dependency"},
    ),
    "connection-failing": Condition(
        "A program cannot reach what it depends on.", {"container-crashing": "owner", "probe-failing": "owner"}
    ),
    "dns-failing": Condition("A name cannot be resolved.", {"connection-failing": "owner"}),
    "load-balancer-pending": Condition("A LoadBalancer Service has no address."),
    "peering-down": Condition("A node's BGP sessions are not established.", {"probe-failing": "owner"}),
    # Storage
    "claim-unbound": Condition("A claim has no volume.", {"waiting-for-claim": "volume"}),
    "waiting-for-claim": Condition("A pod cannot be scheduled until its claim is bound.", _POD_DOWN),
    "mount-failing": Condition("A volume cannot be attached or mounted.", {"pod-not-starting": "owner"}),
    # Anything
    "object-missing": Condition("An object that something refers to was never created."),
    "resource-failing": Condition("An object's own status reports a failure.", _DEPENDENTS_FAIL),
    "errors-logged": Condition(
        "Errors that no signature matches. Any other fault of the same subject can explain them."
    ),
}

#: The (condition, relation) pairs that an error of any kind can cause.
EFFECTS_OF_ANY_ERROR = (
    *((outcome, "owner") for outcome in ("container-crashing", "probe-failing", "install-failing", "pods-not-created")),
    *((outcome, "owner") for outcome in ("pod-not-starting", "mount-failing", "claim-unbound", "image-pull-failing")),
    ("unit-failing", "unit"),
    ("runtime-down", "unit"),
    ("kubelet-down", "unit"),
)


def effects(shows: Iterable[str], causes: Iterable[tuple[str, str]]) -> frozenset[tuple[str, str]]:
    """Each (condition, relation) that a rule can explain, also when no finding shows the steps in between."""
    pending = [*causes, *(step for condition in shows for step in CONDITIONS[condition].leads_to.items())]
    found = {("errors-logged", "owner"), ("errors-logged", "unit"), ("resource-failing", "owner")}
    while pending:
        condition, relation = step = pending.pop()
        if step not in found:
            found.add(step)
            if not CONDITIONS[condition].implied:
                continue
            onward = (
                (effect, _compose_relations(relation, second))
                for effect, second in CONDITIONS[condition].leads_to.items()
            )
            pending.extend((effect, joined) for effect, joined in onward if joined)
    return frozenset(found)


def _compose_relations(first: str, second: str) -> str | None:
    """The single relation that equals `first` followed by `second`, or None if there is no such relation."""
    if first in ("dependency", "cluster", "namespace"):
        # These relations reach many objects. Only a finding in between shows which of those objects were affected.
        return first if first == second and first != "namespace" else None
    if second in ("owner", first):
        return first
    if first in ("owner", second) or second == "cluster":
        return second
    return second if first in ("node", "unit") and second in ("node", "unit") else None

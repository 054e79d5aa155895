"""Which nodes a pod's selector, affinity and tolerations allow, worked out from the objects."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from analyzers.rules.scheduling.message import CORDON_TAINT, taint_kind
from bundle.model import Bundle, Node, dig
from bundle.model.quantity import parse_quantity
from bundle.model.selectors import meets, selects

Spec = Mapping[str, Any]
_CONTROL_PLANE_ROLES = ("master", "control-plane", "controlplane", "etcd")


class Barrier(NamedTuple):
    """A taint or cordon that excludes a node which matches the pod's selector and affinity."""

    kind: str
    node: Node
    taint: str = ""


def known_nodes(bundle: Bundle) -> list[Node]:
    """All nodes if the input shows every node's labels, otherwise an empty list."""
    nodes = bundle.all(Node)
    return nodes if all(node.labels for node in nodes) else []


def is_reserved(node: Node) -> bool:
    """Whether this is a control-plane node that accepts no ordinary pods."""
    role = node.labels.get("kubernetes.io/role")
    has_role = any(f"node-role.kubernetes.io/{name}" in node.labels or role == name for name in _CONTROL_PLANE_ROLES)
    tainted = any(taint_kind(str(taint.get("key"))) == "control-plane" for taint in node.get("spec.taints", ()))
    return tainted or (has_role and node.cordoned)


def affinity_terms(spec: Spec) -> list[Spec]:
    return list(dig(spec, "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms", ()))


def matches_selector(spec: Spec, node: Node) -> bool:
    return selects(spec.get("nodeSelector") or {}, node.labels)


def matches_affinity(spec: Spec, node: Node) -> bool:
    terms = affinity_terms(spec)
    return not terms or any(
        all(meets(item, node.labels) for item in term.get("matchExpressions") or ())
        and all(meets(item, {"metadata.name": node.name}) for item in term.get("matchFields") or ())
        for term in terms
    )


def barrier(spec: Spec, node: Node) -> Barrier | None:
    taints = [taint for taint in node.get("spec.taints", ()) if taint.get("effect") != "PreferNoSchedule"]
    if node.cordoned:
        taints.append({"key": CORDON_TAINT, "effect": "NoSchedule"})
    found = [
        Barrier(taint_kind(str(taint.get("key"))), node, f"{taint.get('key')}={taint.get('value') or ''}".rstrip("="))
        for taint in taints
        if not any(_tolerates(toleration, taint) for toleration in spec.get("tolerations") or ())
    ]
    # Report the most permanent barrier: uncordoning a node does not remove the node's other taints.
    order = ("control-plane", "taint", "uninitialized", "bad-state", "cordon")
    return min(found, key=lambda item: order.index(item.kind), default=None)


def request(spec: Spec, resource: str) -> float:
    """The pod's effective request: the sum of its containers, or its largest init container if that is more."""
    init = spec.get("initContainers") or ()
    long_running = [*(spec.get("containers") or ()), *(item for item in init if item.get("restartPolicy") == "Always")]
    return max([sum(_requests(long_running, resource)), *_requests(init, resource)])


def allocatable(node: Node, resource: str) -> float | None:
    amounts = node.get("status.allocatable")
    return parse_quantity(amounts.get(resource, 0)) if amounts else None


def in_words(requirement: Spec) -> str:
    values = ", ".join(map(str, requirement.get("values") or ()))
    return f"{requirement.get('key')} {requirement.get('operator')}" + (f" ({values})" if values else "")


def _requests(containers: Any, resource: str) -> Iterator[float]:
    for container in containers:
        # A limit without a request is also the request.
        amounts = {**dig(container, "resources.limits", {}), **dig(container, "resources.requests", {})}
        yield parse_quantity(amounts.get(resource, 0)) or 0


def _tolerates(toleration: Spec, taint: Spec) -> bool:
    if toleration.get("effect") not in (None, "", taint.get("effect")):
        return False
    if toleration.get("operator") == "Exists":
        return toleration.get("key") in (None, "", taint.get("key"))
    same_value = str(toleration.get("value") or "") == str(taint.get("value") or "")
    return toleration.get("key") == taint.get("key") and same_value

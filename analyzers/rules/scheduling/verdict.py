"""Chooses the main reason, the reason to act on, from the reasons that the scheduler lists."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from analyzers.budget import NODE_VISITS, budget_of
from analyzers.rules.scheduling import nodes as fit
from analyzers.rules.scheduling.message import Reason, reasons_in
from analyzers.topology.specs import pod_spec
from bundle.model import Bundle, Node, Pod, Ref, dig

RESOURCES = ("pods", "cpu", "memory", "ephemeral-storage", "extended-resource")
_BARRIERS = ("cordon", "bad-state", "uninitialized", "taint", "control-plane")
_SELECTS_ROLE_OR_NODE = re.compile(r"node-role|kubernetes\.io/(?:role|hostname)|metadata\.name")


@dataclass(frozen=True)
class Verdict:
    kind: str
    #: The taint, the resource or the label.
    about: str = ""
    #: The nodes that the pod could use if this reason were fixed.
    nodes: Sequence[Node] = ()
    spec: fit.Spec = field(default_factory=dict)
    #: Whether the objects confirm the reason.
    proven: bool = False


def verdict(bundle: Bundle, subject: Ref | None, message: str) -> Verdict:
    reasons = reasons_in(message)
    pod = bundle.find(subject)
    if not reasons or not isinstance(pod, Pod):
        return _from_message(reasons)
    known, key = bundle.derived(_verdict_cache), (bundle.workload_of(pod.ref), reasons)
    if key not in known:
        spec = pod_spec(bundle, pod)
        nodes = bundle.derived(fit.known_nodes)
        # Checking the objects visits every node. When the budget for visits is used up, only the message is used.
        can_use_objects = (
            nodes
            and spec.get("containers")
            and budget_of(bundle).allows(NODE_VISITS, len(known) * len(nodes), "pending pods")
        )
        reported = _from_message(reasons)
        known[key] = _from_objects(bundle, reported, reasons, spec) if can_use_objects else _with_spec(reported, spec)
    return known[key]


def _verdict_cache(_bundle: Bundle) -> dict[tuple[Ref, tuple[Reason, ...]], Verdict]:
    return {}


def _from_message(reasons: Sequence[Reason]) -> Verdict:
    """Assumes that the pod was meant for the nodes that passed the most filters."""
    if not reasons:
        return Verdict("unknown")
    by_kind = {reason.kind: reason for reason in reasons}
    passed = [reason for reason in reasons if reason.kind not in _BARRIERS]
    furthest = max(passed, key=lambda reason: (reason.stage, reason.nodes, reason.kind == "pods"), default=None)
    unhealthy = by_kind.get("bad-state") or by_kind.get("uninitialized")
    named_taint = next((reason for reason in reasons if reason.kind == "taint" and reason.about), None)
    if furthest is None:
        chosen = unhealthy or named_taint or next(by_kind[kind] for kind in _BARRIERS if kind in by_kind)
    elif furthest.kind == "selector":
        chosen = unhealthy or named_taint or furthest
    elif furthest.kind in (*RESOURCES, "claim"):
        chosen = furthest
    else:
        chosen = unhealthy or furthest
    return Verdict(chosen.kind, chosen.about)


def _with_spec(reported: Verdict, spec: fit.Spec) -> Verdict:
    by_affinity = reported.kind == "selector" and fit.affinity_terms(spec) and not spec.get("nodeSelector")
    return Verdict("node-affinity" if by_affinity else reported.kind, reported.about, spec=spec)


def _workers(bundle: Bundle) -> list[Node]:
    nodes = bundle.derived(fit.known_nodes)
    return [node for node in nodes if not fit.is_reserved(node)] or nodes


def _tainted_or_cordoned(bundle: Bundle) -> set[Node]:
    return {node for node in bundle.derived(fit.known_nodes) if node.get("spec.taints") or node.cordoned}


def _from_objects(bundle: Bundle, reported: Verdict, reasons: Sequence[Reason], spec: fit.Spec) -> Verdict:
    kinds = {reason.kind for reason in reasons}
    nodes, workers = bundle.derived(fit.known_nodes), bundle.derived(_workers)
    selects_role_or_node = _SELECTS_ROLE_OR_NODE.search(f"{spec.get('nodeSelector')} {fit.affinity_terms(spec)}")
    wanted = _matching_nodes(spec, workers) or (_matching_nodes(spec, nodes) if selects_role_or_node else [])
    if not wanted and "selector" in kinds:
        return _unmatched(spec, workers)
    restricted = bundle.derived(_tainted_or_cordoned)
    barriers = [found for node in wanted if node in restricted and (found := fit.barrier(spec, node))]
    blocked = {found.node.name for found in barriers}
    open_nodes = [node for node in wanted if node.name not in blocked]
    if open_nodes:
        # A cordoned or unhealthy node would normally run the pod, unless the pod is too large for that node.
        temporary = [found for found in barriers if found.kind in ("bad-state", "cordon")]
        barriers = [
            found for found in temporary if reported.kind != "claim" and _could_hold(found.node, spec, reported)
        ]
    # The nodes may have changed since the message was written.
    barriers = [found for found in barriers if found.kind in kinds or "taint" in kinds]
    if barriers:
        kind = Counter(found.kind for found in barriers).most_common(1)[0][0]
        same_kind = [found for found in barriers if found.kind == kind]
        return Verdict(kind, same_kind[0].taint, [found.node for found in same_kind], spec, proven=not open_nodes)
    reported = _with_spec(_from_message([item for item in reasons if item.kind not in _BARRIERS] or reasons), spec)
    proven = reported.kind not in (*_BARRIERS, "selector")
    return Verdict(reported.kind, reported.about, open_nodes, spec, proven=proven)


def _unmatched(spec: fit.Spec, workers: Sequence[Node]) -> Verdict:
    """The verdict for a label that no node matches, with one example node for each value of the label."""
    if any(fit.matches_selector(spec, node) for node in workers):
        kind, key = "node-affinity", str(dig(fit.affinity_terms(spec), "0.matchExpressions.0.key", ""))
    else:
        wanted = spec["nodeSelector"]
        unmet = (key for key in wanted if all(node.labels.get(key) != str(wanted[key]) for node in workers))
        kind, key = "selector", next(unmet, next(iter(wanted)))
    examples = {node.labels.get(key): node for node in workers}
    return Verdict(kind, key, list(examples.values())[:6], spec, proven=True)


def _matching_nodes(spec: fit.Spec, nodes: Sequence[Node]) -> list[Node]:
    if not spec.get("nodeSelector") and not fit.affinity_terms(spec):
        return list(nodes)
    return [node for node in nodes if fit.matches_selector(spec, node) and fit.matches_affinity(spec, node)]


def _could_hold(node: Node, spec: fit.Spec, reported: Verdict) -> bool:
    room = fit.allocatable(node, reported.about) if reported.kind in RESOURCES else None
    return room is None or fit.request(spec, reported.about) < room

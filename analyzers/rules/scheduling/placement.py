"""Pods that cannot be scheduled because of labels, taints, cordons, ports and other pods."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.explain.relations import SOME_NODE
from analyzers.rules.scheduling import nodes as fit
from analyzers.rules.scheduling.message import BAD_STATE_TAINT
from analyzers.rules.scheduling.pending import MOST_NODES, node_names, pending_hit, spec_proof, with_main_reason
from analyzers.rules.scheduling.verdict import Verdict
from bundle.model import Bundle, Node, containers_of, dig


def _describe_node_labels(found: Verdict) -> str:
    key = found.about
    nodes = found.nodes if key else ()
    values = sorted({str(node.labels[key]) for node in nodes if key in node.labels})
    if values:
        return f"The nodes have {key}={', '.join(values[:5])}."
    return f"No node that accepts ordinary pods has the label {key}." if nodes else ""


@check("scheduling/node-selector")
def node_selector(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, "selector"):
        wanted = found.spec.get("nodeSelector") or {}
        if not wanted:
            yield pending_hit(bundle, match, found)
            continue
        key = found.about or next(iter(wanted))
        label, proof = f"{key}={wanted[key]}", spec_proof(bundle, match, "nodeSelector", f"{key}={wanted[key]}", key)
        yield pending_hit(bundle, match, found, proof=proof, label=label, seen=_describe_node_labels(found))


@check("scheduling/node-affinity")
def node_affinity(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, "node-affinity"):
        term = next(iter(fit.affinity_terms(found.spec)), {})
        required = [*(term.get("matchExpressions") or ()), *(term.get("matchFields") or ())]
        key = found.about
        yield pending_hit(
            bundle,
            match,
            found,
            proof=spec_proof(bundle, match, "nodeAffinity", key),
            requirement=" and ".join(map(fit.in_words, required)),
            seen=_describe_node_labels(found),
        )


@check("scheduling/untolerated-taint")
def untolerated_taint(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _taint_hits(bundle, matches, "taint")


@check("scheduling/only-control-plane")
def only_control_plane(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _taint_hits(bundle, matches, "control-plane")


@check("scheduling/node-uninitialized")
def node_uninitialized(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _taint_hits(bundle, matches, "uninitialized")


def _taint_hits(bundle: Bundle, matches: Sequence[Match], kind: str) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, kind):
        key = found.about.partition("=")[0]
        hit = pending_hit(
            bundle,
            match,
            found,
            proof=[node.cite(key, after="aints") for node in found.nodes[:2]],
            taint=found.about,
            taint_name=key,
            nodes=node_names(found.nodes),
        )
        hit.subjects += [node.ref for node in found.nodes[:MOST_NODES]]
        yield hit


@check("scheduling/nodes-cordoned")
def nodes_cordoned(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, "cordon"):
        proof = [node.cite("SchedulingDisabled", "unschedulable") for node in found.nodes[:3]]
        yield pending_hit(bundle, match, found, *found.nodes[:MOST_NODES], proof=proof, nodes=node_names(found.nodes))


@check("scheduling/nodes-unwell")
def nodes_unwell(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, "bad-state"):
        nodes = (found.nodes if found.proven else bundle.derived(_unhealthy_nodes)) or found.nodes
        waits_for = [node.ref for node in nodes[:MOST_NODES]]
        unnamed = [] if nodes else [SOME_NODE]
        yield pending_hit(
            bundle,
            match,
            found,
            depends_on=waits_for,
            may_depend_on=unnamed,
            taint=found.about,
            nodes=node_names(nodes),
        )


def _unhealthy_nodes(bundle: Bundle) -> list[Node]:
    return [node for node in bundle.all(Node) if node.ready is False or BAD_STATE_TAINT.search(node.json.decode())]


@check("scheduling/host-port-taken")
def host_port_taken(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, "host-port"):
        ports = (port.get("hostPort") for item in containers_of(found.spec) for port in item.get("ports") or ())
        yield pending_hit(bundle, match, found, ports=", ".join(str(port) for port in ports if port))


@check("scheduling/pod-anti-affinity")
def pod_anti_affinity(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    required = "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.0"
    return _topology_hits(bundle, matches, "anti-affinity", required, "podAntiAffinity")


@check("scheduling/pod-affinity")
def pod_affinity(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    required = "affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.0"
    return _topology_hits(bundle, matches, "pod-affinity", required, "podAffinity")


@check("scheduling/topology-spread")
def topology_spread(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _topology_hits(bundle, matches, "spread", "topologySpreadConstraints.0", "topologySpreadConstraints")


@check("scheduling/topology-label-missing")
def topology_label_missing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _topology_hits(bundle, matches, "spread-label", "topologySpreadConstraints.0", "topologySpreadConstraints")


def _topology_hits(bundle: Bundle, matches: Sequence[Match], kind: str, path: str, key: str) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, kind):
        term = dig(found.spec, path, {})
        labels = [f"{name}={value}" for name, value in dig(term, "labelSelector.matchLabels", {}).items()]
        labels += map(fit.in_words, dig(term, "labelSelector.matchExpressions", ()))
        proof = spec_proof(bundle, match, key) if term else []
        yield pending_hit(
            bundle, match, found, proof=proof, topology=term.get("topologyKey"), peers=" and ".join(labels)
        )

"""Pods for which no node has room."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.scheduling import nodes as fit
from analyzers.rules.scheduling.message import reasons_in
from analyzers.rules.scheduling.pending import MOST_NODES, node_names, pending_hit, with_main_reason
from analyzers.rules.scheduling.verdict import RESOURCES, Verdict
from bundle.model import Bundle, Node


@check("scheduling/too-many-pods")
def too_many_pods(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, "pods"):
        full = bundle.derived(_full_nodes)[:MOST_NODES]
        limit = fit.allocatable(full[0], "pods") if full else None
        hit = pending_hit(bundle, match, found, *full, nodes=node_names(full), limit=limit and int(limit))
        # A full node is a lasting problem, so keep the full severity even if the pod is new.
        hit.severity = None
        yield hit


def _full_nodes(bundle: Bundle) -> list[Node]:
    def free(node: Node) -> float:
        used = sum(pod.phase not in ("Succeeded", "Failed") for pod in bundle.pods_on(node.name))
        return (fit.allocatable(node, "pods") or float("inf")) - used

    nodes = bundle.all(Node)
    # Pods start and stop all the time, so a node with room for one more pod counts as full.
    return nodes if len(nodes) == 1 else [node for node in nodes if free(node) <= 1]


@check("scheduling/insufficient-cpu")
def insufficient_cpu(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _resource_hits(bundle, matches, "cpu")


@check("scheduling/insufficient-memory")
def insufficient_memory(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _resource_hits(bundle, matches, "memory")


@check("scheduling/insufficient-ephemeral-storage")
def insufficient_ephemeral_storage(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _resource_hits(bundle, matches, "ephemeral-storage")


@check("scheduling/insufficient-extended-resource")
def insufficient_extended_resource(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _resource_hits(bundle, matches, "extended-resource")


def _resource_hits(bundle: Bundle, matches: Sequence[Match], kind: str) -> Iterator[Hit]:
    sizes: dict[int, str] = {}
    allocatable = cache(fit.allocatable)
    for match, found in with_main_reason(bundle, matches, kind):
        short = [item.about for item in reasons_in(match.text) if item.kind in RESOURCES and item.kind != "pods"]
        if id(found) not in sizes or not found.spec:
            sizes[id(found)] = _describe_sizes(found, allocatable)
        yield pending_hit(
            bundle,
            match,
            found,
            resource=found.about,
            short=" and ".join(dict.fromkeys((found.about, *short))),
            sizes=sizes[id(found)] if found.spec else "",
        )


def _describe_sizes(found: Verdict, allocatable: Callable[[Node, str], float | None]) -> str:
    asked = fit.request(found.spec, found.about)
    if not asked:
        return ""
    capacities = [room for node in found.nodes if (room := allocatable(node, found.about)) is not None]
    start = f"Each pod requests {_amount(asked, found.about)}"
    if not capacities:
        return f"{start}."
    largest = _amount(max(capacities), found.about)
    if asked > max(capacities):
        return f"{start}, but the largest usable node has only {largest} in total. Removing other pods cannot help."
    return f"{start}. The largest usable node has {largest} in total, but other pods have reserved too much of it."


def _amount(value: float, resource: str) -> str:
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages"):
        return f"{value / 2**30:.1f} GiB" if value >= 2**30 else f"{value / 2**20:.0f} MiB"
    return f"{value:g} {'CPU' if resource == 'cpu' else resource}"

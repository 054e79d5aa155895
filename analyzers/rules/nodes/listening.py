"""Finds a kubelet whose port is closed. Only the clients of that kubelet log the error."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.health import Health, health
from analyzers.topology.addresses import resolve
from bundle.model import Bundle, Ref


@check("nodes/kubelet-not-listening")
def kubelet_not_listening(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """The fault is on the node that was dialled, not on the node that logs the error."""
    for match in matches:
        hit, node = match.hit(), resolve(bundle, match.captures["peer"])
        if node and node.kind == "Node":
            unit = bundle.unit("kubelet", node.name)
            hit.subjects = [unit.ref] if unit else [Ref("Node", "", node.name)]
            hit.facts["node"] = node.name
            # The fault is over if the kubelet started after the last refused connection and is healthy.
            if unit and unit.age is not None and match.last_age is not None and unit.age <= match.last_age:
                hit.recovered = hit.recovered or health(bundle, unit.ref) is Health.HEALTHY
        yield hit

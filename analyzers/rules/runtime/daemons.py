"""Messages that show a fault of the container runtime only if they come from certain programs."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.nodes.restarts import restart_after
from analyzers.rules.nodes.units import RUNTIMES
from analyzers.state.health import Health, health
from bundle.model import Bundle, Ref, Unit

_STARTING = 30  # Seconds that a client may take to reconnect.


@check("runtime/unreachable")
def unreachable(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    running = {unit.node: unit for unit in bundle.facts(Unit) if unit.running and RUNTIMES.fullmatch(unit.name)}
    for match in matches:
        about_node = match.subject is not None and match.subject.kind == "Node"
        node = match.subject if about_node else Ref("Node", "", match.node)
        # The runtime of a Ready node works. An agent in a pod may just be trying the socket of another runtime.
        if match.source != "container" or "kubelet" in match.container:
            runtime = running.get(node.name) if node else None
            restarted = bool(
                runtime and runtime.age and (match.last_age or 0) > max(runtime.age - _STARTING, _STARTING)
            )
            yield match.hit(recovered=match.recovered or restarted or health(bundle, node) is Health.HEALTHY)


@check("runtime/panicked")
def panicked(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        if match.subject and match.subject.kind == "Unit" and RUNTIMES.fullmatch(match.subject.name):
            yield match.hit(recovered=match.recovered and not restart_after(bundle, match))

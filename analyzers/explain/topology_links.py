"""Links that come from the topology instead of a rule, and the test that a path joins a cause and its effect."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.platform import APPLICATION, CONTROL_PLANE, NODE_BOUND
from analyzers.observe.faults import WORKLOAD_KINDS, Fault, nodes_of
from analyzers.state.assessment import states_of
from analyzers.topology.addresses import backends
from analyzers.topology.graph import needs
from bundle.model import Bundle, Ref

#: A cause, its effect, their relation, and whether the input proves it.
Link = tuple[Fault, Fault, str, bool]

_DOWN_CONDITIONS = frozenset({"unit-failing", "container-crashing", "etcd-unhealthy", "runtime-down", "kubelet-down"})
_WAITING_CONDITIONS = frozenset({"container-crashing", "probe-failing", "pod-not-ready", "connection-failing"})
_MOST_CAUSES = 5


def keep_if_connected(link: Link) -> Link | None:
    """The link, or None if no path joins its two faults.

    Being in the same cluster is not enough. A `cluster` link needs a cause in a platform part that the effect needs.
    """
    cause, effect, relation, proven = link
    if relation != "cluster":
        return link
    in_workload = cause.place is not None and cause.place.kind in (*WORKLOAD_KINDS, "Pod")
    if cause.layer == APPLICATION and in_workload and not cause.rule.program and cause.place != effect.place:
        return None
    if cause.layer in NODE_BOUND and _on_other_nodes(cause, effect):
        return None
    return (
        cause,
        effect,
        relation,
        proven and (cause.layer in CONTROL_PLANE or cause.layer < effect.layer < APPLICATION),
    )


def links_by_platform_order(faults: Sequence[Fault]) -> Iterator[Link]:
    """Links failed calls to a lower platform layer that is down, such as the API server's calls to etcd."""
    current = [fault for fault in faults if fault.rule.known and fault.severity != "info" and fault.layer < APPLICATION]
    down = sorted((fault for fault in current if _is_down(fault)), key=lambda fault: fault.layer)
    for effect in current:
        if effect.rule.generic and {"connection-failing", "api-unreachable"}.intersection(effect.rule.shows):
            needed = [
                cause for cause in down if cause.layer < effect.layer and cause.layer in (*NODE_BOUND, *CONTROL_PLANE)
            ]
            yield from ((cause, effect, "cluster", False) for cause in needed[:_MOST_CAUSES])


def links_by_detectors(faults: Sequence[Fault]) -> Iterator[Link]:
    """Links a detector's fault to the errors of the workloads whose calls the detector traced to that fault."""
    logged = _by_place([fault for fault in faults if _is_logged(fault)])
    for cause in faults:
        for workload in dict.fromkeys(workload for hit in cause.hits for workload in hit.explains):
            yield from (
                (cause, effect, "dependency", True) for effect in logged.get(workload, ()) if effect is not cause
            )


def links_by_relayed_errors(bundle: Bundle, faults: Sequence[Fault]) -> Iterator[Link]:
    """Links a server's error to a client that prints the same error, such as a database's "disk full"."""
    troubles, logged = states_of(bundle).troubles, _by_place([fault for fault in faults if _is_logged(fault)])
    for client, trouble in troubles.items():
        client_errors = {message.error.root for message in trouble.errors} if client in logged else set()
        services = needs(bundle, client, "calls") if client_errors else ()
        for server in (server for service in services for server in backends(bundle, service) if server in troubles):
            if any(
                own.error.root in root or root in own.error.root
                for own in troubles[server].errors
                for root in client_errors
            ):
                yield from (
                    (cause, effect, "dependency", True) for cause in logged.get(server, ()) for effect in logged[client]
                )


def links_by_declared_calls(faults: Sequence[Fault]) -> Iterator[Link]:
    """Links a Service without ready pods to a failing workload whose settings, but not errors, name that Service."""
    current = [fault for fault in faults if fault.rule.known and not fault.history]
    by_place = _by_place(current)
    for effect in current:
        bundle, place = effect.bundle, effect.place
        vague = (
            effect.rule.generic and _WAITING_CONDITIONS.intersection(effect.rule.shows) and not effect.hits[0].addresses
        )
        trouble = states_of(bundle).troubles.get(place) if vague and place else None
        if place is None or trouble is None or any(message.addresses for message in trouble.errors):
            continue
        if any(fault.rule.known and not fault.rule.generic for fault in by_place[place]):
            continue
        for service in needs(bundle, place, "calls") if all(pod.phase == "Running" for pod in trouble.failing) else ():
            for server in (service, *backends(bundle, service)):
                if server == service or not any(pod.ready for pod in bundle.pods_of(server)):
                    causes = (
                        cause for cause in by_place.get(server, ()) if cause.severity != "info" or cause.rule.causes
                    )
                    yield from ((cause, effect, "dependency", False) for cause in causes)


def _is_logged(fault: Fault) -> bool:
    return fault.rule.known and any(hit.match and hit.match.source == "container" for hit in fault.hits)


def _by_place(faults: Sequence[Fault]) -> dict[Ref | None, list[Fault]]:
    found: dict[Ref | None, list[Fault]] = {}
    for fault in faults:
        found.setdefault(fault.place, []).append(fault)
    return found


def _is_down(fault: Fault) -> bool:
    died = any(hit.match and hit.match.timing == "died" for hit in fault.hits)
    return died or bool(_DOWN_CONDITIONS.intersection(fault.rule.shows))


def _on_other_nodes(cause: Fault, effect: Fault) -> bool:
    own, theirs = ({node for hit in fault.hits for node in nodes_of(fault.bundle, hit)} for fault in (cause, effect))
    return bool(own and theirs) and own.isdisjoint(theirs)

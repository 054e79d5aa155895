"""Messages that network pods print in their first seconds. The messages show a fault only if they continue."""

import re
from collections.abc import Callable, Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.read.endings import last_lines
from analyzers.state.health import Health, health
from analyzers.state.timing import is_collected_by_tool
from bundle.model import Bundle, Quote

_MIN_REPEATS = 3
_LAST_LINES = 12
_PROBE_RECOVERY_SECONDS = 120  # In this time, a probe that still fails adds about twelve more events.
_LOOP_PROBE = re.compile(r"plugin/errors: .* HINFO: .*(?:read|dial) udp (?:\S+->)?(\S+):53: ")


def _calico_probe(rule: str, *, repeats_are_merged: bool = False) -> Callable[[Bundle, Sequence[Match]], Iterator[Hit]]:
    """`repeats_are_merged` means that the message has no timestamp, so Kubernetes merges its repeats into one event."""

    @check(rule)
    def hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
        """For pasted events that name no pod, use the health of the calico-node pods in the same input."""
        agents = [ref for ref in bundle.pods_by_workload if ref.name.startswith("calico-node")] if matches else []
        agents_healthy = bool(agents) and all(health(bundle, ref) is Health.HEALTHY for ref in agents)
        for match in matches:
            silent = repeats_are_merged and match.source == "event" and (match.last_age or 0) > _PROBE_RECOVERY_SECONDS
            brief = match.count < _MIN_REPEATS and (silent or (agents_healthy and not match.subject))
            yield match.hit(recovered=match.recovered or brief)

    return hits


bird = _calico_probe("network/calico-bird-not-started", repeats_are_merged=True)
bgp = _calico_probe("network/calico-bgp-down")
felix = _calico_probe("network/calico-felix-not-ready")


@check("network/metallb-no-addresses")
def metallb_no_addresses(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """A Service is often created before the pool, so a later IPAllocated event means that the error is over."""
    allocation_ages = (
        {event.subject: event.age for event in bundle.events_with_reason("IPAllocated")} if matches else {}
    )
    for match in matches:
        age = allocation_ages.get(match.subject, allocation_ages.get(None))
        yield match.hit(recovered=match.recovered or (age is not None and age < (match.last_age or 0)))


@check("network/coredns-waiting-for-api")
def coredns_waiting_for_api(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        stuck = match.count >= _MIN_REPEATS and health(bundle, match.subject) is Health.UNKNOWN
        yield match.hit(severity="warning" if stuck else None)


@check("network/coredns-loop-probe")
def coredns_loop_probe(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (match.hit() for match in matches if not bundle.derived(_unanswered_probes))


@check("network/coredns-upstream-unreachable")
def coredns_upstream_unreachable(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    for upstream, quotes in bundle.derived(_unanswered_probes).items():
        yield Hit(evidence=quotes, count=len(quotes), upstream=upstream)


def _unanswered_probes(bundle: Bundle) -> dict[str, list[Quote]]:
    """Failed loop probes at the end of a pasted log, by upstream server. CoreDNS never reached those servers."""
    found: dict[str, list[Quote]] = {}
    for log in bundle.logs if bundle.format == "text" and not is_collected_by_tool(bundle) else ():
        failed = [
            (line, probe)
            for line in last_lines(bundle, log, _LAST_LINES)
            if (probe := _LOOP_PROBE.search(str(line.text)))
        ]
        for line, probe in failed if len(failed) >= _MIN_REPEATS else ():
            found.setdefault(probe[1], []).append(line.cite())
    return found

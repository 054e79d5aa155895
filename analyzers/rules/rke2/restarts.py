"""A restart of RKE2 or k3s, and its causes. Without these checks, the causes would be reported as already over."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.nodes.restarts import LEAD_UP, restart_after, restarts
from bundle.model import Bundle, Unit


@check("rke2/restarted", needs=[Unit])
def restarted(bundle: Bundle) -> Iterator[Hit]:
    for unit, evidence in bundle.derived(restarts).values():
        window = {} if unit.since is None else {"start": _at(unit.since - LEAD_UP), "end": _at(unit.since + 60)}
        hit = Hit(unit.ref, evidence=evidence, first_age=unit.age, product=unit.name.partition("-")[0])
        hit.facts |= window
        yield hit


@check("rke2/restart-after-slow-disk")
def restart_after_slow_disk(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        if restart := restart_after(bundle, match):
            yield match.hit(restart.unit.ref, recovered=False, evidence=[*match.evidence, *restart.evidence])


@check("rke2/containerd-exited")
def containerd_exited(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (match.hit(recovered=match.recovered and not restart_after(bundle, match)) for match in matches)


def _at(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")

"""Finds the k3s and RKE2 units that have just restarted, and the messages that came shortly before a restart."""

from collections.abc import Iterator
from typing import NamedTuple

from analyzers.catalog.hit import Match
from analyzers.read.endings import last_lines
from analyzers.rules.nodes.units import LONGEST_START, SUPERVISORS, lines_of
from bundle.model import Bundle, Pod, Quote, Unit

#: The cause of a restart is searched for in this many seconds before the restart.
LEAD_UP = 900
_TAIL = 2000


class Restart(NamedTuple):
    unit: Unit
    evidence: list[Quote]


def restarts(bundle: Bundle) -> dict[str, Restart]:
    """The recent restart on each node, by node name. Call this function through `bundle.derived`."""
    return {restart.unit.node: restart for restart in _restarts(bundle)}


def restart_after(bundle: Bundle, match: Match) -> Restart | None:
    """The restart that happened shortly after a message, on the same node."""
    pod = bundle.find(match.subject)
    node = match.node or (pod.node if isinstance(pod, Pod) else "")
    known = bundle.derived(restarts)
    restart = known.get(node) or (
        next(iter(known.values())) if len(known) == 1 and not (node and "" not in known) else None
    )
    if restart is None or match.first_age is None or match.last_age is None:
        return restart
    age = restart.unit.age or 0
    return restart if match.first_age >= age - 30 and match.last_age <= age + LEAD_UP else None


def _restarts(bundle: Bundle) -> Iterator[Restart]:
    for unit in bundle.facts(Unit):
        starting = (unit.active, unit.sub) == ("activating", "start")
        # systemd counts only the restarts that it made itself, after an exit.
        if not SUPERVISORS.fullmatch(unit.name) or not (starting or (unit.running and unit.restarts)):
            continue
        if (unit.age or 0) > LONGEST_START:
            continue
        lines = [line for log in lines_of(bundle, unit.ref) for line in last_lines(bundle, log, _TAIL)]
        if unit.restarts or any("Found left-over process" in str(line.text) for line in lines):
            starts = [line for line in lines if "Starting rke2 " in str(line.text) or "Starting k3s " in str(line.text)]
            yield Restart(unit, [unit.cite("Active:", unit.active), *(line.cite() for line in starts[-1:])])

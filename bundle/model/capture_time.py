"""Estimates the capture time of an input that does not record it."""

from collections.abc import Iterable, Iterator

from bundle.model.bundle import Bundle
from bundle.model.events import Event
from bundle.model.hosts import Clock, Unit
from bundle.model.lines import parse_line, utc_offset_in_line
from bundle.model.logs import Log
from bundle.model.objects import dig
from bundle.model.pods import Pod
from bundle.model.times import parse_duration, parse_time

_TAIL_LINES = 20
_LINE_HEAD = 4000
#: The outputs that a person collects for one ticket are usually at most this far apart.
_COLLECTION_SPAN = 30 * 60
_LARGEST_UTC_OFFSET = 14 * 3600
#: A line without a year may be this much later than the latest time that has a year. A line that is later still is
#: dated in the previous year.
_YEARLESS_LEAD = 90 * 86400
#: kubectl prints an age with its minutes only up to this age.
_PRECISE_AGE = 3 * 3600


def latest_time(bundle: Bundle, events: Iterable[Event]) -> float | None:
    """The latest time in the input, ignoring times that would make the cluster's state look older than it is."""
    query_time = _latest(_query_times(bundle))
    api_time = _latest((query_time, *(event.last for event in events), *_object_times(bundle)))
    dated = _latest((api_time, *_host_times(bundle)))
    tails = [(log, [str(line.text)[:_LINE_HEAD] for line in log.tail(_TAIL_LINES)]) for log in bundle.logs]
    tails = [(log, lines) for log, lines in tails if log.source.kind != "text"]
    # A line without a year gets the year of the latest line that has a year.
    year_from = _latest((dated, *(time for log, lines in tails for time, _ in _line_times(log, lines, None))))
    if year_from is None:
        return None
    logged = [found for log, lines in tails for found in _line_times(log, lines, year_from + _YEARLESS_LEAD)]
    if query_time and api_time:
        # Logs that were taken hours later must not make the objects' faults look old.
        others = (*_host_times(bundle), *(time for time, _ in logged))
        return _latest((api_time, *(time for time in others if time and time <= api_time + _COLLECTION_SPAN)))
    zoned_time = _latest((dated, *(time for time, zoned in logged if zoned)))
    # A local time that is some hours after all times with a known zone may only be in another time zone.
    local = (
        time for time, _ in logged if not zoned_time or not _COLLECTION_SPAN < time - zoned_time <= _LARGEST_UTC_OFFSET
    )
    return _latest((zoned_time, *local))


def _latest(times: Iterable[float | None]) -> float | None:
    return max(filter(None, times), default=None)


def _query_times(bundle: Bundle) -> Iterator[float | None]:
    """The times at which the API server was queried: a creation time plus its AGE, or a Lease's renewal time."""
    for kind in bundle.kinds:
        for item in bundle.all(kind):
            age = parse_duration(item.shown["AGE"]) if "AGE" in item.shown else None
            if age is not None and age < _PRECISE_AGE and item.created:
                yield item.created + age
    yield from (parse_time(lease.get("spec.renewTime")) for lease in bundle.all("Lease"))


def _object_times(bundle: Bundle) -> Iterator[float | None]:
    for kind in bundle.kinds:
        yield from (item.created for item in bundle.all(kind))
    for pod in bundle.all(Pod):
        for status in pod.statuses:
            yield from (state.finished or state.started for state in (status.current, status.last) if state)
    for node in bundle.all("Node"):
        yield from (condition.since for condition in node.conditions)
        # In a quiet cluster nothing else may have happened for weeks.
        yield parse_time(dig(node.status, "conditions.0.lastHeartbeatTime"))


def _host_times(bundle: Bundle) -> Iterator[float | None]:
    yield from (unit.since + (unit.age or 0) for unit in bundle.facts(Unit) if unit.since)
    yield from (clock.time for clock in bundle.facts(Clock))


def _line_times(log: Log, lines: list[str], now: float | None) -> Iterator[tuple[float, bool]]:
    """Each line's time, and whether its zone is known. Containers run in UTC."""
    source = log.source
    zone_is_known = (
        source.kind == "container" or source.utc_offset or any(utc_offset_in_line(line) is not None for line in lines)
    )
    for line in lines:
        if time := parse_line(line, now, source.utc_offset).time:
            yield time, bool(zone_is_known) or time == parse_line(line, now, 3600).time

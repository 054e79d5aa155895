"""Lays out the timeline: one labelled row for each change, onset and warning, on one linear axis."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from analyzers.browse.timeline import cluster_entries
from analyzers.findings.analysis import Finding
from analyzers.report.outline import Outline
from analyzers.topology.changes import changes
from bundle.model import Bundle, Event, Quote, Ref
from bundle.model.times import format_duration

_MOST_CAUSES = 10
_MOST_EFFECTS = 4
_MOST_OTHERS = 8
_SHORTEST_SPAN = 60
_LOOK_BACK = 3600
_MOST_TICKS = 4
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_TICK_STEPS = (
    *(15, 30),
    *(count * _MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
    *(count * _DAY for count in (1, 2, 7, 14, 30, 90, 365, 3650)),
)


class Moment(NamedTuple):
    time: float
    #: `cause`, `effect`, `change`, `event`, `restart` or `condition`.
    kind: str
    #: Not yet redacted, unless it is a finding's title.
    label: str
    until: float | None = None
    finding: Finding | None = None
    quote: Quote | None = None
    details: Sequence[str] = ()


class Timeline(NamedTuple):
    moments: Sequence[Moment]
    left_out: int
    start: float
    end: float
    #: When the first cause with a known time began.
    onset: float | None

    def x(self, time: float) -> float:
        """The position of a time, as a percentage of the axis. It is negative for a time before the axis begins."""
        return round((time - self.start) / (self.end - self.start) * 100, 2)

    def from_onset(self, time: float) -> str:
        if self.onset is None or abs(time - self.onset) < 1:
            return ""
        return f"{format_duration(abs(time - self.onset))} {'before' if time < self.onset else 'after'}"

    @property
    def ticks(self) -> Iterator[tuple[float, str]]:
        step = next((step for step in _TICK_STEPS if (self.end - self.start) / step <= _MOST_TICKS), _TICK_STEPS[-1])
        form = "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < _DAY else "%m-%d" if step < 90 * _DAY else "%Y-%m"
        for time in range(int(self.start // step + 1) * step, int(self.end) + 1, step):
            if 8 < self.x(time) < 92:
                yield self.x(time), datetime.fromtimestamp(time, UTC).strftime(form)


def clock(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%m-%d %H:%M:%S")


def lay_out(outline: Outline) -> Timeline | None:
    """Builds the timeline: when each cause began, and the changes and warnings nearest to the first cause's start."""
    bundle, causes = outline.bundle, outline.analysis.causes[:_MOST_CAUSES]
    if bundle.captured is None:
        return None
    onsets = list(_onsets(outline, causes))
    onset = onsets[0].time if onsets else None
    centre = bundle.captured if onset is None else onset

    def distance(time: float) -> float:
        # An entry before the onset may explain the fault, so it counts as nearer than an entry after it.
        return centre - time if time <= centre else 4 * (time - centre)

    related = [change for cause in causes[:3] for change, _ in outline.changes_before(cause)[:2]]
    every = bundle.derived(changes)
    nearest = sorted(every, key=lambda change: (not any(change is one for one in related), distance(change.time)))
    changed = [
        Moment(change.time, "change", change.summary, quote=change.quote, details=change.details())
        for change in nearest[:_MOST_OTHERS]
    ]
    warnings = sorted((*_warning_events(bundle), *_restarts_and_conditions(bundle)), key=lambda one: distance(one.time))
    moments = sorted((*changed, *onsets, *warnings[:_MOST_OTHERS]), key=lambda moment: moment.time)
    if not moments:
        return None
    end = max(bundle.captured, *(moment.until or moment.time for moment in moments))
    # One old row would squeeze all other rows into a point, so the axis starts later and that row is marked "earlier".
    longest_span = max(3 * (end - centre), _LOOK_BACK)
    first = next((moment.time for moment in moments if end - moment.time <= longest_span), moments[0].time)
    start = end - max((end - first) * 1.05, _SHORTEST_SPAN)
    left_out = len(every) + len(warnings) + len(onsets) - len(moments)
    return Timeline(moments, left_out, start, end, onset)


def _onsets(outline: Outline, causes: Sequence[Finding]) -> Iterator[Moment]:
    effects = [branch.finding for cause in causes[:1] for branch in outline.tree(cause) if branch.finding]
    for kind, findings in (("cause", causes), ("effect", effects[:_MOST_EFFECTS])):
        for item in findings:
            if (began := outline.onset(item) if kind == "cause" else item.first_seen) is not None:
                yield Moment(began, kind, item.title, item.last_seen, finding=item)


def _warning_events(bundle: Bundle) -> Iterator[Moment]:
    """One row for each reason and workload, from its first occurrence to its last."""
    groups: dict[tuple[str, Ref | None], list[tuple[float, float, Event]]] = {}
    for event in bundle.events:
        if event.warning and (last := bundle.time_at(event.age)) is not None:
            about = event.subject and bundle.workload_of(event.subject)
            groups.setdefault((event.reason, about), []).append((bundle.time_at(event.first_age) or last, last, event))
    for (reason, about), group in groups.items():
        first, _, event = min(group, key=lambda item: item[0])
        count = sum(item[2].count for item in group)
        label = reason + (f" on {about}" if about else "") + (f" ({count:,} times)" if count > 1 else "")
        yield Moment(first, "event", label, max(item[1] for item in group), quote=event.cite())


def _restarts_and_conditions(bundle: Bundle) -> Iterator[Moment]:
    seen = set()
    for entry, quote in sorted(cluster_entries(bundle), key=lambda pair: pair[0].time):
        if entry.trouble and entry.kind in ("restart", "condition") and entry.subject:
            key = (
                entry.kind,
                bundle.workload_of(entry.subject) if entry.kind == "restart" else (entry.subject, entry.time),
            )
            if key not in seen:
                seen.add(key)
                yield Moment(entry.time, entry.kind, f"{entry.subject}: {entry.text}", quote=quote)

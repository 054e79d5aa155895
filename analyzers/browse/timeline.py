"""Merges events, restarts, changes, journals and logs into one timeline in UTC."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from analyzers.browse.reading import pages
from analyzers.browse.scope import Scope, writer_of
from analyzers.topology.changes import changes
from bundle.model import Bundle, Gap, Node, Pod, Quote, Ref
from bundle.model.times import format_duration
from bundle.redact import Masker

# A fast filter. Only a line that matches can be a warning or an error, or report that a unit stopped.
_MAY_BE_TROUBLE = re.compile(
    r"(?i:warn|err|fatal|crit|panic|severe|emerg|fail|exit|kill|stop|exception)|\b[WEF]\d{4} | [WEC] \| "
)
_PLAIN_TROUBLE = re.compile(r"(?i)\b(?:error|fatal|panic|failed|exited|killed|stopped)\b|Exception\b")


Kind = Literal["event", "restart", "change", "condition", "log"]


class Entry(NamedTuple):
    time: float
    kind: Kind
    subject: Ref | None
    text: str
    trouble: bool
    path: str
    line: int


def cluster_entries(bundle: Bundle) -> Iterator[tuple[Entry, Quote]]:
    """All entries except log lines, each with its evidence. They are not sorted and not yet redacted."""
    for event in bundle.events:
        if (time := bundle.time_at(event.age)) is not None:
            since = bundle.time_at(event.first_age) if event.count > 1 else None
            repeats = f" (x{event.count}" + (f" in {format_duration(time - since)})" if since and since < time else ")")
            text = f"{event.reason}: {event.message}" + (repeats if event.count > 1 else "")
            yield _cited(time, "event", event.subject, text, event.warning, event.cite())
    for pod in bundle.all(Pod):
        if pod.restarts or pod.failing:
            yield from _restarts(bundle, pod)
    for node in bundle.all(Node):
        for condition in node.conditions:
            trouble = (condition.status == "True") != (condition.type == "Ready")
            if condition.since and (trouble or condition.type == "Ready"):
                text = f"{condition.type} became {condition.status}: {condition.message}"
                yield _cited(condition.since, "condition", node.ref, text, trouble, node.cite(condition.message))
    for change in bundle.derived(changes):
        yield _cited(change.time, "change", change.subject, change.summary, False, change.quote)


def _cited(time: float, kind: Kind, subject: Ref | None, text: str, trouble: bool, quote: Quote) -> tuple[Entry, Quote]:
    return Entry(time, kind, subject, text, trouble, *quote.sightings[-1][:2]), quote


def _restarts(bundle: Bundle, pod: Pod) -> Iterator[tuple[Entry, Quote]]:
    endings = [
        (status, state)
        for status in pod.statuses
        for state in (status.last, status.current)
        if state and state.finished
    ]
    for status, state in endings:
        if state.finished and (state.exit_code or state is status.last):
            how = f"{state.reason}, exit code {state.exit_code}"
            text = f"container {status.name} ended: {how} (restarts: {status.restarts})"
            yield _cited(state.finished, "restart", pod.ref, text, True, pod.cite("exitCode", "Exit Code"))
    if not endings and (time := bundle.time_at(pod.last_restart_age(bundle.captured))) is not None:
        yield _cited(time, "restart", pod.ref, f"restarted (restarts: {pod.restarts})", True, pod.cite())


def timeline(bundle: Bundle, scope: Scope, damage: list[Gap], *, every_line: bool) -> list[Entry]:
    """The redacted entries, oldest first. Log lines are included only for warnings and errors, unless `every_line`."""
    entries = [
        entry._replace(text=bundle.derived(Masker).text(entry.text, *quote.sightings))
        for entry, quote in cluster_entries(bundle)
        if scope.includes_time(entry.time) and scope.includes(bundle, entry.subject)
    ]
    wanted = bool if every_line else _MAY_BE_TROUBLE.search
    for log in (log for log in bundle.logs if scope.may_include_log(bundle, log)):
        for page in pages(bundle, log, scope, bool, damage):
            for offset in (offset for offset, text in enumerate(page.lines) if wanted(text)):
                line = page.parsed(offset)
                trouble = line.level in ("warning", "error", "fatal") or (
                    not line.level and bool(_PLAIN_TROUBLE.search(line.message))
                )
                if (
                    line.time is not None
                    and (every_line or trouble)
                    and scope.includes_time(line.time)
                    and scope.includes_line(bundle, log, line)
                ):
                    writer = writer_of(bundle, log, line)
                    entries.append(
                        Entry(line.time, "log", writer, line.message, trouble, log.path, page.block.first_line + offset)
                    )
    return sorted(entries, key=lambda entry: (entry.time, entry.path, entry.line))

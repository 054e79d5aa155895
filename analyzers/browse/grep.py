"""Searches a bundle's logs, files, events and objects."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from analyzers.browse.reading import Page, pages
from analyzers.browse.scope import Scope, writer_of
from bundle.model import Bundle, Fact, Gap, Ref, Sighting, Unit
from bundle.model.evidence import excerpt
from bundle.redact import Masker


class Found(NamedTuple):
    path: str
    line: int
    text: str
    subject: Ref | None
    #: False for a line that is only shown as context.
    matches: bool = True


def search(bundle: Bundle, pattern: re.Pattern[str], scope: Scope, context: int, damage: list[Gap]) -> Iterator[Found]:
    """Matches in the redacted text: objects, then events, then logs and files."""
    seen: set[tuple[str, int]] = set()
    for subject, sighting in _sightings(bundle, scope):
        for found in _in_sighting(bundle, sighting, pattern, subject):
            # `describe` shows events inside their object.
            if (found.path, found.line) not in seen:
                seen.add((found.path, found.line))
                yield found
    for log in (*bundle.logs, *bundle.files):
        if scope.may_include_log(bundle, log):
            for page in pages(bundle, log, scope, pattern.search, damage):
                yield from (found for found in _in_page(page, pattern, scope, context) if found[:2] not in seen)


def _sightings(bundle: Bundle, scope: Scope) -> Iterator[tuple[Ref | None, Sighting]]:
    # An object has no single time, so a search with a time window leaves objects out.
    for kind in () if scope.timed else bundle.kinds:
        for item in bundle.all(kind):
            if scope.includes(bundle, item.ref):
                yield from (
                    (item.ref, sighting)
                    for sighting in (*item.sightings, *(item.intent.sightings if item.intent else ()))
                )
    for item in () if scope.timed else bundle.unapplied:
        if scope.includes(bundle, item.ref):
            yield from ((item.ref, sighting) for sighting in item.sightings)
    for event in bundle.events:
        if scope.includes_time(bundle.time_at(event.age)) and scope.includes(bundle, event.subject, event.node):
            yield event.subject, event.sighting
    for fact in () if scope.timed else bundle.facts(Fact):
        subject = fact.ref if isinstance(fact, Unit) else Ref("Node", "", fact.node)
        if scope.includes(bundle, subject):
            yield subject, fact.sighting


def _in_sighting(bundle: Bundle, sighting: Sighting, pattern: re.Pattern[str], subject: Ref | None) -> Iterator[Found]:
    if pattern.search(sighting.decoded):
        for number, line in enumerate(bundle.derived(Masker).sighting(sighting).split("\n"), start=sighting.line):
            if match := pattern.search(line):
                yield Found(sighting.path, number, excerpt(line, *match.span()), subject)


def _in_page(page: Page, pattern: re.Pattern[str], scope: Scope, context: int) -> Iterator[Found]:
    bundle, log = page.bundle, page.log
    hits = {offset for offset, line in enumerate(page.lines) if pattern.search(line)}
    if scope.timed or scope.node or scope.unit:
        parsed = ((offset, page.parsed(offset)) for offset in hits)
        hits = {
            offset
            for offset, line in parsed
            if scope.includes_time(line.time) and scope.includes_line(bundle, log, line)
        }
    shown = {
        near for offset in hits for near in range(max(offset - context, 0), min(offset + context + 1, len(page.lines)))
    }
    writer = writer_of(bundle, log)
    for offset in sorted(shown):
        yield Found(log.path, page.block.first_line + offset, page.lines[offset], writer, offset in hits)

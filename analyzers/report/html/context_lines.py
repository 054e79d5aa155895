"""The lines around each piece of evidence, redacted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzers.findings.evidence import shortened
from analyzers.report.outline import Outline
from bundle.model import Bundle, Evidence, Fact, Sighting
from bundle.redact import Masker

_CONTEXT_LINES = 3
# A secret may be several lines below its key, so more lines are redacted than are shown.
_REDACTED_CONTEXT_LINES = 80
_LONGEST_LINE = 400


class Row(NamedTuple):
    number: int
    text: str
    cited: bool


class ContextLines:
    def __init__(self, outline: Outline, wanted: Sequence[Evidence]) -> None:
        bundle = outline.bundle
        self._masker, self._numbered = bundle.derived(Masker), outline.numbered
        self._wanted = set(wanted)
        self._lines: dict[str, dict[int, str]] = {}
        near: dict[str, set[int]] = {}
        for evidence in wanted:
            near.setdefault(evidence.path, set()).update(
                range(evidence.line - _CONTEXT_LINES, evidence.line + _CONTEXT_LINES + 1)
            )
        for sighting in (*_log_excerpts(bundle, near), *_sightings(bundle)):
            if numbers := near.get(sighting.path):
                self._take(sighting, numbers)

    def of(self, evidence: Evidence) -> list[Row]:
        lines = self._lines.get(evidence.path, {}) if evidence in self._wanted else {}
        own = lines.get(evidence.line, "")
        if own.startswith('{"') and not own.startswith(evidence.shown[:20]):
            return []  # The lines around an object or an event in JSON are about other things.
        return [
            Row(number, evidence.shown if len(own) > _LONGEST_LINE or not own else own, True)
            if number == evidence.line
            else Row(number, shortened(lines[number], most=_LONGEST_LINE), False)
            for number in range(evidence.line - _CONTEXT_LINES, evidence.line + _CONTEXT_LINES + 1)
            if number in lines or number == evidence.line
        ]

    def _take(self, sighting: Sighting, numbers: set[int]) -> None:
        breaks = sighting.text.count("\n") if isinstance(sighting.text, str) else sighting.text.count(b"\n")
        if not numbers.isdisjoint(range(sighting.line, sighting.line + breaks + 1)):
            lines = enumerate(self._masker.sighting(sighting).removesuffix("\n").split("\n"), start=sighting.line)
            self._lines.setdefault(sighting.path, {}).update(
                self._numbered(line) for line in lines if line[0] in numbers
            )


def _log_excerpts(bundle: Bundle, near: dict[str, set[int]]) -> Iterator[Sighting]:
    for log in (*bundle.logs, *bundle.files):
        numbers = sorted(near.get(log.path, ()))
        for position, block in enumerate(log.blocks if numbers else ()):
            end = log.blocks[position + 1].first_line if position + 1 < len(log.blocks) else numbers[-1] + 1
            offsets = [number - block.first_line for number in numbers if block.first_line <= number < end]
            lines = block.lines() if offsets else []
            done = 0
            for offset in offsets:
                if done <= offset < len(lines):
                    start, done = max(offset - _REDACTED_CONTEXT_LINES, 0), offset + 2 * _CONTEXT_LINES + 1
                    yield block.sighting(log.path, start, b"\n".join(lines[start:done]))


def _sightings(bundle: Bundle) -> Iterator[Sighting]:
    yield from (event.sighting for event in bundle.events)
    yield from (fact.sighting for fact in bundle.facts(Fact))
    yield from (sighting for kind in bundle.kinds for item in bundle.all(kind) for sighting in item.sightings)

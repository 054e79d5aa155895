"""Records where each item is in the input, and finds the line to quote as evidence.

A needle is a text to search for within those lines.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_LONGEST_QUOTE = 500  # A longer line is quoted in part.
_CONTEXT_CHARACTERS = 80
_NEEDLE_START = 40  # YAML folds long messages, so the start of a needle also counts as a match.
_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'
# These fields record an object's earlier state and its writers, so they prove nothing about its current state.
_HISTORY_FIELDS = re.compile(
    rf'last-applied-configuration(?:": ?{_JSON_STRING}|:\s*\|?\s*\{{.*)'
    rf'|"managedFields": ?\[(?:[^"\]]++|{_JSON_STRING})*+\]'
    r"|^( *)managedFields:\r?\n(?:\1[ -].*\n)*+",
    re.MULTILINE,
)
_JSON_KEY = re.compile(r'[{,]\s?("[\w./-]+":)')
_JSON_VALUE_END = re.compile(r'(?<!\\)"(?=,\s?"|})')


class Origin(NamedTuple):
    """A position in the original files that `kubecase import` converted."""

    path: str
    line: int


@dataclass(frozen=True, slots=True)
class Evidence:
    """One line of the input, redacted. For a long line, `text` is only the relevant part."""

    path: str
    line: int
    text: str
    origin: Origin | None = None
    #: The text that a report prints: an event or a field in readable form, otherwise `text`. `[…]` marks a cut.
    shown: str = ""
    #: The part of `shown` that proves the finding. Empty if that part is all of `shown`.
    telling: str = ""
    #: Whether `shown` leaves out a part of the line, message or value.
    cut: bool = False


class Sighting(NamedTuple):
    """The consecutive input lines that show one item, starting at `line`. `text` is not redacted."""

    path: str
    line: int
    text: str | bytes
    origin: Origin | None = None

    @property
    def decoded(self) -> str:
        return self.text if isinstance(self.text, str) else self.text.decode(errors="replace")

    def cite(self, *needles: str) -> "Quote":
        return Quote((self,), needles)


class Quote(NamedTuple):
    """Where to look for evidence. The line is found and redacted only when a report needs it."""

    sightings: Sequence[Sighting]
    needles: Sequence[str] = ()
    after: str = ""

    def locate(self, read: Callable[[Sighting], str]) -> "Cited":
        """Finds the first of the needles that occurs. If none occurs, returns the start of the last sighting.

        The search begins at `after`, if the text contains `after`. `read` returns a sighting's text, and may mask it.
        """
        texts = [(sighting, read(sighting)) for sighting in reversed(self.sightings)]
        searched = [_without_history_fields(text) for _, text in texts]
        for needle in _spellings(self.needles):
            for (sighting, text), haystack in zip(texts, searched, strict=True):
                start = haystack.find(needle, max(haystack.find(self.after), 0))
                if start >= 0:
                    return Cited(sighting, text, start, start + len(needle))
        return Cited(*texts[0], 0, 0)

    def evidence(self) -> Evidence:
        """The cited line, not redacted. For a report, use `analyzers.findings.evidence`."""
        return self.locate(lambda sighting: sighting.decoded).evidence()


class Cited(NamedTuple):
    """The position of a needle in the text of a sighting."""

    sighting: Sighting
    text: str
    start: int
    end: int

    @property
    def line(self) -> tuple[str, int, int]:
        """The needle's line, and the needle's start and end in that line."""
        first = self.text.rfind("\n", 0, self.start) + 1
        last = self.text.find("\n", self.start)
        return self.text[first : last if last >= 0 else None], self.start - first, self.end - first

    def evidence(self) -> Evidence:
        sighting, offset = self.sighting, self.text.count("\n", 0, self.start)
        origin = sighting.origin and Origin(sighting.origin.path, sighting.origin.line + offset)
        return Evidence(sighting.path, sighting.line + offset, excerpt(*self.line).strip(), origin)


def _without_history_fields(text: str) -> str:
    if "managedFields" not in text and "last-applied" not in text:
        return text
    return _HISTORY_FIELDS.sub(lambda found: " " * len(found[0]), text)


def _spellings(needles: Sequence[str]) -> Iterator[str]:
    for needle in needles:
        first_line = needle.strip().partition("\n")[0]
        escaped = json.dumps(first_line, ensure_ascii=False)[1:-1]
        yield from dict.fromkeys(
            filter(None, (first_line, escaped, first_line[:_NEEDLE_START], escaped[:_NEEDLE_START]))
        )


def excerpt(line: str, start: int, end: int) -> str:
    """The whole line if it is short, otherwise the part around `start` to `end`."""
    if len(line) <= _LONGEST_QUOTE:
        return line
    if not line.startswith("{"):
        left = (
            max(min(start - _CONTEXT_CHARACTERS, len(line) - _LONGEST_QUOTE), 0)
            if end > _LONGEST_QUOTE - _CONTEXT_CHARACTERS
            else 0
        )
        return line[left : left + _LONGEST_QUOTE]
    # In JSON, quote from the field that holds the needle to the end of a value.
    earliest = max(start - _LONGEST_QUOTE // 2, 0)
    keys = [
        key.start(1) for key in _JSON_KEY.finditer(line, earliest, end + _CONTEXT_CHARACTERS) if key.start(1) <= start
    ]
    left = keys[-1] if keys else max(start - _CONTEXT_CHARACTERS, 0)
    value_end = _JSON_VALUE_END.search(line, max(end, left + _CONTEXT_CHARACTERS), left + _LONGEST_QUOTE)
    return line[left : value_end.end() if value_end else left + _LONGEST_QUOTE]

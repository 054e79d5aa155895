"""Lays out evidence in lines of fixed width, and marks the important part (`Evidence.telling`)."""

import textwrap
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from bundle.model import Evidence
from bundle.terminal import printable


class Marked(NamedTuple):
    before: str
    telling: str
    after: str

    @classmethod
    def of(cls, text: str, telling: str) -> "Marked":
        """Marks the last occurrence of `telling`, because a heading or an outer error may repeat the same words."""
        return cls(*text.rpartition(telling)) if telling and telling in text else cls(text, "", "")


def place(evidence: Evidence) -> str:
    origin = f" (from {evidence.origin.path}:{evidence.origin.line})" if evidence.origin else ""
    return f"{evidence.path}:{evidence.line}{origin}"


def caption(evidence: Evidence) -> str:
    return place(evidence) + (" (cut at […])" if evidence.cut else "")


def marked_lines(evidence: Evidence, width: int) -> Iterator[Marked]:
    text, telling = (printable(part.replace("\t", " ")) for part in (evidence.shown, evidence.telling))
    whole = Marked.of(text, telling)
    start, end = len(whole.before), len(whole.before + whole.telling)
    position = 0
    for line in textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False):
        position = max(text.find(line, position), position)
        left, right = (min(max(edge - position, 0), len(line)) for edge in (start, end))
        yield Marked(line[:left], line[left:right], line[right:])
        position += len(line)


def underlined(evidence: Evidence, width: int) -> Iterator[str]:
    """Marks the important part with carets on the next line, for output without colour."""
    for line in marked_lines(evidence, width):
        yield "".join(line)
        if line.telling:
            yield " " * _columns(line.before) + "^" * _columns(line.telling)


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)

"""Splits the rows of a table into cells, even if the spaces between the cells were collapsed or shifted."""

import re
from typing import NamedTuple

AGE = r"(?:(?:\d{1,9}[ydhms]){1,3}|<unknown>|<invalid>)"

_TWO_WORDS = (
    "NOMINATED NODE|READINESS GATES|ACCESS MODES|RECLAIM POLICY|NODE SELECTOR|LAST SCHEDULE|MIN AVAILABLE"
    "|MAX UNAVAILABLE|ALLOWED DISRUPTIONS|CREATED AT|APP VERSION|POD ID|CONTAINER ID|STORAGE CLASS"
)
_HEADER = re.compile(r"\s*+(?:NAMESPACE|NAME|CONTAINER(?= +IMAGE +CREATED))(?:\s++[A-Z][A-Z0-9()%/_.:-]*+)++")
_SPACED_TITLE = re.compile(r"\S+(?: \S+)*")
_COLLAPSED_TITLE = re.compile(rf"{_TWO_WORDS}|\S+")
_WIDE_GAP = re.compile(r"\s{2,}|\t")
_PAIRS = r"[\w./-]+: [^\s,]+(?:, [\w./-]+: [^\s,]+)*"
# Patterns for cells that spaces cannot separate. A pattern that ends in `|` marks a column that may be empty.
_CELLS = {
    "AGE": AGE,
    "RESTARTS": r"\d+(?: \(\S+ ago\))?",
    "OS-IMAGE": r"\S.{0,80}?",
    "ENDPOINTS": r"\S+(?: \+ \d+ more\.\.\.)?|",
    "SCHEDULE": r"@every \S+|@\w+|\S+ \S+ \S+ \S+ \S+",
    "TARGETS": r"(?:[\w-]+: )?\S+(?: \(avg\))?(?:, (?:[\w-]+: )?\S+(?: \(avg\))?){0,5}(?: \+ \d+ more\.\.\.)?",
    "AVAILABLE": r"\S+(?: \(\w+\))?",
    "PORTS": r"\S+(?:, \d+)*",
    # A claim that has a volume has a capacity too.
    "VOLUME": r"\S+(?= \d\S* (?!$))|",
    "CAPACITY": r"\d\S*|",
    "ACCESS MODES": r"R[WO][A-Z,]+|",
    "CLAIM": r"\S+/\S+|",
    "STORAGECLASS": r"[^\s<]+|",
    "REASON": r"[A-Z]\S*|",
    "ADDRESS": r"\S+|",
    "DURATION": rf"{AGE}|",
    "REQUEST": rf"(?!limits\.){_PAIRS}|",
    "LIMIT": rf"{_PAIRS}|",
    "UPDATED": r"\d{4}-\S+ \S+ \S+ \S+|\S+",
    "CREATED": r"\S.{0,30}? ago|\S+",
    "NAME": r"\S+(?: \(default\))?",
}
_LONGEST_ROW = 4000
_MOST_COLUMNS = 24
# Each column that may be empty doubles the ways to split a collapsed row, so these constants limit the search.
_MOST_OPTIONAL = 6
_MOST_WORDS = 60


class Header(NamedTuple):
    titles: list[str]
    #: Where each column starts; empty if the spacing was lost.
    starts: list[int]
    collapsed_row_pattern: str

    def cells(self, line: str) -> dict[str, str] | None:
        """None if the line does not fit the table."""
        if len(line) > _LONGEST_ROW:
            return None
        spaced = _WIDE_GAP.split(line.strip())
        if len(spaced) == len(self.titles):
            return dict(zip(self.titles, spaced, strict=True))
        aligned = self.starts and all(line[start - 2 : start].strip() == "" for start in self.starts[1:])
        if aligned and len(spaced) > 1:
            cut = [line[start:end].strip() for start, end in zip(self.starts, [*self.starts[1:], None], strict=True)]
            if not any("  " in cell for cell in cut[:-1]):
                return dict(zip(self.titles, cut, strict=True))
        words = line.split()
        found = re.fullmatch(self.collapsed_row_pattern, " ".join(words) + " ") if len(words) <= _MOST_WORDS else None
        return dict(zip(self.titles, found.groups(""), strict=True)) if found else None


def find_header(line: str) -> Header | None:
    """The header of a `kubectl get` table."""
    if len(line) > _LONGEST_ROW or not _HEADER.fullmatch(line):
        return None
    spaced = "  " in line.strip() and "\t" not in line
    found = list((_SPACED_TITLE if spaced else _COLLAPSED_TITLE).finditer(line))
    if len(found) > _MOST_COLUMNS:
        return None
    return header_of([title[0] for title in found], [title.start() for title in found] if spaced else [])


def header_of(titles: list[str], starts: list[int]) -> Header:
    patterns, optional = [], 0
    for position, title in enumerate(titles):
        cell = _CELLS.get(title, r"\S+") if titles.index(title) == position else r"\S+"
        if title in ("MESSAGE", "STATUS") and titles.index(title) == position and _holds_sentences(title, titles):
            cell = r"\S.*?|"
        optional += cell.endswith("|")
        cell = r"\S+" if optional > _MOST_OPTIONAL else cell
        patterns.append(f"(?:({cell[:-1]}) )?" if cell.endswith("|") else f"({cell}) ")
    return Header(titles, starts, "".join(patterns))


def _holds_sentences(title: str, titles: list[str]) -> bool:
    return title == "MESSAGE" or ("READY" in titles and "RESTARTS" not in titles)

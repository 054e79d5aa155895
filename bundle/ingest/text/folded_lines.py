"""Joins the lines that a terminal folded at its width, even in the middle of a word or a table row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bundle.ingest.text.commands import find_command
from bundle.ingest.text.prose import is_prose
from bundle.ingest.text.word_breaks import is_within_a_token
from bundle.ingest.text.wrapped_messages import NARROWEST_TERMINAL
from bundle.model.lines import parse_line

_HEAD = 200
_FIELD = re.compile(r"\s*[A-Z][\w -]{0,40}:(?:\s\s|$)|\s\s+(?:- )?\"?[\w./-]+\"?:(?: |$)|\s*(?:Normal|Warning)  ")
_GAP = re.compile(r"(?<=\S)  +(?=\S)")
_REST_OF_A_NAME = re.compile(r"""[a-z0-9./:@-][\w./:@-]*(?:(?<!:)|\\?["'](?:[ :,.)].*)?)""")


def find_folded_lines(lines: Sequence[str], fences: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
    """The index and the pieces of each folded line. Each section between `fences` may be from another terminal."""
    for start, end in pairwise((-1, *fences, len(lines))):
        section = range(start + 1, end)
        if not (width := _terminal_width(lines, section)):
            continue
        index = section.start
        while index < end:
            last = index
            while last + 1 < end and " " in lines[index] and _continues(lines[last], lines[last + 1], width):
                last += 1
            if last > index:
                yield index, [*(line.ljust(width) for line in lines[index:last]), lines[last]]
            index = last + 1


def _terminal_width(lines: Sequence[str], section: range) -> int:
    """The terminal's width. Returns 0 unless the longest lines are equally long and continue on the next line."""
    longest = sorted(section, key=lambda index: -len(lines[index]))[:50]
    width = next((len(lines[index]) for index in longest if not is_prose(lines[index])), 0)
    if width < NARROWEST_TERMINAL:
        return 0
    full = [(lines[index], lines[index + 1]) for index in section[:-1] if len(lines[index]) == width]
    breaks = [(above, below) for above, below in full if _continues(above, below, width)]
    if len(breaks) == 1 == len(full):
        above, below = breaks[0]
        return (
            width
            if re.search(r"[\w./:@-]$", above)
            and _REST_OF_A_NAME.fullmatch(below.rstrip())
            and _cuts_a_name(above, below)
            else 0
        )
    # Wrapping between words, unlike folding, leaves lines of many lengths just below the margin.
    lengths = Counter(len(lines[index]) for index in section[:-1] if _continues(lines[index], lines[index + 1], 0))
    nearly_full = sum(lengths[length] for length in range(width - 8, width - 1))
    within = any(" " in (above[-1], below[0]) or is_within_a_token(above, below) for above, below in breaks)
    return width if within and len(breaks) >= max(2 * nearly_full, (len(full) + 1) // 2, 2) else 0


def _cuts_a_name(above: str, below: str) -> bool:
    return bool(re.search(r"[\"'/-]", above.rpartition(" ")[2])) and not above.endswith(('"', ".", ":"))


def _continues(above: str, below: str, width: int) -> bool:
    """Whether `below` continues `above`. A `width` of 0 accepts any length.

    A line that was folded after a space is one character shorter, if trailing spaces were removed.
    """
    if len(above) < NARROWEST_TERMINAL - 8 or not below.strip() or (width and not width - 1 <= len(above) <= width):
        return False
    if above.endswith("…") or (above.endswith(">") and "<" not in above[-12:]):
        return False  # A pager dropped the rest.
    gaps = [{gap.end() for gap in _GAP.finditer(line, 0, _HEAD)} for line in (above, below)]
    alike = re.sub(r"\d", "0", above[:12]) == re.sub(r"\d", "0", below[:12]) and above[:12].strip()
    if alike or 2 * len(gaps[0] & gaps[1]) > max(len(gaps[0]), len(gaps[1]), 2) or _FIELD.match(below):
        return False
    parsed = parse_line(below[:_HEAD])
    # The fold may be just before the time or the level that is inside a journal line's message.
    starts_entry = parsed.time is not None and (parsed.host or not parse_line(above[:_HEAD]).host)
    return not starts_entry and not (below[0] != " " and find_command(below))

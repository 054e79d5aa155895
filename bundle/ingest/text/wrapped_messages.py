"""Joins the messages that a terminal, a mail program or a person split over several lines."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from bundle.ingest.text.word_breaks import is_within_a_token, splits_a_word

NARROWEST_TERMINAL = 72
_MOST_PIECES = 8
_WIDEST_PAGE = 160
# Two ways of joining the same pieces differ by at most a space at each break.
_SPACING = _MOST_PIECES
_FRAME_OR_FIELD = re.compile(r'\t|\s+(?:at |File )|goroutine \d|\s*"[\w.-]+": ')
_OPEN_END = re.compile(r"(?:[:,=]| (?:an?|and|for|from|in|is|not|of|on|rpc|the|to|with))$")
_NEW_MESSAGE = re.compile(
    r"\s*+(?:[-*#$\[{A-Z]|\d+ \w+\.go:|exit status |(?:error|warning|fatal|panic|level|time)[:=])"
)
_COLUMN_GAP = re.compile(r"\S  +(?=\S)")
_QUOTE = re.compile(r'(?<!\\)"')
_USUAL_TERMINALS = (80, 120)


def rejoined(
    lines: Sequence[str], kept: Sequence[int], starts_entry: Callable[[str], object]
) -> Iterator[tuple[int, str]]:
    """The index and joined text of each wrapped line among the `kept` indexes, which are in ascending order.

    A line continues if it fills the terminal, if the lines below close a quotation that it leaves open, or if it ends
    in mid-sentence where the next word did not fit. Otherwise the next line is a stack trace or another message.
    """
    entries: dict[int, list[str]] = {}
    start = previous = -1
    for index in kept:
        if starts_entry(lines[index]):
            start = index
        elif start >= 0 and index == previous + 1 and index - start < _MOST_PIECES:
            entries.setdefault(start, [lines[start]]).append(lines[index])
        else:
            start = -1
        previous = index
    width = _terminal_width(entries, max((len(lines[index]) for index in kept), default=0))
    whole = {
        index: _join_full_lines(pieces, width) or _join_open_quotation(pieces) for index, pieces in entries.items()
    }
    yield from ((index, text) for index, text in whole.items() if text)
    for index, text in _paragraphs(lines, kept, starts_entry):
        if len(text) > len(whole.get(index, "")) + _SPACING:
            yield index, text


def was_broken_in_word(above: str, below: str) -> bool:
    """Whether a terminal ended a line within a word."""
    return len(above) >= max(NARROWEST_TERMINAL, len(below)) and splits_a_word(above, below)


def ends_mid_sentence(line: str) -> bool:
    """Whether a line ends with a word or a character that cannot end a message."""
    return bool(_OPEN_END.search(line[-12:]))


def unwrapped(start: str, lines: Sequence[str]) -> str:
    """Joins a message that begins with `start` in the first of `lines`. A terminal may cut a line inside a word."""
    widths = {len(line) for line in lines[:-1]}
    was_cut = len(widths) == 1 and (max(widths) in _USUAL_TERMINALS or (len(lines) > 2 and max(widths) > 80))
    return ("".join((start, *lines[1:])) if was_cut else _joined([start, *lines[1:]], "\n")).strip()


def _joined(pieces: Sequence[str], separator: str) -> str:
    parts = [pieces[0]]
    for above, piece in pairwise(pieces):
        parts.append(piece if is_within_a_token(above, piece) else separator + piece.lstrip())
    return "".join(parts)


def _paragraphs(
    lines: Sequence[str], kept: Sequence[int], starts_entry: Callable[[str], object]
) -> Iterator[tuple[int, str]]:
    """The groups of consecutive lines that were wrapped at the same margin."""
    pieces: list[str] = []
    start = margin = 0
    for index in (*kept, -1):
        line = lines[index]
        follows = pieces and index == start + len(pieces) and len(pieces) < _MOST_PIECES
        if follows and was_broken_in_word(pieces[-1], line):
            pieces.append(line)
            continue
        if follows and _continues(pieces, line):
            margin = min(margin, len(pieces[-1]) + len(line.split(None, 1)[0]))
            if margin >= max(NARROWEST_TERMINAL, len(line), *map(len, pieces)) and not starts_entry(line):
                pieces.append(line)
                continue
        if len(pieces) > 1:
            yield start, _joined(pieces, " ")
        start, pieces, margin = index, [line], _WIDEST_PAGE


def _continues(pieces: list[str], line: str) -> bool:
    last = pieces[-1]
    if len(last) > _WIDEST_PAGE or not line.strip() or _is_cut_by_pager(last) or _FRAME_OR_FIELD.match(line):
        return False
    if len(_COLUMN_GAP.findall(line)) > 1:
        return False
    if line.split(None, 1)[0] == next(iter(pieces[0].split(None, 1)), ""):
        return False
    return ends_mid_sentence(last) or not (last.endswith(".") or _NEW_MESSAGE.match(line))


def _terminal_width(entries: dict[int, list[str]], longest: int) -> int:
    """The terminal's width. Returns 0 unless several continued lines are exactly as long as the longest line."""
    lengths = Counter(len(piece) for pieces in entries.values() for piece in pieces[:-1] if not _is_cut_by_pager(piece))
    return longest if longest >= NARROWEST_TERMINAL and lengths[longest] > 1 else 0


def _join_full_lines(pieces: list[str], width: int) -> str:
    whole = ""
    for piece in pieces:
        # A line that was broken after a space is one character shorter, because trailing spaces were removed.
        if not width or len(piece) < width - 1:
            return whole and whole + piece
        whole += piece.ljust(width)
    return whole.rstrip()


def _join_open_quotation(pieces: list[str]) -> str:
    quotes = 0
    for count, piece in enumerate(pieces, start=1):
        quotes += len(_QUOTE.findall(piece))
        if quotes % 2 == 0:
            return _joined(pieces[:count], " ").strip() if count > 1 else ""
        if _is_cut_by_pager(piece):
            break
    return ""


def _is_cut_by_pager(piece: str) -> bool:
    """Whether a pager cut the line and dropped the rest."""
    return piece.endswith((">", "…"))

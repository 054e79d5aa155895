"""Undoes the changes that terminals, email and forums make to pasted lines. Every line keeps its number."""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from bundle.ingest.text.folded_lines import find_folded_lines
from bundle.model import Block

# Window titles and colour codes, including codes whose escape character was lost or written as text.
_COLOUR = r"\x1b\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\n]{0,200}\x07|\x1b\(B"
_COLOURS = re.compile(
    rf"{_COLOUR}|(?:\^\[|␛|\ufffd|#033|\?(?=\[\d))\[[0-9;]{{0,20}}[mK]|\[(?:[01];)?(?:3[0-7]|9[0-7]|0)m(?![\]s])"
)
_COLOUR_BYTES = re.compile(_COLOUR.encode())
_REPLACEMENTS = {
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("\u00a0\u2007\u202f\u3000", " "),
    **dict.fromkeys("\ufeff\u200b", ""),
    "&quot;": '"',
    "&#34;": '"',
    "&#39;": "'",
    "&lt;": "<",
    "&gt;": ">",
    "&nbsp;": " ",
}
_QUOTED = re.compile(r" {0,3}(?:> ?){1,8}")
_FENCE = re.compile(
    r"\s{0,8}(?:`{3,}|~{3,}(?=[\w ]*$)|</?pre>(?:</?code>)?|\[/?code\]|\{(?:code|noformat)[^}]{0,30}\})"
)
_SHORTEST_DOUBLE_SPACED = 12
_BULLETED_HEADING = re.compile(r"\* ==> .+ <==")
_LANGUAGE = re.compile(r" ?[\w+-]{0,14}")
_CODE_SPAN = re.compile(r"\s{0,8}`([^`]*)`?[.,:]?")
# The headings of an issue form are bold too, but they are short or are questions.
_BOLD_MESSAGE = re.compile(r"(?<!\*)\*\*([^\s*](?:[^*]|\*(?!\*)){30,2000}?[^\s*:?])\*\*(?![*:])")
_QUOTED_CELL = re.compile(r'"((?:[^"]|""){30,}+)"')
_ESCAPED_MARKUP = re.compile(r"\\([_*\[\]])")
_BARE_MARKUP = re.compile(r"(?<!\\)\[|\\\\")


class Cleaned(NamedTuple):
    """`fences` are the indexes at which a code fence opens or closes. `pieces` has each folded line's pieces."""

    lines: list[str]
    in_code: list[bool]
    fences: set[int]
    pieces: dict[int, list[str]]


def clean_lines(text: str, *, unfold: bool) -> Cleaned:
    """Cleans a text. The first piece of a folded line becomes the whole line, and the other pieces become blank."""
    for old, new in _REPLACEMENTS.items():
        if old in text:
            text = text.replace(old, new)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    lines = _COLOURS.sub("", text).removesuffix("\n").split("\n")
    lines = [line[quoted.end() :] if (quoted := _QUOTED.match(line)) else line for line in lines]
    lines = [line.rstrip("\r") for line in lines] if "\r" in text else lines
    marks = [index for index, line in enumerate(lines) if _FENCE.match(line)]
    pieces = dict(find_folded_lines(lines, marks)) if unfold else {}
    for index, parts in pieces.items():
        lines[index : index + len(parts)] = ["".join(parts), *[""] * (len(parts) - 1)]
    in_code, fences, fenced = [], set(), False
    for index, line in enumerate(lines):
        line, span = line.rstrip(), None
        if "\r" in line:
            line = line.replace("\r", " ")
        if fence := _FENCE.match(line):
            rest = line[fence.end() :]
            line, fenced = ("" if _LANGUAGE.fullmatch(rest) else rest), not fenced
            fences.add(index)
        elif span := _CODE_SPAN.fullmatch(line):
            line = span[1]
        elif not fenced:
            line = _without_markdown(line)
        in_code.append(fenced or bool(span))
        if line.endswith(("```", "</pre>")) and "```" not in line.rstrip("`"):
            line, fenced = line.removesuffix("</pre>").removesuffix("</code>").rstrip("`"), not fenced
            fences.add(index + 1)
        lines[index] = line
    return Cleaned(lines, in_code, fences, pieces)


def _without_markdown(line: str) -> str:
    """Removes bold marks, Markdown escapes and spreadsheet quotes from a line.

    People put the important part of a message in bold, and editors escape text that looks like markup. A spreadsheet
    puts a line in quotes, and doubles the quotes inside the line.
    """
    if line.endswith('"') and (cell := _QUOTED_CELL.fullmatch(line)):
        line = cell[1].replace('""', '"')
    if "**" in line:
        line = _BOLD_MESSAGE.sub(r"\1", line)
    if "\\" in line and not _BARE_MARKUP.search(line):
        line = _ESCAPED_MARKUP.sub(r"\1", line)
    return line


def without_bullets(lines: list[str]) -> list[str]:
    """Older versions of minikube put `* ` before a heading, and before the first line or every line below it."""
    start = next((index for index, line in enumerate(lines) if _BULLETED_HEADING.match(line)), len(lines))
    start -= start > 0 and lines[start - 1] == "*"
    return lines[:start] + [line[2:] if line[:2] in ("* ", "*") else line for line in lines[start:]]


def indexes_to_read(lines: list[str], joined: Container[int]) -> list[int]:
    """The indexes of the lines to read. Skips `joined` pieces, the copy of a line pasted twice, and double spacing."""
    indexes = [index for index in range(len(lines)) if index not in joined]
    filled = [position for position, index in enumerate(indexes) if lines[index]]
    double_spaced = len(filled) >= _SHORTEST_DOUBLE_SPACED and all(b - a > 1 for a, b in pairwise(filled))
    selected: list[int] = []
    for line, same_lines in groupby(indexes, lines.__getitem__):
        run = list(same_lines)
        if not line:
            selected += run[double_spaced:]
        else:
            # Only a line that occurs exactly twice is a paste mistake. Short lines such as closing braces repeat
            # normally.
            selected += run[:1] if len(run) == 2 and len(line.strip()) > 3 else run
    return selected


def clean_block(block: Block) -> Block:
    """A block of a log file, without colour codes and carriage returns. The work is done when it is read."""
    return replace(block, read=lambda: _COLOUR_BYTES.sub(b"", block.read()).replace(b"\r\n", b"\n"))

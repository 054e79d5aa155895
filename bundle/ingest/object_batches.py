"""Splits a large file of objects into batches that parse separately, so the whole file is never in memory."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bundle.model import Block
from bundle.model.logs import count_newlines

BATCH_SIZE = 4 << 20
_YAML_LIST = re.compile(rb"(?:---\n)?(?:[a-zA-Z]+:.*\n(?: .*\n)*){0,4}?items:\n(?=( {0,8}- ))")
_JSON_LIST = re.compile(rb'\{\n(?:[ \t].*\n){0,12}?[ \t]+"items": ?\[\n(?=([ \t]+\{\n))')


class Batch(NamedTuple):
    """`line` is the file's line number for the first line of `text`. If `open`, a list continues in the next batch."""

    text: bytes
    line: int
    open: bool = False


def batches(blocks: Sequence[Block]) -> Iterator[Batch]:
    """Yields the batches. When a list is split, this batch gets a list ending and the next batch gets its header."""
    pending, line, wanted = bytearray(), blocks[0].first_line if blocks else 1, BATCH_SIZE
    for block in blocks:
        if len(pending) > wanted:
            cut, start, end = _find_split(bytes(pending))
            if cut > len(start):
                yield Batch(bytes(pending[:cut]).removesuffix(b",\n") + end, line, open=bool(start))
                line += count_newlines(bytes(pending[:cut])) - count_newlines(start)
                pending[:cut] = start
            # If the text has no place to split, search it again only after its size has doubled.
            wanted = max(BATCH_SIZE, 2 * len(pending))
        pending += block.read()
    text, pending = bytes(pending), bytearray()
    yield Batch(text, line)


def _find_split(text: bytes) -> tuple[int, bytes, bytes]:
    """The offset after the last complete document or item. Inside a list, also that list's header and ending."""
    is_json = text.startswith((b"{", b"["))
    if document := text.rfind(b"\n{" if is_json else b"\n---\n") + 1:
        return document, b"", b""
    found = (_JSON_LIST if is_json else _YAML_LIST).match(text)
    if not found:
        return 0, b"", b""
    if is_json:
        return text.rfind(b"\n" + found[1]) + 1, found[0], b"]}"
    # `kubectl get -o yaml >> file` writes no `---` between two lists.
    if following := text.find(b"\napiVersion:", found.end()) + 1:
        return following, b"", b""
    return text.rfind(b"\n" + found[1]) + 1, found[0], b"" if b"kind:" in found[0] else b"kind: List\n"

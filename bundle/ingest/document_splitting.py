"""Splits YAML and JSON into one piece per object. Each piece keeps its line numbers and is parsed separately."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec

_DOCUMENT_MARK = re.compile(rb"\n(?:---|\.\.\.)(?:[ \t][^\n]*)?(?=\n|\Z)")
_LEADING = re.compile(rb"(?:(?:[ \t]*(?:#[^\n]*)?|---(?:[ \t][^\n]*)?)(?:\n|\Z))*+")
_TOP_KEY = re.compile(rb"\n[^\s#-]")
_API_VERSION = re.compile(rb"\napiVersion:")
_ITEMS = re.compile(rb"^items:[ \t]*\n(?:[ \t]*(?:#[^\n]*)?\n)*+( {0,8})-[ \n]", re.MULTILINE)
_JSON_ITEMS = re.compile(r'"[iI]tems"\s*:\s*\[')
_JSON_SEPARATOR = re.compile(r"[\s,]*")
_JSON_LINE = re.compile(r"\n(?=[{\[])")


class Span(NamedTuple):
    start: int
    end: int


class Document(NamedTuple):
    """For a list, `items` are the items and `envelope` is the rest of the text. A `broken` list has a damaged end."""

    span: Span
    items: Sequence[Span] | None = None
    envelope: bytes = b""
    broken: bool = False


class _List(msgspec.Struct, gc=False):
    items: list[msgspec.Raw] | None = None
    go_items: list[msgspec.Raw] | None = msgspec.field(name="Items", default=None)


_decode_list = msgspec.json.Decoder(_List | list[msgspec.Raw]).decode


def yaml_documents(data: bytes) -> Iterator[Document]:
    start = 0
    for end in (*(mark.start() + 1 for mark in _DOCUMENT_MARK.finditer(data)), len(data)):
        for span in _split_concatenated(data, _content_start(data, start, end), end):
            yield _yaml_document(data, span)
        start = end + 3 if data.startswith(b"...", end) else end


def _content_start(data: bytes, start: int, end: int) -> int:
    leading = _LEADING.match(data, start, end)
    return leading.end() if leading else start


def _split_concatenated(data: bytes, start: int, end: int) -> list[Span]:
    """Splits at each `apiVersion`, because `kubectl get -o yaml >> file` writes no `---` between documents."""
    later = _API_VERSION.finditer(data, start, end) if data.startswith(b"apiVersion:", start) else ()
    return [Span(*ends) for ends in pairwise((start, *(found.start() + 1 for found in later), end)) if start < end]


def _yaml_document(data: bytes, span: Span) -> Document:
    start, end = span
    if data.startswith((b"- ", b"-\n"), start):
        return Document(span, _yaml_items(data, start, end, b""))
    key = start if data.startswith(b"items:", start) else data.find(b"\nitems:", start, end) + 1 or end
    found = _ITEMS.match(data, key, end)
    if not found:
        return Document(span)
    after = _TOP_KEY.search(data, found.end() - 1, end)
    items_end = after.start() + 1 if after else end
    items = _yaml_items(data, found.start(1), items_end, found[1])
    return Document(span, items, data[start:key] + data[items_end:end])


def _yaml_items(data: bytes, start: int, end: int, indent: bytes) -> list[Span]:
    dashes = re.compile(rb"\n" + indent + rb"-[ \n]").finditer(data, start, end)
    return [Span(*ends) for ends in pairwise((start, *(dash.start() + 1 for dash in dashes), end))]


def json_documents(data: bytes) -> Iterator[Document]:
    try:
        whole = _json_document(data, Span(len(data) - len(data.lstrip()), len(data)))
    except (ValueError, RecursionError):
        yield from _several_json_documents(data)
    else:
        yield whole


def _json_document(data: bytes, span: Span) -> Document:
    decoded = _decode_list(memoryview(data)[span.start : span.end])
    items = decoded if isinstance(decoded, list) else decoded.items or decoded.go_items
    if not items:
        return Document(span, [] if isinstance(decoded, list) else None)
    spans = []
    # Only the first item needs a full search. Each later item starts after the next comma.
    position = data.find(items[0], span.start)
    for item in items:
        position = data.find(memoryview(item)[:1], position)
        spans.append(Span(position, position + len(item)))
        position += len(item)
    envelope = b"" if isinstance(decoded, list) else data[span.start : spans[0].start] + data[position : span.end]
    return Document(span, spans, envelope)


def _several_json_documents(data: bytes) -> Iterator[Document]:
    # In Latin-1 each character is one byte, so the offsets are valid for `data` too.
    text = data.decode("latin-1")
    position = _skip_separator(text, 0)
    while position < len(text):
        following = _JSON_LINE.search(text, position)
        try:
            document = _json_document(data, Span(position, following.start() if following else len(text)))
        except (ValueError, RecursionError):
            document = _salvaged(data, text, Span(position, following.start() if following else len(text)))
        yield document
        position = _skip_separator(text, document.span.end)


def _salvaged(data: bytes, text: str, span: Span) -> Document:
    """Recovers a complete document that is followed by other text, or else a list's items up to the damage."""
    piece = text[span.start : span.end]
    if end := _value_end(piece, 0):
        try:
            return _json_document(data, Span(span.start, span.start + end))
        except (ValueError, RecursionError):
            pass
    opening = re.match(r"\[", piece) or _JSON_ITEMS.search(piece, 0, 1000)
    if not opening:
        return Document(span, [], broken=True)
    items, position = [], _skip_separator(piece, opening.end())
    while end := _value_end(piece, position):
        items.append(Span(span.start + position, span.start + end))
        position = _skip_separator(piece, end)
    envelope = b"" if opening[0] == "[" else data[span.start : span.start + opening.end()] + b"]}"
    return Document(span, items, envelope, broken=True)


def _value_end(text: str, start: int) -> int:
    try:
        return json.JSONDecoder().raw_decode(text, start)[1] if text.startswith(("{", "["), start) else 0
    except (ValueError, RecursionError):
        return 0


def _skip_separator(text: str, position: int) -> int:
    separator = _JSON_SEPARATOR.match(text, position)
    return separator.end() if separator else position

"""Exports as JSON or JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bundle.ingest.text.exports.records import (
    EXPORT_ONLY_FIELDS,
    MESSAGE_FIELDS,
    Record,
    flattened,
    plain_name,
    record_of,
)
from bundle.ingest.text.log_sources import source_of_labels
from bundle.model import dig
from bundle.model.objects import dig_list

_LOG_ONLY_FIELDS = ("level", "severity", "lvl", "levelname", "loglevel", "error", "err", "stream", "msg")
_ENVELOPE = re.compile(r"(?:kubernetes|k8s|resource|labels|fields|stream|attributes|_source|result|tags)\b")
_NON_EXPORT_FIELDS = frozenset({"apiVersion", "metadata", "involvedObject", "MESSAGE"})
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
# An export is read in memory. A larger file that could be either an export or a log is streamed as a log.
_LARGEST_AMBIGUOUS_FILE = 16 << 20
_DEEPEST = 6


def may_quote_output(head: bytes, size: int) -> bool:
    is_one_value = b"}\n{" not in head
    return size < _LARGEST_AMBIGUOUS_FILE and is_one_value and head.count(b"\\n") > 2 and b'"metadata"' not in head


def quoted_output(text: str) -> list[Record] | None:
    """The strings of a JSON value that contains a transcript or a log, such as a ticket system's export."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(value, dict) and not set(map(plain_name, value)).isdisjoint(("level", "msg", "stream", "apiversion")):
        return None
    texts = [(found.start(), json.loads(found[0])) for found in _JSON_STRING.finditer(text) if " " in found[0]]
    if not any(one.count("\n") > 1 for _, one in texts):
        return None
    records, line, counted = [], 1, 0
    for start, one in texts:
        line, counted = line + text.count("\n", counted, start), start
        records.append(Record(line, None, None, one.replace("\r\n", "\n") + "\n"))
    return records


def json_may_be_export(head: str, size: int) -> bool:
    first = head.partition("\n")[0]
    try:
        value = json.loads(first)
    except (ValueError, RecursionError):
        keys = {plain_name(key) for key in re.findall(r'"([\w@]+)"\s*:', head[:4096])}
        is_known = not keys.isdisjoint((*MESSAGE_FIELDS, "jsonpayload", "values", "hits", "rows", "field", "scopelogs"))
        return is_known and "apiversion" not in keys and not re.match(r"\[(?![\s{\[])", head)
    if not isinstance(value, dict) or not _NON_EXPORT_FIELDS.isdisjoint(value) or record_of(value, 1) is None:
        return any(True for _ in _records_in(value, 0))
    # A program's own JSON log has a level, and may name a pod that a line is about. The log reader handles that format.
    fields = flattened(value)
    names = set(map(plain_name, value))
    if not names.isdisjoint((*EXPORT_ONLY_FIELDS, "jsonpayload")) and isinstance(value.get("line", ""), str):
        return True
    if any(_ENVELOPE.match(name) and "." in name for name in fields) and source_of_labels(fields):
        return True
    return size < _LARGEST_AMBIGUOUS_FILE and names.isdisjoint(_LOG_ONLY_FIELDS)


def json_records(text: str) -> list[Record] | None:
    """The records in one JSON value or in JSON Lines. In a truncated file, the records before the cut."""
    records: list[Record] = []
    decoder, position, line, counted, others = json.JSONDecoder(strict=False), 0, 1, 0, 0
    while found := re.compile(r"[^\s,\]}]").search(text, position):
        position = found.start()
        line, counted = line + text.count("\n", counted, position), position
        if re.compile(r'\[\s*\{\s*"(?!field"|stream")').match(text, position):
            position += 1  # Decode the items of a list one by one, to get their line numbers.
            continue
        try:
            value, end = decoder.raw_decode(text, position) if text[position] in "{[" else (None, 0)
        except (ValueError, RecursionError):
            value = None
        inner = list(_records_in(value, 0))
        if not inner:
            end = text.find("\n", position) + 1 or len(text)
            inner, others = [Record(line, None, None, text[position:end].rstrip())], others + 1
        records += _with_line_numbers(inner, text, position, end, line)
        position = end
    return records if len(records) > others else None


def _with_line_numbers(records: list[Record], text: str, start: int, end: int, line: int) -> Iterator[Record]:
    """Sets each record's line number to the line that contains its message."""
    several_lines = text.find("\n", start, end - 1) >= 0
    for record in records:
        if several_lines and (word := re.search(r"[\w .:=-]{8,60}", record.text)):
            found = text.find(word[0], start, end)
            if found >= 0:
                line, start = line + text.count("\n", start, found), found + len(word[0])
        yield record._replace(line=line)


def _records_in(value: Any, depth: int) -> Iterator[Record]:
    if depth > _DEEPEST:
        return
    match value:
        case {"stream": dict(labels), "values": list(entries)}:
            rows = ({"labels": labels, "time": entry[0], "line": entry[1]} for entry in entries if _is_pair(entry))
            yield from _all_records(rows)
        case {"columns": list(columns), "rows": list(entries)}:
            names = [str(column.get("name") if isinstance(column, dict) else column) for column in columns]
            yield from _all_records(dict(zip(names, row, strict=False)) for row in entries if isinstance(row, list))
        case {"scopeLogs": list(scopes)}:
            labels = {
                str(dig(one, "key")): dig(one, "value.stringValue") for one in dig_list(value, "resource.attributes")
            }
            entries = [entry for scope in scopes for entry in dig_list(scope, "logRecords")]
            yield from _all_records(
                {"labels": labels, "time": dig(entry, "timeUnixNano"), "line": dig(entry, "body.stringValue")}
                for entry in entries
            )
        case [{"field": _, "value": _}, *_]:
            yield from _all_records(
                [{str(cell.get("field")): cell.get("value") for cell in value if isinstance(cell, dict)}]
            )
        case dict() if _NON_EXPORT_FIELDS.isdisjoint(value):
            record = record_of(value, 1)
            if record and (record.time is not None or (record.source and not depth)):
                yield record
            else:
                yield from _records_in(list(value.values()), depth)
        case list():
            for item in value:
                yield from _records_in(item, depth + 1)


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list) and len(entry) > 1


def _all_records(rows: Iterable[Mapping[str, Any]]) -> Iterator[Record]:
    return filter(None, (record_of(row, 1) for row in rows))

"""Exports as CSV, and the sheets of a workbook."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from typing import Any

from bundle.ingest.text.exports.records import MESSAGE_FIELDS, TIME_FIELDS, Record, plain_name, record_of, time_of
from bundle.ingest.text.log_sources import POD_NAME, source_of_labels
from bundle.model.timestamps import read_stamp

_LEVEL = re.compile(r"(?i)trace|debug|info|warn(?:ing)?|error|fatal")
_POD = re.compile(POD_NAME)
_DELIMITERS = ",;\t"
_MOST_TITLE_ROWS = 6
_LONGEST_CELL = 1 << 26


def header_index(rows: Sequence[Sequence[str]]) -> int | None:
    """The index of the header row among a table's first rows, or None if the table is not an export."""
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        names = set(map(plain_name, row))
        timed = not names.isdisjoint(TIME_FIELDS) or source_of_labels(dict.fromkeys(row, "a"))
        if timed and not names.isdisjoint((*MESSAGE_FIELDS, "jsonpayloadmessage")) and max(map(len, row)) < 200:
            return index
    return None


def _rows(text: str, delimiter: str) -> Any:
    csv.field_size_limit(_LONGEST_CELL)
    return csv.reader(io.StringIO(text.replace("\0", ""), newline=""), delimiter=delimiter)


def delimiter_of(head: str) -> str | None:
    start = "\n".join(head.split("\n", _MOST_TITLE_ROWS)[:_MOST_TITLE_ROWS])
    for delimiter in filter(start.__contains__, _DELIMITERS):
        rows = list(_rows(start, delimiter))
        if header_index(rows) is not None:
            return delimiter
        if delimiter != "\t" and (any(map(_is_kubectl_header, rows)) or _header_by_content(rows)):
            return delimiter
    return None


def _header_by_content(rows: Sequence[Sequence[str]]) -> list[str] | None:
    """Guesses a header that is missing or in another language. The longest column is the message."""
    body = list(filter(None, rows[1:_MOST_TITLE_ROWS]))
    if not body or any(len(row) != len(rows[0]) for row in body):
        return None
    columns = list(zip(*body, strict=True))
    names = list(map(_column_name, columns))
    longest = max(range(len(names)), key=lambda index: 0 if names[index] else sum(map(len, columns[index])))
    # Python and Java put a comma before a time's milliseconds.
    is_log = any(re.match(r"\d{3,6}(?:[ \]Z+]|$)", cells[0]) for cells in columns[1:2]) and names[0] == "time"
    if "time" not in names or names[longest] or is_log or not any(" " in cell for cell in columns[longest]):
        return None
    return ["message" if index == longest else name for index, name in enumerate(names)]


def _column_name(cells: Sequence[str]) -> str:
    tests: dict[str, Callable[[str], object]] = {"time": _is_time, "pod": _POD.fullmatch, "level": _LEVEL.fullmatch}
    return next((name for name, test in tests.items() if all(map(test, cells))), "")


def _is_time(cell: str) -> bool:
    return len(cell) < 40 and read_stamp(cell)[1] in (0, len(cell)) and time_of({"time": cell}) is not None


def _is_kubectl_header(row: Sequence[str]) -> bool:
    names = list(filter(None, row))
    return len(names) > 2 and "NAME" in names[:2] and all(re.fullmatch(r"[A-Z][A-Z ()%/-]*", name) for name in names)


def csv_records(text: str, delimiter: str) -> list[Record]:
    reader, rows, lines = _rows(text, delimiter), [], [1]
    for row in reader:
        rows.append(row)
        lines.append(reader.line_num + 1)
    start = header_index(rows)
    if start is None and (guessed := _header_by_content(rows)):
        has_header = not _is_time(rows[0][guessed.index("time")])
        rows, lines, start = [guessed, *rows[has_header:]], [0, *lines[has_header:]], 0
    if start is None:
        # A kubectl table that was saved from a spreadsheet.
        return [Record(line, None, None, "   ".join(filter(None, row))) for line, row in zip(lines, rows, strict=False)]
    header, records = rows[start], []
    for line, row in zip(lines[start + 1 :], rows[start + 1 :], strict=False):
        if row != header and any(row):
            # An unquoted last column may hold the delimiter.
            cells = [*row[: len(header) - 1], delimiter.join(row[len(header) - 1 :]).rstrip(delimiter)]
            record = record_of(dict(zip(header, cells, strict=False)), line) if len(row) > 1 else None
            records.append(record or Record(line, None, None, " ".join(filter(None, row))))
    return records

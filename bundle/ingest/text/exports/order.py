"""Restores the order and the form in which a program wrote an export's records."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise

from bundle.ingest.text.exports.records import Record
from bundle.ingest.text.logs import LINE_HEAD
from bundle.ingest.text.structure import has_structure
from bundle.model import LogSource
from bundle.model.lines import parse_line

_SAMPLED = 200


def original_lines(records: list[Record]) -> Iterator[tuple[int, LogSource | None, str]]:
    """Yields each line's number in the file, its source and its text.

    If a log's lines have no times, each line gets the time of its record.
    """
    is_transcript = has_structure("\n".join(record.text for record in records[:20_000]).encode(errors="replace"))
    sampled: Counter[LogSource | None] = Counter()
    timed: Counter[LogSource | None] = Counter()
    for record in records:
        if sampled[record.source] < _SAMPLED:
            sampled[record.source] += 1
            timed[record.source] += parse_line(record.text[:LINE_HEAD]).time is not None
    for record in _oldest_first(records):
        stamp = ""
        if record.time is not None and not is_transcript and 4 * timed[record.source] < sampled[record.source]:
            stamp = datetime.fromtimestamp(record.time, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z "
        source = None if is_transcript and record.source and not record.source.node else record.source
        if is_transcript and source:
            source = LogSource("unknown", source.node)
        yield from ((record.line, source, stamp + line) for line in record.text.split("\n"))


def _oldest_first(records: list[Record]) -> list[Record]:
    """Sorts by time. A newest-first export is reversed before that, to keep a stack trace's lines in order."""
    times = [record.time for record in records if record.time is not None]
    if sum(a > b for a, b in pairwise(times)) > sum(a < b for a, b in pairwise(times)):
        records = records[::-1]
    keys, time = [], 0.0
    for record in records:
        keys.append(time := record.time or time)
    return [records[index] for index in sorted(range(len(records)), key=keys.__getitem__)]

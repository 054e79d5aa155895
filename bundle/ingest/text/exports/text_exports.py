"""The plain text that Grafana and logcli export: a time, optional labels, and the log line."""

import re
from collections.abc import Iterator

from bundle.ingest.text.exports.records import LABEL, Record
from bundle.ingest.text.log_sources import source_of_labels
from bundle.model.timestamps import read_stamp

_LISTED = re.compile(
    r"(?:\d{13,19}\t)?(?P<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.:Z+-]*)"
    r'(?:\t| (?P<labels>\{(?:\w+="[^"]*",? ?)*\}) ?)'
)


def is_text_export(head: str) -> bool:
    """Whether a text is Grafana's or logcli's export, which has the newest line first.

    A program may also put a tab after its time, but a program writes the oldest line first.
    """
    lines = head.split("\n", 20)[:20]
    rows = list(filter(None, map(_LISTED.match, lines)))
    if head.startswith("Common labels: ") or len(rows) < 2:
        return bool(rows) and head.startswith("Common labels: ")
    times = [row["time"] for row in rows]
    return bool(_LISTED.match(head)) and times[0] > times[-1] and times == sorted(times, reverse=True)


def text_export_records(text: str) -> Iterator[Record]:
    common: dict[str, str] = {}
    record: Record | None = None
    for number, line in enumerate(text.removesuffix("\n").split("\n"), start=1):
        if row := _LISTED.match(line):
            yield from [record] if record else ()
            source = source_of_labels(common | dict(LABEL.findall(row["labels"] or "")))
            record = Record(number, read_stamp(row["time"])[0].time(), source, line[row.end() :])
        elif record:
            record = record._replace(text=f"{record.text}\n{line}")
        elif line.startswith("Common labels: "):
            common = dict(LABEL.findall(line))
    yield from [record] if record else ()

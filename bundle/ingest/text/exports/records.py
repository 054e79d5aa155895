"""One record of an export. Its message, time and source are found by the names of its fields."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from bundle.ingest.text.log_sources import source_of_labels
from bundle.model import LogSource
from bundle.model.lines import parse_line
from bundle.model.timestamps import epoch_stamp, read_stamp

# Names are compared in lower case, without punctuation. Earlier names are preferred.
EXPORT_ONLY_FIELDS = ("line", "textpayload", "raw", "logmessage", "logentry", "logline")
MESSAGE_FIELDS = (*EXPORT_ONLY_FIELDS, "log", "message", "body", "content", "text", "msg")
TIME_FIELDS = ("tsns", "timestamp", "time", "timegenerated", "timegeneratedutc", "date", "datetime", "ts", "eventtime")
LABEL = re.compile(r'([\w.]+)"?\s*[=:]\s*"?([\w./-]+)')
_DEEPEST = 6
_WRITTEN_TIMES = ("%b %d, %Y @ %H:%M:%S.%f", "%m/%d/%Y, %I:%M:%S.%f %p", "%m/%d/%Y, %I:%M:%S %p", "%d.%m.%Y %H:%M:%S")


class Record(NamedTuple):
    """`line` is the line at which the record starts in the file. `text` may have several lines."""

    line: int
    time: float | None
    source: LogSource | None
    text: str


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def record_of(row: Mapping[str, Any], line: int) -> Record | None:
    named = {plain_name(name): value for name, value in row.items()}
    texts = [named[name] for name in (*MESSAGE_FIELDS, "jsonpayloadmessage") if isinstance(named.get(name), str)]
    if not texts and not isinstance(named.get("jsonpayload"), dict):
        return None
    text = next(filter(None, texts), "") if texts else json.dumps(named["jsonpayload"], ensure_ascii=False)
    fields = flattened(row)
    for name in ("labels", "tags"):
        if isinstance(named.get(name), str):
            fields |= dict(LABEL.findall(named[name]))
    # Shippers such as Fluent Bit store the container's line inside a record of their own.
    if text.startswith('{"') and '"kubernetes"' in text:
        try:
            inner = record_of(json.loads(text), line)
        except (ValueError, RecursionError):
            inner = None
        if inner:
            return inner._replace(time=inner.time or time_of(named))
    error = next((fields[name] for name in ("error", "err", "error.message") if fields.get(name)), "")
    text = f"{text}: {error}" if error and str(error) not in text else text
    # A store that parsed the line puts the level in its own field. Ignore `severity`, which may only mean stderr.
    level = str(named.get("level", "")).upper()
    if level in ("ERROR", "FATAL") and not parse_line(text[:1000]).level:
        text = f"{level} {text}"
    return Record(line, time_of(named), source_of_labels(fields), text.replace("\r\n", "\n").rstrip("\n"))


def flattened(row: Mapping[str, Any], above: str = "") -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, dict) and above.count(".") < _DEEPEST:
            fields |= flattened(value, f"{above}{name}.") if name not in ("jsonPayload", "annotations") else {}
        elif name == "tags" and isinstance(value, list):
            fields |= {f"tags.{key}": text for key, _, text in (str(tag).partition(":") for tag in value)}
        else:
            fields[above + name] = value
    return fields


def time_of(named: Mapping[str, Any]) -> float | None:
    for text in (str(named[name]).strip() for name in TIME_FIELDS if named.get(name)):
        stamp, end = read_stamp(text)
        if time := (stamp if end else epoch_stamp(text)).time():
            return time
        for form in _WRITTEN_TIMES:
            try:
                return datetime.strptime(text, form).replace(tzinfo=UTC).timestamp()
            except ValueError:
                continue
    return None

"""Reads the table of `crictl ps -a`, which shows a node's pods even when the API server is down."""

import re
from typing import Any, NamedTuple

from bundle.ingest.text.paste import Paste
from bundle.model.lines import UNKNOWN_YEAR, parse_line
from bundle.model.times import format_time

_HEADER = re.compile(r"CONTAINER +IMAGE +CREATED +STATE +NAME +ATTEMPT +POD ID +POD(?: +NAMESPACE)?")
# In older versions a row ends with the sandbox id. Later versions add the pod, and then the namespace.
_ROW = re.compile(
    r"([0-9a-f]{12})[0-9a-f]* +\S+ +(\S+(?: \S+)+) ago +(\w+) +(\S+) +(\d{1,9}) +[0-9a-f]{12,}(?: +(\S+))?(?: +(\S+))?"
)
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "month": 2592000, "year": 31536000}
_LINE_HEAD = 400


class Container(NamedTuple):
    id: str
    age: int
    running: bool
    name: str
    attempt: int
    pod: str
    namespace: str


def container_row(line: str) -> Container | None:
    if not (row := _ROW.fullmatch(line, 0, 2000)):
        return None
    count, _, unit = row[2].rpartition(" ")
    age = (int(count) if count.isdecimal() else 1) * _SECONDS.get(unit.removesuffix("s"), 0)
    return Container(row[1], age, row[3] == "Running", row[4], int(row[5]), row[6] or "", row[7] or "")


def is_container_table(line: str) -> bool:
    return bool(_HEADER.fullmatch(line))


def add_pods(paste: Paste, start: int) -> None:
    """Adds the pods in the table whose header is at `start`. The general table reader adds the containers."""
    pods: dict[tuple[str, str], dict[str, tuple[Container, int]]] = {}
    end = start + 1
    while row := container_row(paste.line(end)):
        latest = pods.setdefault((row.namespace, row.pod), {})
        if row.name not in latest or row.attempt > latest[row.name][0].attempt:
            latest[row.name] = row, end
        end += 1
    now = _journal_end(paste.lines)
    for (namespace, name), latest in pods.items():
        # Init containers and Job containers also show as exited, but they have no more attempts than the running ones.
        usual = max((row.attempt for row, _ in latest.values() if row.running), default=0)
        rows = [(row, index) for row, index in latest.values() if row.running or row.attempt > usual]
        if rows and name not in ("", "unknown"):
            fields = {
                "metadata": {"name": name, "namespace": namespace},
                "status": {"containerStatuses": [_status(row, now) for row, _ in rows]},
            }
            paste.add_object(fields, paste.sighting(rows[0][1]), "Pod", "", {})


def _status(row: Container, now: float | None) -> dict[str, Any]:
    times = {"startedAt": format_time(now - row.age)} if now and now > row.age else {}
    return {"name": row.name, "restartCount": row.attempt, "state": {"running" if row.running else "terminated": times}}


def _journal_end(lines: list[str]) -> float | None:
    """The time of the paste's last journal line, which dates the table's ages. Any dated line gives the year."""
    parsed = [(line, parse_line(line[:_LINE_HEAD])) for line in lines]
    dated = max((line.time for _, line in parsed if line.time and not line.host), default=None)
    soon = dated + 86400 if dated and int(format_time(dated)[:4]) > UNKNOWN_YEAR else None
    times = (parse_line(text[:_LINE_HEAD], soon).time for text, line in parsed if line.host)
    return max(filter(None, times), default=None)

"""The states of units, from `systemctl status`, `show` and `list-units`."""

import re
from typing import Any

from bundle.ingest.text.logs import log_line, utc_offset_of
from bundle.ingest.text.paste import Paste
from bundle.ingest.text.values import number
from bundle.model import LogSource, Unit
from bundle.model.timestamps import read_stamp

_UNIT = r"[\w@:.\\-]+\.(?:service|socket|mount|timer|target|scope|slice|path|swap)"
_TITLE = re.compile(rf"\s*+(?:[●○×↻*?x•] +)?({_UNIT})(?: - .*)?")
_FIELD = re.compile(
    r"\s*+(Loaded|Drop-In|Active|Docs|Process|Main PID|Cntrl PID|Control|Tasks|Memory|Mem peak|CPU|CGroup|Status|IP|IO"
    r"|TriggeredBy|Triggers|Trigger|Duration|Invocation|Condition|Listen|Where|What|Transient|Job|Error):(?: |$)"
)
_UNDER_A_FIELD = re.compile(r"\s{4,}\S|\s*(?:[├└│‣]|[|`]-|https?://|man:)")
_ACTIVE = re.compile(r"(\w+)(?: \(([\w-]+)\))?(?: \(Result: ([\w-]+)\))?(?: since ([^;]+)(?:; (.*) ago)?)?")
_UNIT_FILE = re.compile(r"/([\w@.-]+\.service)")
_STATUS = re.compile(r"\(code=(?:exited|killed|dumped), status=(\d{1,3})")
_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(year|month|week|day|h|min|ms|us|s)")
_SECONDS = {"year": 31557600, "month": 2629800, "week": 604800, "day": 86400, "h": 3600, "min": 60, "s": 1}
_JOURNAL_NOTE = re.compile(r"Hint: Some lines|(?:Notice|Warning): [Jj]ournal has been rotated|lines \d+-\d+")
_PROPERTY = re.compile(r"([A-Z][A-Za-z0-9]*[a-z][A-Za-z0-9]*)=(.*)")
_LISTED = re.compile(
    rf"\s*+(?:[●○×*] +)?({_UNIT})\s+(loaded|not-found|masked|error|bad-setting)\s+([a-z]+)\s+([a-z-]+)(?:\s.*)?"
)
_NOT_FOUND = re.compile(rf"Unit ({_UNIT}) could not be found\.")


def read_status(paste: Paste, start: int) -> int:
    title = _TITLE.fullmatch(paste.lines[start])
    first = paste.next_nonblank(start + 1) if title else start
    field = _FIELD.match(paste.line(first))
    if not field or field[1] not in ("Loaded", "Active") or not re.match(r" *[a-z]", paste.lines[first][field.end() :]):
        return start
    fields, end = _status_fields(paste, first)
    journal = _journal_below(paste, end)
    name = title[1] if title else _name_of_untitled(paste, fields)
    hosts = (line.host for index in journal if (line := log_line(paste.lines[index])) and line.host)
    node = paste.node or next(hosts, "")
    offset = utc_offset_of(paste.lines[index] for index in journal)
    state, offset = _state(fields, offset)
    name = name.removesuffix(".service")
    if name:
        paste.add_fact(Unit(node=node, sighting=paste.sighting(start, end), name=name, **state))
    paste.add_passage("unit status", start, end)
    source = LogSource("unit" if name else "journal", node, unit=name, utc_offset=offset or 0)
    for index in journal:
        paste.keep(index, source)
        paste.add_passage("journal", index, index + 1)
    return journal[-1] + 1 if journal else end


def _status_fields(paste: Paste, first: int) -> tuple[dict[str, list[str]], int]:
    fields: dict[str, list[str]] = {}
    end = first
    while (index := paste.next_nonblank(end)) == first or not paste.ends_block(index):
        line = paste.lines[index]
        if (field := _FIELD.match(line)) and not (field[1] in ("Loaded", "Active") and field[1] in fields):
            fields.setdefault(field[1], []).append(line[field.end() :].strip())
            # A command line may contain any words, so it is scanned only if it has an exit status.
            if field[1] in ("Status", "Error", "Condition") or (field[1] == "Process" and _exit_status([line])):
                paste.keep(index)
        elif not _UNDER_A_FIELD.match(line) or log_line(line) or _TITLE.fullmatch(line):
            break
        end = index + 1
    return fields, end


def _journal_below(paste: Paste, end: int) -> list[int]:
    indexes: list[int] = []
    while not paste.ends_block(index := paste.next_nonblank(end)):
        text = paste.lines[index]
        line = log_line(text)
        continues = indexes and index == end and text.startswith("    ") and not _FIELD.match(text)
        if not ((line and line.host) or continues or _JOURNAL_NOTE.match(text)):
            break
        indexes.append(index)
        end = index + 1
    return indexes


def _name_of_untitled(paste: Paste, fields: dict[str, list[str]]) -> str:
    if found := _UNIT_FILE.search(" ".join(fields.get("Loaded", []) + fields.get("CGroup", []))):
        return found[1]
    words = [word for word in paste.command.words if word != "status"]
    return words[0] if paste.command.program in ("systemctl", "service") and len(words) == 1 else ""


def _state(fields: dict[str, list[str]], offset: int | None) -> tuple[dict[str, Any], int | None]:
    loaded = fields.get("Loaded", [""])[0]
    setting = re.search(r"; (enabled|disabled)", loaded)
    active = _ACTIVE.match(fields.get("Active", [""])[0])
    state, sub, result, since, ago = active.groups("") if active else ("",) * 5
    stamp = read_stamp(since)[0]
    offset = stamp.offset if offset is None else offset
    spans = [float(count) * _SECONDS.get(unit, 0) for count, unit in _SPAN.findall(ago)]
    return {
        "load": loaded.partition(" ")[0],
        "enabled": setting[1] == "enabled" if setting else None,
        "active": state,
        "sub": sub or ("failed" if state == "failed" else ""),
        "result": result,
        "exit_status": _exit_status(fields.get("Main PID", []) + fields.get("Process", [])[-1:]),
        "since": stamp._replace(offset=offset).time(),
        "age": sum(spans) if spans else None,
    }, offset


def _exit_status(lines: list[str]) -> int | None:
    return next((int(found[1]) for line in lines if (found := _STATUS.search(line))), None)


def read_properties(paste: Paste, start: int) -> int:
    """Reads one unit from the output of `systemctl show`."""
    end = start
    properties: dict[str, str] = {}
    while (found := _PROPERTY.fullmatch(paste.line(end))) and not (found[1] == "Id" and "Id" in properties):
        properties[found[1]], end = found[2], end + 1
    if end == start:
        return start
    words = paste.command.words
    name = properties.get("Id") or (words[1] if paste.command.program == "systemctl" and len(words) == 2 else "")
    if not name or not properties.keys() & {"ActiveState", "LoadState"}:
        paste.keep_unrecognized(start, end)
        return end
    active = properties.get("ActiveState", "")
    entered = "ActiveEnterTimestamp" if active == "active" else "InactiveEnterTimestamp"
    since = properties.get("StateChangeTimestamp") or properties.get(entered, "")
    unit = Unit(
        node=paste.node,
        sighting=paste.sighting(start, end),
        name=name.removesuffix(".service"),
        load=properties.get("LoadState", ""),
        active=active,
        sub=properties.get("SubState", ""),
        result=properties.get("Result", ""),
        enabled={"enabled": True, "enabled-runtime": True, "disabled": False, "masked": False}.get(
            properties.get("UnitFileState", "")
        ),
        restarts=number(properties.get("NRestarts", "")),
        exit_status=number(properties.get("ExecMainStatus", "")),
        since=number(since[1:]) if since.startswith("@") else read_stamp(since)[0].time(),
    )
    paste.add_fact(unit)
    paste.add_passage("unit status", start, end)
    return end


def read_unit_row(paste: Paste, index: int) -> int:
    """Reads a row of `systemctl list-units`, or the message that a unit does not exist."""
    if found := _LISTED.fullmatch(paste.lines[index]):
        name, load, active, sub = found.groups()
    elif found := _NOT_FOUND.fullmatch(paste.lines[index]):
        name, load, active, sub = found[1], "not-found", "inactive", "dead"
        paste.keep(index)
    else:
        return index
    name, sighting = name.removesuffix(".service"), paste.sighting(index)
    paste.add_fact(Unit(node=paste.node, sighting=sighting, name=name, load=load, active=active, sub=sub))
    paste.add_passage("unit list", index, index + 1)
    return index + 1

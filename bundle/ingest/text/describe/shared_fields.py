"""Parses the parts that the descriptions of all kinds share: metadata, conditions and small tables."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from bundle.ingest.text.describe.outline import Entry
from bundle.ingest.text.values import Fields, api_time, listed, put

#: Maps each single-valued key to its API field, and to the function that parses its value.
Scalars = Mapping[str, tuple[str, Callable[[str], Any]]]

_DATE = r"\w{3}, \d\d \w{3} \d{4} [\d:]{8} [+-]\d{4}"
_CONDITION = re.compile(rf"(\S+)\s+(True|False|Unknown)\b\s*(?:({_DATE})\s+)?(?:({_DATE})\s*)?(\S*)\s*(.*)")
_ANNOTATION = re.compile(r",?([\w./-]+)(?:=|:(?: |$))(.*)")


def put_scalars(fields: Fields, entry: Entry, scalars: Scalars) -> None:
    for key, (path, read) in scalars.items():
        if found := entry[key]:
            put(fields, path, read(found.value))


def assignments(entry: Entry) -> dict[str, str] | None:
    """Parses lines of `key=value`. Returns None if the entry is absent."""
    lines = [item for line in entry.lines() for item in line.split(",")]
    return {key: value for key, _, value in (line.partition("=") for line in lines)} if entry else None


def metadata(entry: Entry) -> Fields:
    fields: Fields = {}
    put(fields, "name", entry["Name"].value or None)
    put(fields, "namespace", entry["Namespace"].value or None)
    put(fields, "labels", assignments(entry["Labels"]))
    put(fields, "creationTimestamp", api_time((entry["CreationTimestamp"] or entry["Created on"]).value))
    if annotations := entry["Annotations"]:
        fields["annotations"] = _annotations(annotations)
    if finalizers := entry["Finalizers"]:
        fields["finalizers"] = listed(finalizers.value)
    kind, _, name = (entry["Controlled By"] or entry["Controllers"]).value.partition("/")
    if name:
        fields["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return fields


def _annotations(entry: Entry) -> dict[str, str]:
    parts: dict[str, list[str]] = {}
    current: list[str] = []
    for line in entry.lines():
        if found := _ANNOTATION.fullmatch(line):
            current = parts[found[1]] = [found[2]]
        else:
            current.append(line)
    return {key: "\n".join(lines).strip() for key, lines in parts.items()}


def conditions(entry: Entry) -> list[Fields] | None:
    """Parses a conditions table: type and status, and for some kinds also times, reason and message."""
    found = []
    for row in filter(None, map(_CONDITION.fullmatch, entry.lines())):
        condition: Fields = {"type": row[1], "status": row[2]}
        put(condition, "lastTransitionTime", api_time(row[4] or row[3] or ""))
        put(condition, "lastHeartbeatTime", api_time(row[3]) if row[3] and row[4] else None)
        # If the reason is empty, the pattern takes the message's first word for the reason.
        is_reason = not row[6] or not row[5].isalpha() or not row[5][1:].islower() or _reason_is_separate_column(row)
        put(condition, "reason", row[5] if is_reason and row[5] else None)
        put(condition, "message", (row[6] if is_reason else f"{row[5]} {row[6]}") or None)
        found.append(condition)
    return found or None


def _reason_is_separate_column(row: re.Match[str]) -> bool:
    return row.start(6) - row.end(5) > 1 or "  " not in row.string


def rows(entry: Entry) -> list[list[str]]:
    """The words of each row under a table's line of dashes."""
    lines = entry.lines()
    start = next((position + 1 for position, line in enumerate(lines) if line.startswith("---")), len(lines))
    return [line.split() for line in lines[start:]]

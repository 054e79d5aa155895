"""Parses kubectl's generic description of other kinds, which prints `lastTransitionTime` as `Last Transition Time`."""

import re
from typing import Any

from bundle.ingest.text.describe.outline import Entry
from bundle.ingest.text.values import Fields, number_or_name

_METADATA_KEYS = frozenset({"Name", "Namespace", "Labels", "Annotations"})
# An empty or single-item list looks like a mapping, so only its name identifies it as a list.
_LISTS = re.compile(
    r"(?i:conditions|references|finalizers|ports|addresses|endpoints|webhooks|rules|containers|history|versions"
    r"|groups|resources|operations|names|usages|hosts|subjects|expressions|values|drivers|errors|refs)$"
)
_MAPPINGS = frozenset({"Names", "Accepted Names"})


def field_name(key: str) -> str:
    first, *others = key.split() or [""]
    return (first.lower() if first.isupper() else first[:1].lower() + first[1:]) + "".join(others)


def generic(root: Entry) -> Fields:
    fields: Fields = {}
    for child in root.children:
        if child.key and child.key not in _METADATA_KEYS:
            fields[field_name(child.key)] = _value(child)
    if not isinstance(fields.get("metadata", {}), dict):
        del fields["metadata"]
    return fields


def _value(entry: Entry) -> Any:
    if entry.value:
        text = "\n".join((entry.value, *(line.text for line in entry.walk())))
        return {"true": True, "false": False, "<nil>": None}.get(text, number_or_name(text))
    if not all(child.key for child in entry.children):
        return [line.text for line in entry.walk()]
    items: list[Fields] = [{}]
    previous = ""
    for child in entry.children:
        name = field_name(child.key)
        # Keys are sorted, so a key that is out of order starts the next item of a list.
        if name in items[-1] or (name.lower() < previous and _is_list(entry)):
            items.append({})
        items[-1][name], previous = _value(child), name.lower()
    if not entry.children:
        return [] if _is_list(entry) else None
    return items if len(items) > 1 or _is_list(entry) else items[0]


def _is_list(entry: Entry) -> bool:
    is_quota = entry.key == "Resources" and ("Limits" in entry or "Requests" in entry)
    return bool(_LISTS.search(entry.key)) and entry.key not in _MAPPINGS and not is_quota

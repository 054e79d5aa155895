"""YAML and JSON objects in a paste: whole, shortened, or only a few of their fields."""

import re
from typing import Any

import msgspec

from bundle.ingest.limits import DEFAULT_LIMITS
from bundle.ingest.object_documents import read_documents
from bundle.ingest.text.paste import Paste
from bundle.ingest.text.resource_names import is_cluster_wide, kind_named
from bundle.ingest.text.tables import listings_of
from bundle.ingest.text.values import Fields, put
from bundle.ingest.yaml_conversion import yaml_to_json
from bundle.model import Object, dig

# For a fragment's first field: its parent in a complete object, and the kind that the field implies.
_FIELD_PARENTS = {
    key: parent
    for parent, keys in {
        ("", ""): "apiVersion kind metadata spec status items",
        ("metadata", ""): "finalizers deletionTimestamp annotations labels ownerReferences creationTimestamp",
        ("status", ""): "conditions",
        ("status", "Pod"): "containerStatuses initContainerStatuses",
        ("container", "Pod"): "state lastState containerID",
        ("spec", "Pod"): "containers initContainers",
    }.items()
    for key in keys.split()
}
_START = re.compile(rf"( *+)(- )?\"?({'|'.join(_FIELD_PARENTS)})\"?:(?: |$)")
_TOP_LEVEL = re.compile(r"(?!error:|panic:|fatal:|warning:)[a-z][\w./-]*:(?: |$)|- |-$|#")
_OMISSION = re.compile(r"\s*(?:- |# ?)?[\[(<]?(?:\.{2,}|…+|snip|omitted)[\])>]?,?")
_JSON_START = re.compile(r'\s*\{\s*"(?:apiVersion|kind|metadata)"\s*:')
_JSON_LINE = re.compile(r'\s*["{}\[\]\d.…]')
_LAST_COMMA = re.compile(r",(?=\n\s*+[}\]])")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


def read_yaml(paste: Paste, start: int) -> int:
    found = _START.match(paste.lines[start])
    if not found or (found[2] and found[3] != "apiVersion"):
        return start
    indent = len(found[1])
    end = _end_of_yaml(paste, start, indent)
    lines = [line[:indent].lstrip() + line[indent:].replace("\t", "  ") for line in paste.lines_with_gaps(start, end)]
    _add(paste, start, end, lines, is_json=False)
    return end


def read_json(paste: Paste, start: int) -> int:
    if not _JSON_START.match(paste.lines[start][:200] + paste.line(start + 1)[:200]) or not paste.lines[start]:
        return start
    depth, end = 0, start
    while end == start or (depth > 0 and not paste.ends_block(end) and _JSON_LINE.match(paste.lines[end] or "{")):
        bare = _JSON_STRING.sub("", paste.lines[end])
        depth, end = depth + bare.count("{") - bare.count("}"), end + 1
    _add(paste, start, end, paste.lines_with_gaps(start, end), is_json=True)
    return end


def _end_of_yaml(paste: Paste, start: int, indent: int) -> int:
    end, keys = start + 1, {paste.lines[start].partition(":")[0]}
    while (index := paste.next_nonblank(end)) < len(paste.lines) and index not in paste.fences:
        line = paste.lines[index]
        depth = len(line) - len(line.lstrip())
        if depth <= indent and not _OMISSION.fullmatch(line):
            key = line.partition(":")[0]
            another = key in keys and key.strip() in ("apiVersion", "kind")
            apart = index > end and not _START.match(line) and not line.endswith(":")
            if depth < indent or another or apart or not _TOP_LEVEL.match(line, depth) or paste.ends_block(index):
                break
            keys.add(key)
        end = index + 1
    return end


def _add(paste: Paste, start: int, end: int, lines: list[str], *, is_json: bool) -> None:
    whole = ["" if _OMISSION.fullmatch(line) else line for line in lines]
    shortened = whole != lines or paste.command.filtered
    text = "\n".join(whole) + "\n"
    if is_json and shortened:
        text = _LAST_COMMA.sub("", text)
    fields = _parsed(text, paste.path, is_json=is_json)
    if _is_document(fields):
        partial = shortened or _is_incomplete(fields)
        _, line, _, origin = paste.sighting(start)
        found = read_documents(paste.builder, paste.path, text.encode(), line, partial=partial, origin=origin)
        if found.lists and not shortened:
            paste.builder.listings += listings_of(paste.command)
        named = bool(found.count or found.lists) and not found.lost
    else:
        named = _add_fragment(paste, start, end, fields or (None if is_json else _salvaged(whole, paste.path)))
    paste.add_passage(("JSON" if is_json else "YAML") if named or fields else "unrecognized", start, end)
    if not named:
        for index in range(start, end):
            if paste.lines[index]:
                paste.keep(index)


def _parsed(text: str, path: str, *, is_json: bool) -> Any:
    try:
        return msgspec.json.decode(text if is_json else yaml_to_json(text.encode(), DEFAULT_LIMITS, path))
    except (ValueError, RecursionError):
        return None


def _salvaged(lines: list[str], path: str) -> Fields:
    """The top-level fields that parse on their own."""
    fields: Fields = {}
    for piece in re.split(r"\n(?=[a-z])", "\n".join(lines)):
        if isinstance(part := _parsed(piece, path, is_json=False), dict):
            fields |= part
    return fields


def _is_document(fields: Any) -> bool:
    if isinstance(fields, list):
        return all(map(_is_document, fields))
    return isinstance(fields, dict) and bool(fields.get("kind") and (dig(fields, "metadata.name") or "items" in fields))


def _is_incomplete(fields: Any) -> bool:
    """Whether someone removed a part of an object. The API server always sends `spec` and `status` together."""
    if dig(fields, "status"):
        return "spec" not in fields
    return bool(dig(fields, "metadata.uid") and dig(fields, "spec.containers")) or (
        "spec" in fields and not fields["spec"]
    )


def _as_object_fields(part: Fields) -> tuple[Fields, str]:
    """Moves a fragment's fields to their position in a complete object. Also returns the kind that they imply."""
    parent, kind = _FIELD_PARENTS.get(next(iter(part)), ("", ""))
    if parent != "container":
        return {parent: part} if parent else part, kind
    if any(isinstance(part.get(key), dict) for key in ("state", "lastState")):
        return {"status": {"containerStatuses": [{"name": ""} | part]}}, kind
    return {}, ""


def _add_fragment(paste: Paste, start: int, end: int, part: Any) -> bool:
    """Returns whether the fragment became part of an object, whose messages are scanned there."""
    fields, kind = _as_object_fields(part) if isinstance(part, dict) and part else ({}, "")
    if not fields:
        return False
    command, group = paste.command, ""
    if isinstance(fields.get("kind"), str):
        kind, group = kind_named(fields["kind"])
    elif command.resource:
        if kind and kind_named(command.resource)[0] != kind:
            return False
        kind, group = kind_named(command.resource)
    elif dig(fields, "status.containerStatuses") or dig(fields, "status.initContainerStatuses"):
        kind = "Pod"
    if not kind or not isinstance(fields.setdefault("metadata", {}), dict):
        return False
    if len(command.names) == 1 and command.resource and kind_named(command.resource)[0] == kind:
        fields["metadata"].setdefault("name", command.names[0])
        if command.namespace and not is_cluster_wide(kind, group):
            put(fields, "metadata.namespace", fields["metadata"].get("namespace") or command.namespace)
    live = bool(command.resource or fields.get("status") or dig(fields, "metadata.uid"))
    if not dig(fields, "metadata.name"):
        return kind == "Pod" and live and paste.add_object(fields, paste.sighting(start, end), kind, group, {})
    try:
        item = Object.parse(
            fields, paste.sighting(start, end), kind=kind, group=group, partial=True, is_intent=not live
        )
    except ValueError:
        return False
    paste.builder.add_object(item)
    return True

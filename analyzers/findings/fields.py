"""Finds the field at a position in an object's JSON or YAML, and formats it as a path and a value."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import yaml

_MOST_PIECES = 400
# A list item is named by one of these keys, because a reader cannot count items in a line of JSON.
_ITEM_NAMES = ("name", "type", "key")
# A condition or a container's state makes sense only as a whole.
_STATE_KEYS = ("status", "reason", "exitCode", "message")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Field(NamedTuple):
    path: str
    value: str


def field_at(text: str, position: int) -> Field | None:
    """The field at `position`, or None if `text` is not an object in JSON or YAML.

    If the position is at the object's name or kind, the status is returned instead, because it is more useful.
    """
    root = _parsed(text)
    if root is None:
        return None
    path, parent, node = "", root, root
    parent_path = ""
    while step := next((step for step in _children(node) if position < step[1].end_mark.index), None):
        parent_path, parent = path, node
        path, node = path + step[0], step[1]
        if position < node.start_mark.index:
            break
    if path in ("", ".apiVersion", ".kind", ".metadata.name"):
        status = {key: item for key, item in _members(_members(root).get("status")).items() if _is_scalar(item)}
        if status:
            return Field("status", _format_members(status))
        spec = _members(root).get("spec")
        return Field("spec", _format_value(spec)) if spec else Field("", "")
    members = _members(parent)
    if parent_path.startswith(".status.") and _is_scalar(node) and {"reason", "status"} & members.keys():
        keys = dict.fromkeys((*_STATE_KEYS, path.removeprefix(parent_path + ".")))
        return Field(parent_path[1:], _format_members({key: members[key] for key in keys if key in members}))
    return Field(path[1:], _format_value(node))


@lru_cache(maxsize=64)
def _parsed(text: str) -> yaml.Node | None:
    """Parses with the YAML parser, which also reads JSON and records the position of each value."""
    try:
        root: yaml.Node | None = yaml.compose(text.rstrip().removesuffix(","), _LOADER)
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
    if isinstance(root, yaml.SequenceNode) and root.value:
        root = root.value[0]
    return root if "metadata" in _members(root) else None


def _is_scalar(node: yaml.Node | None) -> bool:
    return isinstance(node, yaml.ScalarNode)


def _members(node: yaml.Node | None) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        return {}
    return {key.value: value for key, value in node.value if _is_scalar(key)}


def _children(node: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
    """Each child with its step in a path. An alias points back to earlier text, and is left out."""
    if isinstance(node, yaml.SequenceNode):
        steps = [(f"[{_name_of(item) or index}]", item) for index, item in enumerate(node.value)]
    else:
        steps = [(f"[{key}]" if "." in key else f".{key}", item) for key, item in _members(node).items()]
    return (step for step in steps if step[1].start_mark.index > node.start_mark.index)


def _name_of(item: yaml.Node) -> str:
    members = _members(item)
    return next((members[key].value for key in _ITEM_NAMES if _is_scalar(members.get(key))), "")


def _format_members(members: dict[str, yaml.Node]) -> str:
    return ", ".join(f"{key}={_format_value(value)}" for key, value in members.items())


def _format_value(node: yaml.Node) -> str:
    pieces = list(islice(_pieces(node), _MOST_PIECES))
    return "".join(pieces) + (" […]" if len(pieces) == _MOST_PIECES else "")


def _pieces(node: yaml.Node) -> Iterator[str]:
    if _is_scalar(node):
        yield node.value or '""'
    elif isinstance(node, yaml.SequenceNode):
        yield "["
        for index, item in enumerate(node.value):
            yield ", " if index else ""
            yield from _pieces(item)
        yield "]"
    else:
        yield "{"
        for index, (key, item) in enumerate(_members(node).items()):
            yield f"{', ' if index else ''}{key}: "
            yield from _pieces(item)
        yield "}"

"""Builds values from PyYAML's events, so that the limits on aliases and depth apply before memory grows."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from bundle.ingest.limits import LimitError, Limits
from bundle.terminal import human_size

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEEPEST = 200
_NULLS = {"": None, "~": None, "null": None, "Null": None, "NULL": None}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(r"(0[0-7]{1,20})|(-?(?:0|[1-9]\d{0,19}))|(-?\d{1,20}\.\d+(?:e[-+]\d\d?)?|-?\de[-+]\d\d?)")
# Troubleshoot's redaction writes this marker without quotes, so YAML reads it as an alias.
_HIDDEN = re.compile(r"^([ -]*(?:[^\s:]+: +)?)(\*\*\*HIDDEN\*\*\*(?:[^\n:]|:\S)*)", re.MULTILINE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_NO_KEY = object()


@dataclass(slots=True)
class _Node:
    """`values` and `size` are the node's number of values and its size, with all aliases expanded."""

    value: Any
    anchor: str | None = None
    values: int = 1
    size: int = 0
    key: Any = _NO_KEY


def load_resolved(text: bytes, limits: Limits, path: str) -> Any:
    """Parses the first document and resolves its aliases. Raises ValueError if the text is not YAML."""
    source = _UNPRINTABLE.sub("\ufffd", text.decode(errors="replace"))
    if "***HIDDEN***" in source:
        source = _HIDDEN.sub(lambda found: found[1] + "'" + found[2].replace("'", "''") + "'", source)
    try:
        return _Builder(limits, path).build(source)
    except yaml.YAMLError as error:
        raise ValueError("the text is not YAML") from error


class _Builder:
    def __init__(self, limits: Limits, path: str) -> None:
        self._limits, self._path = limits, path
        self._anchors: dict[str | None, _Node] = {}
        self._repeated_values = self._repeated_size = 0

    def build(self, source: str) -> Any:
        open_nodes: list[_Node] = []
        for event in yaml.parse(source, _LOADER):
            if isinstance(event, yaml.CollectionStartEvent):
                if len(open_nodes) >= _DEEPEST:
                    raise ValueError("the YAML nests too deep")
                open_nodes.append(_Node({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor))
                continue
            if isinstance(event, yaml.ScalarEvent):
                node = _Node(_scalar(event), event.anchor, size=len(event.value))
            elif isinstance(event, yaml.CollectionEndEvent):
                node = open_nodes.pop()
            elif isinstance(event, yaml.AliasEvent):
                node = self._resolve_alias(event.anchor)
            else:
                continue
            self._anchors[node.anchor] = node
            if not open_nodes:
                return node.value
            _add(open_nodes[-1], node)
        return None

    def _resolve_alias(self, anchor: str | None) -> _Node:
        if anchor not in self._anchors:
            raise ValueError("an alias has no anchor")
        node, limits = self._anchors[anchor], self._limits
        self._repeated_values += node.values
        self._repeated_size += node.size
        if self._repeated_values > limits.max_aliases:
            excess = f"has YAML aliases that repeat more than {limits.max_aliases:,} values"
            raise LimitError(self._path, excess, "--max-aliases")
        if self._repeated_size > limits.max_object_size:
            excess = f"has YAML aliases that expand one object to more than {human_size(limits.max_object_size)}"
            raise LimitError(self._path, excess, "--max-object-size")
        return node


def _add(parent: _Node, child: _Node) -> None:
    parent.values += child.values
    parent.size += child.size
    if isinstance(parent.value, list):
        parent.value.append(child.value)
    elif parent.key is _NO_KEY:
        if isinstance(child.value, dict | list):
            raise ValueError("a key is not text")
        parent.key = child.value if isinstance(child.value, str) else str(child.value).lower()
    else:
        key, parent.key = parent.key, _NO_KEY
        merged = child.value if isinstance(child.value, list) else [child.value]
        if key == "<<" and all(isinstance(item, dict) for item in merged):
            for item in merged:
                parent.value.update({name: value for name, value in item.items() if name not in parent.value})
        else:
            parent.value[key] = child.value


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if not event.implicit[0]:
        return text
    if text in _NULLS or text in _BOOLEANS:
        return _BOOLEANS.get(text)
    number = _NUMBER.fullmatch(text)
    if not number:
        return text
    return int(text, 8) if number[1] else int(text) if number[2] else float(text)

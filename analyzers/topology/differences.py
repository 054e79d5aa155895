"""Describes the differences between two versions of an object's fields."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from bundle.model import Bundle
from bundle.redact import Masker, mask, without_placeholders

_ALWAYS_DIFFERENT = re.compile(r"pod-template-hash|controller-revision-hash|controller-uid|creationTimestamp|\$patch")
_LONGEST_VALUE = 120


def differences(
    old: Mapping[str, Any], new: Mapping[str, Any], *, partial: bool = False, within: Bundle | None = None
) -> list[str]:
    """One line for each field that differs. For `partial` objects, only fields that both sides have are compared.

    Secrets are masked first. A changed secret is detected only if both sides come from the bundle given as `within`.
    """
    if old == new:
        return []
    before, after = (dict(_leaves(_masked(side, within), "")) for side in (old, new))
    paths = [path for path in before | after if not _ALWAYS_DIFFERENT.search(path)]
    if partial:
        paths = [path for path in paths if path in before and path in after]
    return [
        _describe_difference(path, before.get(path), after.get(path))
        for path in paths
        if before.get(path) != after.get(path)
    ]


def _masked(fields: Mapping[str, Any], bundle: Bundle | None) -> Any:
    if bundle:
        return bundle.derived(Masker).fields(fields)
    return json.loads(without_placeholders(mask(json.dumps(fields)), "(hidden)").replace("***HIDDEN***", "(hidden)"))


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        names = [str(item.get("name", "")) for item in value]
        named = all(names) and len(set(names)) == len(names)
        for position, item in enumerate(value):
            rest = {key: field for key, field in item.items() if key != "name" or not named} or "present"
            yield from _leaves(rest, f"{path}[{names[position] if named else position}]")
    elif value not in (None, []):
        yield path, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _describe_difference(path: str, old: str | None, new: str | None) -> str:
    if old is None or new is None:
        return f"{path}: {'added' if old is None else 'removed'} {_short(old or new or '')}"
    if "\n" in old + new:
        old_lines, new_lines = old.split("\n"), new.split("\n")
        kept = set(old_lines) & set(new_lines)
        old, new = ("; ".join(line.strip() for line in lines if line not in kept) for lines in (old_lines, new_lines))
    return f"{path}: {_short(old)} -> {_short(new)}"


def _short(value: str) -> str:
    line = " ".join(value.split()) or '""'
    return line if len(line) <= _LONGEST_VALUE else line[: _LONGEST_VALUE - 3] + "..."

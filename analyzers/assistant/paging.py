"""Keeps every answer small enough for an assistant's context."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from analyzers.findings.evidence import shortened
from bundle.errors import KubecaseError

Answer = dict[str, Any]

MOST_ITEMS = 100
MOST_CHARACTERS = 16_000
_LONGEST_TEXT = 2000
_LONGEST_LIST = 20


def page(items: Iterable[object], offset: int, **heading: object) -> Answer:
    """The items from `offset` on that fit. `next_offset` is null on the last page. Texts must be masked already."""
    if offset < 0:
        raise KubecaseError("offset counts items from 0, so it cannot be negative")
    answer: Answer = bounded(heading)
    kept: list[object] = []
    room = MOST_CHARACTERS - _size(answer)
    for item in map(bounded, islice(items, offset, None)):
        room -= _size(item)
        if kept and (room < 0 or len(kept) == MOST_ITEMS):
            return answer | {"items": kept, "next_offset": offset + len(kept)}
        kept.append(item)
    return answer | {"items": kept, "next_offset": None}


def bounded(value: Any) -> Any:
    """A copy in which each long text and list is shortened, with a mark at the cut."""
    if isinstance(value, str):
        return shortened(value, most=_LONGEST_TEXT)
    if isinstance(value, dict):
        return {key: bounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        more = [f"[… {len(value) - _LONGEST_LIST} more]"] if len(value) > _LONGEST_LIST else []
        return [*map(bounded, value[:_LONGEST_LIST]), *more]
    return value


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))

"""Merges several sightings of one object."""

from typing import Any

from bundle.model.objects import Object

# The fields that can identify an item of a list. A list without such a field is replaced as a whole.
_ITEM_KEYS = ("name", "type", "port", "containerPort")
# These fields contain exactly one member, so a later sighting replaces the whole field.
_UNIONS = frozenset({"state", "lastState"})
_MOST_SIGHTINGS = 200


def merged(earlier: Object, later: Object) -> Object:
    """Merges two sightings of one object.

    A live object takes priority over a manifest, and a complete object over a partial object. Otherwise the later
    sighting takes priority.
    """
    if earlier.is_intent != later.is_intent:
        live, intent = (later, earlier) if earlier.is_intent else (earlier, later)
        live.intent = merged(live.intent, intent) if live.intent else intent
        return live
    if earlier.partial and later.partial:
        result = Object.parse(
            _overlay(earlier.data, later.data),
            kind=later.kind,
            group=later.ref.group,
            partial=True,
            is_intent=later.is_intent,
        )
        sightings = (*earlier.sightings, *later.sightings)
    else:
        result, other = (earlier, later) if later.partial else (later, earlier)
        # Evidence prefers the last sighting, which must be the one whose fields were kept.
        sightings = (*other.sightings, *result.sightings)
    result.ref = later.ref if later.namespace else earlier.ref
    result.set_shown({**earlier.shown, **later.shown})
    result.intent = later.intent or earlier.intent
    # A watch may show one object any number of times. Copying all its sightings each time would take quadratic time.
    result.sightings = sightings if len(sightings) <= _MOST_SIGHTINGS else (sightings[0], *sightings[2:])
    return result


def _overlay(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: value if key in _UNIONS else _overlay(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list) and old and new:
        for key in _ITEM_KEYS:
            if _is_unique_key(key, old) and _is_unique_key(key, new):
                items = {item[key]: item for item in old}
                return list((items | {item[key]: _overlay(items.get(item[key]), item) for item in new}).values())
    return old if new is None else new


def _is_unique_key(key: str, items: list[Any]) -> bool:
    values = [item.get(key) if isinstance(item, dict) else None for item in items]
    return all(isinstance(value, str | int) for value in values) and len(set(values)) == len(values)

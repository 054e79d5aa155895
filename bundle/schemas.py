"""The JSON Schemas, and checking a document against one."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import jsonschema

_LONGEST_MESSAGE = 200


class Mistake(NamedTuple):
    """`place` holds the keys and indexes that lead to the wrong value."""

    place: tuple[str | int, ...]
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.place))}: {self.message}" if self.place else self.message


@cache
def schema(name: str) -> dict[str, Any]:
    """Loads `<name>.schema.json`. The file is inside the package in a wheel, and next to the package in a checkout."""
    package = Path(__file__).parent
    folder = package / "_schemas" if (package / "_schemas").is_dir() else package.parent / "schemas"
    found: dict[str, Any] = json.loads((folder / f"{name}.schema.json").read_bytes())
    return found


def mistakes(name: str, document: object) -> list[Mistake]:
    """Returns the ways in which a document violates the schema `name`. The list is empty for a valid document."""
    return [_mistake(error) for error in _validator(name).iter_errors(document)]


@cache
def _validator(name: str) -> "jsonschema.Draft202012Validator":
    import jsonschema

    return jsonschema.Draft202012Validator(schema(name))


def _mistake(error: "jsonschema.ValidationError") -> Mistake:
    place = tuple(error.absolute_path)
    rules = error.schema if isinstance(error.schema, dict) else {}
    if error.validator == "additionalProperties" and isinstance(error.instance, dict):
        known = rules.get("properties", {})
        unknown = next(key for key in error.instance if key not in known)
        return Mistake((*place, unknown), f"unknown key '{unknown}'. Use: {', '.join(known)}.")
    message = error.message
    if error.validator == "pattern" and "description" in rules:
        message = f"{error.instance!r} is not {rules['description'].rstrip('.')}"
    # The message starts with the wrong value, which may be the whole document.
    return Mistake(place, f"{message if len(message) <= _LONGEST_MESSAGE else '...' + message[-_LONGEST_MESSAGE:]}.")

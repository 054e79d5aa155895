"""Placeholders for output that is made from unredacted input. They are serial numbers, which reveal no value.

An attacker could test guesses against a hash with a fixed key, and a hash with a random key would differ in each run.
"""

import dataclasses
import hashlib
import re
import threading
from copy import copy
from typing import Any, TypeVar

T = TypeVar("T")

# This has the same length as a bundle's placeholder, so that a text looks the same before and after `import`.
_PROVISIONAL = re.compile(r"REDACTED00000[0-9a-f]{7}")
_ANY = re.compile(r"REDACTED(?:[0-9a-f]{12}|-\d+)")

_serials: dict[bytes, int] = {}
_lock = threading.Lock()


def provisional_placeholder(value: bytes) -> bytes:
    """Returns the same placeholder for equal values in this process. `Numbering` later gives it its final number."""
    digest = hashlib.blake2s(value, digest_size=12).digest()
    with _lock:
        return b"REDACTED%012x" % _serials.setdefault(digest, len(_serials) + 1)


class Numbering:
    """Numbers the placeholders of one output in order of first appearance: REDACTED-1, REDACTED-2.

    The placeholders that a bundle already holds stay, so that a reader can search the bundle for them.
    """

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __call__(self, value: T) -> T:
        """Returns a numbered copy of a text, or of the dataclasses, tuples, lists and dicts that hold texts.

        A value that is computed later is numbered then, through its method `map_later`.
        """
        numbered: T = self._numbered(value)
        return numbered

    def _numbered(self, value: Any) -> Any:
        if isinstance(value, str):
            return _PROVISIONAL.sub(self._number, value) if "REDACTED00000" in value else value
        if isinstance(value, dict):
            return {self._numbered(key): self._numbered(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return getattr(value, "_make", type(value))(map(self._numbered, value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            numbered = copy(value)
            for field in dataclasses.fields(value):
                object.__setattr__(numbered, field.name, self._numbered(getattr(value, field.name)))
            return numbered
        return value.map_later(self) if hasattr(value, "map_later") else value

    def _number(self, placeholder: re.Match[str]) -> str:
        return f"REDACTED-{self._numbers.setdefault(placeholder[0], len(self._numbers) + 1)}"


def without_placeholders(text: str, instead: str = "REDACTED") -> str:
    """Makes all placeholders equal. An id, a sort key or a comparison of two bundles must not depend on them."""
    return _ANY.sub(instead, text)

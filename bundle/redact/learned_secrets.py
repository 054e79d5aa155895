"""Remembers the secrets found so far, and finds them elsewhere in the bundle, where no name identifies them."""

import base64
import json
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote_from_bytes

from bundle.redact.configuration import find_in_configuration, unusual_words
from bundle.redact.patterns import PLACEHOLDER, LazyPattern
from bundle.redact.scanner import FoundSecret
from bundle.redact.secret_names import ValueType, expected_secret, is_secret
from bundle.redact.word_appearance import is_one_known_word
from bundle.redact.word_roles import Role, role_for_key

_MIN_LENGTH = 6
_MAX_LENGTH = 1024
#: A log may hold a new token on each line. This limit does not apply to values from Secrets and other objects.
MAX_FROM_LOGS = 50_000
# Compiling for hyperscan takes about as long as searching this many bytes for one value.
_COMPILE_THRESHOLD = 30_000_000
_WORD_CONTINUES = LazyPattern(rb"[A-Za-z0-9]|[-_][A-Za-z0-9]")
_STARTS_WORD = LazyPattern(rb"(?s)(?:.*(?:[^A-Za-z0-9_-]|\\[nrt]|\\u[0-9a-f]{4}|%[0-9A-F]{2}|\[\d*m|\W-[A-Za-z]?))?")
_IN_ESCAPE = LazyPattern(rb"(?s)(?:.*[^\\])?(?:\\\\)*\\(?:u[0-9a-fA-F]{0,3})?")
_JSON_NUMBER = LazyPattern(rb"[:,\[] ?-?[\d.]*$")


class LearnedValues:
    """The secret values found so far. Safe to share between threads."""

    def __init__(self) -> None:
        self._kinds: dict[bytes, str] = {}
        self._from_logs = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._kinds)

    def add(self, kind: str, value: bytes, *, from_log: bool = False) -> None:
        """Remembers a value that was masked, unless the value is also an ordinary word."""
        value = value.strip()
        if value in self._kinds or (from_log and self._from_logs >= MAX_FROM_LOGS):
            return
        if not _MIN_LENGTH <= len(value) <= _MAX_LENGTH or b"\n" in value or PLACEHOLDER.re.search(value):
            return
        if _is_distinctive(value, is_password=kind in ("password", "url-login") and not from_log):
            with self._lock:
                self._kinds.setdefault(value, kind)
                self._from_logs += from_log

    def add_entry(self, kind: str, key: bytes, value: bytes) -> None:
        """Remembers the secrets in one entry of a Secret.

        User names, hosts and ids are skipped, because diagnosis needs them in other objects.
        """
        value = value.strip()
        expected = expected_secret(key)
        if expected and expected.value_type in (ValueType.PASSWORD, ValueType.TOKEN, ValueType.SECRET_OR_NAME):
            if is_secret(ValueType.PASSWORD, value):
                self.add("password", value)
        elif role_for_key(key) is not Role.ID:
            suspects = find_in_configuration(value, key)
            for one in suspects:
                self.add(kind, one.value)
            if suspects and b" " not in value and b"://" not in value:
                self.add(kind, value)

    def search(self, is_name: Callable[[bytes], bool]) -> "ValueSearch":
        """Returns a search for all values so far, except values that are also the name of something in the bundle."""
        with self._lock:
            known = sorted(self._kinds.items())
        known = [(value, kind) for value, kind in known if not is_name(value)]
        return ValueSearch({form: (kind, value) for value, kind in known for form in encoded_forms(value)})


def _is_distinctive(value: bytes, *, is_password: bool) -> bool:
    """Whether a value is rare enough to mask everywhere.

    Masking `postgres` everywhere would ruin the bundle, and would show what the password is.
    """
    if value.isdigit():
        return len(value) >= 8 and len(set(value)) > 3
    return bool(unusual_words(value)) or (is_password and len(value) >= 8 and not is_one_known_word(value))


def encoded_forms(value: bytes) -> Iterator[bytes]:
    """Yields the value in base64, escaped for JSON, escaped for a URL, and unchanged."""
    yield base64.b64encode(value)
    if not value.isalnum():
        text = value.decode(errors="replace")
        escaped = json.dumps(text, ensure_ascii=False)[1:-1]
        by_go = escaped.replace("&", "\\u0026").replace("<", "\\u003c").replace(">", "\\u003e")
        forms = escaped, by_go, json.dumps(text)[1:-1], json.dumps(escaped)[1:-1], quote_from_bytes(value, safe="")
        yield from map(str.encode, forms)
    yield value


class ValueSearch:
    """Finds the keys of `values`, which maps each encoded form to its kind and plain value.

    Safe to share between threads.
    """

    def __init__(self, values: dict[bytes, tuple[str, bytes]]) -> None:
        self.values = values
        self._work = 0
        self._database: Any = None
        self._listed: list[bytes] = []
        self._compiling = threading.Lock()
        self._thread = threading.local()

    def find(self, data: bytes) -> list[FoundSecret]:
        self._work += len(self.values) * (len(data) + 500)
        places = self._by_hyperscan(data) if self._work > _COMPILE_THRESHOLD else self._one_by_one(data)
        return [
            FoundSecret(start, start + len(form), *self.values[form])
            for start, form in places
            if _is_safe_to_mask(data, start, form)
        ]

    def _one_by_one(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        for form in self.values:
            start = -1
            while (start := data.find(form, start + 1)) >= 0:
                yield start, form

    def _by_hyperscan(self, data: bytes) -> Iterable[tuple[int, bytes]]:
        import hyperscan

        with self._compiling:
            if self._database is None:
                self._listed, self._database = list(self.values), hyperscan.Database()
                # Only the start of each value is compiled. It is written in hex, because a value may hold any byte.
                starts = [b"".join(b"\\x%02x" % byte for byte in form[:24]) for form in self._listed]
                self._database.compile(starts, ids=list(range(len(starts))))
            if not hasattr(self._thread, "scratch"):
                self._thread.scratch = hyperscan.Scratch(self._database)
        ends: list[tuple[int, bytes]] = []
        self._database.scan(
            data, lambda number, _start, end, *_: ends.append((end, self._listed[number])), scratch=self._thread.scratch
        )
        places = ((end - min(len(form), 24), form) for end, form in ends)
        return [(start, form) for start, form in places if data.startswith(form, start)]


def _is_safe_to_mask(data: bytes, start: int, form: bytes) -> bool:
    """Whether this match may be masked. A short value must not be part of a longer word, and JSON must stay valid."""
    before, end = data[max(start - 8, 0) : start], start + len(form)
    if _IN_ESCAPE.re.fullmatch(before):
        return False
    if form.isdigit() and _JSON_NUMBER.re.search(before) and data[end : end + 1] in b",]}.":
        return False
    if b'"' in form.replace(b'\\"', b"") or form.endswith(b"\\"):
        line = data.rfind(b"\n", 0, start) + 1
        if data.find(b'{"', line, start) >= 0:
            return False
    if len(form) >= 12 and not form.islower() and not form.isdigit():
        return True
    return bool(_STARTS_WORD.re.fullmatch(before)) and not _WORD_CONTINUES.re.match(data, end)

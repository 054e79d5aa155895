"""Lists the values that redaction kept but that could be sensitive, so that a person can check them before sending."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec

from bundle.redact.configuration import is_configuration, suspicious_words
from bundle.redact.object_fields import ObjectWalker
from bundle.redact.patterns import LazyPattern
from bundle.redact.secret_names import ValueType, expected_secret, is_secret
from bundle.redact.triggers import Triggers
from bundle.redact.word_appearance import Appearance, appearance_of
from bundle.redact.word_roles import Role, is_public, key_before, without_certificates

if TYPE_CHECKING:
    from bundle.model import Bundle, Log, Object

TITLES = {
    "named": "Values of settings whose name suggests a secret, kept because the value looks like a name",
    "password-like": "Words that look like a password, kept because they are used as a name or appear in a log",
    "id-like": "Random values in configuration, kept because their setting is named like an id",
    "e-mail": "E-mail addresses",
}
_MAX_VALUES = 1000  # in each group
_MAX_PLACES = 3
_E_MAIL = LazyPattern(
    rb"(?<![\w.+:/\\-])(?!git@)[\w.+-]{1,64}@(?:[A-Za-z0-9-]+\.)+(?!service|slice|socket|mount|timer|scope)[a-z]{2,12}\b"
)
_SETTING = LazyPattern(
    rb"""(?<![\w.-])([A-Za-z][\w.-]{1,80})["']?(?:: +|=| = )["']?([\w.@+-]{4,200})["']?[ \t]*(?:[,\n]|$)"""
)
_TYPED = LazyPattern(rb"(?<![\w/.+\\-])[A-Z][A-Za-z]{3,}[@#!_]?\d{2,}[!@#$%*]*(?![\w/.+=:-])")
_IN_LOGS = Triggers([rb"\w@[a-z0-9-]+\.[a-z]", rb"""(?-i:[\s"'=:][A-Z][a-z]{3}[A-Za-z]*[@#!_]?\d\d)"""])
_DIGEST = LazyPattern(rb"(?i)checksum|digest|sha|hash|revision|commit|image|version|container_?id|uid")


@dataclass
class KeptValue:
    value: str
    count: int = 0
    places: list[str] = field(default_factory=list)


def review(bundle: "Bundle") -> dict[str, list[KeptValue]]:
    """Returns the kept values, grouped by the keys of TITLES. Rare values come first, as a secret seldom repeats."""
    reviewer = _Reviewer()
    for kind in bundle.kinds:
        for item in bundle.all(kind):
            for version in filter(None, (item, item.intent)):
                reviewer.object(version)
    for item in bundle.unapplied:
        reviewer.object(item)
    for event in bundle.events:
        reviewer.line(event.message.encode(errors="replace"), f"an event of {event.subject}")
    for log in (*bundle.files, *bundle.logs):
        reviewer.log(log)
    return reviewer.groups()


def pattern_for(values: list[KeptValue]) -> str:
    """Returns a regular expression that matches these values, for `kubecase redact --pattern`."""
    return "|".join(re.escape(one.value) for one in sorted(values, key=lambda one: -len(one.value)))


class _Reviewer:
    def __init__(self) -> None:
        self._found: dict[str, dict[bytes, KeptValue]] = {group: {} for group in TITLES}
        self._names: set[str] = set()

    def groups(self) -> dict[str, list[KeptValue]]:
        groups = {
            group: sorted((one for one in found.values() if one.value not in self._names), key=lambda one: one.count)
            for group, found in self._found.items()
        }
        return {group: values for group, values in groups.items() if values}

    def object(self, item: "Object") -> None:
        def look_at(text: str, key: str, min_role: Role) -> str:
            for group, value, _ in _in_configuration(text.encode(), key.encode(), min_role):
                self._note(group, value, f"{item.ref}, {key}" if key else str(item.ref))
            return text

        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            ObjectWalker(look_at, str, self._names.add).object(msgspec.json.decode(item.json), item.kind)

    def log(self, log: "Log") -> None:
        is_config = log.source.kind == "file" and is_configuration(log.source.name)
        for block in log.blocks:
            data = b"".join(block.lines(0)) + b"\n"
            found = _in_configuration(data, b"", Role.VALUE) if is_config else _in_log(data)
            line, counted = block.first_line, 0
            for group, value, position in sorted(found, key=lambda one: one[2]):
                line, counted = line + data.count(b"\n", counted, position), position
                self._note(group, value, f"{log.path}:{line}")

    def line(self, text: bytes, place: str) -> None:
        for group, value, _ in _in_line(text, 0, len(text)):
            self._note(group, value, place)

    def _note(self, group: str, value: bytes, place: str) -> None:
        found = self._found[group]
        if b"REDACTED" not in value and (value in found or len(found) < _MAX_VALUES):
            one = found.setdefault(value, KeptValue(value.decode(errors="replace")))
            one.count += 1
            if len(one.places) < _MAX_PLACES and place not in one.places:
                one.places.append(place)


def _in_configuration(text: bytes, key: bytes, min_role: Role) -> Iterator[tuple[str, bytes, int]]:
    if _suggests_secret(key, text) and len(text) < 200 and b"\n" not in text:
        yield "named", text, 0
    for setting in _SETTING.re.finditer(text):
        if _suggests_secret(setting[1], setting[2]):
            yield "named", setting[2], setting.start(2)
    for word, appearance in suspicious_words(without_certificates(text)):
        if appearance is Appearance.TYPED:
            yield "password-like", word[0], word.start()
        elif appearance > max(min_role, Appearance.TYPED) and not _is_digest(text, word.start(), key):
            yield "id-like", word[0], word.start()
    yield from (("e-mail", address[0], address.start()) for address in _E_MAIL.re.finditer(text))


def _is_digest(text: bytes, start: int, key: bytes) -> bool:
    return is_public(text, start) or bool(_DIGEST.re.search(key_before(text, start) or key))


def _suggests_secret(key: bytes, value: bytes) -> bool:
    expected = expected_secret(key)
    return bool(
        expected
        and expected.value_type not in (ValueType.BASE64, ValueType.GENERATED)
        and value
        and is_secret(ValueType.TOKEN, value)
    )


def _in_log(data: bytes) -> Iterator[tuple[str, bytes, int]]:
    end = 0
    for position, _ in _IN_LOGS.hits(data):
        if position > end:
            end = data.find(b"\n", position - 1)
            yield from _in_line(data, data.rfind(b"\n", 0, position - 1) + 1, end)


def _in_line(data: bytes, start: int, end: int) -> Iterator[tuple[str, bytes, int]]:
    yield from (("e-mail", address[0], address.start()) for address in _E_MAIL.re.finditer(data, start, end))
    for word in _TYPED.re.finditer(data, start, end):
        if appearance_of(word[0]) is Appearance.TYPED:
            yield "password-like", word[0], word.start()

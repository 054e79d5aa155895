"""The Redactor, which finds secrets in texts and objects and replaces them with placeholders."""

import hmac
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from bundle.errors import KubecaseError
from bundle.redact import random_words, secret_data
from bundle.redact.configuration import SUSPECT, UNKNOWN, find_in_configuration, find_in_setting, is_configuration
from bundle.redact.extra_patterns import ExtraPatterns
from bundle.redact.finder import OpenValues, find
from bundle.redact.learned_secrets import LearnedValues, ValueSearch, encoded_forms
from bundle.redact.object_fields import LAST_APPLIED, ObjectWalker
from bundle.redact.patterns import PLACEHOLDER, LazyPattern
from bundle.redact.pseudonyms import Pseudonyms
from bundle.redact.scanner import FoundSecret
from bundle.redact.secret_names import words_of
from bundle.redact.word_roles import Role

_SYNTAX = LazyPattern(rb"""["'\\:]|=[^=]""")
_NAME = LazyPattern(rb"[\w.-]+")
_MAX_PASSES = 4
_MAX_ENTRY_SIZE = 64 << 10
_BINARY = "binary-data"
# Values of these kinds are not searched for elsewhere. Either their format identifies them everywhere, or they are not
# secret in other places.
_NOT_LEARNED = frozenset(
    (random_words.KIND, UNKNOWN, _BINARY, "custom", "packed-data", "private-key", "encoded-secret", "jwt")
)

#: The kind and the value of the secret behind each placeholder.
Concealed = dict[bytes, tuple[str, bytes]]


class Redactor:
    """Masks secrets, and gives the same secret the same placeholder. Safe to share between threads.

    Without a `key`, a random key is used and never stored, so a placeholder cannot be tested against guesses.
    Each of `extra_patterns` is a regular expression. Its groups are masked, or the whole match if it has no groups.
    """

    def __init__(
        self, key: bytes | None = None, extra_patterns: Sequence[str] = (), pseudonyms: Pseudonyms | None = None
    ) -> None:
        self._key = os.urandom(32) if key is None else key
        self._extra = ExtraPatterns(extra_patterns)
        self._learned = LearnedValues()
        self._names: set[bytes] = set()
        self._deferred: Concealed | None = None
        self._adopted: Concealed = {}
        self._pseudonyms = pseudonyms
        self._counts: dict[str, int] = {}
        self._counting = threading.Lock()

    @property
    def counts(self) -> dict[str, int]:
        """How many values of each kind have been masked."""
        with self._counting:
            return dict(sorted(self._counts.items()))

    @property
    def learned(self) -> int:
        """How many values `sweep` would search for."""
        return len(self._learned)

    def adopt(self, concealed: Concealed) -> None:
        """Takes over the placeholders from `conceal`, and treats each of them as the secret that it replaced."""
        self._adopted |= concealed
        for kind, value in concealed.values():
            if kind not in _NOT_LEARNED:
                self._learned.add(kind, value)

    def add_names(self, names: Iterable[str]) -> None:
        """Registers names of things in the bundle, which are harmless even if they look like secrets.

        The `object` method registers the names in an object by itself.
        """
        self._names.update(name.encode(errors="replace") for name in names)

    def text(self, data: bytes) -> bytes:
        """Redacts a whole text. Its lines keep their numbers, and a line of JSON stays valid."""
        return self._pseudonymize(self._redact(data))

    def stream(self, file_name: str = "") -> "TextStream":
        """Starts redacting a text that comes in blocks.

        `file_name` names a file or a command, and is empty for a log.
        """
        return TextStream(self, is_configuration(file_name))

    def object(self, raw_json: bytes, kind: str = "") -> bytes:
        """Redacts one JSON record, and returns it as one compact line, without a line end.

        Give `kind` for an item of an API list, because such an item has no `kind` field.
        """
        import msgspec

        try:
            line = msgspec.json.format(raw_json, indent=-1)
            record = msgspec.json.decode(line)
            addresses: dict[str, Any] = {}
            if isinstance(record, dict) and record.get("kind", kind) == "Secret":
                addresses = self._ports_and_hosts_to_keep(record)
                self._mask_secret_data(record)
                line = msgspec.json.encode(record)
            # The search by setting name runs first, so that such a secret is masked whole and not word by word.
            if (named := self._redact(line)) != line:
                line, record = named, msgspec.json.decode(named)
            if isinstance(record, dict):
                walk = ObjectWalker(self._mask_setting, self._mask_binary, self._note_name)
                walk.object(record, kind)
                if addresses and isinstance(record.get("stringData"), dict):
                    record["stringData"] |= addresses
                line = msgspec.json.encode(record) if walk.changed or addresses else line
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise KubecaseError(f"A record cannot be redacted, because it is not valid JSON: {error}.") from error
        return self._pseudonymize(line)

    def mask_words_from_object(self, data: bytes, raw_json: bytes, kind: str = "") -> bytes:
        """Masks in `data` the words that `object` masks in `raw_json`.

        `data` can be the object's YAML or its `kubectl describe` output.
        """
        return self._replace(data, _search_from_object(raw_json, kind).find(data))

    def mask_words_from_file(self, data: bytes, configuration: bytes) -> bytes:
        """Masks in `data` the words that are masked in a configuration file, because `data` may quote the file."""
        return self._replace(data, _search_from_file(configuration).find(data))

    def defer_possible_names(self) -> None:
        """Makes masking reversible for words that may be names.

        If an object with that name is read later, `sweep` restores the word.
        """
        self._deferred = {}

    def sweep(self, pseudonymize: Callable[[bytes], bytes] = bytes) -> Callable[[bytes], bytes] | None:
        """Returns the function to apply to all redacted output at the end, or None if there is nothing to do.

        The function masks the secrets that were learned anywhere, and restores the masked words that are names.
        """
        search, deferred = self._learned.search(self._is_name), dict(self._deferred or {})
        if not search.values and not deferred:
            return None

        def resolve_marker(marker: re.Match[bytes]) -> bytes:
            if not (word := deferred.get(marker[0])):
                return marker[0]
            return pseudonymize(word[1]) if word[1] in self._names else self._placeholder(*word)

        def swept(data: bytes) -> bytes:
            data = _substituted(data, search.find(data), self._placeholder)
            return PLACEHOLDER.re.sub(resolve_marker, data) if deferred else data

        return swept

    def _note_name(self, name: str) -> None:
        self._names.add(name.encode())

    def _mask_setting(self, text: str, key: str, min_role: Role) -> str:
        data = text.encode()
        found = find_in_setting(data, key.encode(), min_role)
        return self._replace(data, found).decode() if found else text

    def _mask_binary(self, text: str) -> str:
        data = text.encode()
        return self._replace(data, [FoundSecret(0, len(data), _BINARY, data)]).decode()

    def _ports_and_hosts_to_keep(self, secret: dict[str, Any]) -> dict[str, Any]:
        """Returns the entries of `stringData` that may stay: a port, and a host that is a name in the bundle."""
        kept, entries = {}, secret.get("stringData")
        for key, stated in entries.items() if isinstance(entries, dict) else ():
            value = str(stated).encode()
            value = self._adopted.get(value, ("", value))[1]
            ending = words_of(key.encode())[-1:]
            if self._extra.find(value) or PLACEHOLDER.re.search(value):
                continue
            if ending == ["port"] and value.isdigit() and len(value) <= 5:
                kept[key] = value.decode()
            elif ending == ["host"] and _NAME.re.fullmatch(value):
                kept[key] = self._replacement(UNKNOWN, value).decode()
        return kept

    def _mask_secret_data(self, secret: dict[str, Any]) -> None:
        for field in ("data", "stringData"):
            entries = secret.get(field)
            if isinstance(entries, dict):
                secret[field] = {
                    name: self._mask_entry(value, field == "data", name) for name, value in entries.items()
                }
            elif entries:
                secret[field] = self._mask_entry(entries, False)
        metadata = secret.get("metadata")
        annotations = metadata.get("annotations") if isinstance(metadata, dict) else None
        if isinstance(annotations, dict) and LAST_APPLIED in annotations:
            annotations[LAST_APPLIED] = self._mask_entry(annotations[LAST_APPLIED], False)

    def _mask_entry(self, value: Any, is_base64: bool, name: str = "") -> Any:
        raw = str(value).encode()
        if raw in self._adopted:
            plain = self._adopted[raw][1]
        elif value in (None, "") or PLACEHOLDER.re.fullmatch(raw):
            return value
        else:
            plain = (secret_data.decoded(raw) if is_base64 else None) or raw
        self._learn_entry(name, plain)
        return self._placeholder(secret_data.KIND, plain).decode()

    def _learn_entry(self, name: str, value: bytes) -> None:
        if len(value) > _MAX_ENTRY_SIZE or b"\0" in value or value.startswith(b"-----BEGIN"):
            return
        self._learned.add_entry(secret_data.KIND, name.encode(), value)
        for one in find(value):  # The value may be a URL with a login, or a whole file.
            if one.kind not in _NOT_LEARNED:
                self._learned.add(one.kind, one.value)

    def _redact_block(self, data: bytes, open_values: OpenValues, *, is_config: bool) -> bytes:
        data = self._redact(data, open_values, from_log=not is_config)
        return self._pseudonymize(self._replace(data, find_in_configuration(data)) if is_config else data)

    def _redact(self, data: bytes, open_values: OpenValues | None = None, *, from_log: bool = False) -> bytes:
        if not data:
            return data
        if self._adopted:
            data = PLACEHOLDER.re.sub(self._replace_adopted, data)
        found = find(data, open_values)
        for _ in range(_MAX_PASSES):
            # Masking a quote or a separator changes how the rest of the line is parsed, so search again.
            syntax_unchanged = not any(_SYNTAX.re.search(data, one.start, one.end) for one in found)
            before, data = data, self._replace(data, found, from_log=from_log)
            if syntax_unchanged or data == before:
                break
            found = find(data)
        return self._replace(data, self._extra.find(data))

    def _pseudonymize(self, data: bytes) -> bytes:
        return self._pseudonyms.replace(data) if self._pseudonyms else data

    def _replace(self, data: bytes, found: list[FoundSecret], *, from_log: bool = False) -> bytes:
        return _substituted(data, found, partial(self._replacement, from_log=from_log)) if found else data

    def _replace_adopted(self, match: re.Match[bytes]) -> bytes:
        secret = self._adopted.get(match[0])
        return self._replacement(*secret) if secret else match[0]

    def _replacement(self, kind: str, value: bytes, *, from_log: bool = False) -> bytes:
        may_be_name = kind in (SUSPECT, UNKNOWN) and _NAME.re.fullmatch(value)
        if may_be_name and self._is_name(value):
            return value
        if kind not in _NOT_LEARNED:
            self._learned.add(kind, value, from_log=from_log)
        if may_be_name and self._deferred is not None:
            # The marker differs from the value's normal placeholder. `sweep` must not restore the value in places where
            # a setting's name showed that it is a secret.
            marker = self._hashed(b"\0" + value)
            self._deferred[marker] = kind, value
            return marker
        return self._placeholder(kind, value)

    def _is_name(self, word: bytes) -> bool:
        return word in self._names

    def _placeholder(self, kind: str, value: bytes) -> bytes:
        with self._counting:
            self._counts[kind] = self._counts.get(kind, 0) + 1
        return self._hashed(value)

    def _hashed(self, value: bytes) -> bytes:
        return b"REDACTED" + hmac.digest(self._key, value, "sha256")[:6].hex().encode()


@lru_cache(maxsize=64)
def _search_from_object(raw_json: bytes, kind: str) -> ValueSearch:
    import msgspec

    words: dict[bytes, tuple[str, bytes]] = {}

    def note(text: str, key: str, min_role: Role) -> str:
        found = find_in_setting(text.encode(), key.encode(), min_role)
        words.update({form: (one.kind, one.value) for one in found for form in encoded_forms(one.value)})
        return text

    def note_binary(text: str) -> str:
        words[text.encode()] = _BINARY, text.encode()
        return text

    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        ObjectWalker(note, note_binary, lambda _: None).object(msgspec.json.decode(raw_json, type=dict), kind)
    return ValueSearch(words)


@lru_cache(maxsize=8)
def _search_from_file(configuration: bytes) -> ValueSearch:
    return ValueSearch({one.value: (one.kind, one.value) for one in find_in_configuration(configuration)})


def _substituted(data: bytes, found: list[FoundSecret], replacement: Callable[[str, bytes], bytes]) -> bytes:
    if not found:
        return data
    pieces: list[bytes] = []
    done = 0
    for one in _merged(data, found):
        pieces += (data[done : one.start], one.quote, replacement(one.kind, one.value), one.quote)
        done = one.end
    pieces.append(data[done:])
    return b"".join(pieces)


def _merged(data: bytes, found: list[FoundSecret]) -> Iterator[FoundSecret]:
    """Joins secrets that overlap, and skips matches that already contain a placeholder."""
    current = None
    for one in sorted(found, key=lambda one: (one.start, -one.end)):
        if PLACEHOLDER.re.search(data, one.start, one.end):
            continue
        if current and one.start < current.end:
            current = current._replace(end=max(current.end, one.end))
            continue
        if current:
            yield current
        current = one
    if current:
        yield current


class TextStream:
    """Redacts one text block by block. It remembers a key or a value that continues in the next block."""

    def __init__(self, redactor: Redactor, is_configuration: bool) -> None:
        self._redactor = redactor
        self._is_configuration = is_configuration
        self._carry = OpenValues()

    def feed(self, block: bytes) -> bytes:
        """Redacts the next block. Every block but the last must end at a line end."""
        return self._redactor._redact_block(block, self._carry, is_config=self._is_configuration)

"""Masks what a report, `grep` or `timeline` shows of an input that may never have been redacted."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

from bundle.errors import KubecaseError
from bundle.redact.configuration import UNKNOWN, is_configuration, unusual_words
from bundle.redact.learned_secrets import ValueSearch
from bundle.redact.object_fields import ObjectWalker
from bundle.redact.patterns import LazyPattern
from bundle.redact.placeholders import provisional_placeholder
from bundle.redact.redactor import Redactor
from bundle.redact.word_appearance import Appearance, appearance_of

if TYPE_CHECKING:
    from bundle.model import Bundle, Log, Object, Sighting

T = TypeVar("T")

#: A report learns secrets from this many bytes of logs, the shortest logs first. `import` learns from all logs.
LOG_BYTES_TO_LEARN_FROM = 64 << 20
_MAX_SEARCHES = 400  # This many searches cost about as much as reading everything.
_MAX_VISITS = 300_000  # The objects of a large bundle are unpacked for each search.
# A password can be an ordinary word, and ordinary words start no search. So every object that contains one of these
# texts is always read.
_PASSWORD_NAMES = (b"assw", b"ASSW", b"_PASS")
_MESSAGE = LazyPattern(rb'(?i)(?:message|note|error)"?: *(?:"(?:[^"\\]|\\.)*+|.*(?:\n +[^\s:]+ .*)*)')
_OUR_FORMAT = "kubecase"


class ReportRedactor(Redactor):
    def _placeholder(self, kind: str, value: bytes) -> bytes:
        return provisional_placeholder(value)


@cache
def _without_bundle() -> Redactor:
    return ReportRedactor()


def mask(text: str) -> str:
    """Masks the secrets that can be recognised from the text alone. For text from a bundle, `Masker` finds more."""
    return _without_bundle().text(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")


class _BundleRedactor(ReportRedactor):
    """Looks for a name in the bundle only when a word would be masked otherwise."""

    def __init__(self, bundle: "Bundle") -> None:
        super().__init__()
        self._bundle = bundle
        self._looked_up: set[bytes] = set()
        # These words were masked in configuration, but are not masked in logs.
        self._unknown_words: dict[bytes, tuple[str, bytes]] = {}

    def _placeholder(self, kind: str, value: bytes) -> bytes:
        if kind == UNKNOWN:
            self._unknown_words[value] = kind, value
        return super()._placeholder(kind, value)

    def mask_unknown_words(self, data: bytes) -> bytes:
        return self._replace(data, ValueSearch(self._unknown_words).find(data))

    @cached_property
    def _objects(self) -> "_UnreadParts[Object]":
        return _UnreadParts(_objects_of(self._bundle), attrgetter("json"), self._read_names)

    def _read_names(self, item: "Object") -> None:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            ObjectWalker(lambda text, *_: text, str, self._note_name).object(msgspec.json.decode(item.json), item.kind)

    def _is_name(self, word: bytes) -> bool:
        if not self._looked_up:
            for log in (*self._bundle.logs, *self._bundle.files):
                self.add_names((log.source.node, log.source.namespace, log.source.pod, log.source.app))
        if word not in self._looked_up and word not in self._names:
            self._looked_up.add(word)
            self._objects.read_parts_containing(word)
        return word in self._names


class _UnreadParts(Generic[T]):
    """The parts of a bundle that the redactor has not read. Searching them for a word is faster than reading them."""

    def __init__(self, parts: Iterable[T], text_of: Callable[[T], bytes], read: Callable[[T], object]) -> None:
        self._parts, self._text_of, self._read = list(parts), text_of, read
        self._searches = self._visits = 0

    def __bool__(self) -> bool:
        return bool(self._parts)

    def read_parts_containing(self, *words: bytes) -> None:
        """Reads the parts that contain any of the words.

        A part is skipped if the text around the words is the same as in a part that was read, as it is in replicas.
        """
        self._searches += len(words)
        self._visits += len(self._parts)
        seen: set[bytes] = set()
        left = []
        for part in self._parts:
            if self._searches <= _MAX_SEARCHES and self._visits <= _MAX_VISITS:
                text = self._text_of(part)
                places = {place for word in words if word in text for place in _contexts_of(text, word)}
                if places <= seen:
                    left.append(part)
                    continue
                seen |= places
            with suppress(KubecaseError):
                self._read(part)
        self._parts = left


def _contexts_of(text: bytes, word: bytes) -> set[bytes]:
    return {text[max(found.start() - 60, 0) : found.end() + 100] for found in re.finditer(re.escape(word), text)}


class Masker:
    """Masks texts from one bundle as `import` would. Get it with `bundle.derived(Masker)`."""

    def __init__(self, bundle: "Bundle") -> None:
        self._bundle = bundle
        self._redactor = _BundleRedactor(bundle)
        self._lock = threading.RLock()
        self._searched: set[bytes] = set()  # It also holds the names of objects, which need no search.
        self._searched_all = False
        self._sweep: tuple[int, Callable[[bytes], bytes] | None] = (0, None)
        self._configurations = configuration_files(bundle)
        # In a kubecase bundle, the learned secrets were already masked when the bundle was written.
        self._needs_sweep = bundle.format != _OUR_FORMAT
        if self._needs_sweep:
            self._searched = {
                name.encode() for item in _objects_of(bundle) for name in (item.name, item.namespace, item.uid)
            }
            self._redactor.adopt(bundle.concealed)
            for secret in bundle.all("Secret"):
                with suppress(KubecaseError):
                    self._redactor.object(secret.json, "Secret")
            self._unread_objects.read_parts_containing(*_PASSWORD_NAMES)

    def text(self, text: str, *sources: "Sighting") -> str:
        """Masks a text, and keeps its line numbers. `sources` are the sightings that the text was taken from."""
        with self._lock:
            data = self._redactor.text(text.encode(errors="surrogatepass"))
            for source in sources:
                if item := self._objects_by_sighting.get(id(source)):
                    data = self._redactor.mask_words_from_object(data, item.json, item.kind)
                elif files := self._configurations.get(source.path):
                    data = self._redactor.mask_words_from_file(data, content_of(files))
            data = self._swept(data, is_object=b"apiVersion" in data or b'"metadata"' in data)
            if self._needs_sweep and not sources:  # The text may come from any object.
                data = self._redactor.mask_unknown_words(data)
            return data.decode(errors="surrogatepass")

    def sighting(self, sighting: "Sighting") -> str:
        return self.text(sighting.decoded, sighting)

    def stream(self) -> Callable[[bytes], bytes]:
        """Returns a function that masks one log, block by block."""
        stream = self._redactor.stream()

        def masked(block: bytes) -> bytes:
            with self._lock:
                return self._swept(stream.feed(block))

        return masked

    def object(self, raw_json: bytes, kind: str = "") -> bytes:
        """Returns the masked object as one line of compact JSON."""
        with self._lock:
            return self._swept(self._redactor.object(raw_json, kind), is_object=True)

    def fields(self, fields: Mapping[str, Any], kind: str = "") -> dict[str, Any]:
        """A masked copy of an object's fields, or of a part of them such as a pod template."""
        masked: dict[str, Any] = msgspec.json.decode(self.object(msgspec.json.encode(fields), kind))
        return masked

    def _swept(self, data: bytes, *, is_object: bool = False) -> bytes:
        """Learns secrets from the parts of the bundle that contain this text's unusual words, and masks them."""
        if not self._needs_sweep:
            return data
        words = unusual_words(data) - self._searched if not self._searched_all else set()
        if is_object:
            # The object's configuration is already masked, and the ids and names in its other fields are not secrets.
            in_messages = unusual_words(b" ".join(_MESSAGE.re.findall(data)))
            words = {
                word
                for word in words
                if word in in_messages or appearance_of(word) not in (Appearance.PLAIN, Appearance.ID)
            }
        if words:
            self._searched |= words
            self._unread_objects.read_parts_containing(*words)
            self._unread_logs.read_parts_containing(*words)
            self._searched_all = not self._unread_objects and not self._unread_logs
        if self._sweep[0] != self._redactor.learned:
            self._sweep = self._redactor.learned, self._redactor.sweep()
        return self._sweep[1](data) if self._sweep[1] else data

    @cached_property
    def _unread_objects(self) -> "_UnreadParts[Object]":
        read = self._redactor.object
        return _UnreadParts(_objects_of(self._bundle), attrgetter("json"), lambda item: read(item.json, item.kind))

    @cached_property
    def _unread_logs(self) -> _UnreadParts[tuple[bytes, Callable[[], bytes]]]:
        bundle, redactor = self._bundle, self._redactor
        messages = sorted({event.message.encode(errors="replace") for event in bundle.events})
        texts: list[tuple[bytes, Callable[[], bytes]]] = [(text, partial(redactor.text, text)) for text in messages]
        room = LOG_BYTES_TO_LEARN_FROM
        for log in sorted((*bundle.files, *bundle.logs), key=lambda log: log.size):
            name = log.source.name if log.source.kind == "file" else ""
            for block in log.blocks:
                if (room := room - block.size) >= 0:
                    data = b"".join(block.lines(0))
                    texts.append((data, partial(redactor.stream(name).feed, data)))
        return _UnreadParts(texts, itemgetter(0), lambda part: part[1]())

    @cached_property
    def _objects_by_sighting(self) -> dict[int, "Object"]:
        return {id(sighting): item for item in _objects_of(self._bundle) for sighting in item.sightings}


def configuration_files(bundle: "Bundle") -> dict[str, list["Log"]]:
    """The configuration files by their path in the input. A paste may hold several."""
    found: dict[str, list[Log]] = {}
    for log in bundle.files:
        if is_configuration(log.source.name):
            found.setdefault(log.path, []).append(log)
    return found


def content_of(files: Sequence["Log"]) -> bytes:
    return b"\n".join(text for log in files for block in log.blocks for text in block.lines(0))


def _objects_of(bundle: "Bundle") -> Iterator["Object"]:
    for item in (*(item for kind in bundle.kinds for item in bundle.all(kind)), *bundle.unapplied):
        yield from filter(None, (item, item.intent))

"""Reads objects and events from YAML or JSON, and records the lines that each came from."""

import re
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from bundle.ingest.document_splitting import Document, Span, json_documents, yaml_documents
from bundle.ingest.kind_detection import kind_from_fields
from bundle.ingest.limits import DEFAULT_LIMITS, LimitError, Limits
from bundle.ingest.yaml_conversion import without_stderr, yaml_to_json
from bundle.model import BundleBuilder, Event, Object, Origin, Sighting
from bundle.model.kinds import find_kind, group_of
from bundle.model.logs import count_newlines
from bundle.model.stored_text import Packer, stored_sighting
from bundle.terminal import human_size

_JSON_START = re.compile(rb"\s*[{\[]")
# The pattern starts with the rare character, because `re` then searches much faster.
_ALIAS = re.compile(rb"\*(?<=[:-] \*)[\w-]+\n")


class ObjectDefaults(NamedTuple):
    """The defaults that a file's path implies for its objects. `repair` fixes the JSON that the tool wrote."""

    kind: str = ""
    api_version: str = ""
    namespace: str = ""
    live: bool = False
    repair: Callable[[bytes], bytes] | None = None


@dataclass(slots=True)
class ReadResult:
    """The result of reading a text."""

    count: int = 0
    #: The first line of each piece that did not parse.
    lost: list[int] = field(default_factory=list)
    #: The group and kind of each list that was read completely.
    lists: list[tuple[str, str]] = field(default_factory=list)
    #: The objects that were added, without the events.
    objects: list[Object] = field(default_factory=list)


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    name: Any = None
    namespace: Any = None
    uid: Any = None
    creation_timestamp: Any = None
    more: Any = msgspec.field(name="continue", default=None)


class _Head(msgspec.Struct, rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None
    metadata: _Metadata | None = None
    status: msgspec.Raw = msgspec.Raw()
    items: msgspec.Raw = msgspec.Raw()


_decode_head = msgspec.json.Decoder(_Head).decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw] | None).decode
_NO_METADATA, _NO_DEFAULT = _Metadata(), ObjectDefaults()


def read_documents(
    builder: BundleBuilder,
    path: str,
    data: bytes,
    first_line: int = 1,
    *,
    default: ObjectDefaults = _NO_DEFAULT,
    partial: bool = False,
    cut: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    origin: Origin | None = None,
    pack: bool = False,
) -> ReadResult:
    """Adds the objects in a text of one or more objects or lists. Does not add gaps or listings.

    If the text is `cut`, its last YAML object is dropped, because half an object still parses but has wrong content.
    With `pack`, the text that evidence quotes is kept compressed.
    """
    reader = _DocumentReader(builder, path, data, first_line, default, partial, cut, limits, origin, pack)
    with nullcontext() if reader.is_json else without_stderr():
        for document in json_documents(data) if reader.is_json else yaml_documents(data):
            reader.add(document)
    return reader.found


@dataclass
class _DocumentReader:
    builder: BundleBuilder
    path: str
    data: bytes
    line: int
    default: ObjectDefaults
    partial: bool
    cut: bool
    limits: Limits
    origin: Origin | None
    pack: bool

    def __post_init__(self) -> None:
        self.is_json = bool(_JSON_START.match(self.data))
        self.found = ReadResult()
        self._packer: Packer | None = None
        self._counted, self._first_line = 0, self.line

    def add(self, document: Document) -> None:
        if document.items is None:
            self._add_piece(document.span, self.default)
            return
        try:
            head = _decode_head(self._json(document.envelope)) if document.envelope.strip() else _Head()
        except (ValueError, RecursionError):
            head = _Head()
        start, end = document.span
        aliased = not self.is_json and self.data.find(b"*", start, end) > 0 and _ALIAS.search(self.data, start, end)
        # Parse the document as a whole if an item may use another item's anchor, or if `items` is a field of an object.
        if (aliased and document.envelope and b"&" in self.data) or not _is_list(head):
            self._add_piece(document.span, self.default)
            return
        # kubectl sorts keys, so a list that has an apiVersion but no kind is truncated.
        self.cut |= bool(head.api_version and not head.kind and end == len(self.data))
        lost, default = len(self.found.lost), self._items_default(head)
        for span in document.items:
            self._add_piece(span, default, is_item=True)
        if document.broken:
            self.found.lost.append(self._line_at(document.items[-1].end if document.items else start))
        self._record_complete_list(head, default, lost)

    def _add_piece(self, span: Span, default: ObjectDefaults, *, is_item: bool = False) -> None:
        if span.end - span.start > self.limits.max_object_size:
            raise object_too_large(self.path, self.limits)
        text = self.data[span.start : span.end]
        line = self._line_at(span.start)
        origin = self.origin and Origin(self.origin.path, self.origin.line + line - self._first_line)
        sighting = Sighting(self.path, line, text, origin)
        if self.pack:
            self._packer = self._packer or Packer(text)
            sighting = stored_sighting(self.path, line, self._packer.pack(text), origin)
        try:
            if self.cut and not self.is_json and span.end == len(self.data):
                raise ValueError("the object is cut off")
            raw = self._json(text.replace(b"-", b" ", 1) if is_item and not self.is_json else text)
            if raw.startswith(b"{"):
                self._add_mapping(raw, sighting, default)
            elif raw != b"null":
                raise ValueError("the document is no mapping")
        except (ValueError, RecursionError):
            self.found.lost.append(sighting.line)

    def _json(self, text: bytes) -> bytes:
        if not self.is_json:
            raw = yaml_to_json(text, self.limits, self.path)
        else:
            raw = msgspec.json.format(text if text.isascii() else text.decode(errors="replace").encode(), indent=-1)
        # msgspec allocates spare memory at the end of its result. The copy frees that memory.
        return bytes(memoryview(self.default.repair(raw) if self.default.repair else raw))

    def _add_mapping(self, raw: bytes, sighting: Sighting, default: ObjectDefaults) -> None:
        head = _decode_head(raw)
        if len(head.items) and _is_list(head):
            lost, default = len(self.found.lost), self._items_default(head)
            for entry in _decode_items(head.items) or ():
                self._add_mapping(bytes(entry), sighting, default)
            self._record_complete_list(head, default, lost)
            return
        kind, metadata = head.kind or default.kind, head.metadata or _NO_METADATA
        if not kind and metadata.name:
            kind = kind_from_fields(raw)
        api_version = head.api_version or (default.api_version if kind == default.kind else "")
        if not kind or not metadata.name or api_version.startswith("audit.k8s.io/"):
            return
        if not head.kind or not head.api_version or (default.namespace and not metadata.namespace):
            raw = _with_defaults(raw, head, kind, api_version, default.namespace)
        group = group_of(api_version, kind)
        if (group, kind) == ("", "Event"):
            self.builder.add_event(Event.parse(raw, sighting))
        else:
            live = default.live or metadata.uid or metadata.creation_timestamp or _has_values(head.status)
            item = Object.parse(raw, sighting, partial=self.partial, is_intent=not live)
            self.builder.add_object(item)
            self.found.objects.append(item)
        self.found.count += 1

    def _items_default(self, head: _Head) -> ObjectDefaults:
        kind = (head.kind or "").removesuffix("List")
        return self.default._replace(kind=kind, api_version=head.api_version or "") if kind else self.default

    def _record_complete_list(self, head: _Head, default: ObjectDefaults, lost_before: int) -> None:
        if len(self.found.lost) == lost_before and not (head.metadata and head.metadata.more):
            self.found.lists.append((group_of(default.api_version, default.kind), default.kind))

    def _line_at(self, offset: int) -> int:
        if offset > self._counted:
            self.line += count_newlines(self.data[self._counted : offset])
            self._counted = offset
        return self.line


def object_too_large(path: str, limits: Limits) -> LimitError:
    return LimitError(path, f"holds an object larger than {human_size(limits.max_object_size)}", "--max-object-size")


def _is_list(head: _Head) -> bool:
    return (head.kind or "List").endswith("List") and not (head.metadata and head.metadata.name)


def _with_defaults(raw: bytes, head: _Head, kind: str, api_version: str, namespace: str) -> bytes:
    """Adds the kind, API version and namespace that the object's list or file path implies."""
    known = find_kind(kind)
    names = {"apiVersion": api_version or (known.api_version if known else ""), "kind": kind}
    needs_namespace = namespace and not (head.metadata and head.metadata.namespace) and known and known.namespaced
    if head.kind is None and head.api_version is None and not needs_namespace:
        return msgspec.json.encode(names)[:-1] + b"," + raw[1:]
    fields = msgspec.json.decode(raw) | names
    if needs_namespace:
        fields["metadata"]["namespace"] = namespace
    return msgspec.json.encode(fields)


def _has_values(status: msgspec.Raw) -> bool:
    """Whether a status has real values. The status in a generated manifest has only zeros and empty fields."""
    return bool(len(status) and re.search(rb'[:\[](?:"[^"]|[1-9]|true)', memoryview(status)))

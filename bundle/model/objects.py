"""A Kubernetes object: its raw JSON, a few fields that are always decoded, and its position in the input."""

import weakref
from collections import deque
from collections.abc import Mapping, Sequence
from functools import lru_cache
from sys import intern
from types import MappingProxyType
from typing import Any, ClassVar

import msgspec

from bundle.model.evidence import Quote, Sighting
from bundle.model.kinds import group_of
from bundle.model.refs import Ref
from bundle.model.stored_text import Packed, Packer, stored_sighting
from bundle.model.times import parse_time

_EMPTY_MAPPING: Mapping[str, Any] = MappingProxyType({})
# A decoded object takes five times the memory of its JSON, so only this many recent objects stay decoded.
_MOST_DECODED = 500
_decoded: "deque[weakref.ref[Object]]" = deque()


class Condition(msgspec.Struct, frozen=True, gc=False):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    since: float | None = None

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Condition":
        kind, status, reason, message = map(fields.get, ("type", "status", "reason", "message"))
        since = parse_time(fields.get("lastTransitionTime"))
        return cls(str(kind or ""), "" if status is None else str(status), str(reason or ""), str(message or ""), since)


class _Owner(msgspec.Struct, rename="camel", gc=False):
    kind: str = ""
    name: str = ""
    api_version: str = ""


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    name: Any = None
    namespace: Any = None
    uid: Any = None
    labels: msgspec.Raw = msgspec.Raw(b"null")
    owner_references: msgspec.Raw = msgspec.Raw(b"null")
    creation_timestamp: Any = None
    deletion_timestamp: Any = None


class SpecHead(msgspec.Struct, rename="camel", gc=False):
    node_name: Any = None
    replicas: Any = None


class Head(msgspec.Struct, rename="camel", gc=False):
    """The fields that are decoded for every object."""

    api_version: str | None = None
    kind: str | None = None
    metadata: _Metadata | None = None
    #: The spec of a custom resource may have any type.
    spec: SpecHead | list[Any] | str | float | bool | None = None
    status: msgspec.Raw = msgspec.Raw()


_decode_head = msgspec.json.Decoder(Head).decode
_decode_owners = msgspec.json.Decoder(list[_Owner] | None).decode
_decode_labels = msgspec.json.Decoder(dict[str, Any] | None).decode


# The pods of one workload have the same labels and owners. These caches let them share one copy.
@lru_cache(maxsize=256)
def _labels(text: bytes) -> Mapping[str, str]:
    return _decode_labels(text) or _EMPTY_MAPPING


@lru_cache(maxsize=256)
def _owners(text: bytes, namespace: str) -> tuple[Ref, ...]:
    return tuple(
        Ref(owner.kind, "" if owner.kind == "Node" else namespace, owner.name, group_of(owner.api_version, owner.kind))
        for owner in _decode_owners(text) or ()
    )


class Object:
    """One object. If the object is `partial`, a field that `get` does not find is unknown, not empty.

    `shown` has the kubectl columns that have no API field, by column name (`STATUS`, `READY`, `AGE`).

    `is_intent` is true for a manifest. If the live object is known too, its `intent` is the manifest.
    """

    __slots__ = (
        "__weakref__", "_created", "_data", "_deleted", "_json", "_owners", "_status", "intent", "is_intent", "labels",
        "partial", "ref", "shown", "sightings", "uid",
    )  # fmt: skip

    #: The kinds that a typed view covers, as `Bundle.all` names them.
    KINDS: ClassVar[tuple[str, ...]] = ()
    _VIEWS: ClassVar[dict[tuple[str, str], type["Object"]]] = {}

    ref: Ref
    uid: str
    labels: Mapping[str, str]
    sightings: Sequence[Sighting]
    partial: bool
    shown: Mapping[str, str]
    is_intent: bool
    intent: "Object | None"
    _owners: tuple[Ref, ...]
    _created: Any
    _deleted: Any
    _json: bytes | Packed
    _status: msgspec.Raw | None
    _data: dict[str, Any] | None

    def __init_subclass__(cls) -> None:
        Object._VIEWS.update({(group_of("", kind), kind): cls for kind in cls.KINDS})

    @staticmethod
    def parse(
        source: bytes | Mapping[str, Any],
        *sightings: Sighting,
        kind: str = "",
        group: str | None = None,
        partial: bool = False,
        is_intent: bool = False,
        shown: Mapping[str, str] = _EMPTY_MAPPING,
    ) -> "Object":
        """Creates the kind's typed view from JSON or a mapping. `kind` and `group` are defaults, for list items.

        Raises ValueError if `source` does not have the shape of an object.
        """
        raw = source if isinstance(source, bytes) else msgspec.json.encode(source)
        head = _decode_head(raw)
        metadata = head.metadata or _Metadata()
        kind = head.kind or kind
        if head.api_version or group is None:
            group = group_of(head.api_version or "", kind)
        self = object.__new__(Object._VIEWS.get((group, kind), Object))
        namespace = intern(str(metadata.namespace or ""))
        self.ref = Ref(intern(kind), namespace, intern(str(metadata.name or "")), intern(group))
        self.uid, self.labels = str(metadata.uid or ""), _labels(bytes(metadata.labels))
        self._owners = _owners(bytes(metadata.owner_references), namespace)
        self._created, self._deleted = metadata.creation_timestamp, metadata.deletion_timestamp
        self._json, self.sightings, self.partial, self.shown = raw, sightings, partial, shown
        self.is_intent, self.intent = is_intent, None
        self._status, self._data = head.status, None
        self._read_head(head)
        return self

    def _read_head(self, head: Head) -> None:
        """A typed view overrides this method to keep the fields that every analysis reads."""

    def set_shown(self, shown: Mapping[str, str]) -> None:
        """Replaces the kubectl columns, and updates the fields that a typed view derives from them."""
        self.shown = shown
        self._read_head(_decode_head(self.json))

    def pack(self, packer: Packer) -> None:
        """Keeps the JSON compressed from now on."""
        raw = self.json
        self._json, self._status = packer.pack(raw), None
        self.sightings = tuple(
            stored_sighting(one.path, one.line, self._json, one.origin) if one[2] is raw else one
            for one in self.sightings
        )

    @property
    def json(self) -> bytes:
        return self._json if isinstance(self._json, bytes) else self._json.unpacked()

    @property
    def json_size(self) -> int:
        return len(self._json) if isinstance(self._json, bytes) else self._json.size

    def __repr__(self) -> str:
        return f"<{self.ref}>"

    @property
    def kind(self) -> str:
        return self.ref.kind

    @property
    def namespace(self) -> str:
        return self.ref.namespace

    @property
    def name(self) -> str:
        return self.ref.name

    @property
    def owners(self) -> list[Ref]:
        namespace = self.ref.namespace
        # The namespace of a pasted object may become known after the object was parsed.
        return [
            owner if owner.namespace == namespace or owner.kind == "Node" else owner._replace(namespace=namespace)
            for owner in self._owners
        ]

    @property
    def created(self) -> float | None:
        return parse_time(self._created)

    @property
    def deleted(self) -> float | None:
        """The deletion time, if it is known. `deleting` also checks for `Terminating` in a table."""
        return parse_time(self._deleted)

    @property
    def deleting(self) -> bool:
        if self._deleted is None and not self.shown:
            return False
        return self.deleted is not None or self.shown.get("STATUS", "").startswith("Terminating")

    @property
    def data(self) -> Mapping[str, Any]:
        """The whole object, decoded on demand and cached for a while. Too slow to use for every pod of a cluster."""
        data = self._data
        if data is None:
            data = self._data = msgspec.json.decode(self.json)
            if len(_decoded) >= _MOST_DECODED and (oldest := _decoded.popleft()()):
                oldest._data = None
            _decoded.append(weakref.ref(self))
        return data

    @property
    def status(self) -> Mapping[str, Any]:
        """Only the status. It is decoded on each use and is not cached."""
        raw = self._raw_status()
        status = msgspec.json.decode(raw) if len(raw) else None
        return status if isinstance(status, dict) else _EMPTY_MAPPING

    def _raw_status(self) -> msgspec.Raw:
        return _decode_head(self.json).status if self._status is None else self._status

    @property
    def conditions(self) -> list[Condition]:
        return list(map(Condition.of, self._condition_fields()))

    def condition(self, type: str) -> Condition | None:
        for fields in self._condition_fields():
            if fields.get("type") == type:
                return Condition.of(fields)
        return None

    def _condition_fields(self) -> list[dict[str, Any]]:
        found = self.status.get("conditions")
        return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []

    def get(self, path: str, default: Any = None) -> Any:
        """The value at a dotted path such as `spec.ports.0.port`."""
        return dig(self.data, path, default)

    def knows(self, path: str) -> bool:
        """Whether `get(path)` can be trusted: in a partial object, a missing field is unknown."""
        return not self.partial or self.get(path) is not None

    def cite(self, *needles: str, after: str = "") -> Quote:
        """Quotes the line that contains the first matching needle, or else the line with the object's name.

        The search begins at the text `after`. Values are the best needles, because they look the same in JSON, YAML,
        tables and `describe`.
        """
        return Quote(self.sightings, (*needles, self.name), after)


def dig(value: Any, path: str, default: Any = None) -> Any:
    """The value at a dotted path in nested JSON, or `default` where it is absent or null."""
    for step in path.split("."):
        if type(value) is dict or isinstance(value, Mapping):  # The first test is ten times quicker.
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return default
    return default if value is None else value


def dig_list(value: Any, path: str) -> list[Any]:
    """Like `dig`, but returns an empty list if the value is not a list."""
    found = dig(value, path)
    return found if isinstance(found, list) else []

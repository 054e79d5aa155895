"""A Kubernetes object: its raw JSON, a few fields that are always decoded, and its position in the input."""

import weakref
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
_MOST_DECODED = 2000
_decoded: "deque[weakref.ref[Object]]" = deque()


@dataclass(frozen=True, slots=True)
class Condition:
    type: str
    status: str
    reason: str = ""
    message: str = ""
    since: float | None = None

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Condition":
        kind, status, reason, message = (fields.get(key) for key in ("type", "status", "reason", "message"))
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
    labels: dict[str, Any] | None = None
    owner_references: list[_Owner] | None = None
    creation_timestamp: Any = None
    deletion_timestamp: Any = None


class _Head(msgspec.Struct, rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None
    metadata: _Metadata | None = None
    status: msgspec.Raw = msgspec.Raw()


_decode_head = msgspec.json.Decoder(_Head).decode


class Object:
    """One object. If the object is `partial`, a field that `get` does not find is unknown, not empty.

    `shown` has the kubectl columns that have no API field, by column name (`STATUS`, `READY`, `AGE`).

    `is_intent` is true for a manifest. If the live object is known too, its `intent` is the manifest.
    """

    __slots__ = (
        "__weakref__", "_data", "_json", "_metadata", "_status", "intent", "is_intent", "partial", "ref", "shown",
        "sightings",
    )  # fmt: skip

    #: The kinds that a typed view covers, as `Bundle.all` names them.
    KINDS: ClassVar[tuple[str, ...]] = ()
    _VIEWS: ClassVar[dict[tuple[str, str], type["Object"]]] = {}

    ref: Ref
    sightings: Sequence[Sighting]
    partial: bool
    shown: Mapping[str, str]
    is_intent: bool
    intent: "Object | None"
    _metadata: _Metadata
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
        metadata.namespace = intern(str(metadata.namespace or ""))
        self.ref = Ref(intern(kind), metadata.namespace, intern(str(metadata.name or "")), group)
        metadata.name = None
        self._json, self.sightings, self.partial, self.shown = raw, sightings, partial, shown
        self.is_intent, self.intent = is_intent, None
        self._metadata, self._status, self._data = metadata, head.status, None
        return self

    def pack(self, packer: Packer) -> None:
        """Keeps the JSON compressed from now on."""
        raw = self.json
        self._json, self._status = packer.pack(raw), None
        self.sightings = tuple(
            stored_sighting(one.path, one.line, self._json, one.origin) if one[2] is raw else one
            for one in self.sightings
        )
        if labels := self._metadata.labels:
            self._metadata.labels = {key: intern(text) if type(text) is str else text for key, text in labels.items()}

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
    def uid(self) -> str:
        return str(self._metadata.uid or "")

    @property
    def labels(self) -> Mapping[str, str]:
        return self._metadata.labels or _EMPTY_MAPPING

    @property
    def owners(self) -> list[Ref]:
        return [
            Ref(
                owner.kind,
                "" if owner.kind == "Node" else self.namespace,
                owner.name,
                group_of(owner.api_version, owner.kind),
            )
            for owner in self._metadata.owner_references or ()
        ]

    @property
    def created(self) -> float | None:
        return parse_time(self._metadata.creation_timestamp)

    @property
    def deleted(self) -> float | None:
        """The deletion time, if it is known. `deleting` also checks for `Terminating` in a table."""
        return parse_time(self._metadata.deletion_timestamp)

    @property
    def deleting(self) -> bool:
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
        raw = _decode_head(self.json).status if self._status is None else self._status
        status = msgspec.json.decode(raw) if len(raw) else None
        return status if isinstance(status, dict) else _EMPTY_MAPPING

    @property
    def conditions(self) -> list[Condition]:
        return list(map(Condition.of, self._condition_fields()))

    def condition(self, type: str) -> Condition | None:
        return next((Condition.of(item) for item in self._condition_fields() if item.get("type") == type), None)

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

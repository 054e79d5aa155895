"""Converts between the model and the lines of a bundle's JSON Lines files."""

import dataclasses
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

from bundle.archive.manifest import OriginRun, non_default_fields
from bundle.archive.masking import Masking
from bundle.model import Event, Fact, Object, Origin, Sighting
from bundle.model.hosts import STORED_FACTS

_FACT_NAMES = {kind: name for name, kind in STORED_FACTS.items()}


class Place(msgspec.Struct, gc=False):
    path: str
    line: int


class StoredSighting(msgspec.Struct, omit_defaults=True, gc=False):
    """A text, with the file and line in the bundle where it appears."""

    path: str
    line: int
    text: str
    origin: Place | None = None

    def sighting(self, folder: str) -> Sighting:
        return Sighting(folder + self.path, self.line, self.text, _origin(self.origin))


class _OriginRecord(msgspec.Struct, gc=False):
    path: str
    line: int
    origin: Place


class _ObjectRecord(msgspec.Struct, omit_defaults=True, gc=False):
    group: str
    kind: str
    namespace: str
    object: msgspec.Raw
    partial: bool = False
    intent: bool = False
    shown: dict[str, str] = {}
    seen: list[StoredSighting] = []
    origin: Place | None = None


class _Type(msgspec.Struct, rename="camel", gc=False):
    api_version: Any = None
    kind: Any = None


_decode_type = msgspec.json.Decoder(_Type).decode
_decode_fields = msgspec.json.Decoder(dict[str, Any]).decode
_decode_origin = msgspec.json.Decoder(_OriginRecord).decode


def place_of(origin: Origin | None) -> Place | None:
    return Place(*origin) if origin else None


def _origin(place: Place | None) -> Origin | None:
    return Origin(place.path, place.line) if place else None


def _line(record: object) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def with_kind(item: bytes, kind: str, api_version: str) -> bytes:
    """Adds `apiVersion` and `kind` to an item of an API list. The API states them only on the list."""
    stated = _decode_type(item)
    missing = {
        key: value
        for key, value, has in (("apiVersion", api_version, stated.api_version), ("kind", kind, stated.kind))
        if value and has is None
    }
    if not missing:
        return item
    rest = item.lstrip()[1:].lstrip()
    return msgspec.json.encode(missing)[:-1] + (b"" if rest.startswith(b"}") else b",") + rest


def shift_runs(runs: Sequence[OriginRun], dropped: int) -> list[OriginRun]:
    """Returns a log's origin runs, adjusted after its first `dropped` lines were removed."""
    kept = [OriginRun(run.line - dropped, run.origin_path, run.origin_line) for run in runs if run.line > dropped + 1]
    started = [
        OriginRun(1, run.origin_path, run.origin_line + dropped + 1 - run.line)
        for run in runs
        if run.line <= dropped + 1
    ]
    return started[-1:] + kept


def origin_record(path: str, line: int, origin: Origin) -> bytes:
    return _line(_OriginRecord(path, line, Place(*origin)))


def read_origin(line: bytes) -> tuple[tuple[str, int], Origin]:
    record = _decode_origin(line)
    return (record.path, record.line), Origin(record.origin.path, record.origin.line)


def fact_record(fact: Fact, seen: StoredSighting, mask: Masking) -> bytes:
    fields = non_default_fields(fact)
    del fields["sighting"]
    return _line({"fact": _FACT_NAMES[type(fact)], **mask.values(fields), "seen": seen})


def read_fact(line: bytes, folder: str) -> Fact | None:
    """Returns None for a type of fact that a later release added."""
    fields = _decode_fields(line)
    kind = STORED_FACTS.get(str(fields.get("fact")))
    return kind(**_arguments(kind, fields, folder)) if kind else None


def event_record(event: Event, seen: StoredSighting, mask: Masking) -> bytes:
    fields = non_default_fields(event)
    del fields["sighting"]
    if subject := fields.pop("subject", None):
        named = mask.values({"kind": subject.kind, "namespace": subject.namespace, "name": subject.name})
        fields["subject"] = named | {"group": mask.group(subject.group)}
    return _line({**mask.values(fields), "seen": seen})


class _Subject(msgspec.Struct, gc=False):
    kind: str
    namespace: str
    name: str
    group: str


def read_event(line: bytes, folder: str) -> Event:
    fields = _decode_fields(line)
    if fields.get("subject") is not None:
        fields["subject"] = msgspec.structs.astuple(msgspec.convert(fields["subject"], _Subject))
    return Event(**_arguments(Event, fields, folder))


def _arguments(kind: type, fields: dict[str, Any], folder: str) -> dict[str, Any]:
    """Checks a record's fields against the dataclass `kind`, and returns the arguments for that class.

    The record's `seen` becomes `sighting`.
    """
    checked = msgspec.structs.asdict(msgspec.convert(fields, _record_type(kind)))
    seen: StoredSighting = checked.pop("seen")
    return checked | {"sighting": seen.sighting(folder)}


@cache
def _record_type(kind: type) -> type[msgspec.Struct]:
    fields = [
        (field.name, field.type, msgspec.NODEFAULT if field.default is dataclasses.MISSING else field.default)
        for field in dataclasses.fields(kind)
        if field.name != "sighting"
    ]
    return msgspec.defstruct(kind.__name__, [("seen", StoredSighting), *fields], kw_only=True)


def object_record(item: Object, seen: list[StoredSighting], origin: Origin | None, mask: Masking) -> bytes:
    record = _ObjectRecord(
        mask.group(item.ref.group),
        mask.name(item.kind),
        mask.name(item.namespace),
        msgspec.Raw(mask.object(item.json, item.kind)),
        item.partial,
        item.is_intent,
        {mask.name(column): mask.name(value) for column, value in item.shown.items()},
        seen,
        place_of(origin and mask.origin(origin)),
    )
    return _line(record)


def read_object(record_line: Sighting, folder: str) -> Object:
    """Parses the record in `record_line`. That line is also the evidence, if the record cites no other text."""
    record = msgspec.json.decode(record_line.text, type=_ObjectRecord)
    sightings = [seen.sighting(folder) for seen in record.seen] or [record_line._replace(origin=_origin(record.origin))]
    item = Object.parse(
        bytes(record.object),
        *sightings,
        kind=record.kind,
        group=record.group,
        partial=record.partial,
        is_intent=record.intent,
        shown=record.shown,
    )
    item.ref = item.ref._replace(namespace=record.namespace)
    return item

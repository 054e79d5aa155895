"""One Event class for the core API, the events.k8s.io API and kubectl's tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from sys import intern
from typing import Any

import msgspec

from bundle.model.evidence import Quote, Sighting
from bundle.model.kinds import group_of
from bundle.model.refs import Ref
from bundle.model.times import parse_time


class _Subject(msgspec.Struct, rename="camel", gc=False):
    kind: str | None = None
    namespace: str | None = None
    name: str | None = None
    api_version: str | None = None
    field_path: str | None = None


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    uid: str | None = None
    creation_timestamp: str | None = None


class _Source(msgspec.Struct, gc=False):
    component: str | None = None
    host: str | None = None


class _Series(msgspec.Struct, rename="camel", gc=False):
    count: int | None = None
    last_observed_time: str | None = None


class _ApiEvent(msgspec.Struct, rename="camel", gc=False):
    metadata: _Metadata | None = None
    type: str | None = None
    reason: str | None = None
    event_time: str | None = None
    series: _Series | None = None
    reporting_instance: str | None = None
    # The core API
    message: str | None = None
    involved_object: _Subject | None = None
    count: int | None = None
    first_timestamp: str | None = None
    last_timestamp: str | None = None
    source: _Source | None = None
    reporting_component: str | None = None
    # events.k8s.io
    note: str | None = None
    regarding: _Subject | None = None
    deprecated_count: int | None = None
    deprecated_first_timestamp: str | None = None
    deprecated_last_timestamp: str | None = None
    deprecated_source: _Source | None = None
    reporting_controller: str | None = None


_decode = msgspec.json.Decoder(_ApiEvent, strict=False).decode
_time = lru_cache(maxsize=8192)(parse_time)
_NO_SOURCE, _NO_SERIES, _NO_METADATA, _NO_SUBJECT = _Source(), _Series(), _Metadata(), _Subject()


@dataclass(slots=True)
class Event:
    """`first` and `last` are times; `first_age` and `age` are seconds before the capture.

    A table gives only ages. The bundle computes ages from times, so every event has ages for rules to compare.
    """

    sighting: Sighting
    type: str
    reason: str
    message: str
    subject: Ref | None = None
    container: str = ""
    component: str = ""
    node: str = ""
    count: int = 1
    first: float | None = None
    last: float | None = None
    first_age: float | None = None
    age: float | None = None
    uid: str = ""
    #: The object as the API served it; empty for a row of a table.
    json: bytes = b""

    def __post_init__(self) -> None:
        # A component adds this prefix after it has sent ten different messages with the same reason.
        self.message = self.message.removeprefix("(combined from similar events): ")

    @staticmethod
    def parse(source: bytes | Mapping[str, Any], sighting: Sighting, *, stored: bool = False) -> "Event":
        """Reads an Event of either API. Raises ValueError if `source` does not have the shape of one.

        `stored` means that `sighting` reads the JSON on demand. Most events are Normal and are never quoted, so only
        the other events then keep their JSON in memory.
        """
        raw = source if isinstance(source, bytes) else msgspec.json.encode(source)
        fields = _decode(raw)
        about = fields.involved_object or fields.regarding or _NO_SUBJECT
        reporter = fields.source or fields.deprecated_source or _NO_SOURCE
        series, metadata = fields.series or _NO_SERIES, fields.metadata or _NO_METADATA
        component = reporter.component or fields.reporting_component or fields.reporting_controller or ""
        first = (
            _time(fields.first_timestamp or fields.deprecated_first_timestamp)
            or _time(fields.event_time)
            or _time(metadata.creation_timestamp)
        )
        last = _time(series.last_observed_time) or _time(fields.last_timestamp or fields.deprecated_last_timestamp)
        if stored and fields.type != "Normal":
            stored, sighting = False, Sighting(sighting.path, sighting.line, raw, sighting.origin)
        return (StoredEvent if stored else Event)(
            sighting,
            intern(fields.type or ""),
            intern(fields.reason or ""),
            intern(fields.message or fields.note or ""),
            _ref(about.kind, about.namespace, about.name, about.api_version),
            _container(about.field_path),
            intern(component),
            intern(reporter.host or (component == "kubelet" and fields.reporting_instance) or ""),
            series.count or fields.count or fields.deprecated_count or 1,
            first,
            last or first,
            None,
            None,
            metadata.uid or "",
            raw,
        )

    @property
    def warning(self) -> bool:
        return self.type == "Warning"

    def cite(self, *needles: str) -> Quote:
        return self.sighting.cite(*needles, self.message, self.reason)


class StoredEvent(Event):
    """An event that does not keep its JSON in memory. The JSON is read from the sighting on demand."""

    __slots__ = ()

    @property
    def json(self) -> bytes:
        text = self.sighting.text
        return text if isinstance(text, bytes) else text.encode()

    @json.setter
    def json(self, _: bytes) -> None:
        pass


@lru_cache(maxsize=256)
def _container(field_path: str | None) -> str:
    return (field_path or "").partition("{")[2].rstrip("}")


@lru_cache(maxsize=4096)
def _ref(kind: str | None, namespace: str | None, name: str | None, api_version: str | None) -> Ref | None:
    if not kind or not name:
        return None
    namespace = "" if kind == "Node" else namespace or ""
    return Ref(intern(kind), intern(namespace), intern(name), group_of(api_version or "", kind))

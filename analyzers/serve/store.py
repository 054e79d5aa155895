"""The bundle's objects and events as the API would serve them, redacted."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from analyzers.serve.status import ApiError
from bundle.model import Bundle, Event, Object
from bundle.model.kinds import Resource, find_kind
from bundle.model.times import format_time
from bundle.redact import Masker

#: Pasted objects with an unknown namespace are served in kubectl's default namespace.
UNKNOWN_NAMESPACE = "default"


class Store:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.masker = bundle.derived(Masker)

    def items(self, resource: Resource, namespace: str | None) -> list[Object]:
        """The objects of a resource. Raises ApiError if there are none and the bundle has no complete list of them."""
        items = (
            self._events if (resource.group, resource.kind) == ("", "Event") else self.bundle.all(resource.bundle_kind)
        )
        found = [item for item in items if namespace in (None, item.namespace or UNKNOWN_NAMESPACE)]
        if not found and not self.complete(resource, namespace):
            where = f" in namespace {namespace}" if namespace and items else ""
            missing = f"{resource.full_name}{where}"
            raise ApiError(405, f"{missing} were not collected, so this bundle cannot say whether any exist")
        return found

    def complete(self, resource: Resource, namespace: str | None) -> bool:
        kind = resource.bundle_kind
        # Events always count as complete: they expire anyway, and `describe` must not fail when none were collected.
        unnamed = namespace == UNKNOWN_NAMESPACE and self.bundle.listed(kind, "")
        return resource.kind == "Event" or unnamed or self.bundle.listed(kind, namespace)

    def item(self, resource: Resource, namespace: str | None, name: str) -> Object:
        if found := next((item for item in self.items(resource, namespace) if item.name == name), None):
            return found
        plural = resource.full_name
        doubt = "" if self.complete(resource, namespace) else f" in this bundle, which does not hold all {plural}"
        raise ApiError(404, f'{plural} "{name}" not found{doubt}')

    def document(self, resource: Resource, item: Object) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self.masker.object(item.json, item.kind), parse_float=_number)
        metadata = document.setdefault("metadata", {})
        if resource.namespaced:
            metadata["namespace"] = item.namespace or UNKNOWN_NAMESPACE
        if "creationTimestamp" not in metadata and (created := self.bundle.time_at(self.bundle.age(item))):
            metadata["creationTimestamp"] = format_time(created)
        return document | {"apiVersion": resource.api_version, "kind": resource.kind}

    @cached_property
    def _events(self) -> list[Object]:
        events = [self._event(number, event) for number, event in enumerate(self.bundle.events)]
        return sorted(events, key=lambda item: (item.namespace, item.name))

    def _event(self, number: int, event: Event) -> Object:
        if b'"involvedObject"' in event.json:
            return Object.parse(event.json, event.sighting, kind="Event", group="")
        subject = event.subject
        kind = subject and find_kind(subject.kind)
        namespace = (subject and subject.namespace) or UNKNOWN_NAMESPACE
        about: Mapping[str, str] = {"kind": subject.kind, "name": subject.name} if subject else {}
        times = {
            "firstTimestamp": self.bundle.time_at(event.first_age),
            "lastTimestamp": self.bundle.time_at(event.age),
        }
        document = {
            "metadata": {"name": f"{subject.name if subject else 'event'}.{number:08x}", "namespace": namespace},
            "involvedObject": {**about, "namespace": "" if kind and not kind.namespaced else namespace},
            "type": event.type,
            "reason": event.reason,
            "message": event.message,
            "count": event.count,
            "source": {"component": event.component, "host": event.node},
            **{key: format_time(time) for key, time in times.items() if time is not None},
        }
        return Object.parse(document, event.sighting, kind="Event", group="")


def _number(text: str) -> int | float:
    """Tools that pass objects through a float write 1194914199 as 1.194914199e+09, which kubectl refuses."""
    number = float(text)
    return int(number) if number.is_integer() else number

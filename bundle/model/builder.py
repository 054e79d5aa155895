"""Collects what the readers find, and builds one Bundle from it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from bundle.model.bundle import Bundle, Concealed, ObjectIndex
from bundle.model.capture_time import latest_time
from bundle.model.coverage import Collection, Gap, Listing, Passage
from bundle.model.events import Event
from bundle.model.evidence import Sighting
from bundle.model.hosts import Fact, Unit
from bundle.model.kinds import find_kind
from bundle.model.logs import Log
from bundle.model.merge import merged
from bundle.model.objects import Object
from bundle.model.pods import Pod
from bundle.model.stored_text import Packer

#: This many objects of each kind stay uncompressed, which is fastest. Further objects are compressed.
_MOST_UNPACKED = 5000


class BundleBuilder:
    """Accepts items in any order and more than once. It merges the sightings of an object and drops duplicates."""

    def __init__(self) -> None:
        #: A reader sets this if its format records the capture time. The default is the latest time in the input.
        self.captured: float | None = None
        self.formats: list[str] = []
        self.facts: list[Fact] = []
        self.listings: list[Listing] = []
        self.gaps: list[Gap] = []
        self.passages: list[Passage] = []
        self.logs: list[Log] = []
        self.api_documents: dict[str, Callable[[], bytes]] = {}
        self.collections: list[Collection] = []
        self.concealed: Concealed = {}
        self._objects: ObjectIndex = {}
        self._packers: dict[str, Packer] = {}
        self._events: dict[Hashable, Event] = {}

    def add_document(
        self, source: bytes | Mapping[str, Any], sighting: Sighting, *, kind: str = "", group: str | None = None
    ) -> None:
        """Adds a whole live object or event. Raises ValueError if `source` is neither."""
        item = None if kind == "Event" else Object.parse(source, sighting, kind=kind, group=group)
        if item is None or (item.ref.kind == "Event" and not item.ref.group):
            self.add_event(Event.parse(source, sighting))
        elif item.ref.kind and item.ref.name:
            self.add_object(item)
        else:
            raise ValueError("the object has no kind or no name")

    def add_object(self, item: Object, *, low_priority: bool = False) -> None:
        """Adds an object, and merges it with earlier sightings of the same object.

        A `low_priority` sighting fills only the fields that other sightings leave unknown, and is cited last.
        """
        kind, namespace, name, group, _ = item.ref
        objects, key = self._objects.setdefault((group, kind), {}), (namespace, name)
        if key in objects:
            item = merged(item, objects[key]) if low_priority else merged(objects[key], item)
        if len(objects) >= _MOST_UNPACKED and not _is_read_often(item):
            if kind not in self._packers:
                self._packers[kind] = Packer(item.json)
            item.pack(self._packers[kind])
        objects[key] = item

    def objects(self, group: str, kind: str) -> list[Object]:
        """The objects of a kind that were added so far."""
        return list(self._objects.get((group, kind), {}).values())

    def add_event(self, event: Event) -> None:
        self._events.setdefault(event.uid or _duplicate_key(event), event)

    def build(self) -> Bundle:
        self._merge_unknown_namespaces()
        unapplied = self._remove_unapplied_manifests()
        logs = sorted(self.logs, key=_position_in_input)
        bundle = Bundle(
            {
                kind: {key: objects[key] for key in sorted(objects)}
                for kind, objects in sorted(self._objects.items())
                if objects
            },
            events=(),
            logs=[log for log in logs if log.source.kind != "file"],
            files=[log for log in logs if log.source.kind == "file"],
            _facts=self.facts,
            listings=list(dict.fromkeys(self.listings)),
            gaps=list(dict.fromkeys(self.gaps)),
            captured=self.captured,
            format=", ".join(dict.fromkeys(self.formats)),
            passages=self.passages,
            unapplied=unapplied,
            api_documents=self.api_documents,
            collections=self.collections,
            concealed=self.concealed,
        )
        if bundle.captured is None:
            bundle.captured = latest_time(bundle, self._events.values())
        bundle.events = self._completed_events(bundle)
        bundle._facts = [_with_age(replace(fact, node=bundle.node_of(fact.node)), bundle) for fact in self.facts]
        bundle.logs = [_with_node_name(log, bundle) for log in bundle.logs]
        bundle.files = [_with_node_name(file, bundle) for file in bundle.files]
        return bundle

    def _merge_unknown_namespaces(self) -> None:
        """Merges an object that has no namespace into the object of the same name, if there is exactly one."""
        for objects in self._objects.values():
            if not any(namespace == "" for namespace, _ in objects):
                continue
            namespaces_by_name: dict[str, list[str]] = {}
            for namespace, name in objects:
                if namespace:
                    namespaces_by_name.setdefault(name, []).append(namespace)
            for name, namespaces in namespaces_by_name.items():
                if len(namespaces) == 1 and (without_namespace := objects.pop(("", name), None)):
                    with_namespace = objects[namespaces[0], name]
                    ref = with_namespace.ref
                    objects[namespaces[0], name] = joined = merged(without_namespace, with_namespace)
                    joined.ref = ref

    def _remove_unapplied_manifests(self) -> list[Object]:
        """Removes and returns the manifests whose objects do not exist, according to a complete listing."""
        scopes: dict[tuple[str, str], set[str | None]] = {}
        for listing in self.listings:
            if listing.complete and not listing.selector:
                scopes.setdefault((listing.group, listing.kind), set()).add(listing.namespace)
        unapplied = []
        for kind, listed in scopes.items():
            objects = self._objects.get(kind, {})
            for key in [key for key, item in objects.items() if item.is_intent]:
                # A manifest without a namespace is assumed to be for the only namespace that was listed.
                if None in listed or key[0] in listed or (not key[0] and len(listed) == 1):
                    unapplied.append(objects.pop(key))
        return unapplied

    def _completed_events(self, bundle: Bundle) -> list[Event]:
        """The events without duplicates, with their subjects' namespaces corrected and their ages filled in."""
        age, kind_of = cache(bundle.age), cache(find_kind)
        events = []
        seen: set[Hashable] = set()
        for event in self._events.values():
            subject = event.subject
            if subject and not subject.namespace:
                known = bundle.find(subject)
                event.subject = known.ref if known else subject
            elif subject and (kind := kind_of(subject.kind)) and not kind.namespaced and kind.group == subject.group:
                # A table shows the event's namespace, but a cluster-scoped subject has no namespace.
                event.subject = subject._replace(namespace="")
            if event.age is None:
                event.age = age(event.last)
            if event.first_age is None:
                event.first_age = event.age if event.first is None else age(event.first)
            if not event.uid:  # `add_event` has dropped the duplicates that have a uid.
                if (key := _duplicate_key(event)) in seen:
                    continue
                seen.add(key)
            events.append(event)
        return events


def _is_read_often(item: Object) -> bool:
    """Whether many rules read this object's JSON, so that compressing the object would slow the analysis."""
    return item.failing if isinstance(item, Pod) else item.kind in ("Deployment", "Service", "Node")


def _with_age(fact: Fact, bundle: Bundle) -> Fact:
    """Adds a unit's age, which rules compare. The collector records only the time at which the state began."""
    if isinstance(fact, Unit) and fact.age is None and fact.since is not None:
        return replace(fact, age=bundle.age(fact.since))
    return fact


def _with_node_name(log: Log, bundle: Bundle) -> Log:
    """The log, with its host name replaced by the name of the Node."""
    node = bundle.node_of(log.source.node)
    return log if node == log.source.node else replace(log, source=replace(log.source, node=node))


def _position_in_input(log: Log) -> tuple[str, int]:
    """The sort key of a log. Imported logs keep their original order, which breaks ties between findings."""
    return (log.blocks[0].origin if log.blocks else None) or (log.path, 0)


def _duplicate_key(event: Event) -> Hashable:
    return event.subject, event.reason, event.message, event.count, event.last or event.age

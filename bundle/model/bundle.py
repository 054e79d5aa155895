"""The Bundle: everything that one input contains about a cluster."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar, overload

from bundle.model.coverage import Collection, Gap, Listing, Passage
from bundle.model.events import Event
from bundle.model.hostnames import NodeNames
from bundle.model.hosts import Fact, Unit
from bundle.model.kinds import group_and_kind
from bundle.model.logs import Log, LogSource
from bundle.model.objects import Object
from bundle.model.ownership import SOME_WORKLOAD, possible_owners
from bundle.model.pods import Pod
from bundle.model.refs import Ref
from bundle.model.selectors import selects
from bundle.model.times import parse_duration
from bundle.model.views import Node, Workload

V = TypeVar("V", bound=Object)
F = TypeVar("F", bound=Fact)
T = TypeVar("T")

#: Objects by (group, kind), then by (namespace, name).
ObjectIndex = dict[tuple[str, str], dict[tuple[str, str], Object]]
#: Maps each placeholder to the type and the value of the secret that it replaces.
Concealed = dict[bytes, tuple[str, bytes]]

_WORKLOAD_KINDS = frozenset(Workload.KINDS)
_LONGEST_OWNER_CHAIN = 4


@dataclass(eq=False, repr=False)
class Bundle:
    """Methods take a kind as a typed view such as `Pod`, or as a name such as `ConfigMap` or `Volume.longhorn.io`.

    In pasted text, an object's namespace may be unknown (empty). A lookup in any namespace finds such an object.
    """

    _objects: ObjectIndex
    events: Sequence[Event]
    logs: Sequence[Log]
    #: Config files and commands' output.
    files: Sequence[Log]
    _facts: Sequence[Fact]
    listings: Sequence[Listing]
    gaps: Sequence[Gap]
    #: The capture time, which rules use as the current time. Its year is `UNKNOWN_YEAR` if the input has no year.
    captured: float | None
    #: The format or formats that the input was recognised as.
    format: str
    passages: Sequence[Passage]
    #: Manifests whose objects do not exist in the cluster, according to a complete listing.
    unapplied: Sequence[Object]
    #: Discovery, version and health responses, by URL path.
    api_documents: Mapping[str, Callable[[], bytes]]
    #: One entry for each kubecase bundle in the input.
    collections: Sequence[Collection] = ()
    #: The secrets that were masked while pasted text was read. Saving replaces their placeholders with new ones.
    concealed: Concealed = field(default_factory=dict)
    _workloads: dict[Ref, Ref] = field(default_factory=dict, init=False)
    _top_owners: dict[Ref, Ref] = field(default_factory=dict, init=False)
    _derived: dict[Callable[["Bundle"], Any], Any] = field(default_factory=dict, init=False)

    @property
    def kinds(self) -> list[str]:
        """The kinds of the bundle's objects, in the form that `all` accepts."""
        return [f"{kind}.{group}" if group else kind for group, kind in self._objects]

    @overload
    def all(self, kind: type[V]) -> list[V]: ...
    @overload
    def all(self, kind: str) -> list[Object]: ...
    def all(self, kind: type[V] | str) -> list[V] | list[Object]:
        """The objects of a kind, sorted by namespace and name."""
        names = (kind,) if isinstance(kind, str) else kind.KINDS
        found: list[Object] = []
        for name in names:
            found += self._objects.get(group_and_kind(name), {}).values()
        return found

    @overload
    def get(self, kind: type[V], name: str, namespace: str = "") -> V | None: ...
    @overload
    def get(self, kind: str, name: str, namespace: str = "") -> Object | None: ...
    def get(self, kind: type[V] | str, name: str, namespace: str = "") -> Object | None:
        for kind_name in (kind,) if isinstance(kind, str) else kind.KINDS:
            if found := self.find(Ref.to(kind_name, name, namespace)):
                return found
        return None

    def find(self, ref: Ref | None) -> Object | None:
        if ref is None or not (objects := self._objects.get((ref.group, ref.kind))):
            return None
        found = objects.get((ref.namespace, ref.name)) or objects.get(("", ref.name))
        return found if found or ref.namespace else self._objects_by_unique_name.get((ref.group, ref.kind, ref.name))

    def listed(self, kind: type[Object] | str, namespace: str | None = None) -> bool:
        """Whether the bundle has every object of a kind in `namespace`. None means the whole cluster."""
        return all(
            (*key, None) in self._complete_listings or (*key, namespace) in self._complete_listings
            for key in map(group_and_kind, (kind,) if isinstance(kind, str) else kind.KINDS)
        )

    def listed_anywhere(self, kind: str) -> bool:
        """Whether a kind was listed completely in at least one namespace."""
        return group_and_kind(kind) in self._listed_kinds

    def unmasked(self, value: object) -> str:
        """The original of a masked value, so that a check can compare it. Never put the result in a finding."""
        secret = self.concealed.get(str(value).encode(errors="replace")) if self.concealed else None
        return secret[1].decode(errors="replace") if secret else str(value)

    def holds(self, kind: str) -> bool:
        """Whether the bundle has at least one object of a kind."""
        return group_and_kind(kind) in self._objects

    def absent(self, ref: Ref) -> bool:
        """Whether the bundle proves that an object does not exist. An object that was not collected may exist."""
        return self.listed(f"{ref.kind}.{ref.group}", ref.namespace) and self.find(ref) is None

    def facts(self, kind: type[F]) -> list[F]:
        return [fact for fact in self._facts if isinstance(fact, kind)]

    def unit(self, name: str, node: str = "") -> Unit | None:
        return self._units.get(Ref.to_unit(name, node)) or self._units.get(Ref.to_unit(name))

    def node_of(self, host: str) -> str:
        """The name of the Node that matches a host name. If no Node matches, returns the host name."""
        return host if not host or self.find(Ref("Node", "", host)) else self._node_names.of(host)

    def age(self, item: Object | float | None) -> float | None:
        """Seconds from an object's creation, or from a time, to the capture."""
        if isinstance(item, Object):
            shown = parse_duration(item.shown.get("AGE", ""))
            return self.age(item.created) if shown is None else shown
        return None if item is None or self.captured is None else max(self.captured - item, 0)

    def time_at(self, age: float | None) -> float | None:
        """The time `age` seconds before the capture."""
        return None if age is None or self.captured is None else self.captured - age

    def events_about(self, ref: Ref | None) -> Sequence[Event]:
        return self._events_by_subject.get(ref, ())

    def events_with_reason(self, *reasons: str) -> list[Event]:
        if self._event_reasons.isdisjoint(reasons):
            return []
        return [event for event in self.events if event.reason in reasons]

    def workload_of(self, ref: Ref) -> Ref:
        """The top-level workload that owns a pod, ReplicaSet or Job. Any other object is its own workload."""
        workload = self._workloads.get(ref)
        if workload is None:
            owner = self._owner_of(ref)
            if owner and owner not in self._top_owners:
                self._top_owners[owner] = self._top_owner(owner)
            workload = self._workloads[ref] = self._top_owners[owner] if owner else self._known_ref(ref)
        return workload

    def pods_of(self, workload: Ref) -> Sequence[Pod]:
        return self.pods_by_workload.get(self.workload_of(workload), ())

    def pods_on(self, node: str) -> Sequence[Pod]:
        return self._pods_by_node.get(node, ())

    def pods_selected(self, selector: Mapping[str, Any], namespace: str) -> list[Pod]:
        """The pods whose known labels match a selector. An empty selector matches all pods in the namespace."""
        required = selector.get("matchLabels") or ({} if "matchExpressions" in selector else selector)
        keys = [(namespace, key, str(value)) for key, value in required.items()] or [(namespace, "", "")]
        candidates = min((self._pods_by_label.get(key, ()) for key in keys), key=len)
        alike = groupby(candidates, attrgetter("labels"))
        return [pod for labels, pods in alike if selects(selector, labels) for pod in pods]

    def writer_of(self, source: LogSource) -> Ref | None:
        """The pod, workload, unit or node that wrote a log, as far as that is known."""
        if source.pod:
            pod = self.get(Pod, source.pod, source.namespace)
            return pod.ref if pod else Ref("Pod", source.namespace, source.pod)
        if source.app:
            named = self.get(Pod, source.app, source.namespace) or self.get(Workload, source.app, source.namespace)
            return (
                named.ref
                if named
                else self._workloads_by_name.get(source.app, Ref(SOME_WORKLOAD, source.namespace, source.app))
            )
        if source.unit:
            return Ref.to_unit(source.unit, source.node)
        return Ref("Node", "", source.node) if source.node else None

    def logs_of(self, writer: Ref) -> list[Log]:
        """The logs of a unit, a node or a pod. A pod's logs include the logs that name only its workload."""
        writers = dict.fromkeys((writer, self.workload_of(writer)))
        return [log for ref in writers for log in self._logs_by_writer.get(ref, ())]

    def derived(self, compute: Callable[["Bundle"], T]) -> T:
        """Returns `compute(bundle)` and caches the result. Use it for an index that several rules share."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        value: T = self._derived[compute]
        return value

    def set_derived(self, compute: Callable[["Bundle"], T], value: T) -> None:
        """Caches `value` as the result of `derived(compute)`."""
        self._derived[compute] = value

    def forget_derived(self) -> None:
        self._derived.clear()

    @cached_property
    def pods_by_workload(self) -> Mapping[Ref, Sequence[Pod]]:
        """The live pods, grouped by `workload_of`."""
        found: dict[Ref, list[Pod]] = {}
        live = (pod for pod in self.all(Pod) if not pod.is_intent)
        for owners, run in groupby(live, attrgetter("owners")):
            pods = list(run)
            if owners and (workload := self.workload_of(pods[0].ref)) != pods[0].ref:
                found.setdefault(workload, []).extend(pods)  # Pods with the same owners have the same workload.
            else:
                for pod in pods:
                    found.setdefault(self.workload_of(pod.ref), []).append(pod)
        return found

    @cached_property
    def failing_pods(self) -> Sequence[Pod]:
        return [pod for pod in self.all(Pod) if pod.failing]

    def _known_ref(self, ref: Ref) -> Ref:
        known = self.find(ref)
        return known.ref if known else ref

    def _top_owner(self, owner: Ref) -> Ref:
        for _ in range(_LONGEST_OWNER_CHAIN - 1):
            if (higher := self._owner_of(owner)) is None:
                break
            owner = higher
        return self._known_ref(owner)

    def _owner_of(self, ref: Ref) -> Ref | None:
        if ref.kind not in ("Pod", "ReplicaSet", "Job"):
            return None
        item = self.find(ref)
        if item and (owners := item.owners):
            for owner in owners:
                if owner.kind in _WORKLOAD_KINDS:
                    return owner
            return None
        if item and not item.partial:
            return None
        guesses = list(possible_owners(item.ref if item else ref))
        seen = next((owner for owner, _ in guesses if self.find(owner)), None)
        return seen or next((owner for owner, is_likely in guesses if is_likely), None)

    @cached_property
    def _complete_listings(self) -> set[tuple[str, str, str | None]]:
        return {
            (item.group, item.kind, item.namespace) for item in self.listings if item.complete and not item.selector
        }

    @cached_property
    def _listed_kinds(self) -> set[tuple[str, str]]:
        return {(group, kind) for group, kind, _ in self._complete_listings}

    @cached_property
    def _objects_by_unique_name(self) -> dict[tuple[str, str, str], Object | None]:
        found: dict[tuple[str, str, str], Object | None] = {}
        for (group, kind), objects in self._objects.items():
            for (_, name), item in objects.items():
                found[group, kind, name] = None if (group, kind, name) in found else item
        return found

    @cached_property
    def _workloads_by_name(self) -> dict[str, Ref]:
        return {workload.name: workload for workload in self.pods_by_workload}

    @cached_property
    def _node_names(self) -> NodeNames:
        naming_a_node: Sequence[Pod | Event] = () if self.listed(Node) else (*self.all(Pod), *self.events)
        return NodeNames(self.all(Node), (item.node for item in naming_a_node))

    @cached_property
    def _units(self) -> dict[Ref, Unit]:
        return {unit.ref: unit for unit in self.facts(Unit)}

    @cached_property
    def _events_by_subject(self) -> Mapping[Ref | None, Sequence[Event]]:
        return _grouped(self.events, attrgetter("subject"))

    @cached_property
    def _event_reasons(self) -> set[str]:
        return {event.reason for event in self.events}

    @cached_property
    def _logs_by_writer(self) -> Mapping[Ref | None, Sequence[Log]]:
        return _grouped(self.logs, lambda log: self.writer_of(log.source))

    @cached_property
    def _pods_by_node(self) -> Mapping[str, Sequence[Pod]]:
        return _grouped(self.all(Pod), attrgetter("node"))

    @cached_property
    def _pods_by_label(self) -> Mapping[tuple[str, str, str], Sequence[Pod]]:
        found: dict[tuple[str, str, str], list[Pod]] = defaultdict(list)
        live = (pod for pod in self.all(Pod) if not pod.is_intent)
        for (namespace, labels), alike in groupby(live, attrgetter("ref.namespace", "labels")):
            pods = list(alike)
            for key, value in (("", ""), *labels.items()):
                found[namespace, key, str(value)] += pods
        return found


K = TypeVar("K")


def _grouped(items: Sequence[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for name, run in groupby(items, key):
        groups.setdefault(name, []).extend(run)
    return groups

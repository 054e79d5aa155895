"""Answers "what changed?" from one bundle: rollouts, edits, Helm releases, reboots and new versions."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any, Literal

from analyzers.catalog.notices import VERSION
from analyzers.read.message import Message
from analyzers.read.reading import reading_of
from analyzers.topology.differences import differences
from analyzers.topology.edits import edited_fields, edits_of, writers_of
from bundle.model import Bundle, Clock, Object, Quote, Ref
from bundle.model.hosts import HelmRevision
from bundle.model.times import parse_time

# Edits to these kinds are ignored: they are reported as rollouts, or programs make them all the time.
_KINDS_WITHOUT_EDITS = frozenset({"Pod", "ReplicaSet", "ControllerRevision", "Lease", "Job", "CSINode", "Event"})
_REVISION = "deployment.kubernetes.io/revision"
_ROLLOUT_DURATION = 300  # Seconds
_SAME_CHANGE = 10  # Seconds between a workload's edit and the rollout that it starts.


@dataclass(frozen=True)
class Change:
    time: float
    subject: Ref
    summary: str
    quote: Quote
    #: Returns what changed, with secrets masked. It is computed only for the changes that are shown.
    details: Callable[[], list[str]] = list
    kind: Literal["rollout", "edit", "creation", "release", "node"] = "node"
    actor: str = ""


def changes(bundle: Bundle) -> list[Change]:
    """All changes in the bundle, the oldest first."""
    kinds = (kind for kind in bundle.kinds if kind.partition(".")[0] not in _KINDS_WITHOUT_EDITS)
    edits = (change for kind in kinds for item in bundle.all(kind) for change in _edits(bundle, item))
    rollouts = (change for owner in bundle.derived(_revisions) for change in _rollouts(bundle, owner))
    found = (*rollouts, *edits, *_helm_releases(bundle), *bundle.derived(_node_changes), *_cluster_versions(bundle))
    return sorted(found, key=lambda change: (change.time, change.subject))


def changes_of(bundle: Bundle, ref: Ref) -> list[Change]:
    """The changes of one object, including its creation. A node's changes include those of its units."""
    return list(bundle.derived(_changes_by_object)(ref))


def _changes_by_object(bundle: Bundle) -> Callable[[Ref], list[Change]]:
    """Caches `_changes_of`, because many failing workloads share a node or a ConfigMap."""
    return cache(partial(_changes_of, bundle))


def _changes_of(bundle: Bundle, ref: Ref) -> list[Change]:
    found = [*_rollouts(bundle, ref)]
    if ref.kind == "Node":
        found += (item for item in bundle.derived(_node_changes) if ref.name in (item.subject.name, item.subject.node))
    if item := bundle.find(ref):
        found += (*_edits(bundle, item), *_scalings(bundle, item))
        if (created := bundle.time_at(bundle.age(item))) is not None:
            actor = next((edit.actor for edit in writers_of(item)), "")
            found.append(Change(created, item.ref, f"{item.ref} was created", item.cite(), list, "creation", actor))
    return found


def _edits(bundle: Bundle, item: Object) -> Iterator[Change]:
    edits = [] if item.name.startswith("sh.helm.release.") else edits_of(item)
    rolled_out = [change.time for change in _rollouts(bundle, item.ref)] if edits else []
    for edit in edits:
        if all(abs(edit.time - time) > _SAME_CHANGE for time in rolled_out):
            summary = f"{item.ref} was changed by {edit.actor}"
            details = partial(edited_fields, bundle, item, edit)
            quote = item.cite(*_leaf_keys(edit.fields))
            yield Change(edit.time, item.ref, summary, quote, details, "edit", edit.actor)


def _scalings(bundle: Bundle, item: Object) -> Iterator[Change]:
    """Finds scalings in events, because `kubectl scale` leaves no time in the object.

    A rollout also scales ReplicaSets, so events near a rollout or near the object's creation are skipped.
    """
    events = [event for event in bundle.events_about(item.ref) if event.reason == "ScalingReplicaSet"]
    events = [event for event in events if bundle.age(item) is not None]
    created = bundle.time_at(bundle.age(item)) or 0
    rollouts = [change.time for change in _rollouts(bundle, item.ref)] if events else []
    for event in events:
        time = bundle.time_at(event.age)
        if (
            time is not None
            and abs(time - created) > _SAME_CHANGE
            and not any(-_SAME_CHANGE <= time - other <= _ROLLOUT_DURATION for other in rollouts)
        ):
            yield Change(time, item.ref, f"{item.ref} was scaled", event.cite(), partial(list, [event.message]), "edit")


def _leaf_keys(fields: Mapping[str, Any]) -> Iterator[str]:
    for key, inner in fields.items():
        if inner and isinstance(inner, dict):
            yield from _leaf_keys(inner)
        elif key.startswith("f:"):
            yield key[2:]


def _revisions(bundle: Bundle) -> dict[Ref, list[Object]]:
    found: dict[Ref, list[Object]] = {}
    for item in (*bundle.all("ReplicaSet"), *bundle.all("ControllerRevision")):
        owner = next(iter(item.owners), None) or bundle.workload_of(item.ref)
        if owner != item.ref and bundle.time_at(bundle.age(item)) is not None:
            found.setdefault(owner, []).append(item)
    return {owner: items for owner, items in found.items() if len(items) > 1}


def _rollouts(bundle: Bundle, owner: Ref) -> Iterator[Change]:
    def order(item: Object) -> tuple[int, float]:
        number = str(item.get("metadata.annotations", {}).get(_REVISION) or item.get("revision"))
        return int(number) if number.isdecimal() else 0, -(bundle.age(item) or 0)

    revisions = sorted(bundle.derived(_revisions).get(owner, ()), key=order)
    edits = edits_of(workload) if revisions and (workload := bundle.find(owner)) else []
    for old, new in pairwise(revisions):
        time = bundle.time_at(bundle.age(new)) or 0
        # A rollback reuses the old revision, so only the edit shows when the rollback happened.
        if time < (bundle.time_at(bundle.age(old)) or 0):
            if not edits or new is not revisions[-1]:
                continue
            time = edits[-1].time
        actor = next((edit.actor for edit in edits if abs(edit.time - time) <= _SAME_CHANGE), "")
        details = partial(_template_changes, bundle, old, new)
        yield Change(time, owner, f"{owner} was rolled out as {new.name}", new.cite(), details, "rollout", actor)


def _template_changes(bundle: Bundle, old: Object, new: Object) -> list[str]:
    def template(revision: Object) -> Mapping[str, Any]:
        found = revision.get("data.spec.template") or revision.get("spec.template", {})
        return {**(found.get("metadata") or {}), **(found.get("spec") or {})}

    return differences(template(old), template(new), partial=old.partial or new.partial, within=bundle)


def _helm_releases(bundle: Bundle) -> Iterator[Change]:
    charts = {(fact.namespace, fact.release, fact.revision): fact for fact in bundle.facts(HelmRevision)}
    for record in (*bundle.all("Secret"), *bundle.all("ConfigMap")):
        found = re.fullmatch(r"sh\.helm\.release\.v1\.(.+)\.v(\d{1,9})", record.name)
        if found and (created := bundle.time_at(bundle.age(record))) is not None:
            fact = charts.get((record.namespace, found[1], int(found[2])))
            chart = f", with the chart {fact.chart} {fact.chart_version}" if fact and fact.chart else ""
            status = f" ({record.labels['status']})" if "status" in record.labels else ""
            summary = f"Helm release {record.namespace}/{found[1]} got revision {found[2]}{status}{chart}"
            yield Change(created, record.ref, summary, record.cite(), kind="release")


def _node_changes(bundle: Bundle) -> list[Change]:
    return [*_boots(bundle), *_unit_version_changes(bundle)]


def _boots(bundle: Bundle) -> Iterator[Change]:
    booted = {clock.node: clock for clock in bundle.facts(Clock) if clock.booted is not None}
    for node, clock in booted.items():
        yield Change(clock.booted or 0, Ref("Node", "", node), f"Node {node} booted", clock.cite())
    for event in bundle.events_with_reason("Rebooted", "NodeNotSchedulable"):
        time = bundle.time_at(event.first_age)
        if time is not None and event.subject and (event.reason != "Rebooted" or event.subject.name not in booted):
            done = "rebooted" if event.reason == "Rebooted" else "cordoned"
            yield Change(time, event.subject, f"{event.subject} was {done}", event.cite())


def _cluster_versions(bundle: Bundle) -> Iterator[Change]:
    for item in bundle.all("ClusterVersion.config.openshift.io"):
        for entry in item.get("status.history", ()):
            if started := parse_time(entry.get("startedTime")):
                version = str(entry.get("version"))
                yield Change(started, item.ref, f"The cluster began an update to version {version}", item.cite(version))


def _unit_version_changes(bundle: Bundle) -> Iterator[Change]:
    announced: dict[tuple[Ref, str], list[Message]] = {}
    for notice in reading_of(bundle).notices:
        if (
            notice.pattern
            and notice.pattern.rule.id == VERSION.id
            and notice.subject
            and notice.seen.first_age is not None
        ):
            announced.setdefault((notice.subject, notice.pattern.text), []).append(notice)
    for (unit, _), notices in announced.items():
        yield from _new_versions(bundle, unit, notices)


def _new_versions(bundle: Bundle, unit: Ref, notices: Sequence[Message]) -> Iterator[Change]:
    for old, new in pairwise(sorted(notices, key=lambda notice: -(notice.seen.first_age or 0))):
        before, after = old.captures["version"], new.captures["version"]
        if before != after:
            time = bundle.time_at(new.seen.first_age) or 0
            yield Change(time, unit, f"The {unit} changed its version from {before} to {after}", new.evidence[-1])

"""Compares two bundles of one cluster, leaving out what changes all the time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from analyzers.findings.analysis import Analysis, Finding
from analyzers.topology.differences import differences
from bundle.model import Bundle, Object, Ref

_VOLATILE_KINDS = frozenset(
    {
        "Endpoints",
        "EndpointSlice",
        "Lease",
        "CertificateSigningRequest",
        "IPAddress",
        "PodMetrics",
        "NodeMetrics",
        "ComponentStatus",
    }
)
_NOT_CONFIGURATION = ("apiVersion", "kind", "metadata", "status")
_VERSIONS = ("kubeletVersion", "containerRuntimeVersion", "kernelVersion", "osImage")


class ObjectChange(NamedTuple):
    subject: Ref
    change: Literal["added", "removed", "changed"]
    details: list[str]


@dataclass(frozen=True)
class Comparison:
    new: list[Finding]
    gone: list[Finding]
    still: list[Finding]
    objects: list[ObjectChange]


def compare(old: Bundle, old_analysis: Analysis, new: Bundle, new_analysis: Analysis) -> Comparison:
    before, after = (
        {item.id: item for item in side.findings if item.severity != "info"} for side in (old_analysis, new_analysis)
    )
    return Comparison(
        new=[finding for finding in after.values() if finding.id not in before],
        gone=[finding for finding in before.values() if finding.id not in after],
        still=[finding for finding in after.values() if finding.id in before],
        objects=sorted(_object_changes(old, new)),
    )


def _object_changes(old: Bundle, new: Bundle) -> Iterator[ObjectChange]:
    for item in _configured_objects(new):
        if earlier := old.find(item.ref):
            partial = item.partial or earlier.partial
            if details := differences(_configuration(earlier), _configuration(item), partial=partial):
                yield ObjectChange(item.ref, "changed", details)
        elif old.absent(item.ref):
            yield ObjectChange(item.ref, "added", [])
    yield from (ObjectChange(item.ref, "removed", []) for item in _configured_objects(old) if new.absent(item.ref))


def _configured_objects(bundle: Bundle) -> Iterator[Object]:
    """The objects that a person or an installer created. Objects that controllers generate are left out."""
    for kind in bundle.kinds:
        if kind.partition(".")[0] not in _VOLATILE_KINDS:
            for item in bundle.all(kind):
                generated = bundle.workload_of(item.ref) != item.ref or item.kind == "ControllerRevision"
                if not generated:
                    yield item


def _configuration(item: Object) -> Mapping[str, Any]:
    fields = {key: value for key, value in item.data.items() if key not in _NOT_CONFIGURATION}
    if item.kind == "Node":
        fields |= {"labels": dict(item.labels)} | {name: item.get(f"status.nodeInfo.{name}") for name in _VERSIONS}
    return fields

"""Assigns a description fragment that has no name to the only pod in the paste that it can describe."""

from dataclasses import dataclass, field

from bundle.model import BundleBuilder, Event, Object, Pod, Ref
from bundle.model.ownership import possible_owners

_POD_EVENT_REASONS = frozenset(
    {
        "BackOff", "Failed", "FailedAttachVolume", "FailedCreatePodSandBox", "FailedMount", "FailedPostStartHook",
        "FailedScheduling", "InspectFailed", "NetworkNotReady", "Unhealthy",
    }
)  # fmt: skip
_UNNAMED_POD = Ref("Pod", "", "")


@dataclass(slots=True)
class UnnamedFragments:
    """People often paste a table that shows a failing pod, and then only a part of that pod's description."""

    pods: list[Pod] = field(default_factory=list)
    #: Each table of events that names no subject.
    tables: list[list[Event]] = field(default_factory=list)
    #: The last row of each pod that the paste names.
    named: dict[Ref, Pod] = field(default_factory=dict)

    def add_to(self, builder: BundleBuilder) -> None:
        failing_pod = self._only_failing_pod() if self.pods or self.tables else None
        for pod in self.pods:
            builder.add_object(_renamed(pod, failing_pod) if failing_pod and not pod.ready else pod)
        for events in self.tables:
            is_of_a_pod = any(
                event.warning
                and event.reason in _POD_EVENT_REASONS
                and event.component in ("kubelet", "default-scheduler")
                for event in events
            )
            for event in events:
                if failing_pod and (is_of_a_pod or event.subject == _UNNAMED_POD):
                    event.subject = failing_pod
                builder.add_event(event)

    def _only_failing_pod(self) -> Ref | None:
        """The first failing pod, if all failing pods belong to one workload. Such pods fail in the same way."""
        failing = [ref for ref, pod in self.named.items() if pod.failing]
        workloads = {next((owner for owner, is_likely in possible_owners(ref) if is_likely), ref) for ref in failing}
        return failing[0] if len(workloads) == 1 else None


def _renamed(pod: Pod, ref: Ref) -> Object:
    metadata = pod.get("metadata", {}) | {"name": ref.name} | ({"namespace": ref.namespace} if ref.namespace else {})
    return Object.parse({**pod.data, "metadata": metadata}, *pod.sightings, kind="Pod", partial=True, shown=pod.shown)

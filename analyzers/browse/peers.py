"""Compares a workload's failing pods with its healthy ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from analyzers.state.assessment import states_of
from bundle.model import Bundle, Pod, Ref
from bundle.model.times import format_duration

_MOST_VALUES = 3


class Contrast(NamedTuple):
    """A property, such as the node or the image, in which all failing pods differ from all healthy pods."""

    aspect: str
    failing: str
    healthy: str


class Peers(NamedTuple):
    workload: Ref
    failing: Sequence[Pod]
    healthy: Sequence[Pod]
    contrasts: Sequence[Contrast]

    @property
    def lines(self) -> list[str]:
        counts = f"{len(self.failing):,} failing, {len(self.healthy):,} healthy"
        rows = (f"{item.aspect}: {item.failing} (failing), {item.healthy} (healthy)" for item in self.contrasts)
        return [f"Pods of {self.workload}: {counts}", *rows]


def _digests(pod: Pod) -> str:
    statuses = pod.status.get("containerStatuses") or ()
    return ", ".join(str(status.get("imageID", "")).rpartition(":")[2][:12] for status in statuses).strip(", ")


_ASPECTS: dict[str, Callable[[Pod], str]] = {
    "node": lambda pod: pod.node,
    "revision": lambda pod: pod.labels.get("pod-template-hash") or pod.labels.get("controller-revision-hash", ""),
    "image": lambda pod: ", ".join(str(container.get("image", "")) for container in pod.containers),
    "image digest": _digests,
}


def compare_pods(bundle: Bundle, ref: Ref) -> Peers:
    """Compares the pods of a workload. A ready pod counts as failing if it keeps logging an error."""
    workload = bundle.workload_of(ref)
    trouble = states_of(bundle).troubles.get(workload)
    if trouble is None:
        return Peers(workload, (), bundle.pods_by_workload.get(workload, ()), ())
    failing, healthy = trouble.failing, trouble.healthy
    contrasts = []
    for aspect, value_of in _ASPECTS.items() if failing and healthy else ():
        bad, good = (Counter(map(value_of, pods)) for pods in (failing, healthy))
        if "" not in bad + good and bad.keys().isdisjoint(good):
            contrasts.append(Contrast(aspect, _listed(bad), _listed(good)))
    bad_ages, good_ages = ([age for pod in pods if (age := bundle.age(pod)) is not None] for pods in (failing, healthy))
    if bad_ages and good_ages and (max(bad_ages) + 5 < min(good_ages) or max(good_ages) + 5 < min(bad_ages)):
        contrasts.append(Contrast("age", _span(bad_ages), _span(good_ages)))
    return Peers(workload, failing, healthy, contrasts)


def _listed(values: Iterable[str]) -> str:
    names = sorted(map(str, values))
    return ", ".join(names[:_MOST_VALUES]) + (f" and {len(names) - _MOST_VALUES} more" * (len(names) > _MOST_VALUES))


def _span(ages: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(format_duration(age) for age in (min(ages), max(ages))))

"""Pending pods that no scheduler has processed."""

from collections.abc import Iterator

from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import check
from analyzers.topology.specs import cite_spec, pod_spec
from bundle.model import Bundle, Pod, Ref, Unit

_MIN_AGE_SECONDS = 15  # A working scheduler processes a pod within one second.
_DEFAULT = "default-scheduler"


@check("scheduling/no-scheduler", needs=[Pod])
def no_scheduler(bundle: Bundle) -> Iterator[Hit]:
    pods = [pod for pod, scheduler in bundle.derived(_unprocessed_pods) if scheduler == _DEFAULT]
    schedulers = _schedulers(bundle) if pods else []
    for pod in pods:
        yield Hit(pod, evidence=[pod.cite("Pending")], first_age=bundle.age(pod), depends_on=schedulers)


@check("scheduling/scheduler-name", needs=[Pod])
def scheduler_name(bundle: Bundle) -> Iterator[Hit]:
    for pod, scheduler in bundle.derived(_unprocessed_pods):
        if scheduler != _DEFAULT:
            yield Hit(pod, evidence=[cite_spec(bundle, pod, "schedulerName", scheduler)], scheduler=scheduler)


@check("scheduling/gated", needs=[Pod])
def gated(bundle: Bundle) -> Iterator[Hit]:
    for pod in bundle.failing_pods:
        if not pod.node and _gated(pod):
            gate = pod.get("spec.schedulingGates.0.name")
            yield Hit(pod, evidence=[pod.cite(gate or "SchedulingGated")], gate=gate)


def _gated(pod: Pod) -> bool:
    return pod.shown.get("STATUS") == "SchedulingGated" or bool(pod.get("spec.schedulingGates"))


def _unprocessed_pods(bundle: Bundle) -> list[tuple[Pod, str]]:
    found = []
    for pod in bundle.failing_pods:
        if pod.phase != "Pending" or pod.node or pod.deleting or pod.conditions or _gated(pod):
            continue
        # `describe` prints the QoS class after the conditions, so if the QoS class is there, no condition was cut off.
        conditions_known = not pod.partial or "qosClass" in pod.status
        age = bundle.age(pod)
        if conditions_known and not bundle.events_about(pod.ref) and (age is None or age >= _MIN_AGE_SECONDS):
            found.append((pod, str(pod_spec(bundle, pod).get("schedulerName") or _DEFAULT)))
    return found


def _schedulers(bundle: Bundle) -> list[Ref]:
    units = [unit.ref for unit in bundle.facts(Unit) if unit.ref.name == "kube-scheduler"]
    names = ("kube-scheduler", "openshift-kube-scheduler")
    return units + [pod.ref for pod in bundle.all(Pod) if pod.name.startswith(names)]

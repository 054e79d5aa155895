"""The symptoms that most causes lead to: pods that are not created, do not start or are not ready."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.events import events_stopped_long_ago
from analyzers.state.health import Health, health
from analyzers.state.pods import (
    GRACE,
    cite_state,
    has_failed,
    is_starting,
    starting,
    troubled_pods,
    waiting_reasons,
)
from bundle.model import Bundle, Pod, Workload

_CANNOT_CREATE = {"CreateContainerConfigError", "CreateContainerError", "RunContainerError", "PostStartHookError"}
_LONG_RUNNING = ("Deployment", "StatefulSet", "DaemonSet")
_SAME_TIME_SECONDS = 1


@check("workloads/pod-not-ready", needs=[Pod])
def pod_not_ready(bundle: Bundle) -> Iterator[Hit]:
    for pod in bundle.derived(troubled_pods):
        if pod.failing and not has_failed(pod) and not starting(bundle, pod) and not _is_unready_by_design(pod):
            state = next(iter(waiting_reasons(pod)), pod.shown.get("STATUS") or pod.phase)
            yield Hit(pod, evidence=[cite_state(pod)], state=state)


def _is_unready_by_design(pod: Pod) -> bool:
    """A pod that waits at a scheduling gate, or a Job's pod in which one container has finished."""
    gate = pod.unschedulable
    if pod.shown.get("STATUS") == "SchedulingGated" or (gate and gate.reason == "SchedulingGated"):
        return True
    return any(owner.kind == "Job" for owner in pod.owners) and pod.phase == "Running" and not pod.restarts


@check("workloads/pod-not-starting")
def pod_not_starting(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        if not is_starting(bundle, match.subject):
            detail = match.captures.get("detail", "").rpartition("desc = ")[2][:200]
            yield match.hit(detail=detail, recovered=match.recovered or events_stopped_long_ago(bundle, match.subject))
    for pod in bundle.derived(troubled_pods):
        if _CANNOT_CREATE.intersection(waiting_reasons(pod)):
            yield Hit(pod, evidence=[cite_state(pod)])


def creation_is_over(bundle: Bundle, match: Match) -> bool:
    """Whether a failure to create pods is over: the controller has all its pods, or has created a pod since."""
    if match.source == "node" and bundle.listed(Workload):
        return True  # A journal line names no owner. The workloads' status shows whether pods are still missing.
    if match.source != "event" or match.subject is None or match.recovered:
        return match.recovered
    owner = bundle.find(match.subject)
    if isinstance(owner, Workload) and owner.wanted is not None:
        made = owner.status.get("currentNumberScheduled" if owner.kind == "DaemonSet" else "replicas")
        if owner.wanted == 0 or (isinstance(made, int) and made >= owner.wanted):
            return True
    later = [
        event
        for event in bundle.events_about(match.subject)
        if event.age is not None and match.last_age is not None and event.age < match.last_age - _SAME_TIME_SECONDS
    ]
    last = min(later, key=lambda event: event.age or 0, default=None)
    return last is not None and last.reason == "SuccessfulCreate" and not isinstance(owner, Workload)


@check("workloads/pods-not-created")
def pods_not_created(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        if not creation_is_over(bundle, match):
            yield match.hit()


@check("workloads/unavailable", needs=[Workload])
def unavailable(bundle: Bundle) -> Iterator[Hit]:
    for kind in _LONG_RUNNING:
        for workload in bundle.all(kind):
            if isinstance(workload, Workload) and _lacks_ready_pods(bundle, workload):
                evidence = [workload.cite("MinimumReplicasUnavailable")]
                yield Hit(workload, evidence=evidence, ready=str(workload.ready), wanted=workload.wanted)


def _lacks_ready_pods(bundle: Bundle, workload: Workload) -> bool:
    if workload.wanted is None or workload.ready is None or workload.ready >= workload.wanted or workload.deleting:
        return False
    pods = [pod for pod in bundle.pods_of(workload.ref) if pod.phase not in ("Failed", "Succeeded")]
    down = [pod for pod in pods if pod.failing and not pod.deleting]
    if down:
        return not all(starting(bundle, pod) for pod in down)
    events = bundle.events_about(workload.ref)
    just_scaled = any(not event.warning and event.age is not None and event.age < GRACE / 4 for event in events)
    age = bundle.age(workload)
    # Lists are not read at the same instant, so trust the pod list more than the workload's ready count.
    return len(pods) < workload.wanted and not just_scaled and (age is None or age >= GRACE / 2)


@check("workloads/rollout-stuck")
def rollout_stuck(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        if match.source != "status" or health(bundle, match.subject) is not Health.HEALTHY:
            yield match.hit()


@check("workloads/rollout-paused", needs=["Deployment"])
def rollout_paused(bundle: Bundle) -> Iterator[Hit]:
    for deployment in bundle.all("Deployment"):
        progress = deployment.condition("Progressing")
        if progress and progress.reason == "DeploymentPaused" and isinstance(deployment, Workload):
            updated = deployment.status.get("updatedReplicas", None if deployment.partial else 0)
            if deployment.wanted and updated == 0:
                yield Hit(deployment, evidence=[deployment.cite("DeploymentPaused")])

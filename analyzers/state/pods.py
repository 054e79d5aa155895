"""How far a pod's start has progressed, so that a pod that is only starting is not reported as a fault."""

from analyzers.state.health import flapping
from bundle.model import Bundle, Pod, Quote, Ref, dig

GRACE = 120  # Seconds for which a new pod may be unready before that counts as a fault.
PULL_REASONS = frozenset({"ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable"})
_NORMAL_START_REASONS = frozenset({"", "ContainerCreating", "PodInitializing"})
_GRACE_WITHOUT_WARNINGS = 300  # Seconds. A pod without warning events may be pulling a large image.


def waiting_reasons(pod: Pod) -> list[str]:
    """The reasons why the pod's containers wait, except for the normal steps of a start."""
    states = (status.current for status in pod.statuses)
    return [
        state.reason
        for state in states
        if state and state.state == "waiting" and state.reason not in _NORMAL_START_REASONS
    ]


def starting(bundle: Bundle, pod: Pod) -> bool:
    """Whether a pod is so new that it may be unready, and nothing in its status shows that it is stuck."""
    if waiting_reasons(pod) or pod.restarts > 1:
        return False
    if any("failed liveness probe" in event.message for event in bundle.events_about(pod.ref)):
        return False
    warned = any(event.warning for event in bundle.events_about(pod.ref))
    age = pod.last_restart_age(bundle.captured) if pod.restarts else None
    age = _age(bundle, pod) if age is None else age
    if age is None:
        return not warned and not pod.unschedulable
    if pod.phase == "Running":
        return age < GRACE or age < GRACE + _allowed_delay(pod)
    return age < (GRACE if warned or not pod.node else _GRACE_WITHOUT_WARNINGS)


def has_failed(pod: Pod) -> bool:
    """Whether a pod has failed permanently. A table shows no phase, only terminated containers and no restarts."""
    ended = all(status.current and status.current.state == "terminated" for status in pod.statuses)
    return pod.phase == "Failed" or (not pod.phase and not pod.restarts and bool(pod.statuses) and ended)


def is_starting(bundle: Bundle, ref: Ref | None) -> bool:
    """Whether `ref` is a pod for which `starting` is true."""
    pod = bundle.find(ref)
    return isinstance(pod, Pod) and not pod.is_intent and starting(bundle, pod)


def troubled_pods(bundle: Bundle) -> list[Pod]:
    """The pods that are down or keep restarting, except those being deleted. Call it through `bundle.derived`."""
    return [pod for pod in bundle.all(Pod) if (pod.failing or flapping(bundle, pod)) and not pod.deleting]


def cite_state(pod: Pod) -> Quote:
    return pod.cite(*waiting_reasons(pod), pod.shown.get("STATUS", ""), "ContainersNotReady")


def _age(bundle: Bundle, pod: Pod) -> float | None:
    """A pod's age. `describe` does not show the creation time, but a pod is at least as old as its events."""
    ages = [bundle.age(pod), *(event.first_age or event.age for event in bundle.events_about(pod.ref))]
    return max((age for age in ages if age is not None), default=None)


def _allowed_delay(pod: Pod) -> int:
    delays = (dig(container, "readinessProbe.initialDelaySeconds") for container in pod.containers)
    return max((delay for delay in delays if isinstance(delay, int)), default=0)

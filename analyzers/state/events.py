"""Decides whether the problem that an event reports is over."""

from analyzers.read.message import Recurrence
from analyzers.state.health import Health, health
from analyzers.state.repetition import still_repeats
from bundle.model import Bundle, Event, Pod, Ref

_SLACK = 60  # Seconds. Events and objects are not read at the same instant.
_EVENT_SLACK = 330  # A repeating event is written to the API server only every five minutes.
_LONG_SILENCE = 3 * _EVENT_SLACK
_SAME_TABLE_LINES = 10  # Lines. Events that name no subject and are this close are about the same object.

_BEFORE_CONTAINERS = frozenset(
    {"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "NetworkNotReady", "FailedMapVolume"}
)
_BEFORE_BINDING = frozenset({"FailedBinding", "ProvisioningFailed", "ExternalProvisioning", "VolumeMismatch"})
_STILL_CREATING = frozenset({"ContainerCreating", "PodInitializing", ""})


def event_is_over(bundle: Bundle, event: Event) -> bool:
    """Whether the bundle shows that the problem which an event reports has ended."""
    subject = bundle.find(event.subject)
    if isinstance(subject, Pod) and _reached_later_stage(subject, event):
        return True
    state = health(bundle, event.subject)
    if state is Health.UNKNOWN and _succeeded_since(bundle, event):
        return True
    # The sender listed the pods that matter. Events of another pod that stopped long ago are leftovers.
    about_pod = event.subject is not None and event.subject.kind == "Pod"
    state_is_known = subject is not None and state is not Health.UNKNOWN
    if (
        about_pod
        and not state_is_known
        and bundle.listed_anywhere("Pod")
        and events_stopped_long_ago(bundle, event.subject)
    ):
        return True
    if state is Health.HEALTHY and event.reason in _BEFORE_BINDING:
        return True
    if state is Health.HEALTHY:
        return event.count < 3 or not still_repeats(Recurrence(event.count, event.first_age, event.age), _EVENT_SLACK)
    return state is Health.GONE


def events_stopped_long_ago(bundle: Bundle, ref: Ref | None) -> bool:
    """Whether the events about a pod of unknown state stopped long before the latest event of the input.

    A pod that is still stuck repeats its events.
    """
    # A pod that appears only in `describe node` has an unknown state too.
    if ref is None or (bundle.find(ref) and health(bundle, ref) is not Health.UNKNOWN):
        return False
    ages = [event.age for event in bundle.events_about(ref) if event.age is not None]
    return bool(ages) and min(ages) > bundle.derived(_latest_event_age) + _LONG_SILENCE


def _latest_event_age(bundle: Bundle) -> float:
    return min((event.age for event in bundle.events if event.age is not None), default=0)


def _succeeded_since(bundle: Bundle, event: Event) -> bool:
    """For an object that is not in the input: whether a later event shows that it reached a later stage."""
    if event.reason == "FailedScheduling" and event.subject and event.age is not None:
        later = (other for other in bundle.events_about(event.subject) if (other.age or 0) < event.age)
        return any(other.reason in (*_BEFORE_CONTAINERS, "Scheduled", "Pulling", "Started") for other in later)
    if event.reason not in _BEFORE_CONTAINERS | _BEFORE_BINDING:
        return False
    success = bundle.derived(_latest_successes).get(event.subject)
    if success is None or (success.age or 0) > (event.age or 0):
        return False
    return event.subject is not None or 0 < success.sighting.line - event.sighting.line <= _SAME_TABLE_LINES


def _latest_successes(bundle: Bundle) -> dict[Ref | None, Event]:
    successes = bundle.events_with_reason("Started", "ProvisioningSucceeded")
    return {event.subject: event for event in sorted(successes, key=lambda event: -(event.age or 0))}


def _reached_later_stage(pod: Pod, event: Event) -> bool:
    """Whether a pod has passed the stage of its start (scheduling, mounting, pulling) that the event is about."""
    if pod.phase == "Succeeded":
        return True
    if event.reason == "FailedScheduling":
        return bool(pod.node) or pod.phase == "Running"
    if event.reason in _BEFORE_CONTAINERS:
        states = [status.current for status in pod.statuses if status.current]
        if any(state.state != "waiting" or state.reason not in _STILL_CREATING for state in states):
            return not still_repeats(Recurrence(event.count, event.first_age, event.age), _SLACK)
    if event.reason in ("Failed", "BackOff") and "pull" in event.message.lower():
        states = [status.current for status in pod.statuses if status.current]
        return bool(states) and all(state.state != "waiting" or state.reason == "CrashLoopBackOff" for state in states)
    return False

"""The state stage: which messages are current, and which workloads fail and since when. A ready pod can fail too."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from analyzers.catalog.error_kinds import Detail
from analyzers.catalog.platform import APPLICATION, layer_of
from analyzers.read.errors import Weight
from analyzers.read.message import Message, Reading, Recurrence
from analyzers.read.reading import reading_of
from analyzers.state.health import Health, health
from analyzers.state.pods import has_failed, starting, troubled_pods
from analyzers.state.timing import Timing, timing, writer_health
from analyzers.topology.calls import target_of
from bundle.model import Bundle, Pod, Ref, Workload

_MIN_REPEATS = 3
_JUST_NOW, _NEW_POD = 60, 3600  # Seconds.
#: Errors that make up this share of a log's lines are more than an occasional failed request.
_LARGE_SHARE = 0.15


@dataclass(frozen=True)
class Trouble:
    """A workload that fails now, according to its status or to the errors that its pods keep logging."""

    workload: Ref
    failing: Sequence[Pod]
    healthy: Sequence[Pod]
    errors: Sequence[Message]
    #: When the failure began, in seconds before the capture. It may have begun earlier than the input shows.
    onset: float | None


class States:
    def __init__(self, bundle: Bundle, reading: Reading) -> None:
        self._bundle, self._reading = bundle, reading
        self._error_timings: dict[Message, Timing] = {}
        # The lines of one fault may differ in their details, so they are judged together.
        self._faults: dict[Hashable, tuple[Message, Recurrence]] = {}
        for message in reading.messages:
            if message.pattern and message.run:
                latest, seen = self._faults.get(key := _fault_key(message), (message, None))
                newer = message if message.seen.last_position >= latest.seen.last_position else latest
                self._faults[key] = newer, seen.joined(message.lately) if seen else message.lately
        self._match_timings: dict[Hashable, Timing] = {}
        self._recoveries: dict[Hashable, int] = {}
        for notice in reading.notices:
            key = (notice.run, notice.pattern and notice.pattern.rule.id)
            self._recoveries[key] = max(self._recoveries.get(key, -1), notice.seen.last_position)

    def of_match(self, message: Message) -> Timing:
        """The timing of a message that a signature matched."""
        assert message.pattern is not None
        bundle, rule = self._bundle, message.pattern.rule
        if message.run is None:
            if rule.lasting and message.event:
                return Timing.OVER if message.subject and bundle.absent(message.subject) else Timing.STANDS
            return timing(bundle, message, message.seen, known=True)
        if (key := _fault_key(message)) not in self._match_timings:
            latest, seen = self._faults[key]
            if self._recoveries.get((message.run, rule.id), -1) > seen.last_position:
                self._match_timings[key] = Timing.OVER
            elif rule.lasting:
                self._match_timings[key] = (
                    Timing.OVER if health(bundle, message.subject) is Health.GONE else Timing.STANDS
                )
            else:
                self._match_timings[key] = timing(bundle, latest, seen, known=True)
        return self._match_timings[key]

    def of_error(self, message: Message) -> Timing:
        """The timing of any message, judged without the help of a rule."""
        if message not in self._error_timings:
            self._error_timings[message] = timing(self._bundle, message, message.lately, known=False)
        return self._error_timings[message]

    @cached_property
    def writers(self) -> Mapping[Ref | None, Sequence[Message]]:
        """The messages in logs, by workload or unit."""
        found: dict[Ref | None, list[Message]] = {}
        for message in self._reading.messages:
            if message.run:
                found.setdefault(message.subject and self._bundle.workload_of(message.subject), []).append(message)
        return found

    def current_errors(self, writer: Ref | None) -> list[Message]:
        messages = self.writers.get(writer, ())
        return [message for message in messages if self._is_current(message) and message.error.weight]

    def _is_current(self, message: Message) -> bool:
        last_lines = message.run and message.run.lines - message.seen.last_position <= _MIN_REPEATS
        return self.of_error(message) is not Timing.OVER or bool(
            last_lines and (message.seen.last_age or 0) < _JUST_NOW
        )

    def fails_ready_pod(self, message: Message) -> bool:
        """Whether this error makes a ready pod count as failing, because the pod logs it often until the capture."""
        seen, run = message.lately, message.run
        if run is None or message.source != "container" or seen.count < _MIN_REPEATS:
            return False
        if message.pattern and message.pattern.rule.role == "noise":
            return False
        share = seen.count / (run.lines - seen.first_position)
        if share < _LARGE_SHARE / 10 or self.of_error(message) is not Timing.REPEATS:
            return False
        if (error := message.error).tolerated or not error.weight:
            return False
        target = target_of(self._bundle, message) if error.kind.call else None
        if target and target.kind == "Service" and error.kind.detail >= Detail.WHERE:
            return True
        if layer_of(message.program) < APPLICATION and not error.kind.call:
            return False  # Platform controllers log the errors of the objects that they manage.
        # If an old pod has logged the error since the start of its log, the pod probably works despite the error.
        new = seen.first_position > 0 or (self._bundle.age(self._bundle.find(message.subject)) or _NEW_POD) < _NEW_POD
        return error.weight >= Weight.ERROR and share >= _LARGE_SHARE and (new or error.kind.detail >= Detail.WHERE)

    def began(self, message: Message) -> float | None:
        """The age at which a message first appeared. None unless the log ran for a while without it before that."""
        seen, run = message.seen, message.run
        if run is None or run.first_age is None or seen.first_age is None or run.log.source.previous:
            return None
        usual_interval = (seen.span or 0) / max(seen.count - 1, 1)
        steady = seen.count >= _MIN_REPEATS and writer_health(self._bundle, message) is Health.HEALTHY
        return seen.first_age if steady and run.first_age - seen.first_age > 3 * usual_interval else None

    @cached_property
    def troubles(self) -> Mapping[Ref, Trouble]:
        bundle = self._bundle
        errors: dict[Ref, list[Message]] = {}
        for message in self._reading.messages:
            if message.subject and message.source == "container" and self._is_part_of_failure(message):
                errors.setdefault(bundle.workload_of(message.subject), []).append(message)
        down = {pod.ref for pod in bundle.derived(troubled_pods) if not starting(bundle, pod)}
        workloads = dict.fromkeys(
            (*errors, *map(bundle.workload_of, sorted(down)), *_workloads_that_cannot_create_pods(bundle))
        )
        return {ref: self._trouble(ref, errors.get(ref, []), down) for ref in workloads}

    def _is_part_of_failure(self, message: Message) -> bool:
        if writer_health(self._bundle, message) is Health.FAILING:
            return self.of_error(message) in (Timing.DIED, Timing.REPEATS) and bool(message.error.weight)
        return self.fails_ready_pod(message)

    def _trouble(self, workload: Ref, errors: list[Message], down: set[Ref]) -> Trouble:
        bundle = self._bundle
        pods = [pod for pod in bundle.pods_by_workload.get(workload, ()) if not pod.deleting]
        with_errors = {message.subject for message in errors}
        failing = [pod for pod in pods if pod.ref in down or pod.ref in with_errors]
        healthy = [pod for pod in pods if pod.ready and pod.ref not in down and pod.ref not in with_errors]
        errors.sort(key=lambda message: (message.error.kind.detail < Detail.WHERE, -message.lately.count))
        ages = [_down_since(bundle, pod) for pod in failing if pod.ref in down]
        # A program may have an old error beside the new one, so only its leading error dates the failure.
        ages = ages or [message.lately.first_age for message in errors if message.error.kind is errors[0].error.kind]
        if not failing:
            sets = {workload, *(item.ref for item in bundle.derived(_replica_sets).get(workload, ()))}
            ages += (event.first_age for ref in sets for event in bundle.events_about(ref) if event.warning)
        return Trouble(workload, failing, healthy, errors, max((age for age in ages if age is not None), default=None))


def states_of(bundle: Bundle) -> States:
    return bundle.derived(assess)


def assess(bundle: Bundle) -> States:
    return States(bundle, reading_of(bundle))


def _fault_key(message: Message) -> Hashable:
    assert message.pattern is not None
    rule = message.pattern.rule
    return message.run, rule.id, message.subject, *map(message.captures.get, rule.group_by)


def _down_since(bundle: Bundle, pod: Pod) -> float | None:
    """The age at which a pod began to fail. A crashing pod is briefly ready, so its BackOff events count too."""
    ready = pod.condition("Ready")
    warned = (event.first_age for event in bundle.events_about(pod.ref) if event.reason == "BackOff")
    ages = [bundle.age(ready.since) if ready and ready.status == "False" and not has_failed(pod) else None, *warned]
    return max((age for age in ages if age is not None), default=bundle.age(pod))


def _workloads_that_cannot_create_pods(bundle: Bundle) -> Iterator[Ref]:
    for event in bundle.events_with_reason("FailedCreate"):
        if event.subject and health(bundle, event.subject) is Health.FAILING:
            yield bundle.workload_of(event.subject)


def _replica_sets(bundle: Bundle) -> dict[Ref, list[Workload]]:
    found: dict[Ref, list[Workload]] = {}
    for item in bundle.all(Workload):
        if item.kind == "ReplicaSet":
            found.setdefault(bundle.workload_of(item.ref), []).append(item)
    return found

"""The one place that decides whether a message is current or over."""

from enum import Enum

from analyzers.catalog.error_kinds import NO_REASON, Detail
from analyzers.read.endings import last_parsed
from analyzers.read.errors import Weight
from analyzers.read.message import Message, Recurrence, Run
from analyzers.state.aftermath import aftermath, ends_fatally, installer_succeeded
from analyzers.state.events import event_is_over
from analyzers.state.health import Health, health, stopped_on_request
from analyzers.state.repetition import LONGEST_INTERVAL, SHORTEST_SPAN, still_repeats, still_repeats_by_lines
from bundle.model import Bundle, Node, Pod, Ref

#: A text of up to this many lines was selected by a person, so its errors are what that person complains about. A
#: longer text is a whole log, which may hold unrelated errors.
EXCERPT_LINES = 80

_FEW_LOGS = 8
_LINE_BYTES = 200  # The usual length of a line.
_MIN_REPEATS_WITHOUT_TIMES = 10  # In a log without timestamps, fewer repeats may be a single burst at the start.
_SLACK = 60  # Seconds. Logs and objects are not read at the same instant.
_LONGEST_LAG, _LOGS_ENDING_TOGETHER = 600, 3
_RESTART_PAUSE = 12  # Seconds. The kubelet is restarted after 10.
_LAST_LINES = 10  # As many as `systemctl status` shows.
_FEW_LINES, _SOME_LINES, _MANY_LINES = 5, 20, 200  # Lines.
_LONG_SILENCE, _VERY_LONG_SILENCE = 600, 1800  # Seconds.


class Timing(Enum):
    #: The program exited with this message.
    DIED = "died"
    #: The message repeats until the end of its log.
    REPEATS = "repeats"
    #: The message is in a status, or nothing shows that the problem has ended.
    STANDS = "stands"
    OVER = "over"


def timing(bundle: Bundle, message: Message, seen: Recurrence, *, known: bool) -> Timing:
    """Decides whether a message is current or over.

    `seen` may combine several messages of one fault. `known` means that a rule matched the message; such a message
    needs more evidence to count as over.
    """
    if message.event:
        return Timing.OVER if event_is_over(bundle, message.event) else Timing.STANDS
    if message.run is None:
        return Timing.OVER if writer_health(bundle, message) is Health.HEALTHY and _is_pod(message) else Timing.STANDS
    match writer_health(bundle, message):
        case Health.GONE:
            return Timing.OVER
        case Health.HEALTHY:
            return _timing_for_healthy_writer(bundle, message, message.run, seen)
        case Health.FAILING:
            return _timing_for_failing_writer(bundle, message, message.run, seen)
        case Health.UNKNOWN:
            return _timing_for_unknown_writer(bundle, message, message.run, seen, known=known)


def is_excerpt(bundle: Bundle, run: Run) -> bool:
    return run.lines <= EXCERPT_LINES and bundle.format == "text" and len(bundle.logs) <= _FEW_LOGS


def is_short_input(bundle: Bundle) -> bool:
    """Whether the whole input is a few lines that someone selected. Call it through `bundle.derived`."""
    lines = sum(passage.last_line - passage.first_line + 1 for passage in bundle.passages)
    return (
        not bundle.listed("Pod")
        and lines <= 2 * EXCERPT_LINES
        and sum(log.size for log in bundle.logs) <= EXCERPT_LINES * _LINE_BYTES
    )


def is_collected_by_tool(bundle: Bundle) -> bool:
    """Whether a tool collected all the logs that it found, so that no person selected them."""
    return bundle.holds("Node") and (bool(bundle.collections) or len(bundle.logs) > _FEW_LOGS)


def writer_health(bundle: Bundle, message: Message) -> Health:
    """The health of the pod, workload or unit that a message belongs to."""
    subject = message.subject
    state = health(bundle, subject)
    if subject and state is Health.GONE and bundle.workload_of(subject) in bundle.derived(_crashing_without_log):
        return Health.FAILING
    if subject and state is Health.UNKNOWN and subject.kind not in ("Unit", "Node") and _seems_to_run(bundle, subject):
        return Health.HEALTHY
    if subject and state is Health.FAILING and message.source == "container" and subject.kind != "Pod":
        # The log names only a workload. Pods of that workload that never started cannot have written it.
        started = [pod for pod in bundle.pods_of(subject) if pod.phase == "Running" or pod.restarts]
        if started and all(health(bundle, pod.ref) is Health.HEALTHY for pod in started):
            return Health.HEALTHY
    return state


def _seems_to_run(bundle: Bundle, pod: Ref) -> bool:
    """Whether a pod without a status seems to run: all nodes are ready, and no current log ends in a fatal error.

    Some tools collect each container's log but no status.
    """
    if not is_collected_by_tool(bundle) or not all(node.ready for node in bundle.all(Node)):
        return False
    current = [log for log in bundle.logs_of(pod) if not log.source.previous]
    return bool(current) and not any(ends_fatally(bundle, log) for log in current)


def _is_pod(message: Message) -> bool:
    return message.subject is not None and message.subject.kind == "Pod"


def _lines_after(run: Run, seen: Recurrence) -> int:
    return run.lines - seen.last_position - 1


def _repeats(run: Run, seen: Recurrence, slack: float = _SLACK) -> bool:
    if seen.span is None or run.last_age is None:
        return still_repeats_by_lines(seen, run.lines)
    return still_repeats(seen, slack, run.last_age)


def _timing_for_healthy_writer(bundle: Bundle, message: Message, run: Run, seen: Recurrence) -> Timing:
    if run.log.source.previous:
        return Timing.OVER
    subject, after = message.subject, _lines_after(run, seen)
    lag = bundle.derived(_container_logs_lag) if subject and subject.kind not in ("Unit", "Node") else 0
    lag = max(lag, bundle.derived(_pasted_logs_end_age))
    # If the log continues after the error, it shows exactly how long the error has been absent.
    if _repeats(run, seen, SHORTEST_SPAN if after > 2 else _SLACK) and (
        seen.count >= _MIN_REPEATS_WITHOUT_TIMES
        if seen.span is None
        else still_repeats(seen, _SLACK, lag, backs_off=after <= 2 and message.source == "node")
    ):
        return Timing.REPEATS
    at_the_end = after < _LAST_LINES and (seen.last_age or 0) < LONGEST_INTERVAL
    if (
        at_the_end
        and message.source == "container"
        and is_excerpt(bundle, run)
        and not aftermath(bundle, message).succeeded
    ):
        return Timing.STANDS
    return Timing.STANDS if at_the_end and _status_may_hide_fault(bundle, subject) else Timing.OVER


def _timing_for_failing_writer(bundle: Bundle, message: Message, run: Run, seen: Recurrence) -> Timing:
    if _ended_before_a_stop(bundle, message.subject, seen):
        return Timing.OVER
    if _lines_after(run, seen) < _MANY_LINES and aftermath(bundle, message).died_of_it:
        return Timing.DIED
    if _repeats(run, seen):
        return Timing.REPEATS
    # An error that was logged once may still apply. An error that repeated and then stopped is resolved.
    retried = seen.count > 2 and (seen.span or 0) >= SHORTEST_SPAN
    resolved = retried and _silence(run, seen) > _LONG_SILENCE and _lines_after(run, seen) >= _SOME_LINES
    return Timing.OVER if resolved else Timing.STANDS


def _timing_for_unknown_writer(bundle: Bundle, message: Message, run: Run, seen: Recurrence, *, known: bool) -> Timing:
    if (succeeded_overall := installer_succeeded(bundle, message)) is not None and (
        succeeded_overall or not message.error.tolerated
    ):
        return Timing.OVER if succeeded_overall else Timing.DIED
    # The kubelet repeats a pod's error at least every five minutes.
    longest_silence = _LONG_SILENCE if message.unit else _VERY_LONG_SILENCE if not known else None
    from_tool = is_collected_by_tool(bundle) and message.source != "unknown"
    if longest_silence and from_tool and (seen.last_age or 0) - bundle.derived(_pasted_logs_end_age) > longest_silence:
        return Timing.OVER
    return _timing_from_later_lines(bundle, message, run, seen, known=known)


def _timing_from_later_lines(bundle: Bundle, message: Message, run: Run, seen: Recurrence, *, known: bool) -> Timing:
    repeats, after = _repeats(run, seen), _lines_after(run, seen)
    if repeats and after >= _MANY_LINES and message.error.weight is Weight.FATAL:
        # Each of these errors ended a run, so the error is over if the last run got much further.
        repeats = still_repeats_by_lines(seen, run.lines)
    if after >= _MANY_LINES and not message.entry:
        return Timing.REPEATS if repeats else Timing.OVER
    afterwards = aftermath(bundle, message)
    if afterwards.died_of_it:
        return Timing.DIED
    if afterwards.rerun or (afterwards.stopping and not known and not repeats):
        return Timing.OVER
    lines = _MANY_LINES if afterwards.lines is None else afterwards.lines
    if repeats and not (afterwards.succeeded and not _repeats(run, seen, 0)):
        return Timing.REPEATS
    if _has_started_since(bundle, message, seen):
        return Timing.OVER
    if afterwards.run_died and lines < _MANY_LINES:
        return Timing.STANDS
    silence = _silence(run, seen)
    # A program retries a failed call. If it then logs for a while without that error, the call has succeeded.
    call = message.error.kind.detail <= Detail.WHERE and (message.error.kind.call or message.error.kind is NO_REASON)
    if silence > _SLACK and afterwards.quiet >= (_FEW_LINES if call else _SOME_LINES) and (call or not known):
        return Timing.OVER
    if known:
        recovered = (afterwards.succeeded and (lines >= _SOME_LINES or silence > _SLACK)) or (
            lines >= _SOME_LINES and silence > _LONG_SILENCE
        )
    else:
        recovered = (
            afterwards.succeeded
            or (lines >= _SOME_LINES and silence > 0)
            or (run.lines > EXCERPT_LINES and (lines >= _SOME_LINES or (lines > 2 and silence > _LONG_SILENCE)))
        )
    return Timing.OVER if recovered or lines >= _MANY_LINES else Timing.STANDS


def _has_started_since(bundle: Bundle, message: Message, seen: Recurrence) -> bool:
    pod = bundle.find(message.subject)
    states = [status.current for status in pod.statuses if not status.init] if isinstance(pod, Pod) else []
    running = bool(states) and all(state and state.state == "running" for state in states)
    return running and (seen.span or 0) < _SLACK


def _silence(run: Run, seen: Recurrence) -> float:
    return 0 if seen.last_age is None or run.last_age is None else seen.last_age - run.last_age


def _crashing_without_log(bundle: Bundle) -> set[Ref]:
    """The workloads that have crashing pods, and no log for any of those pods.

    A person may save one pod's log, and list the pods after that pod was replaced by another that fails too.
    """
    crashing: dict[Ref, bool] = {}
    for pod in bundle.all(Pod):
        if pod.restarts and health(bundle, pod.ref) is Health.FAILING:
            workload = bundle.workload_of(pod.ref)
            crashing[workload] = crashing.get(workload, False) or bool(bundle.logs_of(pod.ref))
    return {workload for workload, has_log in crashing.items() if not has_log}


def _container_logs_lag(bundle: Bundle) -> float:
    """How many seconds before the capture the container logs were saved.

    A person who collects files by hand may save the logs minutes before the last file. All logs then end together.
    """
    if not any(pod.partial for pod in bundle.all(Pod)[:1]):
        return 0
    times = (
        parsed.line.time
        for log in bundle.logs
        if log.source.kind == "container"
        for parsed in last_parsed(bundle, log, 1)
    )
    newest = sorted(age for time in times if (age := bundle.age(time)) is not None)[:_LOGS_ENDING_TOGETHER]
    together = len(newest) == _LOGS_ENDING_TOGETHER and newest[-1] - newest[0] <= _SLACK
    return newest[0] if together and newest[0] <= _LONGEST_LAG else 0


def _pasted_logs_end_age(bundle: Bundle) -> float:
    """The age of the last line in the cluster's logs, if the input is the pasted output of a collection tool.

    The tool's own log in the same text may use another time zone, so the captured time is not reliable.
    """
    logs = [log for log in bundle.logs if log.source.kind in ("container", "unit")]
    ends = (
        (parsed.line.time for log in logs for parsed in last_parsed(bundle, log, 1))
        if bundle.format == "text" and is_collected_by_tool(bundle)
        else ()
    )
    return min((age for time in ends if (age := bundle.age(time)) is not None), default=0)


def _ended_before_a_stop(bundle: Bundle, subject: Ref | None, seen: Recurrence) -> bool:
    """Whether the message ended before someone stopped the unit, so that it is not why the unit is down."""
    unit = bundle.unit(subject.name, subject.node) if subject and subject.kind == "Unit" else None
    if unit is None or seen.last_age is None or not stopped_on_request(bundle, unit):
        return False
    return seen.last_age - (unit.age or 0) > _RESTART_PAUSE


def _status_may_hide_fault(bundle: Bundle, subject: Ref | None) -> bool:
    """Whether a healthy status may hide a fault.

    A unit may be running while it retries for ever. A pasted node may be Ready while its kernel drops packets.
    """
    if subject and subject.kind == "Unit":
        return health(bundle, Ref("Node", "", subject.node)) is not Health.HEALTHY
    item = bundle.find(subject) if subject and subject.kind == "Node" else None
    return bool(item and item.partial) and not is_collected_by_tool(bundle)

"""The error detector: picks each program's most important current error, and explains it by its kind and target."""

import re
from collections.abc import Iterator, Sequence

from analyzers.budget import EXPLAINED, budget_of
from analyzers.catalog.error_kinds import OTHER, Detail
from analyzers.catalog.hit import Hit
from analyzers.catalog.platform import APPLICATION, layer_of
from analyzers.observe.error_facts import error_hit
from analyzers.observe.faults import Fault
from analyzers.observe.unrecognized import unrecognized_hits
from analyzers.read.errors import Weight
from analyzers.read.message import Message, Place, place_of
from analyzers.read.reading import reading_of
from analyzers.read.targets import component_in
from analyzers.state.assessment import states_of
from analyzers.state.health import Health, health
from analyzers.state.pods import is_starting
from analyzers.state.timing import (
    EXCERPT_LINES,
    Timing,
    is_collected_by_tool,
    is_excerpt,
    is_short_input,
    writer_health,
)
from bundle.model import Bundle, Ref
from bundle.model.lines import parse_line

#: A rule that shows only these conditions reports that something failed, but not why.
_OUTCOME_CONDITIONS = frozenset(
    {"install-failing", "container-crashing", "probe-failing", "pod-not-ready", "workload-unavailable"}
    | {"unit-failing", "kubelet-down", "server-restarted", "resource-failing", "pod-not-starting", "runtime-down"}
    | {"pods-not-created", "mount-failing", "claim-unbound", "image-pull-failing", "pod-unschedulable"}
)
_NO_ANSWER = ("api-unreachable",), "undetermined"
_PACKETS_DROPPED = re.compile(r"dial tcp \S+ (?:i/o timeout|connect: (?:connection timed out|no route to host))")
_LINES_BEFORE_EXIT = 8  # Lines before a program's end in which it may have given the reason.
_LAST_LINES, _MUCH_LATER = 9, 100
_MIN_REPEATS = 5
_LONG_WAIT = 600  # Seconds
_WRAPPER_LENGTH, _SENTENCE_WORDS = 30, 5  # The first counts characters, the second words.
_MOST_EVENTS = 20  # Only this many of one subject's events are examined, the most frequent first.


def error_hits(bundle: Bundle, known: Sequence[Fault]) -> Iterator[tuple[str, Hit]]:
    explained = _Explained(known)
    states = states_of(bundle)
    messages = reading_of(bundle).messages
    current: dict[Ref | None, list[Message]] = {}
    for message in messages:
        over = message.pattern and states.of_match(message) is Timing.OVER
        if not over and states.of_error(message) is not Timing.OVER and not explained.has(message):
            current.setdefault(_writer_of(bundle, message), []).append(message)
    reported: set[Place] = set()
    for writer in budget_of(bundle).take(EXPLAINED, current, "errors"):
        for message in _main_errors(bundle, current[writer], explained.faults_of(writer)):
            same = (other for other in current[writer] if other.run and other.error.root == message.error.root)
            reported.update(place for other in (message, *same) for place in other.places)
            yield f"errors/{message.error.kind.name}", error_hit(bundle, message)
    rest = [
        item for item in messages if not item.pattern and not explained.has(item) and reported.isdisjoint(item.places)
    ]
    yield from unrecognized_hits(bundle, rest)


def _reports_only_outcome(fault: Fault) -> bool:
    rule = fault.rule
    return rule.generic and rule.confidence == "undetermined" and _OUTCOME_CONDITIONS.issuperset(rule.shows)


class _Explained:
    """The lines and subjects that the rules have already explained."""

    def __init__(self, known: Sequence[Fault]) -> None:
        self._lines: set[Place] = set()
        self._faults: dict[Ref | None, list[Fault]] = {}
        self._outcomes: set[Place] = set()
        for fault in known:
            vague = _reports_only_outcome(fault) or (fault.rule.shows, fault.rule.confidence) == _NO_ANSWER
            lines = (line for hit in fault.hits if hit.match for line in hit.match.evidence[0].sightings[:1])
            (self._outcomes if vague and fault.severity != "info" else self._lines).update(map(place_of, lines))
            for place in fault.places if fault.severity != "info" else ():
                self._faults.setdefault(place, []).append(fault)

    def has(self, message: Message) -> bool:
        """Whether a rule has explained this message.

        A rule may match a line and then drop it, or report only its outcome. Such a line is still an unexplained error.
        """
        if not self._lines.isdisjoint(message.places):
            return True
        if message.pattern is None:
            return False
        if message.pattern.rule.role == "noise" or not (message.run or message.places[0] in self._outcomes):
            return True
        return message.error.kind.detail < (Detail.LITTLE if _is_undetermined(message) else Detail.WHERE)

    def faults_of(self, writer: Ref | None) -> list[Fault]:
        return self._faults.get(writer, [])


def _writer_of(bundle: Bundle, message: Message) -> Ref | None:
    """The workload or unit that an error is counted against."""
    if message.unit and health(bundle, message.subject) is not Health.FAILING:
        return message.unit
    return message.subject and bundle.workload_of(message.subject)


def _main_errors(bundle: Bundle, messages: Sequence[Message], reported: Sequence[Fault]) -> Iterator[Message]:
    """The most important error, and errors of the same kind in the workload's other pods.

    Yields nothing if a rule already explains the failure better.
    """
    logged = [message for message in messages if message.run]
    others = sorted((message for message in messages if not message.run), key=lambda message: -message.seen.count)
    harmful = [message for message in (*logged, *others[:_MOST_EVENTS]) if _is_harmful(bundle, message)]
    if not harmful:
        return
    states = states_of(bundle)
    ends = {m.run: m.seen.last_position for m in sorted(harmful, key=_position) if states.of_error(m) is Timing.DIED}

    def exit_certainty(message: Message) -> int:
        """How certain it is that this error ended a run, from 0 to 5."""
        detail, end = message.error.kind.detail, ends.get(message.run)
        if states.of_error(message) is Timing.DIED:
            return 5 if detail >= Detail.WHERE else 3 if detail else 1
        if (
            end is not None
            and 0 < end - message.seen.last_position <= _LINES_BEFORE_EXIT
            and message.error.weight >= Weight.ERROR
        ):
            return 4 if detail >= Detail.WHERE else 2 if detail else 0
        return 0

    def importance(message: Message) -> tuple[object, ...]:
        error, repeats = message.error, states.of_error(message) is Timing.REPEATS
        detail = min(error.kind.detail, Detail.WHY) - 0.5 * (error.kind is OTHER)
        often = message.lately.count.bit_length() if repeats else 0
        return (
            exit_certainty(message),
            detail > 0,
            error.weight >= Weight.ERROR,
            (repeats or message.lately.count >= _MIN_REPEATS) and detail > 0,
            detail,
            often,
            _position(message),
        )

    best = max(harmful, key=importance)
    if _adds_to(reported, best, exit_certainty(best)) or _shows_dropped_packets(bundle, reported, best):
        alike = (m for m in harmful if m.error.kind is best.error.kind and m.subject != best.subject)
        yield from (best, *{message.subject: message for message in alike}.values())


def _shows_dropped_packets(bundle: Bundle, reported: Sequence[Fault], message: Message) -> bool:
    """Whether the error shows dropped packets, while the rules report only that a server does not answer."""
    vague = all(fault.rule.generic and fault.confidence == "undetermined" for fault in reported)
    return vague and bundle.derived(is_short_input) and bool(_PACKETS_DROPPED.search(message.error.text))


def _position(message: Message) -> int:
    return message.seen.last_position


def _adds_to(reported: Sequence[Fault], message: Message, exit_certainty: int) -> bool:
    """Whether an error adds information to the faults that rules already found in the same program."""
    kind = message.error.kind
    if all(map(_reports_only_outcome, reported)):
        if _is_undetermined(message):
            return kind.detail >= Detail.WHY or (kind.detail == Detail.LITTLE and _has_detail_beyond_pattern(message))
        if kind.detail == Detail.NOTHING:
            return not reported or (exit_certainty > 0 and bool(component_in(message.error.text)))
        return not reported or (kind is not OTHER and (exit_certainty > 0 or kind.detail > Detail.LITTLE))
    specific = [fault for fault in reported if not fault.rule.generic]
    if not specific:
        return exit_certainty >= 4 and kind.detail >= Detail.WHY
    # If the program ran on long after the errors that rules matched, those errors are not why it exited.
    return exit_certainty == 5 and kind.detail >= Detail.WHY and all(_long_before(fault, message) for fault in specific)


def _has_detail_beyond_pattern(message: Message) -> bool:
    """Whether an error has more information after the words that a rule's pattern matched."""
    root = message.error.root
    if message.pattern and root in message.pattern.text:
        return False  # The pattern contains these words, so the rule already covers them.
    found = message.pattern.search(message.error.text) if message.pattern else None
    behind = found is not None and message.error.text.rfind(root[:40]) > found.start() + _WRAPPER_LENGTH
    own = behind and len(root.rpartition("desc = ")[2].split()) >= _SENTENCE_WORDS
    return own or message.error.kind is not OTHER


def _is_undetermined(message: Message) -> bool:
    return bool(message.pattern and message.pattern.rule.generic and message.pattern.rule.confidence == "undetermined")


def _long_before(fault: Fault, message: Message) -> bool:
    path, line = message.places[0]
    cited = [(hit.match, place_of(hit.match.evidence[0].sightings[0])) for hit in fault.hits if hit.match]
    return bool(cited) and all(
        match.timing == "stands" and at[0] == path and abs(line - at[1]) > _MUCH_LATER for match, at in cited
    )


def _is_harmful(bundle: Bundle, message: Message) -> bool:
    """Whether a current error is a fault. Most programs that work log some errors all the time."""
    states, status = states_of(bundle), writer_health(bundle, message)
    if status is Health.HEALTHY:
        selected = message.run and is_excerpt(bundle, message.run) and message.error.kind.detail >= Detail.WHERE
        return states.fails_ready_pod(message) or bool(
            selected and message.error.weight >= Weight.ERROR and not message.error.tolerated
        )
    error, timing = message.error, states.of_error(message)
    if not error.weight or (error.tolerated and not message.pattern) or is_starting(bundle, message.subject):
        return False
    if message.run is None:
        if status is Health.UNKNOWN:
            return not bundle.holds("Pod") or message.seen.count >= _MIN_REPEATS or error.kind.detail >= Detail.WHERE
        return error.kind is not OTHER or bool(message.pattern)
    if status is Health.UNKNOWN and is_collected_by_tool(bundle) and message.source == "node":
        # A node's journal holds the lines of every script and daemon. Only Kubernetes' programs count for the cluster.
        informative = timing is Timing.DIED or (timing is Timing.REPEATS and error.kind.detail >= Detail.WHERE)
        return layer_of(message.program) < APPLICATION and informative and error.weight >= Weight.ERROR
    if timing is Timing.DIED or (message.source == "unknown" and is_collected_by_tool(bundle)):
        return timing is Timing.DIED
    repeats = timing is Timing.REPEATS
    after = message.run.lines - message.seen.last_position - 1 - len(message.entry)
    if status is Health.FAILING:
        return (repeats or after < _LAST_LINES) and (error.weight >= Weight.ERROR or error.kind.detail >= Detail.WHERE)
    if error.weight >= Weight.ERROR:
        # Healthy programs sometimes log a vague error. A single such error counts only at the end of an excerpt.
        isolated = (
            error.kind.detail <= Detail.LITTLE
            and message.seen.count == 1
            and not message.entry
            and bool(parse_line(message.text).level)
        )
        return not isolated or (message.run.lines <= EXCERPT_LINES and after < _LAST_LINES)
    # The program logs the line only as a warning. A warning counts if it keeps repeating, or if it is a failed call in
    # an excerpt that a person selected.
    selected = bundle.derived(is_short_input)
    has_no_level = not parse_line(message.text).level
    often = repeats and message.lately.count >= _MIN_REPEATS
    if selected and (often or (has_no_level and (after < _LAST_LINES or error.kind.detail >= Detail.WHERE))):
        return True
    waits = often and (message.lately.span or 0) >= _LONG_WAIT and "waiting for" in error.text.lower()
    return waits or (error.kind.detail >= Detail.WHERE and error.kind.call and (often or selected))

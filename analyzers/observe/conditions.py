"""The condition detector: finds objects of any kind whose own status reports a failure."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit
from analyzers.observe.error_facts import shortened
from analyzers.observe.faults import Fault
from analyzers.observe.volumes import full_volumes
from analyzers.read.conditions import is_good
from analyzers.read.errors import parse_error
from analyzers.read.statuses import error_fields
from analyzers.read.targets import addresses_in
from analyzers.topology.edits import edits_of
from analyzers.topology.graph import needs, owned_by
from bundle.model import Bundle, Condition, Object, Ref, Workload
from bundle.redact import Masker

# The checks on pods and workloads cover these kinds. ComponentStatus has been wrong on healthy clusters since 1.19.
_SKIPPED_KINDS = frozenset({"Pod", "ComponentStatus", "Event", "Secret", "ConfigMap", "Endpoints", *Workload.KINDS})
_SUMMARY_CONDITIONS = (
    "Ready",
    "Available",
    "Healthy",
    "Degraded",
    "Synced",
    "Reconciled",
    "Stalled",
    "Failed",
    "Succeeded",
)
_INTENDED_REASON = re.compile(
    r"(?i)disabled|not ?(?:required|needed|enabled|configured|applicable)|suspend|paus|unmanaged|stopped"
    r"|completed|asexpected|removed"
)
_IN_PROGRESS_REASON = re.compile(
    r"(?i)^$|pending|creating|progress|initiali[sz]|provisioning|reconciling|updating|starting|waiting|issuing|deploying"
)
_BAD_PHASE = re.compile(
    r"(?i)\w*(?:failed|failure|error|degraded|faulted|unhealthy|invalid)|lost|red|broken|health_err"
)
_PHASE_KEYS = ("phase", "state", "status", "health")
_RECONCILE_TIME = 300  # Seconds that a controller may work on an object before the delay counts as a fault.
_HISTORY_AGE = 86_400  # Seconds. A run or a backup that failed longer ago than this is history, not a fault.


def condition_hits(bundle: Bundle, known: Sequence[Fault]) -> Iterator[tuple[str, Hit]]:
    reported: set[Ref | None] = {
        ref for fault in known if not fault.history for ref in fault.subjects[:1] if fault.rule.role != "noise"
    }
    reported |= {
        hit.match.subject for fault in known for hit in fault.hits if hit.match and hit.match.source == "status"
    }
    yield from full_volumes(bundle)
    for kind in bundle.kinds:
        for item in bundle.all(kind) if kind.partition(".")[0] not in _SKIPPED_KINDS or kind.count(".") > 1 else ():
            if item.ref not in reported and not item.is_intent and not item.deleting and item.status:
                yield from _hits_for_object(bundle, item)


def _hits_for_object(bundle: Bundle, item: Object) -> Iterator[tuple[str, Hit]]:
    if bad := _failing_condition(bundle, item) or _failing_phase(item):
        since = bundle.age(bad.since)
        message = bundle.derived(Masker).text(bad.message, *item.sightings)
        error = parse_error([message], "error")
        ended = bad.type in ("Succeeded", "Failed", "phase") and (since or bundle.age(item) or 0) > _HISTORY_AGE
        hit = Hit(
            item,
            evidence=[item.cite(bad.message, bad.reason, bad.status)],
            first_age=since,
            recovered=ended,
            confidence=None if bad.message or bad.reason else "undetermined",
            depends_on=[*needs(bundle, item.ref, "uses"), *owned_by(bundle, item.ref)],
            addresses=addresses_in(bad.message) if error.kind.call else (),
            condition=f"{bad.type}={bad.status}" if bad.status else bad.type,
            reason=bad.reason,
            why=shortened(error.root or bad.reason, 110),
            message=message,
            kind_of_object=f"{item.kind}.{item.ref.group}".rstrip(".").lower(),
            well=_healthy_peer_sentence(bundle, item),
        )
        yield "condition/failing", hit
    elif _is_unobserved(bundle, item):
        yield "condition/not-observed", Hit(item, evidence=[item.cite("observedGeneration")])


def _failing_condition(bundle: Bundle, item: Object) -> Condition | None:
    """The failing condition that best explains an object's failure.

    If the object has summary conditions such as Ready, one of those must fail. The other conditions only add detail.
    """
    conditions = item.conditions
    bad = [condition for condition in conditions if is_good(condition) is False]
    summaries = [condition for condition in conditions if condition.type in _SUMMARY_CONDITIONS]
    if summaries and item.kind != "Node" and not any(condition in bad for condition in summaries):
        return None
    if any(_INTENDED_REASON.search(condition.reason) for condition in bad if condition in summaries or not summaries):
        return None
    age = bundle.age(item)
    lasting = (
        condition
        for condition in bad
        if not _IN_PROGRESS_REASON.search(condition.reason)
        or (bundle.age(condition.since) or age or _RECONCILE_TIME) >= _RECONCILE_TIME
    )
    return max(lasting, key=_informativeness, default=None)


def _informativeness(condition: Condition) -> tuple[int, bool]:
    return parse_error(
        [condition.message]
    ).kind.detail if condition.message else -1, condition.type in _SUMMARY_CONDITIONS


def _failing_phase(item: Object) -> Condition | None:
    status = item.status
    errors = error_fields(status)
    for key in _PHASE_KEYS:
        if isinstance(phase := status.get(key), str) and _BAD_PHASE.fullmatch(phase):
            message_text = next((text for text in (*errors, status.get("message")) if isinstance(text, str)), "")
            return Condition(key, phase, str(status.get("reason") or ""), message_text)
    unexplained = errors and not item.conditions and not any(key in status for key in _PHASE_KEYS)
    return Condition("error", "", "", errors[0]) if unexplained else None


def _is_unobserved(bundle: Bundle, item: Object) -> bool:
    """Whether the object's controller has not processed its latest spec, although it has had enough time."""
    seen = item.status.get("observedGeneration")
    if (
        not isinstance(seen, int)
        or not isinstance(wanted := item.get("metadata.generation"), int)
        or not 0 < seen < wanted
    ):
        return False
    ages = [bundle.age(edit.time) or 0 for edit in edits_of(item)]
    return bool(ages) and _RECONCILE_TIME / 5 < min(ages) < _HISTORY_AGE


def _healthy_peer_sentence(bundle: Bundle, item: Object) -> str:
    peers = bundle.all(f"{item.kind}.{item.ref.group}".rstrip("."))
    nearby = (peer for peer in peers if peer.namespace == item.namespace and peer is not item)
    healthy = next((peer for peer in nearby if peer.conditions and all(map(is_good, peer.conditions))), None)
    return f"{healthy.kind} {healthy.name} is healthy, so the controller for this kind works." if healthy else ""

"""Turns the scheduler's messages into hits. Only the check for a message's main reason reports a hit."""

from collections.abc import Iterator, Sequence
from typing import Any

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.scheduling.message import other_reasons, reasons_in
from analyzers.rules.scheduling.verdict import Verdict, verdict
from analyzers.topology.specs import cite_spec
from bundle.model import Bundle, Node, Pod, Quote

_JUST_CREATED = 10  # Seconds. A new pod may wait this long for its claim, or for an old pod to stop.
_SCALE_UP_SECONDS = 600
MOST_NODES = 10


def with_main_reason(bundle: Bundle, matches: Sequence[Match], *kinds: str) -> Iterator[tuple[Match, Verdict]]:
    for match in matches:
        found = verdict(bundle, match.subject, match.text)
        if found.kind in kinds:
            yield match, found


def pending_hit(
    bundle: Bundle, match: Match, found: Verdict, *leading: Node, proof: Sequence[Quote] = (), **facts: Any
) -> Hit:
    # The subject must be a pod. The scheduler that logged the line is not the cause.
    return Hit(
        *leading,
        match.subject if match.subject and match.subject.kind == "Pod" else None,
        evidence=[*match.evidence[:1], *proof],
        count=match.count,
        first_age=match.first_age,
        last_age=match.last_age,
        recovered=match.recovered or _superseded(bundle, match, found),
        severity="info" if _is_normal_wait(bundle, match) else None,
        confidence="confirmed" if found.proven else None,
        others=other_reasons(match.text, found.kind),
        **facts,
    )


def _pod(bundle: Bundle, match: Match) -> Pod | None:
    pod = bundle.find(match.subject)
    return pod if isinstance(pod, Pod) else None


def _superseded(bundle: Bundle, match: Match, found: Verdict) -> bool:
    """Whether the pod was scheduled after this message, or a later message gives another reason."""
    pod = _pod(bundle, match)
    if pod and (pod.node or pod.statuses):
        return True
    unschedulable = pod.unschedulable if pod else None
    if pod and unschedulable and reasons_in(unschedulable.message):
        return verdict(bundle, pod.ref, unschedulable.message).kind != found.kind
    if match.subject is None or match.last_age is None:
        return False
    later = [
        event for event in bundle.events_about(match.subject) if event.age is not None and event.age <= match.last_age
    ]
    if not unschedulable and any(event.reason in ("Scheduled", "Pulled", "Started") for event in later):
        return True
    newest = min((event for event in later[::-1] if reasons_in(event.message)), key=lambda e: e.age or 0, default=None)
    return newest is not None and verdict(bundle, match.subject, newest.message).kind != found.kind


def _is_normal_wait(bundle: Bundle, match: Match) -> bool:
    pod = _pod(bundle, match)
    age = bundle.age(pod)
    if pod is None or age is None:
        return False
    node_coming = any(event.reason in ("TriggeredScaleUp", "Nominated") for event in bundle.events_about(pod.ref))
    return age < (_SCALE_UP_SECONDS if node_coming else _JUST_CREATED)


def spec_proof(bundle: Bundle, match: Match, key: str, *needles: str) -> list[Quote]:
    pod = _pod(bundle, match)
    return [cite_spec(bundle, pod, key, *needles)] if pod else []


def node_names(nodes: Sequence[Node]) -> str:
    names = ", ".join(node.name for node in nodes[:3])
    return f"{names} and {len(nodes) - 3} more" if len(nodes) > 3 else names


@check("scheduling/preempted")
def preempted(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """Preemption is routine in a cluster. In a paste without pods, it is probably what the user asks about."""
    return (match.hit(severity=None if bundle.holds("Pod") else "warning") for match in matches)


@check("scheduling/unschedulable")
def unschedulable(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, "unknown"):
        yield pending_hit(bundle, match, found, reason=match.captures.get("reason"))

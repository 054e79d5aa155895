"""Computes each finding's confidence. A rule's own value is the highest that its finding can have."""

from collections import Counter
from collections.abc import Sequence

from analyzers.budget import budget_of
from analyzers.catalog.platform import is_one_of
from analyzers.explain.impact import subjects_are_healthy
from analyzers.observe.faults import Fault
from bundle.model import Bundle

#: These conditions prove a failure, but their cause is somewhere else.
_SYMPTOMS = frozenset({"connection-failing", "dns-failing", "pod-evicted", "api-unreachable"})


def adjust_confidence(bundle: Bundle, faults: Sequence[Fault]) -> None:
    """Lowers `confirmed` to `likely` if the evidence is indirect, another cause competes, or a bound was reached."""
    roots = [fault for fault in faults if not fault.causes and fault.severity != "info" and not fault.rule.generic]
    roots_at = Counter(fault.place for fault in roots if fault.rule.known)
    rivals = {cause for fault in faults if len(fault.causes) > 1 for cause in fault.causes}
    limited = bool(budget_of(bundle).gaps)
    for fault in faults:
        if fault.confidence == "confirmed":
            has_rival = fault in rivals or (not fault.causes and roots_at[fault.place] > 1)
            if limited or has_rival or not _has_direct_evidence(fault):
                fault.confidence = "likely"


def _has_direct_evidence(fault: Fault) -> bool:
    if _SYMPTOMS.intersection(fault.rule.shows) or fault.rule.generic:
        return False
    if fault.context and fault.context.subjects[0] != fault.subjects[0]:
        return False  # Another object changed just before the failure, and that change may be the cause.
    if all(hit.match and hit.match.source in ("node", "container") for hit in fault.hits) and subjects_are_healthy(
        fault
    ):
        return False  # The error did occur, but nothing shows that it causes a failure.
    logged = [hit.match for hit in fault.hits if hit.match and hit.match.source == "container"]
    if fault.rule.program and len(logged) == len(fault.hits):
        return any(is_one_of(match.program, fault.rule.program) for match in logged)
    return True

"""Orders faults so that the first is the one to fix first."""

from collections.abc import Sequence
from functools import cache

from analyzers.explain.relate import descendants
from analyzers.observe.faults import CONFIDENCES, SEVERITIES, Fault
from analyzers.state.health import Health, health

_URGENCY = ("died", "repeats", "stands", "over")


def rank(faults: Sequence[Fault]) -> list[Fault]:
    """Orders the faults: each cause is followed by its effects, and noise comes last."""
    all_effects = descendants(faults)
    effects: dict[Fault, list[Fault]] = {fault: [] for fault in faults}
    for fault in faults:
        for cause in fault.causes:
            effects[cause].append(fault)
    vague = _with_a_specific_cause_nearby([fault for fault in faults if not fault.causes and fault.severity != "info"])

    @cache
    def order(fault: Fault) -> tuple[object, ...]:
        chain = (fault, *all_effects[fault])
        return (
            _reasons_to_rank_last(fault, chain),
            SEVERITIES.index(
                "warning" if fault in vague else min((item.severity for item in chain), key=SEVERITIES.index)
            ),
            fault.rule.generic,
            -_explained_count(fault, all_effects[fault]),
            CONFIDENCES.index(
                min((hit.confidence or fault.rule.confidence for hit in fault.hits), key=CONFIDENCES.index)
            ),
            min(_URGENCY.index(hit.match.timing if hit.match else "stands") for item in chain for hit in item.hits),
            -sum(hit.count for hit in fault.hits).bit_length(),
            fault.layer,
            fault.rule.detector,
            # The rule id comes before the fault id, which hashes names. Renaming an object must not change the order.
            fault.rule.id,
            fault.id,
        )

    ordered: dict[Fault, None] = {}
    pending = sorted((fault for fault in faults if not fault.causes), key=order, reverse=True)
    while pending:
        if (fault := pending.pop()) not in ordered:
            ordered[fault] = None
            pending += sorted(effects[fault], key=order, reverse=True)
    return list(ordered)


def _reasons_to_rank_last(fault: Fault, chain: Sequence[Fault]) -> tuple[bool, ...]:
    """The reasons to rank a finding after all real causes, the most important reason first."""
    harmless = all(item.severity == "info" for item in chain)
    outside = all(map(_outside_listed_namespaces, chain))
    return fault.rule.role == "noise", harmless, not fault.rule.known, fault.history, outside


def _with_a_specific_cause_nearby(causes: Sequence[Fault]) -> set[Fault]:
    """The generic causes that share a subject with a specific cause. They rank lower, though no rule links them."""
    specific = (
        fault
        for fault in causes
        if fault.rule.known and not fault.rule.generic and not _outside_listed_namespaces(fault)
    )
    places = {place for fault in specific for place in fault.places}
    return {fault for fault in causes if fault.rule.generic and not places.isdisjoint(fault.places)}


def _outside_listed_namespaces(fault: Fault) -> bool:
    """Whether events name the fault's pods, but the input lists pods only in other namespaces."""
    bundle = fault.bundle
    pods = [ref for ref in fault.subjects if ref.kind == "Pod"]
    return (
        bool(pods)
        and bundle.listed_anywhere("Pod")
        and all(ref.namespace and not bundle.listed("Pod", ref.namespace) for ref in pods)
        and all(health(bundle, ref) is Health.UNKNOWN for ref in pods)
    )


def _explained_count(fault: Fault, explained: Sequence[Fault]) -> int:
    """How much a fault explains: the number of failures that it causes, plus the number of affected pods."""
    failures = [item for item in explained if item.rule.known and item.severity != "info"]
    pods = {ref for item in (fault, *failures) for ref in item.subjects if ref.kind == "Pod"} if failures else ()
    return len(failures) + len(pods)

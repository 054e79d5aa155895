"""Runs the detectors that find faults in any product. The change and peers detectors run when `explain` asks."""

from collections.abc import Iterable, Sequence

from analyzers.catalog.hit import Hit
from analyzers.catalog.rulefile import NotRun
from analyzers.catalog.ruleset import RuleSet
from analyzers.observe.conditions import condition_hits
from analyzers.observe.dependencies import dependency_hits
from analyzers.observe.errors import error_hits
from analyzers.observe.faults import Fault, group_hits
from analyzers.observe.reachability import reachability_hits
from analyzers.observe.rules import reporting_failure
from bundle.model import Bundle

_DETECTORS = {
    "condition": condition_hits,
    "errors": error_hits,
    "dependency": dependency_hits,
    "reachability": reachability_hits,
}


def detect(bundle: Bundle, rules: RuleSet, known: Sequence[Fault], not_run: list[NotRun]) -> list[Fault]:
    """Returns the known faults, followed by the faults that only the detectors find."""
    faults = list(known)
    for name, detector in _DETECTORS.items():
        with reporting_failure(f"{name}/*", not_run):
            faults += _grouped(bundle, rules, detector(bundle, tuple(faults)))
    return faults


def _grouped(bundle: Bundle, rules: RuleSet, found: Iterable[tuple[str, Hit]]) -> list[Fault]:
    hits: dict[str, list[Hit]] = {}
    for rule, hit in found:
        hits.setdefault(rule, []).append(hit)
    return [
        fault for rule in hits if rule in rules.rules for fault in group_hits(bundle, rules.rules[rule], hits[rule])
    ]

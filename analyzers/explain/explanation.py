"""The explain stage: links separate faults into causes and effects, and ranks the causes."""

from collections.abc import Sequence

from analyzers.catalog.rulefile import NotRun
from analyzers.catalog.ruleset import RuleSet
from analyzers.explain.confidence import adjust_confidence
from analyzers.explain.impact import adjust_severity
from analyzers.explain.rank import rank
from analyzers.explain.relate import relate
from analyzers.explain.roots import add_suspects_to_roots
from analyzers.observe.faults import Fault
from analyzers.observe.rules import reporting_failure
from bundle.model import Bundle


def explain(bundle: Bundle, rules: RuleSet, observed: Sequence[Fault], not_run: list[NotRun]) -> list[Fault]:
    relate(bundle, observed)
    faults = list(observed)
    with reporting_failure("change/* and peers/*", not_run):
        add_suspects_to_roots(bundle, rules, faults)
    adjust_severity(faults)
    adjust_confidence(bundle, faults)
    return rank(faults)

"""One analysis: the stages in order. Each imports only those before it, and only `read` opens logs."""

from collections.abc import Callable

from analyzers.catalog.rulefile import NotRun
from analyzers.catalog.ruleset import RuleSet
from analyzers.explain.explanation import explain
from analyzers.findings.analysis import Analysis
from analyzers.findings.wording import build_analysis
from analyzers.observe.detectors import detect
from analyzers.observe.faults import Fault
from analyzers.observe.rules import apply_rules
from analyzers.read.reading import read, reading_of, with_built_in_rules
from bundle.gc_pause import paused_gc
from bundle.model import Bundle


def run_rules(
    bundle: Bundle,
    rules: RuleSet,
    *,
    advance: Callable[[int], object] = lambda _size: None,
    workers: int | None = None,
    defer_evidence: bool = False,
) -> Analysis:
    """Analyzes a bundle. `advance` is called with the number of log bytes each time that some have been read.

    `defer_evidence` is for a report that shows only a few of many findings, and is written while the bundle is open.
    """
    with paused_gc():
        faults, not_run = find_faults(bundle, rules, advance, workers)
        return build_analysis(bundle, faults, not_run, reading_of(bundle).damage, defer=defer_evidence)


def find_faults(
    bundle: Bundle, rules: RuleSet, advance: Callable[[int], object] = lambda _size: None, workers: int | None = None
) -> tuple[list[Fault], list[NotRun]]:
    """The faults, linked and in rank order, and the rules that did not run.

    Topology and states are computed on demand, because only the few failing objects need them.
    """
    bundle.forget_derived()
    bundle.set_derived(with_built_in_rules, read(bundle, rules.patterns, advance, workers))
    known, not_run = apply_rules(bundle, rules)
    observed = detect(bundle, rules, known, not_run)
    return explain(bundle, rules, observed, not_run), not_run

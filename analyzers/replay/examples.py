"""Runs the examples that a rule carries. Each is a text as a user would paste it."""

from collections.abc import Iterator

from analyzers.catalog.rule import Rule
from analyzers.catalog.ruleset import RuleSet
from analyzers.pipeline import run_rules
from bundle.ingest.text import from_text


def example_failures(rule: Rule, rules: RuleSet) -> Iterator[str]:
    """Yields a line for each example of the rule that fails. A finding that is history is not a match."""
    for key, examples in (("must_match", rule.must_match), ("must_not_match", rule.must_not_match)):
        # A detector needs a whole cluster as input, so its examples are in the tests.
        if not examples and not rule.detector and (key == "must_match" or not rule.patterns):
            yield f"{rule.place}: {rule.id} has no {key} example"
        for number, example in enumerate(examples, start=1):
            analysis = run_rules(from_text(example), rules)
            fired = [finding.rule for finding in analysis.findings if not finding.history or finding.role == "noise"]
            reasons = [item for item in analysis.not_run if item.rule == rule.id]
            if (rule.id in fired) != (key == "must_match") or any(item.broken for item in reasons):
                outcome = f"did not run: {reasons[0].reason}" if reasons else f"gave {', '.join(fired) or 'nothing'}"
                yield f"{rule.place}: {rule.id}: {key} example {number} {outcome}"

"""Turns a large upload into a small, redacted bundle with the same findings."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from analyzers.catalog.ruleset import RuleSet
from analyzers.pipeline import find_faults, run_rules
from analyzers.replay.citations import citations_of
from analyzers.replay.compare import Difference, compare
from analyzers.replay.parts import Parts
from analyzers.replay.recording import record
from analyzers.replay.run import broken_rules
from analyzers.replay.search import Search
from bundle.archive.saving import save_bundle
from bundle.errors import KubecaseError
from bundle.ingest import Limits, open_inputs
from bundle.model import Bundle
from bundle.output import write_output

# No limits apply when reading our own output, because the input has already passed the user's limits.
_NO_LIMITS = Limits(max_expanded=1 << 60, max_members=1 << 30, max_object_size=1 << 30)


def minimize(bundle: Bundle, output: Path, rules: RuleSet, advance: Callable[[], object] = lambda: None) -> Bundle:
    """Writes the small bundle to `output`, but only if its findings are the same, and returns that bundle.

    `advance` is called for each trial.
    """
    analysis = run_rules(bundle, rules)
    if broken := broken_rules(analysis):
        raise KubecaseError(f"{broken[0]}. Fix it first, or the data that the rule needs would be left out.")
    wanted = record(analysis.findings)

    def judge(candidate: Bundle) -> Sequence[Difference] | None:
        advance()
        found = run_rules(candidate, rules)
        return None if broken_rules(found) else compare(wanted, record(found.findings), rules)

    with tempfile.TemporaryDirectory(prefix=".kubecase-", dir=output.parent) as scratch:
        # Redact first: a line of a secret cannot be recognized once the lines around it are removed.
        whole = _saved(bundle, Path(scratch, f"whole-{output.name}"))
        parts = Parts(whole, citations_of(find_faults(whole, rules)[0]), rules.patterns)
        draft = Path(scratch, output.name)
        for choice in Search(parts, judge, len(wanted)).choices():
            if judge(small := _saved(parts.assemble(choice), draft)) == []:
                write_output(output, draft.read_bytes())
                return small
        changed = "; ".join(line.strip() for one in (judge(whole) or ())[:2] for line in one.lines())
    raise KubecaseError(
        f"Redacting this input changes its findings ({changed or 'after it is minimized'}), so nothing was written. "
        "Run 'kubecase redact' on it, check the findings of that copy, and minimize the copy."
    )


def _saved(bundle: Bundle, path: Path) -> Bundle:
    save_bundle(bundle, path)
    return open_inputs([path], _NO_LIMITS)

"""Replays one case: analyzes it, then compares or records."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from analyzers.catalog.ruleset import RuleSet
from analyzers.findings.analysis import Analysis
from analyzers.pipeline import run_rules
from analyzers.replay.cases import Case
from analyzers.replay.compare import compare
from analyzers.replay.recording import ForeignFileError, Recorded, read_recording, record, write_recording
from bundle.errors import KubecaseError
from bundle.ingest.inputs import open_inputs
from bundle.ingest.limits import DEFAULT_LIMITS, Limits


class Outcome(NamedTuple):
    verdict: Literal["same", "recorded", "differs", "unrecorded", "error"]
    details: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return self.verdict in ("same", "recorded")


def replay(top: Path, case: Case, rules: RuleSet, *, update: bool = False, limits: Limits = DEFAULT_LIMITS) -> Outcome:
    recording = top / case.recording
    if not case.inputs:
        return Outcome("error", [f"{recording} has no input beside it. Put the input back, or remove the recording."])
    try:
        analysis = run_rules(open_inputs([top / path for path in case.inputs], limits), rules)
        if broken := broken_rules(analysis):
            return Outcome("error", broken)
        return _compare_or_record(recording, record(analysis.findings), rules, update=update)
    except (KubecaseError, OSError) as error:
        return Outcome("error", [str(error)])


def broken_rules(analysis: Analysis) -> list[str]:
    """A message for each broken rule. Findings made while a rule is broken must not be recorded."""
    return [f"the rule {item.rule} is broken: {item.reason}" for item in analysis.not_run if item.broken]


def _compare_or_record(recording: Path, found: Sequence[Recorded], rules: RuleSet, *, update: bool) -> Outcome:
    try:
        differences = compare(read_recording(recording), found, rules)
        outcome = Outcome("differs" if differences else "same", [line for one in differences for line in one.lines()])
    except FileNotFoundError:
        outcome = Outcome("unrecorded")
    except KubecaseError as error:
        if not update or isinstance(error, ForeignFileError):
            raise
        outcome = Outcome("unrecorded")
    # A recording that still matches is not rewritten, so that an update changes only the files that need a review.
    if update and not outcome.passed:
        write_recording(recording, found)
        return Outcome("recorded", outcome.details)
    return outcome

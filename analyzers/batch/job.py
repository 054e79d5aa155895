"""Analyzes one bundle, on a local process or a Dask worker. schemas/scan.schema.json defines the resulting row."""

import os
import threading
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from analyzers.batch.archives import Archive
from analyzers.catalog.ruleset import RuleSet, describe_failure, load_rules
from analyzers.findings.analysis import Finding, dated, subject_dict
from analyzers.pipeline import run_rules
from analyzers.replay.cases import Case
from bundle.errors import KubecaseError
from bundle.ingest import Limits, open_inputs
from bundle.model.coverage import DAMAGE_CODES
from bundle.redact import Numbering, mask, without_placeholders

Row = dict[str, Any]

_SUBJECTS = 3
# Raise this when a row gains a key, so that stored rows are made again.
_ROW_VERSION = 2
_loading = threading.Lock()


@dataclass(frozen=True)
class Job:
    archive: Archive
    rule_folders: tuple[Path, ...]
    limits: Limits
    #: The `edition` that each worker must have.
    edition: str

    def run(self, case: Case) -> Row:
        """Returns the case's row, also for an error. Raises KubecaseError only if this worker can analyze no bundle."""
        rules = self._rules()
        try:
            return self._analyze(case, rules)
        except KubecaseError as error:
            return failed(case, str(error))
        except Exception as error:
            return failed(case, f"The analysis failed: {describe_failure(error, None)}")

    def _rules(self) -> RuleSet:
        # A Dask worker runs several threads, which must not each compile the rules.
        with _loading:
            rules = load_rules(self.rule_folders)
            if edition(rules) != self.edition:
                raise KubecaseError(
                    "A worker has other rules or another version of kubecase than this command. If they changed just "
                    "now, run the command again. On Dask, install the same version and rules on the workers "
                    "and restart them."
                )
            _ = rules.patterns
        return rules

    def _analyze(self, case: Case, rules: RuleSet) -> Row:
        with self.archive.inputs(case) as folder:
            try:
                bundle = open_inputs([folder / path for path in case.inputs], self.limits)
            except KubecaseError as error:
                raise KubecaseError(_with_relative_paths(str(error), folder)) from None
            analysis = Numbering()(run_rules(bundle, rules, workers=1))
        return failed(case, "") | {
            "error": None,
            "verdict": analysis.verdict,
            "doubts": [_with_relative_paths(doubt, folder) for doubt in analysis.doubts],
            "damage": [_with_relative_paths(gap.message, folder) for gap in analysis.gaps if gap.code in DAMAGE_CODES],
            "captured": dated(analysis.captured),
            "findings": [_brief(finding, folder) for finding in analysis.findings],
            "gaps": len(analysis.gaps),
            "not_run": [item.rule for item in analysis.not_run if not item.broken],
            "broken": [item.rule for item in analysis.not_run if item.broken],
        }


@cache
def edition(rules: RuleSet) -> str:
    """Identifies the release and the rules. A stored result is valid only for the edition that produced it."""
    return f"{version('kubecase')} {_ROW_VERSION} {rules.fingerprint}"


def failed(case: Case, reason: str) -> Row:
    nothing: Row = {"captured": None, "findings": [], "gaps": 0, "not_run": [], "broken": []}
    unjudged: Row = {"verdict": None, "doubts": [], "damage": []}
    return {"bundle": case.name, "error": without_placeholders(mask(reason))} | unjudged | nothing


def _with_relative_paths(text: str, folder: Path) -> str:
    """Makes the paths in a text relative to the scanned folder, as the bundles' names are."""
    return text.replace(f"{folder}{os.sep}", "")


def _brief(finding: Finding, folder: Path) -> dict[str, Any]:
    keys = ("id", "rule", "role", "severity", "confidence", "title", "history")
    subjects = [subject_dict(ref) for ref in finding.subjects[:_SUBJECTS]]
    return {key: getattr(finding, key) for key in keys} | {
        "title": _with_relative_paths(finding.title, folder),
        "subjects": subjects,
    }

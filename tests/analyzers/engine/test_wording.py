"""A finding's explanation ends with a quote of the program's message."""

import json
from pathlib import Path

import pytest

from analyzers import analyze
from analyzers.catalog.ruleset import load_rules
from analyzers.findings.evidence import DeferredEvidence
from analyzers.pipeline import run_rules
from analyzers.testing import assert_finding, make_bundle
from bundle import open_bundle
from bundle.model import Block, BundleBuilder, Log, LogSource
from bundle.redact import Numbering

MESSAGE = "journal is locked: permission denied"
QUOTE = 'The message, in short: "journal is locked ... permission denied".'


def explanation_of(folder, template, line=MESSAGE):
    (folder / "ledger.toml").write_text(f"""
        [[rule]]
        id = "ledger/journal-locked"
        patterns = ["(?P<problem>journal is locked.*)"]
        title = "The journal is locked"
        explanation = {json.dumps(template)}
        remedy = "Run one replica."
    """)
    return assert_finding(analyze(make_bundle(line), rules=[folder]), "ledger/journal-locked").explanation


@pytest.mark.parametrize("template", ["Two replicas run.", "Two replicas run.\n", "Two replicas run"])
def test_the_quote_is_a_sentence_of_its_own_however_the_explanation_ends(tmp_path, template):
    assert explanation_of(tmp_path, template) == f"Two replicas run. {QUOTE}"


@pytest.mark.parametrize("end", ["", "\n"])
def test_the_quote_does_not_become_part_of_a_command(tmp_path, end):
    assert explanation_of(tmp_path, f"See who holds it:\n    lslocks{end}").splitlines()[1:] == ["    lslocks", QUOTE]


def test_words_that_the_explanation_already_quotes_are_not_repeated(tmp_path):
    line = "journal is locked because of permission denied"
    assert explanation_of(tmp_path, "The ledger reports: {problem}", line) == f"The ledger reports: {line}"


def test_the_last_normal_line_before_a_stall_is_not_quoted():
    sample = Path(__file__).parents[3] / "samples/agent-without-plan/input.txt"
    assert "The message" not in assert_finding(analyze(open_bundle(sample)), "rancher/no-plan").explanation


def test_a_secret_in_evidence_that_is_found_late_is_numbered_too():
    builder = BundleBuilder()
    builder.formats.append("kubecase")
    line = b"FATAL login with password=marmot-lake-7 failed: no space left on device\n"
    builder.logs.append(Log(LogSource("unknown"), "a.log", [Block.of(line)]))
    finding = Numbering()(run_rules(builder.build(), load_rules(), defer_evidence=True)).findings[0]
    assert isinstance(finding.evidence, DeferredEvidence)
    assert "password=REDACTED-1 " in finding.evidence[0].text

"""Every report that `analyze` writes is recognised, so a change to a report's wording cannot break that unseen."""

import gzip
import json

import pytest
from click.testing import CliRunner

from analyzers.cli.analyze import command
from analyzers.report.text import TextReport
from bundle.ingest import open_inputs
from bundle.own_reports import is_own_report, is_own_report_file
from tests.bundle.ingest.packed import write

FORMATS = next(option.type.choices for option in command.params if option.name == "form")
SWAP = "Mar 04 10:00:00 n1 kubelet[2]: F0304 10:00:00.000000 2 server.go:233] failed to run Kubelet: Running with swap on is not supported, please disable swap!\n"
PODS = "NAME    READY   STATUS    RESTARTS   AGE\nweb-0   {}   0          5m\n"
CUT_OFF = gzip.compress(b"Mar 04 09:00:00 n1 app[1]: started\n")[:-4]
# The files, the options, and a part of the headline.
CASES = {
    "one-cause": ({"case.txt": SWAP}, [], "1 cause found"),
    "several-causes": ({"case.txt": SWAP, "pods.txt": PODS.format("0/1     OOMKilled")}, [], "2 causes found"),
    "undetermined": ({"case.txt": PODS.format("0/1     Pending")}, [], "Something is failing"),
    "healthy": ({"case.txt": PODS.format("1/1     Running")}, [], "No current fault"),
    "unclear": ({"case.txt": "Hello, we need help."}, [], "does not show that the cluster is healthy"),
    "unanswered": ({"case.txt": SWAP + PODS.format("1/1     Running")}, ["--about", "web-0"], "No fault was found about"),
    "damaged": ({f"part-{number}.log.gz": CUT_OFF for number in range(20)}, [], "Part of the upload"),
}  # fmt: skip


def analyze(folder, *options):
    result = CliRunner().invoke(command, [str(folder), *map(str, options)])
    assert result.exit_code == 0, result.output
    return result.stdout


def skipped_reports(folder):
    return [gap.source for gap in open_inputs([folder]).gaps if gap.code == "own-report"]


@pytest.mark.parametrize("case", CASES)
def test_a_report_is_not_evidence_and_may_be_overwritten(tmp_path, case):
    files, options, headline = CASES[case]
    assert headline in analyze(write(tmp_path, files), *options)
    for form in FORMATS:
        # Each run after the first overwrites the report of the run before it.
        analyze(tmp_path, *options, "--format", form, "-o", tmp_path / "saved")
        assert is_own_report_file(tmp_path / "saved"), form
        assert skipped_reports(tmp_path) == ["saved"], form


@pytest.mark.parametrize("case", CASES)
def test_a_report_with_colours_is_recognised(tmp_path, monkeypatch, case):
    files, options, _ = CASES[case]
    monkeypatch.setattr(
        "analyzers.report.text.TextReport", lambda outline, **given: TextReport(outline, **given | {"colour": True})
    )
    analyze(write(tmp_path, files), *options, "-o", tmp_path / "saved")
    assert b"\x1b[" in (tmp_path / "saved").read_bytes()
    assert is_own_report_file(tmp_path / "saved")


def test_a_follow_up_request_is_recognised(tmp_path):
    analyze(write(tmp_path, CASES["undetermined"][0]), "--request", tmp_path / "request.yaml")
    assert is_own_report_file(tmp_path / "request.yaml")
    assert skipped_reports(tmp_path) == ["request.yaml"]


def test_a_report_after_other_text_is_not_evidence_but_is_never_overwritten(tmp_path):
    write(tmp_path, {"ticket.txt": "$ kubecase analyze .\n" + analyze(write(tmp_path, {"case.txt": SWAP}))})
    assert skipped_reports(tmp_path) == ["ticket.txt"]
    assert not is_own_report_file(tmp_path / "ticket.txt")


@pytest.mark.parametrize(
    "text",
    [
        "No fault was found by our network team.\nPlease look at the logs.\n",
        "The job found no rows.\nInput: orders.csv\n",
        json.dumps({"schema_version": 1, "items": []}),
        "<!doctype html><title>Dashboard</title>",
        '<?xml version="1.0"?>\n<testsuites><testsuite name="e2e">',
    ],
)
def test_similar_files_are_not_reports(text):
    assert not is_own_report(text.encode())


@pytest.mark.parametrize("heading", ["Cause", "Likely cause", "Cause not yet known"])
def test_each_markdown_heading_of_the_first_release_is_recognised(tmp_path, heading):
    (tmp_path / "saved").write_text(f"1 cause found.\n\n## {heading}: The loom is jammed\n")
    assert is_own_report_file(tmp_path / "saved")
    assert is_own_report((tmp_path / "saved").read_bytes())

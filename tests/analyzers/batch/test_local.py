import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from analyzers.batch import job
from analyzers.batch.store import open_store
from bundle.schemas import mistakes
from tests.analyzers.batch.waiting import wait_until


def test_rows_are_the_same_for_any_number_of_workers_and_each_compiles_once(scan, archive, notes, tmp_path):
    rows = scan(archive, "--workers", 2)
    assert len(notes("analyzed")) == 8
    assert sorted(notes("compiled")) == sorted(set(notes("analyzed"))) and len(notes("compiled")) == 2
    assert rows == scan(archive, "--workers", 1, "--state", tmp_path / "other")
    assert [row["bundle"] for row in rows[:3]] == ["2030/c 1", "2030/c2.tar.gz", "j0.txt"]
    assert rows[2]["findings"][0]["subjects"] == [{"kind": "Pod", "name": "loom-0"}]
    assert rows[-1]["error"].startswith("x.bin is binary")
    assert not [mistake for row in rows for mistake in mistakes("scan", row)]


def test_the_summary_and_who_else_has_a_fault(kubecase, scan, archive, rules):
    lines = kubecase("scan", archive, "--rules", rules, "--workers", 1).stdout.splitlines()
    assert "well.txt: no fault found" in lines and "j1.txt: toy/jammed: Pod loom-1 has a jammed spindle left" in lines
    assert [line.split()[:2] for line in lines[-5:-2]] == [
        ["BUNDLES", "CAUSE"],
        ["4", "toy/jammed"],
        ["2", "toy/cracked"],
    ]
    assert lines[-1] == "bundles: 9 in all, 6 with a fault, 2 without, 1 not analyzed"
    (archive / "x.bin").unlink()
    assert [row["bundle"] for row in scan(archive, "--rule", "toy/cr*")] == ["2030/c 1", "2030/c2.tar.gz"]
    assert scan(archive, "--rule", "toy/snare") == []
    unchecked = kubecase("scan", archive, "--rules", rules, "--rule", "toy/needy").stdout
    assert "8 on which the rule could not run" in unchecked


def test_a_crash_is_one_error_row(scan, archive):
    (archive / "a-crash.txt").write_text("$ kubectl logs loom-0\ntripwire: crash\n")
    rows = scan(archive, "--workers", 1)
    assert [row["bundle"] for row in rows if row["error"]] == ["a-crash.txt", "x.bin"] and len(rows) == 10
    assert "worker died (signal 9" in rows[2]["error"]


def test_an_interrupted_scan_resumes(scan, archive, rules, notes, tmp_path):
    (tmp_path / "hold").touch()
    command = [Path(sys.executable).with_name("kubecase"), "scan", archive, "--rules", rules, "--workers", "1"]
    # A shell's background job inherits an ignored SIGINT.
    heeding = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heeding) as process:
        try:
            wait_until(lambda: notes("held") or process.poll() is not None)
            process.send_signal(signal.SIGINT)
            assert "same command resumes" in process.communicate(timeout=60)[1] and process.returncode == 130
        finally:
            (tmp_path / "hold").unlink()
    (tmp_path / "analyzed").unlink()
    assert len(scan(archive, "--workers", 1)) == 9
    assert len(notes("analyzed")) == 2


def test_only_a_change_of_bundle_rules_or_release_is_analyzed_again(kubecase, archive, rules, tmp_path, monkeypatch):
    def to_analyze(folder=rules):
        said = kubecase("scan", archive, "--rules", folder, "--workers", 1).stderr
        return int(said.partition("to analyze: ")[2].partition(".")[0])

    (archive / "x.bin").unlink()
    assert (to_analyze(), to_analyze()) == (8, 0)
    (archive / "2030/c 1/input/logs/loom.log").write_text("mended\n")
    (archive / "new.txt").write_text("$ kubectl logs loom-0\nall is woven\n")
    assert to_analyze() == 2
    changed = shutil.copytree(rules, tmp_path / "changed")
    (changed / "toy.toml").write_text((rules / "toy.toml").read_text().replace("It stays so", "It lasts"))
    assert (to_analyze(changed), to_analyze(changed)) == (9, 0)

    monkeypatch.setattr(job, "version", lambda _name: "99")
    job.edition.cache_clear()
    result = kubecase("scan", archive, "--rules", changed, "--workers", 1)
    job.edition.cache_clear()
    # The workers are of the real release, so they also refuse.
    assert "to analyze: 9" in result.stderr and "another version of kubecase" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["archive/well.txt"], "is not a folder"),
        (["rules"], "holds no bundles"),
        (["archive", "--rule", "toy/typo"], "no rule has the id"),
        (["archive", "--state", "archive/j0.txt"], "cannot keep the scan's results"),
        (["archive", "--state", "busy"], "Another scan is using"),
        (["archive", "--workers", 2, "--scheduler", "unused"], "cannot be used with"),
    ],
)
def test_bad_usage_gets_one_line(kubecase, archive, rules, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    with open_store(tmp_path / "busy"):
        result = kubecase("scan", *arguments)
    assert result.exit_code == 2 and said in result.stderr and result.stderr.count("\n") == 1
    assert (archive / "j0.txt").read_text().endswith("is jammed\n")
    assert (tmp_path / "busy").stat().st_mode & 0o777 == 0o600

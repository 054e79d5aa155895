"""Work that is put off or cut short for speed gives the same results."""

from itertools import islice
from pathlib import Path

from analyzers.catalog.rarity import with_rare_end
from analyzers.catalog.ruleset import load_rules
from analyzers.findings.evidence import DeferredEvidence
from analyzers.pipeline import run_rules
from analyzers.read.endings import last_parsed, parsed_backwards
from bundle import open_bundle

BROKEN = Path(__file__).parents[3] / "samples/lab-broken/input.tar.gz"


def test_a_literal_loses_an_everyday_end_and_keeps_its_rare_words():
    start = with_rare_end("unrecoverable corruption in container")
    assert start.startswith("unrecoverable corr") and "unrecoverable corruption in".startswith(start)
    assert with_rare_end("pod failed").startswith("pod fail")


def test_deferred_evidence_is_the_same_evidence():
    at_once, deferred = (run_rules(open_bundle(BROKEN), load_rules(), defer_evidence=defer) for defer in (False, True))
    assert isinstance(deferred.causes[0].evidence, DeferredEvidence)
    assert deferred.to_dict() == at_once.to_dict()


def test_evidence_from_unredacted_input_is_never_deferred(tmp_path):
    (path := tmp_path / "app.log").write_text("panic: dial tcp 10.0.0.7:5432: connect: connection refused\n")
    assert isinstance(run_rules(open_bundle(path), load_rules(), defer_evidence=True).causes[0].evidence, list)


def test_two_readers_of_a_logs_end_each_get_every_line_once(tmp_path):
    (path := tmp_path / "app.log").write_text("".join(f"2026-01-05T10:00:0{n}Z INFO step {n}\n" for n in range(9)))
    bundle = open_bundle(path)
    [log] = bundle.logs
    slow = parsed_backwards(bundle, log)
    assert [parsed.after for parsed in islice(slow, 2)] == [0, 1]
    assert [parsed.after for parsed in last_parsed(bundle, log, 5)] == [4, 3, 2, 1, 0]
    assert [parsed.after for parsed in slow] == list(range(2, 9))
    assert [parsed.line.message for parsed in last_parsed(bundle, log)] == [f"step {n}" for n in range(9)]

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzers.catalog.ruleset import load_rules
from analyzers.replay.compare import compare
from analyzers.replay.recording import Recorded, read_recording, record, subject_text, write_recording
from bundle import KubecaseError, Ref
from bundle.schemas import mistakes
from tests.analyzers.toy_rules import RULES, Mill, write_rules

# Written by release 0.1. It is never recorded again: every later release must read it.
VERSION_1 = Path(__file__).parent / "version-1.findings.json"
CAUSE = Recorded("toy/jammed", "35fc0127e1", "cause", "critical", ["Pod mill/loom-0", "StatefulSet.apps mill/loom"], [])
EFFECT = Recorded("toy/no-thread", "cad8c15f21", "symptom", "critical", ["Pod mill/shop-0"], [CAUSE.id])


def shown(old, new, rules):
    return [line for difference in compare(old, new, load_rules([rules])) for line in difference.lines()]


def test_a_version_1_recording_is_read_and_written_as_it_was(tmp_path):
    assert read_recording(VERSION_1) == [CAUSE, EFFECT]
    write_recording(tmp_path / "r.json", [CAUSE, EFFECT])
    assert (tmp_path / "r.json").read_bytes() == VERSION_1.read_bytes()
    assert not mistakes("recording", json.loads(VERSION_1.read_bytes()))


def test_a_recording_ignores_rank(toy_rules):
    findings = Mill().pod("loom-0", log="the spindle left is jammed\nthe frame is cracked\n").findings(toy_rules)
    assert len(findings) == 2 and record(findings) == record(reversed(findings))
    assert record(findings)[0].subjects == CAUSE.subjects


def test_subjects_are_spelled_in_full():
    refs = Ref.to("Volume.longhorn.io", "v", "store"), Ref.to("Node", "n1"), Ref.to_unit("kubelet", "n1")
    assert [subject_text(ref) for ref in refs] == ["Volume.longhorn.io store/v", "Node n1", "Unit kubelet on n1"]


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        ({"severity": "info"}, ["severity: critical -> info"]),
        (
            {"role": "cause", "caused_by": []},
            ["role: symptom -> cause", "no longer caused by toy/jammed: Pod mill/loom-0, StatefulSet.apps mill/loom"],
        ),
        ({"subjects": ["Pod mill/shop-1"]}, ["no longer about Pod mill/shop-0", "now also about Pod mill/shop-1"]),
    ],
)
def test_each_change_is_named(toy_rules, change, lines):
    head, *rest = shown([CAUSE, EFFECT], [CAUSE, EFFECT._replace(**change)], toy_rules)
    assert head.startswith("~ toy/no-thread") and [line.strip() for line in rest] == lines


def test_another_rule_is_one_finding_gone_and_one_new(toy_rules):
    assert shown([EFFECT], [EFFECT._replace(rule="toy/cracked")], toy_rules) == [
        "- toy/no-thread: Pod mill/shop-0 (symptom, critical)",
        "+ toy/cracked: Pod mill/shop-0 (symptom, critical)",
    ]


def test_a_link_that_moves_to_another_finding_of_the_same_rule_is_seen(toy_rules):
    other = CAUSE._replace(id="c", subjects=["Pod mill/loom-9"])
    lines = shown([CAUSE, other, EFFECT], [CAUSE, other, EFFECT._replace(caused_by=["c"])], toy_rules)
    assert "    now caused by toy/jammed: Pod mill/loom-9" in lines


def test_a_renamed_or_split_rule_still_matches(tmp_path):
    renamed = RULES.replace('id = "toy/jammed"', 'id = "toy/stuck"\naliases = ["toy/older", "toy/jammed"]')
    split = renamed.replace('id = "toy/cracked"', 'id = "toy/cracked"\naliases = ["toy/jammed"]')
    rules = write_rules(tmp_path / "rules", split)
    assert shown(read_recording(VERSION_1), [CAUSE._replace(rule="toy/stuck"), EFFECT], rules) == []
    assert shown([CAUSE], [CAUSE._replace(rule="toy/cracked", id="z")], rules) == []


@given(st.permutations([CAUSE, EFFECT, CAUSE._replace(id="c", subjects=["Node n1"])]), st.text(min_size=1))
def test_order_and_ids_are_no_difference(toy_rules, findings, suffix):
    renamed = [
        one._replace(id=one.id + suffix, caused_by=[cause + suffix for cause in one.caused_by]) for one in findings
    ]
    assert shown(sorted(findings), renamed, toy_rules) == []
    assert shown(sorted(findings), renamed[1:], toy_rules)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "not a recording"),
        ('{"recording_version": 2}', "Upgrade kubecase"),
        ('{"recording_version": 1, "findings": [{"rule": "a/b"}]}', "findings.0: 'id' is a required"),
    ],
)
def test_a_bad_recording_is_explained(tmp_path, text, said):
    (tmp_path / "findings.json").write_text(text)
    with pytest.raises(KubecaseError, match=said):
        read_recording(tmp_path / "findings.json")

"""Grouping, history, links and rank."""

import pytest

from tests.analyzers.toy_rules import Mill, stamped

JAMMED = "the spindle s1 is jammed"
GOES_ON = [(age, JAMMED) for age in (125, 95, 65, 35, 5)]


def test_many_pods_and_lines_are_one_finding_led_by_their_workload(toy_rules):
    mill = Mill()
    for number in range(3):
        mill.pod(f"loom-{number}", ready=False, log=stamped((9, f"the spindle s{number} is jammed")) * 2)
    [finding] = mill.findings(toy_rules)
    assert finding.title == "StatefulSet mill/loom has a jammed spindle s0, s1 and s2"
    assert [ref.name for ref in finding.subjects] == ["loom", "loom-0", "loom-1", "loom-2"]
    assert finding.count == 6


def test_an_id_depends_on_the_workload_not_on_its_pods(toy_rules):
    def id_of(pod):
        return Mill().pod(pod, ready=False, log=JAMMED).findings(toy_rules)[0].id

    assert id_of("loom-0") == id_of("loom-7") != id_of("press-0")


@pytest.mark.parametrize(
    ("ready", "lines", "history"),
    [
        (True, [(3600, JAMMED), (3590, JAMMED), (3500, JAMMED)], True),
        (True, [(10, JAMMED)], True),
        (True, GOES_ON, False),
        (False, [(3600, JAMMED)], False),
        (False, [*GOES_ON, (1, "all spindles turn again")], True),
        (False, [(200, "all spindles turn again"), *GOES_ON], False),
        (True, [(3600, "the frame is cracked")], False),
    ],
)
def test_history_needs_evidence_of_recovery(toy_rules, ready, lines, history):
    [finding] = Mill().pod("loom-0", ready=ready, log=stamped(*lines)).findings(toy_rules)
    assert (finding.history, finding.severity) == (history, "info" if history else "warning")


def test_a_pod_that_is_gone_is_history(toy_rules):
    [finding] = Mill().log("loom-0", stamped(*GOES_ON)).findings(toy_rules)
    assert finding.history


def test_noise_then_the_specific_rule_keep_a_line(toy_rules):
    def rules_for(line):
        return [finding.rule for finding in Mill().pod("loom-0", ready=False, log=line).findings(toy_rules)]

    assert rules_for("the spindle spare is jammed") == ["toy/squeak"]
    assert rules_for(JAMMED) == ["toy/jammed"]
    assert rules_for("something is jammed") == ["toy/no-thread"]


def test_a_backend_explains_its_caller_and_takes_its_severity(toy_rules):
    mill = Mill().service("loom").pod("loom-0", ready=False, log=JAMMED).pod("loom-1", ready=True)
    cause, symptom = mill.pod("press-0", ready=False, log="no thread from loom.mill.svc:80").findings(toy_rules)
    assert (cause.rule, cause.role, cause.severity) == ("toy/jammed", "cause", "critical")
    assert (symptom.role, symptom.caused_by, symptom.links[0].relation) == ("symptom", [cause.id], "dependency")


def test_no_link_without_the_relation(toy_rules):
    mill = Mill().service("loom").service("dyer").pod("loom-0", ready=False, log=JAMMED)
    findings = mill.pod("press-0", ready=False, log="no thread from dyer:80").findings(toy_rules)
    assert [(finding.rule, finding.role) for finding in findings] == [
        ("toy/no-thread", "cause"),
        ("toy/jammed", "cause"),
    ]


def test_history_explains_nothing_current(toy_rules):
    mill = Mill().service("loom").pod("loom-0", log=stamped((9000, JAMMED)))
    findings = mill.pod("press-0", ready=False, log="no thread from loom:80").findings(toy_rules)
    assert [finding.role for finding in findings] == ["cause", "cause"]


def test_a_piece_of_a_secret_is_not_shown_as_a_fact(toy_rules):
    [finding] = Mill().pod("loom-0", ready=False, log='password="the spindle hunter2x is jammed"').findings(toy_rules)
    assert "hunter2x" not in str(finding.to_dict())


def test_a_generic_failure_ranks_below_a_specific_cause_on_the_same_workload(toy_rules):
    log = "no thread from dyer:80\nthe frame is cracked"
    findings = Mill().pod("press-0", ready=False, log=log).findings(toy_rules)
    assert [(finding.rule, finding.role, finding.severity) for finding in findings] == [
        ("toy/cracked", "cause", "warning"),
        ("toy/no-thread", "cause", "critical"),
    ]

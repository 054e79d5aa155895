"""A link needs a path and the right order in time. Severity needs impact, and confidence is computed."""

import pytest

from analyzers import analyze
from analyzers.budget import Bound
from analyzers.catalog.ruleset import load_rules
from analyzers.observe import errors
from analyzers.pipeline import run_rules
from analyzers.testing import make_bundle
from tests.analyzers.engine.shop import A_WEEK, LISTED, ago, analysis, log, pod, service

RULES = """
[[rule]]
id = "toy/jam"
severity = "critical"
confidence = "confirmed"
patterns = ["the spindle is jammed"]
causes = {{ connection-failing = "{relation}" }}
title = "The spindle of {{subject}} is jammed"
explanation = "It does not turn."

[[rule]]
id = "toy/crack"
confidence = "confirmed"
patterns = ["the wheel is cracked"]
title = "The wheel of {{subject}} is cracked"
explanation = "It wobbles."
"""
JAMMED, REFUSED = "the spindle is jammed", "dial tcp api:80: connect: connection refused"


@pytest.fixture
def run(tmp_path):
    def run(*objects, logs, relation="dependency"):
        (tmp_path / "toy.toml").write_text(RULES.format(relation=relation))
        named = {key if "@" in key else f"shop/{key}/{key[:-2]}": text for key, text in logs.items()}
        return run_rules(
            make_bundle(objects=objects, logs=named, listed=LISTED, captured=ago(0)), load_rules([tmp_path])
        )

    return run


def rules(found):
    return sorted(cause.rule for cause in found.causes)


def test_a_cause_explains_the_calls_to_it(run):
    found = run(pod("web"), pod("api"), service("api"), logs={"api-1": log(JAMMED), "web-1": log(REFUSED)})
    assert rules(found) == ["toy/jam"]


def test_a_link_needs_the_order_in_time(run):
    logs = {"api-1": log(JAMMED, since=100), "web-1": log(REFUSED, since=800)}
    assert rules(run(pod("web"), pod("api"), service("api"), logs=logs)) == ["errors/refused", "toy/jam"]


def test_a_link_needs_a_path(run):
    logs = {"mill-1": log(JAMMED), "web-1": log(REFUSED)}
    found = run(pod("web"), pod("api"), service("api"), pod("mill"), logs=logs, relation="cluster")
    assert rules(found) == ["errors/refused", "toy/jam"]


def test_a_part_of_the_platform_is_on_every_path(run):
    logs = {"etcd@node-a": log(JAMMED), "web-1": log(REFUSED)}
    assert rules(run(pod("web"), pod("api"), service("api"), logs=logs, relation="cluster")) == ["toy/jam"]


def test_in_one_journal_the_deepest_component_comes_first():
    lines = [
        "Mar 04 10:00:01 node-a etcd[11]: panic: open /mnt/rows: input/output error",
        "Mar 04 10:00:01 node-a systemd[1]: etcd.service: Main process exited, code=exited, status=2/INVALIDARGUMENT",
        *(
            f"Mar 04 10:00:{second} node-a kubelet[12]: E0304 10:00:{second}.000000 12 x.go:1] post to lb:7443 failed: no route to host"
            for second in range(10, 60, 10)
        ),
    ]
    assert [cause.subjects[0].name for cause in analyze(make_bundle("\n".join(lines))).causes] == ["etcd"]


@pytest.mark.parametrize(
    ("age", "caller", "severity"), [(A_WEEK, False, "info"), (A_WEEK, True, "warning"), (60, False, "warning")]
)
def test_severity_needs_impact_and_age_alone_does_not_lower_it(age, caller, severity):
    callers = [pod("web", env=[{"name": "UPSTREAM", "value": "api"}])] * caller
    found = analysis(pod("api"), service("api", target=9999, age=age), *callers)
    assert [(item.rule, item.severity) for item in found.findings] == [("network/service-target-port", severity)]


def test_what_breaks_nothing_is_not_critical(run):
    rare = "\n".join(f"{ago(age)} {'INFO ok' if age % 200 else f'ERROR {JAMMED}'}" for age in range(900, -1, -10))
    assert run(pod("api"), logs={"api-1": rare}).causes[0].severity == "warning"
    assert run(pod("api", crashing=True), logs={"api-1": log(JAMMED)}).causes[0].severity == "critical"


def test_a_competing_cause_forbids_confirmed(run):
    alone = run(pod("api"), logs={"api-1": log(JAMMED)})
    both = run(pod("api"), pod("api", 2), logs={"api-1": log(JAMMED), "api-2": log("the wheel is cracked")})
    assert [cause.confidence for cause in alone.causes] == ["confirmed"]
    assert [cause.confidence for cause in both.causes] == ["likely", "likely"]


def test_a_reached_bound_is_a_gap_and_forbids_confirmed_and_healthy(run, monkeypatch):
    monkeypatch.setattr(errors, "EXPLAINED", Bound(0, "programs"))
    rare = "\n".join(
        f"{ago(age)} {'INFO ok' if age % 200 else 'WARN call timed out: i/o timeout'}" for age in range(900, -1, -10)
    )
    quiet = run(pod("web"), logs={"web-1": rare})
    assert ([gap.code for gap in quiet.gaps], quiet.verdict) == (["analysis-limited"], "unclear")
    assert run(pod("web"), pod("api"), logs={"web-1": rare, "api-1": log(JAMMED)}).causes[0].confidence == "likely"

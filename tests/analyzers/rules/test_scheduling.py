"""Of all that the scheduler lists, the one constraint to act on leads."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzers import analyze
from analyzers.rules.scheduling.message import reasons_in
from bundle.ingest.text import from_text

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
NO_MATCH = "node(s) didn't match Pod's node affinity/selector"
RESERVED = f"1 node(s) had untolerated taint {{{CONTROL_PLANE}: }}"


def node(name, labels=(), taint=None, cordoned=False, ready="True"):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "uid": name, "labels": {"kubernetes.io/hostname": name, **dict(labels)}},
        "spec": {"unschedulable": cordoned, "taints": [{"key": taint, "effect": "NoSchedule"}] if taint else []},
        "status": {"allocatable": {"cpu": "4", "pods": "110"}, "conditions": [{"type": "Ready", "status": ready}]},
    }


def pod(reasons, cpu="1", **spec):
    waiting = {"type": "PodScheduled", "status": "False", "message": f"0/3 nodes are available: {reasons}."}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "api", "namespace": "shop", "uid": "api"},
        "spec": {"containers": [{"name": "api", "resources": {"requests": {"cpu": cpu}}}], **spec},
        "status": {"phase": "Pending", "conditions": [waiting]},
    }


def causes(text):
    return [item for item in analyze(from_text(text)).findings if item.role == "cause" and item.severity != "info"]


def cause_in(*objects):
    items = [node("head", {CONTROL_PLANE: ""}, CONTROL_PLANE), *objects]
    (cause,) = causes(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2))
    return cause


def events(*rows):
    lines = (f"{age:<12}{kind:<10}{reason:<19}pod/api   {message}" for age, kind, reason, message in rows)
    return "\n".join(("LAST SEEN   TYPE      REASON             OBJECT    MESSAGE", *lines, ""))


def refused(age, reasons):
    return age, "Warning", "FailedScheduling", f"0/3 nodes are available: {reasons}."


def test_the_same_message_blames_the_taint_only_if_the_tainted_node_is_the_selected_one():
    waiting = pod(f"{RESERVED}, 1 node(s) had untolerated taint {{gpu: }}, 1 {NO_MATCH}", nodeSelector={"disk": "nvme"})
    tainted = cause_in(node("a", {"disk": "nvme"}, "gpu"), node("b"), waiting)
    unlabelled = cause_in(node("a", taint="gpu"), node("b", {"disk": "hdd"}), waiting)
    assert (tainted.rule, tainted.confidence) == ("scheduling/untolerated-taint", "confirmed")
    assert "kubectl taint node a gpu-" in tainted.remedy
    assert unlabelled.rule == "scheduling/node-selector"
    assert "disk=nvme" in unlabelled.title
    assert "disk=hdd" in unlabelled.explanation


def test_a_control_plane_node_that_happens_to_meet_the_affinity_is_not_the_cause():
    term = {"matchExpressions": [{"key": "state", "operator": "NotIn", "values": ["repair"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    workers = [node(name, {"state": "repair"}) for name in "ab"]
    cause = cause_in(*workers, pod(f"{RESERVED}, 2 {NO_MATCH}", affinity=affinity))
    assert cause.rule == "scheduling/node-affinity"
    assert "state NotIn (repair)" in cause.title


def test_a_pod_aimed_at_the_control_plane_lacks_a_toleration():
    cause = cause_in(node("a"), node("b"), pod(f"{RESERVED}, 2 {NO_MATCH}", nodeSelector={CONTROL_PLANE: ""}))
    assert cause.rule == "scheduling/only-control-plane"


@pytest.mark.parametrize(("cpu", "rule"), [("1", "nodes-cordoned"), ("16", "insufficient-cpu")])
def test_a_cordon_is_the_cause_only_if_the_pod_would_fit_there(cpu, rule):
    waiting = pod(f"{RESERVED}, 1 node(s) were unschedulable, 1 Insufficient cpu", cpu)
    assert cause_in(node("a", cordoned=True), node("b"), waiting).rule == f"scheduling/{rule}"


def test_a_request_larger_than_any_node_is_said_to_be():
    cause = cause_in(node("a"), node("b"), pod(f"{RESERVED}, 2 Insufficient cpu", "16"))
    assert "requests 16 CPU, but the largest usable node has only 4 CPU in total" in cause.explanation


def test_a_lost_node_explains_the_pod_that_anti_affinity_keeps_off_the_others():
    lost = "node.kubernetes.io/unreachable"
    reasons = (
        f"{RESERVED}, 1 node(s) had untolerated taint {{{lost}: }}, 1 node(s) didn't match pod anti-affinity rules"
    )
    cause = cause_in(node("a", taint=lost, ready="Unknown"), node("b"), pod(reasons))
    assert (cause.rule.partition("/")[0], cause.subjects[0].name) == ("nodes", "a")


def test_only_the_latest_reason_counts():
    text = events(refused("9m", "3 Insufficient memory"), refused("1m", "3 Insufficient cpu"))
    assert [cause.rule for cause in causes(text)] == ["scheduling/insufficient-cpu"]


def test_a_pod_that_was_scheduled_since_is_history():
    placed = ("1m", "Normal", "Scheduled", "Successfully assigned shop/api to a")
    assert causes(events(refused("9m", "3 Insufficient cpu"), placed)) == []


def test_the_reasons_for_not_preempting_are_not_the_pods_own():
    message = "0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available: 3 Insufficient memory."
    assert [(reason.kind, reason.nodes) for reason in reasons_in(message)] == [("cpu", 3)]


@given(st.permutations([RESERVED, f"2 {NO_MATCH}", "4 Insufficient example.com/fpga", "5 Too many pods"]))
def test_the_order_of_the_reasons_does_not_matter(parts):
    found = {reason.kind: reason.nodes for reason in reasons_in(f"0/9 nodes are available: {', '.join(parts)}.")}
    assert found == {"control-plane": 1, "selector": 2, "extended-resource": 4, "pods": 5}

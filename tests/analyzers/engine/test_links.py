"""Findings that look related, but must not be linked."""

from pathlib import Path

import pytest

from analyzers import analyze
from bundle import open_bundle
from tests.analyzers.rules.test_workloads import events, findings, table

SAMPLES = Path(__file__).parents[3] / "samples"
DENIED = (
    'nodes "node-a" is forbidden: User "system:serviceaccount:shop:till" cannot get resource "nodes" '
    'in API group "" at the cluster scope'
)


def placed(*rows):
    return table("pods -o wide", "NAME|READY|STATUS|RESTARTS|AGE|IP|NODE", *(f"{row}|<none>|node-a" for row in rows))


def causes_of(found, rule, name):
    (effect,) = (item for item in found if item.rule == rule and item.subjects[0].name == name)
    return [item.rule for item in found if item.id in effect.caused_by]


def test_a_pod_that_is_denied_does_not_explain_its_neighbour():
    listed = placed("till|0/1|Running|0|19m", "mail|0/1|Running|0|19m")
    found = findings(listed, f"$ kubectl logs -n shop till\n{DENIED}")
    assert causes_of(found, "workloads/pod-not-ready", "till") == ["rbac/denied"]
    assert causes_of(found, "workloads/pod-not-ready", "mail") == []


def test_a_failed_pull_does_not_explain_its_neighbour():
    listed = placed("till|0/1|ImagePullBackOff|0|19m", "mail|0/1|Running|0|19m")
    found = findings(listed, events('1m|Normal|BackOff|pod/till|Back-off pulling image "mill.example/till:2"'))
    assert causes_of(found, "workloads/pod-not-ready", "till") == ["images/pull-failing"]
    assert causes_of(found, "workloads/pod-not-ready", "mail") == []


@pytest.mark.parametrize("sample", ["lab-broken/input.tar.gz", "lab-broken-text/input.txt"])
def test_pods_that_wait_for_their_image_are_no_effect_of_the_full_node(sample):
    found = analyze(open_bundle(SAMPLES / sample)).findings
    assert causes_of(found, "workloads/pod-not-ready", "report") == ["images/pull-failing"]


def test_a_closed_kubelet_port_is_about_the_node_that_was_dialled():
    nodes = table(
        "nodes -o wide", "NAME|STATUS|ROLES|AGE|VERSION|INTERNAL-IP", "node-b|Ready|<none>|9m|v1.34.1|10.0.0.8"
    )
    refused = "2031-03-04T10:00:02+0000 node-a kube-apiserver[7]: error dialing backend: dial tcp 10.0.0.8:10250: "
    found = findings(nodes, f"$ journalctl -u kube-apiserver\n{refused}connect: connection refused")
    (closed,) = (item for item in found if item.rule == "nodes/kubelet-not-listening")
    assert [ref.name for ref in closed.subjects] == ["node-b"]

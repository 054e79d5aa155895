"""`analyze --request`, and what the follow-up's probes then show. tests/lab/test_follow_up.py runs real ones."""

from pathlib import Path

import pytest
import yaml

from analyzers import analyze
from analyzers.findings.request import request_for
from analyzers.report.request import render_request
from bundle.model import Sighting
from bundle.model.hosts import Probe
from bundle.schemas import mistakes
from tests.analyzers.toy_rules import Mill, stamped, write_rules

NODES = {"n1": "10.0.0.1", "n2": "10.0.0.2", "n3": "10.0.0.3"}
OUTSIDE, NAMED, SERVICE, BACKEND, ON_N2 = (
    "10.9.0.7:5432",
    "db.corp.test:5432",
    "10.96.0.9:80",
    "10.8.2.5:8080",
    "10.0.0.2:9100",
)
LOOKUP = "dial tcp: lookup db.corp.test on 10.96.0.10:53: no such host"


def dialing(address):
    return f"dial tcp {address}: i/o timeout"


def cluster(error, *probes, host_network=False):
    """The pod loom-0 on n1 keeps logging an error. A probe is (node, target, outcome), or has addresses too."""
    mill, ready = Mill(), {"conditions": [{"type": "Ready", "status": "True"}]}
    for name, address in NODES.items():
        status = ready | {"addresses": [{"type": "InternalIP", "address": address}]}
        mill.add({"kind": "Node", "metadata": {"name": name, "uid": name}, "status": status})
    for name, node, ip in (("loom-0", "n1", "10.8.1.5"), ("press-0", "n2", "10.8.2.5")):
        owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name[:-2]}
        metadata = {"name": name, "namespace": "mill", "uid": name, "labels": {"app": name}, "ownerReferences": [owner]}
        spec = {"nodeName": node, "hostNetwork": host_network}
        mill.add(
            {"kind": "Pod", "metadata": metadata, "spec": spec, "status": ready | {"phase": "Running", "podIP": ip}}
        )
    spec = {"clusterIP": "10.96.0.9", "selector": {"app": "press-0"}, "ports": [{"port": 80, "targetPort": 8080}]}
    mill.add({"kind": "Service", "metadata": {"name": "press", "namespace": "mill", "uid": "s"}, "spec": spec})
    mill.log("loom-0", stamped((400, "started"), *((age, f"ERROR {error}") for age in range(100, -1, -5))))
    for line, (node, target, outcome, *detail) in enumerate(probes, start=1):
        sighting = Sighting("probes", line, f"Probe from {node} to {target}: {outcome}")
        action = "connect" if ":" in target else "resolve"
        mill.builder.facts.append(
            Probe(node=node, sighting=sighting, action=action, target=target, outcome=outcome, detail="".join(detail))
        )
    return mill.builder.build()


def asked(bundle, **options):
    spec = yaml.safe_load(render_request(request_for(bundle, analyze(bundle, **options))))
    assert mistakes("spec", spec) == []
    assert all(item["reason"] for items in spec.values() if isinstance(items, list) for item in items)
    return spec


@pytest.mark.parametrize(
    ("error", "probes"),
    [
        (dialing(OUTSIDE), {("n1", OUTSIDE), ("n2", OUTSIDE)}),
        (dialing(NAMED), {(node, target) for node in ("n1", "n2") for target in (NAMED, "db.corp.test")}),
        (dialing("press:80"), {("n1", SERVICE), ("n2", SERVICE), ("n3", SERVICE), ("n1", BACKEND)}),
        (LOOKUP, {("n1", "db.corp.test"), ("n2", "db.corp.test")}),
        (dialing("127.0.0.1:5432"), set()),
    ],
)
def test_a_request_probes_from_the_callers_node_and_from_others_to_compare(error, probes):
    assert {
        (one["node"], one.get("connect") or one["resolve"]) for one in asked(cluster(error)).get("probes", ())
    } == probes


def test_a_request_does_not_ask_for_a_probe_twice():
    bundle = cluster(dialing(OUTSIDE), ("n2", OUTSIDE, "ok"))
    assert [probe["node"] for probe in asked(bundle)["probes"]] == ["n1"]


def test_a_request_asks_for_the_namespace_of_a_service_that_was_not_collected():
    bundle = cluster(dialing("db.ledger.svc.cluster.local:5432"))
    assert "ledger" in [item["name"] for item in asked(bundle)["namespaces"]]


def test_only_commands_that_read_enter_the_spec(tmp_path):
    rule = """
    [[rule]]
    id = "toy/dry"
    confidence = "undetermined"
    patterns = ['the spindle (?P<spindle>\\S+) is dry']
    title = "A spindle is dry"
    explanation = "It needs oil."
    next_evidence = ["df -h /var/oil", "ls -l {spindle}", "oil --now", "cat /etc/oil.conf", "journalctl -u oiler -n 9"]
    """
    spec = asked(cluster("the spindle $(date) is dry"), rules=write_rules(tmp_path, rule))
    assert [(item["run"], item["node"]) for item in spec["commands"]] == [("df -h /var/oil", "n1")]
    assert (spec["files"][0]["path"], spec["units"][0]["name"]) == ("/etc/oil.conf", "oiler")


@pytest.mark.parametrize(
    ("error", "probes", "rule", "subject"),
    [
        (dialing(OUTSIDE), [("n1", OUTSIDE, "timed-out"), ("n2", OUTSIDE, "ok")], "node-cannot-connect", "n1"),
        (dialing(OUTSIDE), [("n1", OUTSIDE, "ok"), ("n2", OUTSIDE, "ok")], "pods-cannot-connect", "loom"),
        (dialing(OUTSIDE), [("n1", OUTSIDE, "refused"), ("n2", OUTSIDE, "refused")], "not-listening", "loom"),
        (dialing(OUTSIDE), [("n1", OUTSIDE, "timed-out"), ("n2", OUTSIDE, "no-route")], "no-node-connects", "loom"),
        (dialing(ON_N2), [("n1", ON_N2, "timed-out"), ("n2", ON_N2, "ok")], "between-nodes", "n1"),
        (
            dialing(ON_N2),
            [("n1", ON_N2, "timed-out"), ("n2", ON_N2, "ok"), ("n3", ON_N2, "timed-out")],
            "server-firewall",
            "n2",
        ),
        (
            dialing("press:80"),
            [("n1", SERVICE, "timed-out"), ("n1", BACKEND, "ok"), ("n2", SERVICE, "ok")],
            "service-rules",
            "n1",
        ),
        (
            LOOKUP,
            [("n1", "db.corp.test", "not-resolved"), ("n2", "db.corp.test", "not-resolved")],
            "name-unknown",
            "loom",
        ),
        (LOOKUP, [("n1", "db.corp.test", "ok", "10.9.0.7")], "pods-cannot-resolve", "loom"),
        (
            LOOKUP,
            [("n1", "db.corp.test", "not-resolved"), ("n2", "db.corp.test", "ok", "10.9.0.7")],
            "node-cannot-resolve",
            "n1",
        ),
        (
            dialing(NAMED),
            [
                ("n1", "db.corp.test", "ok", "10.9.0.6"),
                ("n2", "db.corp.test", "ok", "10.9.0.7"),
                ("n1", NAMED, "timed-out"),
                ("n2", NAMED, "ok"),
            ],
            "stale-address",
            "n1",
        ),
    ],
)
def test_the_probes_say_where_the_call_stops(error, probes, rule, subject):
    [cause] = analyze(cluster(error, *probes, host_network=rule in ("node-cannot-resolve", "stale-address"))).causes
    assert (cause.rule, cause.subjects[0].name) == (f"reachability/{rule}", subject)
    assert cause.evidence[0].path == "probes"


@pytest.mark.parametrize(
    ("error", "probes"),
    [
        (dialing(OUTSIDE), [("n1", NAMED, "timed-out"), ("n2", NAMED, "ok")]),
        (dialing(OUTSIDE), [("n1", OUTSIDE, "not-run"), ("n2", OUTSIDE, "ok")]),
        (dialing(OUTSIDE), [("n2", OUTSIDE, "timed-out"), ("n3", OUTSIDE, "ok")]),
        (f"read tcp 10.8.1.5:40000->{OUTSIDE}: i/o timeout", [("n1", OUTSIDE, "ok")]),
    ],
)
def test_a_probe_of_something_else_proves_nothing(error, probes):
    assert [cause.rule for cause in analyze(cluster(error, *probes)).causes] == ["errors/timed-out"]


@pytest.mark.parametrize(("addresses", "confidence"), [("10.9.0.7", "confirmed"), ("10.9.0.7 10.9.0.8", "likely")])
def test_two_probes_that_may_have_met_different_servers_confirm_nothing(addresses, confidence):
    lookups = [(node, "db.corp.test", "ok", addresses) for node in ("n1", "n2")]
    [cause] = analyze(cluster(dialing(NAMED), *lookups, ("n1", NAMED, "refused"), ("n2", NAMED, "ok"))).causes
    assert (cause.rule, cause.confidence) == ("reachability/node-cannot-connect", confidence)


def test_the_command_writes_a_request_only_for_an_open_case(kubecase, tmp_path):
    request, ticket = tmp_path / "request.yaml", tmp_path / "ticket.txt"
    ticket.write_text(f"2031-03-04T10:00:00Z FATAL password=tr0ub4dor3x {dialing(OUTSIDE)}\n")
    assert kubecase("analyze", tmp_path, "--request", ticket).exit_code == 2
    for _ in range(2):  # The second run replaces the first request, and does not take it for evidence.
        assert "Wrote" in kubecase("analyze", tmp_path, "--request", request).stderr
    assert OUTSIDE in request.read_text() and "tr0ub4dor3x" not in request.read_text()
    healthy = kubecase(
        "analyze", Path(__file__).parents[3] / "samples/lab-healthy/input.tar.gz", "--request", tmp_path / "none.yaml"
    )
    assert "nothing to ask for" in healthy.stderr and not (tmp_path / "none.yaml").exists()


def test_a_recorded_case_goes_from_the_complaint_to_the_check(kubecase, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[3] / "samples/lab-follow-up")
    request = tmp_path / "request.yaml"
    opened = kubecase("analyze", "input.tar.gz", "--about", "orders cannot reach the ledger", "--request", request)
    assert "likely · errors/timed-out" in opened.stdout
    assert [probe["node"] for probe in yaml.safe_load(request.read_text())["probes"]] == ["node2", "node1"]
    settled = kubecase("analyze", "input.tar.gz", "follow-up.tar.gz").stdout
    assert settled.startswith("1 cause found") and "confirmed · reachability/node-cannot-connect" in settled
    assert kubecase("diff", "follow-up.tar.gz", "fixed.tar.gz").stdout.startswith("Gone (2)")

import json

import pytest
import yaml

from bundle.schemas import mistakes


def named(kind, name, **fields):
    group = {"Ingress": "networking.k8s.io/v1"}.get(kind, "v1")
    return {"apiVersion": group, "kind": kind, "metadata": {"name": name, "namespace": "mill"}, **fields}


def backend(path, service):
    return {"path": path, "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"number": 80}}}}


@pytest.fixture
def about(kubecase, toy_rules, tmp_path):
    rule = {"host": "www.mill.example", "http": {"paths": [backend("/", "loom"), backend("/print", "press")]}}
    objects = [named("Ingress", "front", spec={"rules": [rule]})]
    for number, (app, pod) in enumerate({"loom": "loom", "press": "press-room"}.items(), start=1):
        ports = [{"port": 80, "nodePort": 30000 + number}]
        spec = {"selector": {"app": app}, "clusterIP": f"10.96.0.{number}", "ports": ports}
        objects += [named("Service", app, spec=spec), named("Pod", pod, status={"podIP": f"10.1.0.{number}"})]
        objects[-1]["metadata"]["labels"] = {"app": app}
    (tmp_path / "objects.yaml").write_text(yaml.safe_dump_all(objects))
    (tmp_path / "loom.txt").write_text("$ kubectl -n mill logs loom\nERROR the spindle s1 is jammed\n")
    (tmp_path / "press.txt").write_text("$ kubectl -n mill logs press-room\nERROR job 17: the frame is cracked\n")

    def run(words):
        report = json.loads(
            kubecase("analyze", tmp_path, "--rules", toy_rules, "--format=json", "--about", words).stdout
        )
        assert mistakes("findings", report) == []
        toys = [item["rule"] for item in report["findings"] if item["rule"].startswith("toy/")]
        return toys[0], report["about"]["sentence"]

    return run


@pytest.mark.parametrize(
    ("words", "first", "said"),
    [
        (
            "https://www.mill.example/print/7?x=1",
            "toy/cracked",
            "Service mill/press (www.mill.example/print is routed to it)",
        ),
        ("https://www.mill.example/printer", "toy/jammed", "Service mill/loom"),
        ("Since noon https://WWW.mill.example/print, gives 502.", "toy/cracked", "Ingress mill/front"),
        ("press.mill.svc.cluster.local", "toy/cracked", "Service mill/press"),
        ("dial tcp 10.96.0.2:80: i/o timeout", "toy/cracked", "10.96.0.2 is its address"),
        ("10.1.0.1", "toy/jammed", "Pod mill/loom"),
        ("http://192.0.2.7:30002/", "toy/cracked", "node port 30002"),
        ("We see 'job 99: the frame is cracked' all day", "toy/cracked", "its evidence holds this text"),
        ("The Loom is down again", "toy/jammed", 'from the word "loom"'),
        ("nobody gets into the rooms", "toy/cracked", "Pod mill/press-room"),
        ("请看press服务无法访问", "toy/cracked", "Service mill/press"),
    ],
)
def test_a_complaint_picks_its_chain_and_says_how(about, words, first, said):
    rule, sentence = about(words)
    assert rule == first and said in sentence


@pytest.mark.parametrize("words", ["it is all very slow", "https://elsewhere.example/print", "http://[broken"])
def test_a_complaint_that_matches_nothing_says_so(about, words):
    assert "Nothing in the input matches" in about(words)[1]

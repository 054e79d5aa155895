"""Output that a current kubectl does not print on a healthy cluster. tests/lab covers the rest."""

import json

from bundle.ingest import spool
from tests.bundle.ingest.packed import bare, container_logs, json_list, opened, pod, thing

KINDS = ("Event", "ReplicationController", "Service", "DaemonSet", "Deployment", "ReplicaSet")


def _log(container, text):
    mark = f"logs for container {container} of pod shop/web-0 ====\n"
    return f"==== START {mark}{text}==== END {mark}"


def test_logs_in_a_stream_are_never_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "BLOCK_SIZE", 200)
    logged = json.dumps(pod("not-a-pod"), indent=1) + "\n" + _log("quoted", "") + "no line end"
    text = json_list(bare(thing("Node", "n1")), kind="NodeList") + "".join(
        json_list(kind=f"{kind}List") for kind in KINDS
    )
    text += json_list(bare(pod("web-0")), kind="PodList")
    text += _log("app", logged) + _log("side", "Request log error: the server could not find it\n")
    bundle = opened(tmp_path, text, "dump.json")
    assert bundle.format == "cluster-info dump"
    assert [item.name for item in bundle.all("Pod")] == ["web-0"]
    assert container_logs(bundle) == {("shop", "web-0", "app", False): logged}
    assert all(text.split("\n")[number - 1].startswith(line) for number, line in bundle.logs[0].lines())
    assert bundle.listed("Service", "shop")
    assert not bundle.listed("Service")
    assert [gap.code for gap in bundle.gaps] == ["collector-error"]


def test_the_go_form_of_old_versions(tmp_path):
    def go_list(*items):
        return json.dumps({"selfLink": "/api/v1/nodes", "resourceVersion": "1", "Items": items}, indent=4) + "\n"

    web = {"name": "web-0", "namespace": "shop", "labels": {"App": "web"}, "Spec": {"NodeName": "n1"}}
    web["Status"] = {"Phase": "Pending", "PodIP": "10.0.0.1", "QOSClass": "Burstable"}
    stream = go_list({"name": "n1"}) + go_list() * 6 + go_list(web) + _log("app", "hello\n")
    folder = {
        "nodes.json": go_list({"name": "n1"}),
        "shop/replication-controllers.json": go_list(),
        "shop/pods.json": go_list(web),
    }
    for bundle in (opened(tmp_path, stream), opened(tmp_path, folder)):
        found = bundle.get("Pod", "web-0", "shop")
        assert (found.node, found.labels) == ("n1", {"App": "web"})
        assert found.status == {"phase": "Pending", "podIP": "10.0.0.1", "qosClass": "Burstable"}
        assert bundle.listed("ReplicationController", "shop")
        assert [node.name for node in bundle.all("Node")] == ["n1"]

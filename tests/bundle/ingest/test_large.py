"""Large inputs are read in parts, with the same result as when they are read whole."""

import json
from collections import deque

import pytest
import yaml
from click.testing import CliRunner

from analyzers.cli import hints
from analyzers.findings.already_collected import _holds_objects
from analyzers.main import main
from bundle.archive.saving import save_bundle
from bundle.ingest import file_reader, object_batches, open_inputs, spool
from bundle.model import LogSource, builder, objects
from tests.bundle.ingest import forms
from tests.bundle.ingest.packed import bare, container_logs, event, json_list, opened, pod, yaml_list

PODS = [pod(f"web-{number}") for number in range(40)]
LISTS = {
    "yaml": yaml_list(*PODS),
    "typed yaml": yaml_list(*map(bare, PODS), kind="PodList"),
    "two yaml lists": yaml_list(*PODS[:25]) + yaml_list(*PODS[25:]),
    "yaml documents": yaml.safe_dump_all(json.loads(json.dumps(PODS))),
    "json": json_list(*PODS),
    "json with its kind last": json.dumps({"apiVersion": "v1", "items": PODS, "kind": "List"}, indent=4),
    "json lines": "".join(json.dumps(item) + "\n" for item in PODS),
}


def seen(tmp_path, text):
    bundle = opened(tmp_path, {"cluster-resources/pods/shop.json": text, "cluster-resources/groups.json": "[]"})
    found = [(item.data, item.sightings[0].line, item.sightings[0].text.strip()) for item in bundle.all("Pod")]
    return found, bundle.listings, [gap.code for gap in bundle.gaps]


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("form", LISTS)
def test_a_list_in_batches(tmp_path, monkeypatch, form, damaged):
    text = LISTS[form]
    if damaged:
        text = text.replace("name: web-3\n", "name: [web-3\n")
    whole = seen(tmp_path, text)
    assert len(whole[0]) == 40 - (text != LISTS[form])
    sizes, read = [], file_reader.read_documents
    monkeypatch.setattr(file_reader, "read_documents", lambda *a, **k: sizes.append(len(a[2])) or read(*a, **k))
    for module, name, size in (
        (spool, "BLOCK_SIZE", 300),
        (object_batches, "BATCH_SIZE", 700),
        (file_reader, "BATCH_SIZE", 700),
    ):
        monkeypatch.setattr(module, name, size)
    assert seen(tmp_path, text) == whole
    assert max(sizes) < len(text) / 3


def test_normal_events_are_read_again_from_our_bundle(tmp_path):
    events = [event(f"web-{number}", type="Normal") for number in range(3)]
    save_bundle(opened(tmp_path, json_list(*events), "events.json"), tmp_path / "case.tar.gz")
    found = open_inputs([tmp_path / "case.tar.gz"]).events
    assert [json.loads(one.json) for one in found] == events
    assert [one.cite().evidence().line for one in found] == [1, 2, 3]
    assert not isinstance(found[-1].sighting[2], bytes)


def test_a_large_journal_under_a_prefix(tmp_path):
    text = "Mar 04 09:00:00 n1 kubelet[1]: I0304 09:00:00.000000 1 a.go:1] the pod was synced once more\n" * 25_000
    (log,) = opened(tmp_path, forms.PREFIXES["github"](text)).logs
    assert (log.source, b"".join(block.read() for block in log.blocks)) == (LogSource("journal"), text.encode())


def test_a_large_log_of_several_pods(tmp_path):
    pods, line = ["web-5f7c9d8b64-x2k4p", "cart-6d8f9c7b54-q9w2z"], "2031-03-04T09:00:00Z INFO served " + "x" * 300
    logs = container_logs(opened(tmp_path, "".join(f"{name} app {line}\n" for name in pods) * 3500))
    assert {key[1]: set(text.split("\n")) - {""} for key, text in logs.items()} == {name: {line} for name in pods}


@pytest.mark.parametrize("command", [["analyze"], ["timeline"], ["grep", "web"]])
def test_a_large_foreign_input_gets_the_hint_to_import_it(tmp_path, monkeypatch, command):
    save_bundle(opened(tmp_path, LISTS["yaml"], "my pods.yaml"), tmp_path / "ours.tar.gz")
    monkeypatch.chdir(tmp_path)

    def hinted(name):
        return "kubecase import 'my pods.yaml' -o" in CliRunner().invoke(main, [*command, name]).stderr

    assert not hinted("my pods.yaml")
    monkeypatch.setattr(hints, "_LARGE", 1000)
    assert hinted("my pods.yaml")
    assert "import" not in CliRunner().invoke(main, [*command, "ours.tar.gz"]).stderr


def test_a_large_clusters_objects_are_kept_packed_and_decoded_again(tmp_path, monkeypatch):
    save_bundle(opened(tmp_path, LISTS["json"], "pods.json"), tmp_path / "case.tar.gz")
    whole = open_inputs([tmp_path / "case.tar.gz"]).all("Pod")
    monkeypatch.setattr(builder, "_MOST_UNPACKED", 5)
    monkeypatch.setattr(objects, "_MOST_DECODED", 3)
    monkeypatch.setattr(objects, "_decoded", deque())
    packed = open_inputs([tmp_path / "case.tar.gz"]).all("Pod")
    assert sum(isinstance(item.sightings[0][2], bytes) for item in packed) == 5
    for one, other in zip(packed, whole, strict=True):
        assert (one.data, one.status, one.phase) == (json.loads(other.json), other.status, "Running")
        assert one.cite("Running").evidence() == other.cite("Running").evidence()
    assert sum(item._data is not None for item in packed) == 3


def test_only_complete_objects_replace_describe(tmp_path):
    """Which kinds are partial is worked out once for a bundle, not for each finding."""
    table = "$ kubectl get pods -n shop\nNAME    READY   STATUS    RESTARTS   AGE\nweb-0   0/1     Pending   0          5m\n"
    whole = "$ kubectl get pods -n shop -o yaml\n" + yaml_list(pod("web-0"))
    held = [_holds_objects(opened(tmp_path, text), "describe", "pods", [], "shop") for text in (table, whole)]
    assert held == [False, True]

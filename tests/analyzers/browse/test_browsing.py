"""grep, timeline, diff and "what changed", through the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from bundle.model.times import format_time
from tests.analyzers.toy_rules import NOW, stamped


def deployment(image, password, replicas=2):
    container = {"name": "main", "image": image, "env": [{"name": "DB_PASSWORD", "value": password}]}
    metadata = {"name": "loom", "namespace": "mill", "uid": "d"}
    spec = {"replicas": replicas, "template": {"spec": {"containers": [container]}}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata,
        "spec": spec,
        "status": {"readyReplicas": 0},
    }


def replica_set(name, age, image):
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "loom"}
    metadata = {
        "name": name,
        "namespace": "mill",
        "uid": name,
        "creationTimestamp": format_time(NOW - age),
        "ownerReferences": [owner],
    }
    return deployment(image, "not-a-real-one", 0) | {"kind": "ReplicaSet", "metadata": metadata}


def write_case(folder, *objects, log):
    (folder / "logs").mkdir(parents=True)
    (folder / "nodes/n1").mkdir(parents=True)
    (folder / "objects.json").write_text(json.dumps({"kind": "List", "items": objects}, indent=1))
    (folder / "logs/loom.log").write_text(log)
    (folder / "nodes/n1/kubelet.log").write_text(
        stamped(
            (9000, 'n1 kubelet[1]: I0317 15:16:40.000000 1 server.go:530] "Kubelet version" kubeletVersion="v1.33.1"'),
            (700, 'n1 kubelet[2]: I0317 17:35:00.000000 2 server.go:530] "Kubelet version" kubeletVersion="v1.34.0"'),
            (0, "n1 kubelet[2]: E0317 17:46:40.000000 2 pod_workers.go:1] the spindle squeaks"),
        )
    )
    return folder


@pytest.fixture
def case(tmp_path):
    log = stamped(
        (900, "INFO spindle ready"), (500, "ERROR the spindle s1 is jammed"), (499, "INFO password=not-a-real-one\x07")
    )
    revisions = replica_set("loom-old", 90_000, "loom:1"), replica_set("loom-new", 560, "loom:2")
    return write_case(tmp_path / "new", deployment("loom:2", "not-a-real-one"), *revisions, log=log)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ((), [("loom.log", 1), ("loom.log", 2), ("kubelet.log", 3)]),
        (("-n", "mi*"), [("loom.log", 1), ("loom.log", 2)]),
        (("--pod", "loom", "--since", "10m"), [("loom.log", 2)]),
        (("--unit", "kubelet.service", "--node", "n1"), [("kubelet.log", 3)]),
        (("--node", "n2"), []),
    ],
)
def test_grep_by_scope(kubecase, case, options, found):
    result = kubecase("grep", "spindle", case, "--format", "json", *options)
    assert [(Path(item["path"]).name, item["line"]) for item in records(result)] == found


def test_grep_reads_objects_and_shows_neither_secrets_nor_control_characters(kubecase, case):
    assert '"image": "loom:1"' in kubecase("grep", "-F", "loom:1", case).stdout
    assert kubecase("grep", "not-a-real", case).stdout == ""
    assert "loom.log-3-" in (text := kubecase("grep", "-iC1", "JAMMED", case).stdout)
    assert "\x07" not in text and "not-a-real" not in text
    assert "-F takes it as plain text" in kubecase("grep", "(", case).stderr


def test_timeline_merges_changes_and_errors(kubecase, case, toy_rules):
    entries = records(kubecase("timeline", case, "--since", "1h", "--format", "json"))
    assert [entry["kind"] for entry in entries] == ["change", "change", "log", "log"]
    assert "v1.33.1 to v1.34.0" in entries[0]["text"]
    around = kubecase(
        "timeline", case, "--rules", toy_rules, "--around", "toy/jammed", "--window", "90s", "--all", "--format", "json"
    )
    assert [entry["time"][11:19] for entry in records(around)] == ["17:37:20", "17:38:20", "17:38:21"]


def test_the_report_lines_a_rollout_up_with_the_onset(kubecase, case, toy_rules):
    text = kubecase("analyze", case, "--rules", toy_rules).stdout
    assert "Deployment mill/loom was rolled out as loom-new, 60 seconds before the fault began" in text
    assert "containers[main].image: loom:1 -> loom:2" in text


def test_diff_shows_findings_and_configuration_but_no_churn_or_secret(kubecase, case, toy_rules, tmp_path):
    old = write_case(
        tmp_path / "old", deployment("loom:1", "another-fake-one", 1), log=stamped((5, "ERROR the frame is cracked"))
    )
    result = json.loads(kubecase("diff", old, case, "--rules", toy_rules, "--format", "json").stdout)
    assert "toy/jammed" in [item["rule"] for item in result["findings"]["new"]]
    assert "toy/cracked" in [item["rule"] for item in result["findings"]["gone"]]
    assert [change["details"] for change in result["objects"]] == [
        ["spec.replicas: 1 -> 2", "spec.template.spec.containers[main].image: loom:1 -> loom:2"]
    ]
    assert " ~ Deployment mill/loom" in kubecase("diff", old, case).stdout


@pytest.mark.parametrize("command", [["grep", "spindle"], ["timeline"]])
def test_a_closed_pipe_ends_the_command_quietly(tmp_path, command):
    (tmp_path / "big.log").write_text(stamped(*((age, "ERROR the spindle squeaks") for age in range(9000, 0, -1))))
    program = Path(sys.executable).with_name("kubecase")
    with subprocess.Popen(
        [program, *command, tmp_path / "big.log"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert b"spindle" in process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)

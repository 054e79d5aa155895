import gzip
import json
import re
import stat
import subprocess

import pytest

from bundle.ingest import open_inputs
from bundle.model import Disk, Pod
from tests.bundle.archive.example_bundles import write_collected

TICKET = """\
$ kubectl get pods -n shop
NAME                     READY   STATUS             RESTARTS      AGE
cart-6d5f8c7b9d-x2x4q    0/1     CrashLoopBackOff   9 (2m ago)    25m
front-7c9d8b6f5c-k8s2p   0/1     ImagePullBackOff   0             25m
$ kubectl get events -n shop
LAST SEEN   TYPE      REASON    OBJECT                       MESSAGE
3m          Warning   Failed    pod/front-7c9d8b6f5c-k8s2p   Failed to pull image "registry.example.com/front:2": dial tcp: lookup registry.example.com: no such host
$ kubectl logs -n shop cart-6d5f8c7b9d-x2x4q
2025-06-15T15:00:00Z FATAL cannot start: password=fake-hunter2 was refused
$ df -h
Filesystem      Size  Used Avail Use% Mounted on
/dev/sda1        50G   50G     0 100% /
"""


@pytest.fixture
def case(tmp_path):
    return write_collected(tmp_path / "case.tar.gz", lines=5000)


@pytest.fixture
def unpacked(case):
    subprocess.run(["tar", "xzf", case, "-C", case.parent], check=True)
    return case.parent / "case"


def test_verify_passes_a_whole_bundle(kubecase, case, unpacked):
    for path in (case, unpacked):
        result = kubecase("verify", path)
        assert result.exit_code == 0 and "intact and valid (files: 10, records: 6)" in result.stdout


@pytest.mark.parametrize("position", [0, 30, 600, 20_000, -300, -6])
def test_verify_finds_a_bad_byte_anywhere(kubecase, case, position):
    data = bytearray(case.read_bytes())
    data[position] ^= 0x55
    case.write_bytes(data)
    assert kubecase("verify", case).exit_code == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "fault"),
    [
        ("files/rack-a1/df", "97", "12", "files/rack-a1/df: its SHA-256 differs"),
        ("facts.jsonl", '"used_percent":97', '"used_percent":"97"', "facts.jsonl:1: used_percent: '97' is not of type"),
        ("objects/core/Node.jsonl", '"name"', '"nome"', "Node.jsonl:1: metadata: 'name' is a required property"),
        (
            "manifest.json",
            '"path":"facts.jsonl"',
            '"path":"../facts.jsonl"',
            "is not a path under the bundle's top folder",
        ),
        ("manifest.json", '"partial": false', '"partial": "no"', "manifest.json: partial: 'no' is not of type"),
        ("added.txt", "", "x", "added.txt: the manifest does not list this file"),
    ],
)
def test_verify_names_what_is_wrong(kubecase, unpacked, name, old, new, fault):
    file = unpacked / name
    file.write_text(file.read_text().replace(old, new) if old else new)
    result = kubecase("verify", unpacked)
    assert result.exit_code == 1 and fault in result.stdout


def test_verify_refuses_what_is_not_ours(kubecase, tmp_path):
    (tmp_path / "ticket.txt").write_text(TICKET)
    result = kubecase("verify", tmp_path / "ticket.txt")
    assert result.exit_code == 2 and "is not a kubecase bundle" in result.stderr


def test_inspect_gives_contents_gaps_and_redactions(kubecase, case):
    summary = json.loads(kubecase("inspect", case, "--format", "json").stdout)
    assert [summary[key] for key in ("format", "nodes", "pods", "events", "logs", "files")] == [
        "kubecase",
        1,
        3,
        1,
        4,
        1,
    ]
    assert (summary["captured"], summary["redactions"]) == ("2025-06-15T15:06:40Z", {"password": 1})
    assert "Secret: Secrets may not be listed.\n  To fix: Ask for the right." in kubecase("inspect", case).stdout


def test_inspect_finds_a_damaged_log(kubecase, case):
    data = bytearray(case.read_bytes())
    data[20_000] ^= 0x55
    case.write_bytes(data)
    assert json.loads(kubecase("inspect", case, "--format", "json").stdout)["gaps"][0]["code"] == "corrupt"


def test_import_keeps_the_findings_and_masks_secrets(kubecase, tmp_path):
    def findings(path):
        # A report and a bundle derive their placeholders from different keys.
        report = re.sub(r"REDACTED[-\w]+", "REDACTED", kubecase("analyze", path, "--format", "json").stdout)
        found = json.loads(report)["findings"]
        return [{key: value for key, value in finding.items() if key != "evidence"} for finding in found]

    ticket, output = tmp_path / "ticket.txt", tmp_path / "out.tar.gz"
    ticket.write_text(TICKET)
    assert kubecase("import", ticket, "-o", output).exit_code == 0
    assert b"fake-hunter2" not in gzip.decompress(output.read_bytes())
    assert kubecase("verify", output).exit_code == 0
    assert findings(output) == findings(ticket) != []


def test_redact_applies_patterns(kubecase, case, tmp_path):
    output = tmp_path / "out.tar.gz"
    assert kubecase("redact", case, "-o", output, "--pattern", "/cart/(\\w+)").exit_code == 0
    assert gzip.decompress(output.read_bytes()).count(b"/cart/REDACTED") == 5020
    assert "No --pattern matched" in kubecase("redact", case, "-o", output, "--pattern", "absent").stderr


def test_pseudonyms_are_the_same_everywhere_and_only_the_map_leads_back(kubecase, case, tmp_path):
    output, key = tmp_path / "out.tar.gz", tmp_path / "out.pseudonyms.json"
    assert str(key) in kubecase("redact", case, "-o", output, "--pseudonymize").stderr
    everything, mapping = gzip.decompress(output.read_bytes()), json.loads(key.read_text())
    assert b"rack-a1" not in everything and b" 10.1.2.3 " not in everything
    assert mapping["addresses"]["10.1.2.3"].encode() in everything
    bundle = open_inputs([output])
    hosts = {bundle.all("Node")[0].name, bundle.all(Pod)[0].node, bundle.facts(Disk)[0].node}
    assert hosts | {log.source.node for log in bundle.logs} == {mapping["hosts"]["rack-a1"]}
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["-o", "case.tar.gz"], "is the input"),
        (["-o", "out.tgz", "--pattern", "("], "not a regular expression"),
        (["-o", "-"], "standard output"),
    ],
)
def test_wrong_usage_writes_nothing(kubecase, case, monkeypatch, flags, said):
    monkeypatch.chdir(case.parent)
    before = case.read_bytes()
    result = kubecase("redact", case, *flags)
    assert result.exit_code == 2 and said in result.stderr
    assert [file.read_bytes() for file in case.parent.iterdir()] == [before]

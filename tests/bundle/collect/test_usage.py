import socket

import pytest
import yaml

from tests.bundle.collect.fake_api import write_kubeconfig


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def one_line(result):
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1), result.output
    return result.stderr


def test_no_kubeconfig(kubecase, tmp_path):
    assert "No kubeconfig at ~/.kube/config" in one_line(kubecase("collect"))
    assert not list(tmp_path.glob("*kubecase*"))


def test_the_error_for_a_wrong_context_lists_the_existing_contexts(kubecase, api):
    said = one_line(kubecase("collect", "--kubeconfig", api.kubeconfig, "--context", "prod"))
    assert "no context 'prod'" in said
    assert "--context: fake" in said


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\x00\xfe",
        b"- a list",
        b"users:\n- user: {token: canary\n  name: x: y",
        b"current-context: a\ncontexts: [{name: a, context: {cluster: gone}}]\nusers: [{name: u, user: {token: canary}}]",
        b"current-context: a\ncontexts: [{name: a, context: {cluster: c}}]\nclusters: [{name: c, cluster: {}}]",
    ],
)
def test_a_broken_kubeconfig_is_named_and_not_quoted(kubecase, tmp_path, content):
    (tmp_path / "config").write_bytes(content)
    said = one_line(kubecase("collect", "--kubeconfig", "config"))
    assert "kubeconfig config" in said
    assert "canary" not in said


def test_an_api_server_that_is_down_points_to_the_nodes_and_harms_no_file(kubecase, tmp_path):
    (tmp_path / "old.tar.gz").write_text("yesterday's")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        write_kubeconfig(tmp_path / "config", f"http://127.0.0.1:{closed.getsockname()[1]}")
        said = one_line(kubecase("collect", "--kubeconfig", "config", "-o", "old.tar.gz"))
    assert "Connection refused" in said
    assert "--node HOST" in said
    assert (tmp_path / "old.tar.gz").read_text() == "yesterday's"


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--no-api"], "--node HOST"),
        (["--no-ssh", "--node", "a"], "leave out --no-ssh"),
        (["--node-pods", "--local"], "leave out --no-api and --local"),
        (["--node-pod-image", "a"], "need --node-pods"),
        (["--since", "yesterday"], "24h"),
        (["--max-size", "big"], "500MB"),
        (["--kubeconfig", "missing"], "does not exist"),
        (["-n", ""], "need a name"),
        (["-n", ","], "need a name"),
        (["-o", "no/such/folder/out.tar.gz"], "no/such/folder"),
    ],
)
def test_wrong_usage(kubecase, flags, hint):
    assert hint in one_line(kubecase("collect", *flags))


def test_the_output_is_never_an_input(kubecase, api):
    before = api.kubeconfig.read_bytes()
    assert "is an input" in one_line(kubecase("collect", "--kubeconfig", api.kubeconfig, "-o", api.kubeconfig))
    assert api.kubeconfig.read_bytes() == before


def test_the_jobs_role_is_the_printed_one(kubecase, pytestconfig):
    manifest = yaml.safe_load_all((pytestconfig.rootpath / "docs/collect-job.yaml").read_text())
    [role] = [each for each in manifest if each["kind"] == "ClusterRole"]
    assert role["rules"] == next(yaml.safe_load_all(kubecase("collect", "--print-rbac").stdout))["rules"]


def test_risky_rights_are_in_a_separate_role_even_without_a_cluster(kubecase):
    text = kubecase("collect", "--print-rbac").stdout
    basic, optional = yaml.safe_load_all(text)
    core = {name for rule in basic["rules"] if {"", "*"} & set(rule["apiGroups"]) for name in rule["resources"]}
    assert "pods/log" in core
    assert not core & {"secrets", "nodes/proxy", "*"}
    assert [rule["resources"] for rule in optional["rules"]] == [["secrets"], ["nodes/proxy"]]
    assert "run commands in any pod" in text


def test_a_dry_run_lists_everything_and_collects_nothing(kubecase, api, tmp_path):
    (tmp_path / "spec.yaml").write_text("files: [/etc/app.conf, /etc/app.key]\ncommands: [{name: a, run: touch ran}]")
    result = kubecase("collect", "--kubeconfig", api.kubeconfig, "--local", "--spec", "spec.yaml", "--dry-run")
    lines = {" ".join(line.split()) for line in result.stdout.splitlines()}
    assert {
        "list configmaps",
        "read /etc/app.conf",
        "refuse /etc/app.key",
        "run touch ran",
        "unit rke2-server",
    } <= lines
    assert {path for path, _ in api.requests} == {"/apis", "/api/v1", "/api/v1/nodes"}
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_file()) == ["kubeconfig", "spec.yaml"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("units: [a]\nfils: [/a]", "spec.yaml:2: unknown key 'fils'. Use: reason, since, namespaces"),
        ("files:\n- /a\n- relative", "spec.yaml:3: 'relative' is not an absolute path"),
        ("units:\n- a\n- 'b; reboot'", "spec.yaml:3: 'b; reboot' is not a unit's name"),
        ("commands:\n- name: a\n  run: x\n- name: b", "spec.yaml:4: 'run' is a required property"),
        ("commands:\n- name: a\n  run: x\n- name: a\n  run: y", "spec.yaml:4: two commands are named 'a'"),
        (
            "commands:\n- name: a\n  run: cat /etc/rancher/rke2/rke2.yaml",
            "spec.yaml:3: this command names /etc/rancher",
        ),
        ("redact:\n- ok\n- '(open'", "spec.yaml:3: The redaction pattern"),
        ("units: [a]\nfiles: [/a\nredact: b: c", "spec.yaml:3: not valid YAML"),
        ("units: &a [a]\nfiles: *a", "spec.yaml:2: a spec cannot use YAML aliases"),
        ("- a", "spec.yaml:1: ['a'] is not of type 'object'"),
        ("commands: [{name: a, run: 'true'}]", "--accept-commands"),
        ("probes: [{resolve: localhost}]", "--accept-commands"),
        ("probes:\n- resolve: a\n- node: b", "spec.yaml:3: a probe needs either"),
        ("probes:\n- connect: db", "spec.yaml:2: 'db' is not a host and a TCP port"),
        ("probes:\n- connect: db:99999", "spec.yaml:2: a port is at most"),
        ("probes:\n- resolve: a;b", "spec.yaml:2: 'a;b' is not a host name"),
        ("files:\n- reason: why\n  path: relative", "spec.yaml:3: 'relative' is not an absolute path"),
        ("since: yesterday", "spec.yaml:1: 'yesterday' is not a duration"),
        ("encrypt_to:\n- /etc/hosts", "spec.yaml:2: Cannot encrypt to"),
    ],
)
def test_a_mistake_in_a_spec_names_its_line(kubecase, tmp_path, text, expected):
    (tmp_path / "spec.yaml").write_text(text)
    assert expected in one_line(kubecase("collect", "--spec", "spec.yaml"))

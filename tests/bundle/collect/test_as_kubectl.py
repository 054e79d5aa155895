"""Real kubectl and kubecase get the same kubeconfig and environment, and must do the same with them."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import yaml

from bundle.collect.access.proxies import proxy_for
from bundle.collect.access.session import open_session
from bundle.collect.api.client import Client
from bundle.collect.deadline import Deadline
from bundle.collect.failure import Failure
from bundle.errors import KubecaseError
from tests.bundle.collect.loopback_servers import jwt, proxy_to, tls_server
from tests.bundle.collect.pki import issue
from tests.lab.cluster import TOOLS

KUBECTL = shutil.which("kubectl", path=f"{TOOLS}/kubernetes/bin{os.pathsep}{os.environ['PATH']}")
pytestmark = pytest.mark.skipif(not KUBECTL, reason="needs kubectl")

# Go takes only the exact word for loopback, so this spelling is proxied, and without a proxy it still stays here.
HOST = "LOCALHOST"
NAMES = ["127.0.0.1", "localhost", "api.cluster.test"]
CA, OTHER_CA, OLD_CA = issue("ca", ca=True), issue("other", ca=True), issue("old", ca=True, key_ids=False)
MIDDLE = issue("middle", CA, ca=True)
SERVER, ALICE = issue("api", CA, names=NAMES), issue("alice", CA)


def data(pem):
    return base64.b64encode(pem).decode()


@pytest.fixture
def start_servers(tmp_path, monkeypatch):
    """Starts the server and a proxy, and writes the kubeconfig."""
    for name in ("http_proxy", "https_proxy", "no_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    (tmp_path / "kube").mkdir()
    config = tmp_path / "kube/config"
    monkeypatch.setenv("KUBECONFIG", str(config))
    with contextlib.ExitStack() as stack:

        def start(own=SERVER, chain=()):
            server = stack.enter_context(tls_server(tmp_path, own, chain, CA))
            proxy = stack.enter_context(proxy_to(server.server_port))

            def write(user=None, host="127.0.0.1", **cluster):
                usual = {"server": f"https://{host}:{server.server_port}", "certificate-authority-data": data(CA.pem)}
                stated = {key: value for key, value in (usual | cluster).items() if value is not None}
                document = {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "current-context": "x",
                    "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
                    "clusters": [{"name": "c", "cluster": stated}],
                    "users": [{"name": "u", "user": user or {"token": "plain"}}],
                }
                config.write_text(yaml.safe_dump(document))

            address = f"127.0.0.1:{proxy.server_address[1]}"
            return SimpleNamespace(server=server, proxy=proxy, proxy_address=address, write=write, config=config)

        yield start


def by_kubectl():
    command = [KUBECTL, "get", "--raw", "/version", "--request-timeout=20s"]
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).returncode == 0


def by_kubecase(requests=1):
    deadline = Deadline(60)
    try:
        with contextlib.closing(Client(open_session(None, None, deadline), deadline)) as client:
            return all(client.get("/version") for _ in range(requests))
    except (Failure, KubecaseError):
        return False


def same_outcome(servers):
    """What both tools did: whether they got in, who the server took them for, and what the proxy saw."""
    outcomes = []
    for tool in (by_kubectl, by_kubecase):
        outcomes.append((tool(), servers.server.seen[-1:], servers.proxy.seen[-1:]))
        servers.server.seen.clear()
        servers.proxy.seen.clear()
    assert outcomes[1] == outcomes[0]
    return outcomes[0]


TRUST = "certificate-authority-data"
TLS = {
    "an ordinary CA": (SERVER, [], {}, True),
    "an old cluster's CA": (issue("api", OLD_CA, names=NAMES, key_ids=False), [], {TRUST: data(OLD_CA.pem)}, True),
    "an intermediate CA": (issue("api", MIDDLE, names=NAMES), [], {TRUST: data(MIDDLE.pem)}, True),
    "a chain": (issue("api", MIDDLE, names=NAMES), [MIDDLE], {}, True),
    "two CAs": (SERVER, [], {TRUST: data(OTHER_CA.pem + CA.pem)}, True),
    "another CA": (SERVER, [], {TRUST: data(OTHER_CA.pem)}, False),
    "no CA": (SERVER, [], {TRUST: None}, False),
    "expired": (issue("api", CA, names=NAMES, days=-1), [], {}, False),
    "another name": (issue("api", CA, names=["other.test"]), [], {}, False),
    "tls-server-name": (issue("api", CA, names=["other.test"]), [], {"tls-server-name": "other.test"}, True),
    "a wrong tls-server-name": (SERVER, [], {"tls-server-name": "other.test"}, False),
    "only a common name": (issue("localhost", CA), [], {"host": "localhost"}, False),
    "no verification": (issue("api", OTHER_CA), [], {TRUST: None, "insecure-skip-tls-verify": True}, True),
}


@pytest.mark.parametrize("case", TLS)
def test_tls(start_servers, case):
    own, chain, cluster, accepted = TLS[case]
    servers = start_servers(own, chain)
    servers.write(**cluster)
    assert same_outcome(servers)[0] is accepted


FAR = "api.cluster.test"  # only the proxy is ever asked for this name


@pytest.mark.parametrize(
    ("host", "environment", "proxy_url", "expected"),
    [
        (FAR, {"HTTPS_PROXY": "http://{}"}, None, ("http", FAR, "")),
        (FAR, {"https_proxy": "{}"}, None, ("http", FAR, "")),
        (FAR, {"HTTPS_PROXY": "http://bob:p%40ss@{}/"}, None, ("http", FAR, "bob:p@ss")),
        (FAR, {"HTTPS_PROXY": "socks5://{}"}, None, ("socks", FAR, "")),
        (FAR, {"HTTPS_PROXY": "socks5://bob:pass@{}"}, None, ("socks", FAR, "bob:pass")),
        (FAR, {"HTTPS_PROXY": "{}", "NO_PROXY": "luster.test, .api.cluster.test,10.0.0.0/8"}, None, ("http", FAR, "")),
        (FAR, {"HTTPS_PROXY": "{}", "NO_PROXY": f"{FAR}:1"}, None, ("http", FAR, "")),
        (FAR, {"NO_PROXY": "*"}, "http://{}", ("http", FAR, "")),
        (FAR, {}, "socks5://{}", ("socks", FAR, "")),
        ("127.0.0.1", {}, "http://{}", ("http", "127.0.0.1", "")),
        ("127.0.0.1", {"HTTPS_PROXY": "http://{}"}, None, None),
        ("localhost", {"HTTPS_PROXY": "http://{}"}, None, None),
        (HOST, {"HTTPS_PROXY": "{}", "NO_PROXY": "*"}, None, None),
        (HOST, {"HTTPS_PROXY": "{}", "no_proxy": "other.test, localhost"}, None, None),
        (HOST, {"HTTP_PROXY": "{}", "ALL_PROXY": "{}"}, None, None),
    ],
)
def test_proxies(start_servers, monkeypatch, host, environment, proxy_url, expected):
    servers = start_servers()
    for name, value in environment.items():
        monkeypatch.setenv(name, value.format(servers.proxy_address))
    servers.write(host=host, **{"proxy-url": proxy_url and proxy_url.format(servers.proxy_address)})
    accepted, _, proxied = same_outcome(servers)
    assert (accepted, proxied) == (True, [expected] if expected else [])


@pytest.mark.parametrize(
    ("server", "exceptions", "direct"),
    [
        ("api.corp.test", "corp.test", True),
        ("api.corp.test", "*.corp.test", True),
        ("corp.test", ".corp.test", False),
        ("api.corp.test:6443", "API.corp.test:6443", True),
        ("10.1.2.3", "10.0.0.0/8", True),
        ("10.1.2.3", "1.2.3", False),
        ("[fd00::5]:6443", "[fd00::5]:6443", True),
    ],
)
def test_no_proxy_for_hosts_that_a_test_cannot_dial(monkeypatch, server, exceptions, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test")
    monkeypatch.setenv("NO_PROXY", exceptions)
    assert (proxy_for(f"https://{server}") is None) is direct


def plugin(folder, *statuses):
    """Prints the next of `statuses` each time it runs, and the last one for ever. Its runs are counted in `runs`."""
    (folder / "login").write_text(
        f"#!{sys.executable} -S\nimport json, os\nruns = open({str(folder / 'runs')!r}, 'a')\n"
        f"status = {statuses!r}[min(runs.tell(), {len(statuses) - 1})]\nruns.write('.'); runs.close()\n"
        "print(json.dumps(json.loads(os.environ['KUBERNETES_EXEC_INFO']) | {'status': status}))"
    )
    (folder / "login").chmod(0o700)
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./login", "interactiveMode": "Never"}}


ACTING = {"as": "bob", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"acme.test/team": ["x"]}}
USERS = {
    "a token file that ends in a newline": (lambda _: {"tokenFile": "token"}, "Bearer from-file", None),
    "a token file beside a token": (lambda _: {"tokenFile": "token", "token": "t"}, "Bearer from-file", None),
    "a password": (lambda _: {"username": "a", "password": "b"}, "Basic YTpi", None),
    "certificate files": (lambda _: {"client-certificate": "alice.crt", "client-key": "alice.key"}, "", "alice"),
    "certificate data": (
        lambda _: {"client-certificate-data": data(ALICE.pem), "client-key-data": data(ALICE.key)},
        "",
        "alice",
    ),
    "impersonation": (lambda _: {"token": "t", **ACTING}, "Bearer t", None),
    "a plugin's token": (lambda folder: plugin(folder, {"token": "p"}), "Bearer p", None),
    "a plugin's certificate": (
        lambda folder: plugin(folder, {"clientCertificateData": ALICE.pem.decode(), "clientKeyData": ALICE.key.decode()}),
        "",
        "alice",
    ),
    "a token beside a plugin": (lambda folder: {"token": "t", **plugin(folder, {"token": "p"})}, "Bearer t", None),
}  # fmt: skip


@pytest.mark.parametrize("case", USERS)
def test_users(start_servers, case):
    user, login, certificate = USERS[case]
    servers = start_servers()
    folder = servers.config.parent
    for name, content in {"token": b"from-file\n", "alice.crt": ALICE.pem, "alice.key": ALICE.key}.items():
        (folder / name).write_bytes(content)
    servers.write(user(folder))
    _, [seen], _ = same_outcome(servers)
    assert (*seen[:2], len(seen[2])) == (login, certificate, 5 if case == "impersonation" else 0)


def test_several_kubeconfigs_with_empty_and_missing_entries(start_servers, monkeypatch, tmp_path):
    servers = start_servers()
    servers.write()
    (tmp_path / "first").write_text(json.dumps({"users": [{"name": "u", "user": {"token": "first"}}]}))
    (tmp_path / "empty").touch()
    names = ["", tmp_path / "missing", tmp_path / "empty", tmp_path / "first", "", servers.config, ""]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, names)))
    assert same_outcome(servers)[1][0][0] == "Bearer first"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_kubeconfig_as_windows_saves_it(start_servers, encoding):
    servers = start_servers()
    servers.write()
    servers.config.write_text(servers.config.read_text(), encoding, newline="\r\n")
    assert same_outcome(servers)[0]


def test_a_kubeconfig_in_json_with_tabs(start_servers):
    servers = start_servers()
    servers.write()
    servers.config.write_text(json.dumps(yaml.safe_load(servers.config.read_text()), indent="\t"))
    assert same_outcome(servers)[0]


def test_a_plugin_without_an_expiry_runs_once(start_servers):
    servers = start_servers()
    servers.write(plugin(servers.config.parent, {"token": "p"}))
    assert by_kubecase(requests=5)
    assert (servers.config.parent / "runs").read_text() == "."


@pytest.mark.parametrize(("second", "accepted"), [("new", True), ("old", False)])
def test_a_plugin_runs_once_more_after_a_401(start_servers, second, accepted):
    servers = start_servers()
    servers.server.rejected.add("Bearer old")
    servers.write(plugin(servers.config.parent, {"token": "old"}, {"token": second}))
    runs = servers.config.parent / "runs"
    by_kubectl()
    of_kubectl = runs.read_text()
    runs.unlink()
    assert by_kubecase(requests=3) is accepted
    assert runs.read_text() == of_kubectl == ".."


def test_a_plugin_that_fails_is_named(start_servers, kubecase, tmp_path):
    servers = start_servers()
    servers.write(plugin(servers.config.parent, {"token": "p"}))
    (servers.config.parent / "login").write_text("#!/bin/sh\nexit 3")
    assert same_outcome(servers) == (False, [], [])
    result = kubecase("collect", "--no-ssh", "-o", tmp_path / "out.tar.gz")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "./login of context 'x' exited with code 3" in result.stderr


@pytest.fixture
def oidc(start_servers):
    servers = start_servers()
    settings = {
        "idp-issuer-url": f"https://127.0.0.1:{servers.server.server_port}",
        "idp-certificate-authority-data": data(CA.pem),
        "client-id": "kubernetes",
        "id-token": jwt("stale", -60),
        "refresh-token": "refresh-0",
    }
    servers.write({"auth-provider": {"name": "oidc", "config": settings}})
    return servers


def test_kubectl_can_go_on_with_the_refresh_token_that_kubecase_saved(oidc):
    oidc.config.chmod(0o640)
    oidc.server.id_token = jwt("short-lived", 5)  # within the margin of both tools, so kubectl must refresh again
    assert by_kubecase()
    assert (oidc.server.refreshes, oidc.config.stat().st_mode & 0o777) == (1, 0o640)
    assert by_kubectl()
    assert oidc.server.refreshes > 1
    assert [path.name for path in oidc.config.parent.iterdir()] == ["config"]


def test_a_valid_oidc_token_is_used_as_it_is(oidc):
    assert same_outcome(oidc)[1][0][0] == f"Bearer {oidc.server.id_token}"
    assert oidc.server.refreshes == 1


def test_a_refresh_token_is_not_spent_when_the_new_one_cannot_be_saved(oidc, kubecase, tmp_path):
    oidc.config.with_name("config.lock").touch()
    result = kubecase("collect", "--no-ssh", "-o", tmp_path / "out.tar.gz")
    assert (result.exit_code, oidc.server.refreshes) == (2, 0)
    assert "config.lock" in result.stderr

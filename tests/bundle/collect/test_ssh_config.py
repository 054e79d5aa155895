import base64
import hmac

import paramiko
import pytest

from bundle.collect.failure import Failure
from bundle.collect.options import SshOptions
from bundle.collect.ssh.config import SshConfig
from bundle.collect.ssh.host_keys import KnownKeys

KEY, OTHER_KEY = paramiko.ECDSAKey.generate(), paramiko.ECDSAKey.generate()
HASHED = "|1|" + "|".join(
    base64.b64encode(part).decode() for part in (b"salt", hmac.digest(b"salt", b"10.0.0.5", "sha1"))
)


@pytest.fixture
def config(tmp_path):
    def read(text, **options):
        (tmp_path / "config").write_text(text)
        return SshConfig(SshOptions(config=tmp_path / "config", **options))

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Host *\n User all", [("all", "10.0.0.5")]),
        ("Host worker-*\n User named", [("named", "worker-1"), ("named", "10.0.0.5")]),
        ("Host worker-1\n User named\n HostName 192.0.2.1", [("named", "192.0.2.1")]),
        ("Host 10.0.*\n User subnet", [("subnet", "10.0.0.5")]),
        ("Host w1\n HostName 10.0.0.5\n User alias", [("alias", "10.0.0.5")]),
        ("Host w1 # old\n HostName=10.0.0.5 # moved\n User alias\nMatch final all", [("alias", "10.0.0.5")]),
        ("User all\nHost w*1 !worker-1\n HostName 192.0.2.1\nHost w1\n HostName 10.0.0.5", [("all", "10.0.0.5")]),
    ],
)
def test_a_node_is_matched_by_name_or_address(config, text, expected):
    assert [(way.user, way.host) for way in config(text).destinations_for("worker-1", ["10.0.0.5"])] == expected


def test_an_address_with_shell_syntax_or_options_is_never_dialled(config):
    ways = config("Host *\n ProxyCommand nc %h %p").destinations_for("a", ["-oProxyCommand=x", "b; c", "10.0.0.5"])
    assert [way.proxy_command for way in ways] == ["nc 10.0.0.5 22"]


def test_flags_win_for_nodes_and_leave_jump_hosts_alone(config):
    read = config("Host !bastion *\n ProxyJump bastion\nHost *\n User all", user="flag", jump="one,two")
    node, jump = read.destination("[fd00::5]:2222"), read.destination("bastion", is_jump=True)
    assert (node.user, node.host, node.port, node.jumps) == ("flag", "fd00::5", 2222, ("one", "two"))
    assert (jump.user, jump.jumps) == ("all", ())


def test_without_the_ssh_program_flags_work_and_a_config_is_a_gap(config, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    found = SshConfig(SshOptions(user="flag", keys=(tmp_path / "key",), jump="bastion")).destination("a:2222")
    assert (found.user, found.port, found.jumps, found.paths("identityfile")) == (
        "flag",
        2222,
        ("bastion",),
        [tmp_path / "key"],
    )
    with pytest.raises(Failure, match="without the program ssh"):
        config("User all").destination("a")


@pytest.mark.parametrize(
    ("entries", "outcome"),
    [
        ([("10.0.0.5", KEY)], "known"),
        ([(HASHED, KEY)], "known"),
        ([("10.0.*", KEY)], "known"),
        ([("worker-1", KEY)], "known"),
        ([("10.0.*,!10.0.0.5", KEY)], "host-key-unknown"),
        ([("[10.0.0.5]:2222", KEY)], "host-key-unknown"),
        ([("worker-2", KEY)], "host-key-unknown"),
        ([("@cert-authority *", KEY)], "host-key-unknown"),
        ([("10.0.0.5", OTHER_KEY), ("worker-1", KEY)], "host-key-changed"),
        ([("10.0.0.5", KEY), ("@revoked *", KEY)], "host-key-changed"),
    ],
)
def test_known_hosts(config, tmp_path, entries, outcome):
    file = tmp_path / "known hosts"
    file.write_text("".join(f"{hosts} {key.get_name()} {key.get_base64()}\n" for hosts, key in entries))
    known = KnownKeys(config(f'UserKnownHostsFile "{file}"').destination("10.0.0.5"), ["worker-1"])
    try:
        found = known.check(KEY)
    except Failure as failure:
        found = failure.code
    assert found == outcome

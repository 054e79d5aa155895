"""Real ssh and kubecase log in to a real sshd on loopback with the same config, and must agree, on refusals too."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from bundle.collect.failure import Failure
from bundle.collect.options import SshOptions
from bundle.collect.prompts import Passwords
from bundle.collect.ssh.connections import Connections
from bundle.collect.ssh.host_keys import _entries

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
pytestmark = pytest.mark.skipif(not SSHD, reason="needs sshd")

KEYS = """
new() { name=$1; shift; ssh-keygen -q -C '' -N '' -t ed25519 -f "$name" "$@"; }
for name in good stranger signed beside held ca host "with space"; do new "$name"; done
new host-ecdsa -t ecdsa; new rsa -t rsa -b 2048; new pem -t rsa -b 2048 -m PEM; new ecdsa -t ecdsa
new pkcs8 -t ecdsa -m PKCS8; new locked -a 1 -N secret; new locked-pkcs8 -t rsa -b 2048 -m PKCS8 -N secret
new signed-rsa -t rsa -b 2048; new agent-signed
cat good.pub held.pub rsa.pub pem.pub ecdsa.pub pkcs8.pub locked*.pub "with space.pub" >authorized
ssh-keygen -q -s ca -I test -n "$1" signed beside signed-rsa agent-signed; mv signed-cert.pub elsewhere.pub
ssh-keygen -q -s ca -I test -h -n certified host
ssh-keygen -q -s stranger -I test -n "$1" ecdsa
ssh-keygen -q -k -f revoked.krl host.pub; ssh-keygen -q -k -f other.krl stranger.pub
cp good open; chmod 644 open; cp good "key-$1@127.0.0.1"; mkdir agent; cp held agent-signed* agent; rm held agent-signed
printf '#!/bin/sh\\necho secret\\n' >askpass; chmod +x askpass
"""
SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey {d}/host
HostKey {d}/host-ecdsa
HostCertificate {d}/host-cert.pub
AuthorizedKeysFile {d}/authorized
TrustedUserCAKeys {d}/ca.pub
KexAlgorithms curve25519-sha256,ecdh-sha2-nistp256
Ciphers aes128-ctr,aes256-gcm@openssh.com
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PermitUserRC no
PidFile none
ForceCommand echo in
SetEnv HOME={d}
"""
# ssh takes the first value of each setting, so a case's own lines win.
USUAL = """
Host node bastion
    HostName 127.0.0.1
    Port {port}
Host *
    UserKnownHostsFile {known}
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    UpdateHostKeys no
    IdentityAgent none
    LogLevel ERROR
"""
GOOD = "IdentityFile {d}/good\n"
KNOWN = "[127.0.0.1]:{port} {host}"


@contextlib.contextmanager
def running(command, ready):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not ready():
                assert process.poll() is None, command
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sshd")
    subprocess.run(["sh", "-ec", KEYS, "-", getpass.getuser()], cwd=folder, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "sshd_config").write_text(SERVER.format(d=folder, port=port))
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    log, agent = folder / "log", folder / "socket"
    with (
        running([SSHD, "-D", "-f", folder / "sshd_config", "-E", log], lambda: log.exists() and "listening" in log.read_text()),
        running(["ssh-agent", "-D", "-a", agent], agent.exists),
        running(["ssh-agent", "-D", "-a", f"{agent}2"], Path(f"{agent}2").exists),
    ):  # fmt: skip
        for key, address in (("held", agent), ("agent-signed", f"{agent}2")):
            subprocess.run(
                ["ssh-add", "-q", folder / "agent" / key], env=os.environ | {"SSH_AUTH_SOCK": str(address)}, check=True
            )
        public = {
            name.replace("-", "_"): (folder / f"{name}.pub").read_text().strip()
            for name in ("host", "host-ecdsa", "stranger", "ca")
        }
        yield SimpleNamespace(folder=folder, words={"d": folder, "port": port, **public})


@pytest.fixture
def both(server, tmp_path, monkeypatch):
    """Logs in with each tool. Returns "in" or kubecase's gap code, once ssh has agreed."""
    monkeypatch.setenv("SSH_ASKPASS", str(server.folder / "askpass"))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    monkeypatch.setenv("KEYS", str(server.folder))

    def run(text, known=KNOWN, hashed=False):
        config, known_hosts = tmp_path / "config", tmp_path / "known"
        words = server.words | {"known": known_hosts, "t": tmp_path}
        config.write_text((text + USUAL).format(**words))
        (tmp_path / "included").write_text(GOOD.format(**words))
        for file in (known_hosts, tmp_path / "known hosts"):
            file.write_text(known.format(**words) + "\n")
        if hashed:
            subprocess.run(["ssh-keygen", "-H", "-f", known_hosts], check=True, capture_output=True)
        _entries.cache_clear()
        with contextlib.closing(Connections(SshOptions(config), Passwords(), print)) as connections:
            try:
                connections.to_host("node").close()
                outcome = "in"
            except Failure as failure:
                outcome = failure.code
                print(failure.message)
        real = subprocess.run(["ssh", "-nT", "-F", config, "node"], capture_output=True, text=True, timeout=30)
        assert (real.returncode == 0) == (outcome == "in"), real.stderr
        return outcome

    return run


REFUSED = "ssh-login-refused"
CONFIGS = {
    "Match final all": (GOOD + "Match final all\n GSSAPIAuthentication yes", "in"),
    "Match final sees the real host": ("Match final host 127.0.0.1\n" + GOOD, "in"),
    "Match exec": ('Match exec "test %n = node"\n' + GOOD, "in"),
    "a Match that does not": ("Match exec false\n" + GOOD + "Match all\nIdentityFile none", REFUSED),
    "trailing comments": ("Host other node # all\n IdentityFile {d}/good # mine\n Port {port} # odd", "in"),
    "a host named only in a comment": ("Host other # node\n" + GOOD + "Host *\nIdentityFile none", REFUSED),
    "Include inside Host": ("Host node\n Include {t}/incl*", "in"),
    "Include inside another Host": ("Host other\n Include {t}/included\nHost *\nIdentityFile none", REFUSED),
    "an unknown option": (GOOD + "UseKeychain yes", "ssh-config"),
    "IgnoreUnknown": (GOOD + "IgnoreUnknown UseKeychain\nUseKeychain yes", "in"),
    "another user": (GOOD + "User no-such-user", REFUSED),
    "a wrong key": ("IdentityFile {d}/stranger", REFUSED),
    "a wrong key, then the right one": ("IdentityFile {d}/stranger\nIdentityFile {d}/missing\n" + GOOD, "in"),
    "a key that others may read": ("IdentityFile {d}/open", REFUSED),
    "a space in a path": ('IdentityFile "{d}/with space"\nUserKnownHostsFile /none "{t}/known hosts"', "in"),
    "tokens and variables": ("IdentityFile ${{KEYS}}/key-%r@%h", "in"),
    **{f"the key {name}": (f"IdentityFile {{d}}/{name}", "in") for name in ("rsa", "pem", "pkcs8", "locked", "locked-pkcs8")},
    "a passphrase under BatchMode": ("IdentityFile {d}/locked\nBatchMode yes", REFUSED),
    "PubkeyAuthentication no": (GOOD + "PubkeyAuthentication no", REFUSED),
    "CertificateFile": ("IdentityFile {d}/signed\nCertificateFile {d}/elsewhere.pub", "in"),
    "no CertificateFile": ("IdentityFile {d}/signed", REFUSED),
    "a certificate beside its key": ("IdentityFile {d}/beside", "in"),
    "an RSA certificate": ("IdentityFile {d}/signed-rsa", "in"),
    "a refused certificate beside a good key": ("IdentityFile {d}/ecdsa", "in"),
    "IdentityAgent": ("IdentityAgent {d}/socket\nIdentityFile none", "in"),
    "a certificate in the agent": ("IdentityAgent {d}/socket2\nIdentityFile none", "in"),
    "IdentitiesOnly with a public key": ("IdentityAgent {d}/socket\nIdentitiesOnly yes\nIdentityFile {d}/held.pub", "in"),
    "IdentitiesOnly with another key": ("IdentityAgent {d}/socket\nIdentitiesOnly yes\nIdentityFile {d}/stranger", REFUSED),
    "ProxyJump": (GOOD + "Host node\n ProxyJump bastion", "in"),
    "two jumps": (GOOD + "Host node\n ProxyJump bastion,ssh://bastion:{port}", "in"),
    "a jump host that refuses": (GOOD + "Host node\n ProxyJump no-such-user@bastion", REFUSED),
    "a ProxyCommand that needs a shell": (GOOD + "Host node\n ProxyCommand $(echo ssh) -F {t}/config -W %h:%p bastion 2>/dev/null", "in"),
    "a ProxyCommand that fails": (GOOD + "ProxyCommand false", "ssh-unreachable"),
    "ProxyCommand none before ProxyJump": (GOOD + "ProxyCommand none\nProxyJump no-such-user@bastion", "in"),
    "a crypto policy": (GOOD + "KexAlgorithms curve25519-sha256\nCiphers aes256-gcm@openssh.com", "in"),
    "no cipher in common": (GOOD + "Ciphers aes192-ctr", "ssh-unreachable"),
}  # fmt: skip


@pytest.mark.parametrize("case", CONFIGS)
def test_configs(both, case):
    text, expected = CONFIGS[case]
    assert both(text) == expected


def test_a_proxyjump_loop_is_reported(tmp_path):
    """Real ssh must not be given this config: it starts copies of itself without end."""
    (tmp_path / "config").write_text("HostName 127.0.0.1\nProxyJump bastion")
    with pytest.raises(Failure, match="loop"):
        Connections(SshOptions(tmp_path / "config"), Passwords(), print).to_host("node")


UNKNOWN, CHANGED = "host-key-unknown", "host-key-changed"
WRONG = "[127.0.0.1]:{port} {stranger}"
HOST_KEYS = {
    "none": ("", "", UNKNOWN),
    "none, accept-new": ("StrictHostKeyChecking accept-new", "", "in"),
    "none, not checked": ("StrictHostKeyChecking no\nUserKnownHostsFile /dev/null", "", "in"),
    "none, on localhost": ("NoHostAuthenticationForLocalhost yes", "", "in"),
    "changed": ("", WRONG, CHANGED),
    "changed, accept-new": ("StrictHostKeyChecking accept-new", WRONG, CHANGED),
    "changed, not checked": ("StrictHostKeyChecking no", WRONG, "in"),
    "an old key beside the new one": ("", f"{WRONG}\n{KNOWN}", "in"),
    "only the second type": ("", "[127.0.0.1]:{port} {host_ecdsa}", "in"),
    "without the port": ("", "127.0.0.1 {host}", "in"),
    "another key without the port": ("", "127.0.0.1 {stranger}", UNKNOWN),
    "another port": ("", "[127.0.0.1]:1 {host}", UNKNOWN),
    "only under the alias": ("", "[node]:{port} {host}", UNKNOWN),
    "a list, tabs, a comment and damage": ("", "junk\n# note\n  other,[127.0.0.1]:{port}\t{host} my laptop\r", "in"),
    "a pattern": ("", "[127.0.?.*]:* {host}", "in"),
    "a negated pattern": ("", "*,!*127.0.0.1* {host}", UNKNOWN),
    "HostKeyAlias": ("HostKeyAlias Prod", "prod {host}", "in"),
    "revoked": ("", KNOWN + "\n@revoked * {host}", CHANGED),
    "RevokedHostKeys": ("RevokedHostKeys {d}/host.pub", KNOWN, CHANGED),
    "a revocation list": ("RevokedHostKeys {d}/revoked.krl", KNOWN, CHANGED),
    "another revocation list": ("RevokedHostKeys {d}/other.krl", KNOWN, "in"),
    "an authority": ("HostKeyAlias certified", "@cert-authority cert* {ca}", "in"),
    "an authority, and another name": ("", "@cert-authority * {ca}", UNKNOWN),
    "another authority": ("HostKeyAlias certified", "@cert-authority * {stranger}", UNKNOWN),
    "an authority for other hosts": ("HostKeyAlias certified", "@cert-authority *.test {ca}", UNKNOWN),
    "a revoked authority": ("HostKeyAlias certified", "@cert-authority * {ca}\n@revoked * {ca}", CHANGED),
    "KnownHostsCommand": ("KnownHostsCommand /bin/echo %H {host}", "", "in"),
}


@pytest.mark.parametrize("case", HOST_KEYS)
def test_host_keys(both, case):
    text, known, expected = HOST_KEYS[case]
    assert both(GOOD + text, known) == expected


def test_hashed_names(both):
    assert both(GOOD, hashed=True) == "in"

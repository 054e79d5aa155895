"""The keys and certificates to offer a host, in the order in which ssh offers them."""

import base64
import contextlib
import io
import os
import socket
import sys
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import cast

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from paramiko.agent import AgentSSH
from paramiko.pkey import PublicBlob

from bundle.collect.prompts import Passwords
from bundle.collect.ssh.destination import Destination

CERTIFICATE = "-cert-v01@openssh.com"
_KEY_CLASSES: dict[type, type[paramiko.PKey]] = {
    ed25519.Ed25519PrivateKey: paramiko.Ed25519Key,
    ec.EllipticCurvePrivateKey: paramiko.ECDSAKey,
    rsa.RSAPrivateKey: paramiko.RSAKey,
}


class Keys:
    def __init__(self, destination: Destination, passwords: Passwords | None) -> None:
        self._destination = destination
        self._passwords = passwords
        self._files = destination.paths("identityfile")
        self.problems: list[str] = []
        """The reasons why key files were skipped."""

    def in_order(self) -> Generator[paramiko.PKey, None, None]:
        """The agent's keys that the config names, the agent's other keys, key files, and last encrypted key files."""
        with _agent_keys(self._destination) as agent_keys:
            named = {path: [key for key in agent_keys if _matches_identity_file(key, path)] for path in self._files}
            first = [key for keys in named.values() for key in keys]
            others = (
                [] if self._destination.is_on("identitiesonly") else [key for key in agent_keys if key not in first]
            )
            for key in (*first, *others):
                yield from self._with_certificates(key)
        for stored in self._from_files([path for path, keys in named.items() if not keys]):
            yield from self._with_certificates(stored)

    def _from_files(self, paths: Sequence[Path]) -> Iterator[paramiko.PKey]:
        encrypted = []
        for path in filter(self._is_private, paths):
            try:
                yield _read_key(path, None)
            except TypeError:  # `cryptography` raises this when the key needs a passphrase.
                encrypted.append(path)
            except (OSError, ValueError, UnsupportedAlgorithm):
                self.problems.append(f"{path} cannot be read as a private key; if ssh can use it, run ssh-add on it.")
        for path in encrypted if self._passwords else ():
            yield from self._unlocked(path)

    def _unlocked(self, path: Path) -> list[paramiko.PKey]:
        assert self._passwords
        opened = []

        def opens(passphrase: str) -> bool:
            with contextlib.suppress(OSError, ValueError, TypeError, UnsupportedAlgorithm):
                opened.append(_read_key(path, passphrase.encode()))
            return bool(opened)

        self._passwords.attempt(f"Passphrase for {path}", opens)
        return opened

    def _is_private(self, path: Path) -> bool:
        try:
            status = path.stat()
        except OSError:
            return False
        if sys.platform != "win32" and status.st_uid == os.getuid() and status.st_mode & 0o077:
            self.problems.append(
                f"Like ssh, kubecase ignores {path}, because other users can read it. Run chmod 600 on it."
            )
            return False
        return True

    def _with_certificates(self, key: paramiko.PKey) -> Iterator[paramiko.PKey]:
        if isinstance(key, paramiko.AgentKey) and key.name.endswith(CERTIFICATE):
            cast(paramiko.PKey, key).public_blob = PublicBlob(key.name, key.blob)
            yield key
            return
        beside = [Path(f"{str(path).removesuffix('.pub')}-cert.pub") for path in self._files]
        for path in self._destination.paths("certificatefile") or beside:
            if certificate := _certificate_of(key, path):
                key.public_blob = certificate
                yield key
        key.public_blob = None
        yield key


def openssh_form(key: forms.SSHCertPublicKeyTypes) -> str:
    """The key as known_hosts holds it, without its type."""
    return key.public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH).split()[1].decode()


def _certificate_of(key: paramiko.PKey, path: Path) -> PublicBlob | None:
    with contextlib.suppress(OSError, ValueError, UnsupportedAlgorithm):
        line = path.read_text("utf-8").strip()
        found = forms.load_ssh_public_identity(line.encode())
        if isinstance(found, forms.SSHCertificate) and openssh_form(found.public_key()) == key.get_base64():
            return PublicBlob.from_string(line)
    return None


def _read_key(path: Path, passphrase: bytes | None) -> paramiko.PKey:
    """Reads a key with `cryptography`, which supports every format of ssh, and converts it for paramiko."""
    text = path.read_bytes()
    load = forms.load_ssh_private_key if b"BEGIN OPENSSH" in text else forms.load_pem_private_key
    key = load(text, passphrase)
    form = forms.PrivateFormat.OpenSSH if isinstance(key, ed25519.Ed25519PrivateKey) else None
    for kind, key_class in _KEY_CLASSES.items():
        if isinstance(key, kind):
            pem = key.private_bytes(
                forms.Encoding.PEM, form or forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption()
            )
            return key_class.from_private_key(io.StringIO(pem.decode()))
    raise UnsupportedAlgorithm("not an Ed25519, ECDSA or RSA key")


def _matches_identity_file(key: paramiko.AgentKey, path: Path) -> bool:
    """Whether an identity file belongs to an agent's key. Even an encrypted file holds its public key unencrypted."""
    stem = str(path).removesuffix(".pub")
    for file in (path, Path(f"{stem}.pub"), Path(f"{stem}-cert.pub")):
        with contextlib.suppress(OSError, ValueError):
            text = file.read_bytes()
            body = b"".join(line for line in text.splitlines() if not line.startswith(b"-----"))
            if base64.b64encode(key.blob) in text or key.blob in base64.b64decode(body):
                return True
    return False


@contextlib.contextmanager
def _agent_keys(destination: Destination) -> Iterator[Sequence[paramiko.AgentKey]]:
    with contextlib.ExitStack() as connection:
        keys: Sequence[paramiko.AgentKey] = ()
        with contextlib.suppress(paramiko.SSHException, OSError):
            choice = next(iter(destination.settings.get("identityagent", ())), "SSH_AUTH_SOCK")
            if choice == "none":
                pass
            elif sys.platform == "win32" or choice == "SSH_AUTH_SOCK":
                keys = connection.enter_context(contextlib.closing(paramiko.Agent())).get_keys()
            else:
                own = connection.enter_context(socket.socket(socket.AF_UNIX))
                own.connect(os.path.expandvars(destination.paths("identityagent")[0]))
                agent = AgentSSH()
                agent._connect(own)  # type: ignore[attr-defined]  # paramiko has no public way to name the socket
                keys = agent.get_keys()
        yield keys

"""Checks a host's key against known_hosts, which is only ever read."""

import base64
import contextlib
import fnmatch
import functools
import hmac
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import paramiko
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as forms

from bundle.collect.failure import Failure
from bundle.collect.ssh.destination import Destination
from bundle.collect.ssh.keys import CERTIFICATE, openssh_form

Trust = Literal["known", "new", "changed"]

_COMMAND_SECONDS = 30


@dataclass(frozen=True)
class _Entry:
    hosts: str
    key_type: str
    key: str
    marker: str
    """Empty, @revoked or @cert-authority."""

    def matches(self, host: str) -> bool:
        if self.hosts.startswith("|1|"):
            with contextlib.suppress(ValueError):
                salt, digest = map(base64.b64decode, self.hosts[3:].split("|"))
                return hmac.digest(salt, host.encode(), "sha1") == digest
            return False
        # In known_hosts, brackets enclose a host that has a port. They are not a character class.
        patterns = self.hosts.lower().replace("[", "[[]").split(",")
        matching = [pattern for pattern in patterns if fnmatch.fnmatchcase(host, pattern.removeprefix("!"))]
        return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _parse(text: str) -> list[_Entry]:
    entries = []
    for words in map(str.split, text.splitlines()):
        marker = words.pop(0) if words and words[0].startswith("@") else ""
        if len(words) >= 3 and not words[0].startswith("#"):
            entries.append(_Entry(words[0], words[1], words[2], marker))
    return entries


@functools.cache
def _entries(path: Path) -> list[_Entry]:
    try:
        return _parse(path.read_text("utf-8", "replace"))
    except OSError:
        return []


class KnownKeys:
    """The known keys of one machine: those for the name that is dialled, or else those for the node's other names."""

    def __init__(self, destination: Destination, other_names: Sequence[str]) -> None:
        self._destination = destination
        self._all = [entry for path in destination.known_hosts for entry in _entries(path)]
        alias = destination.setting("hostkeyalias")
        self._bare_name = (alias or destination.host).lower()
        self._name = self._bare_name if alias else self._with_port(self._bare_name)
        self._other_names = [self._with_port(name.lower()) for name in other_names]

    def _with_port(self, host: str) -> str:
        return host if self._destination.port == 22 else f"[{host}]:{self._destination.port}"

    def _entries_for(self, names: Sequence[str], marker: str = "") -> list[_Entry]:
        return [entry for entry in self._all if entry.marker == marker and any(map(entry.matches, names))]

    def _exact_entries(self, marker: str = "") -> list[_Entry]:
        return self._entries_for([self._name], marker) or self._entries_for(self._other_names, marker)

    def _usable_entries(self, marker: str = "") -> list[_Entry]:
        """Like ssh, falls back on entries without a port. Such entries can accept a key, but cannot reject a key."""
        return self._exact_entries(marker) or self._entries_for([self._bare_name], marker)

    def known_types_first(self, offered: Sequence[str]) -> list[str]:
        """Sorts the known key types first. A host has several keys, and must be asked for one that can be checked."""
        known = {entry.key_type for entry in self._usable_entries()}
        certificates = [name + CERTIFICATE for name in offered] if self._usable_entries("@cert-authority") else []
        plain = sorted(offered, key=lambda name: ("ssh-rsa" if name.startswith("rsa-sha2") else name) not in known)
        return [*certificates, *plain]

    def check(self, key: paramiko.PKey) -> Trust:
        """Raises unless the key is known, or StrictHostKeyChecking lets it pass."""
        destination = self._destination
        if destination.is_on("nohostauthenticationforlocalhost") and destination.host in (
            "localhost",
            "127.0.0.1",
            "::1",
        ):
            return "known"
        self._all += self._from_command(key)
        signer = self._signer_of(key)
        shown = f"The host key of {self._name} ({key.get_name()} {key.fingerprint})"
        login = f"ssh {shlex.quote(destination.alias)}"
        if self._is_revoked(key, signer):
            raise Failure("host-key-changed", f"{shown} is revoked, so no login was tried.", "Give the host a new key.")
        if any(entry.key == key.get_base64() for entry in self._usable_entries()):
            return "known"
        if any(entry.key == signer for entry in self._usable_entries("@cert-authority")):
            return "known"
        if destination.is_off("stricthostkeychecking"):
            return "changed" if self._exact_entries() else "new"
        if self._exact_entries():
            raise Failure(
                "host-key-changed",
                f"{shown} differs from the one in known_hosts, so no login was tried.",
                "Find out why: someone may be intercepting the connection. If the host was rebuilt, run"
                f" `ssh-keygen -R {shlex.quote(self._name)}`, then `{login}` once.",
            )
        if destination.setting("stricthostkeychecking") == "accept-new":
            return "new"
        raise Failure(
            "host-key-unknown",
            f"{shown} is not in known_hosts, so no login was tried.",
            f"Run `{login}` once, compare the fingerprint and accept it; then collect again.",
        )

    def _signer_of(self, key: paramiko.PKey) -> str | None:
        """Returns the CA's key, if the host presented a certificate that is currently valid for its name."""
        if not key.public_blob:
            return None
        try:
            certificate = forms.load_ssh_public_identity(_line_of(key).encode())
            assert isinstance(certificate, forms.SSHCertificate)
            certificate.verify_cert_signature()
        except (ValueError, InvalidSignature, UnsupportedAlgorithm):
            return None
        names = [name.decode(errors="replace") for name in certificate.valid_principals]
        valid = (
            certificate.type is forms.SSHCertificateType.HOST
            and certificate.valid_after <= time.time() < certificate.valid_before
            and not certificate.critical_options
            and (not names or self._bare_name in names)
        )
        return openssh_form(certificate.signature_key()) if valid else None

    def _is_revoked(self, key: paramiko.PKey, signer: str | None) -> bool:
        keys = (key.get_base64(), signer)
        if any(entry.marker == "@revoked" and entry.key in keys for entry in self._all):
            return True
        for path in self._destination.paths("revokedhostkeys"):
            listed = path.read_bytes()
            if not listed.startswith(b"SSHKRL"):
                return not set(keys).isdisjoint(listed.decode(errors="replace").split())
            with tempfile.TemporaryDirectory(prefix="kubecase-") as folder:
                (file := Path(folder, "key.pub")).write_text(_line_of(key), "utf-8")
                return subprocess.run(["ssh-keygen", "-Q", "-f", path, file], capture_output=True).returncode != 0
        return False

    def _from_command(self, key: paramiko.PKey) -> list[_Entry]:
        """What KnownHostsCommand prints. FreeIPA's clients use one."""
        tokens = {"H": self._name, "I": "HOSTNAME", "t": key.get_name(), "K": key.get_base64(), "f": key.fingerprint}
        words = shlex.split(self._destination.setting("knownhostscommand"))
        if not (command := [self._destination.expanded(word, True, **tokens) for word in words]):
            return []
        try:
            printed = subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=_COMMAND_SECONDS)
        except (OSError, subprocess.SubprocessError) as error:
            message = f"The KnownHostsCommand {command[0]} failed, so no login was tried."
            raise Failure("host-key-unknown", message, "Correct it in the ssh config.") from error
        return _parse(printed.decode(errors="replace"))


def _line_of(key: paramiko.PKey) -> str:
    if key.public_blob:
        return f"{key.public_blob.key_type} {base64.b64encode(key.public_blob.key_blob).decode()}"
    return f"{key.get_name()} {key.get_base64()}"

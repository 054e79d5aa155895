"""Bundles in the age format: encrypted to age or SSH public keys, and opened with the matching private key."""

import getpass
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from bundle.errors import KubecaseError

IDENTITY_VARIABLE = "KUBECASE_IDENTITY"

_AGE_HEADERS = (b"age-encryption.org/v1\n", b"-----BEGIN AGE ENCRYPTED FILE-----")
_DEFAULT_IDENTITIES = ("~/.ssh/id_ed25519", "~/.ssh/id_rsa")
_KEY_KINDS = "an age public key (age1...), or an SSH public key of type ssh-ed25519 or ssh-rsa"


def is_encrypted(start: bytes) -> bool:
    return start.startswith(_AGE_HEADERS)


def check_public_key(key: str) -> None:
    _recipient(key)


def public_keys(given: Iterable[str]) -> list[str]:
    """Returns the checked public keys. Each item of `given` is a public key, or a file with one key on each line."""
    keys: list[str] = []
    for value in map(str.strip, given):
        if os.path.isfile(path := os.path.expanduser(value)):  # noqa: PTH111, PTH113  # a key is too long for Path
            if not (listed := _key_lines(_read(Path(path)))):
                raise KubecaseError(f"{value} holds no key. Give {_KEY_KINDS}.")
            keys += listed
        else:
            keys.append(value)
    for key in keys:
        check_public_key(key)
    return keys


def _recipient(key: str) -> Any:
    import pyrage

    if "PRIVATE KEY" in key or "AGE-SECRET-KEY" in key.upper():
        raise KubecaseError(f"A private key was given as the encryption key. Keep it secret, and give {_KEY_KINDS}.")
    try:
        return (pyrage.x25519 if key.startswith("age1") else pyrage.ssh).Recipient.from_str(key.strip())
    except pyrage.RecipientError as error:
        raise KubecaseError(f"Cannot encrypt to {key[:60]!r}. Give {_KEY_KINDS}, or a file that holds one.") from error


def encrypt(pieces: Iterator[bytes], file: BinaryIO, keys: Sequence[str]) -> None:
    import pyrage

    pipe = _Pipe(pieces, file)
    try:
        pyrage.encrypt_io(pipe, pipe, [_recipient(key) for key in keys])
    finally:
        if pipe.error:
            raise pipe.error


class _Pipe:
    """The input and output file for pyrage.

    It records why a read or write failed, such as a full disk or Ctrl-C, because pyrage hides the reason.
    """

    def __init__(self, pieces: Iterator[bytes], file: BinaryIO) -> None:
        self._pieces, self._file, self._piece = pieces, file, io.BytesIO()
        self.error: BaseException | None = None

    def read(self, size: int) -> bytes:
        try:
            while not (data := self._piece.read(size)) and (piece := next(self._pieces, None)) is not None:
                self._piece = io.BytesIO(piece)
        except BaseException as error:
            self.error = error
            raise
        return data

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except BaseException as error:
            self.error = error
            raise

    def flush(self) -> None:
        self._file.flush()


def decrypted(data: bytes, name: str) -> bytes:
    """Decrypts in memory. For a cut-off or damaged file, returns the authenticated part before the damage."""
    import pyrage

    named = [Path(path).expanduser() for path in os.environ.get(IDENTITY_VARIABLE, "").split(os.pathsep) if path]
    defaults = [path for path in (Path(path).expanduser() for path in _DEFAULT_IDENTITIES) if path.is_file()]
    for identity in _identities(named, defaults, may_be_ssh=b"\n-> ssh-" in data[:65536] or data.startswith(b"-")):
        plain = io.BytesIO()
        try:
            pyrage.decrypt_io(io.BytesIO(data), plain, [identity])
        except (pyrage.DecryptError, OSError) as error:
            if "No matching keys" in str(error):
                continue
            if not plain.tell():
                raise KubecaseError(
                    f"{name} is encrypted, and is cut off or damaged near its start. Ask for the file to be sent again."
                ) from error
        return plain.getvalue()
    tried = f"no key in {', '.join(map(str, named + defaults))} opens it" if named or defaults else "no key was given"
    raise KubecaseError(
        f"{name} is encrypted, and {tried}. Give the private key's file with --identity or {IDENTITY_VARIABLE}."
    )


def aes_ctr(data: bytes, key: bytes, nonce: bytes, skipped: int = 0) -> bytes:
    """AES in counter mode, in which encrypting and decrypting are the same. The data starts after `skipped` bytes."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    cipher = Cipher(algorithms.AES(key), modes.CTR(nonce)).encryptor()
    cipher.update(bytes(skipped))
    return cipher.update(data)


def _identities(named: Sequence[Path], defaults: Sequence[Path], *, may_be_ssh: bool) -> Iterator[Any]:
    """Yields the private keys. Keys with a passphrase come last, so the user is asked only if no other key works."""
    import pyrage

    locked: list[tuple[Path, bytes]] = []
    for path in (*named, *defaults):
        text = _read(path)
        try:
            if "PRIVATE KEY-----" not in text:
                yield from map(pyrage.x25519.Identity.from_str, _key_lines(text))
            else:
                yield _ssh_identity(text.encode(), None)
        except TypeError:  # `cryptography` raises this when the key needs a passphrase.
            locked.append((path, text.encode()))
        except (pyrage.IdentityError, ValueError) as error:
            if path in named:
                raise KubecaseError(
                    f"{path} is not a private age key, nor a private SSH key of type ed25519 or RSA."
                ) from error
    for path, key in locked if may_be_ssh else ():
        if not _can_ask():
            raise KubecaseError(
                f"{path} has a passphrase, but there is no terminal to ask for it. Run this command in a terminal."
            )
        try:
            yield _ssh_identity(key, getpass.getpass(f"Passphrase for {path}: ").encode())
        except (pyrage.IdentityError, TypeError, ValueError) as error:
            raise KubecaseError(f"The passphrase does not open {path}.") from error


def _can_ask() -> bool:
    return sys.stdin.isatty() or sys.stderr.isatty()


def _ssh_identity(key: bytes, passphrase: bytes | None) -> Any:
    import pyrage
    from cryptography.hazmat.primitives import serialization as forms

    load = forms.load_ssh_private_key if b"OPENSSH" in key else forms.load_pem_private_key
    opened = load(key, passphrase).private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption())
    return pyrage.ssh.Identity.from_buffer(opened)


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise KubecaseError(f"The key file {path} cannot be read: {error.strerror or error}.") from error


def _key_lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]

"""Encrypted bundles, checked against the real `age` and `ssh-keygen`."""

import errno
import getpass
import os
import re
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path

import pytest

import bundle
from bundle.archive import encryption
from bundle.archive.encryption import encrypt, public_keys
from bundle.archive.spool import Spool, deflate
from bundle.archive.verification import verify
from bundle.archive.writer import BundleWriter
from bundle.errors import KubecaseError
from bundle.ingest import open_inputs, spool
from bundle.ingest.limits import DEFAULT_LIMITS
from bundle.model import LogSource
from tests.bundle.ingest.packed import lines, zipped

LINES = [f"line {number} {os.urandom(16).hex()}" for number in range(60_000)]


@pytest.fixture(autouse=True)
def no_keys_of_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECASE_IDENTITY", raising=False)


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def new_key(path, kind, passphrase=""):
    """Returns the public key, or its file."""
    if kind == "age":
        run("age-keygen", "-o", path)
        return run("age-keygen", "-y", path)
    run("ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path)
    return f"{path}.pub"


def write(path, *keys, lines=LINES[:50]):
    with BundleWriter(path, encrypt_to=public_keys(keys)) as writer:
        writer.add_log(LogSource("unit", "node1", unit="kubelet"), ["\n".join(lines).encode() + b"\n"])
        writer.close()
    return path


def lines_of(path):
    return [text for _, text in open_inputs([path]).logs[0].lines()]


@pytest.mark.parametrize("kind", ["age", "ed25519", "rsa"])
def test_kubecase_and_age_both_open_it(tmp_path, monkeypatch, kind):
    other = new_key(tmp_path / "other", "age")
    case = write(tmp_path / "case.tar.gz.age", other, new_key(tmp_path / "key", kind))
    run("age", "-d", "-i", tmp_path / "key", "-o", tmp_path / "plain.tar.gz", case)
    with tarfile.open(tmp_path / "plain.tar.gz") as tar:
        assert tar.getnames()[0] == "case/manifest.json"
    monkeypatch.setenv("KUBECASE_IDENTITY", str(tmp_path / "key"))
    assert lines_of(case) == LINES[:50]
    assert verify(case, DEFAULT_LIMITS).faults == []


def test_the_default_ssh_key_decrypts_with_its_passphrase(tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    case = write(tmp_path / "case.age", new_key(tmp_path / ".ssh/id_ed25519", "ed25519", "open sesame"))
    monkeypatch.setattr(encryption, "_can_ask", lambda: True)
    monkeypatch.setattr(getpass, "getpass", lambda _: "open sesame")
    assert lines_of(case) == LINES[:50]
    monkeypatch.setattr(getpass, "getpass", lambda _: "wrong")
    with pytest.raises(KubecaseError, match="passphrase does not open"):
        lines_of(case)


def test_without_the_matching_key_one_message_says_what_to_give(tmp_path, monkeypatch):
    case = write(tmp_path / "case.age", new_key(tmp_path / "key", "age"))
    with pytest.raises(KubecaseError, match=r"is encrypted, and no key was given.*--identity"):
        lines_of(case)
    public = new_key(tmp_path / "other", "ed25519")
    monkeypatch.setenv("KUBECASE_IDENTITY", str(tmp_path / "other"))
    with pytest.raises(KubecaseError, match=r"no key in .*other opens it"):
        lines_of(case)
    monkeypatch.setenv("KUBECASE_IDENTITY", public)
    with pytest.raises(KubecaseError, match="is not a private age key"):
        lines_of(case)


def test_a_cut_off_upload_keeps_what_arrived(tmp_path, monkeypatch):
    case = write(tmp_path / "case.age", new_key(tmp_path / "key", "age"), lines=LINES)
    case.write_bytes(case.read_bytes()[: case.stat().st_size * 2 // 3])
    monkeypatch.setenv("KUBECASE_IDENTITY", str(tmp_path / "key"))
    assert "truncated" in {gap.code for gap in open_inputs([case]).gaps}
    assert lines_of(case)[:20_000] == LINES[:20_000]


@pytest.mark.parametrize("kind", ["age", "ed25519"])
def test_a_private_key_is_refused_and_not_repeated(tmp_path, kind):
    new_key(tmp_path / "key", kind)
    with pytest.raises(KubecaseError, match=r"^A private key was given") as refusal:
        public_keys([str(tmp_path / "key")])
    assert "SECRET" not in str(refusal.value)


def test_a_failed_write_keeps_its_reason(tmp_path):
    class Full:
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        encrypt(iter([bytes(200_000)]), Full(), public_keys([new_key(tmp_path / "key", "age")]))


def test_the_spool_holds_no_plain_copy(tmp_path):
    store, data = Spool(tmp_path / "case.age"), "\n".join(LINES[:50]).encode()
    part = store.put(data, final=True)
    on_disk = os.pread(store._file.fileno(), part.length, part.position)
    assert store.data(part) == zlib.decompressobj(-15).decompress(deflate(data)) == data
    assert len(on_disk) == len(deflate(data))
    assert on_disk != deflate(data)
    store.close()


@pytest.fixture
def temporary_data(tmp_path, monkeypatch):
    """A function that returns all bytes that were written to temporary files."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("KUBECASE_IDENTITY", str(tmp_path / "key"))
    monkeypatch.setattr(spool, "_KEPT_IN_MEMORY", 0)
    monkeypatch.setattr(
        tempfile,
        "TemporaryFile",
        lambda buffering=-1, **_: os.fdopen(tempfile.mkstemp(dir=folder)[0], "w+b", buffering),
    )
    return lambda: b"".join(path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize("how", ["verify", "in-an-archive"])
def test_reading_writes_no_plain_copy_to_disk(tmp_path, temporary_data, how):
    (tmp_path / "upload").mkdir()
    case = write(tmp_path / "upload/case.tar.gz.age", new_key(tmp_path / "key", "age"))
    if how == "verify":
        assert verify(case, DEFAULT_LIMITS).faults == []
    else:
        with tarfile.open(tmp_path / "upload.tar", "w") as tar:
            tar.add(case.parent, "upload")
        assert lines_of(tmp_path / "upload.tar") == LINES[:50]
    assert len(temporary_data()) > 1000
    assert LINES[0].encode() not in temporary_data()


@pytest.mark.parametrize("content", ["zip", "several-pods-in-one-file"])
def test_an_encrypted_file_of_another_tool_leaves_no_plain_copy(tmp_path, temporary_data, content):
    if content == "zip":
        data = zipped({"web.log": "\n".join(LINES)}, zipfile.ZIP_STORED)
    else:
        data = "".join(f"[pod/web-{number % 2}/app] {line}\n" for number, line in enumerate(LINES)).encode()
    (tmp_path / "plain").write_bytes(data)
    run("age", "-r", new_key(tmp_path / "key", "age").strip(), "-o", tmp_path / "upload.age", tmp_path / "plain")
    assert set(lines(open_inputs([tmp_path / "upload.age"]))) == set(LINES)
    assert len(temporary_data()) > len(data)
    assert temporary_data().count(LINES[0].encode()) == 0


def test_only_the_encrypting_modules_make_temporary_files():
    """The collector's temporary files hold its own keys, and no data from a bundle."""
    root = Path(bundle.__file__).parent
    users = {path.relative_to(root).as_posix() for path in root.rglob("*.py") if re.search(rb"\btempfile\b", path.read_bytes())}  # fmt: skip
    assert {name for name in users if not name.startswith("collect/")} == {"archive/spool.py", "ingest/encrypted_file.py"}  # fmt: skip

import bz2
import gzip
import io
import lzma
import os
import platform
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundle.errors import KubecaseError
from bundle.ingest import open_inputs, spool, zip_reader
from bundle.ingest.encodings import as_utf8
from bundle.ingest.encrypted_file import EncryptedFile
from bundle.ingest.pattern_set import PatternSet
from bundle.model.stored_text import zstd_module
from tests.bundle.ingest.packed import lines, opened, pod, tar, under, write, yaml_list, zipped

LINE = "2031-03-04T09:00:00Z the disk is slow"
FILES = {"logs/web.log": LINE + "\n", "pods.yaml": yaml_list(pod("web-0"))}
PACKINGS = {
    "tar": tar,
    "gnu tar": lambda files: tar(files, format=tarfile.GNU_FORMAT),
    "ustar": lambda files: tar(files, format=tarfile.USTAR_FORMAT),
    "gz": lambda files: gzip.compress(tar(files)),
    "gz in two members": lambda files: gzip.compress(tar(files)[:700]) + gzip.compress(tar(files)[700:]),
    "gz twice": lambda files: gzip.compress(gzip.compress(tar(files))),
    "xz": lambda files: lzma.compress(tar(files)),
    "bz2": lambda files: bz2.compress(tar(files)),
    "zst": lambda files: zstd_module().compress(tar(files)),
    "zip": zipped,
    "stored zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "bzip2 zip": lambda files: zipped(files, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_an_archive_is_known_by_its_content(tmp_path, packing):
    folder = "wrapper/" + "long-" * 25
    bundle = opened(tmp_path, PACKINGS[packing](under(folder, FILES)), "upload.txt")
    assert [(log.path, list(log.lines())) for log in bundle.logs] == [(f"{folder}/logs/web.log", [(1, LINE)])]
    assert bundle.get("Pod", "web-0", "shop").cite().evidence().path == f"{folder}/pods.yaml"
    assert not bundle.gaps


def test_nested_archives_join_their_names(tmp_path):
    inner = tar({"./logs/web.log.1.gz": gzip.compress(LINE.encode())}, "w:xz")
    bundle = opened(tmp_path, zipped({"a/node.txz": inner}))
    assert [log.path for log in bundle.logs] == ["a/node.txz!/logs/web.log.1.gz"]
    assert lines(bundle) == [LINE]


def test_a_folder_cites_relative_paths_and_skips_system_files(tmp_path):
    litter = {"__MACOSX/logs/web.log": "junk\n", "logs/._web.log": b"\0\5\26\7", ".DS_Store": b"\0\0\0\1Bud1"}
    for bundle in (open_inputs([write(tmp_path / "case", FILES | litter)]), opened(tmp_path, FILES | litter)):
        assert [log.path for log in bundle.logs] == ["logs/web.log"]
        assert not bundle.gaps


def test_several_inputs_stay_distinct(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"a.tgz": tar(FILES, "w:gz"), "kubelet.log": LINE} | under("b", FILES)))
    bundle = open_inputs(["a.tgz", "b/", "kubelet.log", "a.tgz"])
    assert [log.path for log in bundle.logs] == ["a.tgz!/logs/web.log", "b/logs/web.log", "kubelet.log"]


@pytest.mark.parametrize("content", [LINE.encode(), tar(FILES, "w:gz"), zipped(FILES)])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert lines(open_inputs(["-"])) == [LINE]


def test_a_named_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[zipped(FILES)], daemon=True).start()
    assert lines(open_inputs([pipe])) == [LINE]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_encodings(tmp_path, encoding, end):
    text = [LINE, f"{LINE} 磁盘很慢 ● “x” ‣"]
    assert lines(opened(tmp_path, {"logs/web.log": (end.join(text) + end).encode(encoding)})) == text


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("pr\xe9f\xe9rence r\xe9seau".encode("latin-1"), "pr\xe9f\xe9rence r\xe9seau"),
        ("磁盘很慢了".encode() + b"\xff", "磁盘很慢了\ufffd"),
        ("\ufeffNAME".encode("gb18030"), "NAME"),
        ("3月 04".encode("gb18030"), "3月 04"),
        *(
            (text.encode(encoding), text)
            for encoding, text in [
                ("shift_jis", "mount: そのようなファイルやディレクトリはありません"),
                ("shift_jis", " 3月 04 10:00:00 n1 kubelet[2]: started"),
                ("gb18030", " 3月 04 10:00:00 n1 kubelet[2]: started"),
                ("big5", " 3月 04 10:00:00 n1 kubelet[2]: started"),
                ("big5", "mount: 沒有此一檔案或目錄，請確認您的設定是否正確"),
                ("euc_kr", "mount: 그런 파일이나 디렉터리가 없습니다"),
                ("cp1251", "mount: Нет такого файла или каталога"),
                ("cp1252", "mount: Auf dem Gerät ist kein Speicherplatz mehr verfügbar"),
            ]
        ),
    ],
)
def test_code_pages(raw, text):
    assert as_utf8(raw).decode() == text


def test_a_log_with_a_hole_is_text(tmp_path):
    bundle = opened(tmp_path, {"logs/web.log": b"\0" * 20_000 + f"\n{LINE}\n".encode()})
    assert lines(bundle)[-1] == LINE


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n", "is empty"),
        ("a.tar.gz", tar({}, "w:gz"), "is empty"),
        ("a.zip", zipped({}), "is empty"),
        ("a.txt", bytes(range(256)) * 9, "is binary"),
        ("a.log", bytes(range(256)) * 9, "is binary"),
        ("a.zip", zipped({"screen.png": bytes(range(256))}), "only binary files"),
        (
            "a.tar.gz",
            b"<!DOCTYPE html>\n<html><title>403 Forbidden</title>",
            'HTML error or login page ("403 Forbidden")',
        ),
        ("a.zip", b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code>', '("AccessDenied"), not an archive'),
        ("a", b"7z\xbc\xaf\x27\x1c\0\4", "7-Zip"),
        ("a.tar.gz", tar(FILES, "w:gz")[:20], "is cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_input_with_nothing_to_read_says_why(tmp_path, name, content, says):
    with pytest.raises(KubecaseError) as refusal:
        opened(tmp_path, content, name)
    assert says in str(refusal.value)
    assert name in str(refusal.value)


def test_a_missing_input_is_named(tmp_path):
    with pytest.raises(KubecaseError, match=r"nothing\.tgz does not exist"):
        open_inputs([tmp_path / "nothing.tgz"])


def test_a_picture_beside_text_is_a_gap(tmp_path):
    bundle = opened(tmp_path, FILES | {"screen.png": bytes(range(256))})
    assert [(gap.source, gap.code) for gap in bundle.gaps] == [("screen.png", "binary")]


def test_large_logs_go_to_a_private_file_with_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_KEPT_IN_MEMORY", 0)
    kept = spool.Spool()
    reads = [kept.keep(b"one\n"), kept.keep(b"two\n")]
    kept.flush()
    status = os.fstat(kept._file._file.fileno())
    assert (status.st_nlink, status.st_mode & 0o777) == (0, 0o600)
    assert [read() for read in reversed(reads)] == [b"two\n", b"one\n"]
    text = [f"{LINE} {number}" for number in range(60_000)]
    (log,) = opened(tmp_path, gzip.compress(tar({"logs/web.log": "\n".join(text)}), 1)).logs
    assert len(log.blocks) == 3
    assert list(log.lines()) == list(enumerate(text, start=1))


@given(st.lists(st.binary(max_size=40)), st.integers(0, 100), st.integers(0, 100))
def test_any_range_of_an_encrypted_file_can_be_read(chunks, offset, size):
    with closing(EncryptedFile()) as file:
        for chunk in chunks:
            file.append(chunk)
        file.flush()
        file.seek(offset)
        assert file.read(size) == b"".join(chunks)[offset : offset + size]


def test_an_encrypted_file_never_repeats_its_key_stream():
    with closing(EncryptedFile()) as file:
        for _ in range(4):
            file.append(bytes(24))
        file.flush()
        stored = os.pread(file._file.fileno(), 96, 0)
    assert len({stored[start : start + 8] for start in range(0, 96, 8)}) == 12


def test_threads_can_search_for_patterns_at_the_same_time():
    patterns, text = PatternSet(rb"\d+/\d+  [A-Z]"), b"10/20 a\n" * 500_000
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(patterns.occurs_in, [text, text + b"1/2  R"] * 8)) == [False, True] * 8


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It tests the allocator of glibc")
def test_the_memory_of_freed_blocks_is_used_again(tmp_path):
    script = """
import resource, sys
from bundle import open_bundle
open_bundle(sys.argv[1])
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(50):
    [b"x" * (1 << 20) for _ in range(8)]
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    page_faults = subprocess.check_output([sys.executable, "-c", script, write(tmp_path, {"web.log": LINE})])
    assert int(page_faults) < 10_000


def test_a_zip_mark_is_found_at_any_offset():
    for offset in range(1000):
        assert zip_reader._FileBytes(io.BytesIO(bytes(offset) + b"PK\1\2")).find(b"PK\1\2") == offset


@given(st.lists(st.text("ab\n", max_size=40).map(str.encode)))
def test_blocks_are_whole_numbered_lines(chunks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "BLOCK_SIZE", 8)
        blocks = spool.blocks_of(chunks, lambda data: lambda: data)
    seen = b""
    for block in blocks:
        assert block.first_line == seen.count(b"\n") + 1
        assert 0 < block.size == len(block.read()) <= 8
        assert block is blocks[-1] or block.read().endswith(b"\n") or b"\n" not in block.read()
        seen += block.read()
    assert seen == b"".join(chunks)

"""Damaged and hostile archives."""

import gzip
import io
import os
import random
import re
import tarfile
import zipfile

import click
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs
from bundle.model.coverage import DAMAGE_CODES
from tests.bundle.ingest.packed import json_list, lines, opened, pod, tar, write, yaml_list, zipped
from tests.bundle.ingest.test_inputs import PACKINGS


def _log(seed):
    return "".join(f"2031-03-04T09:00:00Z request {random.Random(seed + line).random()}\n" for line in range(100))


LOGS = {f"logs/app{number}.log": _log(100 * number) for number in range(6)}
EVERY_LINE = "".join(LOGS.values()).splitlines()


class _Unseekable(io.BytesIO):
    """Makes `zipfile` put sizes after the data, as Go and Java do."""

    def seek(self, *_):
        raise OSError


PACKED = {name: pack(LOGS) for name, pack in PACKINGS.items()} | {
    "streamed zip": zipped(LOGS, buffer=_Unseekable()),
    "streamed stored zip": zipped(LOGS, zipfile.ZIP_STORED, _Unseekable()),
}


def _damage(bundle):
    return [gap for gap in bundle.gaps if gap.code in DAMAGE_CODES]


@pytest.mark.parametrize("packing", sorted(PACKED.keys() - {"bz2", "zst"}))
def test_a_truncated_upload_is_read_in_part_and_the_loss_is_reported(tmp_path, packing):
    bundle = opened(tmp_path, PACKED[packing][: len(PACKED[packing]) * 6 // 10])
    assert lines(bundle)[:200] == EVERY_LINE[:200]
    assert {gap.code for gap in _damage(bundle)} == {"truncated"}
    assert "upload is cut off" in _damage(bundle)[-1].message
    assert "logs/app" in _damage(bundle)[-1].message


@pytest.mark.parametrize("packing", PACKED)
def test_truncation_never_loses_lines_without_a_gap(tmp_path, packing):
    packed = PACKED[packing]
    for size in (*random.Random(1).sample(range(600, len(packed)), 12), 5632, 6144):
        try:
            bundle = opened(tmp_path, packed[:size])
        except KubecaseError as refusal:
            assert "cut off" in str(refusal)
        else:
            assert _damage(bundle) or lines(bundle) == EVERY_LINE


@given(st.sampled_from(sorted(PACKED)), st.floats(0, 0.999), st.binary(min_size=1, max_size=6), st.integers(0, 6))
def test_no_bad_bytes_end_in_a_traceback(tmp_path, packing, place, noise, lost):
    offset = int(place * len(PACKED[packing]))
    try:
        bundle = opened(tmp_path, PACKED[packing][:offset] + noise + PACKED[packing][offset + lost :])
    except KubecaseError as refusal:
        assert re.search("corrupt|cut off|binary", str(refusal))
    else:
        # Plain tar has no checksum for a file's content.
        assert bundle.gaps or sorted(lines(bundle)) == sorted(EVERY_LINE) or "tar" in packing


@pytest.mark.parametrize("noise", [b"x" * 20, b"x" * 27])
def test_a_bad_tar_header_loses_one_file(tmp_path, noise):
    packed = PACKED["tar"]
    start = packed.index(b"logs/app2.log")
    bundle = opened(tmp_path, packed[:start] + noise + packed[start + 20 :])
    assert [log.path for log in bundle.logs] == [name for name in LOGS if name != "logs/app2.log"]
    assert [gap.code for gap in bundle.gaps] == ["corrupt"]


def test_a_bad_zip_member_is_named(tmp_path):
    bundle = opened(tmp_path, PACKED["stored zip"].replace(EVERY_LINE[250].encode(), EVERY_LINE[250].upper().encode()))
    assert [(gap.source, gap.code) for gap in bundle.gaps] == [("logs/app2.log", "corrupt")]
    assert len(lines(bundle)) == len(EVERY_LINE)


@pytest.mark.parametrize("packing", ["stored zip", "bzip2 zip"])
@pytest.mark.parametrize("place", [0, 0.875])
def test_an_added_byte_shifts_a_zip_and_loses_little(tmp_path, packing, place):
    offset = int(place * len(PACKED[packing]))
    assert len(lines(opened(tmp_path, PACKED[packing][:offset] + b"\0" + PACKED[packing][offset:]))) >= 500


def test_a_cut_zip_is_not_taken_for_the_zip_inside_it(tmp_path):
    packed = zipped(
        {"logs/a.log": EVERY_LINE[0], "inner.zip": zipped({"logs/b.log": EVERY_LINE[1]})}, zipfile.ZIP_STORED
    )
    bundle = opened(tmp_path, packed[: packed.index(b"PK\5\6") + 30])
    assert [log.path for log in bundle.logs] == ["inner.zip!/logs/b.log", "logs/a.log"]
    assert _damage(bundle)


def test_a_wrong_checksum_keeps_nearly_everything(tmp_path):
    bundle = opened(tmp_path, PACKED["gz"][:-8] + bytes(8))
    assert len(lines(bundle)) > 550
    assert [gap.code for gap in bundle.gaps] == ["corrupt"]


def test_damage_inside_a_nested_archive_stays_there(tmp_path):
    bundle = opened(tmp_path, {"a.tgz": PACKED["gz"][:3000], "logs/z.log": EVERY_LINE[0]})
    assert [(gap.source, gap.code) for gap in bundle.gaps] == [("a.tgz", "truncated")]
    assert bundle.logs[-1].path == "logs/z.log"


def test_a_password_is_named(tmp_path):
    packed = bytearray(zipped({"a.log": "text"}))
    packed[packed.index(b"PK\1\2") + 8] |= 1
    with pytest.raises(KubecaseError, match="protected by a password"):
        opened(tmp_path, bytes(packed))


@pytest.mark.parametrize("write_list", [json_list, yaml_list])
def test_a_cut_list_gives_whole_objects_and_proves_nothing_absent(tmp_path, write_list):
    pods = write_list(pod("a"), pod("b"), pod("c"), kind="PodList")
    packed = tar({"cluster-resources/pvs.json": "[]", "cluster-resources/pods/shop.json": pods})
    bundle = opened(tmp_path, packed[: packed.rindex(b"phase")])
    assert [item.name for item in bundle.all("Pod")] == ["a", "b"]
    assert not bundle.listed("Pod", "shop")
    assert [gap.code for gap in bundle.gaps] == ["truncated"]


def test_names_and_links_cannot_leave_the_input(tmp_path, monkeypatch):
    outside = write(tmp_path / "outside", {"private.log": "2031-03-04T09:00:00Z private\n"})
    monkeypatch.chdir(case := write(tmp_path / "case", {"logs/a.log": EVERY_LINE[0]}))
    members = {"../logs/up.log": EVERY_LINE[1], f"{outside}/logs/new.log": EVERY_LINE[2]}
    for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE):
        members[f"logs/{kind.decode()}.log"] = link = tarfile.TarInfo()
        link.type, link.linkname = kind, str(outside / "private.log")
    (case / "upload.tar").write_bytes(tar(members))
    (case / "logs/link.log").symlink_to(outside / "private.log")
    (case / "folder").symlink_to(outside)
    os.mkfifo(case / "logs/pipe.log")
    before = sorted(tmp_path.rglob("*"))
    assert sorted(lines(open_inputs([case]))) == sorted(EVERY_LINE[:3])
    assert sorted(tmp_path.rglob("*")) == before


def _nested(depth):
    return tar({"inner": _nested(depth - 1)}, "w:gz") if depth else EVERY_LINE[0]


_ALIASES = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a0: &a0 [x, x]\n" + "".join(
    f"  a{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n" for level in range(40)
)


@pytest.mark.parametrize(
    ("content", "limits", "flag"),
    [
        (gzip.compress(bytes(3_000_000)), Limits(max_expanded=1_000_000), "--max-expanded"),
        (zipped({"a": "a\n" * 400_000, "b": "b\n" * 400_000}), Limits(max_expanded=1_000_000), "--max-expanded"),
        (PACKED["tar"], Limits(max_members=5), "--max-members"),
        (PACKED["zip"], Limits(max_members=5), "--max-members"),
        (PACKED["tar"][:5632] + b"ustar" * 1000, Limits(max_members=50), "--max-members"),
        (_nested(6), Limits(), "--max-depth"),
        (json_list(pod("a" * 2000)), Limits(max_object_size=1000), "--max-object-size"),
        (yaml_list(pod("a") | {"data": "x" * 4_000_000}), Limits(max_object_size=1_000_000), "--max-object-size"),
        (_ALIASES, Limits(), "--max-aliases"),
        ({"bomb.yaml": _ALIASES}, Limits(), "--max-aliases"),
        (_ALIASES.replace("[x, x]", "x" * 100_000), Limits(), "--max-object-size"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("--") else "",
)
def test_a_limit_names_its_flag(tmp_path, content, limits, flag):
    with pytest.raises(KubecaseError, match=flag):
        opened(tmp_path, content, limits=limits)


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_size_that_a_header_only_claims_is_damage(tmp_path, format):
    header = tarfile.TarInfo("logs/a.log")
    header.size = 1 << 50
    bundle = opened(tmp_path, header.tobuf(format) + LOGS["logs/app0.log"].encode())
    assert lines(bundle) == EVERY_LINE[:100]
    assert [gap.code for gap in bundle.gaps] == ["truncated"]


def test_the_flags_raise_the_limits(tmp_path):
    @click.command()
    @input_options
    @click.argument("path")
    def command(path, limits):
        click.echo(f"{limits.max_expanded} {lines(open_inputs([path], limits))}")

    (tmp_path / "deep").write_bytes(_nested(6))
    result = CliRunner().invoke(command, [str(tmp_path / "deep"), "--max-depth", "6", "--max-expanded", "5GiB"])
    assert result.output == f"{5 << 30} {EVERY_LINE[:1]}\n"
    assert "is not a size" in CliRunner().invoke(command, ["x", "--max-expanded", "lots"]).output

import random
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundle.archive.index import ArchiveFile
from bundle.archive.locator import HEADER_SIZE
from bundle.archive.saving import save_bundle
from bundle.archive.verification import verify
from bundle.errors import KubecaseError
from bundle.ingest import Limits, open_inputs
from bundle.model.coverage import DAMAGE_CODES
from tests.bundle.archive.example_bundles import WEB, all_gaps, comparable, pasted, with_manifest, write_collected


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return write_collected(tmp_path_factory.mktemp("whole") / "case.tar.gz", lines=30_000, pods=400)


@pytest.fixture(scope="module")
def whole(case):
    return contents(open_inputs([case]))


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "imported.tar.gz"
    save_bundle(pasted(), path)
    return path


def contents(bundle):
    """The lines that were read, by file."""
    found = {
        log.path: [line for block in log.blocks for line in block.lines()] for log in (*bundle.logs, *bundle.files)
    }
    for item in (item for kind in bundle.kinds for item in bundle.all(kind)):
        found.setdefault(item.sightings[0].path, []).append(item.json)
    return found


def damage_of(bundle):
    return [gap for gap in all_gaps(bundle) if gap.code in DAMAGE_CODES]


def assert_each_loss_is_named(bundle, whole):
    said = " ".join(f"{gap.source} {gap.message}" for gap in damage_of(bundle))
    left = contents(bundle)
    for path, lines in whole.items():
        assert set(left.get(path, ())) <= set(lines)
        assert left.get(path) == lines or path.removeprefix("case/") in said
    assert bundle.listed("Pod") == (len(bundle.all("Pod")) == 400)


def flipped(case, target, *positions, keep=None):
    data = bytearray(case.read_bytes())
    for position in positions:
        data[position] ^= 0x55
    target.write_bytes(data[:keep])
    return target


def test_a_cut_off_bundle_is_read_up_to_the_cut_and_the_loss_is_reported(case, whole, tmp_path):
    data, locator, chance = case.read_bytes(), ArchiveFile(case).locators[0], random.Random(1)
    points = chance.sample(range(locator.blocks, len(data)), 35) + chance.sample(range(locator.blocks, 8000), 15)
    read = []
    for point in sorted([*points, len(data) - 1]):
        (tmp_path / "cut.tgz").write_bytes(data[:point])
        bundle = open_inputs([tmp_path / "cut.tgz"])
        assert bundle.gaps[0].code == "truncated" and f"{point:,}" in bundle.gaps[0].message
        assert_each_loss_is_named(bundle, whole)
        read.append(sum(map(len, contents(bundle).values())))
    assert read == sorted(read) and len(set(read)) > 40
    assert read[-1] == sum(map(len, whole.values()))


@pytest.mark.parametrize("point", [5, 100, 150, 400, 800])
def test_a_cut_before_any_data_says_so(case, tmp_path, point):
    try:
        said = open_inputs([flipped(case, tmp_path / "cut.tgz", keep=point)]).gaps[0].message
    except KubecaseError as error:
        said = str(error)
    assert "cut off" in said


def test_one_bad_byte_loses_one_block_at_most(case, whole, tmp_path):
    total = sum(len(line) for lines in whole.values() for line in lines)
    for position in [*range(0, 2400, 101), *random.Random(2).sample(range(case.stat().st_size), 10)]:
        bundle = open_inputs([flipped(case, tmp_path / "bad.tgz", position)])
        assert_each_loss_is_named(bundle, whole)
        assert total - sum(len(line) for lines in contents(bundle).values() for line in lines) < 1_400_000


def test_a_damaged_manifest_loses_nothing(case, whole, tmp_path):
    bundle = open_inputs([flipped(case, tmp_path / "bad.tgz", ArchiveFile(case).locators[0].manifest + 200)])
    assert contents(bundle) == whole
    assert [gap.source for gap in damage_of(bundle)] == ["case/manifest.json"]


def test_without_either_manifest_files_are_identified_by_their_paths(case, whole, tmp_path):
    locator = ArchiveFile(case).locators[0]
    bundle = open_inputs([flipped(case, tmp_path / "bad.tgz", locator.manifest + 200, keep=locator.copy)])
    assert contents(bundle) == whole
    assert "its copy are unreadable" in bundle.gaps[0].message
    assert not bundle.listed("Pod")
    assert (WEB.pod, WEB.container) in {(log.source.pod, log.source.container) for log in bundle.logs}


def test_files_that_were_changed_after_unpacking_are_named(case, tmp_path):
    subprocess.run(["tar", "xzf", case, "-C", tmp_path], check=True)
    pods = tmp_path / "case/objects/core/Pod.jsonl"
    pods.write_bytes(b"not json\n" + pods.read_bytes().partition(b"\n")[2])
    (tmp_path / "case/events.jsonl").unlink()
    (tmp_path / "case/manifest.json").write_text("")
    bundle = open_inputs([tmp_path])
    assert {gap.source for gap in damage_of(bundle)} == {
        "case/manifest.json",
        "case/events.jsonl",
        "case/objects/core/Pod.jsonl",
    }
    assert len(bundle.all("Pod")) == 399 and not bundle.listed("Pod") and bundle.listed("Node")


def test_a_damaged_api_document_is_a_gap_from_the_start(imported, tmp_path):
    bundle = open_inputs([flipped(imported, tmp_path / "bad.tgz", ArchiveFile(imported).locators[0].blocks + 300)])
    assert not bundle.api_documents
    assert "imported/api/healthz.txt" in {gap.source for gap in bundle.gaps}


def test_saving_a_damaged_bundle_keeps_the_loss_on_record(case, tmp_path):
    bundle = open_inputs([flipped(case, tmp_path / "bad.tgz", case.stat().st_size // 2)])
    assert "corrupt" in {gap.code for gap in save_bundle(bundle, tmp_path / "again.tgz").gaps}


@given(st.data())
def test_fuzzed_bytes_are_reported_or_harmless(imported, tmp_path_factory, data):
    size, path = imported.stat().st_size, tmp_path_factory.getbasetemp() / "fuzzed.tgz"
    positions = data.draw(st.lists(st.integers(0, size - 1), min_size=1, max_size=4, unique=True))
    flipped(imported, path, *positions, keep=data.draw(st.none() | st.integers(HEADER_SIZE, size)))
    with suppress(KubecaseError):
        bundle = open_inputs([path])
        assert damage_of(bundle) or comparable(bundle) == comparable(pasted())
        assert verify(path, Limits()).faults or not damage_of(bundle)


_VALUES = st.sampled_from(
    [None, True, -1, 0, 1, 511, 1 << 31, 1 << 70, 0.5, "", "../x", "log", "objects", "\0", [], [1], {}]
)


@given(st.data())
def test_fuzzed_manifests_raise_nothing_unexpected(imported, tmp_path_factory, data):
    def change(value):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        if value[key] and isinstance(value[key], dict | list) and data.draw(st.integers(0, 9)):
            change(value[key])
        else:
            value[key] = data.draw(_VALUES)

    path = with_manifest(
        imported,
        tmp_path_factory.getbasetemp() / "fuzzed.tgz",
        lambda manifest: change(manifest if data.draw(st.booleans()) else manifest["files"]),
    )
    with suppress(KubecaseError):
        assert verify(path, Limits()).faults  # its tar holds no such manifest
    with suppress(KubecaseError):
        comparable(open_inputs([path]))

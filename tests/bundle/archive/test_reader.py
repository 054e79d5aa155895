import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from bundle.archive.reader import read_indexed
from bundle.archive.verification import verify
from bundle.errors import KubecaseError
from bundle.ingest import Limits, open_inputs
from bundle.model import BundleBuilder, Disk, Origin, Unit
from tests.bundle.archive.example_bundles import (
    CAPTURED,
    WEB,
    comparable,
    log_text,
    members,
    pasted,
    sightings,
    with_manifest,
    write_collected,
)

# The first release wrote these bundles. They represent bundles that users already have, so never regenerate them.
FROZEN = Path(__file__).parent / "version-1"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return write_collected(tmp_path_factory.mktemp("whole") / "case.tar.gz", lines=40_000, pods=9000)


def test_reading_returns_what_was_written(case):
    bundle = open_inputs([case])
    assert (bundle.format, bundle.captured, len(bundle.all("Pod"))) == ("kubecase", CAPTURED, 9000)
    assert bundle.listed("Pod") and bundle.events[0].reason == "BackOff"
    (log,) = (log for log in bundle.logs if log.source == WEB)
    assert len(log.blocks) > 2
    assert list(log.lines()) == list(enumerate(log_text(40_000).decode().splitlines(), 1))


def test_every_cited_line_is_found_in_the_unpacked_files(case):
    lines = {name: data.split(b"\n") for name, data in members(case).items()}
    for sighting in sightings(open_inputs([case])):
        assert lines[sighting.path][sighting.line - 1].decode() == sighting.decoded


@pytest.mark.parametrize("form", ["folder", "gztar", "zip"])
def test_a_repacked_bundle_reads_the_same(case, tmp_path, form):
    subprocess.run(["tar", "xzf", case, "-C", tmp_path], check=True)
    other = tmp_path if form == "folder" else Path(shutil.make_archive(tmp_path / "again", form, tmp_path, "case"))
    assert form == "folder" or not read_indexed(other, BundleBuilder())
    indexed, unpacked = open_inputs([case]), open_inputs([other])
    assert comparable(unpacked) == comparable(indexed)
    assert [log.path for log in unpacked.logs] == [log.path for log in indexed.logs]
    assert unpacked.all("Pod")[-1].sightings == indexed.all("Pod")[-1].sightings


def test_a_later_version_says_to_upgrade(case, tmp_path):
    later = with_manifest(case, tmp_path / "later.tgz", lambda manifest: manifest.update(format_version=2, files=0))
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/manifest.json").write_text('{"format": "kubecase", "format_version": 2}')
    for path in (later, tmp_path / "folder"):
        with pytest.raises(KubecaseError, match=r"version 2.*Upgrade kubecase"):
            open_inputs([path])


def test_unknown_keys_and_files_are_ignored(case, tmp_path):
    def extend(manifest):
        manifest["weather"] = manifest["files"][0]["weather"] = "fine"
        next(file for file in manifest["files"] if file["content"] == "facts")["content"] = "metrics"

    bundle = open_inputs([with_manifest(case, tmp_path / "later.tgz", extend)])
    assert comparable(bundle) == comparable(open_inputs([case])) | {"facts": []}


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest["blocks"][1].update(size=1 << 40),
        lambda manifest: manifest["blocks"][1].update(length=-5),
        lambda manifest: manifest["blocks"].pop(),
        lambda manifest: manifest["files"][-1].update(size=1 << 40),
        lambda manifest: manifest["files"].append(manifest["files"][-2]),
        lambda manifest: manifest["files"].pop(),
    ],
)
def test_an_inconsistent_index_is_not_used(case, tmp_path, change):
    builder = BundleBuilder()
    assert not read_indexed(with_manifest(case, tmp_path / "wrong.tgz", change), builder)
    assert not builder.logs and not builder.gaps


@pytest.mark.parametrize(
    ("limit", "flag"), [({"max_expanded": 10_000}, "--max-expanded"), ({"max_members": 3}, "--max-members")]
)
def test_input_limits_apply_to_kubecase_bundles_too(case, limit, flag):
    with pytest.raises(KubecaseError, match=flag):
        open_inputs([case], Limits(**limit))


def test_another_programs_manifest_is_not_ours(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": "other", "format_version": 7}')
    (tmp_path / "notes.txt").write_text("hello\n")
    assert "kubecase" not in open_inputs([tmp_path]).format


def test_a_collected_bundle_of_version_1_is_still_read():
    bundle = open_inputs([FROZEN / "collected.tar.gz"])
    assert verify(FROZEN / "collected.tar.gz", Limits()).faults == []
    assert [item.name for item in bundle.all("Pod")] == ["web-0", "web-1", "web-2"]
    assert (bundle.captured, [gap.code for gap in bundle.gaps]) == (CAPTURED, ["forbidden"])
    assert bundle.facts(Disk)[0].cite().evidence().path == "collected/files/rack-a1/df"
    (log,) = (log for log in bundle.logs if log.source == WEB)
    assert log.tail(1)[0][:3] == (
        "collected/logs/pods/shop/web-0/app.log",
        60_000,
        "2025-06-15T15:00:00Z the last line",
    )


def test_an_imported_bundle_of_version_1_is_still_read():
    path = FROZEN / "imported.tar.gz"
    bundle = open_inputs([path])
    assert verify(path, Limits()).faults == []
    assert comparable(bundle) == comparable(pasted())
    assert bundle.facts(Unit)[0].cite("failed").evidence().origin == Origin("ticket.txt", 33)
    with tarfile.open(path) as archive:
        assert "imported/imported/excerpts.txt" in archive.getnames()

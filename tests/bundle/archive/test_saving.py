import gzip

import pytest

from analyzers.read.pastes import whole_logs
from bundle.archive.saving import save_bundle
from bundle.archive.verification import verify
from bundle.ingest import Limits, open_inputs
from bundle.model import BundleBuilder, Disk, Object, Origin, Sighting
from tests.bundle.archive.example_bundles import comparable, members, pasted, sightings, write_collected


@pytest.fixture
def path(tmp_path):
    return tmp_path / "case.tar.gz"


def test_nothing_that_rules_use_is_lost(path):
    before = pasted()
    assert before.unapplied and before.get("Pod", "web-0").intent and before.captured is None
    save_bundle(before, path)
    assert comparable(open_inputs([path])) == comparable(before)
    assert verify(path, Limits()).faults == []


def test_evidence_resolves_in_the_bundle_and_keeps_its_origin(path, tmp_path):
    save_bundle(pasted(), tmp_path / "first.tgz")
    save_bundle(open_inputs([tmp_path / "first.tgz"]), path)
    bundle, files = open_inputs([path]), members(path)
    for place, line, text, origin in sightings(bundle):
        rest = files[place].split(b"\n", line - 1)[-1]
        assert rest.startswith(text.encode() if isinstance(text, str) else text) and origin
    killed = bundle.get("Pod", "web-1").cite("OOMKilled").evidence()
    assert (killed.text, killed.origin) == ("Reason: OOMKilled", Origin("ticket.txt", 7))
    assert bundle.get("Pod", "web-0").cite().evidence().origin == Origin("ticket.txt", 10)
    assert {line.text: line.origin for log in bundle.logs for line in log.tail(9)} == {
        "first": ("ticket.txt", 40),
        "second": ("ticket.txt", 41),
        "third": ("ticket.txt", 50),
        "kept": ("older.txt", 9),
    }


def test_a_collected_bundle_stays_as_it_was(path, tmp_path):
    first = write_collected(tmp_path / "first.tgz")
    save_bundle(open_inputs([first]), path)
    before, after = open_inputs([first]), open_inputs([path])
    assert comparable(after) == comparable(before)
    assert after.collections == before.collections and after.collections[0].redactions
    assert after.facts(Disk)[0].sighting == Sighting("case/files/rack-a1/df", 2, "/dev/sda1 97% /")


@pytest.mark.parametrize("form", [{"partial": True}, {"is_intent": True}, {}])
def test_a_pasted_secret_loses_its_values(path, form):
    builder = BundleBuilder()
    secret = {"metadata": {"name": "db"}, "stringData": {"greeting": "fake value"}}
    builder.add_object(Object.parse(secret, Sighting("ticket.txt", 1, "greeting: fake value"), kind="Secret", **form))
    save_bundle(builder.build(), path)
    assert b"fake value" not in gzip.decompress(path.read_bytes())
    assert list(open_inputs([path]).get("Secret", "db").get("stringData")) == ["greeting"]


def test_an_object_whose_name_was_cut_off_is_valid(path):
    builder = BundleBuilder()
    builder.add_object(Object.parse({"metadata": {"name": ""}}, Sighting("a.txt", 1, "x"), kind="Pod", partial=True))
    save_bundle(builder.build(), path)
    assert verify(path, Limits()).faults == []
    assert len(open_inputs([path]).all("Pod")) == 1


def test_a_pasted_log_with_loose_lines_is_one_log_after_import_too(tmp_path):
    lines = ["fatal: repository=/data owner=0", *(f"2031/03/04 09:58:0{n} [ERROR] git failed" for n in range(3))]
    (tmp_path / "ticket.txt").write_text("\n".join(lines) + "\n")
    pasted = open_inputs([tmp_path / "ticket.txt"])
    save_bundle(pasted, tmp_path / "case.tar.gz")
    imported = open_inputs([tmp_path / "case.tar.gz"])
    (before,), (after,) = whole_logs(pasted), whole_logs(imported)
    assert len(imported.logs) > 1
    assert [text for _, text in after.lines()] == [text for _, text in before.lines()]
    members = {log.path: dict(log.lines()) for log in imported.logs}
    assert all(members[line.path][line.line] == line.text for line in after.tail(9))

import gzip
import json
import resource
import signal
import stat
import subprocess
import tarfile
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundle.archive.manifest import MAX_LINE_SIZE
from bundle.archive.verification import verify
from bundle.archive.writer import BundleWriter
from bundle.errors import KubecaseError
from bundle.ingest import Limits, open_inputs
from bundle.model import Gap, Listing, LogSource, Memory, Sighting
from bundle.redact import Redactor
from tests.bundle.archive.example_bundles import WEB, log_text, members, pod, write_collected
from tests.bundle.redact.planted import PLANTED, leaks, planted_objects

WEB_LOG = "case/logs/pods/shop/web-0/app.log"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "case.tar.gz"


def test_ordinary_tools_read_it(path):
    write_collected(path, lines=40_000)
    expected = members(path)
    assert expected[WEB_LOG] == log_text(40_000)
    assert next(iter(expected)) == "case/manifest.json"
    with tarfile.open(path, "r|gz") as stream:
        assert {member.name: stream.extractfile(member).read() for member in stream} == expected
    unpacked = subprocess.run(["tar", "xzf", path, "-C", path.parent], capture_output=True, check=True)
    assert not unpacked.stderr
    assert {name: (path.parent / name).read_bytes() for name in expected} == expected
    one_member = zlib.decompressobj(31)
    one_member.decompress(path.read_bytes())
    assert one_member.eof and not one_member.unused_data
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_bundle_is_private_even_if_it_replaces_a_world_readable_file(path):
    path.touch()
    path.chmod(0o666)
    write_collected(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_items_of_a_list_get_their_kind_and_one_line_each(path):
    with BundleWriter(path) as writer:
        writer.add_objects(
            "example.org", "Widget", [b'{\n "metadata": {"name": "a"}\n}', b"[1]", b"{"], "example.org/v2"
        )
        writer.add_listing(Listing("example.org", "Widget"))
        manifest = writer.close()
    line = b'{"apiVersion":"example.org/v2","kind":"Widget","metadata":{"name":"a"}}\n'
    assert members(path)["case/objects/example.org/Widget.jsonl"] == line
    assert [gap.code for gap in manifest.gaps] == ["unreadable"]
    assert not manifest.listings[0].complete


def test_no_planted_secret_is_anywhere(path):
    with BundleWriter(path) as writer:
        for shape in PLANTED:
            text = shape.text.encode()
            writer.add_log(WEB, (text[start : start + 7] for start in range(0, len(text), 7)))
            writer.add_api_document("/healthz", text)
            writer.add_gap(Gap("node", "failed", shape.text))
            writer.add_fact(Memory(node="a", sighting=Sighting("", 1, text)))
        for item in planted_objects():
            writer.add_objects("", item["kind"], [json.dumps(item).encode()])
        writer.close(scope={"password": "fake-in-the-scope"})
    everything = gzip.decompress(path.read_bytes())
    assert leaks(everything) == []
    assert b"fake-in-the-scope" not in everything


def test_a_pattern_masks_names_and_leaves_the_manifest_valid(path):
    with BundleWriter(path, Redactor(extra_patterns=["shop|container|size|[0-9a-f]{64}"])) as writer:
        writer.add_log(WEB, [b"shop\n"])
        writer.add_listing(Listing("", "Pod", "shop"))
        writer.close()
    assert b"shop" not in gzip.decompress(path.read_bytes())
    assert verify(path, Limits()).faults == []


@given(
    st.lists(
        st.text(max_size=300) | st.sampled_from(["..", ".", "/etc/x", "A", "a", "-rf", "a.log"]), min_size=1, max_size=6
    )
)
def test_any_name_gets_a_safe_and_unique_path(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("names") / "case.tar.gz"
    with BundleWriter(path) as writer:
        for name in names:
            for kind in ("container", "unit", "file", "unknown"):
                writer.add_log(LogSource(kind, name, name, name, name, name, name, name), [b"x\n"])
        writer.close()
    found = members(path)
    assert len({name.lower() for name in found}) == 2 + 4 * len(names)
    for part in (part for name in found for part in name.split("/")):
        assert part.isascii() and part.isprintable() and 0 < len(part) < 200 and part[0] not in ".-"


@pytest.mark.parametrize("limit", [10, 1000, 1_500_000])
def test_a_limited_log_keeps_exactly_its_newest_lines(path, limit):
    text = log_text(50_000)
    with BundleWriter(path) as writer:
        writer.add_log(WEB, (text[start : start + 65_521] for start in range(0, len(text), 65_521)), max_bytes=limit)
        (gap,) = writer.close().gaps
    kept = text[-limit - 1 :].partition(b"\n")[2]
    assert members(path)[WEB_LOG] == kept
    assert gap.code == "log-truncated"
    assert f"{50_000 - len(kept.splitlines())} older lines" in gap.message
    assert verify(path, Limits()).faults == []


def test_the_bundle_stays_within_its_size_limit_and_reports_what_was_left_out(path):
    with BundleWriter(path, max_size=200_000) as writer:
        writer.add_log(WEB, [log_text(50_000)])
        for number in range(100):
            writer.add_log(LogSource("unit", node="a", unit=f"u{number}"), [log_text(500, number)])
        writer.add_objects("", "Pod", [pod(f"p{hash(str(number))}") for number in range(2000)])
        writer.add_listing(Listing("", "Pod"))
        manifest = writer.close()
    assert 170_000 < path.stat().st_size <= 200_000
    assert log_text(50_000).endswith(members(path)[WEB_LOG])
    assert {gap.code for gap in manifest.gaps} == {"size-limit"}
    assert {"objects/core/Pod.jsonl", "logs", WEB_LOG.removeprefix("case/")} <= {gap.source for gap in manifest.gaps}
    assert not manifest.listings[0].complete


def test_an_endless_line_is_shortened(path):
    with BundleWriter(path) as writer:
        writer.add_log(WEB, [b"before\n", *[b"ab " * 400_000] * 12, b"\nafter\n"])
        (gap,) = writer.close().gaps
    before, long, after = members(path)[WEB_LOG].splitlines()
    assert (before, after, gap.code) == (b"before", b"after", "too-large")
    assert MAX_LINE_SIZE // 2 < len(long) < MAX_LINE_SIZE


def test_what_arrived_before_an_error_is_kept(path):
    def breaking():
        yield b"one\n"
        raise ConnectionError("cut")

    with BundleWriter(path) as writer:
        with pytest.raises(ConnectionError):
            writer.add_log(WEB, breaking())
        writer.close()
    assert members(path)[WEB_LOG] == b"one\n"


def test_close_does_not_wait_for_a_stuck_stream(path):
    started, released = threading.Event(), threading.Event()

    def stuck():
        started.set()
        released.wait(30)
        yield b"late\n"

    with BundleWriter(path) as writer, ThreadPoolExecutor() as pool:
        late = pool.submit(writer.add_log, WEB, stuck())
        started.wait(30)
        assert writer.close(partial=True).files == []
        released.set()
        assert isinstance(late.exception(), KubecaseError)
    assert open_inputs([path]).collections[0].partial


def test_threads_may_add_to_one_kind(path):
    with BundleWriter(path) as writer, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda page: writer.add_objects("", "Pod", [pod(f"p{page}-{n}") for n in range(50)]), range(40)))
        writer.close()
    assert len(open_inputs([path]).all("Pod")) == 2000
    assert verify(path, Limits()).faults == []


def test_leaving_without_close_changes_nothing(path):
    path.write_bytes(b"earlier")
    with BundleWriter(path) as writer:
        writer.add_log(WEB, [b"x\n"])
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, b"earlier")]


@pytest.mark.parametrize(("lines", "room"), [(40_000, 50_000), (0, 1500)])
def test_a_full_disk_gives_one_error_and_keeps_the_existing_file(path, lines, room):
    path.write_bytes(b"earlier")
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        with pytest.raises(KubecaseError, match=r"Cannot write .*case\.tar\.gz: File too large\. No existing file"):
            write_collected(path, lines)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, b"earlier")]


@pytest.mark.parametrize("name", [".", "absent/case.tar.gz"])
def test_a_wrong_output_is_refused_at_once(tmp_path, name):
    with pytest.raises(KubecaseError, match=r"Give -o|Cannot write"):
        BundleWriter(tmp_path / name)

"""Bundles for the tests of the format, and a form in which two Bundles can be compared."""

import json
import random
import tarfile
from dataclasses import replace

from zlib_ng import zlib_ng

from bundle.archive.index import ArchiveFile
from bundle.archive.locator import HEADER_SIZE
from bundle.archive.spool import deflate
from bundle.archive.writer import BundleWriter
from bundle.model import (
    BundleBuilder,
    Certificate,
    Clock,
    DamagedBlockError,
    Disk,
    Event,
    Fact,
    Gap,
    Listing,
    Log,
    LogSource,
    Memory,
    Object,
    Origin,
    Passage,
    Ref,
    Sighting,
    Unit,
)
from bundle.model.logs import Block

CAPTURED = 1_750_000_000.0
WEB = LogSource("container", node="rack-a1", namespace="shop", pod="web-0", container="app")


def pod(name, **status):
    metadata = {"name": name, "namespace": "shop", "uid": f"uid-{name}"}
    return json.dumps({"metadata": metadata, "spec": {"nodeName": "rack-a1"}, "status": status}).encode()


def log_text(lines, seed=0):
    noise = random.Random(seed)
    return b"".join(
        b"2025-06-15T15:00:00Z line %d served /cart/%x from 10.1.2.3 in %d ms\n"
        % (number, noise.getrandbits(48), number % 97)
        for number in range(1, lines + 1)
    )


def write_collected(path, lines=50, pods=3):
    """Writes a bundle like the ones that `collect` writes."""
    event = {
        "metadata": {"uid": "e1"},
        "type": "Warning",
        "reason": "BackOff",
        "message": "Back-off restarting failed container",
        "involvedObject": {"kind": "Pod", "namespace": "shop", "name": "web-0"},
    }
    with BundleWriter(path) as writer:
        writer.add_log(WEB, [log_text(lines)])
        writer.add_log(replace(WEB, previous=True), [b"2025-06-15T14:00:00Z password=fake-hunter2 refused\r\n"])
        writer.add_log(LogSource("unit", node="rack-a1", unit="kubelet"), [log_text(20, seed=1)])
        writer.add_log(LogSource("kernel", node="rack-a1"), [])
        writer.add_objects("", "Pod", [pod(f"web-{number}", phase="Running") for number in range(pods)])
        writer.add_objects("", "Node", [b'{"metadata": {"name": "rack-a1", "uid": "n1"}}'])
        writer.add_objects("", "Event", [json.dumps(event).encode()])
        df = writer.add_log(LogSource("file", node="rack-a1", name="df"), [b"Filesystem Use%\n/dev/sda1 97% /\n"])
        writer.add_fact(Disk(node="rack-a1", mount="/", used_percent=97, sighting=Sighting(df, 2, "/dev/sda1 97% /")))
        writer.add_api_document("/version", b'{"gitVersion": "v1.34.0"}')
        writer.add_listing(Listing("", "Pod"))
        writer.add_listing(Listing("", "Node"))
        writer.add_gap(Gap("Secret", "forbidden", "Secrets may not be listed.", "Ask for the right."))
        writer.close(captured=CAPTURED, scope={"namespaces": "all"})
    return path


def pasted():
    """Returns a Bundle with one example of each item that only pasted text produces."""

    def at(line, text):
        return Sighting("ticket.txt", line, text)

    def named(name, **more):
        return {"metadata": {"name": name, "namespace": "shop"}, **more}

    builder = BundleBuilder()
    builder.formats.append("text")
    row = at(2, "web-1   0/1   CrashLoopBackOff   4m")
    builder.add_object(
        Object.parse(named("web-1"), row, kind="Pod", partial=True, shown={"STATUS": "CrashLoopBackOff"})
    )
    described = at(5, "Name: web-1\nNode: rack-a1\nReason: OOMKilled")
    builder.add_object(Object.parse(named("web-1", spec={"nodeName": "rack-a1"}), described, kind="Pod", partial=True))
    builder.add_object(
        Object.parse(named("web-0"), at(3, "web-0 1/1 Running"), kind="Pod", partial=True, shown={"READY": "1/1"})
    )
    builder.add_document(pod("web-0", phase="Running"), at(10, "kind: Pod"), kind="Pod")
    for line, name in ((20, "web-0"), (24, "never-applied")):
        wanted = named(name, spec={"priority": 5})
        builder.add_object(Object.parse(wanted, at(line, "kind: Pod\npriority: 5"), kind="Pod", is_intent=True))
    builder.listings.append(Listing("", "Pod", "shop"))
    subject = Ref("Pod", "shop", "web-1")
    builder.add_event(
        Event(at(30, "3m Warning BackOff"), "Warning", "BackOff", "Back-off", subject, count=7, age=180.0)
    )
    builder.facts += (
        Unit(
            node="rack-a1", name="kubelet", active="failed", enabled=True, age=60.0, sighting=at(32, "kubelet\nfailed")
        ),
        Memory(node="", total=8, available=0, sighting=at(35, "Mem: 8 0")),
        Clock(node="rack-a1", skew=-2.5, synchronized=False, sighting=at(36, "synchronized: no")),
        Certificate(node="rack-a1", path="/etc/a.crt", subject="CN=a", sighting=at(37, "subject=CN=a")),
    )
    blocks = [Block.of(b"first\nsecond", 40), Block.of(b"third\n", 50)]
    builder.logs.append(Log(LogSource("unknown", utc_offset=3600), "ticket.txt", blocks))
    older = replace(Block.of(b"kept\n"), origin=Origin("older.txt", 9))
    builder.logs.append(Log(LogSource("container", app="web"), "logs/web.log", [older]))
    builder.passages.append(Passage("ticket.txt", 1, 3, "pod table"))
    builder.gaps.append(Gap("notes.pdf", "unreadable", "It is binary."))
    builder.api_documents["/healthz"] = lambda: b"ok"
    return builder.build()


def comparable(bundle):
    """Returns everything that a rule can see in the bundle, without the positions in the input."""

    def of(item):
        return item and (
            item.ref,
            {**item.data, "kind": "", "apiVersion": ""},
            item.partial,
            item.is_intent,
            dict(item.shown),
            of(item.intent),
        )

    return {
        "objects": [of(item) for kind in bundle.kinds for item in bundle.all(kind)],
        "unapplied": [of(item) for item in bundle.unapplied],
        "events": [replace(event, sighting=None, json=b"") for event in bundle.events],
        "facts": [(replace(fact, sighting=None), fact.sighting.text) for fact in bundle.facts(Fact)],
        "logs": {log.source: [text for _, text in log.lines()] for log in (*bundle.logs, *bundle.files)},
        "api": {url: read() for url, read in bundle.api_documents.items()},
        "rest": (bundle.captured, list(bundle.listings), list(bundle.gaps), list(bundle.passages)),
    }


def sightings(bundle):
    found = [sighting for kind in bundle.kinds for item in bundle.all(kind) for sighting in item.sightings]
    found += [item.sighting for item in (*bundle.events, *bundle.facts(Fact))]
    for log in (*bundle.logs, *bundle.files):
        found += [block.sighting(log.path, 0, block.lines()[0]) for block in log.blocks]
    return found


def all_gaps(bundle):
    """Returns the bundle's gaps, including the gaps that appear only when a block is read."""
    gaps = list(bundle.gaps)
    for read in (
        *bundle.api_documents.values(),
        *(block.read for log in (*bundle.logs, *bundle.files) for block in log.blocks),
    ):
        try:
            read()
        except DamagedBlockError as error:
            gaps.append(error.gap)
    return gaps


def members(path):
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def with_manifest(path, target, change):
    """Copies the archive with a changed manifest whose checksum is valid, as a faulty writer might write it."""
    locator, text, _ = ArchiveFile(path).manifest()
    manifest = json.loads(text)
    change(manifest)
    text = json.dumps(manifest).encode()
    packed, rest = deflate(text), path.read_bytes()[locator.blocks :]
    shift = HEADER_SIZE + len(packed) - locator.blocks
    places = (HEADER_SIZE, locator.copy + shift, locator.blocks + shift, locator.end + shift)
    header = type(locator)(*places, len(packed), len(text), zlib_ng.crc32(text)).gzip_header()
    target.write_bytes(header + packed + rest)
    return target

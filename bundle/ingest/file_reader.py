"""Adds a file to the bundle as objects, a log, a command's output or a gap. All formats use this reader."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from bundle.ingest.collector_errors import CollectorErrors, command_error, log_error
from bundle.ingest.files import File
from bundle.ingest.limits import Limits
from bundle.ingest.object_batches import BATCH_SIZE, batches
from bundle.ingest.object_documents import ObjectDefaults, ReadResult, object_too_large, read_documents
from bundle.ingest.text import host_facts, read_text
from bundle.ingest.text.logs import add_whole_log
from bundle.model import Block, BundleBuilder, Gap, Listing, Log, LogSource
from bundle.model.kinds import find_kind

LIVE = ObjectDefaults(live=True)
_SAMPLE = 1 << 16
_LARGEST_FACTS = 8 << 20
_YAML_START = re.compile(
    rb"(?:(?:[ \t]*(?:#[^\n]*)?|---[^\n]*)\n)*+(?:- )?(?:apiVersion|kind|metadata|items|data|spec):"
)
_JSON_START = re.compile(
    rb'\s*(?:\[\s*)?\{\s*"(?:apiVersion|kind|metadata|items)"\s*:(?!\s*"Event",\s*"apiVersion":\s*"audit)'
)
# An unindented line that cannot be in a YAML file of objects: a prompt, prose, a table or a kubectl error.
_NOT_YAML = re.compile(
    rb"\n(?:error:|# *(?:sudo |kubectl|k |oc )|(?![a-z][\w.-]*:\s|[\s#-]|\.\.\.\n(?:---|\Z)|\Z)"
    rb"|[ #]*\.\.\.\n(?!---|\Z))"
)
_NOT_JSON = re.compile(rb'\n[^\s{}\[\]"]')
_DESCRIBED_EVENTS = re.compile(rb"\nEvents:.*(?:\n .*)*")
_KUBECTL_WARNINGS = re.compile(rb"(?:(?:[EIW]\d{4} \d\d:|Warning: ).*\n)+")


def defaults_for(resource: str) -> ObjectDefaults:
    """The defaults for a file of live objects that is named after their resource."""
    known = find_kind(resource)
    return ObjectDefaults(known.kind, known.api_version, live=True) if known else LIVE


class FileReader:
    def __init__(self, builder: BundleBuilder, limits: Limits) -> None:
        self.builder, self.limits = builder, limits
        self.errors = CollectorErrors()
        #: The names of the Namespace objects that were read.
        self.namespaces: set[str | None] = set()
        #: Links that point outside the input, in place of a log or a file of objects.
        self.outside_links: list[File] = []
        self._has_events = False
        self._expected_hosts: set[str] = set()
        self._seen: set[Hashable] = set()

    def is_first(self, *key: Hashable) -> bool:
        """True only the first time for each key. Use it for data that several nodes' archives repeat."""
        known = key in self._seen
        self._seen.add(key)
        return not known

    def failed(self, file: File) -> bool:
        """Whether a file contains a command's error instead of its output. The error is recorded as a gap."""
        error = command_error(file)
        self.errors.add(file.path, error)
        return bool(error)

    def add_objects(self, file: File, default: ObjectDefaults = LIVE) -> ReadResult:
        """Adds the objects in a YAML or JSON file. Parts that do not parse are recorded as a gap."""
        self.outside_links += [file] if file.link else []
        if self.failed(file):
            return ReadResult()
        self.check_size(file.path, file.stored)
        found = self._read_batches(file, default)
        self._has_events |= ("", "Event") in found.lists
        self.namespaces.update(item.name for item in found.objects if item.kind == "Namespace")
        if file.cut:
            found.lists.clear()
        else:
            self.report_unparseable(file.path, [1] if file.binary else found.lost, found.count)
        return found

    def _read_batches(self, file: File, default: ObjectDefaults) -> ReadResult:
        found = ReadResult()
        for batch, following in pairwise(chain(batches(file.blocks), [None])):
            assert batch
            data, line, cut = batch.text, batch.line, file.cut and not following
            if warnings := _KUBECTL_WARNINGS.match(data):
                data, line = data[warnings.end() :], line + warnings[0].count(b"\n")
            pack = file.size > BATCH_SIZE
            part = read_documents(
                self.builder, file.path, data, line, default=default, cut=cut, limits=self.limits, pack=pack
            )
            found.count += part.count
            found.lost += part.lost
            found.objects += part.objects
            found.lists += [] if batch.open or (pack and found.lost) else part.lists
        return found

    def report_unparseable(self, path: str, lines: Sequence[int], count: int) -> None:
        if lines:
            where = ", ".join(map(str, lines[:5])) + (" and others" if len(lines) > 5 else "")
            message = f"{path} cannot be parsed at line {where}. Objects read from the rest of the file: {count:,}."
            self.builder.gaps.append(Gap(path, "unparseable", message, "Ask for this file again."))

    def add_listing(self, file: File, default: ObjectDefaults, namespace: str | None) -> ReadResult:
        """Adds a file that lists every object of one kind in `namespace`. None means the whole cluster."""
        found = self.add_objects(file, default)
        self.mark_listed(found, namespace)
        return found

    def mark_listed(self, found: ReadResult, namespace: str | None) -> None:
        """Records that the kinds in `found` were listed completely, unless a part of the file did not parse."""
        if found.lists and not found.lost:
            kinds = {(item.ref.group, item.kind) for item in found.objects} or set(found.lists)
            for group, kind in sorted(kinds):
                known = find_kind(f"{kind}.{group}")
                if kind:
                    scope = None if known and not known.namespaced else namespace
                    self.builder.listings.append(Listing(group, kind, scope))

    def add_log(self, file: File, source: LogSource, blocks: Sequence[Block] | None = None) -> bool:
        """Adds a log, or only its `blocks`. Returns False if the log is empty or has only the collector's error."""
        blocks = file.blocks if blocks is None else blocks
        self.outside_links += [file] if file.link else []
        if file.binary or not blocks:
            return False
        sample = blocks[0].read()[:_SAMPLE]
        if len(blocks) == 1 and len(sample) < _SAMPLE:
            if not sample.strip():
                return False
            if source.kind == "container" and (error := log_error(sample)):
                self.errors.add(file.path, error)
                return False
        add_whole_log(self.builder, file.path, blocks, source, sample)
        return True

    def add_log_once(self, file: File, source: LogSource) -> None:
        """Adds a log that may have several copies. Only the first copy that contains lines is added."""
        if source not in self._seen and self.add_log(file, source):
            self._seen.add(source)

    def has_log(self, source: LogSource) -> bool:
        """Whether `add_log_once` added this container's log from the API, alone or as part of its pod's log."""
        from_api = replace(source, node="")
        return from_api in self._seen or replace(from_api, container="") in self._seen

    def add_kubectl_output(self, file: File, command: str) -> None:
        """Adds the output of `kubectl get` or `kubectl describe`.

        If a list of events was already read, the events in a description are duplicates and are dropped.
        """
        if file.size and not file.binary and not self.failed(file):
            data = file.read()
            self._has_events |= bool(re.search(r" get .*\bevents\b", command))
            if self._has_events:
                data = _DESCRIBED_EVENTS.sub(lambda found: b"\n" * found[0].count(b"\n"), data)
            # A truncated table does not prove that an object is absent. Treat it like a table that a pipe filtered.
            command += " | head" if file.cut else ""
            read_text(self.builder, file.path, [Block.of(data)], command=command)

    def add_host_facts(self, file: File, name: str, node: str) -> None:
        """Adds the facts in the output of a host command, and keeps the file."""
        if not self.failed(file):
            if file.size <= _LARGEST_FACTS:
                self.builder.facts += host_facts(file.read().decode(errors="replace"), node, file.path)
            self.keep_unscanned([(name, file)], node)

    def keep_unscanned(self, files: Iterable[tuple[str, File]], node: str = "") -> None:
        """Adds files that the user can view, but that are not scanned for errors."""
        for name, file in files:
            if file.size and not file.binary:
                self.builder.logs.append(Log(LogSource("file", node, name=name), file.path, file.blocks))

    def add_if_objects(self, file: File, default: ObjectDefaults) -> bool:
        """Adds a file's objects if the file contains only objects. Returns whether it found an object or a list."""
        if not _looks_like_objects(file):
            return False
        found = self.add_objects(file, default)
        return bool(found.count or found.lists)

    def add_text(self, file: File, guess: LogSource | None = None) -> None:
        read_text(self.builder, file.path, file.blocks, guess=guess)

    def expect_logs_of(self, hosts: Iterable[str]) -> None:
        """Records the hosts whose logs the tool tried to collect."""
        self._expected_hosts.update(hosts)

    def missing_host_logs_gap(self) -> Gap | None:
        """The gap that names the expected hosts for which no log was read."""
        logged = {log.source.node for log in self.builder.logs if log.source.kind in ("unit", "journal", "kernel")}
        short = {host.partition(".")[0] for host in logged if not host[:1].isdigit()}
        without_logs = sorted(
            host or "the host"
            for host in self._expected_hosts
            if not (host in logged or host.partition(".")[0] in short or (logged and not host))
        )
        if not without_logs:
            return None
        names = ", ".join(without_logs[:5]) + (f" and {len(without_logs) - 5} more" if len(without_logs) > 5 else "")
        remedy = "On each host, run: journalctl --no-pager --since -24h. On Talos: talosctl support -n NODE"
        return Gap(without_logs[0], "host-logs-missing", f"The bundle has no system log from {names}.", remedy)

    def check_size(self, path: str, blocks: Sequence[Block]) -> None:
        """Rejects an oversized object before the file is loaded. The word `metadata` marks each new object."""
        bytes_since_metadata = 0
        for block in blocks if sum(block.size for block in blocks) > self.limits.max_object_size else ():
            bytes_since_metadata = 0 if b"metadata" in block.read() else bytes_since_metadata + block.size
            if bytes_since_metadata > self.limits.max_object_size:
                raise object_too_large(path, self.limits)


def starts_as_objects(head: bytes) -> bool:
    return bool(_JSON_START.match(head) or _YAML_START.match(head))


def _looks_like_objects(file: File) -> bool:
    head = file.head()
    other_line = _NOT_JSON if _JSON_START.match(head) else _NOT_YAML if _YAML_START.match(head) else None
    if other_line is None or not (b"metadata" in head or (b"apiVersion" in head and len(file.stored) > 1)):
        return False
    return not other_line.search(b"\n" + head) and not any(other_line.search(block.read()) for block in file.blocks[1:])

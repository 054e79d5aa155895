"""Writes any Bundle in the kubecase format. The saved bundle gives the same findings."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from pathlib import Path

import msgspec

from bundle.archive.manifest import FORMAT, Manifest, OriginRun
from bundle.archive.paths import log_path
from bundle.archive.spool import THREADS
from bundle.archive.writer import BundleWriter
from bundle.model import Bundle, DamagedBlockError, Fact, Log, Node, Object, Origin, Pod, Sighting
from bundle.model.lines import parse_line
from bundle.model.logs import count_newlines
from bundle.redact import Redactor
from bundle.redact.report_masker import configuration_files, content_of


def save_bundle(
    bundle: Bundle,
    path: Path,
    redactor: Redactor | None = None,
    *,
    pseudonymize: bool = False,
    hosts: Sequence[str] = (),
    encrypt_to: Sequence[str] = (),
    progress: Callable[[int], object] | None = None,
) -> Manifest:
    """Writes the bundle to `path`, and returns its manifest.

    Each item keeps its origin. An item without an origin gets its position in the input as its origin, unless the input
    is a kubecase bundle.
    `hosts` are more names to pseudonymize. `progress` is called with the size of each log block that was read.
    """
    redactor = redactor or Redactor()
    redactor.adopt(bundle.concealed)
    with BundleWriter(path, redactor, pseudonymize=pseudonymize, encrypt_to=encrypt_to) as writer:
        if pseudonymize:
            writer.add_hosts([*hosts, *_hosts(bundle)])
        _Saver(bundle, writer, redactor, progress).save()
        collections = bundle.collections
        return writer.close(
            captured=bundle.captured,
            scope=collections[0].scope
            if len(collections) == 1 and bundle.format == FORMAT
            else {"imported_from": bundle.format},
            partial=any(one.partial for one in collections),
            earlier=collections,
        )


def _hosts(bundle: Bundle) -> Iterator[str]:
    for node in bundle.all(Node):
        yield node.name
        yield str(node.labels.get("kubernetes.io/hostname", ""))
        for address in node.get("status.addresses", ()):
            if isinstance(address, dict) and str(address.get("type")).endswith(("Hostname", "DNS")):
                yield str(address.get("address", ""))
    yield from (pod.node for pod in bundle.all(Pod))
    yield from (fact.node for fact in bundle.facts(Fact))
    for event in bundle.events:
        yield event.subject.name if event.subject and event.subject.kind == "Node" else event.node
    for log in (*bundle.logs, *bundle.files):
        yield log.source.node
        # In a pasted journal, the host names appear only in the lines themselves.
        if log.source.kind in ("journal", "unit", "kernel") and not log.source.node:
            yield from {parse_line(text).host for _, text in log.lines()}


class _Saver:
    def __init__(
        self, bundle: Bundle, writer: BundleWriter, redactor: Redactor, progress: Callable[[int], object] | None
    ) -> None:
        self._bundle, self._writer, self._progress = bundle, writer, progress
        self._is_conversion = bundle.format != FORMAT
        self._redactor, self._configurations = redactor, configuration_files(bundle)
        self._stopped = False
        #: The new path of each file whose lines kept their numbers.
        self._moved: dict[str, str] = {}

    def save(self) -> None:
        bundle, writer = self._bundle, self._writer
        for kind in bundle.kinds:
            self._save_objects(bundle.all(kind))
        for item in bundle.unapplied:
            self._save_imported(item)
        self._save_events()
        self._save_logs()
        for fact in bundle.facts(Fact):
            writer.add_fact(replace(fact, sighting=self._relocated(fact.sighting)))
        for url, read in bundle.api_documents.items():
            writer.add_api_document(url, read())
        for listing in bundle.listings:
            writer.add_listing(listing)
        for gap in bundle.gaps:
            writer.add_gap(gap)
        for passage in bundle.passages:
            writer.add_passage(passage)

    def _origin(self, sighting: Sighting) -> Origin | None:
        return sighting.origin or (Origin(sighting.path, sighting.line) if self._is_conversion else None)

    def _relocated(self, sighting: Sighting) -> Sighting:
        return Sighting(self._moved.get(sighting.path, ""), sighting.line, sighting.text, self._origin(sighting))

    def _save_objects(self, items: Sequence[Object]) -> None:
        whole = [item for item in items if not item.partial and not item.is_intent]
        if whole:
            origins = [self._origin(item.sightings[-1]) if item.sightings else None for item in whole]
            self._writer.add_objects(whole[0].ref.group, whole[0].kind, [item.json for item in whole], origins=origins)
        for item in items:
            if item.partial or item.is_intent:
                self._save_imported(item)
            elif item.shown:
                self._save_imported(_table_view(item))
            if item.intent:
                self._save_imported(item.intent)

    def _save_imported(self, item: Object) -> None:
        relocated = copy(item)
        relocated.sightings = [self._relocated(sighting) for sighting in item.sightings]
        self._writer.add_imported_object(relocated)

    def _save_events(self) -> None:
        whole = [event for event in self._bundle.events if event.json]
        origins = [self._origin(event.sighting) for event in whole]
        self._writer.add_objects("", "Event", [event.json for event in whole], origins=origins)
        for event in self._bundle.events:
            if not event.json:
                self._writer.add_imported_event(replace(event, sighting=self._relocated(event.sighting)))

    def _save_logs(self) -> None:
        # Logs that will share a name are saved one after the other, so that they keep their order.
        by_name: dict[str, list[Log]] = {}
        for log in (*self._bundle.files, *self._bundle.logs):
            by_name.setdefault(log_path(log.source).lower(), []).append(log)
        with ThreadPoolExecutor(THREADS) as pool:
            try:
                for _ in pool.map(self._save_in_order, by_name.values()):
                    pass
            finally:
                self._stopped = True

    def _save_in_order(self, logs: Sequence[Log]) -> None:
        for log in logs:
            runs: list[OriginRun] = []
            places: list[OriginRun] = []
            path = self._writer.add_log(log.source, self._chunks(log, runs, places), origins=runs)
            if places == [OriginRun(1, log.path, 1)] and log.source.kind == "file" and not self._is_conversion:
                self._moved[log.path] = path

    def _chunks(self, log: Log, origins: list[OriginRun], places: list[OriginRun]) -> Iterator[bytes]:
        """Yields the log's blocks.

        Adds each run of lines to `origins` with its origin, and to `places` with its position in the input.
        """
        line, is_open = 1, False
        for block in log.blocks:
            if self._stopped:
                return
            try:
                data = block.read()
            except DamagedBlockError as error:
                self._writer.add_gap(error.gap)
                continue
            if log.source.kind == "text" and (files := self._configurations.get(log.path)):
                # Pasted `cat` output is also kept as text.
                data = self._redactor.mask_words_from_file(data, content_of(files))
            if is_open and block.first_line != places[-1].origin_line + line - places[-1].line:
                yield b"\n"
                line += 1
            _extend_runs(places, line, Origin(log.path, block.first_line))
            if origin := self._origin(block.sighting(log.path, 0, b"")):
                _extend_runs(origins, line, origin)
            yield data
            line += count_newlines(data)
            is_open = not data.endswith(b"\n") if data else False
            if self._progress:
                self._progress(block.size)


def _extend_runs(runs: list[OriginRun], line: int, origin: Origin) -> None:
    """Starts a new run, unless the last run already maps `line` to `origin`."""
    last = runs[-1] if runs else None
    if not last or (last.origin_path, last.origin_line + line - last.line) != origin:
        runs.append(OriginRun(line, *origin))


def _table_view(item: Object) -> Object:
    """Returns the table columns of an object whose full JSON is known too. The reader merges the two again."""
    name = msgspec.json.encode({"metadata": {"name": item.name}})
    shown = Object.parse(
        name, *item.sightings[:-1], kind=item.kind, group=item.ref.group, partial=True, shown=item.shown
    )
    shown.ref = item.ref
    return shown

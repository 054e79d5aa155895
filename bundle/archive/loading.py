"""Fills a BundleBuilder from a manifest and its files. The files may be in an archive or unpacked."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import msgspec

from bundle.archive import damage, records
from bundle.archive.manifest import FORMAT, MAX_BLOCK_SIZE, FileEntry, Manifest, OriginRun, record_files_of
from bundle.model import Block, BundleBuilder, DamagedBlockError, Event, Log, LogSource, Origin, Sighting
from bundle.model.coverage import Collection
from bundle.model.stored_text import stored_sighting
from bundle.model.times import parse_time

_UNREADABLE = (ValueError, msgspec.MsgspecError, RecursionError)
_MAX_BAD_RECORDS = 10_000


class StoredFile(NamedTuple):
    """A file's bytes. It is `cut` if it lacks its end, and `changed` if it fails its checksum."""

    blocks: Sequence[Block]
    cut: bool = False
    changed: bool = False


def load(
    manifest: Manifest, folder: str, find: Callable[[FileEntry], StoredFile | None], builder: BundleBuilder
) -> int:
    """Adds the manifest's files to `builder`, with `folder` before each path.

    Returns the number of files that are missing or damaged.
    """
    loader = _Loader(builder, folder)
    missing = []
    for entry in sorted(manifest.files, key=lambda entry: entry.content != "origins"):
        if stored := find(entry):
            loader.add(entry, stored)
        else:
            missing.append(entry)
    builder.gaps += damage.missing_files(folder, [entry.path for entry in missing])
    builder.gaps += manifest.gaps
    builder.passages += manifest.passages
    # If an object may have been lost, the listing of its kind does not prove that any object is absent.
    damaged = {entry.record_file_key for entry in (*missing, *loader.damaged)}
    for listing in manifest.listings:
        may_be_incomplete = not damaged.isdisjoint(record_files_of(listing.group, listing.kind))
        builder.listings.append(replace(listing, complete=False) if may_be_incomplete else listing)
    builder.formats.append(FORMAT)
    builder.captured = max(filter(None, (builder.captured, parse_time(manifest.captured))), default=None)
    builder.collections.append(
        Collection(
            manifest.format_version,
            manifest.tool_version,
            manifest.partial,
            manifest.pseudonymized,
            manifest.scope,
            manifest.redactions,
        )
    )
    return len({entry.path for entry in (*missing, *loader.damaged)})


class _Loader:
    def __init__(self, builder: BundleBuilder, folder: str) -> None:
        self._builder = builder
        self._folder = folder
        self._origins: dict[str, dict[int, Origin]] = {}
        self.damaged: list[FileEntry] = []

    def add(self, entry: FileEntry, stored: StoredFile) -> None:
        path, builder = self._folder + entry.path, self._builder
        if stored.cut:
            builder.gaps.append(damage.cut_file(path, sum(block.size for block in stored.blocks), entry.size))
        elif stored.changed:
            builder.gaps.append(damage.changed_file(path))
        if stored.cut or stored.changed:
            self.damaged.append(entry)
        if entry.content == "log":
            builder.logs.append(Log(_source(entry), path, _with_origins(stored.blocks, entry.origins)))
        elif entry.content == "api" and not stored.cut:
            self._add_api_document(entry, stored)
        elif add_record := self._record_reader(entry):
            self._add_records(entry, stored, add_record)

    def _add_api_document(self, entry: FileEntry, stored: StoredFile) -> None:
        """An API document is checked now, because its later readers do not handle damage."""
        try:
            for block in stored.blocks:
                block.read()
        except DamagedBlockError as error:
            self.damaged.append(entry)
            self._builder.gaps.append(error.gap)
        else:
            self._builder.api_documents[entry.url] = partial(_joined, stored.blocks)

    def _record_reader(self, entry: FileEntry) -> Callable[[bytes, Sighting], None] | None:
        builder, folder = self._builder, self._folder
        readers: dict[str, Callable[[bytes, Sighting], None]] = {
            "objects": partial(builder.add_document, kind=entry.kind, group=entry.group),
            "events": partial(builder.add_document, kind="Event"),
            "facts": lambda line, _: builder.facts.extend(filter(None, [records.read_fact(line, folder)])),
            "imported-objects": lambda _, own: builder.add_object(records.read_object(own, folder)),
            "imported-events": lambda line, _: builder.add_event(records.read_event(line, folder)),
            "origins": self._add_origin,
        }
        return readers.get(entry.content)

    def _add_origin(self, line: bytes, _: Sighting) -> None:
        (path, number), origin = records.read_origin(line)
        self._origins.setdefault(path, {})[number] = origin

    def _add_records(self, entry: FileEntry, stored: StoredFile, add: Callable[[bytes, Sighting], None]) -> None:
        path, origin_of = self._folder + entry.path, self._origins.get(entry.path, {}).get
        holds_events, add_event = entry.content == "events", self._builder.add_event
        bad: list[int] = []
        for block, first, lines in self._lines(entry, stored):
            for number, line in enumerate(lines, first):
                try:
                    # A block's first line may have begun in the block before, so the block cannot supply its text.
                    if holds_events and number > first:
                        sighting = stored_sighting(path, number, block, origin_of(number))
                        add_event(Event.parse(line, sighting, stored=True))
                    else:
                        add(line, Sighting(path, number, line, origin_of(number)))
                except _UNREADABLE:
                    bad.append(number)
                    if len(bad) >= _MAX_BAD_RECORDS:
                        break
            if len(bad) >= _MAX_BAD_RECORDS:
                break
        if bad:
            self.damaged.append(entry)
            self._builder.gaps.append(damage.bad_records(path, bad))

    def _lines(self, entry: FileEntry, stored: StoredFile) -> Iterator[tuple[Block, int, list[bytes]]]:
        """Yields whole lines, one block at a time. In an unpacked bundle, a long line may span blocks."""
        rest, number = b"", 1
        for block in stored.blocks:
            try:
                data = rest[:MAX_BLOCK_SIZE] + block.read()
            except DamagedBlockError as error:
                self.damaged.append(entry)
                self._builder.gaps.append(error.gap)
                rest = b""
                continue
            end = data.rfind(b"\n") + 1
            # BytesIO finds newlines four times as fast as `split`.
            lines, rest = [line[:-1] for line in io.BytesIO(data[:end])], data[end:]
            yield block, block.first_line, lines
            number = block.first_line + len(lines)
        if rest and not stored.cut:
            yield Block.of(rest, number), number, [rest]


def _source(entry: FileEntry) -> LogSource:
    try:
        return msgspec.convert(entry.source, LogSource)
    except msgspec.ValidationError:  # a sort of log that a later release added
        return LogSource("unknown")


def _joined(blocks: Sequence[Block]) -> bytes:
    return b"".join(block.read() for block in blocks)


def _with_origins(blocks: Sequence[Block], runs: Sequence[OriginRun]) -> Sequence[Block]:
    """Sets each block's origin. A block is split where a new origin run starts."""
    if not runs:
        return blocks
    starts = [run.line for run in runs]
    found = []
    for block, following in zip(blocks, (*blocks[1:], None), strict=False):
        last = bisect_right(starts, following.first_line - 1) if following else len(starts)
        for piece in _split(block, starts[bisect_right(starts, block.first_line) : last]):
            run = runs[max(bisect_right(starts, piece.first_line) - 1, 0)]
            found.append(replace(piece, origin=Origin(run.origin_path, run.origin_line + piece.first_line - run.line)))
    return found


def _split(block: Block, starts: Sequence[int]) -> list[Block]:
    if not starts or not (lines := block.lines()):
        return [block]
    bounds = [0, *sorted({start - block.first_line for start in starts if start > block.first_line}), len(lines)]
    return [
        Block.of(b"\n".join(lines[start:end]) + b"\n", block.first_line + start)
        for start, end in pairwise(bounds)
        if start < len(lines)
    ]

"""Writes a bundle. All data is redacted and limited in size here, before it is written to disk."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import msgspec

from bundle.archive import paths, records
from bundle.archive.assembly import assemble
from bundle.archive.contents import Contents
from bundle.archive.encryption import check_public_key, encrypt
from bundle.archive.log_tail import LogTail
from bundle.archive.manifest import (
    FORMAT,
    FORMAT_VERSION,
    MAX_LINE_SIZE,
    FileEntry,
    Manifest,
    OriginRun,
    non_default_fields,
)
from bundle.archive.masking import Masking
from bundle.archive.omissions import Omissions
from bundle.archive.spool import Spool
from bundle.archive.sweeping import sweep_members
from bundle.errors import KubecaseError
from bundle.model import Event, Fact, Gap, Listing, LogSource, Object, Origin, Passage, Sighting
from bundle.model.coverage import Collection
from bundle.model.kinds import find_kind
from bundle.model.logs import BLOCK_SIZE
from bundle.output import replacing
from bundle.redact import Pseudonyms, Redactor

_ENTRY_OVERHEAD = 60  # compressed bytes of one gap or listing, in both manifests


class BundleWriter:
    """Any thread may call the `add_...` methods. Leaving the `with` block without `close` discards everything.

    With `pseudonymize`, addresses, hosts and domains get pseudonyms, and the map is written to `map_path`. In that
    case, call `add_hosts` first, because a host name is not replaced in data that was added earlier.
    `close` masks every learned secret in all files, also in files that were added before the secret was learned.
    `encrypt_to` lists public keys. The private key for any one of them can open the bundle.
    """

    def __init__(
        self,
        path: Path,
        redactor: Redactor | None = None,
        max_size: int | None = None,
        pseudonymize: bool = False,
        encrypt_to: Sequence[str] = (),
    ) -> None:
        if path.exists() and not path.is_file():
            raise KubecaseError(f"{path} is not a regular file. Give -o a file name, such as case.tar.gz.")
        for key in encrypt_to:
            check_public_key(key)
        self._encrypt_to = encrypt_to
        self.path = path
        self.map_path = pseudonym_map_path(path) if pseudonymize else None
        self._redactor = redactor or Redactor()
        self._redactor.defer_possible_names()
        self._pseudonyms = Pseudonyms() if pseudonymize else None
        self._mask = Masking(self._redactor, self._pseudonyms)
        self._spool = Spool(path)
        self._contents = Contents(self._spool, max_size)
        self._hosts: set[str] = set()
        self._gaps: list[Gap] = []
        self._listings: list[Listing] = []
        self._passages: list[Passage] = []
        self._omissions = Omissions()
        self._uncut: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    @property
    def size(self) -> int:
        """The compressed size so far. It is a little more than the size that the finished file would have."""
        return self._contents.size

    def add_hosts(self, hosts: Iterable[str]) -> None:
        new = set(hosts) - self._hosts - {""}
        self._redactor.add_names(new)
        if self._pseudonyms and new:
            self._pseudonyms.add_hosts(new)
            self._mask.name.cache_clear()
            self._hosts |= new

    def add_objects(
        self,
        group: str,
        kind: str,
        items: Iterable[bytes],
        api_version: str = "",
        origins: Sequence[Origin | None] = (),
    ) -> None:
        """Adds whole, live objects or events, as JSON. `origins` has one entry for each item, or none."""
        if kind == "Event" and group in ("", "events.k8s.io"):
            entry = FileEntry(paths.FIXED_PATHS["events"], "events")
        else:
            shown_group, shown_kind = self._mask.group(group), self._mask.name(kind)
            entry = FileEntry(
                paths.objects_path(shown_group, shown_kind), "objects", group=shown_group, kind=shown_kind
            )
        known = find_kind(f"{kind}.{group}")
        api_version = api_version or (known.api_version if known and known.group == group else "")
        for batch in self._batches(entry, items, kind, api_version):
            place = self._append(entry, b"".join(batch.values()))
            if place and origins:
                found = enumerate((origins[index] for index in batch), start=place[1])
                lines = [records.origin_record(place[0], line, self._mask.origin(at)) for line, at in found if at]
                self._append_fixed("origins", b"".join(lines))

    def add_log(
        self,
        source: LogSource,
        chunks: Iterable[bytes],
        max_bytes: int | None = None,
        origins: Sequence[OriginRun] = (),
    ) -> str:
        """Adds the newest lines of a log. Returns its path in the bundle, or an empty string if the bundle is full.

        If `chunks` raises an error, the lines so far are kept and the error is raised again. `origins` is read only
        after `chunks` has ended.
        """
        self.add_hosts([source.node])
        self._redactor.add_names((source.namespace, source.pod, source.container, source.app, source.unit))
        fields: dict[str, Any] = self._mask.values(non_default_fields(source)) | {"kind": source.kind}
        entry = FileEntry(paths.log_path(LogSource(**fields)), "log", source=fields)
        tail = LogTail(self._spool, self._mask.stream(source.name if source.kind == "file" else ""))
        tail.take(chunks, max_bytes, self._contents.room)
        kept = bool(tail.parts or not tail.error) and self._add_trimmed_log(entry, tail, max_bytes, origins)
        if tail.error:
            raise tail.error
        return entry.path if kept else ""

    def add_api_document(self, url_path: str, body: bytes) -> None:
        url = self._mask.text(url_path)
        entry = FileEntry(paths.api_path(url, body), "api", url=url)
        tail = LogTail(self._spool, self._mask.stream())
        tail.take([body], None, None)
        with self._contents.lock:
            if (room := self._contents.room) is not None and tail.length > room:
                self._omissions.add_file(entry.path)
            else:
                self._contents.add_file(entry, tail)

    def add_fact(self, fact: Fact) -> None:
        self.add_hosts([fact.node])
        self._append_fixed("facts", records.fact_record(fact, self._store_sighting(fact.sighting), self._mask))

    def add_imported_object(self, item: Object) -> None:
        """Adds a manifest, or what a table or `describe` showed of an object."""
        # A Secret's text is left out, because its values can be masked reliably only in its JSON.
        seen = [] if item.kind == "Secret" else [self._store_sighting(sighting, item) for sighting in item.sightings]
        origin = item.sightings[-1].origin if item.sightings and not seen else None
        self._append_fixed("imported-objects", records.object_record(item, seen, origin, self._mask))

    def add_imported_event(self, event: Event) -> None:
        """Adds an event that was a row of a table."""
        self._append_fixed(
            "imported-events", records.event_record(event, self._store_sighting(event.sighting), self._mask)
        )

    def add_listing(self, listing: Listing) -> None:
        self._listings.append(listing)
        self._contents.reserve(_ENTRY_OVERHEAD // 2)

    def add_gap(self, gap: Gap) -> None:
        self._gaps.append(gap)
        self._contents.reserve(_ENTRY_OVERHEAD)

    def add_passage(self, passage: Passage) -> None:
        self._passages.append(passage)

    def close(
        self,
        captured: float | None = None,
        scope: Mapping[str, Any] | None = None,
        partial: bool = False,
        earlier: Sequence[Collection] = (),
    ) -> Manifest:
        """Writes the bundle. A log that another thread is still reading is left out.

        `earlier` are the bundles that this one was made from, whose redactions still count.
        """
        from importlib.metadata import version

        members, now = self._contents.seal(), int(time.time())
        manifest = Manifest(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            tool_version=version("kubecase"),
            folder=paths.safe_name(self._mask.text(paths.bundle_name(self.path.name))),
            created=_rfc3339(now),
            captured=None if captured is None else _rfc3339(captured),
            partial=partial,
            pseudonymized=self._pseudonyms is not None or (bool(earlier) and all(one.pseudonymized for one in earlier)),
            scope=self._mask.mapping(dict(scope or {})),
            gaps=[*map(self._mask.gap, dict.fromkeys(self._gaps)), *self._omissions.gaps()],
            listings=[self._masked_listing(listing) for listing in dict.fromkeys(self._listings)],
            passages=[replace(passage, path=self._mask.name(passage.path)) for passage in self._passages],
            files=[],
        )
        if sweep := self._mask.sweep():
            sweep_members(members, self._spool, sweep)
            manifest.gaps, manifest.scope = msgspec.json.decode(
                sweep(msgspec.json.encode((manifest.gaps, manifest.scope))), type=tuple[list[Gap], dict[str, Any]]
            )
        manifest.redactions = dict(sum((Counter(one.redactions) for one in earlier), Counter(self._redactor.counts)))
        with replacing(self.path) as file:
            pieces = assemble(manifest, members, self._spool, now)
            if self._encrypt_to:
                encrypt(pieces, file, self._encrypt_to)
            else:
                file.writelines(pieces)
            file.flush()
            if self._pseudonyms and self.map_path:
                with replacing(self.map_path) as map_file:
                    map_file.write(json.dumps(self._pseudonyms.mapping(), indent=2).encode() + b"\n")
        self._spool.close()
        return manifest

    def _batches(
        self, entry: FileEntry, items: Iterable[bytes], kind: str, api_version: str
    ) -> Iterator[dict[int, bytes]]:
        """Yields batches of about one block. Each batch maps an item's index to its redacted line."""
        batch: dict[int, bytes] = {}
        size = 0
        for index, item in enumerate(items):
            try:
                line = self._mask.object(records.with_kind(item, kind, api_version), kind) + b"\n"
            except (KubecaseError, msgspec.DecodeError, ValueError, RecursionError):
                self._omissions.add_records(entry, "unreadable", 1)
                continue
            if len(line) > MAX_LINE_SIZE:
                self._omissions.add_records(entry, "too-large", 1)
                continue
            batch[index] = line
            size += len(line)
            if size >= BLOCK_SIZE - BLOCK_SIZE // 8:
                yield batch
                batch, size = {}, 0
        if batch:
            yield batch

    def _append(self, entry: FileEntry, data: bytes) -> tuple[str, int] | None:
        place = self._contents.append(entry, data)
        if not place:
            self._omissions.add_records(entry, "size-limit", data.count(b"\n"))
        return place

    def _append_fixed(self, content: str, data: bytes) -> tuple[str, int] | None:
        entry = FileEntry(paths.FIXED_PATHS[content], content)
        if len(data) > MAX_LINE_SIZE:
            self._omissions.add_records(entry, "too-large", 1)
            return None
        return self._append(entry, data) if data else None

    def _store_sighting(self, sighting: Sighting, item: Object | None = None) -> records.StoredSighting:
        """Returns where this bundle shows the text: in the file that it came from, or else in the excerpts file."""
        raw = sighting.text.encode(errors="replace") if isinstance(sighting.text, str) else sighting.text
        text = (self._mask.object_text(raw, item) if item else self._mask.data(raw)).removesuffix(b"\n")
        if sighting.path in self._uncut:
            path, line = sighting.path, sighting.line
        else:
            path, line = self._append_fixed("excerpts", text + b"\n") or (paths.FIXED_PATHS["excerpts"], 1)
        origin = sighting.origin and self._mask.origin(sighting.origin)
        return records.StoredSighting(path, line, text.decode(errors="replace"), records.place_of(origin))

    def _add_trimmed_log(
        self, entry: FileEntry, tail: LogTail, max_bytes: int | None, origins: Sequence[OriginRun]
    ) -> bool:
        too_long = max_bytes is not None and tail.trim_to_size(max_bytes)
        with self._contents.lock:
            room = self._contents.room
            no_room = room is not None and tail.trim_to_compressed_size(room - _ENTRY_OVERHEAD - 50 * len(tail.parts))
            if not tail.parts and (no_room or (room is not None and room < 0)):
                self._omissions.add_file(entry.path)
                return False
            runs = records.shift_runs(origins, tail.dropped_lines)
            entry.origins = [OriginRun(run.line, self._mask.name(run.origin_path), run.origin_line) for run in runs]
            self._contents.add_file(entry, tail)
            self._contents.reserve(
                _ENTRY_OVERHEAD * self._omissions.add_cuts(entry.path, tail, by_log_limit=too_long and not no_room)
            )
            if not tail.dropped_lines:
                self._uncut.add(entry.path)
        return True

    def _masked_listing(self, listing: Listing) -> Listing:
        """Masks a listing. If an object was left out, marks the listing as incomplete, so that it proves no absence."""
        group, kind = self._mask.group(listing.group), self._mask.name(listing.kind)
        whole = not self._omissions.affect(group, kind)
        namespace = listing.namespace and self._mask.name(listing.namespace)
        return Listing(group, kind, namespace, self._mask.name(listing.selector), listing.complete and whole)


def pseudonym_map_path(path: Path) -> Path:
    return path.with_name(f"{paths.bundle_name(path.name)}.pseudonyms.json")


def _rfc3339(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")

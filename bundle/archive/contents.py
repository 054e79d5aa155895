"""The files of a bundle that is being written, and the space that is left below its size limit."""

import hashlib
import threading
from collections.abc import Sequence

from bundle.archive import paths
from bundle.archive.assembly import Member
from bundle.archive.log_tail import LogTail, split_at_line_ends
from bundle.archive.manifest import FileEntry, RecordFileKey
from bundle.archive.spool import Spool
from bundle.errors import KubecaseError

# Compressed bytes to reserve: once for the headers and the manifest's start, and then for each file entry and block
# entry in both manifests.
_BASE_OVERHEAD = 2048
_FILE_OVERHEAD = 250
_BLOCK_OVERHEAD = 50


class Contents:
    """Safe to use from several threads. The lock is never held while a caller's stream is read."""

    def __init__(self, spool: Spool, max_size: int | None) -> None:
        self._spool = spool
        self._max_size = max_size
        self._members: dict[str, Member] = {}
        self._growing: dict[RecordFileKey, tuple[Member, hashlib._Hash]] = {}
        self._lines: dict[str, int] = {}
        self._repeats: dict[str, int] = {}
        self._sealed = False
        #: The writer holds this lock too, so that a shortened log and its gap are recorded together.
        self.lock = threading.RLock()
        self.size = _BASE_OVERHEAD

    @property
    def room(self) -> int | None:
        return None if self._max_size is None else self._max_size - self.size - _FILE_OVERHEAD

    def reserve(self, size: int) -> None:
        with self.lock:
            self.size += size

    def append(self, entry: FileEntry, data: bytes) -> tuple[str, int] | None:
        """Appends lines to the file for this type of record.

        Returns the file's path and the number of the first new line, or None if the bundle is full.
        """
        parts = list(self._spool.put_all(split_at_line_ends(data)))
        cost = sum(part.length for part in parts) + _BLOCK_OVERHEAD * (len(parts) - 1)
        with self.lock:
            self._check_open()
            if self.room is not None and cost > self.room:
                for part in parts:
                    self._spool.release(part)
                return None
            key = entry.record_file_key
            if key not in self._growing:
                self._growing[key] = self._add(entry), hashlib.sha256()
            member, digest = self._growing[key]
            member.parts.extend(parts)
            digest.update(data)
            self.size += cost
            first = self._lines.get(member.entry.path, 1)
            self._lines[member.entry.path] = first + sum(part.lines for part in parts)
            return member.entry.path, first

    def add_file(self, entry: FileEntry, tail: LogTail) -> None:
        """Adds a finished file. If its path is already in use, the entry gets a numbered path."""
        with self.lock:
            self._check_open()
            entry.sha256 = tail.sha256()
            self._add(entry).parts.extend(tail.parts)
            self.size += tail.length + _BLOCK_OVERHEAD * len(tail.parts)

    def seal(self) -> Sequence[Member]:
        with self.lock:
            self._check_open()
            self._sealed = True
            for member, digest in self._growing.values():
                member.entry.sha256 = digest.hexdigest()
            return sorted(self._members.values(), key=lambda member: paths.member_order(member.entry.path))

    def _add(self, entry: FileEntry) -> Member:
        # Some file systems ignore case.
        wanted = entry.path.lower()
        self._repeats[wanted] = self._repeats.get(wanted, 0) + 1
        if self._repeats[wanted] > 1:
            entry.path = paths.numbered(entry.path, self._repeats[wanted])
        member = self._members[entry.path] = Member(entry, [])
        self.size += _FILE_OVERHEAD
        return member

    def _check_open(self) -> None:
        self._spool.check()
        if self._sealed:
            raise KubecaseError("The bundle is already closed.")

"""Records what the writer left out, and reports it as gaps. All names that reach this module are already masked."""

import threading
from collections import Counter
from collections.abc import Iterator

from bundle.archive.log_tail import LogTail
from bundle.archive.manifest import MAX_LINE_SIZE, FileEntry, RecordFileKey, record_files_of
from bundle.model import Gap
from bundle.terminal import human_size

_FULL = "the bundle had reached its size limit"
_MORE_ROOM = "Raise --max-size, or narrow the collection with -n or --since."
_READ_ORIGINAL = "Read the originals on the cluster or in the input."
_REASONS = {
    "size-limit": (_FULL, _MORE_ROOM),
    "too-large": (f"they are larger than {human_size(MAX_LINE_SIZE)}", _READ_ORIGINAL),
    "unreadable": ("they are not JSON objects", _READ_ORIGINAL),
}
# A gap for each of thousands of logs would itself exceed the size limit.
_MAX_NAMED_FILES = 20


class Omissions:
    def __init__(self) -> None:
        self._cuts: list[Gap] = []
        self._files: list[str] = []
        self._records: Counter[tuple[str, str]] = Counter()
        self._record_files: set[RecordFileKey] = set()
        self._lock = threading.Lock()

    def add_file(self, path: str) -> None:
        self._files.append(path)

    def add_records(self, entry: FileEntry, code: str, count: int) -> None:
        with self._lock:
            self._records[entry.path, code] += count
            self._record_files.add(entry.record_file_key)

    def add_cuts(self, path: str, tail: LogTail, *, by_log_limit: bool) -> int:
        """Records what was cut from a log, by the log's size limit or the bundle's. Returns the number of gaps."""
        cuts = []
        if tail.dropped_lines:
            message = f"Only the newest {human_size(tail.size)} were kept; {tail.dropped_lines} older lines were lost."
            own = Gap(path, "log-truncated", message, "Raise --max-log-size, or shorten --since.")
            cuts.append(own if by_log_limit else Gap(path, "size-limit", message, _MORE_ROOM))
        if tail.shortened_lines:
            message = f"Lines longer than {human_size(MAX_LINE_SIZE)} were shortened ({tail.shortened_lines})."
            cuts.append(Gap(path, "too-large", message, _READ_ORIGINAL))
        self._cuts.extend(cuts)
        return len(cuts)

    def affect(self, group: str, kind: str) -> bool:
        """Whether an object of this kind may have been left out."""
        return not self._record_files.isdisjoint(record_files_of(group, kind))

    def gaps(self) -> Iterator[Gap]:
        yield from self._cuts
        with self._lock:
            records = list(self._records.items())
        for (path, code), count in records:
            reason, remedy = _REASONS[code]
            yield Gap(path, code, f"Records were left out ({count}): {reason}.", remedy)
        for path in self._files[:_MAX_NAMED_FILES]:
            yield Gap(path, "size-limit", f"This file was left out: {_FULL}.", _MORE_ROOM)
        if more := self._files[_MAX_NAMED_FILES:]:
            yield Gap("logs", "size-limit", f"Further files were left out ({len(more)}): {_FULL}.", _MORE_ROOM)

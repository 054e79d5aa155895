"""Adds a host's logs without duplicate lines.

A host writes the same line to several logs: a unit's journal, the whole journal, syslog and kern.log.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

from bundle.ingest.file_reader import FileReader
from bundle.ingest.files import File
from bundle.ingest.formats.folder import Folder
from bundle.model import Block, LogSource
from bundle.model.lines import Line, parse_line

_SAMPLE = 1 << 16
_SAMPLED_LINES = 100
_LINE_HEAD = 2000
_ROTATED = r"(?:[.-]\d+)?(?:\.(?:gz|xz|bz2|zst))?"
_JOURNAL_REMARKS = re.compile(rb"(?:-- .*(?:\n|\Z)|\n)*")
_PREFIX = rb"\n(?:[A-Z][a-z]{2} [ \d]\d \d\d:|\d{4}-\d\d-\d\dT)\S+ \S+ "
_ALL_PROGRAMS, _KERNEL = b"", b"kernel: "

HostLog = tuple[File, LogSource]


class _Coverage(NamedTuple):
    """The lines that a log contains: from second `since` to second `until`, with a program matching `writers`."""

    since: int
    until: int
    writers: bytes

    def contains(self, other: "_Coverage") -> bool:
        return (
            self.since <= other.since and other.until <= self.until and self.writers in (other.writers, _ALL_PROGRAMS)
        )

    def overlaps(self, other: "_Coverage") -> bool:
        """Whether two logs may share lines. A log and its next rotation may share a second, but share no line."""
        if self.writers == other.writers:
            return self.since < other.until and other.since < self.until
        return (
            _ALL_PROGRAMS in (self.writers, other.writers) and self.since <= other.until and other.since <= self.until
        )


def system_logs(folder: Folder, under: str) -> list[HostLog]:
    """The copies of /var/log's system logs in the folder `under`, with the newest rotation first."""
    kernel = folder.take_named(rf"{under}kern(?:\.log)?{_ROTATED}")
    system = folder.take_named(rf"{under}(?:syslog|messages){_ROTATED}")
    return [
        *((file, LogSource("kernel")) for _, file in sorted(kernel, key=_rotation)),
        *((file, LogSource("journal")) for _, file in sorted(system, key=_rotation)),
    ]


def _rotation(entry: tuple[str, File]) -> tuple[int, int]:
    found = re.search(r"([.-])(\d{1,12})(?:\.\w+)?$", entry[0])
    return (0, 0) if not found else (1, int(found[2]) if found[1] == "." else -int(found[2]))


def add_host_logs(
    reader: FileReader, logs: Iterable[HostLog], node: str, now: float | None, utc_offset: int = 0
) -> None:
    """Adds one host's logs, which are in order of preference. Lines that an earlier log has become blank."""
    parse = partial(_parsed, now=now, utc_offset=utc_offset)
    covered: list[_Coverage] = []
    reader.expect_logs_of([node])
    for file, source in logs:
        if reader.failed(file) or (len(file.stored) < 2 and _JOURNAL_REMARKS.fullmatch(file.read())):
            continue
        blocks, source = file.blocks, replace(source, node=node, utc_offset=utc_offset)
        own = _coverage_of(source, blocks, parse)
        if own is None:
            # dmesg times are relative to the boot, so dmesg cannot be aligned with a dated log that has the same lines.
            if source.kind == "kernel" and any(earlier.writers in (_KERNEL, _ALL_PROGRAMS) for earlier in covered):
                reader.keep_unscanned([(file.path.rpartition("/")[2], file)], node)
            else:
                reader.add_log(file, source)
        elif not any(earlier.contains(own) for earlier in covered):
            overlapping = [earlier for earlier in covered if earlier.overlaps(own)]
            unseen = [replace(block, read=partial(_blanked, block.read, overlapping, own, parse)) for block in blocks]
            reader.add_log(file, source, unseen if overlapping else blocks)
            covered.append(own)


def _parsed(line: bytes, now: float | None, utc_offset: int) -> Line:
    return parse_line(line[:_LINE_HEAD].decode(errors="replace"), now, utc_offset)


def _first_time(lines: Iterable[bytes], parse: Callable[[bytes], Line]) -> float | None:
    return next(filter(None, (parse(line).time for line in lines if line[:3] != b"-- ")), None)


def _coverage_of(source: LogSource, blocks: Sequence[Block], parse: Callable[[bytes], Line]) -> _Coverage | None:
    """None for a log without dates."""
    last_lines = blocks[-1].read()[-_SAMPLE:].split(b"\n")[-_SAMPLED_LINES:]
    first = _first_time(blocks[0].read()[:_SAMPLE].split(b"\n")[:_SAMPLED_LINES], parse)
    last = _first_time(reversed(last_lines), parse)
    if first is None or last is None:
        return None
    writers = _KERNEL if source.kind == "kernel" else _ALL_PROGRAMS
    if source.kind == "unit":
        writers = _writers_of(source.unit, {line.program for line in map(parse, last_lines) if line.host})
    # Some collectors write a journal newest first.
    return _Coverage(int(min(first, last)), int(max(first, last)), writers)


def _writers_of(unit: str, programs: set[str]) -> bytes:
    if not programs:
        return f"(?!){re.escape(unit)}".encode()  # The program's own log file, whose lines are in no other log.
    # Shells and systemd write to many units' logs, so their names do not identify a unit.
    own = sorted(programs - {"", "systemd", "sh", "bash", "kernel"})
    prefixes = (re.escape(program) + r"(?:\[\d+\])?: " for program in own)
    return "|".join([rf"systemd\[1\]: {re.escape(unit)}\.service: ", *prefixes]).encode()


def _blanked(
    read: Callable[[], bytes], covered: Sequence[_Coverage], own: _Coverage, parse: Callable[[bytes], Line]
) -> bytes:
    """Replaces duplicate lines with blank lines, so that the other lines keep their numbers."""
    data = b"\n" + read()
    spans = {
        earlier: [_offset_at(data, time, parse) for time in (earlier.since, earlier.until + 1)] for earlier in covered
    }
    parts = []
    for start, end in pairwise(sorted({0, len(data), *chain.from_iterable(spans.values())})):
        part, writers = (
            data[start:end],
            {earlier.writers for earlier, span in spans.items() if span[0] <= start < span[1]},
        )
        if writers & {own.writers, _ALL_PROGRAMS}:
            part = b"\n" * part.count(b"\n")
        elif writers:
            part = re.sub(_PREFIX + b"(?:" + b"|".join(sorted(writers)) + rb").*", b"\n", part)
        parts.append(part)
    return b"".join(parts)[1:]


def _offset_at(data: bytes, time: float, parse: Callable[[bytes], Line]) -> int:
    """The offset of the newline before the first line that is not older than `time`."""

    def line_end(offset: int) -> int:
        found = data.find(b"\n", offset)
        return len(data) if found < 0 else found

    def is_recent(offset: int) -> bool:
        start = line_end(offset) + 1
        lines = data[start : start + 2 * _LINE_HEAD].split(b"\n")
        return start >= len(data) or (_first_time(lines, parse) or 0) >= time

    return 0 if is_recent(0) else line_end(bisect_left(range(len(data)), True, key=is_recent))

"""Reads a log in pages of about a megabyte, and sorts a page's lines by their timestamps."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from bundle.model import DamagedBlockError, Gap, Log, Sighting
from bundle.model.lines import parse_line
from bundle.model.logs import BLOCK_SIZE, count_newlines

#: A log up to this size is one page, however it was stored.
SMALL = 2 * BLOCK_SIZE
_SAMPLES = 12
_JITTER = 3  # Seconds
_FEW_LINES = 400
_HEAD = 4000
# The kubelet's timestamp. Its first 19 bytes sort in the order of time, so it need not be parsed.
_IN_UTC = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z ")
_SHAPE = re.compile(rb"[A-Za-z]+|\d+")


def page_ranges(log: Log) -> Iterator[range]:
    """The indexes of each page's blocks."""
    most = SMALL if log.size <= SMALL else BLOCK_SIZE
    start = size = 0
    for index, block in enumerate(log.blocks):
        if size and size + block.size > most:
            yield range(start, index)
            start, size = index, 0
        size += block.size
    if log.blocks:
        yield range(start, len(log.blocks))


class Page:
    """`data` holds the lines. They keep their stored order until `put_in_order` is called."""

    def __init__(self, log: Log, blocks: range, now: float | None) -> None:
        self.log, self._blocks, self._now = log, blocks, now
        self.damage: list[Gap] = []
        parts = [self._read(index) for index in blocks]
        self.data = parts[0] if len(parts) == 1 else b"".join(parts)
        self._starts = [0]
        for part in parts[:-1]:
            self._starts.append(self._starts[-1] + count_newlines(part))
        self._stored_at: Sequence[int] | None = None
        self.is_last = blocks.stop == len(log.blocks)
        self.reordered = False

    def _read(self, index: int) -> bytes:
        try:
            data = self.log.blocks[index].read()
        except DamagedBlockError as error:
            self.damage.append(error.gap)
            return b""
        return data if not data or data.endswith(b"\n") else data + b"\n"

    def time_of(self, line: bytes) -> float | None:
        text = (line if line.startswith(b"{") else line[:_HEAD]).decode(errors="replace")
        return parse_line(text, self._now, self.log.source.utc_offset).time

    def line_at(self, start: int) -> bytes:
        return self.data[start : self.data.find(b"\n", start)]

    def time_at(self, start: int) -> float | None:
        return self.time_of(self.line_at(start))

    def line_numbers(self, offsets: Sequence[int]) -> Iterator[int]:
        """For each of the rising offsets, how many lines come before it."""
        return accumulate(count_newlines(self.data[start:end]) for start, end in pairwise([0, *offsets]))

    def place(self, line: int) -> tuple[int, int]:
        """The block that holds a line of `data`, and how many lines of that block come before it."""
        stored = line if self._stored_at is None else self._stored_at[line]
        part = bisect_right(self._starts, stored) - 1
        return self._blocks[part], stored - self._starts[part]

    def sighting(self, line: int, text: bytes) -> Sighting:
        block, offset = self.place(line)
        return self.log.blocks[block].sighting(self.log.path, offset, text.decode(errors="replace"))

    def span(self) -> tuple[float | None, float | None]:
        """The times of the first and the last line that have one."""
        data = self.data
        outer = data[: data.find(b"\n")], data[data.rfind(b"\n", 0, -1) + 1 : -1]
        if max(map(len, outer)) < _HEAD and all(times := [self.time_of(line) for line in outer]):
            return times[0], times[1]
        head = self.data[: 16 * _HEAD].split(b"\n", _FEW_LINES)[:-1]
        tail = self.data[-16 * _HEAD :].rsplit(b"\n", _FEW_LINES)[len(self.data) > 16 * _HEAD :]
        first, last = (next(filter(None, map(self.time_of, lines)), None) for lines in (head, reversed(tail)))
        return first, last

    def put_in_order(self) -> bool:
        """Sorts the lines if they are out of order, and returns whether they were."""
        if self._looks_ordered():
            return False
        lines = self.data.split(b"\n")[:-1]
        # A line without a time, such as a stack frame, stays below the line before it.
        entries: list[tuple[float, list[int]]] = []
        for number, line in enumerate(lines):
            if (time := self.time_of(line)) is not None or not entries:
                entries.append((time or 0, []))
            entries[-1][1].append(number)
        steps = [later - earlier for (earlier, _), (later, _) in pairwise(entries) if earlier and later != earlier]
        if 2 * sum(step < 0 for step in steps) > len(steps):
            entries.reverse()  # The log has its newest line first, also within one second.
        self._stored_at = [number for _, numbers in sorted(entries, key=lambda entry: entry[0]) for number in numbers]
        self.data = b"".join(lines[number] + b"\n" for number in self._stored_at)
        self.reordered = True
        return True

    def _looks_ordered(self) -> bool:
        """Compares only lines of one format, since two formats in one log may be in different zones."""
        latest: dict[bytes, float] = {}
        # Sorting is slow, and the times in a single program's log sometimes go back by a moment.
        own = self.log.size > SMALL or self.log.source.kind in ("container", "unit")
        sample = list(self._sample())
        if own and all(map(_IN_UTC.match, sample)) and all(one[:19] <= later[:19] for one, later in pairwise(sample)):
            return True
        for line in sample:
            if (time := self.time_of(line)) is not None:
                shape = _SHAPE.sub(lambda run: b"0" if run[0].isdigit() else b"a", line[:5])
                if time < latest.get(shape, time) - _JITTER * own:
                    return False
                latest[shape] = max(time, latest.get(shape, time))
        return True

    def _sample(self) -> Iterator[bytes]:
        data = self.data
        if self.log.source.kind != "container" and len(data) < _FEW_LINES * 200:
            yield from data.split(b"\n")
            return
        for start in sorted(
            {data.rfind(b"\n", 0, (len(data) - 1) * step // _SAMPLES) + 1 for step in range(_SAMPLES + 1)}
        ):
            yield self.line_at(start)


def edge_page(log: Log, now: float | None, *, latest: bool) -> Page | None:
    """The page with a log's latest or earliest lines, in order."""
    ranges = list(page_ranges(log))
    ordered = None
    for blocks in reversed(ranges) if latest else ranges:
        if (ordered := Page(log, blocks, now)).data:
            break
    if ordered and ordered.put_in_order() and len(ranges) > 1:
        other = Page(log, ranges[0 if latest else -1], now)
        other.put_in_order()
        if ((other.span()[1] or 0) > (ordered.span()[1] or 0)) == latest:
            return other
    return ordered

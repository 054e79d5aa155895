"""Shortens a log, either to one of a few depths or to selected ranges of lines."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from itertools import chain, islice, pairwise
from typing import NamedTuple

from analyzers.catalog.patterns import PatternSet
from analyzers.read.scan import UNKNOWN_ERROR, scan_logs
from bundle.model import Block, Log


class Depth(IntEnum):
    """How much of a log is kept. Each depth includes the lines of the lower depths."""

    CITED = 0
    #: The lines that show a recovery.
    RECOVERIES = 1
    #: The last lines that match no rule. They show that the log went on after an error, and add no finding.
    SHORT_QUIET = 2
    LONG_QUIET = 3
    #: The first and last line of each rule match and each possible error, and the start and end of the log.
    MATCHED = 4
    WHOLE = 5


# Whether an error is over may depend on how many lines follow it: see state/timing.py.
_SHORT_TAIL, _LONG_TAIL = 12, 210
_SEARCHED_FOR_QUIET = 2000
_MOST_STRETCHES = 512
_SHORTEST_STRETCH = 10


class Stretch(NamedTuple):
    log: Log
    lines: range
    size: int


def excerpt(log: Log, depth: Depth, cited: Collection[int], patterns: PatternSet) -> Log | None:
    """The log's lines at this depth, or None if there are none."""
    if depth is Depth.WHOLE:
        return log
    wanted = set(cited)
    if depth >= Depth.RECOVERIES:
        wanted.update(_matched(log, patterns, only_recoveries=depth < Depth.MATCHED))
    if depth >= Depth.SHORT_QUIET:
        last = reversed(log.tail(_SEARCHED_FOR_QUIET))
        quiet = (line.line for line in last if not any(patterns.search(str(line.text).encode())))
        wanted.update(islice(quiet, _SHORT_TAIL if depth is Depth.SHORT_QUIET else _LONG_TAIL))
    if depth >= Depth.MATCHED:
        wanted.update(line.line for line in log.tail(_LONG_TAIL))
        wanted.update(block.first_line for block in log.blocks[:1])
    return _only(log, sorted(wanted))


def _matched(log: Log, patterns: PatternSet, *, only_recoveries: bool) -> Iterator[int]:
    [scan] = scan_logs([log], patterns, lambda _size: None)
    for tally in scan.tallies.values():
        if not only_recoveries or (tally.pattern != UNKNOWN_ERROR and patterns.patterns[tally.pattern].recovery):
            yield from (log.blocks[spot.block].first_line + spot.offset for spot in tally.spots)


def stretches(log: Log) -> list[Stretch]:
    """Splits the whole log into ranges of equal length."""
    if not log.blocks:
        return []
    lines = range(log.blocks[0].first_line, log.blocks[-1].first_line + len(log.blocks[-1].lines()))
    step = max(len(lines) // _MOST_STRETCHES, _SHORTEST_STRETCH)
    runs = [lines[start : start + step] for start in range(0, len(lines), step)]
    return [Stretch(log, run, log.size // len(runs)) for run in runs]


def thinned(log: Log, kept: Iterable[Stretch], cited: Collection[int]) -> Log | None:
    return _only(log, sorted({*cited, *chain.from_iterable(stretch.lines for stretch in kept)}))


def _only(log: Log, numbers: list[int]) -> Log | None:
    """A log with only the lines that have these numbers, renumbered from 1."""
    starts = [bisect_left(numbers, block.first_line) for block in log.blocks]
    blocks, line = [], 1
    for block, (start, end) in zip(log.blocks, pairwise([*starts, len(numbers)]), strict=True):
        lines = block.lines() if start < end else []
        offsets = (number - block.first_line for number in numbers[start:end])
        if kept := [lines[offset] for offset in offsets if offset < len(lines)]:
            blocks.append(Block.of(b"\n".join(kept) + b"\n", line))
            line += len(kept)
    return Log(log.source, log.path, blocks) if blocks else None

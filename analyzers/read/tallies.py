"""Counts alike lines, so that memory does not grow with a log."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import msgspec

from analyzers.budget import TEMPLATES, VARIANTS, Bound
from bundle.model import Gap

UNKNOWN_ERROR = -1


class Spot(msgspec.Struct, gc=False):
    """A line of a log: its text, its block, how many lines into that block it is, and how many came before in time."""

    text: bytes
    position: int
    block: int = 0
    offset: int = 0
    #: Known only where lines were out of order.
    time: float | None = None


class Tally(msgspec.Struct, gc=False):
    """Lines that one pattern matched with the same captures and writer, or unknown errors of one template."""

    pattern: int
    captures: dict[str, str]
    #: The pod that a node's program wrote about, as `namespace/name`.
    pod: str
    first: Spot
    last: Spot
    count: int = 1
    #: The first line after the last long pause, and the count from there.
    resumed: tuple[Spot, int] | None = None
    #: The lines of the entry that `last` belongs to, if it has several.
    entry: list[Spot] = []


@dataclass
class LogScan:
    tallies: dict[Hashable, Tally] = field(default_factory=dict)
    damage: list[Gap] = field(default_factory=list)
    lines: int = 0
    #: The times of the first and the last line. They are looked for only where there are tallies.
    began: float | None = None
    ended: float | None = None
    reached: set[Bound] = field(default_factory=set)
    _kinds: dict[int, int] = field(default_factory=dict)

    def key_within_budget(self, key: Hashable, pattern: int, coarse: Hashable) -> Hashable:
        """Past its bound, a pattern's lines are told apart only by `coarse`, and past twice that not at all."""
        if key in self.tallies:
            return key
        bound = TEMPLATES if pattern == UNKNOWN_ERROR else VARIANTS
        kinds = self._kinds.get(pattern, 0)
        if kinds >= bound.most:
            self.reached.add(bound)
            key = (pattern, coarse) if kinds < 2 * bound.most or (pattern, coarse) in self.tallies else pattern
        self._kinds[pattern] = kinds + (key not in self.tallies)
        return key

    def extend(self, later: "LogScan") -> None:
        for key, tally in later.tallies.items():
            for spot in _spots(tally):
                spot.position += self.lines
            key = self.key_within_budget(key, tally.pattern, tuple(tally.captures.values()))
            if (known := self.tallies.setdefault(key, tally)) is not tally:
                known.count += tally.count
                if (tally.first.time or 0) < (known.first.time or 0):
                    known.first = tally.first
                if (tally.last.time or 0) >= (known.last.time or 0) or tally.last.time is None:
                    known.last, known.entry, known.resumed = tally.last, tally.entry, tally.resumed
        self.damage += later.damage
        self.reached |= later.reached
        self.lines += later.lines
        self.began = min(filter(None, (self.began, later.began)), default=None)
        self.ended = max(filter(None, (self.ended, later.ended)), default=None)


def _spots(tally: Tally) -> list[Spot]:
    return [tally.first, tally.last, *tally.entry, *(tally.resumed[:1] if tally.resumed else ())]

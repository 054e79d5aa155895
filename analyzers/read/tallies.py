"""The result of scanning a log. Alike lines share one tally, so memory does not grow with the log."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import msgspec

from analyzers.budget import TEMPLATES, VARIANTS, Bound
from bundle.model import Gap

UNKNOWN_ERROR = -1


class Spot(msgspec.Struct, gc=False):
    """A line of a log, and its place."""

    text: bytes
    #: How many lines of the log were written before it.
    position: int
    #: The index of its block, and how many lines of that block come before it.
    block: int = 0
    offset: int = 0
    #: The time is set only if the lines of the page were out of order.
    time: float | None = None


class Tally(msgspec.Struct, eq=False, gc=False):
    """Lines that one pattern matched with the same captures and writer, or unknown errors of one template."""

    pattern: int
    captures: dict[str, str]
    #: The pod that a node's program wrote about, as `namespace/name`.
    pod: str
    first: Spot
    last: Spot
    count: int = 0
    #: The first line after the last long pause, and the count from there.
    resumed: tuple[Spot, int] | None = None
    #: The lines of the entry that `last` belongs to, if it has several.
    entry: list[Spot] = []

    @property
    def spots(self) -> list[Spot]:
        return [self.first, self.last, *self.entry, *(self.resumed[:1] if self.resumed else ())]


@dataclass
class LogScan:
    tallies: dict[Hashable, Tally] = field(default_factory=dict)
    damage: list[Gap] = field(default_factory=list)
    lines: int = 0
    #: The times of the first and the last line. They are read only from the last page and pages with tallies.
    began: float | None = None
    ended: float | None = None
    reached: set[Bound] = field(default_factory=set)
    _kinds: dict[int, int] = field(default_factory=dict)

    def key_within_budget(self, key: Hashable, pattern: int, coarse: Hashable) -> Hashable:
        """The key to count under. Past a pattern's bound it is `coarse`. Past twice that, all lines share one."""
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
        if self.lines:
            later.shift(self.lines)
        for key, tally in later.tallies.items():
            key = self.key_within_budget(key, tally.pattern, tuple(tally.captures.values()))
            if (known := self.tallies.setdefault(key, tally)) is not tally:
                known.count += tally.count
                if is_earlier(tally.first, known.first):
                    known.first = tally.first
                if not is_earlier(tally.last, known.last):
                    known.last, known.entry, known.resumed = tally.last, tally.entry, tally.resumed
        self.damage += later.damage
        self.reached |= later.reached
        self.lines += later.lines
        self.cover(later.began, later.ended)

    def shift(self, lines: int) -> None:
        for tally in self.tallies.values():
            for spot in tally.spots:
                spot.position += lines

    def cover(self, began: float | None, ended: float | None) -> None:
        """Widens the log's span of time to include these times."""
        self.began = min(filter(None, (self.began, began)), default=None)
        self.ended = max(filter(None, (self.ended, ended)), default=None)


def is_earlier(spot: Spot, other: Spot) -> bool:
    """Whether the times show that a line was written before another. If they do not, the order in the log decides."""
    return spot.time is not None and other.time is not None and spot.time < other.time

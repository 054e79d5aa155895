"""The result of the `read` stage: one message for each template and source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import msgspec

from analyzers.catalog.patterns import Pattern
from analyzers.read.errors import Error, parse_error
from analyzers.read.targets import addresses_in
from bundle.model import Event, Gap, Log, Quote, Ref, Sighting

#: A line of the input.
Place = tuple[str, int]


@dataclass(frozen=True, eq=False)
class Run:
    """The stretch of time that one log covers. Ages are seconds before the capture."""

    log: Log
    lines: int
    first_age: float | None
    last_age: float | None


class Recurrence(msgspec.Struct, frozen=True, gc=False):
    """How a message repeats. Positions count a log's lines in the order of time."""

    count: int
    first_age: float | None
    last_age: float | None
    first_position: int = 0
    last_position: int = 0

    def joined(self, other: "Recurrence") -> "Recurrence":
        return Recurrence(
            self.count + other.count,
            max((age for age in (self.first_age, other.first_age) if age is not None), default=None),
            min((age for age in (self.last_age, other.last_age) if age is not None), default=None),
            min(self.first_position, other.first_position),
            max(self.last_position, other.last_position),
        )

    @property
    def span(self) -> float | None:
        return None if self.first_age is None or self.last_age is None else self.first_age - self.last_age


class Message(msgspec.Struct, frozen=True, eq=False, kw_only=True, dict=True):
    """Alike lines of one log, an event, or a message in a status."""

    #: `container`, `node`, `event`, `status` or `unknown`.
    source: str
    text: str
    evidence: Sequence[Quote]
    #: The object that the message is about, or else the object that wrote it.
    subject: Ref | None
    seen: Recurrence
    #: Like `seen`, but only since the last long pause.
    lately: Recurrence
    node: str = ""
    container: str = ""
    #: The unit that wrote a line about a pod.
    unit: Ref | None = None
    #: The program that printed it, in the form that `program_of` returns. Empty if the program is unknown.
    program: str = ""
    #: The signature that matched, if one did.
    pattern: Pattern | None = None
    captures: Mapping[str, str] = {}
    run: Run | None = None
    event: Event | None = None
    #: If the last occurrence has several lines, such as a stack trace, these are the lines.
    entry: Sequence[Sighting] = ()

    @cached_property
    def error(self) -> Error:
        lines = tuple(line.decoded for line in self.entry) or (self.text,)
        return _parsed(lines, "" if self.run else "error")

    @cached_property
    def addresses(self) -> list[str]:
        return [self.captures["address"]] if "address" in self.captures else addresses_in(self.error.whole)

    @property
    def places(self) -> list[Place]:
        return [place_of(line) for line in (*self.evidence[0].sightings[:1], *self.entry)]

    @property
    def root_evidence(self) -> list[Quote]:
        """The line that holds the root comes first."""
        if not self.entry:
            return list(self.evidence)
        return [self.entry[self.error.line].cite(), self.entry[0].cite(), *self.evidence]


_parsed = lru_cache(maxsize=2048)(parse_error)


def place_of(line: Sighting) -> Place:
    return line.path, line.line


@dataclass(frozen=True)
class Reading:
    #: The lines that a signature matched, and those that may be errors.
    messages: Sequence[Message] = ()
    #: Lines that a rule's `recovered` patterns or a notice matched.
    notices: Sequence[Message] = ()
    damage: Sequence[Gap] = ()

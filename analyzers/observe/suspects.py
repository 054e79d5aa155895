"""The result of the change and peers detectors: an object that may have caused a workload's failure."""

from typing import NamedTuple

from analyzers.catalog.hit import Hit


class Suspect(NamedTuple):
    rule: str
    #: The hit's first subject is the object to change.
    hit: Hit
    #: About 1 for a coincidence in time or place, and 3 or more where the input leaves little doubt.
    strength: float


def in_words(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}s"
    return f"{seconds:.0f} seconds" if seconds >= 2 else "a moment"


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}s" if count != 1 else f"1 {thing}"

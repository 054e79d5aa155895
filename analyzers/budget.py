"""Every bound on the work and memory of an analysis. A bound that is reached becomes a gap."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple, TypeVar

from bundle.model import Bundle, Gap

T = TypeVar("T")

LIMITED = "analysis-limited"


class Bound(NamedTuple):
    most: int
    #: What is counted, and what happens to the rest.
    what: str


TEMPLATES = Bound(500, "different errors in one log; later ones were counted together")
VARIANTS = Bound(20_000, "different lines for one rule in one log; later ones were counted together")
COMPARED = Bound(2000, "objects in one comparison; the rest were not compared")
NODE_VISITS = Bound(200_000, "pairs of a pending workload and a node; for the rest, the scheduler's message was used")
EXPLAINED = Bound(2000, "programs and objects with unknown errors; the errors of the rest were not examined")
SUSPECTS = Bound(300, "causes; the rest were not compared with healthy peers or recent changes")


class Budget:
    def __init__(self) -> None:
        self._reached: dict[Bound, str] = {}

    def allows(self, bound: Bound, count: int, where: str) -> bool:
        if count > bound.most:
            self._reached.setdefault(bound, where)
        return count <= bound.most

    def take(self, bound: Bound, items: Iterable[T], where: str) -> list[T]:
        taken = list(islice(items, bound.most + 1))
        return taken if self.allows(bound, len(taken), where) else taken[:-1]

    @property
    def gaps(self) -> list[Gap]:
        remedy = "Analyze a smaller part of the input: one namespace, one node or a shorter time."
        return [
            Gap(where, LIMITED, f"There are more than {bound.most:,} {bound.what}.", remedy)
            for bound, where in self._reached.items()
        ]


def budget_of(bundle: Bundle) -> Budget:
    return bundle.derived(_new_budget)


def _new_budget(_bundle: Bundle) -> Budget:
    return Budget()

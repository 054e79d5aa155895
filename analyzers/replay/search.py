"""Searches for a small choice of a bundle's parts that gives the same findings.

The search starts with the cited log lines, adds lines until the findings are equal, and then removes what is not
needed. Starting small keeps nearly every trial small, however large the bundle is.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from analyzers.replay.compare import Difference
from analyzers.replay.excerpts import Depth, stretches
from analyzers.replay.parts import Choice, Part, Parts
from analyzers.replay.recording import subject_text
from bundle.model import Bundle, Log, Object

T = TypeVar("T")

# The search may cost this many analyses of the whole input. Work is estimated, not timed, so that the result is the
# same on every machine. Its unit is about a millisecond.
_ANALYSES = 4
_START, _TRIAL, _FINDING = 700, 8, 1.5
_PART_BYTES, _LOG_BYTES = 25_000, 35_000
# With fewer trials than this left, the depth of logs grows in large steps.
_FEW_TRIALS = 12

#: How a bundle's findings differ from the wanted ones; None if a rule broke on it.
Judge = Callable[[Bundle], Sequence[Difference] | None]


class Search:
    def __init__(self, parts: Parts, judge: Judge, findings: int) -> None:
        self._parts, self._judge, self._findings = parts, judge, findings
        self._choice = Choice(parts.all, dict.fromkeys(parts.bundle.logs, Depth.CITED))
        self._last_cost = self._cost(self._choice, parts.bundle)
        self._budget_left = _ANALYSES * (_START + self._last_cost)

    def choices(self) -> list[Choice]:
        """Choices that give the same findings, smallest first; none if not even the whole bundle does."""
        if not self._deepen_logs():
            return []
        found = [self._choice]
        for wanted in (lambda part: part.essential, lambda part: part.essential or part.near):
            if self._accept_if_same(self._choice._replace(parts=tuple(filter(wanted, self._parts.all)))):
                break
        self._drop_parts()
        self._cut_logs()
        found.insert(0, self._choice)
        self._thin_logs()
        return [self._choice, *found]

    def _cost(self, choice: Choice, bundle: Bundle) -> float:
        parts, logs = sum(part.size for part in choice.parts), sum(log.size for log in bundle.logs)
        return _TRIAL + _FINDING * self._findings + parts / _PART_BYTES + logs / _LOG_BYTES

    def _differences(self, choice: Choice) -> Sequence[Difference] | None:
        bundle = self._parts.assemble(choice)
        self._last_cost = self._cost(choice, bundle)
        self._budget_left -= self._last_cost
        return self._judge(bundle)

    def _gives_same_findings(self, choice: Choice) -> bool:
        differences = self._differences(choice)
        return differences is not None and not differences

    def _accept_if_same(self, choice: Choice) -> bool:
        if holds := self._gives_same_findings(choice):
            self._choice = choice
        return holds

    def _deepen_logs(self) -> bool:
        """Adds lines to the suspect logs, then to all logs, until the findings are equal. False if they never are."""
        while (differences := self._differences(self._choice)) is None or differences:
            depths = self._choice.depths
            shallow = [log for log, depth in depths.items() if depth < Depth.WHOLE]
            if not shallow:
                return False
            chosen = (self._budget_left > 0 and self._suspects(shallow, differences or ())) or shallow
            self._choice = self._choice._replace(
                depths={**depths, **{log: self._deeper(depths[log]) for log in chosen}}
            )
        return True

    def _deeper(self, depth: Depth) -> Depth:
        if self._budget_left > _FEW_TRIALS * self._last_cost:
            return Depth(depth + 1)
        return Depth.MATCHED if depth < Depth.MATCHED and self._budget_left > 0 else Depth.WHOLE

    def _suspects(self, logs: Sequence[Log], differences: Sequence[Difference]) -> list[Log]:
        """The logs that the differing findings cite, or else those that their subjects wrote."""
        findings = [side for one in differences for side in (one.old, one.new) if side]
        paths = {path for finding in findings for path in self._parts.citations.paths.get(finding.id, ())}
        subjects = {name for finding in findings for name in finding.subjects}
        cited = [log for log in logs if log.path in paths]
        return cited or [log for log in logs if not subjects.isdisjoint(self._writers(log))]

    def _writers(self, log: Log) -> list[str]:
        bundle = self._parts.bundle
        writer = bundle.writer_of(log.source)
        return [subject_text(writer), subject_text(bundle.workload_of(writer))] if writer else []

    def _drop_parts(self) -> None:
        def drop(parts: Sequence[Part]) -> bool:
            dropped = set(parts)
            return self._accept_if_same(
                self._choice._replace(parts=tuple(p for p in self._choice.parts if p not in dropped))
            )

        def split(parts: Sequence[Part]) -> list[Sequence[Part]]:
            places = [list(group) for _, group in itertools.groupby(parts, lambda part: part.place)]
            if len(places) > 1:
                return [[part for place in half for part in place] for half in _halves(places)]
            # A finding about a missing object needs the complete listing, so dropping single objects cannot work.
            marked_partial = self._choice._replace(marked_partial=frozenset({parts[0].place}))
            untried = isinstance(parts[0].item, Object) and len(parts) > 1 and parts[0].place not in divisible
            if untried and not self._gives_same_findings(marked_partial):
                return []
            divisible.add(parts[0].place)
            return _halves(parts)

        divisible: set[object] = set()
        spare = sorted((part for part in self._choice.parts if not part.essential), key=lambda part: part.place)
        for parts, retry_with in self._largest_first(spare, lambda part: part.size):
            if not drop(parts):
                retry_with(split(parts))

    def _cut_logs(self) -> None:
        for depth in list(Depth)[:-1]:
            deeper = [log for log, kept in self._choice.depths.items() if kept > depth]
            for logs, retry_with in self._largest_first(deeper, lambda log: log.size):
                if not self._accept_if_same(
                    self._choice._replace(depths={**self._choice.depths, **dict.fromkeys(logs, depth)})
                ):
                    retry_with(_halves(logs))

    def _thin_logs(self) -> None:
        whole = {log: tuple(stretches(log)) for log, depth in self._choice.depths.items() if depth is Depth.WHOLE}
        every = [stretch for of_one_log in whole.values() for stretch in of_one_log]
        for group, retry_with in self._largest_first(every, lambda stretch: stretch.size):
            left, dropped = dict(self._choice.stretches), set(group)
            for log in {stretch.log for stretch in group}:
                left[log] = tuple(stretch for stretch in left.get(log, whole[log]) if stretch not in dropped)
            if not self._accept_if_same(self._choice._replace(stretches=left)):
                retry_with(_halves(group))

    def _largest_first(
        self, items: Sequence[T], size: Callable[[T], int]
    ) -> Iterator[tuple[Sequence[T], Callable[[Sequence[Sequence[T]]], None]]]:
        """Yields groups to try, the largest first, while the budget lasts.

        Each group comes with a function that queues smaller groups, to call if the trial fails.
        """
        queue: list[tuple[int, int, Sequence[T]]] = []
        order = itertools.count()

        def add(groups: Sequence[Sequence[T]]) -> None:
            for group in filter(None, groups):
                heapq.heappush(queue, (-sum(map(size, group)), next(order), group))

        add([items])
        # Half of what is left is kept for the later rounds.
        reserve = self._budget_left / 2
        while queue and self._budget_left > max(reserve, 0):
            yield heapq.heappop(queue)[2], add


def _halves(items: Sequence[T]) -> list[Sequence[T]]:
    middle = len(items) // 2
    return [items[:middle], items[middle:]] if middle else []

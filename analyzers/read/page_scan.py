"""Scans one page of a log: finds its known and unknown errors, and counts alike lines together."""

import re
from collections.abc import Hashable, Mapping

from analyzers.budget import TEMPLATES
from analyzers.catalog.patterns import AlikeLines, shape_of
from analyzers.read.labels import Labeller, Labels
from analyzers.read.pages import Page
from analyzers.read.tallies import UNKNOWN_ERROR, LogScan, Spot, Tally
from analyzers.read.traces import entry_around
from bundle.model.logs import count_newlines

_TEMPLATE_LENGTH = 400
_ENTRY_LINES = 60
# Generated names, such as those of pods. Removing them joins more lines than `shape_of` does, but is slower.
_GENERATED = re.compile(rb"(?<![\w-])[A-Za-z_-]*+\d[\w-]*+")
# Words for which a person may have chosen a line, although the program did not mark the line as an error.
_TROUBLE = re.compile(
    rb"err|fail|fatal|can't|cannot|couldn't|could not|unable|denied|invalid|not found|no such|timed out|panic|missing"
    rb"|unknown|unrecognized|illegal|does not|doesn't|is not|must |required|refused|unsupported|\be: |exit |exceeded"
    rb"|type(?:=\"|: ')warning" + "|✗|✘|❌|失败|错误|无法|异常".encode()
)
# In a short text, weaker words count too. In a long text, they would use up the budget of templates.
_ANY_TROUBLE = re.compile(
    _TROUBLE.pattern
    + (
        rb"|mismatch|corrupt|reject|refus|insufficient|overflow|dropping|blocked|stall|deadlock|conflict|overlap|inconsistent"
        rb"|bad |bug|killed|timing out|not |too | full|reached|found"
    )
)
_FEW_LINES = 16_000  # Bytes
_PAUSE = 5  # An error has started again if it follows a silence of this many of its intervals.
_SHORTEST_PAUSE = 45  # Seconds. Requests fail at random, so their errors have short gaps.
_NO_SPOT = Spot(b"", 0)


class PageScan:
    """The tallies of one page. With `closely`, a line counts as an error if it only holds a word such as "failed"."""

    def __init__(self, page: Page, labeller: Labeller, *, closely: bool, last: bool) -> None:
        self._page, self._labeller, self._closely = page, labeller, closely
        self._templates: dict[Hashable, Hashable] = {}
        #: For each tally, the offsets at which its lines start.
        self._starts: dict[Hashable, list[int]] = {}
        self.scan = LogScan(damage=page.damage)
        groups = self._candidates()
        reordered = bool(groups) and page.put_in_order()
        for shape, alike in (self._candidates() if reordered else groups).items():
            for labels, starts in labeller.label(shape, alike):
                self._count(labels, starts)
        self._finish(reordered=reordered, last=last)
        if self.scan.tallies or (last and len(page.log.blocks) > 1):
            self.scan.began, self.scan.ended = page.span()

    def _candidates(self) -> Mapping[bytes | int, AlikeLines]:
        data = self._page.data
        trouble = _ANY_TROUBLE if len(data) <= _FEW_LINES else _TROUBLE
        words = trouble.finditer(data.lower()) if self._closely else ()
        return self._labeller.patterns.candidates(data, (word.end() for word in words))

    def _count(self, labels: Labels, starts: list[int]) -> None:
        for pattern, captures in labels.matched:
            key = self.scan.key_within_budget((pattern, labels.writer, labels.pod, captures), pattern, captures)
            self._starts_of(key, pattern, captures, labels.pod).extend(starts)
        if labels.unknown:
            self._starts_of(self._template(labels), UNKNOWN_ERROR, (), labels.pod).extend(starts)

    def _template(self, labels: Labels) -> Hashable:
        """The key of an unknown error's tally."""
        line, writer, pod = labels.line, labels.writer, labels.pod
        rough = (writer, pod, shape_of(line[:16_000])[:_TEMPLATE_LENGTH], labels.called)
        if (template := self._templates.get(rough)) is None:
            words = _GENERATED.sub(b"", line[:2000]) if TEMPLATES not in self.scan.reached else line[-24:]
            template = (writer, pod, words[:_TEMPLATE_LENGTH], words[-80:], labels.called)
            coarse = (writer, shape_of(line[-24:]))
            template = self._templates[rough] = self.scan.key_within_budget(template, UNKNOWN_ERROR, coarse)
        return template

    def _starts_of(self, key: Hashable, pattern: int, captures: tuple[tuple[str, str], ...], pod: str) -> list[int]:
        if key not in self._starts:
            self.scan.tallies[key] = Tally(pattern, dict(captures), pod, _NO_SPOT, _NO_SPOT)
            self._starts[key] = []
        return self._starts[key]

    def _finish(self, *, reordered: bool, last: bool) -> None:
        """Turns the byte offsets of the few lines that are kept into spots."""
        page, data = self._page, self._page.data
        spots: list[Spot] = []

        def spot(start: int) -> Spot:
            spots.append(Spot(data[start : data.find(b"\n", start)], start))
            return spots[-1]

        for starts in self._starts.values():
            starts.sort()
        self.scan.tallies = dict(sorted(self.scan.tallies.items(), key=lambda item: self._starts[item[0]][0]))
        for key, tally in self.scan.tallies.items():
            starts = self._starts[key]
            tally.count, tally.first, tally.last = len(starts), spot(starts[0]), spot(starts[-1])
            entry = entry_around(data, starts[-1])
            tally.entry = [
                spot(start) for start in entry[: _ENTRY_LINES // 2] + entry[_ENTRY_LINES // 2 :][-_ENTRY_LINES // 2 :]
            ]
            if last and (resumed := self._after_last_pause(starts)):
                tally.resumed = spot(starts[resumed]), len(starts) - resumed
            for kept in (tally.first, tally.last) if reordered else ():
                kept.time = page.time_of(kept.text)
        line = counted_to = 0
        for kept in sorted(spots, key=lambda kept: kept.position):
            line += count_newlines(data[counted_to : kept.position])
            counted_to, kept.position = kept.position, line
            kept.block, kept.offset = page.place(line)
        self.scan.lines = line + count_newlines(data[counted_to:])

    def _after_last_pause(self, starts: list[int]) -> int:
        """The index of the line with which an error started again, or 0. A binary search parses only a few times."""
        data, resumed = self._page.data, 0

        def time(index: int) -> float:
            return self._page.time_of(data[starts[index] : data.find(b"\n", starts[index])]) or 0

        while len(starts) - resumed > 2:
            low, high = resumed, len(starts) - 1
            began, ended = early, late = time(low), time(high)
            while high - low > 1 and early and late:
                at = time(middle := (low + high) // 2)
                if (at - early) / (middle - low) > (late - at) / (high - middle):
                    high, late = middle, at
                else:
                    low, early = middle, at
            after = len(starts) - 1 - high
            usual = (ended - late) / after if after > 1 else 2 * (early - began)
            if not (early and late) or late - early < max(_PAUSE * usual, _SHORTEST_PAUSE):
                break
            resumed = high
        return resumed

"""Counts the labelled lines in consecutive pages of a log, and keeps the first and the last line of each tally."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping

from analyzers.budget import TEMPLATES
from analyzers.catalog.patterns import AlikeLines, shape_of
from analyzers.read.labels import Labeller, Labels
from analyzers.read.pages import Page
from analyzers.read.tallies import UNKNOWN_ERROR, LogScan, Spot, Tally, is_earlier
from analyzers.read.traces import entry_around

_TEMPLATE_SOURCE, _TEMPLATE_LENGTH = 2000, 400  # Bytes of a line, and of the template that is made from them.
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


class LineCounter:
    """Takes the pages from last to first, so that it looks for the stack trace of a tally's last line only once.

    With `closely`, a line also counts as an error if it only holds a word such as "failed".
    """

    def __init__(self, labeller: Labeller, *, closely: bool) -> None:
        self._labeller, self._closely = labeller, closely
        self._scan = LogScan()
        #: For each shape of line in the current page, the start and the end of its template.
        self._words: dict[bytes, tuple[bytes, bytes]] = {}
        self._over_budget = 0

    def add(self, page: Page) -> None:
        self._words, self._over_budget = {}, 0
        groups = self._candidates(page.data)
        if groups and page.put_in_order():
            groups = self._candidates(page.data)
        starts_of: dict[Tally, list[int]] = defaultdict(list)
        for shape, alike in groups.items():
            for labels, starts in self._labeller.label(shape, alike):
                for tally in labels.tallies or self._tallies_of(labels):
                    starts_of[tally] += starts
        spots = [spot for tally, starts in starts_of.items() for spot in _count(tally, page, sorted(starts))]
        self._number_lines(page, spots)
        self._scan.damage[:0] = page.damage
        if starts_of or (page.is_last and len(page.log.blocks) > 1):
            self._scan.cover(*page.span())

    def result(self) -> LogScan:
        scan = self._scan
        scan.shift(scan.lines)
        scan.tallies = dict(sorted(scan.tallies.items(), key=lambda item: item[1].first.position))
        return scan

    def _number_lines(self, page: Page, spots: list[Spot]) -> None:
        """Turns each spot's position from a byte offset into a line, counted back from the end of the last page."""
        spots.sort(key=lambda spot: spot.position)
        *numbers, lines = page.line_numbers([*(spot.position for spot in spots), len(page.data)])
        self._scan.lines += lines
        for spot, number in zip(spots, numbers, strict=True):
            spot.position, (spot.block, spot.offset) = number - self._scan.lines, page.place(number)

    def _candidates(self, data: bytes) -> Mapping[bytes | int, AlikeLines]:
        trouble = _ANY_TROUBLE if len(data) <= _FEW_LINES else _TROUBLE
        words = trouble.finditer(data.lower()) if self._closely else ()
        return self._labeller.patterns.candidates(data, (word.end() for word in words))

    def _tallies_of(self, labels: Labels) -> list[Tally]:
        for pattern, captures in labels.matched:
            key = self._scan.key_within_budget((pattern, labels.writer, labels.pod, captures), pattern, captures)
            labels.tallies.append(self._tally(key, pattern, captures, labels.pod))
        if labels.unknown:
            labels.tallies.append(self._tally(self._template(labels), UNKNOWN_ERROR, (), labels.pod))
        return labels.tallies

    def _template(self, labels: Labels) -> Hashable:
        """The key of an unknown error's tally."""
        line, shape = labels.line, shape_of(labels.line[:_TEMPLATE_SOURCE])
        if (words := self._words.get(shape)) is None:
            # If this page has had many errors past the bound, the next one is most likely past the bound too.
            text = _GENERATED.sub(b"", line[:_TEMPLATE_SOURCE]) if self._over_budget < TEMPLATES.most else line[-24:]
            words = self._words[shape] = text[:_TEMPLATE_LENGTH], text[-80:]
        template = (labels.writer, labels.pod, *words, labels.called)
        key = self._scan.key_within_budget(template, UNKNOWN_ERROR, (labels.writer, shape_of(line[-24:])))
        self._over_budget += key is not template
        return key

    def _tally(self, key: Hashable, pattern: int, captures: tuple[tuple[str, str], ...], pod: str) -> Tally:
        if key not in self._scan.tallies:
            self._scan.tallies[key] = Tally(pattern, dict(captures), pod, _NO_SPOT, _NO_SPOT)
        return self._scan.tallies[key]


def _count(tally: Tally, page: Page, starts: list[int]) -> list[Spot]:
    """Adds the lines of a page that comes before those counted so far. Returns the spots that it made."""

    def spot(start: int) -> Spot:
        return Spot(page.line_at(start), start, time=page.time_at(start) if page.reordered else None)

    first = spot(starts[0])
    made = [first]
    if not tally.count or not is_earlier(tally.first, first):
        tally.first = first
    if not tally.count or (page.reordered and is_earlier(tally.last, spot(starts[-1]))):
        entry, half = entry_around(page.data, starts[-1]), _ENTRY_LINES // 2
        tally.last, tally.resumed = spot(starts[-1]), None
        tally.entry = [spot(start) for start in entry[:half] + entry[half:][-half:]] if entry else []
        made += (tally.last, *tally.entry)
        if page.is_last and (resumed := _after_last_pause(page, starts)):
            tally.resumed = spot(starts[resumed]), len(starts) - resumed
            made.append(tally.resumed[0])
    tally.count += len(starts)
    return made


def _after_last_pause(page: Page, starts: list[int]) -> int:
    """The index of the line with which an error started again, or 0. A binary search parses only a few times."""
    resumed = 0
    while len(starts) - resumed > 2:
        low, high = resumed, len(starts) - 1
        began, ended = early, late = page.time_at(starts[low]) or 0, page.time_at(starts[high]) or 0
        while high - low > 1 and early and late:
            at = page.time_at(starts[middle := (low + high) // 2]) or 0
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

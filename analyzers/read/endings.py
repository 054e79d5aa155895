"""The first and the last lines of a log in the order of time, and a program's last error."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from analyzers.read.errors import parse_error
from analyzers.read.pages import Page, edge_page
from analyzers.read.traces import entry_around, is_filler
from bundle.model import Bundle, Log, Quote, Sighting
from bundle.model.lines import Line, parse_line
from bundle.model.logs import count_newlines
from bundle.redact import Masker

#: How many lines make up the start or the end of a log. Stack frames do not count.
WINDOW = 300
_FINAL_LINES = 120
_FINAL = re.compile(r"^(?:panic:|fatal error:|Caused by: |[\w.]+(?:Error|Exception): )|\b(?:FATAL|PANIC|emerg)\b")
_TROUBLE = re.compile(
    r"(?i)\b(?:error|fatal|exception|fail(?:ed|ure)|cannot|can't|could not|unable to|denied|refused|invalid"
    r"|unknown (?:command|flag|option)|not found|no such|missing)\b"
)


class ParsedLine(NamedTuple):
    sighting: Sighting
    line: Line
    #: How many lines follow it, stack frames included.
    after: int

    @property
    def text(self) -> str:
        return self.sighting.decoded


class FinalMessage(NamedTuple):
    #: Masked, so that it can be shortened safely.
    message: str
    quote: Quote
    #: The line reads as an error. Otherwise it is merely the log's last.
    explains: bool


def last_parsed(bundle: Bundle, log: Log, count: int = WINDOW) -> Sequence[ParsedLine]:
    """The last lines, oldest first."""
    return list(islice(parsed_backwards(bundle, log), count))[::-1]


def parsed_backwards(bundle: Bundle, log: Log) -> Iterator[ParsedLine]:
    """The lines from the last one on. Each is parsed only if it is asked for."""
    end = bundle.derived(_ends)(log)
    known, unread = tuple(end.parsed), end.lines_read
    yield from known
    if unread is None:
        return
    for after, sighting in enumerate(_backwards(bundle, log, unread), unread):
        text = sighting.decoded
        parsed = ParsedLine(sighting, parse_line(text, bundle.captured, log.source.utc_offset), after)
        found = [parsed] if parsed.line.message.strip() and not is_filler(text, parsed.line.message) else []
        if end.lines_read == after:  # Otherwise another reader has already stored this line.
            end.parsed += found
            end.lines_read += 1
        yield from found
    end.lines_read = None


def last_page_holds(bundle: Bundle, log: Log, text: bytes) -> bool:
    page = bundle.derived(_last_pages)(log)
    return page is not None and text in page.data


def last_lines(bundle: Bundle, log: Log, count: int = WINDOW) -> list[Sighting]:
    """The last lines, oldest first, with stack frames and not parsed."""
    return list(islice(_backwards(bundle, log), count))[::-1]


def first_lines(bundle: Bundle, log: Log) -> Iterator[Sighting]:
    if page := edge_page(log, bundle.captured, latest=False):
        for number, text in enumerate(page.data.split(b"\n", WINDOW)[:-1]):
            yield page.sighting(number, text)


def _backwards(bundle: Bundle, log: Log, skipped: int = 0) -> Iterator[Sighting]:
    if page := bundle.derived(_last_pages)(log):
        data, end, lines = page.data, len(page.data) - 1, count_newlines(page.data)
        for number in reversed(range(lines)):
            start = data.rfind(b"\n", 0, end) + 1
            if number < lines - skipped:
                yield page.sighting(number, data[start:end])
            end = start - 1


class _End:
    """The last lines of a log, as far as they have been asked for."""

    def __init__(self) -> None:
        self.parsed: list[ParsedLine] = []
        #: None once all lines have been read.
        self.lines_read: int | None = 0


def _ends(_bundle: Bundle) -> Callable[[Log], _End]:
    return lru_cache(maxsize=128)(lambda _log: _End())


def _last_pages(bundle: Bundle) -> Callable[[Log], Page | None]:
    return lru_cache(maxsize=2)(lambda log: edge_page(log, bundle.captured, latest=True))


def final_message(bundle: Bundle, logs: Iterable[Log]) -> FinalMessage | None:
    """The last fatal line near the end of the first log that has one; else the last error; else a last line."""
    candidates = [found for log in logs if (found := _final_message_in(bundle, last_parsed(bundle, log, _FINAL_LINES)))]
    return next((found for found in candidates if found.explains), next(iter(candidates), None))


def _final_message_in(bundle: Bundle, lines: Sequence[ParsedLine]) -> FinalMessage | None:
    """The last of the gravest lines. For an error with a stack trace, this is the line that holds its root."""
    own = [parsed for parsed in lines if parsed.line.program != "systemd"]
    weights = [_weight(parsed) for parsed in own]
    if not own:
        return None
    last = max(range(len(own)), key=lambda index: (weights[index], index))
    texts = [parsed.text.encode(errors="replace") + b"\n" for parsed in own]
    starts = list(accumulate(map(len, texts), initial=0))
    indexes = [starts.index(start) for start in entry_around(b"".join(texts), starts[last])] if weights[last] else []
    indexes = indexes or [last]
    # A secret may stand on the line after its name, so the line above is masked with them.
    above = max(indexes[0] - 1, 0)
    masked = masked_lines(bundle, [parsed.sighting for parsed in own[above : indexes[-1] + 1]])
    error = parse_error([masked[index - above] for index in indexes])
    return FinalMessage(error.text, own[indexes[error.line]].sighting.cite(), explains=bool(weights[last]))


def masked_lines(bundle: Bundle, lines: Sequence[Sighting]) -> list[str]:
    return bundle.derived(Masker).text("\n".join(line.decoded for line in lines), *lines).split("\n")


def _weight(parsed: ParsedLine) -> int:
    level, message = parsed.line.level, parsed.line.message
    if level == "fatal" or _FINAL.search(message, 0, 2000):
        return 3
    return 2 if level == "error" else int(not level and bool(_TROUBLE.search(message, 0, 2000)))

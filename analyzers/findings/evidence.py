"""Turns a quote into evidence that is redacted and that a person can read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import overload

from analyzers.read.errors import parse_error
from bundle.model import Bundle, Event, Evidence, Object, Quote, Sighting
from bundle.model.events import StoredEvent
from bundle.model.evidence import Cited
from bundle.model.lines import UNKNOWN_YEAR
from bundle.model.times import format_duration, format_time
from bundle.redact import Masker

CUT = "[…]"
_LONGEST = 500
_LEAD_IN = 120
_SHORT_VALUE = 40
_LONGEST_PARSED = 3000
_WORD_PART = re.compile(r"[\w./-]{1,60}", re.ASCII)


def evidence_of(bundle: Bundle, quote: Quote) -> Evidence:
    """Redacts a quote and formats it for a reader.

    An event is shown as its time, reason, object and message. A field is shown as its path and value. Any other line is
    shown as written.
    """
    masker = bundle.derived(Masker)
    cited = quote.locate(masker.sighting)
    needles = [cited.text[cited.start : cited.end]]
    source = bundle.derived(_Sources).of(cited.sighting)
    if isinstance(source, Event):
        lead, body = _event_heading(source), masker.text(source.message, cited.sighting)
        needles = [*quote.needles, *needles]
    elif source and (field := _field(source, cited)):
        lead, body = field
        needles = [*quote.needles, *needles]
    else:
        lead, body = "", cited.line[0].strip()
    if lead:
        body = " ".join(body.split())
    telling = next((_widened(body, needle) for needle in map(str.strip, needles) if needle and needle in body), "")
    if not telling or len(telling) > 0.9 * len(body):
        telling = _root_of(body) or (body if isinstance(source, Object) and len(body) < _SHORT_VALUE else telling)
    part = shortened(body, body.find(telling), len(telling))
    if telling not in part or (len(telling) > 0.9 * len(part) and not isinstance(source, Object)):
        telling = ""
    return replace(cited.evidence(), shown=(lead + part).strip(), telling=telling, cut=CUT in part)


def _root_of(line: str) -> str:
    """The innermost layer of an error, if the line holds it as written."""
    error = parse_error([line[:_LONGEST_PARSED]])
    return error.root if error.weight and error.root in line else ""


def _widened(text: str, needle: str) -> str:
    """Extends a needle to whole words, because it may begin or end inside a word or an address."""
    start = text.find(needle)
    end = start + len(needle)
    before = _WORD_PART.match(text[max(start - 60, 0) : start][::-1])
    after = _WORD_PART.match(text, end)
    return text[start - (before.end() if before else 0) : after.end() if after else end]


def shortened(text: str, start: int = 0, length: int = 0, most: int = _LONGEST) -> str:
    """Cuts a long text to the whole words around `start`, and marks each cut. A short text is returned as it is."""
    if len(text) <= most:
        return text
    if length > most:
        # An error's root is at its end, and its operation at its start.
        half = most // 2
        head, tail = _whole_words(text, start, start + half), _whole_words(text, start + length - half, start + length)
        return " ".join(filter(None, (CUT * (start > 0), head, CUT, tail, CUT * (start + length < len(text)))))
    lead_in = min(_LEAD_IN, most - length)
    left = 0 if start + length <= most - lead_in else max(min(start - lead_in, len(text) - most), 0)
    words = _whole_words(text, left, left + most)
    return " ".join(filter(None, (CUT * (left > 0), words, CUT * (left + most < len(text)))))


def _whole_words(text: str, left: int, right: int) -> str:
    """Slices a text at spaces. Text without spaces, such as Chinese or compact JSON, is cut at the exact position."""
    if left > 0 and (space := text.find(" ", left - 1, left + 30)) >= 0:
        left = space
    if right < len(text) and (space := text.rfind(" ", right - 30, right + 1)) > left:
        right = space
    return text[left:right].strip()


def _event_heading(event: Event) -> str:
    if event.last is not None and event.json:
        time = format_time(event.last)
        when = time if int(time[:4]) > UNKNOWN_YEAR else time[5:]
    else:
        when = "" if event.age is None else f"{format_duration(event.age)} before the capture,"
    repeats = f"({event.count:,} times)" if event.count > 1 else ""
    subject = f"on {event.subject}" if event.subject else ""
    return " ".join(filter(None, (when, event.type, event.reason, repeats, subject))) + ": "


def _field(item: Object, cited: Cited) -> tuple[str, str] | None:
    if "metadata" not in cited.text:
        return None
    from analyzers.findings.fields import field_at

    field = field_at(cited.text, cited.start)
    return field and (f"{item.ref}, {field.path}: " if field.path else str(item.ref), field.value)


class DeferredEvidence(Sequence[Evidence]):
    """Evidence that is located and masked when it is first read. The bundle must still be open at that time."""

    def __init__(self, find: Callable[[], list[Evidence]]) -> None:
        self._find = find

    def map_later(self, change: Callable[[list[Evidence]], list[Evidence]]) -> "DeferredEvidence":
        return DeferredEvidence(lambda: change(self._found))

    @cached_property
    def _found(self) -> list[Evidence]:
        return self._find()

    @overload
    def __getitem__(self, index: int) -> Evidence: ...
    @overload
    def __getitem__(self, index: slice) -> list[Evidence]: ...
    def __getitem__(self, index: int | slice) -> Evidence | list[Evidence]:
        return self._found[index]

    def __len__(self) -> int:
        return len(self._found)


class _Sources:
    """The event or object that a sighting shows."""

    def __init__(self, bundle: Bundle) -> None:
        self._events = bundle.events
        self._by_sighting: dict[int, Event | Object] = {
            id(event.sighting): event for event in bundle.events if type(event) is not StoredEvent
        }
        objects = (item for kind in bundle.kinds for item in bundle.all(kind))
        for item in (*objects, *bundle.unapplied):
            for version in filter(None, (item, item.intent)):
                for sighting in version.sightings:
                    self._by_sighting.setdefault(id(sighting), item)

    def of(self, sighting: Sighting) -> Event | Object | None:
        return self._by_sighting.get(id(sighting)) or self._stored_events.get(id(sighting))

    @cached_property
    def _stored_events(self) -> dict[int, Event]:
        """Most events are stored, and most reports quote none of them."""
        return {id(event.sighting): event for event in self._events if type(event) is StoredEvent}

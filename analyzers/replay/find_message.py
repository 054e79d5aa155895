"""Finds the message that an engineer points at: by PATH:LINE, by some of its text, or by its object."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from analyzers.browse.grep import search
from analyzers.browse.reading import pages
from analyzers.browse.scope import Scope
from analyzers.browse.timeline import timeline
from bundle.errors import KubecaseError
from bundle.model import Bundle, Event, Object, Pod, Ref
from bundle.model.lines import parse_line
from bundle.redact import Masker, without_placeholders

_LONGEST = 2000
_PLACE = re.compile(r"(.+):(\d+):?")


class FoundMessage(NamedTuple):
    """A message that was found. Both texts are redacted."""

    place: str
    message: str
    #: The message as a user would paste it.
    line: str


def pointed_line(bundle: Bundle, where: str) -> FoundMessage:
    """`where` is PATH:LINE as `grep` prints it, or a piece of the line's text."""
    if (place := _PLACE.fullmatch(where)) and (found := _at(bundle, place[1], int(place[2]), "")):
        return found
    matches = search(bundle, re.compile(re.escape(where)), Scope(), 0, [])
    if found := next(filter(None, (_at(bundle, match.path, match.line, where) for match in matches)), None):
        return found
    raise KubecaseError(
        f"no log line, event or status message is at {where!r} or holds that text; 'kubecase grep' shows PATH:LINE"
    )


def last_error_of(bundle: Bundle, ref: Ref) -> FoundMessage | None:
    """The last error that an object or its pods logged, or else its last warning, or else its failing status."""
    pods = [pod.ref for pod in bundle.pods_of(ref)] if ref.kind != "Node" else []
    scope = Scope(node=ref.name) if ref.kind == "Node" else Scope(ref.namespace, ref.name)
    entries = [entry for entry in timeline(bundle, scope, [], every_line=False) if entry.subject in (ref, *pods)]
    for kind in ("log", "event"):
        for entry in reversed(entries):
            if entry.kind == kind and entry.trouble and (found := _at(bundle, entry.path, entry.line, "")):
                return found
    item = bundle.find(ref)
    return next(_status_messages(bundle, item, ""), None) if item else None


def _at(bundle: Bundle, path: str, line: int, text: str) -> FoundMessage | None:
    def covers(item: Event | Object) -> bool:
        sightings = [item.sighting] if isinstance(item, Event) else item.sightings
        return any(one.path == path and 0 <= line - one.line <= one.decoded.rstrip().count("\n") for one in sightings)

    for log in (log for log in bundle.logs if f"/{path}".endswith(f"/{log.path}")):
        for page in pages(bundle, log, Scope(), bool, []):
            if 0 <= (offset := line - page.block.first_line) < len(page.lines):
                whole = without_placeholders(page.lines[offset])
                return FoundMessage(f"{path}:{line}", _as_written(whole, text), whole)
    for event in filter(covers, bundle.events):
        return _message(bundle, f"{path}:{line}", event.message)
    objects = filter(covers, (item for kind in bundle.kinds for item in bundle.all(kind)))
    return next((found for item in objects for found in _status_messages(bundle, item, text)), None)


def _as_written(line: str, text: str) -> str:
    """The part of a line that holds its message, as written. Patterns match raw lines, not `parse_line`'s output."""
    line = line[:_LONGEST].replace('\\"', '"')
    blocks = SequenceMatcher(None, line, parse_line(line).message, autojunk=False).get_matching_blocks()
    return max((line[start : start + size] for start, _, size in blocks), key=lambda part: (text in part, len(part)))


def _status_messages(bundle: Bundle, item: Object, text: str) -> Iterator[FoundMessage]:
    states = (
        [state for one in item.statuses for state in (one.current, one.last) if state] if isinstance(item, Pod) else []
    )
    conditions = [one for one in item.conditions if text or one.status != "True"]
    for message in (*(state.message for state in states), *(one.message for one in conditions)):
        if message and text in message:
            yield _message(bundle, str(item.ref), message)


def _message(bundle: Bundle, place: str, message: str) -> FoundMessage:
    masked = without_placeholders(bundle.derived(Masker).text(message)).strip().partition("\n")[0]
    return FoundMessage(place, masked, f"2031-03-04T10:00:00Z ERROR {masked}")

"""The messages of events and of objects' statuses."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from analyzers.catalog.patterns import Pattern, PatternSet
from analyzers.catalog.platform import may_print
from analyzers.read.conditions import is_good
from analyzers.read.logs import program_in
from analyzers.read.message import Message, Recurrence
from bundle.model import Bundle, Event, Object, Pod
from bundle.model.objects import Condition

_Found = list[tuple[Pattern, dict[str, str]]]
_WHITESPACE = re.compile(r"[\r\n]+\s*")
_ERROR_KEY = re.compile(r"(?i)(?:error|failure|failed)(?:Message|Reason)?$")
_ONCE = Recurrence(1, None, None)


def event_messages(bundle: Bundle, patterns: PatternSet) -> Iterator[Message]:
    """Each match in an event, and each warning that nothing matches."""
    found = _search((event.message for event in bundle.events), patterns, "event")
    for event in bundle.events:
        for pattern, captures in found.get(event.message, ()):
            yield _of_event(event, pattern, captures)
        if event.warning and event.message not in found:
            yield _of_event(event, None, {})


def status_messages(bundle: Bundle, patterns: PatternSet) -> Iterator[Message]:
    """Each match in a status, and each container's termination or waiting message."""
    texts = list(_status_texts(bundle))
    found = _search((text for _, _, text in texts), patterns, "status")
    for item, container, text in texts:
        pod = item if isinstance(item, Pod) else None
        # A message that starts with a time was written by the container, not by the kubelet.
        program = program_in(pod, container) if container and re.search(r"\d\d:\d\d:\d\d", text[:60]) else ""
        matched: list[tuple[Pattern | None, dict[str, str]]] = [
            pair for pair in found.get(text, ()) if may_print(program, pair[0].rule.program, "container")
        ]
        for pattern, captures in matched or [(None, {})] * bool(container):
            yield Message(
                source="status",
                text=text,
                evidence=[item.cite(text)],
                subject=item.ref,
                seen=_ONCE,
                lately=_ONCE,
                node=pod.node if pod else "",
                container=container,
                program=program,
                pattern=pattern,
                captures=captures,
            )


def _search(messages: Iterable[str], patterns: PatternSet, source: str) -> dict[str, _Found]:
    starts: dict[int, str] = {}
    lines, position = [], 0
    for message in dict.fromkeys(messages):
        line = (_WHITESPACE.sub(" ", message) if "\n" in message else message).encode(errors="replace")
        starts[position] = message
        lines.append(line)
        position += len(line) + 1
    found: dict[str, _Found] = {}
    for start, _, matches in patterns.search(b"\n".join(lines), source):
        for pattern, match in matches:
            if not pattern.recovery:
                captures = {name: value for name, value in match.groupdict().items() if value}
                found.setdefault(starts[start], []).append((pattern, captures))
    return found


def _of_event(event: Event, pattern: Pattern | None, captures: dict[str, str]) -> Message:
    seen = Recurrence(event.count, event.first_age, event.age)
    return Message(
        source="event",
        text=event.message,
        evidence=[event.cite()],
        subject=event.subject,
        seen=seen,
        lately=seen,
        node=event.node,
        container=event.container,
        pattern=pattern,
        captures=captures,
        event=event,
    )


def _status_texts(bundle: Bundle) -> Iterator[tuple[Object, str, str]]:
    for pod in bundle.all(Pod):
        if pod.failing or pod.restarts > 1 or pod.ready is None:
            yield from ((pod, "", text) for text in own_texts(pod))
            for status in pod.statuses:
                states = (state for state in (status.current, status.last) if state and state.message)
                yield from ((pod, status.name, state.message) for state in states)
    for kind in bundle.kinds:
        if kind != "Pod":
            for item in bundle.all(kind):
                if b'essage"' in (text := item.json) or b'rror"' in text:
                    yield from ((item, "", message) for message in own_texts(item))


def own_texts(item: Object) -> list[str]:
    """A condition that is healthy often keeps the message of an earlier failure, so its message is left out."""
    status = item.status
    listed = status.get("conditions")
    conditions = [fields for fields in listed if isinstance(fields, dict)] if isinstance(listed, list) else []
    texts = [
        status.get("message"),
        *(
            fields.get("message")
            for fields in conditions
            if fields.get("message") and not is_good(Condition.of(fields))
        ),
    ]
    return list(dict.fromkeys(text for text in (*texts, *error_fields(status)) if text and isinstance(text, str)))


def error_fields(status: Mapping[str, Any]) -> list[str]:
    """The values of fields such as `failureMessage` and `attachError.message`."""
    values = (value for key, value in status.items() if _ERROR_KEY.search(key) and not key.startswith("last"))
    texts = (value.get("message") if isinstance(value, dict) else value for value in values)
    return [text for text in texts if isinstance(text, str) and " " in text]

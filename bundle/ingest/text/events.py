"""Events, as `kubectl get events`, `kubectl events`, `describe` and dashboards print them."""

import re

from bundle.ingest.text.logs import log_line
from bundle.ingest.text.paste import Paste
from bundle.ingest.text.prose import is_certainly_prose, is_prose
from bundle.ingest.text.resource_names import kind_named
from bundle.ingest.text.tables import listings_of
from bundle.ingest.text.wrapped_messages import NARROWEST_TERMINAL, ends_mid_sentence, unwrapped, was_broken_in_word
from bundle.model import Event, Ref
from bundle.model.times import parse_duration, parse_time

_AGE = r"(?:(?:\d{1,9}(?:ms|[ydhms])){1,3}|<unknown>|<invalid>|\d{4}-\d\d-\d\dT[\d:.]{8,18}Z)"
_SEEN = rf"(?P<age>{_AGE})(?: ago)?(?:\s+\(x(?P<count>\d{{1,9}}) over (?P<first>{_AGE})\))?"
_TYPE_AND_REASON = r"(?P<type>Normal|Warning)\s+(?P<reason>[\w./:-]+)"
_NAMESPACE = r"(?:(?P<namespace>[a-z0-9][a-z0-9-]*)\s+)?"
_FIELD = r"(?:spec\.\w+\{(?P<container>[^}]*)\}\s+)?"
_FROM = r"(?P<component>[\w./:-]*\w)(?:, (?P<node>[\w.-]+))?"
_MESSAGE = r"(?:\s+(?P<message>.*))?"
_OLD_SEEN = rf"(?P<age>{_AGE})\s+(?P<first>{_AGE})\s+(?P<count>\d{{1,9}})"
_ROWS = tuple(
    re.compile(rf"\s*+{shape}")
    for shape in (
        # `kubectl describe`. If the row has no source, the message starts with a capital letter or a count.
        rf"{_TYPE_AND_REASON}\s+{_SEEN}(?:\s+(?![A-Z][a-z]+ [^ A-Z]|\d+/\d){_FROM}(?=\s))?{_MESSAGE}",
        rf"{_NAMESPACE}{_SEEN}\s+{_TYPE_AND_REASON}\s+(?P<kind>[A-Za-z][\w.]*)/(?P<name>\S*){_MESSAGE}",
        # kubectl before 1.14, and before 1.8
        rf"{_NAMESPACE}{_SEEN}\s+{_TYPE_AND_REASON}\s+(?P<kind>[A-Z]\w+){_MESSAGE}",
        rf"{_NAMESPACE}{_OLD_SEEN}\s+(?P<name>\S+?)(?:\.[0-9a-f]{{16}})?\s+(?P<kind>[A-Z]\w+)\s+"
        rf"{_FIELD}{_TYPE_AND_REASON}\s+{_FROM}{_MESSAGE}",
        rf"(?P<first>{_AGE})\s+(?P<age>{_AGE})\s+(?P<count>\d{{1,9}})\s+\{{?{_FROM}(?: [\w.-]*\}})?\s+"
        rf"{_FIELD}{_TYPE_AND_REASON}{_MESSAGE}",
        # Rancher's dashboard, copied as a Markdown table
        r"\|? ?(?:(?P<type>Normal|Warning) \| )?(?P<reason>[A-Z]\w+)(?: \((?P<count>\d{1,9})\))? \| "
        r"(?P<age>[\d.]{1,9} \w+) ago \| (?P<message>.*)",
    )
)
_HEADER = re.compile(
    r"\s*+(?:Events:(?:\s+<none>)?$|Type\s+Reason\s+Age\s+From|FirstSeen\s+LastSeen|-{4,}\s+-{4,}[\s-]*$"
    r"|(?:NAMESPACE\s+)?LAST ?SEEN\s+(?:TYPE|FIRST ?SEEN))"
)
_WIDE_START = re.compile(rf"{_FIELD}{_FROM}\s+")
_WIDE_END = re.compile(rf"\s(?P<first>{_AGE})\s+(?P<count>\d{{1,9}})(?:\s+\S+\.[0-9a-f]+|\s{{3,}}\S+)$")
_ASSIGNED = re.compile(r"Successfully assigned (?:([a-z0-9-]+)/)?([a-z0-9.-]+) to (\S+)")
_IN_POD = re.compile(r"\bpod[ =]\"?([a-z0-9.-]+)_([a-z0-9-]+)\(")
_CONTAINER = re.compile(
    r"(?:(?:Created|Started|Stopping|restarting failed) container:? "
    r"|^Container (?=\S+ (?:failed|definition)))([a-z0-9-]+)"
)
_MID_SENTENCE = re.compile(
    r"\s*+(?:(?!apiVersion:|error:(?! code =)|metadata:|spec:|status:)[a-z\"'(\[/]"
    r"|= |[A-Z]\w+ desc\b|(?:Head|Get|Post)(?: \"?http|$)|Error response from|OCI runtime|\d+\.\d+\.\d+\.\d+:)"
)
_WORDS = re.compile(r"\s*+\w(?![\w-]*:$)")
_COLUMNS = re.compile(r"\s\s|\s\d+/\d+ [A-Z]")
_MOST_MESSAGE_LINES = 30
# The starts of long messages that people copy without the rest of the row, and the reasons of those events.
_BARE_MESSAGES = {
    "Failed to pull image": "Failed",
    "Error: failed to create containerd": "Failed",
    "Error: failed to start container": "Failed",
    "Failed to create pod sandbox": "FailedCreatePodSandBox",
    "MountVolume.": "FailedMount",
    "Error creating: pods": "FailedCreate",
}


def starts_events(line: str) -> bool:
    return bool(_HEADER.match(line) or _row(line))


def read_events(paste: Paste, start: int) -> int:
    if not starts_events(paste.lines[start]) or paste.lines[start].lstrip().startswith("-"):
        return _read_bare_message(paste, start)
    end = read_event_rows(paste, start, _subject_of_command(paste))
    if "LAST" in paste.lines[start][:80] and _HEADER.match(paste.lines[start]):
        paste.builder.listings += [listing for listing in listings_of(paste.command) if listing.kind == "Event"]
    paste.add_passage("events", start, end)
    return end


def _read_bare_message(paste: Paste, start: int) -> int:
    """Reads a wrapped event message that was copied without its row. A single line is scanned as text instead."""
    line = paste.lines[start].lstrip()
    reason = next((reason for opening, reason in _BARE_MESSAGES.items() if line.startswith(opening)), "")
    end = _end_of_wrapping(paste, start) if reason else start
    if end <= start + 1:
        return start
    message = unwrapped(line, paste.lines[start:end])
    paste.unnamed.tables.append([Event(paste.sighting(start, end), "Warning", reason, message)])
    paste.add_passage("events", start, end)
    return end


def read_event_rows(paste: Paste, start: int, subject: Ref | None) -> int:
    """Reads a table of events, with or without its header. `subject` is the default for rows without one."""
    events: list[Event] = []
    index = end = start
    while index == start or not paste.ends_block(index):
        line = paste.lines[index]
        if row := _row(line):
            end = _end_of_message(paste, index)
            events.append(_event(paste, row, index, end))
        elif _HEADER.match(line) and not events:
            end = index + 1
        else:
            break
        index = paste.next_nonblank(end)
    subject = subject if subject and subject.name else _subject_from_messages(events) or subject
    for event in events:
        if event.subject is None and subject:
            event.subject = subject
        if event.subject and event.subject.kind == "Node":
            event.node = event.node or event.subject.name
    if any(event.subject and event.subject.name for event in events):
        for event in events:
            paste.builder.add_event(event)
    else:
        paste.unnamed.tables.append(events)
    return end


def _row(line: str) -> re.Match[str] | None:
    if "Normal" not in line and "Warning" not in line and " ago | " not in line:
        return None
    return next(filter(None, (shape.fullmatch(line) for shape in _ROWS)), None)


def _end_of_message(paste: Paste, row: int) -> int:
    """The index after a row's message.

    A message has several lines if it was wrapped, or if other lines come before the next row, as with a probe's output.
    """
    for index in range(row + 1, row + _MOST_MESSAGE_LINES):
        line = paste.line(index)
        if _row(line) and index not in paste.fences:
            return index if paste.lines[row + 1] else row + 1
        ended = paste.ends_block(index) or _HEADER.match(line) or line.startswith(("Name:", ".."))
        if ended or is_certainly_prose(line) or (not line and not paste.line(index + 1)) or log_line(line):
            break
    return _end_of_wrapping(paste, row)


def _end_of_wrapping(paste: Paste, row: int) -> int:
    end = row + 1
    while end - row < _MOST_MESSAGE_LINES and _is_wrapped(paste, end):
        end += 1
    return end


def _is_wrapped(paste: Paste, index: int) -> bool:
    """Whether a line continues the line above, which filled a terminal's width."""
    line = paste.line(index)
    if was_broken_in_word(paste.lines[index - 1], line) and not paste.ends_block(index):
        return True
    # A line that was wrapped between words is shorter than the terminal by up to the length of the next word.
    width = len(paste.lines[index - 1]) + len(line.lstrip().partition(" ")[0])
    continues = _MID_SENTENCE.match(line) or (ends_mid_sentence(paste.lines[index - 1]) and _WORDS.match(line))
    if width < NARROWEST_TERMINAL or paste.ends_block(index) or not continues:
        return False
    return not (_row(line) or log_line(line) or _COLUMNS.search(line.strip()) or is_prose(line))


def _event(paste: Paste, row: re.Match[str], start: int, end: int) -> Event:
    cells = {name: value for name, value in row.groupdict().items() if value}
    message = unwrapped(cells.get("message", ""), paste.lines[start:end])
    if "kind" in cells and (tail := _WIDE_END.search(message, max(len(message) - 400, 0))):
        head = _WIDE_START.match(message)
        cells |= {name: value for found in (head, tail) if found for name, value in found.groupdict().items() if value}
        message = message[head.end() if head else 0 : tail.start()].strip()
    subject = None
    if "name" in cells:
        kind, group = kind_named(cells["kind"])
        subject = Ref(kind, cells.get("namespace") or paste.command.namespace, cells["name"], group)
    reason, age, first = cells["reason"], cells["age"], cells.get("first", cells["age"])
    container = _CONTAINER.search(message, 0, 200)
    return Event(
        paste.sighting(start, end),
        cells.get("type") or ("Warning" if re.search("Fail|BackOff|Unhealthy|Err", reason) else "Normal"),
        reason,
        message,
        subject,
        container=cells.get("container") or (container[1] if container else ""),
        component=cells.get("component", ""),
        node=cells.get("node", "") if cells.get("component") in ("kubelet", "kube-proxy") else "",
        count=int(cells.get("count", 1)),
        first=parse_time(first),
        last=parse_time(age),
        first_age=_seconds(first),
        age=_seconds(age),
    )


def _seconds(age: str) -> float | None:
    number, _, unit = age.partition(" ")
    return parse_duration(number + unit[:1])


def _subject_of_command(paste: Paste) -> Ref | None:
    command = paste.command
    resource, _, name = command.option("for").partition("/")
    if command.verb == "describe" and len(command.names) == 1:
        resource, name = command.resource, command.names[0]
    if not resource or not name:
        return None
    kind, group = kind_named(resource)
    return Ref(kind, command.namespace, name, group)


def _subject_from_messages(events: list[Event]) -> Ref | None:
    """The pod that the messages of one table name, if they name exactly one pod."""
    pods = set()
    for event in events:
        if found := _ASSIGNED.match(event.message):
            pods.add(Ref("Pod", found[1] or "", found[2]))
        elif event.component == "kubelet" and (found := _IN_POD.search(event.message)):
            pods.add(Ref("Pod", found[2], found[1]))
    return pods.pop() if len(pods) == 1 else None

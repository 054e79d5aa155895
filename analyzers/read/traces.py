"""Joins the lines of one entry: an error with its stack trace, its causes or its folded text."""

import re

# The prefix that a container runtime or the journal adds to each line, also to each line of a trace.
_ENVELOPE = re.compile(
    rb"(?:\[pod/\S+\] )?(?:(?:\d{4}-\d\d-\d\dT\S+|\w{3} [ \d]\d [\d:.]{8,15}) "
    rb"(?:std(?:out|err) [FP] |\S+ [\w@./-]+\[\d+\]: )?)?"
)
_FRAME = re.compile(
    r"\s*(?:at [\w.$<(/]|\.\.\. \d+ |File \"|goroutine \d|/\S+\.(?:go|s):\d|[\w./*()\[\]-]+\((?:0x|\{|\.\.\.|\)$)"
    r"|created by |[\^~]+$|[{}\])]+,?$|from \S+:\d+:in |#\d+ /|[\w.-]+/[\w./@-]+\.\(?\*?[\w.)]+$)"
)
# Node.js lists an error's fields below its stack, and one of them may be called `fatal` or `error`.
_FIELD = re.compile(r"\s(?<!\S\s)[a-z]\w*: (?:true|false|null|undefined|-?\d+|'[^' ]{0,200}'|'[^']{0,200}',),?$")
# kubectl prints these in place of a log, and they end up in the file that was meant for it.
_NO_LOG = re.compile(
    r"Error from server \(BadRequest\): (?:previous terminated )?container |error: container \S+ is not valid for pod"
    r"|unable to retrieve container logs for "
)
_JOINS = re.compile(
    rb"[ \t]+\S|at [\w.$]+\(|\.\.\. ?(?:\d|ignoring)|Caused by|Traceback \(most|During handling of the above"
    rb"|The above exception was|goroutine \d+ \[|\[signal SIG|created by |[\w./*()-]+\((?:0x|\{|\.\.\.|\)$)|\}$"
    rb"|(?:stderr|stdout|STDERR|STDOUT|MSG|DETAIL|Output|Body|Mounting \w+|Description|Reason):"
)
_EXCEPTION = re.compile(rb"(?:[a-z_]\w*\.)*[A-Z]\w*(?:Error|Exception|Timeout|Refused)\b|(?:[a-z_]\w*\.)+[A-Za-z]\w+: ")
_OPENS_AN_ERROR = re.compile(rb"(?i)error|exception|fail|fatal|panic|traceback|warn|severe|\bE\d{4} ")
_TIMED = re.compile(rb"\s*\S{0,24} ?\S{0,12}\d\d:\d\d:\d\d")
_NEXT_TASK = re.compile(
    rb"(?:^|\| )(?:(?:ok|changed|skipping|fatal|failed|included): |TASK |PLAY"
    rb"|RUNNING HANDLER|NO MORE HOSTS|FAILED - |\s*$)"
    rb"|^\S{0,80}[$#] |\*{7}"
)
_LONGEST_TASK = 20_000  # Bytes
_LONGEST_ENTRY = 256 << 10  # Bytes on each side of the line.


def is_filler(text: str, message: str) -> bool:
    """Whether a line is no message itself: a stack frame, a field of an error, or kubectl's note of a missing log."""
    return bool(
        _FRAME.match(message)
        or (": " in text and _FIELD.search(text[-300:]))
        or ("container " in text and _NO_LOG.search(text, 0, 300))
    )


def entry_around(data: bytes, start: int) -> list[int]:
    """The offset of each line of the entry around `start`, without stack frames. Empty if the entry is one line."""
    if task := _failed_task_around(data, start):
        return task
    head, own = start, _body(data, start)
    may_continue = _JOINS.match(own) or _EXCEPTION.match(own)
    while may_continue and head and start - head < _LONGEST_ENTRY:
        above = _line_above(data, head)
        if not _continues(_body(data, above), _body(data, head)):
            break
        head = above
    if head != start and not _OPENS_AN_ERROR.search(data, head, data.find(b"\n", head)):
        # Indented text under a line that is no error, as in YAML: the entry is this line and what is folded under it.
        head = start
    position, last = data.find(b"\n", head) + 1, own if head == start else _body(data, head)
    starts, depth = [head], _indent(last)
    while 0 < position < len(data) and position - start < _LONGEST_ENTRY:
        if (body := _body(data, position)).strip():
            if not _continues(last, body) or (
                depth and _indent(body) <= depth and not body.lstrip().startswith(b"Caused")
            ):
                break
            text, last = body.decode(errors="replace"), body
            if position == start or not is_filler(text, text):
                starts.append(position)
        position = data.find(b"\n", position) + 1
    return starts if len(starts) > 1 and start in starts else []


def _failed_task_around(data: bytes, start: int) -> list[int]:
    """Ansible's line about a failed task, and the task's output below it."""
    earliest, end = max(start - _LONGEST_TASK, 0), data.find(b"\n", start)
    # One character is found many times faster than a word.
    if data.find(b"!", earliest, end) < 0 or (head := data.rfind(b"FAILED! =>", earliest, end)) < 0:
        return []
    starts = [data.rfind(b"\n", 0, head) + 1]
    while 0 < (position := data.find(b"\n", starts[-1]) + 1) < min(len(data), head + _LONGEST_TASK):
        if _NEXT_TASK.search(_body(data, position)):
            break
        starts.append(position)
    return starts if len(starts) > 1 and start in starts else []


def _line_above(data: bytes, start: int) -> int:
    """The offset of the previous line. Up to two empty lines are skipped."""
    for _ in range(3):
        start = data.rfind(b"\n", 0, start - 1) + 1
        if not start or _body(data, start).strip():
            break
    return start


def _body(data: bytes, start: int) -> bytes:
    line = data[start : min(data.find(b"\n", start), start + 2000)]
    envelope = _ENVELOPE.match(line)
    return line[envelope.end() :] if envelope else line


def _indent(body: bytes) -> int:
    return len(body) - len(body.lstrip())


def _continues(above: bytes, line: bytes) -> bool:
    if _JOINS.match(line):
        return not _TIMED.match(line)
    # Python ends a trace with its exception. Java prints it below the log line that announces it.
    return (
        bool(_EXCEPTION.match(line))
        and not above.lstrip().startswith((b"at ", b"... "))
        and (above[:1].isspace() or bool(_OPENS_AN_ERROR.search(above) and not _EXCEPTION.match(above)))
    )

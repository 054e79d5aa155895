"""Parses an error. Its innermost layer is the root, and the outer ones name the operation that failed."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property

from analyzers.catalog.error_kinds import NO_REASON, OTHER, Detail, ErrorKind, phrases_of
from analyzers.catalog.patterns import unescaped
from analyzers.read.kinds import kind_of
from analyzers.read.traces import is_filler
from bundle.model.lines import Line, parse_line

_LONGEST = 3000
_NESTED = re.compile(r"\s*(?:Caused by:|\[cause\]:|---> |\d: )")
_LAYER = re.compile(
    r"\"?:\s+|\s(?:err|error|Error|reason|stderr|output)[=(]\"?|, (?=error:)|; nested exception is |desc = \"?"
)
_WRAPPING = re.compile(
    r"(?i)(?:rpc |connection |transport |fatal |unhandled )?(?:error|err|fatal|transport|panic|e)|code = \w+"
)
_EXIT = re.compile(r"(?:: |, )?\(?exit (?:status|code):? \d+\)?(?:, requeuing)?[\"\s]*$|, requeuing$")
_FIELDS = re.compile(r'(?:\s+[\w.]+=(?:"[^"]*"|\S*))+\s*$')
_ERROR_FIELD = re.compile(r'\b(?:err|error)="(.*?)"(?=\s+[\w.]+=|\s*$)|"(?:error|err)": ?"(.*?)"(?=, ?"|\s*})')
_ANSIBLE = re.compile(r"(?:(?:fatal|failed): |^)\[(?P<host>[^\]]+)\].{0,300}?=> (?P<result>\{.*)")
_RETRIED = "failed after all its retries"
_TASK_RESULT = re.compile(r'\s*\{"(?:changed|attempts)": .*"(?:rc": [1-9]|failed": true)')
_TASK_FIELD = re.compile(r'"(cmd|msg|stdout|module_stderr|stderr)": ("(?:[^"\\]++|\\.)*+|\[[^\]]*)')
_ONLY_FAILED, _FEW_WORDS = re.compile(r"(?i)\bfail(?:ed|ure)\b|\berror\b"), 3
# A controller logs the events that it sends.
_LOGGED_EVENT = re.compile(r"""type(?:="|: ')Warning["'] reason(?:="|: ')\w+["'] (?:message=")?(?P<message>.*?)"?$""")
_PROMPT = re.compile(r"\s*(?:\[[^\]]{1,80}\]|\S{0,80})[$#] +[a-z]")
# A failed health check shows that its target is down, and the reason is in that target's log.
_HEALTH_CHECK = re.compile(r"[Pp]robe (?:for \S+ )?failed|/(?:healthz|readyz|livez)\b")
_SEE_ELSEWHERE = re.compile(
    r"(?i)\b(?:see|check|refer to|look at)\b.{0,60}(?:\blogs?\b|journalctl|for (?:more )?(?:details|info))"
)
_YAML_KEY = re.compile(r"\s*(?:- )?\"?[\w ]+\"?: ")

# The program reports that it exits, or the line has the form of an uncaught exception or a failed command.
_FINAL = re.compile(
    r"(?:panic:|fatal error:|Exception in thread \"main\"|Unhandled exception|thread '.*' panicked|Traceback \(most)"
    r"|(?:fatal|failed): \[|(?:Error|error|ERROR|E)(?::| from server| execution phase| response from daemon)"
    r"|.{0,40}\b(?:FATAL|PANIC|emerg)\b|\S{0,3} ?Exiting due to|\"command failed\"|(?:╷|│) Error"
)
_CROSSED_OUT = re.compile(r"\s*(?:[✗✘×❌💣]|X Exiting due to|\+ exit [1-9])")
_NONE_FAILED = re.compile(r"(?i)\b(?:fail\w*|errors?|unreachable)\W{1,3}0\b|\b0 (?:fail\w*|errors?)")
_SAYS_ERROR = re.compile(
    r"\b(?:ERROR|EROR|FATAL|CRITICAL|SEVERE|FAILED)\b|\b(?:panic|fatal|\w*[Ee]rror|ERR!?):\s*\S"
    r"|[a-z]Exception\b|^(?:[a-z_]+\.)+[A-Z]\w+: "
    r"|(?i:\b(?:failed to|failed(?::| with| for| because)|unable to|cannot|can't|could not|couldn't"
    r"|error (?:while|when|during|occurred|\w+ing))\s+\S|(?:failure|error)Message\"?: \S)|: exit status [1-9]"
    r"|失败|无法|错误|异常"
)
_SOUNDS_WRONG = re.compile(
    r"(?i)\b(?:invalid|unsupported|denied|fail(?:ed|ure)|mismatch|corrupt\w*|reject(?:ed|ing)|refus(?:ed|ing)|insufficient"
    r"|overflow|dropping|blocked|stall|deadlock|conflicts?|overlaps|inconsistent|unknown \w+|bad \w+|BUG"
    r"|killed|tim(?:ing|ed) out|deadline exceeded"
    r"|not (?:supported|found|allowed|able to|available|schedulable|established|enough)|(?:does|do) not (?:exist|match)"
    r"|can not|too (?:low|long|many|old)|(?:is|table) full|limit \S* ?reached|no (?:\w+ ){1,4}found|hardware error)\b"
)
# The program reports that it continues, or the error is one that healthy programs get and retry all the time.
_TOLERATED = re.compile(
    r"(?i)will continue|continuing|(?:but|and|,) ignor|\.\.\.ignoring|ignored(?!=)|can be (?:safely )?ignored"
    r"|non-?fatal"
    r"|fall(?:ing|s)? ?back|(?:using|use|assuming) (?:the )?default|defaulting to|deprecat|skipping (?!pod)\w"
    r"|- RETRYING"
    r"|this is (?:normal|expected|harmless|ok)|not an error|no error"
    r"|error[=:] ?(?:\"\"|\"?(?:<?nil|null|none|false))"
    r"|the object has been modified|context cancell?ed|use of closed network|http: Server closed|too old resource"
    r"|TLS handshake error from \S+ (?:EOF|read)|client (?:closed|disconnected)|favicon\.ico"
    r"|watch (?:of \S+ )?(?:ended|closed)"
)


class Weight(IntEnum):
    NONE = 0
    #: A line of level warning or lower that names a failure.
    MENTION = 1
    ERROR = 2
    FATAL = 3


class Error:
    """Each property is computed on first use. For most errors, only the kind or the weight is needed."""

    def __init__(self, first: str, head: Line, level: str, parts: Sequence[tuple[int, str]]) -> None:
        self._first, self._head, self._level, self._parts = first, head, level, parts
        #: The index in the entry of the line that holds the root, and that line without its time and level.
        self.line, self.text = _root_line(parts)
        self._outer = parts[0][1]

    @cached_property
    def kind(self) -> ErrorKind:
        kind = self._kind_by_words
        if kind is OTHER and len(self.root.split()) <= _FEW_WORDS and _ONLY_FAILED.search(self.root):
            return NO_REASON
        return kind

    @cached_property
    def weight(self) -> Weight:
        if is_filler(self._first, self._head.message) or _PROMPT.match(self._first):
            return Weight.NONE
        level = self._head.level or self._level
        start = self._first.lstrip() if level else self._outer
        if level == "fatal" or _CROSSED_OUT.match(self._outer) or (level in ("", "error") and _FINAL.match(start)):
            return Weight.FATAL
        return Weight.ERROR if level == "error" else _weight_by_words(level, self.whole, self.kind)

    @property
    def root(self) -> str:
        return self._root_and_operation[0]

    @cached_property
    def operation(self) -> str:
        outer = self._outer
        return self._root_and_operation[1] if self.text is outer else _layers(outer, len(outer))[1] or outer

    @cached_property
    def whole(self) -> str:
        """The text of the whole entry. Addresses and paths are searched for in this text."""
        return " ".join(dict.fromkeys((self.text, *(part for _, part in self._parts))))[:_LONGEST]

    @cached_property
    def tolerated(self) -> bool:
        """Whether the program itself treats the error as harmless."""
        return bool(_TOLERATED.search(self.whole))

    @cached_property
    def _kind_by_words(self) -> ErrorKind:
        text, outer, kind = self.text, self._outer, kind_of(self.text)[0]
        if kind.detail <= Detail.LITTLE and text is not outer and (around := kind_of(outer)[0]).detail > Detail.LITTLE:
            kind = around
        if kind.detail < Detail.WHY and (_HEALTH_CHECK.search(text) or (kind is OTHER and _SEE_ELSEWHERE.search(text))):
            return NO_REASON
        # After its retries, Ansible shows only that the wait failed, and not the reason.
        return NO_REASON if kind.detail <= Detail.LITTLE and outer.endswith(_RETRIED) else kind

    @cached_property
    def _root_and_operation(self) -> tuple[str, str]:
        text, kind = self.text, self._kind_by_words
        return _layers(text, kind_of(text)[1] if kind.detail and kind is not OTHER else len(text))


def parse_error(entry: Sequence[str], level: str = "") -> Error:
    """`entry` is one line, or an error with its trace. `level` is for a message that has none of its own."""
    first = f"fatal: [a host]: FAILED! => {entry[0].lstrip()}" if _TASK_RESULT.match(entry[0]) else entry[0]
    head = parse_line(first[: 16 * _LONGEST])
    if event := "Warning" in head.message and _LOGGED_EVENT.search(head.message):
        head = head._replace(level="error", message=event["message"])
    parts = [(0, part) for part in _inner_lines(head.message)]
    for number, line in enumerate(entry[1:], start=1):
        text = parse_line(line[:_LONGEST]).message
        if _is_folded(parts[-1][1], text):
            parts[-1] = parts[-1][0], f"{parts[-1][1]} {text.strip()}".replace("''", "'")
        else:
            parts += ((number, part) for part in _inner_lines(text))
    return Error(first, head, level, parts)


def _weight_by_words(level: str, whole: str, kind: ErrorKind) -> Weight:
    if level:
        mentions = kind.detail >= Detail.WHERE or (level == "warning" and _SAYS_ERROR.search(whole))
        return Weight.MENTION if mentions else Weight.NONE
    plain = kind.detail >= Detail.WHERE and any(phrase.lower() in whole.lower() for phrase in phrases_of(kind))
    if plain or _SAYS_ERROR.search(whole):
        return Weight.ERROR
    return (
        Weight.MENTION
        if kind.detail >= Detail.WHERE or _SOUNDS_WRONG.search(_NONE_FAILED.sub("", whole))
        else Weight.NONE
    )


def _inner_lines(message: str) -> Iterator[str]:
    """Ansible, JSON and logfmt put another program's whole output on one line."""
    if task := _ANSIBLE.search(message):
        fields = dict(_TASK_FIELD.findall(task["result"]))
        command = fields.get("cmd", "the task").replace('", "', " ").strip('[]"')
        outcome = _RETRIED if '"attempts"' in task["result"] else "failed"
        output = (fields.get(key, "").strip('"') for key in ("msg", "stdout", "module_stderr", "stderr"))
        message = "\n".join((f"fatal: [{task['host']}]: {command} {outcome}", *output))
    lines = unescaped(message.encode(errors="replace")).replace("\\r", "").replace("\\t", " ").replace("\\n", "\n")
    found = [line.strip()[:_LONGEST] for line in lines.split("\n") if line.strip() and not is_filler(line, line)]
    yield from (found[:20] + found[20:][-20:]) or [message.strip()[:_LONGEST]]


def _is_folded(above: str, line: str) -> bool:
    """YAML folds a long value onto indented lines, which are no keys themselves."""
    open_quote = bool(re.match(r"[\w -]+: ['\"]", above)) and above[-1] not in "'\""
    return bool(_YAML_KEY.match(above)) and (
        open_quote
        or (
            above[0].islower() and not re.search(r"[:|>-]$", above) and ":" not in line[:30] and not _FINAL.match(above)
        )
    )


def _root_line(parts: Sequence[tuple[int, str]]) -> tuple[int, str]:
    if len(parts) == 1:
        return parts[0]
    if causes := [part for part in parts if _NESTED.match(part[1]) and len(part[1]) > 12]:
        return causes[-1]
    if any(text.startswith("Traceback (most") for _, text in parts):
        # Python prints the cause first. The lines between are source code.
        raised = [
            part for part in parts if re.match(r"[\w.]*[A-Za-z](?:Error|Exception|\.[A-Za-z]\w+)(?:: |$)", part[1])
        ]
        return max(
            raised or parts[-1:],
            key=lambda part: (_detail(part[1]) >= Detail.WHERE, part is raised[-1] if raised else 0),
        )
    return max(parts, key=lambda part: (_detail(part[1]), -part[0]))


def _detail(text: str) -> float:
    kind = kind_of(text)[0]
    if kind is not OTHER:
        return min(kind.detail, Detail.WHY) + 0.5 * bool(_SAYS_ERROR.search(text) or _FINAL.match(text))
    if text.startswith(("fatal: [", "failed: [")):
        return -2
    return 0.9 if _SAYS_ERROR.search(text) else -1


def _layers(text: str, root_at: int) -> tuple[str, str]:
    """The root, which begins no later than `root_at`, and the outermost operation."""
    if field := _ERROR_FIELD.search(text):
        before = text[: field.start()].partition("{")[0].strip(' "\t')
        text = f"{before}: {field[1] or field[2]}"
        root_at = kind_of(text)[1] if root_at < len(field.string) else len(text)
    elif root_at < len(trimmed := _FIELDS.sub("", text[:600])) or root_at >= len(text):
        text = trimmed if trimmed and len(text) <= 600 else text
    text = _EXIT.sub("", text) or text
    starts = [0, *(found.end() for found in _LAYER.finditer(text) if found.end() < len(text))]
    index = max(number for number, start in enumerate(starts) if start <= root_at)
    while index and len(text[starts[index] :].split()) < 2:
        index -= 1
    outer = (_LAYER.split(text[start:])[0].strip(' "') for start in starts[:index])
    return _unquoted(text[starts[index] :]), next((layer for layer in outer if not _WRAPPING.fullmatch(layer)), "")


def _unquoted(text: str) -> str:
    """Removes the quotes around a text, but not a quote whose partner is inside the text."""
    inner = text.strip(" \"'")
    start = text.find(inner)
    before, after = text[:start][-1:], text[start + len(inner) :][:1]
    if after.strip() and re.search(rf"(?<!\w){after}[^{after}\s][^{after}]*$", inner):
        inner += after
    if before.strip() and re.match(rf"[^{before}]*[^{before}\s]{before}(?!\w)", inner) and inner.count(before) % 2:
        inner = before + inner
    return inner

"""Removes the prefix that a tool put before every line: a CI system's time, a pod's name, a host or a line number.

No code is specific to a tool. If a command, a table or a log line starts in the middle of a line, the text before it is
a candidate. A candidate is a prefix if the neighbouring lines start with text of the same shape.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from bundle.ingest.text.commands import find_command
from bundle.ingest.text.log_sources import POD_NAME, source_of_prefix
from bundle.ingest.text.structure import has_structure
from bundle.model import LogSource
from bundle.model.lines import parse_line
from bundle.model.timestamps import read_stamp

_LONGEST_PREFIX = 300
_MOST_LAYERS = 3
_MOST_WORDS = 4
#: A wrapped line, or a message from the tool itself, has no prefix. This many such lines may occur in a row.
_MOST_UNPREFIXED_LINES = 3
_SAMPLED = 200

_OUTPUT_STARTS = (
    r"\$ \w|\[?[\w.-]+@[\w.-]+[: ][^#$]{0,80}[#$] \w|[+#] kubectl |NAME(?:SPACE)?  +[A-Z]|LAST SEEN  |Name:  |Events:$"
    r"|Type  +Reason  +Age|apiVersion: \w|\"apiVersion\": \"|Loaded: |Filesystem +[A-Z1]|##\["
    r"|(?:Normal|Warning)  +[A-Z]|CONTAINER  +IMAGE|TASK \[|(?:ok|changed|fatal|failed): \[[\w.-]+[\] ]"
)
_LOG_STARTS = (
    r"[IWEF]\d{4} \d\d:|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:"
    r"|\[?(?:[A-Z][a-z]{2} )?(?:[^\W\d]{3,4}\.?|\d\d?[月월]) [ \d]\d \d\d:\d\d:"
    r"|\[ *\d+\.\d{6}\]|(?:time|level|ts)=|\{\"(?:level|ts|time|@?timestamp|severity|msg|log)\":|[A-Z]{4}\[\d{4}[]-]"
    rf"|(?:[\w.-]+: )?(?:kern|user|daemon): +[a-z]+: \[|\[(?:pod/|{POD_NAME}[ \]])"
)
_START = re.compile(rf"(?<![^\s:|\]>)])(?:({_OUTPUT_STARTS})|{_LOG_STARTS})")
_TIME = r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_NAME = r"[a-z][a-z0-9-]*"
# These prefixes name their source so clearly that the text after them needs no time or other sign of a log line.
_PLAIN_PREFIX = re.compile(
    rf"(?:{_TIME}\s)?(?:\[(?:pod/[\w.-]+|(?:{_NAME}[ /])?{POD_NAME})(?:[ /]{_NAME})?\]:? "
    rf"|(?:{_NAME} (?={POD_NAME}))?{POD_NAME} (?!(?:is|was|has|and|in|on|are|keeps|to|from|with|not) )"
    rf"{_NAME} (?!\d+/\d+ |\S+$)"
    rf"|{_NAME}/{POD_NAME}(?:\[{_NAME}\])?: |[a-z][\w.-]* +\| (?!.* \| )|\{{(?:\w+=\"[^\"]*\",? ?)+\}} +"
    r"|[\w./-]+\.log:(?:\d+:)?)|\[\d\d:\d\d:\d\d\] |\d\d:\d\d:\d\d +(?=\D)"
)
_TOKEN = re.compile(rf"(?P<time>{_TIME}|\d[\d:.]*(?![\w-]))|(?P<labels>\{{.*\}})|(?P<word>\w[\w.-]*)|(?P<space>\s+)|.")
_COMMENT = re.compile(r"#(?= |$)")
_PRECISE_END = re.compile(r"  \d{4}-\d\d-\d\dT[\d:]{8}\.\d+Z$")
_COMPOSE = re.compile(r"[\w.-]+ +\|(?: \d\S+)?")
_ANY_TIME = re.compile(_TIME)
_COLUMNS = re.compile(r"[^\s|:\]]  +[^\s|\[]")
_HEADER = re.compile(r"\s*[A-Z][A-Z()%-]+(?:\s+[A-Z(][A-Z()%/-]*)+")
_LEVEL = re.compile(r"(?i:\b(?:trace|debug|info|notice|warn|warning|error|fatal|normal)\b)(?![.-])")


class Stripped(NamedTuple):
    """`sources` maps a line's index to the source in its prefix. `shapes` has the removed patterns of each layer."""

    lines: list[str]
    sources: dict[int, LogSource]
    shapes: list[set[re.Pattern[str]]]


class _Candidate(NamedTuple):
    shape: re.Pattern[str]
    #: The number of consecutive lines that must have this prefix.
    min_lines: int


def without_prefixes(lines: Sequence[str], layers: int = _MOST_LAYERS) -> Stripped:
    """Removes up to `layers` prefixes. A time in a prefix stays if the log line has no other reliable time."""
    stripped = Stripped(list(lines), {}, [])
    if _is_commented_output(lines):
        stripped = Stripped([line[2:] if _COMMENT.match(line) else line for line in lines], {}, [{_COMMENT}])
    while len(stripped.shapes) < layers and (shapes := _strip_layer(stripped)):
        stripped.shapes.append(shapes)
    return stripped


def _is_commented_output(lines: Sequence[str]) -> bool:
    """Test runners such as bats print output as comments. A configuration file's comments have no prompt or time."""
    comments = [line[2:_LONGEST_PREFIX] for line in lines if _COMMENT.match(line)]
    if len(comments) < 3 or 4 * len(comments) < 3 * sum(map(bool, lines)):
        return False
    return any(parse_line(text).time or ((command := find_command(text)) and command.prompted) for text in comments)


def _strip_layer(stripped: Stripped) -> set[re.Pattern[str]]:
    lines, shapes = stripped.lines, set()
    checked_until: dict[re.Pattern[str], int] = {}
    index = done = 0
    while index < len(lines):
        for shape, min_lines in _candidates(lines[index]):
            if index < checked_until.get(shape, 0):
                continue
            run = _run_around(lines, index, shape, done)
            checked_until[shape] = run[-1] + 1
            if _consecutive_lines(lines, run) >= min_lines and _strip_run(stripped, run, shape):
                shapes.add(shape)
                index, done = run[-1], run[-1] + 1
                break
        index += 1
    return shapes


def _candidates(line: str) -> Iterator[_Candidate]:
    head = line[: 2 * _LONGEST_PREFIX]
    indent = len(head) - len(head.lstrip())
    starts = list(_START.finditer(head, 0, _LONGEST_PREFIX))
    later = [start for start in starts if start.start() > indent][:2]
    plain = _PLAIN_PREFIX.match(head)
    if not (later or plain) or _is_host_log_line(head):
        return
    is_log_line = len(later) < len(starts) and starts[0].start() <= indent
    if is_log_line and starts[0][1]:
        return
    for start in later:
        prefix = head[: start.start()].rstrip()
        if _may_be_prefix(prefix, head[start.start() :], before_output=bool(start[1]), is_log_line=is_log_line):
            if plain and plain.end() < len(prefix):
                break
            yield _Candidate(_shape_of(prefix), 1 if plain or (is_log_line and not start[1]) else 2)
    if plain:
        yield _Candidate(_shape_of(plain[0].rstrip()), 1 if "[pod/" in plain[0] or "{" in plain[0] else 2)


def _is_host_log_line(text: str) -> bool:
    """Whether a text is a host's log line with no prefix. In `14:node-c: kern: ...`, `14:` is a prefix."""
    line = parse_line(text)
    return bool(line.program) and line.host.count(":") != 1


def _may_be_prefix(prefix: str, rest: str, *, before_output: bool, is_log_line: bool) -> bool:
    # `gh run view --log` puts the job and the step before the time, with tabs that a terminal turns into spaces.
    untimed = _ANY_TIME.sub("", re.sub(r"  +", "\t", prefix) if _PRECISE_END.search(prefix) else prefix)
    if not re.search(r"[\w|]", prefix) or _COLUMNS.search(untimed.replace("\t", "")):
        return False
    words = [word for word in untimed.rpartition("\t")[2].split() if re.fullmatch(r"[^\W\d]+[:,]?", word)]
    if before_output:
        # An event's type, or the word `Name:`, can also be in the middle of a table row or a description.
        is_a_cell = rest.startswith(("Normal", "Warning", "Name:", "NAME")) and re.fullmatch(
            r"(?:[a-z\d-]+ +)?(?:[\dydhms]+[ydhms]|<\w+>)(?: \(.*\))?|[A-Za-z ]+", untimed.strip()
        )
        return len(words) <= _MOST_WORDS and not is_a_cell
    line = parse_line(rest)
    if not line.host and (_LEVEL.search(untimed) or re.search(r'[="]', re.sub(r"\{.*\}", "", untimed))):
        return False
    # Words between a log line's time and a second time are the line's message, unless they look like a source.
    names_a_source = line.host or prefix.endswith("|") or re.search(POD_NAME, untimed)
    if len(words) > (_MOST_WORDS if names_a_source or not is_log_line else read_stamp(prefix)[1] == len(prefix)):
        return False
    is_a_row = not (line.level or line.program) and len(re.findall(r"  +|\t", rest[read_stamp(rest)[1] - 1 :])) > 1
    return bool(line.level or line.program or " " in line.message) and not is_a_row


def _shape_of(prefix: str) -> re.Pattern[str]:
    return _shape_pattern(
        re.sub(r"(?<![a-z-])\d+|(?<=\d\d\d\d-)\d\d-\d\d", lambda found: re.sub(r"\d", "0", found[0]), prefix)
    )


@lru_cache(maxsize=256)
def _shape_pattern(prefix: str) -> re.Pattern[str]:
    """A pattern for prefixes of this shape.

    Numbers may differ. Names may differ if the shape is unlike ordinary text.
    """
    distinctive = re.search(rf"{POD_NAME}|[|\[]", prefix)
    parts = []
    for token in _TOKEN.finditer(prefix.lstrip()):
        text = token[0]
        if token["labels"]:
            parts.append(r"\{[^{}\n]*\}")
        elif token["space"]:
            parts.append(r"[ \t]+")
        elif token["word"] and re.fullmatch(POD_NAME, text) and not re.search(r"[|\[]", prefix):
            parts.append(r"[a-z0-9][a-z0-9.]*-[a-z0-9.-]+")
        elif token["word"] and text.islower() and text != "pod" and distinctive:
            parts.append(r"[a-z0-9][\w.-]*")
        elif token["word"] and text.islower() and not text.isalpha():
            parts.append(r"[a-z]*[\d._-][\w.-]*")
        else:
            digits = re.sub(r"\d+", r"\\d+", re.escape(text))
            parts.append(re.sub(r"(?<=:\\d\+)(?:\\\.|,)\\d\+", r"(?:[.,]\\d+)?", digits))
    end = "" if prefix.endswith(":") else r"(?=\s|$)"
    return re.compile(" *" * (prefix[0] == " " or prefix.isdigit()) + "".join(parts) + end)


def _run_around(lines: Sequence[str], index: int, shape: re.Pattern[str], first: int) -> list[int]:
    def along(indexes: range) -> Iterator[int]:
        without = 0
        for other in indexes:
            if shape.match(lines[other]):
                without = 0
                yield other
            elif lines[other] and ((without := without + 1) > _MOST_UNPREFIXED_LINES or find_command(lines[other])):
                return

    return [*reversed(list(along(range(index - 1, first - 1, -1)))), index, *along(range(index + 1, len(lines)))]


def _consecutive_lines(lines: Sequence[str], run: list[int]) -> int:
    """The number of consecutive lines in a run, counted only up to 2 because no caller needs more."""
    if any(_HEADER.fullmatch(line) for line in lines[max(run[0] - 1, 0) : run[0]]):
        return 0  # These are a table's rows.
    return 1 + any(not any(lines[above + 1 : below]) for above, below in pairwise(run))


def _strip_run(stripped: Stripped, run: list[int], shape: re.Pattern[str]) -> bool:
    """Removes the prefix from a run of lines, and returns whether any line changed."""
    lines = stripped.lines
    prefixes = {index: found[0] for index in run if (found := shape.match(lines[index]))}
    rests = {index: lines[index][len(prefix) :] for index, prefix in prefixes.items()}
    gap = min((len(rest) - len(rest.lstrip()) for rest in rests.values() if rest), default=0)
    rests = {index: rest[gap:] for index, rest in rests.items()}
    above = find_command(lines[run[0] - 1]) if run[0] else None
    is_log = bool(above and "logs" in above.words[:2])
    is_transcript = not is_log and has_structure("\n".join(rests.values()).encode(errors="replace"))
    keeps_time = is_log or not (is_transcript or _have_their_own_times(prefixes, rests))
    sources = {index: source_of_prefix(_ANY_TIME.sub("", prefix)) for index, prefix in prefixes.items()}
    # A plain name that is the same on all lines may be the name of a CI job or step.
    names_differ = len(set(sources.values())) > 1
    changed = False
    for index, prefix in prefixes.items():
        time = _ANY_TIME.search(prefix) if keeps_time else None
        if time and not _ANY_TIME.sub("", prefix).strip(" []:"):
            continue
        lines[index], changed = f"{time[0]} {rests[index]}" if time and rests[index] else rests[index], True
        source = sources[index]
        if source and is_transcript:
            source = LogSource("unknown", source.node) if source.node else None
        if source and (names_differ or not source.app or _COMPOSE.fullmatch(prefix)):
            stripped.sources[index] = source
    return changed


def _have_their_own_times(prefixes: dict[int, str], rests: dict[int, str]) -> bool:
    """Whether the lines were written at another time or on another host than their prefixes."""
    agree = differ = 0
    for index in list(rests)[:: len(rests) // _SAMPLED + 1]:
        own = parse_line(rests[index][:_LONGEST_PREFIX])
        if own.program:
            return True
        time = _ANY_TIME.search(prefixes[index])
        if own.time is not None and time and (outer := read_stamp(time[0])[0].time()):
            # Zones differ by whole quarters of an hour.
            is_near = abs((outer - own.time + 450) % 900 - 450) < 5
            agree, differ = agree + is_near, differ + (not is_near)
    return differ > agree

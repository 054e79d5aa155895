"""Searches a block of text for all rules' patterns at once.

hyperscan first finds the lines that hold a pattern's plain text. A regex is run only on those lines, so rule writers
can use all of Python's `re`. Lines that differ only in numbers and ids are handled as a group.
"""

import copy
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, partial

import hyperscan
import msgspec

from analyzers.catalog.cache import kept_database
from analyzers.catalog.error_kinds import KINDS, phrases_of
from analyzers.catalog.literals import Literals
from analyzers.catalog.rarity import with_rare_end
from analyzers.catalog.rule import Rule
from analyzers.catalog.specificity import most_specific

# How much of a long line a regex sees on each side of the literal. It bounds backtracking.
_REACH = 3000
_ID_BYTES = b"0123456789abcdef"
_CACHED_FROM = 1000  # Fewer literals compile faster than the cache is read.
# One literal this short makes hyperscan's first filter test every byte, which gives fewer false candidates.
_TWO_BYTES = "\x01\x02"
_BEFORE_QUOTE = re.compile(r"\\\\*+(?=[\"'])")
_JSON_ESCAPE = re.compile(r"\\+(?:[\"']|u00(?:3[ce]|2[267]))")
# What the kubelet, the runtime and `kubectl logs --prefix` put before a program's own line, or a paste's indentation.
_ENVELOPE = re.compile(r"\s*+(?:\[pod/\S+\] )?(?:\d{4}-\d\d-\d\dT\S+ (?:std(?:out|err) [FP] )?)?")
_DOCKER_START, _DOCKER_END = '{"log":"', '\\n","stream":'
# Programs mark an error line with one of these. The `read` stage then parses one line of each template.
_ERROR_MARKS = (
    *("ERRO", "EROR", " ERR ", "FATA", "CRITICAL", "SEVERE", "PANIC", "FAILED!", "UNREACHABLE!", "Exception"),
    *(
        "panic:",
        "+ exit ",
        "Exiting due to",
        "panicked at",
        "Error:",
        "error:",
        "fatal:",
        "fail: ",
        "\terror\t",
        "level=error",
        "level=fatal",
    ),
    *('"error",', '"error"}', '"fatal"', "[error]", "[emerg]", "[crit]", "[alert]", " E | ", " C | "),
    *(f"{before}{level}{month:02}" for before in " \n" for level in "EF" for month in range(1, 13)),
)
# klog's error mark on the first line of a block, which has no line feed before it.
_KLOG_ERROR = re.compile(rb"[EF](?:0[1-9]|1[0-2])")


class Pattern(msgspec.Struct, eq=False, dict=True):
    number: int
    rule: Rule
    text: str
    literals: Literals
    #: The pattern shows that the rule's fault has ended, or belongs to a notice. It does not show a fault.
    recovery: bool

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.text)

    @cached_property
    def _anchored(self) -> bool:
        return "^" in self.text.replace("[^", "")

    def search(self, line: str) -> re.Match[str] | None:
        """Looking for the other literals first is faster than most regexes, and compiles nothing."""
        _, also, any_case = self.literals
        text = line.lower() if any_case else line
        for literals in also:
            for literal in literals:
                if literal in text:
                    break
            else:
                return None
        return self._search(line)

    def search_each(self, lines: Sequence[str]) -> list[re.Match[str] | None]:
        return list(map(self._search if self._anchored else self.regex.search, lines))

    def may_match_shape(self, shape: bytes) -> bool:
        """False if the pattern matches no line of this shape, whatever the line's numbers and ids are."""
        if self.literals.any_case:
            shape = shape_of(shape.lower())
        return all(any(literal in shape for literal in literals) for literals in self._shapes_of_literals)

    @cached_property
    def _shapes_of_literals(self) -> list[list[bytes]]:
        return [[shape_of(literal.encode()) for literal in literals] for literals in self.literals.also]

    def _search(self, line: str) -> re.Match[str] | None:
        found = self.regex.search(line)
        if found is None and self._anchored and (envelope := _ENVELOPE.match(line)) and envelope[0]:
            return self.regex.search(line[envelope.end() :])
        return found


Matches = list[tuple[Pattern, re.Match[str]]]
#: A line's start and end, and the patterns that it matches with their captures. No pattern means an unknown error.
LineResult = tuple[int, int, Matches]


class AlikeLines(msgspec.Struct, gc=False):
    """The lines of one text that have the same shape."""

    #: Each line, by the offset at which it starts.
    lines: dict[int, bytes] = {}
    #: The number of each literal that any of the lines holds, and the offset at which it first ends.
    literals: dict[int, int] = {}


class PatternSet:
    def __init__(self, rules: Iterable[Rule], literals: Mapping[str, Literals]) -> None:
        self.patterns: list[Pattern] = []
        users: dict[tuple[str, bool], list[Pattern]] = {(_TWO_BYTES, False): []}
        for rule in rules:
            for text in (*rule.patterns, *rule.recovered):
                pattern = Pattern(len(self.patterns), rule, text, literals[text], recovery=text in rule.recovered)
                self.patterns.append(pattern)
                for literal in pattern.literals.rarest:
                    users.setdefault((literal, pattern.literals.any_case), []).append(pattern)
        self._users = list(users.values())
        phrases = ((phrase, True) for kind in KINDS for phrase in phrases_of(kind))
        sought = [*users, *((mark, False) for mark in _ERROR_MARKS), *phrases]
        build = partial(_compiled, sought, len(users))
        self._database = (
            kept_database("literals", (sought, len(users)), build) if len(sought) >= _CACHED_FROM else build()
        )
        self._of_thread = threading.local()
        self._patterns_of = lru_cache(maxsize=4096)(self._patterns_of_literals)

    def without(self, rule_id: str) -> "PatternSet":
        fewer = copy.copy(self)
        fewer._users = [[pattern for pattern in users if pattern.rule.id != rule_id] for users in self._users]
        fewer._patterns_of = lru_cache(maxsize=4096)(fewer._patterns_of_literals)
        return fewer

    def search(self, data: bytes, source: str = "unknown") -> list[LineResult]:
        """Each line that matches a pattern or looks like an error, in order. A rule may apply to some sources only."""
        found = []
        for alike in self.candidates(data).values():
            marked, patterns = self.patterns_for(alike, source)
            for start, line in alike.lines.items():
                matches = self.matches_in(line, start, alike, patterns) if patterns else []
                if marked or matches:
                    found.append((start, start + len(line), most_specific(matches)))
        return sorted(found, key=lambda result: result[0])

    def candidates(self, data: bytes, marks: Iterable[int] = ()) -> Mapping[bytes | int, AlikeLines]:
        """The lines that hold a literal. `marks` are the end offsets of more words that mark a line as an error.

        The key of a group is the shape of its lines. A very long line is a group by itself.
        """
        groups: dict[bytes | int, AlikeLines] = defaultdict(AlikeLines)
        literals: dict[int, int] = {}
        start = stop = 0
        find, rfind = data.find, data.rfind

        # This runs for every literal that is found, and so decides the speed of a scan.
        def add(literal: int, _start: int, end: int, _flags: int = 0, _context: object = None) -> None:
            nonlocal literals, start, stop
            if not start < end <= stop:
                start, stop = rfind(b"\n", 0, end - 1) + 1, find(b"\n", end - 1)
                if stop < 0:
                    stop = len(data)
                line = data[start:stop]
                alike = groups[line.translate(None, _ID_BYTES) if stop - start <= 2 * _REACH else start]
                alike.lines[start] = line
                literals = alike.literals
            if literal not in literals:
                literals[literal] = end

        if (scratch := getattr(self._of_thread, "scratch", None)) is None:
            scratch = self._of_thread.scratch = hyperscan.Scratch(self._database)
        if first_mark := _KLOG_ERROR.match(data):
            add(len(self._users), 0, first_mark.end())
        self._database.scan(data, match_event_handler=add, scratch=scratch)
        for end in marks:
            add(len(self._users), 0, end)
        return groups

    def patterns_for(self, alike: AlikeLines, source: str) -> tuple[bool, list[Pattern]]:
        """Whether the lines are marked as errors, and the patterns whose rarest literal they hold."""
        return self._patterns_of(source, *alike.literals)

    def matches_in(self, line: bytes, start: int, alike: AlikeLines, patterns: Sequence[Pattern]) -> Matches:
        """The matches in one line of a group. In a very long line, a regex sees only the text around its literal."""
        if len(line) <= 2 * _REACH:
            text = unescaped(line)
            return [(pattern, match) for pattern in patterns if (match := pattern.search(text))]
        places: dict[Pattern, int] = {}
        for literal, end in alike.literals.items():
            for pattern in self._patterns_of("unknown", literal)[1]:
                places.setdefault(pattern, end - 1 - start)
        parts = (line[max(places[pattern] - _REACH, 0) : places[pattern] + _REACH] for pattern in patterns)
        found = zip(patterns, map(Pattern.search, patterns, map(unescaped, parts)), strict=True)
        return [(pattern, match) for pattern, match in found if match]

    def _patterns_of_literals(self, source: str, *literals: int) -> tuple[bool, list[Pattern]]:
        users = {
            pattern: None for literal in literals if literal < len(self._users) for pattern in self._users[literal]
        }
        return max(literals) >= len(self._users), [
            pattern
            for pattern in users
            if source == "unknown" or not pattern.rule.sources or source in pattern.rule.sources
        ]


def _compiled(literals: list[tuple[str, bool]], inexact: int) -> hyperscan.Database:
    """Each literal has a flag that makes it ignore case. The first `inexact` literals may be shortened."""
    texts = [with_rare_end(text) if number < inexact else text for number, (text, _) in enumerate(literals)]
    database = hyperscan.Database()
    database.compile(
        expressions=[text.encode() for text in texts],
        ids=list(range(len(literals))),
        flags=[hyperscan.HS_FLAG_CASELESS if any_case else 0 for _, any_case in literals],
        literal=True,
    )
    return database


def shape_of(line: bytes) -> bytes:
    """Lines have the same shape if they differ only in times, counters, addresses and hexadecimal ids."""
    return line.translate(None, _ID_BYTES)


def unescaped(raw: bytes) -> str:
    """A line with the quoting of JSON and logfmt undone, so that one pattern serves every log format."""
    line = raw.decode(errors="replace")
    if "\\" not in line:
        return line
    if line.startswith(_DOCKER_START):
        line = line[len(_DOCKER_START) :].partition(_DOCKER_END)[0]
    if "\\u" not in line:
        line = line.replace('\\"', '"')  # This is the usual escape, and `replace` is much faster than a regex.
        return _BEFORE_QUOTE.sub("", line) if "\\" in line else line
    return _JSON_ESCAPE.sub(lambda found: found[0][-1] if found[0][-1] in "\"'" else chr(int(found[0][-2:], 16)), line)

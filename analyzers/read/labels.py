"""Labels log lines with the rules that match them, or as unknown errors. Lines with equal labels are counted together.

Errors repeat, so the labels are remembered, and a rule's regex runs on few of the lines of a large log.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from analyzers.catalog.patterns import AlikeLines, Matches, Pattern, PatternSet, unescaped
from analyzers.catalog.platform import may_print, program_of
from analyzers.catalog.specificity import most_specific
from analyzers.read.tallies import Tally
from bundle.model import LogSource

_SEARCHED = 16_000  # Bytes of a line in which its pod and the host that it calls are looked for.
_SAMPLE = 40  # If this many lines of one shape all differ in more than their time, each has an id of its own.
# The host or HTTP status that makes two alike errors different faults. Each alternative starts with a plain
# character, which lets `re` skip all other places.
_CALLED = re.compile(
    rb"dial (?:tcp|udp) %(host)b|->%(host)b|:(?://%(host)b| ?%(code)b)|ECONN\w+ %(host)b"
    rb"| (?:(?:at|to) %(host)b| ?%(code)b)" % {b"host": rb"[\w.-]++:\d{2,5}\b", b"code": rb"[45]\d\d[ ,]"}
)
_CLOCK = re.compile(rb":\d\d:\d\d(?:[.,]\d+)?(?![\d:])")
_WRITER = re.compile(rb" (\S++ [\w@.()/-]++)(?:\[\d+\])?: ")
_TAG = re.compile(rb"(?:\d\d:\d\d\S* [\w.-]+ |^)([\w@./-]+)\[\d+\]: |\d\d:\d\d\S* [\w.-]+ (kernel): ")
# The kubelet also names a pod as name_namespace(uid).
_POD_IN_FULL = re.compile(rb'(?: pod |\(|for )\\?"?([a-z0-9.-]+)_([a-z0-9-]+)\(')
_POD = re.compile(rb'pod=\\?"?([a-z0-9-]+/[a-z0-9.-]+)')


class Labels(msgspec.Struct, eq=False, gc=False):
    """The labels of a line. Lines of one shape share them if their captures, writer, pod and called host are equal."""

    line: bytes
    #: The host and the program, for a line of a node.
    writer: bytes
    #: The pod that a node's program wrote about, as `namespace/name`.
    pod: str
    #: The number of each pattern that matches, with its captures.
    matched: list[tuple[int, tuple[tuple[str, str], ...]]]
    #: The line is an error that no rule matches.
    unknown: bool
    #: For an unknown error, the host that it calls or the HTTP status that it got.
    called: bytes
    #: The time is one of the captures, so the line's labels cannot be remembered without its time.
    captures_time: bool
    #: The tallies in which such lines are counted. `LineCounter` fills this in.
    tallies: list[Tally] = []


class _Shape(msgspec.Struct, gc=False):
    """What was learnt about the lines of one shape."""

    patterns: list[Pattern]
    by_details: dict[Hashable, Labels] = {}
    #: By the line without its times. None if that is not worth doing, or would give wrong labels.
    by_text: dict[bytes, Labels] | None = {}
    lines: int = 0


def source_class(source: LogSource) -> str:
    """The name of this kind of log in a rule's `sources`."""
    return {"container": "container", "unit": "node", "kernel": "node", "journal": "node"}.get(source.kind, "unknown")


def tag_of(line: bytes) -> str:
    """The program in the prefix of a journal line."""
    tag = _TAG.search(line, 0, 160)
    return program_of((tag[1] or tag[2]).decode().rpartition("/")[2]) if tag else ""


class Labeller:
    """Labels the lines of one log. Its memory grows with the lines that it is given, so use one for a few pages."""

    def __init__(self, patterns: PatternSet, source: LogSource, program: str) -> None:
        self.patterns, self._source, self._program = patterns, source_class(source), program
        self._seen: set[bytes | int] = set()
        self._shapes: dict[Hashable, _Shape] = {}

    def label(self, key: bytes | int, alike: AlikeLines) -> Iterable[tuple[Labels, list[int]]]:
        """Each set of labels in a group of `PatternSet.candidates`, with the offsets of the lines that have it."""
        marked, patterns = self.patterns.patterns_for(alike, self._source)
        # A shape that occurs once is not worth remembering.
        is_new = not patterns or key not in self._seen
        if patterns:
            self._seen.add(key)
        if isinstance(key, int) or (is_new and len(alike.lines) == 1):
            [(start, line)] = alike.lines.items()
            matches = self.patterns.matches_in(line, start, alike, patterns) if patterns else []
            return [(self._labels(line, matches, marked=marked), [start])] if marked or matches else ()
        if (shape := self._shapes.get(known := (key, *alike.literals))) is None:
            shape = self._shapes[known] = _Shape([pattern for pattern in patterns if pattern.may_match_shape(key)])
            if not shape.patterns and self._source == "container":
                shape.by_text = None  # Removing the times would take longer than labelling the lines.
        if not shape.patterns and not marked:
            return ()
        starts: dict[Labels, list[int]] = {}
        for labels, start in zip(self._each(shape, [*alike.lines.values()], marked=marked), alike.lines, strict=True):
            if labels in starts:
                starts[labels].append(start)
            else:
                starts[labels] = [start]
        return starts.items()

    def _each(self, shape: _Shape, lines: list[bytes], *, marked: bool) -> Iterable[Labels]:
        """Most errors repeat exactly, except for their time. Only a line that is new in this sense is searched."""
        if (by_text := shape.by_text) is None:
            return self._search(shape, lines, marked=marked)
        texts = _CLOCK.sub(b"", b"\n".join(lines)).split(b"\n")
        if new := {text: line for text, line in zip(texts, lines, strict=True) if text not in by_text}:
            found = list(self._search(shape, [*new.values()], marked=marked))
            if any(labels.captures_time for labels in found):
                shape.by_text = None
                return self._search(shape, lines, marked=marked)
            by_text.update(zip(new, found, strict=True))
        shape.lines += len(lines)
        if shape.lines == len(by_text) >= _SAMPLE:
            shape.by_text = None
        return map(by_text.__getitem__, texts)

    def _search(self, shape: _Shape, lines: Sequence[bytes], *, marked: bool) -> Iterator[Labels]:
        """Each regex runs over all the lines in one `map`, which is much faster than a loop over the lines."""
        texts = list(map(unescaped, lines)) if shape.patterns else []
        columns = [(pattern, pattern.search_each(texts)) for pattern in shape.patterns]
        details: list[Iterable[Hashable]] = [[match and match.groups() for match in found] for _, found in columns]
        if self._source != "container":
            details.append(map(_writer_and_pod, lines))
            if not self._program and any(pattern.rule.program for pattern in shape.patterns):
                details.append(map(tag_of, lines))
        known = shape.by_details
        for number, key in enumerate(zip(*details, strict=True) if details else [()] * len(lines)):
            line = lines[number]
            if (labels := known.get(key)) is None:
                matches = [(pattern, match) for pattern, found in columns if (match := found[number])]
                labels = known[key] = self._labels(line, matches, marked=marked)
            elif labels.unknown and (called := _called_in(line)) != labels.called:
                if (key, called) not in known:
                    known[key, called] = replace(labels, line=line, called=called, tallies=[])
                labels = known[key, called]
            yield labels

    def _labels(self, line: bytes, matches: Matches, *, marked: bool) -> Labels:
        writer, pod = (b"", "") if self._source == "container" else _writer_and_pod(line[:_SEARCHED])
        matched, captures_time = [], False
        for pattern, match in most_specific(self._printable(matches, line)) if matches else ():
            captures = tuple([capture for capture in match.groupdict().items() if capture[1]])
            matched.append((pattern.number, captures))
            captures_time = captures_time or any(_CLOCK.search(value.encode()) for _, value in captures)
            marked = marked and pattern.recovery
        return Labels(line, writer, pod, matched, marked, _called_in(line) if marked else b"", captures_time)

    def _printable(self, matches: Matches, line: bytes) -> Matches:
        """The matches of the rules that apply to the program that wrote the line."""
        if not any(pattern.rule.program for pattern, _ in matches):
            return matches
        program = self._program if self._source == "container" else self._program or tag_of(line)
        return [found for found in matches if may_print(program, found[0].rule.program, self._source)]


def _called_in(line: bytes) -> bytes:
    called = _CALLED.search(line, 20, _SEARCHED)
    return called[0] if called else b""


def _writer_and_pod(line: bytes) -> tuple[bytes, str]:
    writer = _WRITER.search(line, 0, 160)
    pod = _POD.search(line) if b"pod=" in line else None
    in_full = _POD_IN_FULL.search(line) if not pod and b"_" in line else None
    name = pod[1] if pod else b"/".join(in_full.group(2, 1)) if in_full else b""
    return writer[1] if writer else b"", name.decode()

"""The state of one pasted text while it is read: its lines, the current command, and the results so far."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bundle.ingest.text.ansible import extract_ansible_output
from bundle.ingest.text.cleaning import clean_lines, indexes_to_read, without_bullets
from bundle.ingest.text.commands import NO_COMMAND, Command, find_command
from bundle.ingest.text.prefixes import without_prefixes
from bundle.ingest.text.unnamed_fragments import UnnamedFragments
from bundle.model import Block, BundleBuilder, Fact, Listing, LogSource, Object, Origin, Passage, Pod, Ref, Sighting
from bundle.model.logs import BLOCK_SIZE
from bundle.redact.pasted_text import conceal

TEXT = LogSource("text")


class Anchor(NamedTuple):
    """Maps the text's line at `offset` to its line number in the file. Later lines count on, up to the next anchor."""

    offset: int
    line: int
    origin: Origin | None = None


class Paste:
    """Lines are addressed by index, from 0; a range's `end` is the index after its last line."""

    def __init__(
        self,
        builder: BundleBuilder,
        path: str,
        text: str,
        anchors: Sequence[Anchor],
        source: LogSource | None,
        named: Mapping[int, LogSource] | None = None,
        *,
        saved_by_tool: bool = False,
    ) -> None:
        """`named` maps a line's offset to the writer that an export names for that line."""
        self.builder, self.path, self._anchors = builder, path, anchors
        #: Whether a tool saved the text, so that nobody trimmed or wrapped it.
        self.saved_by_tool = saved_by_tool
        pasted, in_code, fences, self._folded = clean_lines(text, unfold=not saved_by_tool)
        pasted, sources = (pasted, {}) if saved_by_tool else without_prefixes(pasted)[:2]
        pasted = without_bullets(pasted) if "* ==> " in text else pasted
        sources = {**(named or {}), **sources}
        joined = {offset + piece for offset, pieces in self._folded.items() for piece in range(1, len(pieces))}
        offsets = indexes_to_read(pasted, joined)
        self.lines = [pasted[offset] for offset in offsets]
        #: The offset in the text of each of `lines`. Several lines may have the same offset.
        self._offsets = offsets
        if "=>" in text or '_lines": [' in text:
            unpacked = list(extract_ansible_output(self.lines))
            self.lines, self._offsets = [line for _, line in unpacked], [offsets[index] for index, _ in unpacked]
        self.in_code = [in_code[offset] for offset in self._offsets]
        self.fences = {bisect_left(self._offsets, offset) for offset in fences}
        #: The writer that each line's prefix or record names.
        self.named = {index: sources[offset] for index, offset in enumerate(self._offsets) if offset in sources}
        #: The host that the current line's prefix names.
        self.named_host = ""
        #: The writer that the file's path implies.
        self.source = source
        self.command: Command = NO_COMMAND
        #: The lines to scan for errors, by source and by the number of the command output.
        self.kept: dict[tuple[LogSource, int], list[int]] = {}
        #: The listings of `get` commands with no output. They count only if the paste is a complete transcript.
        self.empty_output_listings: list[Listing] = []
        self.listed_tables = 0
        self.unnamed = UnnamedFragments()
        self.described: set[Ref] = set()
        self._facts: set[Fact] = set()
        self._passage: Passage | None = None

    def conceal_secrets(self) -> None:
        """Masks secrets. Call this before reading, because reading joins, regroups and drops lines."""
        self.lines = conceal(self.lines, self.builder.concealed)

    @property
    def node(self) -> str:
        """The host on which the current command ran, if the path, the prompt or a prefix names it."""
        return (self.source.node if self.source else "") or self.command.host or self.named_host

    def line(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def ends_block(self, index: int) -> bool:
        """Whether this line ends the output above it: a command, a code fence, or the end of the text."""
        return index >= len(self.lines) or index in self.fences or find_command(self.lines[index]) is not None

    def next_nonblank(self, index: int) -> int:
        """The index of the first line from `index` on that is not blank, or that is a code fence."""
        while index < len(self.lines) and not self.lines[index] and index not in self.fences:
            index += 1
        return index

    def sighting(self, start: int, end: int | None = None) -> Sighting:
        line, origin = self._place(start)
        return Sighting(self.path, line, "\n".join(self.lines_with_gaps(start, end or start + 1)), origin)

    def lines_with_gaps(self, start: int, end: int) -> list[str]:
        """The lines from `start` to `end`, with a blank line for each dropped line, so that the numbers stay right."""
        lines = [self.lines[start]]
        for index in range(start + 1, end):
            lines += [""] * (self._offsets[index] - self._offsets[index - 1] - 1)
            lines.append(self.lines[index])
        return lines

    def _place(self, index: int) -> tuple[int, Origin | None]:
        offset = self._offsets[index]
        anchor = self._anchors[bisect_right(self._anchors, offset, key=lambda anchor: anchor.offset) - 1]
        below, origin = offset - anchor.offset, anchor.origin
        return anchor.line + below, origin and Origin(origin.path, origin.line + below)

    def add_object(
        self,
        fields: Mapping[str, Any],
        sighting: Sighting,
        kind: str,
        group: str,
        shown: Mapping[str, str],
        *,
        low_priority: bool = False,
    ) -> bool:
        """Adds a partial object, and returns whether the fields had the shape of an object.

        Any other sighting overrides a `low_priority` sighting.
        """
        try:
            item = Object.parse(fields, sighting, kind=kind, group=group, partial=True, shown=shown)
        except ValueError:
            return False
        if isinstance(item, Pod) and not item.name:
            self.unnamed.pods.append(item)
            return True
        if isinstance(item, Pod) and "READY" in shown:
            self.unnamed.named[item.ref] = item
        self.builder.add_object(item, low_priority=low_priority)
        return True

    def add_fact(self, fact: Fact) -> None:
        """Adds a fact, unless the same output was already pasted."""
        without_position = replace(fact, sighting=fact.sighting._replace(line=0, origin=None))
        if without_position not in self._facts:
            self._facts.add(without_position)
            self.builder.facts.append(fact)

    def keep(self, index: int, source: LogSource = TEXT, output_number: int = 0) -> None:
        """Marks a line to be scanned for errors, as part of the log of `source`."""
        self.kept.setdefault((source, output_number), []).append(index)

    def keep_unrecognized(self, start: int, end: int) -> None:
        for index in range(start, end):
            if self.lines[index]:
                self.keep(index)
                self.add_passage("unrecognized", index, index + 1)

    def add_passage(self, kind: str, start: int, end: int) -> None:
        """Records the detected type of some lines. Consecutive ranges of the same type become one passage."""
        first, last = sorted(self._place(index)[0] for index in (start, end - 1))
        if self._passage and self._passage.kind == kind:
            self._passage = self.builder.passages[-1] = replace(
                self._passage,
                first_line=min(first, self._passage.first_line),
                last_line=max(last, self._passage.last_line),
            )
        else:
            self._passage = Passage(self.path, first, last, kind)
            self.builder.passages.append(self._passage)

    def blocks(self, indexes: list[int], whole: Mapping[int, str]) -> Iterator[Block]:
        """The given lines, as blocks that keep the line numbers. `whole` has the joined text of each wrapped line."""
        run: list[bytes] = []
        wrapped: list[tuple[int, str]] = []
        start, origin, size = 0, None, 0
        for index in indexes:
            line, place = self._place(index)
            follows = line == start + len(run) and (place and place.path) == (origin and origin.path)
            if run and (not follows or size >= BLOCK_SIZE):
                yield from _blocks_of(run, start, origin, wrapped)
                run, wrapped, size = [], [], 0
            if not run:
                start, origin = line, place
            if index in whole:
                wrapped.append((len(run), "\n".join(self.lines_with_gaps(index, self.end_of(index, whole[index])))))
            elif pieces := self._folded_pieces(index):
                wrapped.append((len(run), pieces))
            run.append(whole.get(index, self.lines[index]).encode(errors="replace") + b"\n")
            size += len(run[-1])
        yield from _blocks_of(run, start, origin, wrapped)

    def end_of(self, start: int, whole: str) -> int:
        """The index after the last piece of a wrapped line."""
        end, position = start, 0
        while (piece := self.line(end).strip()) and (found := whole.find(piece, position)) >= 0:
            end, position = end + 1, found + len(piece)
        return max(end, start + 1)

    def _folded_pieces(self, index: int) -> str:
        """The original pieces of a folded line.

        Returns an empty string if the line changed after it was joined, because the pieces could show a masked secret.
        """
        pieces = self._folded.get(self._offsets[index], [])
        return "\n".join(map(str.rstrip, pieces)) if "".join(pieces).rstrip() == self.lines[index] else ""


def _blocks_of(run: list[bytes], line: int, origin: Origin | None, wrapped: list[tuple[int, str]]) -> Iterator[Block]:
    data, below = b"".join(run), 0
    size = len(data) if len(data) <= 2 * BLOCK_SIZE else BLOCK_SIZE
    for offset in range(0, len(data), size or 1):
        piece = data[offset : offset + size]
        place = origin and Origin(origin.path, origin.line + below)
        yield replace(Block.of(piece, line + below), origin=place, wrapped=() if offset else tuple(wrapped))
        below += piece.count(b"\n")

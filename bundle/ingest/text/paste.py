"""One pasted text while it is being read: its lines, the command above them, and what has been made of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bundle.ingest.text.ansible import unquoted
from bundle.ingest.text.cleaning import clean_lines, meant_lines, without_bullets
from bundle.ingest.text.commands import NO_COMMAND, Command, find_command
from bundle.ingest.text.nameless import Nameless
from bundle.ingest.text.prefixes import without_prefixes
from bundle.model import Block, BundleBuilder, Fact, Listing, LogSource, Object, Origin, Passage, Pod, Ref, Sighting
from bundle.model.logs import BLOCK_SIZE
from bundle.redact.concealing import conceal

TEXT = LogSource("text")


class Anchor(NamedTuple):
    """Where in the file the text's line at `offset` stands. The lines after it follow on, up to the next anchor."""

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
        untouched: bool = False,
    ) -> None:
        """`named` is the writer that an export names for each line, by its offset."""
        self.builder, self.path, self._anchors = builder, path, anchors
        #: Whether a tool saved the text, so that nobody trimmed or wrapped it.
        self.untouched = untouched
        pasted, in_code, fences, self._folded = clean_lines(text, unfold=not untouched)
        pasted, sources = (pasted, {}) if untouched else without_prefixes(pasted)[:2]
        pasted = without_bullets(pasted) if "* ==> " in text else pasted
        sources = {**(named or {}), **sources}
        joined = {offset + piece for offset, pieces in self._folded.items() for piece in range(1, len(pieces))}
        meant = meant_lines(pasted, joined)
        self.lines = [pasted[offset] for offset in meant]
        #: Where in the text each of `lines` stands. Several may stand in one line.
        self._offsets = meant
        if "=>" in text or '_lines": [' in text:
            unpacked = list(unquoted(self.lines))
            self.lines, self._offsets = [line for _, line in unpacked], [meant[index] for index, _ in unpacked]
        self.in_code = [in_code[offset] for offset in self._offsets]
        self.fences = {bisect_left(self._offsets, offset) for offset in fences}
        #: The writer that each line's prefix or record names.
        self.named = {index: sources[offset] for index, offset in enumerate(self._offsets) if offset in sources}
        #: The host that the prefix of the line being read names.
        self.named_host = ""
        #: What the file's place says about its writer.
        self.source = source
        self.command: Command = NO_COMMAND
        #: The lines to be scanned, by source and stretch.
        self.kept: dict[tuple[LogSource, int], list[int]] = {}
        #: What `get` commands with no output would prove, if the paste turns out to be a whole transcript.
        self.silent_listings: list[Listing] = []
        self.listed_tables = 0
        self.nameless = Nameless()
        self.described: set[Ref] = set()
        self._facts: set[Fact] = set()
        self._passage: Passage | None = None

    def conceal_secrets(self) -> None:
        """To be done before reading, which joins lines, sorts them into logs and drops some."""
        self.lines = conceal(self.lines, self.builder.concealed)

    @property
    def node(self) -> str:
        """The host that the current command ran on, as far as the path, the prompt or a prefix tells."""
        return (self.source.node if self.source else "") or self.command.host or self.named_host

    def line(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def ends_block(self, index: int) -> bool:
        """Whether no output can reach this line from above."""
        return index >= len(self.lines) or index in self.fences or find_command(self.lines[index]) is not None

    def next_filled(self, index: int) -> int:
        """The first line from here on that is not blank, or is a fence."""
        while index < len(self.lines) and not self.lines[index] and index not in self.fences:
            index += 1
        return index

    def sighting(self, start: int, end: int | None = None) -> Sighting:
        line, origin = self._place(start)
        return Sighting(self.path, line, "\n".join(self.in_place(start, end or start + 1)), origin)

    def in_place(self, start: int, end: int) -> list[str]:
        """These lines as they are numbered in the text: with a blank for each that was dropped between them."""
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
        """Returns whether the fields had the shape of an object. Any other sighting overrides one `low_priority`."""
        try:
            item = Object.parse(fields, sighting, kind=kind, group=group, partial=True, shown=shown)
        except ValueError:
            return False
        if isinstance(item, Pod) and not item.name:
            self.nameless.pods.append(item)
            return True
        if isinstance(item, Pod) and "READY" in shown:
            self.nameless.named[item.ref] = item
        self.builder.add_object(item, low_priority=low_priority)
        return True

    def add_fact(self, fact: Fact) -> None:
        """Output that was pasted twice counts once."""
        placeless = replace(fact, sighting=fact.sighting._replace(line=0, origin=None))
        if placeless not in self._facts:
            self._facts.add(placeless)
            self.builder.facts.append(fact)

    def keep(self, index: int, source: LogSource = TEXT, stretch: int = 0) -> None:
        self.kept.setdefault((source, stretch), []).append(index)

    def keep_unrecognized(self, start: int, end: int) -> None:
        for index in range(start, end):
            if self.lines[index]:
                self.keep(index)
                self.note("unrecognized", index, index + 1)

    def note(self, kind: str, start: int, end: int) -> None:
        """Records what some lines were taken for. Neighbours of one kind make one passage."""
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
        """The given lines, as blocks that keep their numbers. `whole` has the full text of those that were broken."""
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
                wrapped.append((len(run), "\n".join(self.in_place(index, self.end_of(index, whole[index])))))
            elif pieces := self._folded_pieces(index):
                wrapped.append((len(run), pieces))
            run.append(whole.get(index, self.lines[index]).encode(errors="replace") + b"\n")
            size += len(run[-1])
        yield from _blocks_of(run, start, origin, wrapped)

    def end_of(self, start: int, whole: str) -> int:
        """The index after the last piece of a broken line."""
        end, position = start, 0
        while (piece := self.line(end).strip()) and (found := whole.find(piece, position)) >= 0:
            end, position = end + 1, found + len(piece)
        return max(end, start + 1)

    def _folded_pieces(self, index: int) -> str:
        """Empty if the line has changed since it was joined: its pieces could show a secret that is masked in it."""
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

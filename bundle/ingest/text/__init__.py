"""Reads what people paste: tables, `describe`, objects, logs and host commands, with prose in between."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from bundle.ingest.text.cleaning import clean_block
from bundle.ingest.text.commands import Command, parse_command
from bundle.ingest.text.exports import may_be_export, records_of
from bundle.ingest.text.exports.order import original_lines
from bundle.ingest.text.exports.records import Record
from bundle.ingest.text.interleaved_logs import InterleavedLogs
from bundle.ingest.text.log_sources import source_of_command, source_of_path
from bundle.ingest.text.logs import add_whole_log, is_journal_line, join_logs
from bundle.ingest.text.paste import Anchor, Paste
from bundle.ingest.text.prefixes import without_prefixes
from bundle.ingest.text.reader import PasteReader
from bundle.ingest.text.structure import has_structure, may_have_structure
from bundle.model import Block, Bundle, BundleBuilder, DamagedBlockError, Fact, LogSource
from bundle.model.logs import count_newlines

__all__ = ["from_text", "host_facts", "read_text"]

#: Up to this size, a file whose path does not identify its source is always read line by line.
_LARGEST_PASTE = 2 << 20
_SAMPLE = 1 << 16
_SAMPLED_LINES = 30
_MOST_THREADS = 4
_NEW_OUTPUT = re.compile(rb"\n(?=\$ \w|Name:  |apiVersion: )")


def read_text(
    builder: BundleBuilder,
    path: str,
    blocks: Sequence[Block],
    hint: LogSource | None = None,
    *,
    command: str = "",
    guess: LogSource | None = None,
) -> None:
    """Reads one UTF-8 file of unknown content.

    `hint` is the source that the caller knows. A hint of kind `unknown` may identify only the node. `guess` is a weaker
    hint, which the file's content can override. `command` is the command that printed the whole file.
    """
    if not blocks:
        return
    parsed = parse_command(command) if command else None
    source = hint or guess or source_of_path(path)
    if parsed and (command_source := source_of_command(parsed, source.node if source else "")):
        source = hint if hint and hint.kind != "unknown" else command_source
    first = _read(blocks[0])
    size = sum(block.size for block in blocks)
    # A large file of JSON records has no prose and no wrapped lines, so it does not need the paste reader.
    may_be_paste = (source is None or source.kind == "unknown") and not (size > _SAMPLE and _is_json_lines(first))
    if hint and hint.kind in ("container", "file"):
        add_whole_log(builder, path, blocks, source, first[:_SAMPLE])
    elif not parsed and may_be_export(first[:_SAMPLE], size) and (records := records_of(_text_of(builder, blocks)[0])):
        _read_export(builder, path, records, source)
    elif size > _LARGEST_PASTE:
        _read_in_parts(builder, path, blocks, source, parsed)
    elif may_be_paste or has_structure(first[:_SAMPLE]) or _has_prefixes(first) or any(map(_may_be_mixed, blocks)):
        _read_paste(builder, path, blocks, source, parsed)
    else:
        add_whole_log(builder, path, blocks, source, first[:_SAMPLE])


def from_text(text: str, path: str = "input.txt") -> Bundle:
    """Builds a Bundle from a text, as if the text were a file."""
    builder = BundleBuilder()
    builder.formats.append("text")
    read_text(builder, path, [Block.of(text.encode(errors="replace"))])
    return builder.build()


def host_facts(text: str, node: str, path: str) -> list[Fact]:
    """The facts in the output of `systemctl`, `df`, `free`, `timedatectl`, `openssl x509` and similar commands."""
    builder = BundleBuilder()
    paste = Paste(builder, path, text, [Anchor(0, 1)], LogSource("unknown", node), saved_by_tool=True)
    PasteReader(paste, Command()).read()
    return builder.facts


def _read(block: Block) -> bytes:
    try:
        return block.read()
    except DamagedBlockError:
        return b""


def _is_json_lines(data: bytes) -> bool:
    return data.startswith(b'{"') and data.count(b'}\n{"') >= count_newlines(data) - 1 > 0


def _may_be_mixed(block: Block) -> bool:
    return may_have_structure(_read(block))


def _sample_lines(data: bytes) -> list[str]:
    sample = clean_block(Block.of(data[:_SAMPLE])).read().decode(errors="replace")
    return sample.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]


def _has_prefixes(data: bytes) -> bool:
    return bool(without_prefixes(_sample_lines(data)).shapes)


def _read_export(builder: BundleBuilder, path: str, records: list[Record], source: LogSource | None) -> None:
    if sum(len(record.text) for record in records) <= _LARGEST_PASTE:
        lines = list(original_lines(records))
        anchors = [Anchor(offset, number) for offset, (number, _, _) in enumerate(lines)]
        writers = {offset: named for offset, (_, named, _) in enumerate(lines) if named}
        paste = Paste(builder, path, "".join(f"{text}\n" for _, _, text in lines), anchors, source, writers)
        paste.conceal_secrets()
        PasteReader(paste, None).read()
        return
    logs = InterleavedLogs()
    for number, named, text in original_lines(records):
        logs.add(number, None if named and is_journal_line(text) else named, text)
    logs.add_to(builder, path, source)


def _read_in_parts(
    builder: BundleBuilder, path: str, blocks: Sequence[Block], source: LogSource | None, command: Command | None
) -> None:
    """In a large file, only the blocks around commands, tables and objects are read line by line."""
    first_log, prefixed = len(builder.logs), InterleavedLogs()
    reader: PasteReader | None = None
    command_source: LogSource | None = None
    for mixed, part in _parts(blocks):
        if mixed:
            reader = _read_paste(builder, path, part, source, command, reader)
            command_source = reader.command_source
        else:
            _read_log_part(builder, path, part, command_source or source, prefixed)
    prefixed.add_to(builder, path, source)
    builder.logs[first_log:] = join_logs(builder.logs[first_log:])


def _read_log_part(
    builder: BundleBuilder, path: str, blocks: Sequence[Block], source: LogSource | None, prefixed: InterleavedLogs
) -> None:
    """Adds blocks that contain only log lines. Their lines are split now only if prefixes name the writers."""
    lines = _sample_lines(_read(blocks[0]))
    sample = without_prefixes(lines)
    if sample.sources:
        for block in blocks:
            text = _read(clean_block(block)).decode(errors="replace")
            stripped = without_prefixes(text.split("\n"), len(sample.shapes))
            for index, line in enumerate(stripped.lines):
                if line:
                    named = stripped.sources.get(index)
                    prefixed.add(
                        block.first_line + index, source if not named or is_journal_line(line) else named, line
                    )
        return
    # In a container's log, keep the time before each line. The runtime added that time, and it is the most reliable.
    if not (source and source.kind == "container") and all(map(str.endswith, lines, sample.lines)):
        for shapes in sample.shapes:
            prefix = re.compile(f"(?m)^(?:{'|'.join(sorted(shape.pattern for shape in shapes))})[ \t]?".encode())
            blocks = [replace(block, read=partial(_without, prefix, clean_block(block))) for block in blocks]
    add_whole_log(builder, path, blocks, source, _read(blocks[0])[:_SAMPLE])


def _without(prefix: re.Pattern[bytes], block: Block) -> bytes:
    return prefix.sub(b"", block.read())


def _parts(blocks: Sequence[Block]) -> Iterator[tuple[bool, list[Block]]]:
    """Groups consecutive blocks, and marks the mixed groups: those that may have commands, tables or objects.

    To limit memory, a long mixed group ends where a new output starts.
    """
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        are_mixed = list(pool.map(_may_be_mixed, blocks))
    part: list[Block] = []
    mixed = previous_is_mixed = False
    for block, this_is_mixed in zip(blocks, are_mixed, strict=True):
        # The block after a mixed block counts as mixed, because the end of a description may not be recognizable.
        if part and (this_is_mixed or previous_is_mixed) != mixed:
            yield mixed, part
            part = []
        mixed, previous_is_mixed = this_is_mixed or previous_is_mixed, this_is_mixed
        if mixed and sum(earlier.size for earlier in part) > _LARGEST_PASTE:
            data = _read(block)
            if cut := _NEW_OUTPUT.search(data):
                yield mixed, [*part, replace(block, size=cut.end(), read=Block.of(data[: cut.end()]).read)]
                part, block = [], Block.of(data[cut.end() :], block.first_line + count_newlines(data[: cut.end()]))
        part.append(block)
    yield mixed, part


def _text_of(builder: BundleBuilder, blocks: Sequence[Block]) -> tuple[str, list[Anchor]]:
    data, anchors, offset = bytearray(), [], 0
    for block in blocks:
        try:
            piece = block.read()
        except DamagedBlockError as damage:
            builder.gaps.append(damage.gap)
            continue
        anchors.append(Anchor(offset, block.first_line, block.origin))
        data += piece
        offset += count_newlines(piece)
    return data.decode(errors="replace"), anchors or [Anchor(0, 1)]


def _read_paste(
    builder: BundleBuilder,
    path: str,
    blocks: Sequence[Block],
    source: LogSource | None,
    command: Command | None,
    before: PasteReader | None = None,
) -> PasteReader:
    paste = Paste(builder, path, *_text_of(builder, blocks), source, saved_by_tool=command is not None)
    paste.conceal_secrets()
    reader = PasteReader(paste, command, before)
    reader.read()
    return reader

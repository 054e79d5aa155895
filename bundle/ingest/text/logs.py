"""Creates Logs from a whole file, which is only sampled, or from the lines that were kept from a paste."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from bundle.ingest.text.cleaning import clean_block
from bundle.ingest.text.paste import Paste
from bundle.ingest.text.wrapped_messages import rejoined
from bundle.model import Block, BundleBuilder, Gap, Log, LogSource, Passage
from bundle.model.lines import Line, parse_line, utc_offset_in_line

#: This many characters are enough to identify a line's format.
LINE_HEAD = 4000

_HOST_KINDS = ("unit", "kernel", "journal")
_OFFSET_SAMPLE = 200
_NARROWEST_TERMINAL = 60
_HALF_A_YEAR = 183 * 86400
_STAMP_END = 48
_CLOCK = re.compile(r"\d\d:\d\d:\d\d|^\[ *\d+\.\d{6}\]")
_BARE_MESSAGE = re.compile(r"\s*+(?:(?i:error|warning|fatal|note|notice):|Warning\s)")
_ERROR_FIRST = re.compile(r"\s*+(?i:error|fatal|warning)\b")
_TAG_END = re.compile(r"(?:<[^<>]{1,200}|[-=])>$")
_PASSAGE_KINDS = {"container": "container log", "unit": "journal", "kernel": "kernel log", "unknown": "log"}


def passage_kind(source: LogSource) -> str:
    return "unrecognized" if source.kind == "text" else _PASSAGE_KINDS.get(source.kind, source.kind)


def log_line(text: str) -> Line | None:
    """The parsed line, if the text looks like a log line. A bare `Error: ...` does not count as a log line."""
    line = parse_line(text[:LINE_HEAD])
    if line.time is not None or line.program:
        return line
    return line if line.level and not _BARE_MESSAGE.match(text) else None


def is_journal_line(text: str) -> bool:
    """Whether a line names its program, as a journal line does. That name overrides the pod that forwarded it."""
    return "]: " in text[:200] and bool(parse_line(text[:200]).program)


def join_logs(logs: Iterable[Log]) -> list[Log]:
    """Joins the parts of a large file that have the same source into one log."""
    blocks: dict[tuple[LogSource, str], list[Block]] = {}
    for log in logs:
        blocks.setdefault((log.source, log.path), []).extend(log.blocks)
    return [Log(*key, sorted(parts, key=lambda block: block.first_line)) for key, parts in blocks.items()]


def add_whole_log(
    builder: BundleBuilder, path: str, blocks: Sequence[Block], source: LogSource | None, sample: bytes
) -> None:
    """Adds a file as one log. Only the lines in `sample` are examined."""
    if source is None or source.kind != "container":
        lines = sample.decode(errors="replace").split("\n", _OFFSET_SAMPLE)[:_OFFSET_SAMPLE]
        lines = [line[:LINE_HEAD].rstrip() for line in lines]
        source = _with_node_and_zone(source or _source_by_form(lines), lines, None)
        _report_cut_lines(builder, path, source, lines)
    dirty = b"\x1b" in sample or b"\r\n" in sample
    builder.logs.append(Log(source, path, [clean_block(block) for block in blocks] if dirty else blocks))
    last_line = blocks[-1].first_line + max(len(blocks[-1].lines()) - 1, 0)
    builder.passages.append(Passage(path, blocks[0].first_line, last_line, passage_kind(source)))


def add_kept_logs(paste: Paste) -> None:
    """Adds a paste's kept lines as logs. A line that was pasted twice goes to the log with the best-known writer."""
    seen: set[str] = set()
    outputs: set[tuple[LogSource, tuple[str, ...]]] = set()
    groups = sorted(paste.kept.items(), key=lambda group: group[0][0].kind in ("journal", "unknown", "text"))
    host_lines = (paste.lines[index] for (source, _), kept in groups if source.kind in _HOST_KINDS for index in kept)
    offset = utc_offset_of(host_lines)
    for (source, _), kept in groups:
        output = source, tuple(paste.lines[index] for index in kept)
        # `systemctl status` repeats a journal's last lines. In any other log, a repeated line is a real repetition.
        known = seen if source.kind in _HOST_KINDS else frozenset(seen)
        indexes = [index for index in sorted(set(kept)) if _is_new(paste.lines[index], source, known, seen)]
        if indexes and output not in outputs:
            outputs.add(output)
            lines = [paste.lines[index][:LINE_HEAD] for index in indexes]
            whole = {} if paste.saved_by_tool else dict(rejoined(paste.lines, indexes, _starts_entry))
            pieces = _continuation_lines(paste, whole)
            indexes = [index for index in indexes if index not in pieces or index in whole]
            settled = _with_node_and_zone(source, lines, offset)
            _report_cut_lines(paste.builder, paste.path, settled, lines)
            paste.builder.logs.append(
                Log(settled, paste.path, list(paste.blocks(_oldest_first(paste, indexes), whole)))
            )


def _continuation_lines(paste: Paste, whole: dict[int, str]) -> set[int]:
    """The indexes of the continuation lines to drop. Alone, such a line would be read as a message with half a name.

    Other joined lines may only have looked wrapped, so their pieces are kept.
    """
    certain = (start for start, text in whole.items() if _starts_entry(text) or _ERROR_FIRST.match(text))
    return {index for start in certain for index in range(start + 1, paste.end_of(start, whole[start]))}


def _oldest_first(paste: Paste, indexes: list[int]) -> list[int]:
    """Reverses the output of `journalctl -r`, which has the newest entry first. An entry's lines keep their order."""
    sampled = (paste.lines[index][:LINE_HEAD] for index in indexes[:: len(indexes) // _OFFSET_SAMPLE + 1])
    times = [time for line in sampled if (time := parse_line(line).time) is not None]
    # In lines without a year, a step back of several months is the start of a new year.
    steps = [later - earlier for earlier, later in pairwise(times) if 0 < abs(later - earlier) < _HALF_A_YEAR]
    if not steps or max(steps) > 0 or (len(steps) < 2 and len(times) < 3):
        return indexes
    entries: list[list[int]] = []
    for index in indexes:
        if not entries or _starts_entry(paste.lines[index]):
            entries.append([])
        entries[-1].append(index)
    return [index for entry in reversed(entries) for index in entry]


def utc_offset_of(lines: Iterable[str]) -> int | None:
    """The UTC offset of the first journal line that shows an offset."""
    offsets = (utc_offset_in_line(line[:LINE_HEAD]) for line, _ in zip(lines, range(_OFFSET_SAMPLE), strict=False))
    return next((offset for offset in offsets if offset is not None), None)


def _starts_entry(line: str) -> bool:
    return bool(_CLOCK.search(line, 0, _STAMP_END) and log_line(line))


def _is_new(line: str, source: LogSource, known: Container[str], seen: set[str]) -> bool:
    if source.kind == "file" or (source.kind != "text" and not _CLOCK.search(line, 0, LINE_HEAD)):
        return True
    new = line.strip() not in known
    seen.add(line.strip())
    return new or (source.kind == "text" and len(line.split(None, 3)) < 4)


def _source_by_form(lines: list[str]) -> LogSource:
    parsed = [line for line in map(log_line, lines) if line]
    if not parsed:
        return LogSource("text")
    if 2 * sum(bool(line.host) for line in parsed) > len(parsed):
        return LogSource("journal")
    return LogSource("kernel" if all(line.program == "kernel" for line in parsed) else "unknown")


def _with_node_and_zone(source: LogSource, lines: list[str], paste_offset: int | None) -> LogSource:
    """Completes the source of a host's log with the node and the time zone that its lines show."""
    if source.kind not in _HOST_KINDS:
        return source
    sample = lines[:: len(lines) // _OFFSET_SAMPLE + 1]
    hosts = {parse_line(line).host for line in sample} - {""}
    if len(hosts) > 1 and not source.node:
        source = LogSource("journal", utc_offset=source.utc_offset)
    elif len(hosts) == 1 and not source.node and source.kind != "journal":
        source = replace(source, node=hosts.pop())
    offset = utc_offset_of(sample)
    return replace(source, utc_offset=(source.utc_offset or paste_offset or 0) if offset is None else offset)


def _report_cut_lines(builder: BundleBuilder, path: str, source: LogSource, lines: list[str]) -> None:
    if source.kind not in _HOST_KINDS:
        return
    widths = Counter(len(line) for line in lines if line.endswith(">") and not _TAG_END.search(line[-202:]))
    cut = sum(count for width, count in widths.items() if width >= _NARROWEST_TERMINAL)
    cut += sum("…" in line or line.startswith("Hint: Some lines were ellipsized") for line in lines)
    if cut:
        unit = f" -u {source.unit}" if source.unit else ""
        message = "A pager cut off the ends of some journal lines."
        builder.gaps.append(Gap(source.unit or path, "lines-cut", message, f"journalctl{unit} --no-pager"))

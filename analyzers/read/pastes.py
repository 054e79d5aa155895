"""Joins the pieces of a pasted log. A paste is stored in pieces if only some of its lines look like log lines."""

import re
from dataclasses import replace

from bundle.model import Block, Bundle, DamagedBlockError, Log, LogSource
from bundle.model.logs import count_newlines

_UNPLACED = ("text", "unknown")
_NEW_OUTPUT = re.compile(rb"\s*(?:\S{0,80}[$#>] +[a-z]|==> |===)")
_LARGEST = 4 << 20
_OF_A_LOG = ("log", "prose", "unrecognized")
_GAP = 6  # Lines that are empty, or that read like prose.


def whole_logs(bundle: Bundle) -> list[Log]:
    """The bundle's logs, with the pieces that follow each other in one file joined."""
    logs = [log for log in bundle.logs if log.source.kind not in _UNPLACED]
    pieces: dict[str, list[Log]] = {}
    for log in bundle.logs:
        if log.source.kind in _UNPLACED:
            pieces.setdefault(_pasted_file(log), []).append(log)
    for same_file in pieces.values():
        logs += (
            _joined(bundle, same_file)
            if len(same_file) > 1 and sum(log.size for log in same_file) < _LARGEST
            else same_file
        )
    return logs


def described_lines(bundle: Bundle) -> set[tuple[str, int]]:
    """The places of the lines that belong to a pasted table or `describe` output. Use it through `derived`."""
    loose = {_pasted_file(log) for log in bundle.logs if log.source.kind == "text"}
    parsed = (item for item in bundle.passages if item.path in loose and item.kind.endswith(("description", "table")))
    return {(item.path, line) for item in parsed for line in range(item.first_line, item.last_line + 1)}


def _pasted_file(log: Log) -> str:
    """`import` stores the pieces of one paste as files of their own, each with its origin."""
    return log.blocks[0].origin.path if log.blocks and log.blocks[0].origin else log.path


def _pasted_line(block: Block) -> int:
    return block.origin.line if block.origin else block.first_line


def _joined(bundle: Bundle, logs: list[Log]) -> list[Log]:
    path = _pasted_file(logs[0])
    others = {item.first_line for item in bundle.passages if item.path == path and item.kind not in _OF_A_LOG}
    runs: list[list[tuple[Log, Block]]] = []
    run_of: dict[Log, list[tuple[Log, Block]]] = {}
    run, end = None, 0
    pieces = [(log, replace(block, path=log.path)) for log in logs for block in log.blocks]
    for log, block in sorted(pieces, key=lambda pair: _pasted_line(pair[1])):
        try:
            data = block.read()
        except DamagedBlockError:
            return logs
        between = range(end, _pasted_line(block))
        if log in run_of:
            run = run_of[log]
        elif run is None or len(between) > _GAP or others.intersection(between) or _NEW_OUTPUT.match(data):
            runs.append(run := [])
        run.append((log, block))
        # A log of the kind `text` holds loose lines from anywhere in the file, so its blocks need not stay together.
        run_of |= {log: run} if log.source.kind == "unknown" else {}
        end = _pasted_line(block) + count_newlines(data)
    return [Log(_source_of([log.source for log, _ in run]), logs[0].path, [block for _, block in run]) for run in runs]


def _source_of(sources: list[LogSource]) -> LogSource:
    source = max(sources, key=lambda source: source.kind == "unknown")
    return source if len({source.node for source in sources}) == 1 else replace(source, node="")

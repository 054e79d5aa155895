"""Sorts the lines of a large file into one log for each source, without the slower paste reader."""

from dataclasses import dataclass, field

from bundle.ingest.spool import Spool
from bundle.ingest.text.logs import add_whole_log
from bundle.model import Block, BundleBuilder, LogSource
from bundle.model.logs import BLOCK_SIZE

# Blank lines replace the lines of other sources, so that the lines in a block keep their numbers.
_MOST_BLANKS = 200


@dataclass(slots=True)
class _PendingLog:
    first: int = 0
    last: int = 0
    data: bytearray = field(default_factory=bytearray)
    blocks: list[Block] = field(default_factory=list)


class InterleavedLogs:
    def __init__(self) -> None:
        self._logs: dict[LogSource | None, _PendingLog] = {}
        self._spool = Spool()

    def add(self, number: int, source: LogSource | None, text: str) -> None:
        log = self._logs.get(source) or self._logs.setdefault(source, _PendingLog())
        if log.data and (not 0 < number - log.last <= _MOST_BLANKS or len(log.data) > BLOCK_SIZE):
            self._close_block(log)
        if log.data:
            log.data += b"\n" * (number - log.last - 1)
        else:
            log.first = number
        log.last = number
        log.data += text.encode(errors="replace") + b"\n"

    def add_to(self, builder: BundleBuilder, path: str, default_source: LogSource | None) -> None:
        """Adds the logs to the builder. `default_source` is for the lines that name no source."""
        for log in self._logs.values():
            self._close_block(log)
        self._spool.flush()
        for source, log in self._logs.items():
            add_whole_log(builder, path, log.blocks, source or default_source, log.blocks[0].read()[: 1 << 16])

    def _close_block(self, log: _PendingLog) -> None:
        log.blocks.append(Block(log.first, len(log.data), self._spool.keep(bytes(log.data))))
        log.data.clear()

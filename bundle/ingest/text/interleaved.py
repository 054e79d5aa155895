"""Sorts the lines of a large file into one log for each source, without reading them as a paste."""

from dataclasses import dataclass, field

from bundle.ingest.spool import Spool
from bundle.ingest.text.logs import add_whole_log
from bundle.model import Block, BundleBuilder, LogSource
from bundle.model.logs import BLOCK_SIZE

# Blank lines stand in for the lines of other sources, so that one block keeps many lines' numbers.
_MOST_BLANKS = 200


@dataclass(slots=True)
class _Open:
    first: int = 0
    last: int = 0
    data: bytearray = field(default_factory=bytearray)
    blocks: list[Block] = field(default_factory=list)


class Interleaved:
    def __init__(self) -> None:
        self._logs: dict[LogSource | None, _Open] = {}
        self._spool = Spool()

    def add(self, number: int, source: LogSource | None, text: str) -> None:
        log = self._logs.get(source) or self._logs.setdefault(source, _Open())
        if log.data and (not 0 < number - log.last <= _MOST_BLANKS or len(log.data) > BLOCK_SIZE):
            self._close(log)
        if log.data:
            log.data += b"\n" * (number - log.last - 1)
        else:
            log.first = number
        log.last = number
        log.data += text.encode(errors="replace") + b"\n"

    def add_to(self, builder: BundleBuilder, path: str, unnamed: LogSource | None) -> None:
        """`unnamed` is the source of the lines that name none."""
        for log in self._logs.values():
            self._close(log)
        self._spool.flush()
        for source, log in self._logs.items():
            add_whole_log(builder, path, log.blocks, source or unnamed, log.blocks[0].read()[: 1 << 16])

    def _close(self, log: _Open) -> None:
        log.blocks.append(Block(log.first, len(log.data), self._spool.keep(bytes(log.data))))
        log.data.clear()

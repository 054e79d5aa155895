"""Logs and other texts, read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bundle.model.coverage import Gap
from bundle.model.evidence import Origin, Sighting

BLOCK_SIZE = 1 << 20


def count_newlines(data: bytes) -> int:
    """Counts the newlines. This is twice as fast as `bytes.count`, because `replace` uses memchr."""
    return len(data) - len(data.replace(b"\n", b""))


@dataclass(frozen=True, slots=True)
class LogSource:
    """Who wrote a log. An empty field is unknown.

    container: `pod` and `container`, or only `app` (from `logs/<app>.log` or `kubectl logs deploy/<app>`).
    unit:      one systemd unit or node program, without `.service`.
    kernel:    the kernel log.
    journal:   lines of several programs or hosts. Each line's prefix names its writer.
    unknown:   log lines whose writer is not known.
    text:      lines that were not recognised; they are used only if a signature matches them.
    file:      a config file or a command's output, in `name`. It is kept, but not scanned.
    """

    kind: Literal["container", "unit", "kernel", "journal", "unknown", "text", "file"]
    node: str = ""
    namespace: str = ""
    pod: str = ""
    container: str = ""
    app: str = ""
    unit: str = ""
    name: str = ""
    #: Whether the log is from the container's previous run. For a kernel log, from the previous boot.
    previous: bool = False
    #: Seconds east of UTC, for lines whose time has no zone.
    utc_offset: int = 0


class DamagedBlockError(Exception):
    """Raised by `Block.read`. The log's other blocks may still be readable."""

    def __init__(self, gap: Gap) -> None:
        super().__init__(gap.message)
        self.gap = gap


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive whole lines, about BLOCK_SIZE bytes at most. Only a longer line is split between blocks.

    `read` returns UTF-8, and must work from any thread and in a forked process.
    """

    first_line: int
    size: int
    read: Callable[[], bytes]
    origin: Origin | None = None
    #: The lines that were wrapped in the input and joined here: each line's offset and its original pieces.
    wrapped: tuple[tuple[int, str], ...] = ()
    #: The file that contains the block, if that file is not the log's `path`.
    path: str = ""

    @classmethod
    def of(cls, data: bytes, first_line: int = 1) -> "Block":
        return cls(first_line, len(data), lambda: data)

    def sighting(self, path: str, offset: int, text: str | bytes) -> Sighting:
        """The Sighting for a text that starts `offset` lines into this block."""
        origin = self.origin and Origin(self.origin.path, self.origin.line + offset)
        return Sighting(self.path or path, self.first_line + offset, text, origin)

    def lines(self, last: int = -1) -> list[bytes]:
        """The lines without their newlines, or an empty list if the block is damaged.

        With `last`, only that many lines at the end are split. All earlier lines form the first item.
        """
        try:
            data = self.read()
        except DamagedBlockError:
            return []
        return data.removesuffix(b"\n").rsplit(b"\n", last) if data else []


@dataclass(frozen=True, slots=True, eq=False)
class Log:
    """The lines that one source wrote in the file at `path`. In pasted text, the blocks may not be adjacent."""

    source: LogSource
    path: str
    blocks: Sequence[Block]

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number and text, as they appear in the input."""
        for block in self.blocks:
            for number, line in enumerate(block.lines(), start=block.first_line):
                yield number, line.decode(errors="replace")

    def tail(self, count: int) -> list[Sighting]:
        """The last lines, oldest first."""
        found: list[Sighting] = []
        for block in reversed(self.blocks):
            lines = block.lines(wanted := count - len(found))
            start = count_newlines(lines.pop(0)) + 1 if len(lines) > wanted else 0
            found[:0] = [
                block.sighting(self.path, offset, line.decode(errors="replace"))
                for offset, line in enumerate(lines, start)
            ]
            if len(found) >= count:
                break
        return found

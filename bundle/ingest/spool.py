"""Stores unpacked bytes so that any thread or forked process can read them again."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from bundle.model import Block, DamagedBlockError, Gap
from bundle.model.logs import BLOCK_SIZE, count_newlines

if TYPE_CHECKING:
    from bundle.ingest.encrypted_file import EncryptedFile

_KEPT_IN_MEMORY = 16 << 20

#: A function that stores the next bytes of a file, and returns a function that reads them back.
StoreBytes = Callable[[bytes], Callable[[], bytes]]


class Spool:
    """Keeps the first megabytes in memory, and the rest in an encrypted temporary file.

    The file is deleted when its last block is released. Call `flush` before reading.
    """

    def __init__(self) -> None:
        self._in_memory = 0
        self._file: EncryptedFile | None = None

    def keep(self, data: bytes) -> Callable[[], bytes]:
        if self._in_memory + len(data) <= _KEPT_IN_MEMORY:
            self._in_memory += len(data)
            return lambda: data
        if self._file is None:
            from bundle.ingest.encrypted_file import EncryptedFile

            self._file = EncryptedFile()
            # Detecting a file's format reads its first block several times.
            self._read = lru_cache(maxsize=2)(self._file.read_at)
        return partial(self._read, self._file.append(data), len(data))

    def flush(self) -> None:
        """After this call it is safe to fork."""
        if self._file:
            self._file.flush()


def read_from_original(path: Path) -> StoreBytes:
    """Reads the bytes back from the original file. A plain file needs no copy."""
    offset, path = 0, path.absolute()

    def keep(data: bytes) -> Callable[[], bytes]:
        nonlocal offset
        offset += len(data)
        return partial(_read_range, path, offset - len(data), len(data))

    return keep


def _read_range(path: Path, offset: int, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read(size)
    except OSError:
        data = b""
    if len(data) < size:
        raise DamagedBlockError(
            Gap(path.name, "truncated", f"{path.name} changed while it was read.", "Run the command again.")
        )
    return data


def blocks_of(chunks: Iterable[bytes], keep: StoreBytes) -> list[Block]:
    blocks, line = [], 1
    for data in _whole_lines(chunks):
        blocks.append(Block(line, len(data), keep(data)))
        line += count_newlines(data)
    return blocks


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending: list[bytes | memoryview] = []
    size = 0
    for chunk in chunks:
        start = 0
        while size + len(chunk) - start > BLOCK_SIZE:
            stop = start + BLOCK_SIZE - size
            end = chunk.rfind(b"\n", start, stop) + 1 or stop
            data = b"".join((*pending, memoryview(chunk)[start:end]))
            cut = data.rfind(b"\n") + 1 or len(data)
            yield data[:cut]
            pending, size, start = [data[cut:]], len(data) - cut, end
        pending.append(memoryview(chunk)[start:])
        size += len(chunk) - start
    if size:
        yield b"".join(pending)

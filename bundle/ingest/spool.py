"""Stores unpacked bytes so that any thread or forked process can read them again."""

import errno
import os
import sys
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from bundle.errors import KubecaseError
from bundle.model import Block, DamagedBlockError, Gap
from bundle.model.logs import BLOCK_SIZE, count_newlines

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_KEPT_IN_MEMORY = 16 << 20
_WRITES_AHEAD = 16

#: A function that stores the next bytes of a file, and returns a function that reads them back.
StoreBytes = Callable[[bytes], Callable[[], bytes]]


class Spool:
    """Keeps the first megabytes in memory, and the rest in an unnamed temporary file with mode 0600.

    The file is deleted when its last block is released. Writing takes as long as decompressing, so a separate thread
    writes. Call `flush` before reading.
    """

    def __init__(self) -> None:
        self._in_memory = 0
        self._file: IO[bytes] | None = None
        self._size = 0
        self._writer: ThreadPoolExecutor | None = None
        self._writes: deque[Future[None]] = deque()
        self._lock = threading.Lock()

    def keep(self, data: bytes) -> Callable[[], bytes]:
        if self._in_memory + len(data) <= _KEPT_IN_MEMORY:
            self._in_memory += len(data)
            return lambda: data
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        if self._writer is None:
            from concurrent.futures import ThreadPoolExecutor

            self._writer = ThreadPoolExecutor(1)
            self._file.seek(self._size)
        if len(self._writes) >= _WRITES_AHEAD:
            self._writes.popleft().result()
        self._writes.append(self._writer.submit(write_all, self._file, (data,)))
        self._size += len(data)
        return partial(self._read, self._file, self._size - len(data), len(data))

    def flush(self) -> None:
        """Finishes the writes and ends the thread. After this call it is safe to fork."""
        if self._writer:
            self._writer.shutdown()
            self._writer = None
        while self._writes:
            self._writes.popleft().result()

    def _read(self, file: IO[bytes], offset: int, size: int) -> bytes:
        # Forked processes share the file's position. Windows has neither fork nor pread.
        if sys.platform != "win32":
            return os.pread(file.fileno(), size, offset)
        with self._lock:
            file.seek(offset)
            return file.read(size)


def write_all(temporary: IO[bytes], chunks: Iterable[bytes]) -> None:
    try:
        temporary.writelines(chunks)
        temporary.flush()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise KubecaseError(
            f"{tempfile.gettempdir()} has too little space to unpack the input. "
            "Free some space, or set TMPDIR to a larger disk."
        ) from error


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

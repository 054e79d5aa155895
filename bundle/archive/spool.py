"""Holds compressed blocks on disk until the manifest, which must come first, can be written."""

import os
import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from zlib_ng import zlib_ng

from bundle.archive.encryption import aes_ctr
from bundle.errors import KubecaseError
from bundle.model.logs import count_newlines
from bundle.output import write_error

#: In the final archive, a part below this size shares a block with its neighbours.
SMALL_PART_SIZE = 128 << 10
THREADS = min(os.cpu_count() or 1, 8)
# On logs this is under 3% larger than gzip; level 6 takes a fifth longer, and level 4 is up to 15% larger.
_LEVEL = 5
_RAW_DEFLATE = -15
_MIN_HOLE_SIZE = 16 << 10


class Part(NamedTuple):
    """Deflated bytes in the spool. `length` is compressed, `size` is not; `lines` counts line ends."""

    position: int
    length: int
    size: int
    crc32: int
    lines: int
    nonce: bytes = b""


def deflate(data: bytes, level: int = _LEVEL) -> bytes:
    """Compresses to deflate blocks that need no earlier data, end on a byte boundary, and do not end the stream."""
    compressor = zlib_ng.compressobj(level, zlib_ng.DEFLATED, _RAW_DEFLATE)
    return compressor.compress(data) + compressor.flush(zlib_ng.Z_FULL_FLUSH)


class Spool:
    """An unnamed temporary file in the output's folder. It leaves nothing behind, even if the process is killed.

    The file is encrypted with a key that exists only in memory, for two reasons. Its blocks may hold a secret that is
    learned only later. And an encrypted bundle must never be on the disk in plain form.
    """

    def __init__(self, output: Path) -> None:
        self._output = output
        try:
            self._file = tempfile.TemporaryFile(dir=output.parent, buffering=0)  # noqa: SIM115
        except OSError as error:
            raise write_error(output, error) from error
        self._key = os.urandom(32)
        self._end = 0
        self._holes: list[tuple[int, int]] = []
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(THREADS, "deflate")
        self._failure: KubecaseError | None = None

    def check(self) -> None:
        """Raises if an earlier write failed. Otherwise the bundle could lack data without a gap that reports it."""
        if self._failure:
            raise self._failure

    def put(self, data: bytes, *, final: bool = False) -> Part:
        # A small part is compressed again with its neighbours, so little effort is spent on it now.
        nonce = os.urandom(16)
        packed = aes_ctr(deflate(data, _LEVEL if final or len(data) >= SMALL_PART_SIZE else 2), self._key, nonce)
        with self._lock:
            self.check()
            position = self._allocate(len(packed))
            try:
                self._file.seek(position)
                rest = memoryview(packed)
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                self._failure = write_error(self._output, error)
                raise self._failure from error
        return Part(position, len(packed), len(data), zlib_ng.crc32(data), count_newlines(data), nonce)

    def put_all(self, items: Iterable[bytes | Part], *, final: bool = False) -> Iterator[Part]:
        """Compresses the items in parallel, and yields them in order. An item that is already a Part is not changed."""
        waiting: deque[Future[Part] | Part] = deque()
        for item in items:
            self.check()
            if isinstance(item, Part):
                waiting.append(item)
            elif len(item) < SMALL_PART_SIZE:
                waiting.append(self.put(item, final=final))
            else:
                waiting.append(self._pool.submit(self.put, item))
            if len(waiting) > THREADS + 1:
                yield _wait_for(waiting.popleft())
        yield from map(_wait_for, waiting)

    def packed(self, part: Part) -> bytes:
        with self._lock:
            self.check()
            self._file.seek(part.position)
            stored = self._file.read(part.length)
        return aes_ctr(stored, self._key, part.nonce)

    def data(self, part: Part) -> bytes:
        return zlib_ng.decompressobj(_RAW_DEFLATE).decompress(self.packed(part))

    def release(self, part: Part) -> None:
        """Lets the space be used again, so that a log far beyond its limit does not fill the disk."""
        if part.length >= _MIN_HOLE_SIZE:
            with self._lock:
                self._holes.append((part.position, part.length))

    def close(self) -> None:
        with self._lock:
            self._failure = self._failure or KubecaseError(f"{self._output} is already closed.")
            self._file.close()
        self._pool.shutdown(wait=False)

    def _allocate(self, length: int) -> int:
        for index, (position, room) in enumerate(self._holes):
            if room >= length:
                left = room - length
                self._holes[index : index + 1] = [(position + length, left)] if left >= _MIN_HOLE_SIZE else []
                return position
        self._end += length
        return self._end - length


def _wait_for(item: Future[Part] | Part) -> Part:
    return item if isinstance(item, Part) else item.result()

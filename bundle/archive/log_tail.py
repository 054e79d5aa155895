"""Reads a stream, redacts and compresses it, and keeps as much of its end as the size limits allow."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from bundle.archive.manifest import MAX_LINE_SIZE
from bundle.archive.spool import Part, Spool
from bundle.model.logs import BLOCK_SIZE

# A secret that is cut in two may not be recognised, so this many bytes before the cut are dropped too.
_UNSAFE_END = 16 << 10


def split_at_line_ends(data: bytes) -> Iterator[bytes]:
    """Yields pieces of about BLOCK_SIZE that end at a line end. A longer line is a separate piece."""
    start = 0
    while len(data) - start > BLOCK_SIZE + BLOCK_SIZE // 4:
        end = data.rfind(b"\n", start, start + BLOCK_SIZE) + 1 or data.find(b"\n", start) + 1 or len(data)
        yield data[start:end]
        start = end
    if start < len(data):
        yield data[start:]


class LogTail:
    def __init__(self, spool: Spool, redact: Callable[[bytes], bytes]) -> None:
        self._spool = spool
        self._redact = redact
        self._digest = hashlib.sha256()
        self.parts: deque[Part] = deque()
        self.size = 0
        self.length = 0
        self.dropped_lines = 0
        self.shortened_lines = 0
        #: The exception that the stream raised, if any.
        self.error: BaseException | None = None

    def take(self, chunks: Iterable[bytes], max_size: int | None, max_length: int | None) -> None:
        """Reads the chunks, and drops whole old parts that exceed the limits.

        Afterwards, `trim_to_size` and `trim_to_compressed_size` make the cut exact.
        """
        for part in self._spool.put_all(self._blocks(chunks)):
            self.parts.append(part)
            self.size += part.size
            self.length += part.length
            while len(self.parts) > 1 and (
                (max_size is not None and self.size - self.parts[0].size > max_size)
                or (max_length is not None and self.length - self.parts[0].length > max_length)
            ):
                self._shorten_oldest(0)

    def trim_to_size(self, size: int) -> bool:
        """Keeps the newest lines that fit in `size` bytes. Returns whether any line was dropped."""
        too_large = self.size > size
        while self.parts and self.size > size:
            self._shorten_oldest(self.parts[0].size - (self.size - size))
        return too_large

    def trim_to_compressed_size(self, length: int) -> bool:
        """Like `trim_to_size`, but `length` counts compressed bytes."""
        too_large = bool(self.parts) and self.length > length
        while self.parts and self.length > length:
            oldest = self.parts[0]
            self._shorten_oldest(int(0.95 * oldest.size * (oldest.length - (self.length - length)) / oldest.length))
        return too_large

    def sha256(self) -> str:
        if not self.dropped_lines:
            return self._digest.hexdigest()
        digest = hashlib.sha256()
        for part in self.parts:
            digest.update(self._spool.data(part))
        return digest.hexdigest()

    def _shorten_oldest(self, size: int) -> None:
        old = self.parts.popleft()
        data = self._spool.data(old)[-size - 1 :].partition(b"\n")[2] if size > 0 else b""
        self._spool.release(old)
        new = self._spool.put(data) if data else Part(0, 0, 0, 0, 0)
        if data:
            self.parts.appendleft(new)
        self.size += new.size - old.size
        self.length += new.length - old.length
        self.dropped_lines += max(old.lines - new.lines, 1)

    def _blocks(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for lines in self._whole_lines(chunks):
            for raw in split_at_line_ends(lines):
                masked = self._redact(raw if len(raw) <= MAX_LINE_SIZE else raw[:MAX_LINE_SIZE] + b"\n")
                for block in split_at_line_ends(masked):
                    if max(len(raw), len(block)) > MAX_LINE_SIZE:
                        self.shortened_lines += 1
                        block = block[: min(len(block), MAX_LINE_SIZE) - _UNSAFE_END].rstrip(b"\n") + b"\n"
                    self._digest.update(block)
                    yield block

    def _whole_lines(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        held: list[bytes] = []
        size = 0
        for chunk in self._until_error(chunks):
            end = chunk.rfind(b"\n") + 1
            if end and size + len(chunk) >= BLOCK_SIZE - BLOCK_SIZE // 8:
                yield b"".join((*held, chunk[:end]))
                held, size = [chunk[end:]], len(chunk) - end
            elif size <= MAX_LINE_SIZE + BLOCK_SIZE:
                held.append(chunk)
                size += len(chunk)
        yield b"".join(held)

    def _until_error(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        try:
            yield from chunks
        except (Exception, KeyboardInterrupt) as error:
            self.error = error

"""Bytes that arrive in chunks, from a file or a decompressor."""

from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from bundle.model.logs import BLOCK_SIZE
from bundle.model.stored_text import zstd_module

_SIGNATURES = (
    (b"\x1f\x8b\x08", "gzip"),
    (b"\xfd7zXZ\x00", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"\x50\x2a\x4d\x18", "zstd"),  # pzstd starts with a skippable frame.
    *((b"BZh%d1AY&SY" % level, "bzip2") for level in range(1, 10)),
    *((b"BZh%d\x17rE8P\x90" % level, "bzip2") for level in range(1, 10)),
)
_ANY_SIGNATURE = tuple(signature for signature, _ in _SIGNATURES)
_SMALLEST_FEED, _LARGEST_FEED = 256, 64 << 10
_XZ_MEMORY = 300 << 20
_GZIP_WINDOW, _RAW_WINDOW = 31, -15


class DamageError(Exception):
    """The stream is damaged and cannot be read further. `code` is one of DAMAGE_CODES."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class Stream:
    """Raises DamageError only after all bytes before the damage were read, and then on every further read."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._buffer = b""
        self._start = 0
        self.damage: DamageError | None = None

    @classmethod
    def of(cls, file: IO[bytes]) -> "Stream":
        return cls(iter(lambda: file.read(BLOCK_SIZE), b""))

    def peek(self, size: int) -> bytes:
        while len(self._buffer) - self._start < size and (chunk := self._next_chunk()):
            self._buffer, self._start = self._buffer[self._start :] + chunk, 0
        return self._buffer[self._start : self._start + size]

    def peek_all(self, most: int) -> bytes:
        """The rest of the stream, or at least `most` + 1 bytes of it."""
        chunks = [self._buffer[self._start :]]
        size = len(chunks[0])
        while size <= most and (chunk := self._next_chunk()):
            chunks.append(chunk)
            size += len(chunk)
        self._buffer, self._start = b"".join(chunks), 0
        return self._buffer

    def take(self, most: int = BLOCK_SIZE) -> bytes:
        """Up to `most` bytes from the current chunk. The result is empty only at the end of the stream."""
        if not self.peek(1) and self.damage:
            raise self.damage
        data = self._buffer[self._start : self._start + most]
        self._start += len(data)
        return data

    def give_back(self, data: bytes) -> None:
        """Puts back bytes that were taken but not used."""
        if len(data) <= self._start:
            self._start -= len(data)
        else:
            self._buffer, self._start = data + self._buffer[self._start :], 0

    def exactly(self, size: int) -> Iterator[bytes]:
        while size > 0:
            data = self.take(min(size, BLOCK_SIZE))
            if not data:
                raise DamageError("truncated")
            size -= len(data)
            yield data

    def read(self, size: int) -> bytes:
        return b"".join(self.exactly(size))

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.take, b"")

    def drain(self) -> None:
        for _ in self:
            pass

    def _next_chunk(self) -> bytes:
        try:
            return next(filter(None, self._chunks), b"")
        except DamageError as damage:
            self.damage = damage
            return b""


class Member(NamedTuple):
    """A file or a link in an archive. `size` is the size in its header. `problem` is why it cannot be read."""

    name: str
    size: int
    content: Stream
    problem: str = ""
    link: str = ""


def compression_of(start: bytes) -> str | None:
    if not start.startswith(_ANY_SIGNATURE):
        return None
    return next(name for signature, name in _SIGNATURES if start.startswith(signature))


def decompressed(stream: Stream, compression: str) -> Iterator[bytes]:
    """Decompresses all frames of a compressed file."""
    while compression_of(stream.peek(16)) == compression:
        yield from one_frame(stream, compression)
    for rest in stream:
        if rest.strip(b"\0\r\n"):
            raise DamageError("corrupt")


def one_frame(stream: Stream, compression: str) -> Iterator[bytes]:
    decompressor, failure = _decompressor(compression)
    fed = 0
    while not decompressor.eof:
        # A call that hits damage loses its output. So the input chunks start small, and grow as more data has been
        # read.
        wanted = decompressor.needs_input
        data = stream.take(min(max(fed // 16, _SMALLEST_FEED), _LARGEST_FEED)) if wanted else b""
        fed += len(data)
        try:
            output = decompressor.decompress(data, BLOCK_SIZE)
        except failure as error:
            raise DamageError("corrupt") from error
        if wanted and not (data or output or decompressor.eof):
            raise DamageError("truncated")
        yield output
    stream.give_back(decompressor.unused_data)


def _decompressor(compression: str) -> tuple[Any, Any]:
    """A decompressor with the same interface as `lzma.LZMADecompressor`, and the exception that it raises."""
    if compression == "xz":
        import lzma

        return lzma.LZMADecompressor(memlimit=_XZ_MEMORY), lzma.LZMAError
    if compression == "bzip2":
        import bz2

        return bz2.BZ2Decompressor(), OSError
    if compression == "zstd":
        zstd = zstd_module()
        return zstd.ZstdDecompressor(), zstd.ZstdError
    from zlib_ng import zlib_ng

    window = _GZIP_WINDOW if compression == "gzip" else _RAW_WINDOW
    return zlib_ng._ZlibDecompressor(window), zlib_ng.error  # type: ignore[no-untyped-call]

"""Joins the spooled parts into one tar in one gzip member."""

import struct
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from zlib_ng import zlib_ng

from bundle.archive.locator import HEADER_SIZE, Locator
from bundle.archive.manifest import MANIFEST, MANIFEST_COPY, BlockEntry, FileEntry, Manifest
from bundle.archive.spool import SMALL_PART_SIZE, Part, Spool
from bundle.model.logs import BLOCK_SIZE

_LAST_DEFLATE_BLOCK = b"\x03\x00"
_END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)


class Member(NamedTuple):
    entry: FileEntry
    parts: list[Part]


def assemble(manifest: Manifest, members: Sequence[Member], spool: Spool, time: int) -> Iterator[bytes]:
    """Fills in the manifest's index, and yields the archive piece by piece."""
    packer = _Packer(spool, manifest.folder, time)
    blocks = list(spool.put_all(packer.pack(members), final=True))
    manifest.files = [member.entry for member in members]
    manifest.blocks = [
        BlockEntry(part.length, part.size, part.crc32, line) for part, line in zip(blocks, packer.lines, strict=True)
    ]
    text = manifest.encode()
    first, body, padding, second, end = spool.put_all(
        (
            packer.header(MANIFEST, len(text)),
            text,
            _padding(len(text)),
            packer.header(MANIFEST_COPY, len(text)),
            _padding(len(text)) + _END_OF_TAR,
        ),
        final=True,
    )
    start = HEADER_SIZE + _length((first, body, padding))
    copy = start + _length((*blocks, second))
    file_size = copy + _length((body, end)) + len(_LAST_DEFLATE_BLOCK) + 8
    locator = Locator(HEADER_SIZE + first.length, copy, start, file_size, body.length, body.size, body.crc32)
    yield locator.gzip_header()
    crc = size = 0
    for part in (first, body, padding, *blocks, second, body, end):
        yield spool.packed(part)
        crc = zlib_ng.crc32_combine(crc, part.crc32, part.size)
        size += part.size
    yield _LAST_DEFLATE_BLOCK + struct.pack("<II", crc, size & 0xFFFFFFFF)


def _length(parts: Iterable[Part]) -> int:
    return sum(part.length for part in parts)


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


class _Packer:
    """Makes the blocks. A large part is one block. Headers, padding and small parts share the blocks in between."""

    def __init__(self, spool: Spool, folder: str, time: int) -> None:
        self._spool, self._folder, self._time = spool, folder, time
        #: For each block, the line number in its file at which the block starts.
        self.lines: list[int] = []

    def header(self, path: str, size: int) -> bytes:
        info = tarfile.TarInfo(f"{self._folder}/{path}")
        info.size, info.mtime, info.mode = size, self._time, 0o600
        return info.tobuf(tarfile.PAX_FORMAT)

    def pack(self, members: Sequence[Member]) -> Iterator[bytes | Part]:
        held = bytearray()
        for item, line in self._stream(members):
            if held and (isinstance(item, Part) or len(held) + len(item) > BLOCK_SIZE):
                yield bytes(held)
                held.clear()
            if not held:
                self.lines.append(line)
            if isinstance(item, Part):
                yield item
            else:
                held += item
        if held:
            yield bytes(held)

    def _stream(self, members: Sequence[Member]) -> Iterator[tuple[bytes | Part, int]]:
        offset = 0
        for entry, parts in members:
            entry.size = sum(part.size for part in parts)
            header = self.header(entry.path, entry.size)
            entry.offset = offset + len(header)
            yield header, 1
            line = 1
            for part in parts:
                yield part if part.size >= SMALL_PART_SIZE else self._spool.data(part), line
                line += part.lines
            if padding := _padding(entry.size):
                yield padding, 1
            offset = entry.offset + entry.size + len(padding)

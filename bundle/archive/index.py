"""Reads single blocks of an archive through its index. Every number in the index is treated as untrusted."""

import io
import os
import sys
import threading
import weakref
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from zlib_ng import zlib_ng

from bundle.archive import damage
from bundle.archive.encryption import decrypted, is_encrypted
from bundle.archive.loading import StoredFile
from bundle.archive.locator import HEADER_SIZE, Locator, locators
from bundle.archive.manifest import MAX_BLOCK_SIZE, MAX_MANIFEST_SIZE, FileEntry, Manifest
from bundle.model import Block, DamagedBlockError

_RAW_DEFLATE = -15
_PLAIN_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
# A real manifest contains checksums, so it compresses to no less than about a tenth of its size.
_MANIFEST_EXPANSION = 100
_SMALL_MANIFEST = 8 << 20


class ArchiveFile:
    """Stays open as long as a block refers to it. An encrypted file is held in memory, decrypted."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        self._seeking = threading.Lock()
        self.size = os.fstat(self._file.fileno()).st_size
        self.decrypted: bytes | None = None
        if is_encrypted(self.read(0, HEADER_SIZE)):
            self.decrypted = decrypted(path.read_bytes(), path.name)
            self.size = len(self.decrypted)
        self.locators = locators(self.read(0, HEADER_SIZE))

    def read(self, position: int, length: int) -> bytes:
        length = max(min(length, self.size - position), 0)
        if self.decrypted is not None:
            return self.decrypted[position : position + length]
        if sys.platform == "win32":
            with self._seeking:
                self._file.seek(position)
                return self._file.read(length)
        else:  # Forked processes share the file's position, so it must not be used.
            return os.pread(self._file.fileno(), length, position)

    def inflate(self, position: int, length: int, size: int) -> bytes:
        """Decompresses as much of a block as exists, without checking it. Returns at most `size` + 1 bytes."""
        try:
            return zlib_ng.decompressobj(_RAW_DEFLATE).decompress(
                self.read(position, min(length, 2 * size + 64)), size + 1
            )
        except zlib_ng.error:  # type: ignore[misc]  # its stub calls the class an instance
            return b""

    def inflate_checked(self, position: int, length: int, size: int, crc32: int) -> bytes | None:
        data = self.inflate(position, length, size)
        return data if len(data) == size and zlib_ng.crc32(data) == crc32 else None

    def manifest(self) -> tuple[Locator, bytes, bool] | None:
        """Returns the valid locator, the manifest's text, and whether the text came from the manifest's copy."""
        for locator in self.locators:
            if locator.size <= min(max(_MANIFEST_EXPANSION * locator.length, _SMALL_MANIFEST), MAX_MANIFEST_SIZE):
                for position in (locator.manifest, locator.copy):
                    if text := self.inflate_checked(position, locator.length, locator.size, locator.crc32):
                        return locator, text, position != locator.manifest
        return None


class GzipTail(io.RawIOBase):
    """The rest of the archive from a given block, as a gzip file. Its final checksum will not match."""

    def __init__(self, file: ArchiveFile, position: int) -> None:
        self._file, self._position, self._held = file, position, _PLAIN_GZIP_HEADER

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._held:
            self._held = self._file.read(self._position, len(buffer))
            self._position += len(self._held)
        data, self._held = self._held[: len(buffer)], self._held[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


class Index:
    def __init__(self, file: ArchiveFile, locator: Locator, manifest: Manifest, folder: str) -> None:
        self._file, self._locator, self._manifest, self._folder = file, locator, manifest, folder
        self._positions = list(accumulate((block.length for block in manifest.blocks), initial=locator.blocks))
        self._offsets = list(accumulate((block.size for block in manifest.blocks), initial=0))
        # Small files share a block, and are read one after the other.
        self._shared = lru_cache(maxsize=8)(self._block)
        self._cut_block = lru_cache(maxsize=1)(self._unchecked)

    @property
    def expanded_size(self) -> int:
        return self._offsets[-1]

    def is_consistent(self) -> bool:
        """Whether the blocks fill the archive, and the files lie in order within the blocks."""
        end = 0
        for entry in self._manifest.files:
            if entry.size < 0 or entry.offset < end:
                return False
            end = entry.offset + entry.size
        return (
            0 <= self.expanded_size - end < 512
            and 0 < self._locator.copy - self._positions[-1] < 4096
            and all(
                block.length > 0 and 0 < block.size <= MAX_BLOCK_SIZE and block.line > 0
                for block in self._manifest.blocks
            )
        )

    def stored(self, entry: FileEntry) -> StoredFile | None:
        """Returns the file's blocks up to the end of the archive, or None if the archive ends before the file."""
        blocks = []
        for number, start, end, line in self._pieces(entry):
            if self._positions[number + 1] > self._file.size:
                data = self._cut_block(number)[start:end]
                whole = len(data) == end - start
                if data := data if whole else data[: data.rfind(b"\n") + 1]:
                    blocks.append(Block.of(data, line))
                if not whole:
                    return StoredFile(blocks, cut=True) if blocks else None
            else:
                blocks.append(Block(line, end - start, partial(self._read, number, start, end, entry.path, line)))
        return StoredFile(blocks)

    def _pieces(self, entry: FileEntry) -> Iterator[tuple[int, int, int, int]]:
        """Yields each piece of the file: its block number, its start and end in the block, and its first line."""
        offset, end = entry.offset, entry.offset + entry.size
        while offset < end:
            number = bisect_right(self._offsets, offset) - 1
            base, block = self._offsets[number], self._manifest.blocks[number]
            yield number, offset - base, min(end - base, block.size), 1 if offset == entry.offset else block.line
            offset = base + block.size

    def _block(self, number: int) -> bytes | None:
        block = self._manifest.blocks[number]
        return self._file.inflate_checked(self._positions[number], block.length, block.size, block.crc32)

    def _unchecked(self, number: int) -> bytes:
        block = self._manifest.blocks[number]
        return self._file.inflate(self._positions[number], block.length, block.size)

    def _read(self, number: int, start: int, end: int, path: str, line: int) -> bytes:
        data = self._block(number) if end - start == self._manifest.blocks[number].size else self._shared(number)
        if data is None:
            raise DamagedBlockError(damage.bad_block(self._folder + path, line, end - start))
        return data[start:end]

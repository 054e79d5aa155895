"""Keeps text compressed, or reads it again on demand. A report quotes only a few of a large cluster's objects."""

import importlib
import sys
from functools import cache, lru_cache
from typing import Any

import msgspec

from bundle.model.evidence import Origin, Sighting
from bundle.model.logs import Block


class Packed(msgspec.Struct, frozen=True, gc=False):
    data: bytes
    dictionary: Any
    #: The size before compression.
    size: int

    def unpacked(self) -> bytes:
        text: bytes = zstd_module().ZstdDecompressor(self.dictionary).decompress(self.data)
        return text


class Packer:
    """Compresses texts that are much like `example`, such as the objects of one kind."""

    def __init__(self, example: bytes) -> None:
        zstd = zstd_module()
        self._dictionary = zstd.ZstdDict(example.ljust(8), is_raw=True)
        self._compressor = zstd.ZstdCompressor(level=-3, zstd_dict=self._dictionary.as_digested_dict)

    def pack(self, text: bytes) -> Packed:
        return Packed(self._compressor.compress(text, self._compressor.FLUSH_FRAME), self._dictionary, len(text))


class _StoredSighting(Sighting):
    """A Sighting whose third field is the compressed text, or the Block that contains the line."""

    __slots__ = ()

    @property
    def text(self) -> str | bytes:
        stored: str | bytes | Packed | Block = self[2]
        if isinstance(stored, Block):
            offset = self.line - stored.first_line
            return b"".join(_lines(stored)[offset : offset + 1])
        return stored.unpacked() if isinstance(stored, Packed) else stored


def stored_sighting(path: str, line: int, text: Packed | Block, origin: Origin | None) -> Sighting:
    """A Sighting that loads its text on demand. If `text` is a Block, the sighting is one whole line of it."""
    return tuple.__new__(_StoredSighting, (path, line, text, origin))


@cache
def zstd_module() -> Any:
    return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@lru_cache(maxsize=8)
def _lines(block: Block) -> list[bytes]:
    return block.lines()

"""Reads a zip file. `zipfile` reads only the central directory.

This module reads the members in chunks of limited size, even if the directory is missing.
"""

import os
import re
import struct
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from zlib_ng.zlib_ng import crc32

from bundle.ingest.encodings import decode_path
from bundle.ingest.encrypted_file import EncryptedFile
from bundle.ingest.streams import DamageError, Member, Stream, one_frame

_LOCAL_MARK, _SPLIT_MARK = b"PK\x03\x04", b"PK\x07\x08"
_LOCAL_HEADER = struct.Struct("<4x2xHH4xLLLHH")
_DIRECTORY_MARK = b"PK\x01\x02"
_END = re.compile(rb"PK\x05\x06.{16}\0\0\Z", re.DOTALL)
_END_SIZE = 22
_COMPRESSIONS = {8: "deflate", 12: "bzip2", 93: "zstd", 95: "xz"}
_ENCRYPTED, _SIZES_FOLLOW = 0x01, 0x08
_FILE_TYPE, _REGULAR, _LINK = 0o170000, 0o100000, 0o120000
_LONGEST_LINK = 4096
_FIRST_SEARCH_STEP, _STEP = 256, 64 << 10


class _FileBytes:
    """Slices and searches a file as if it were `bytes`. An encrypted temporary file cannot be mapped into memory."""

    def __init__(self, file: IO[bytes] | EncryptedFile) -> None:
        self.file = file
        self._size = file.seek(0, os.SEEK_END)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, end, _ = span.indices(self._size)
        self.file.seek(start)
        return self.file.read(max(end - start, 0))

    def find(self, mark: bytes, start: int = 0) -> int:
        step = _FIRST_SEARCH_STEP
        while start < self._size:
            if (found := self[start : start + step + len(mark) - 1].find(mark)) >= 0:
                return start + found
            start, step = start + step, min(2 * step, _STEP)
        return -1


def zip_members(
    file: IO[bytes] | EncryptedFile, count: Callable[[], None], volumes: Sequence[int] = ()
) -> Iterator[Member]:
    """Yields the files and links, and calls `count` for every entry.

    If the directory is missing, DamageError is raised at the end.
    `volumes` are the offsets at which the parts of a split zip start.
    """
    data, position = _FileBytes(file), -1
    # `zipfile` holds the whole directory in memory, so the entries are counted first.
    while (position := data.find(_DIRECTORY_MARK, position + 1)) >= 0:
        count()
    entries = _directory(data, volumes)
    if entries is None:
        yield from _salvaged(data, count)
        raise DamageError("corrupt" if _END.search(data[-_END_SIZE:]) else "truncated")
    for entry in entries:
        kind = (entry.external_attr >> 16) & _FILE_TYPE
        if kind == _LINK and not _problem(entry):
            link = _member(data, entry)
            yield link._replace(link=decode_path(link.content.peek(_LONGEST_LINK)))
        elif not entry.filename.endswith("/") and kind in (0, _REGULAR):
            yield _member(data, entry)


def ends_as_zip(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _END_SIZE, 0))
        return bool(_END.search(file.read()))


def _directory(data: _FileBytes, volumes: Sequence[int]) -> list[zipfile.ZipInfo] | None:
    """The central directory. None if the directory is missing or its offsets do not point to the members."""
    try:
        entries = zipfile.ZipFile(data.file).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, struct.error, OverflowError):
        return None
    for entry in entries if volumes and data[:4] == _SPLIT_MARK else ():
        # Each offset is relative to its own part, but `zipfile` treated all offsets as relative to the last part.
        entry.header_offset += volumes[min(entry.volume, len(volumes) - 1)] - volumes[-1]
    last = len(data) - _LOCAL_HEADER.size
    offsets = {entry.header_offset for entry in entries}
    if not all(0 <= offset <= last and data[offset : offset + 4] == _LOCAL_MARK for offset in offsets):
        return None
    # In a truncated zip, `zipfile` may have found the directory of another zip that is stored inside.
    return None if data[:4] == _LOCAL_MARK and (0 not in offsets or len(offsets) < len(entries)) else entries


def _member(data: _FileBytes, entry: zipfile.ZipInfo) -> Member:
    name = entry.filename
    if not name.isascii() and not entry.flag_bits & 0x800:
        name = decode_path(name.encode("cp437"))
    return Member(name.replace("\\", "/"), entry.file_size, Stream(_checksummed_content(data, entry)), _problem(entry))


def _problem(entry: zipfile.ZipInfo) -> str:
    if entry.flag_bits & _ENCRYPTED:
        return "it is protected by a password"
    if entry.compress_type and entry.compress_type not in _COMPRESSIONS:
        return f"it is compressed with zip method {entry.compress_type}"
    return ""


def _checksummed_content(data: _FileBytes, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    end_of_header = entry.header_offset + _LOCAL_HEADER.size
    start = end_of_header + sum(_LOCAL_HEADER.unpack(data[entry.header_offset : end_of_header])[-2:])
    checksum = 0
    for chunk in _content(data, start, start + entry.compress_size, entry.compress_type):
        checksum = crc32(chunk, checksum)
        yield chunk
    if checksum != entry.CRC:
        raise DamageError("corrupt")


def _content(data: _FileBytes, start: int, end: int, method: int) -> Iterator[bytes]:
    packed = Stream(data[offset : min(offset + _STEP, end)] for offset in range(start, min(end, len(data)), _STEP))
    return one_frame(packed, _COMPRESSIONS[method]) if method else packed.exactly(end - start)


def _salvaged(data: _FileBytes, count: Callable[[], None]) -> Iterator[Member]:
    """Finds the members by their local headers, for a truncated upload."""
    position = 0
    while 0 <= (position := data.find(_LOCAL_MARK, position)) <= len(data) - _LOCAL_HEADER.size:
        count()
        entry = zipfile.ZipInfo()
        entry.flag_bits, entry.compress_type, _, packed_size, _, name_size, extra_size = _LOCAL_HEADER.unpack(
            data[position : position + _LOCAL_HEADER.size]
        )
        position += _LOCAL_HEADER.size
        name = decode_path(data[position : position + name_size]).replace("\\", "/")
        start = position + name_size + extra_size
        if entry.flag_bits & _SIZES_FOLLOW or packed_size == 0xFFFFFFFF:
            # Compressed data marks its own end. Stored data runs to the record that states its size.
            mark = -1 if entry.compress_type else data.find(b"PK\x07\x08", start)
            end, position = mark if mark >= 0 else len(data) + 1, max(mark, start)
        else:
            end = position = start + packed_size
        if not name.endswith("/"):
            problem = _problem(entry)
            yield Member(name, 0, Stream(() if problem else _content(data, start, end, entry.compress_type)), problem)
        position = min(position, len(data))

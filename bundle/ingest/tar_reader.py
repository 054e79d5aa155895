"""Reads a tar stream. `tarfile` is not used because it stops silently at damage, trusts header sizes and is slow."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bundle.ingest.encodings import decode_path
from bundle.ingest.streams import DamageError, Member, Stream

RECORD = 512
_LARGEST_EXTENSION = 1 << 20
# The type of an entry is one character.
_HARD_LINK, _LINK, _SPARSE = b"12S"
_LONG_NAMES = {ord("L"): b"path", ord("K"): b"linkpath"}
_REGULAR, _EXTENSIONS, _WITHOUT_DATA = b"07S\0", b"KLxX", b"123456"
_PAX_FIELD = re.compile(rb"(?:\A|\n)\d{1,9} (path|linkpath|size|GNU\.sparse\.name)=([^\n]*)")
_NUMBERS = re.compile(rb"(?:[ 0-7]{6}[0-7 ]\0){3}[ 0-7]{11}[ \0]")


class _Header(NamedTuple):
    name: bytes
    size: int
    type: int


def is_tar(start: bytes) -> bool:
    """The `ustar` mark or well-formed numbers are enough, since the first header may be the damaged one."""
    return start[257:263] in (b"ustar\0", b"ustar ") or bool(_NUMBERS.match(start, 100))


def tar_members(stream: Stream, count: Callable[[], None]) -> Iterator[Member]:
    """Yields the files and links, and calls `count` for every entry.

    Damaged headers are skipped, and DamageError is raised at the end.
    """
    fields: dict[bytes, bytes] = {}
    damaged = ended = False
    while stream.peek(1):
        if _skip_padding(stream):
            ended = True
            continue
        record = stream.read(RECORD)
        header, ended = _header(record), False
        if header is None:
            damaged, fields = True, {}
            _skip_to_header(stream, count)
            continue
        count()
        if header.type in _EXTENSIONS and header.size <= _LARGEST_EXTENSION:
            data = stream.read(header.size + -header.size % RECORD)[: header.size]
            field = _LONG_NAMES.get(header.type)
            fields.update([(field, data.rstrip(b"\0"))] if field else _PAX_FIELD.findall(data))
        elif header.type in _WITHOUT_DATA:
            if header.type in (_HARD_LINK, _LINK):
                yield _link(record, header, fields)
            fields = {}
        else:
            yield from _entry(stream, record, header, fields)
            fields = {}
    stream.drain()
    if damaged or not ended:
        raise DamageError("corrupt" if damaged else "truncated")


def _link(record: bytes, header: _Header, fields: dict[bytes, bytes]) -> Member:
    target = decode_path(fields.get(b"linkpath") or record[157:257].partition(b"\0")[0])
    # A hard link's target is relative to the root of the archive.
    target = "/" + target.lstrip("/") if header.type == _HARD_LINK else target
    return Member(decode_path(fields.get(b"path") or header.name), 0, Stream(()), link=target)


def _entry(stream: Stream, record: bytes, header: _Header, fields: dict[bytes, bytes]) -> Iterator[Member]:
    more_sparse_records = header.type == _SPARSE and record[482]
    while more_sparse_records:
        more_sparse_records = stream.read(RECORD)[504]
    stated = fields.get(b"size", b"")
    size = int(stated) if stated.isdigit() and len(stated) < 20 else header.size
    content = Stream(stream.exactly(size))
    if header.type in _REGULAR:
        name = fields.get(b"GNU.sparse.name") or fields.get(b"path") or header.name
        sparse = header.type == _SPARSE or b"GNU.sparse.name" in fields
        problem = "it is stored as a sparse file" if sparse else ""
        if not name.endswith(b"/"):
            yield Member(decode_path(name), size, content, problem)
    content.drain()
    stream.read(-size % RECORD)


def _header(record: bytes) -> _Header | None:
    try:
        checksum = _octal(record[148:156])
        size = int.from_bytes(record[125:136]) if record[124] == 0x80 else _octal(record[124:136])
    except ValueError:
        return None
    # The checksum treats its own field as spaces.
    if size < 0 or checksum != sum(record.translate(None, b"\0")) - sum(record[148:156]) + 8 * ord(" "):
        return None
    name = record[:100].partition(b"\0")[0]
    folder = record[345:500].partition(b"\0")[0] if record[257:263] == b"ustar\0" else b""
    return _Header(folder + b"/" + name if folder else name, size, record[156])


def _octal(field: bytes) -> int:
    return int(field.partition(b"\0")[0].strip() or b"0", 8)


def _skip_padding(stream: Stream) -> bool:
    if stream.peek(RECORD).strip(b"\0"):
        return False
    stream.read(RECORD)
    data = stream.take() if stream.peek(1) else b""
    zeros = len(data) - len(data.lstrip(b"\0")) if data != bytes(len(data)) else len(data)
    stream.give_back(data[zeros - zeros % RECORD :])
    if len(rest := stream.peek(RECORD)) < RECORD and not rest.strip(b"\0"):
        stream.read(len(rest))
    return True


def _skip_to_header(stream: Stream, count: Callable[[], None]) -> None:
    """Searches for the next header at any offset, because lost or added bytes shift the records."""
    while len(window := stream.peek(64 * RECORD)) >= RECORD:
        magic = window.find(b"ustar", 257)
        while magic >= 0 and magic - 257 + RECORD <= len(window):
            count()
            if _header(window[magic - 257 : magic - 257 + RECORD]):
                stream.read(magic - 257)
                return
            magic = window.find(b"ustar", magic + 1)
        stream.read(len(window) - RECORD + 1)
    stream.read(len(window))

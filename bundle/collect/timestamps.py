"""Converts container logs to one format, in which each line starts with its time in UTC."""

import functools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec

from bundle.model.times import format_time

_LOCAL_TIME = re.compile(rb"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?([+-]\d\d:\d\d)(?= )", re.MULTILINE)
_FRACTION = re.compile(rb"(?<=^.{19})(?:\.(\d+))?Z")
_LONGEST_JOINED = 4 << 20
_CRI_LINE = re.compile(rb"(\S+) (stdout|stderr) ([FP])\S* ?(.*)")


class _DockerLine(msgspec.Struct):
    log: str
    stream: str
    time: str


def in_utc(lines: bytes) -> bytes:
    """Converts the runtime's times from the node's time zone to UTC. `lines` must begin at the start of a line."""
    if not _LOCAL_TIME.match(lines):
        return lines
    return _LOCAL_TIME.sub(lambda found: _utc_second(found[1] + found[3]) + (found[2] or b"") + b"Z", lines)


@functools.lru_cache(maxsize=4096)
def _utc_second(local: bytes) -> bytes:
    try:
        return format_time(datetime.fromisoformat(local.decode()).timestamp()).encode()[:-1]
    except (ValueError, OverflowError):
        return local[:19]


def with_nanoseconds(line: bytes) -> bytes:
    """The line as the kubelet prints it. The runtime drops a time's trailing zeros."""
    return _FRACTION.sub(lambda found: b"." + (found[1] or b"").ljust(9, b"0") + b"Z", line, count=1)


def from_runtime_log(blocks: Iterable[bytes], since: str) -> Iterator[bytes]:
    """A file from /var/log/pods, in blocks of whole lines, as `kubectl logs --timestamps --since-time` prints it.

    Lines that the runtime split are joined. Otherwise, a secret that spans the split would not be masked.
    """
    start = since.encode()[:19]
    unfinished: dict[bytes, bytes] = {}
    for block in filter(None, blocks):
        if unfinished or (lines := _without_tags(block)) is None or lines[:19] < start:
            lines = b"".join(line + b"\n" for line in _joined(block, unfinished) if line[:19] >= start)
        yield lines
    yield b"".join(line + b"\n" for line in unfinished.values() if line[:19] >= start)


def _without_tags(block: bytes) -> bytes | None:
    """A fast path for a block in which no line is split and no message contains a runtime's tag."""
    if not _CRI_LINE.match(block) or b" stdout P " in block or b" stderr P " in block:
        return None
    lines = block.replace(b" stdout F ", b" ").replace(b" stderr F ", b" ")
    return in_utc(lines) if len(block) - len(lines) == len(b"stdout F ") * block.count(b"\n") else None


def _joined(block: bytes, unfinished: dict[bytes, bytes]) -> Iterator[bytes]:
    for raw in block.removesuffix(b"\n").split(b"\n"):
        if not (parts := _parts(raw)):
            yield raw
            continue
        time, stream, whole, text = parts
        line = (unfinished.pop(stream, None) or in_utc(time + b" ")) + text
        if whole or len(line) > _LONGEST_JOINED:
            yield line
        else:
            unfinished[stream] = line


def _parts(line: bytes) -> tuple[bytes, bytes, bool, bytes] | None:
    if found := _CRI_LINE.match(line):
        return found[1], found[2], found[3] == b"F", found[4]
    try:
        entry = msgspec.json.decode(line, type=_DockerLine)
    except (msgspec.MsgspecError, UnicodeDecodeError):
        return None
    return entry.time.encode(), entry.stream.encode(), entry.log.endswith("\n"), entry.log.removesuffix("\n").encode()

"""Detects binary files, and converts text to UTF-8. charset-normalizer detects the encoding."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from bundle.model.timestamps import read_stamp

SAMPLE_SIZE = 8192
_NOT_CONTROL = bytes(range(32, 256)) + b"\a\b\t\n\v\f\r\x1b"
# A crash, or rotation by truncation, leaves holes of NULs in a text log.
_HOLE = re.compile(rb"\0{64,}")
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
# The encodings that terminals and Windows write. If a short text fits several equally well, the earlier one is used.
_CODE_PAGES = [
    "gb18030", "cp932", "cp950", "cp949", "euc_jp", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255",
    "cp1256", "cp874", "cp866", "koi8_r", "cp850",
]  # fmt: skip


def wide_encoding(sample: bytes) -> str | None:
    """UTF-16 or UTF-32, if the start of a file is text in one of them."""
    if b"\0" not in sample:
        return None
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_WIDE, threshold=1.0).best()
    # Any bytes decode as UTF-16, but a terminal's output is largely ASCII.
    text = str(best or "").encode("ascii", errors="ignore")
    return best.encoding if best and len(text) > len(sample) // 16 and not is_binary(text) else None


def transcoded(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    for chunk in chunks:
        yield decoder.decode(chunk).encode()


def is_binary(sample: bytes) -> bool:
    without_holes = _HOLE.sub(b"", sample) if b"\0" in sample else sample
    controls = len(without_holes.translate(None, _NOT_CONTROL))
    return bool(sample) and (
        not without_holes or controls > max(len(without_holes) // 25, 8 if b"\n" in without_holes else 0)
    )


def as_utf8(data: bytes) -> bytes:
    """Converts whole lines to UTF-8. Valid UTF-8 lines stay unchanged, because a log may mix encodings."""
    if not _is_utf8(data):
        lines = data.split(b"\n")
        not_utf8 = [index for index, line in enumerate(lines) if not _is_utf8(line)]
        encoding = _code_page(tuple(lines[index][:400] for index in not_utf8[:40]))
        for index in not_utf8:
            lines[index] = lines[index].decode(encoding, errors="replace").encode()
        data = b"\n".join(lines)
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n") if b"\r" in data else data


def decode_path(raw: bytes) -> str:
    """Decodes a path in an archive. Each part is decoded separately, so a folder has the same name for all files."""
    if raw.isascii():
        return raw.decode()
    parts = raw.split(b"/")
    return "/".join(part.decode("utf-8" if _is_utf8(part) else _code_page((part,)), "replace") for part in parts)


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


@lru_cache(maxsize=64)
def _code_page(lines: tuple[bytes, ...]) -> str:
    from charset_normalizer import from_bytes

    data = b"\n".join(lines)
    # A logger that truncates long lines can leave half a UTF-8 character. charset-normalizer then rejects UTF-8.
    if 2 * len(re.findall(r"[^\0-\x7f\ufffd]", text := data.decode(errors="replace"))) > 5 * text.count("\ufffd"):
        return "utf-8"
    matches = from_bytes(data, cp_isolation=_CODE_PAGES, threshold=1.0, preemptive_behaviour=False)
    ranked = [
        (
            -_count_plausible_lines(str(match)),
            round(match.chaos, 2),
            -round(match.coherence, 1),
            _CODE_PAGES.index(name),
            name,
        )
        for match in matches
        for name in match.could_be_from_charset
        if name in _CODE_PAGES
    ]
    return min(ranked)[-1] if ranked else "utf-8"


def _count_plausible_lines(text: str) -> int:
    """Counts the lines that start with a timestamp or are padded with no-break spaces.

    A month name or a no-break space may be the only non-ASCII text, which is too little for statistical detection.
    """
    return sum(bool(read_stamp(line)[1]) or "\xa0\xa0" in line or "\xa0 " in line for line in text.split("\n"))

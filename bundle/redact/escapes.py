"""Unescapes a JSON or Go string, and maps positions in the result back to the string."""

import re
from bisect import bisect_right
from contextlib import suppress

import msgspec

from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import FoundSecret

_ESCAPE = LazyPattern(rb"(?s)\\(?:u[0-9a-fA-F]{4}|.)")
_JSON_DECODER_THRESHOLD = 200
_CONTROLS = {b"\\n": b"\n", b"\\r": b"\r", b"\\t": b"\t", b"\\b": b"\b", b"\\f": b"\f"}


def _decode_escape(escape: re.Match[bytes]) -> bytes:
    text = escape[0]
    if len(text) == 6:
        return chr(int(text[2:], 16)).encode(errors="surrogatepass")
    return _CONTROLS.get(text) or text[1:]


def unescape(string: bytes) -> bytes:
    if b"\\" not in string:
        return string
    # A JSON decoder is much faster. But it supports fewer escapes, and it joins surrogates, which would shift the
    # positions.
    if (
        len(string) > _JSON_DECODER_THRESHOLD
        and b"\\ud" not in string
        and b"\\uD" not in string
        and b"\\\n" not in string
    ):
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(b'"%s"' % string.replace(b"\n", b"\\n"), type=str).encode()
    return _ESCAPE.re.sub(_decode_escape, string)


def map_to_escaped(found: list[FoundSecret], string: bytes, offset: int) -> list[FoundSecret]:
    """Maps positions in `unescape(string)` back to `string`, which starts at `offset`. No escape is split."""
    starts, resumes = [-1], [(0, 0)]
    for escape in _ESCAPE.re.finditer(string):
        plain, raw = resumes[-1]
        starts.append(plain + escape.start() - raw)
        resumes.append((starts[-1] + len(_decode_escape(escape)), escape.end()))

    def place(position: int) -> int:
        plain, raw = resumes[bisect_right(starts, position - 1) - 1]
        return offset + raw + max(position - plain, 0)

    return [
        FoundSecret(place(one.start), place(one.end), one.kind, one.value, _escape_quote(one.quote)) for one in found
    ]


def _escape_quote(quote: bytes) -> bytes:
    return quote.replace(b"\\", b"\\\\").replace(b'"', b'\\"')

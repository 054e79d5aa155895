"""Patterns that a user or a vendor's spec adds to the built-in ones."""

import re
from collections.abc import Iterator, Sequence

from bundle.errors import KubecaseError
from bundle.redact.patterns import PLACEHOLDER, LazyPattern
from bundle.redact.scanner import FoundSecret

_KIND = "custom"
_JSON_LINE = LazyPattern(rb'(?:\S+ )?(?=\{ ?"|\[ ?[{"])')
_STRING = LazyPattern(rb'"((?:[^"\\]++|\\.)*+)"?')
_ESCAPE = LazyPattern(rb"\\(?:u[0-9a-fA-F]{4}|.)")


class ExtraPatterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [_compile(pattern) for pattern in patterns]

    def find(self, data: bytes) -> list[FoundSecret]:
        """Returns the matches, line by line, without the parts whose masking would break JSON or a placeholder."""
        found: list[FoundSecret] = []
        for pattern in self._patterns:
            position = 0
            while position < len(data) and (match := pattern.search(data, position)):
                start = data.rfind(b"\n", 0, match.start()) + 1
                end = data.find(b"\n", match.start())
                end = len(data) if end < 0 else end
                line = data[start:end].removesuffix(b"\r")
                found += (FoundSecret(start + a, start + b, _KIND, line[a:b]) for a, b in _spans(pattern, line))
                position = end + 1
        return found


def _compile(pattern: str) -> re.Pattern[bytes]:
    try:
        compiled = re.compile(pattern.encode(), re.MULTILINE)
    except (re.error, OverflowError, UnicodeEncodeError) as error:
        raise KubecaseError(
            f"The redaction pattern {pattern!r} is not a regular expression: {error}. Correct it, or remove it."
        ) from error
    if compiled.fullmatch(b""):
        raise KubecaseError(
            f"The redaction pattern {pattern!r} matches empty text. Make it match one character or more."
        )
    return compiled


def _spans(pattern: re.Pattern[bytes], line: bytes) -> Iterator[tuple[int, int]]:
    """Returns the parts of the matches that may be replaced."""
    chosen = bytearray(len(line))  # 1 for each byte to replace
    named = pattern.groupindex.get("mask")
    groups = [named] if named else list(range(1, pattern.groups + 1)) or [0]
    for match in pattern.finditer(line):
        for start, end in map(match.span, groups):
            chosen[start:end] = b"\1" * (end - start)
    for placeholder in PLACEHOLDER.re.finditer(line):
        chosen[placeholder.start() : placeholder.end()] = bytes(len(placeholder[0]))
    if prefix := _JSON_LINE.re.match(line):
        _keep_json_valid(chosen, line, prefix.end())
    return (run.span() for run in re.finditer(rb"\x01+", chosen))


def _keep_json_valid(chosen: bytearray, line: bytes, outside: int) -> None:
    for string in _STRING.re.finditer(line, outside):
        chosen[outside : string.start(1)] = bytes(string.start(1) - outside)
        outside = string.end(1)
        for escape in _ESCAPE.re.finditer(line, *string.span(1)):
            start, end = escape.span()
            chosen[start:end] = bytes([all(chosen[start:end])]) * (end - start)
    chosen[outside:] = bytes(len(line) - outside)

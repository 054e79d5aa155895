"""The state of the search in one block of text: the current line or string, and the secrets found so far."""

from collections.abc import Callable
from typing import NamedTuple

from bundle.redact.log_prefixes import PREFIX
from bundle.redact.patterns import LazyPattern


class FoundSecret(NamedTuple):
    """A secret and its position. `value` is unescaped. `quote` is put around a placeholder that replaces a number."""

    start: int
    end: int
    kind: str
    value: bytes
    quote: bytes = b""


# Reads one line of a value that spans several lines. It gets the scanner, and the line's start and end without the log
# prefix. It returns True if it needs the next line too.
LineFollower = Callable[["BlockScanner", int, int], bool]

STRING_BODY = LazyPattern(rb'[^"\\]*+(?:\\.[^"\\]*+)*+')
_CLOSED_STRINGS = LazyPattern(rb'[^"\\]*+(?:(?:\\.|"[^"\\]*+(?:\\.[^"\\]*+)*+")[^"\\]*+)*+')


class BlockScanner:
    """Scans one block of text from left to right, so that the time stays linear even for a very long line."""

    def __init__(self, data: bytes, followers: dict[str, LineFollower]) -> None:
        self.data = data
        self.found: list[FoundSecret] = []
        self.line_start = 0
        self.line_end = -1
        # The bounds of the quoted string around the current position, or else of its line without the log prefix.
        self.start = 0
        self.end = 0
        self.in_string = False
        self.read_to = 0  # Where the last value ended. Names inside a value are not checked again.
        self.unfinished: dict[str, LineFollower] = {}
        self._content_start = 0
        self._outside = 0
        self._string = (0, -1)
        self._followed_to: dict[str, int] = {}
        for name, follower in followers.items():
            self._run_follower(name, follower, 0)

    def move_to(self, position: int) -> None:
        """Sets the bounds to those around the byte at `position`."""
        if position > self.line_end:
            self.line_start = self.data.rfind(b"\n", 0, position) + 1
            self.line_end = self.data.find(b"\n", position)
            self._outside = self._content_start = self.skip_prefix(self.line_start, self.line_end)
        if position > self._string[1] and position > self._outside:
            self._find_string(position)
        if self._string[0] <= position <= self._string[1]:
            self.start, self.end = self._string
            self.in_string = True
        else:
            self.select_line()

    def select_line(self) -> None:
        """Sets the bounds to the whole line."""
        self.start, self.end, self.in_string = self._content_start, self._before_cr(self.line_end), False

    def _find_string(self, position: int) -> None:
        data = self.data
        if data.find(b"\\", self._outside, position) >= 0:
            opening = match_end(_CLOSED_STRINGS, data, self._outside, position)
        elif data.count(b'"', self._outside, position) % 2:
            opening = data.rfind(b'"', self._outside, position)
        else:
            opening = position
        self._outside = opening
        if opening < position and data[opening] == 0x22:
            closing = match_end(STRING_BODY, data, opening + 1, self.line_end)
            self._string = (opening + 1, self._before_cr(closing))
            self._outside = closing + 1

    def _before_cr(self, end: int) -> int:
        return end - 1 if self.data[end - 1 : end + 1] == b"\r\n" else end

    def skip_prefix(self, start: int, end: int) -> int:
        return match_end(PREFIX, self.data, start, end)

    def mask(self, start: int, end: int, kind: str, value: bytes | None = None, quote: bytes = b"") -> None:
        if start < end:
            self.found.append(FoundSecret(start, end, kind, self.data[start:end] if value is None else value, quote))

    def follow(self, name: str, follower: LineFollower) -> None:
        """Passes the next lines to `follower`, also in later blocks.

        Does nothing if a follower with the same name has already read this line.
        """
        if self.line_start >= self._followed_to.get(name, 0):
            self._run_follower(name, follower, self.line_end + 1)

    def _run_follower(self, name: str, follower: LineFollower, start: int) -> None:
        while (end := self.data.find(b"\n", start)) >= 0:
            if not follower(self, self.skip_prefix(start, end), self._before_cr(end)):
                break
            start = end + 1
        else:
            self.unfinished[name] = follower
        self._followed_to[name] = start

    def previous_line(self, start: int) -> tuple[int, int, int] | None:
        """Returns the line before the line at `start`: its start, its start after the log prefix, and its end."""
        if start == 0:
            return None
        before = self.data.rfind(b"\n", 0, start - 1) + 1
        return before, self.skip_prefix(before, start - 1), self._before_cr(start - 1)


def match_end(pattern: LazyPattern, data: bytes, start: int, end: int) -> int:
    """Returns where `pattern` ends if it matches at `start`. Otherwise returns `start`."""
    match = pattern.re.match(data, start, end)
    return match.end() if match else start

"""Reads the messages of a log that wraps each line in a JSON record, as Docker and `journalctl -o json` do."""

from bisect import bisect_right
from itertools import accumulate

from bundle.redact.escapes import map_to_escaped, unescape
from bundle.redact.patterns import LazyPattern
from bundle.redact.random_words import ANNOUNCING_END, ANNOUNCING_WORD
from bundle.redact.scanner import FoundSecret

# The group leaves out the line end that Docker keeps in the message.
_MESSAGE = LazyPattern(rb'"(?:log|MESSAGE)" ?: ?"([^"\\\n]*+(?:\\(?!n").[^"\\\n]*+)*+)')


#: Other triggers need a line end, so they miss these texts at the end of a JSON message.
TRIGGER = rb'(?:data(?:\\")?: ?\{?|(?:%s)[^\n"]*%s) *(?:\\[rn])*"' % (ANNOUNCING_WORD, ANNOUNCING_END)


class JsonLogMessages:
    """Joins the messages into one text, so that a name in one record is found with its value in the next record."""

    def __init__(self, data: bytes, messages: list[bytes]) -> None:
        self._data = data
        self._escaped = b"\n".join(messages) + b"\n"
        self.text = unescape(self._escaped)

    @classmethod
    def extract(cls, data: bytes) -> "JsonLogMessages | None":
        if b'"log"' not in data and b'"MESSAGE"' not in data:
            return None
        messages = _MESSAGE.re.findall(data)
        return cls(data, messages) if messages else None

    def place(self, found: list[FoundSecret]) -> list[FoundSecret]:
        """Maps positions in `text` back to positions in the JSON records."""
        if not found:
            return []
        matches = list(_MESSAGE.re.finditer(self._data))
        starts = [0, *accumulate(len(match[1]) + 1 for match in matches)]
        placed = []
        for one in map_to_escaped(found, self._escaped, 0):
            number = bisect_right(starts, one.start) - 1
            shift = matches[number].start(1) - starts[number]
            placed.append(one._replace(start=one.start + shift, end=one.end + shift))
        return placed

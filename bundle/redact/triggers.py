"""Finds the places that may hold a secret. It uses hyperscan, or `re` while the amount of text is small."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

# Compiling for hyperscan takes as long as `re` needs to search this many bytes. A report's evidence is usually smaller.
_COMPILE_THRESHOLD = 100_000
_MAX_LINE_FOR_RE = 8_000  # `re` backtracks, and could stall on a longer line


class Triggers:
    """Patterns that work in both hyperscan and `re`. They ignore case. Safe to share between threads."""

    def __init__(self, patterns: Sequence[bytes]) -> None:
        self._patterns = patterns
        self._bytes_seen = 0
        #: A cache of compiled databases, called with a key and the compile function. If it is set, `re` is never used.
        self.keeper: Callable[[object, Callable[[], Any]], Any] | None = None
        self._compiling = threading.Lock()
        self._thread = threading.local()

    def hits(self, data: bytes) -> list[tuple[int, int]]:
        """Returns the end of each match and the index of its pattern, from left to right."""
        if self.keeper:
            return self.by_hyperscan(data)
        self._bytes_seen += len(data)
        is_little = self._bytes_seen < _COMPILE_THRESHOLD and max(map(len, data.split(b"\n"))) < _MAX_LINE_FOR_RE
        return self.by_re(data) if is_little else self.by_hyperscan(data)

    def by_re(self, data: bytes) -> list[tuple[int, int]]:
        hits = set()
        for number, pattern in enumerate(self._compiled):
            start = 0
            while match := pattern.search(data, start):
                hits.add((match.end(), number))
                start = match.start() + 1
        return sorted(hits)

    def by_hyperscan(self, data: bytes) -> list[tuple[int, int]]:
        if not hasattr(self._thread, "scratch"):
            import hyperscan

            with self._compiling:
                self._thread.scratch = hyperscan.Scratch(self._database)
        hits: list[tuple[int, int]] = []
        self._database.scan(
            data, lambda number, _start, end, _flags, _context: hits.append((end, number)), scratch=self._thread.scratch
        )
        hits.sort()
        return hits

    @cached_property
    def _compiled(self) -> list[re.Pattern[bytes]]:
        return [re.compile(pattern, re.IGNORECASE) for pattern in self._patterns]

    @cached_property
    def _database(self) -> Any:
        return self.keeper(self._patterns, self._compile) if self.keeper else self._compile()

    def _compile(self) -> Any:
        import hyperscan

        database = hyperscan.Database()
        database.compile(expressions=list(self._patterns), flags=[hyperscan.HS_FLAG_CASELESS] * len(self._patterns))
        return database

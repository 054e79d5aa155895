"""Tests whether a text matches any pattern of a set. Uses `re` for little text, and hyperscan for more."""

import re
import threading
from functools import cached_property
from typing import Any

# Compiling for hyperscan takes as long as searching this many bytes with `re`.
_HYPERSCAN_THRESHOLD = 1 << 18


class PatternSet:
    def __init__(self, *patterns: bytes) -> None:
        self._patterns = patterns
        self._searched = 0
        self._scanning = threading.Lock()

    def occurs_in(self, data: bytes) -> bool:
        self._searched += len(data)
        if self._searched <= _HYPERSCAN_THRESHOLD:
            return any(re.search(pattern, data) for pattern in self._patterns)
        import hyperscan

        try:
            with self._scanning:
                self._database.scan(data, match_event_handler=lambda *_: True)
        except hyperscan.ScanTerminated:
            return True
        return False

    @cached_property
    def _database(self) -> Any:
        import hyperscan

        database = hyperscan.Database()
        database.compile(expressions=list(self._patterns))
        return database

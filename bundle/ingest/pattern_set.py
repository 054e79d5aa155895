"""Tests whether a text matches any pattern of a set. Uses `re` for little text, and hyperscan for more."""

import re
import threading
from typing import Any

# Compiling for hyperscan takes as long as searching this many bytes with `re`.
_HYPERSCAN_THRESHOLD = 1 << 18


class PatternSet:
    """Several threads can search at the same time."""

    def __init__(self, *patterns: bytes) -> None:
        self._patterns = patterns
        self._searched = 0
        self._database: Any = None
        self._compiling = threading.Lock()
        self._thread = threading.local()

    def occurs_in(self, data: bytes) -> bool:
        self._searched += len(data)
        if self._searched <= _HYPERSCAN_THRESHOLD:
            return any(re.search(pattern, data) for pattern in self._patterns)
        import hyperscan

        if not hasattr(self._thread, "scratch"):
            with self._compiling:
                if self._database is None:
                    database = hyperscan.Database()
                    database.compile(expressions=list(self._patterns))
                    self._database = database
                self._thread.scratch = hyperscan.Scratch(self._database)
        try:
            self._database.scan(data, match_event_handler=lambda *_: True, scratch=self._thread.scratch)
        except hyperscan.ScanTerminated:
            return True
        return False

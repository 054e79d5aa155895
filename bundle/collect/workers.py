"""A thread pool that does not keep the program from exiting.

The standard executor waits for its threads at exit, so one dead connection would keep the program from exiting.
"""

import heapq
import itertools
import threading
from collections.abc import Callable

from bundle.collect.deadline import Deadline


class Workers:
    """Runs tasks, lowest rank first, on at most `count` threads. Tasks must not raise."""

    def __init__(self, count: int, deadline: Deadline) -> None:
        self._count = count
        self._deadline = deadline
        self._lock = threading.Lock()
        self._waiting: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._running = 0
        self.idle = threading.Event()
        self.idle.set()

    def add(self, task: Callable[[], None], rank: int = 0) -> None:
        with self._lock:
            heapq.heappush(self._waiting, (rank, next(self._order), task))
            if self._running < self._count:
                self._running += 1
                self.idle.clear()
                threading.Thread(target=self._work, daemon=True).start()

    def wait(self, seconds: float = float("inf")) -> None:
        self._deadline.wait(self.idle, seconds)
        self._deadline.check()

    def _work(self) -> None:
        while task := self._next():
            task()

    def _next(self) -> Callable[[], None] | None:
        with self._lock:
            if self._waiting and not self._deadline.cause:
                return heapq.heappop(self._waiting)[2]
            self._running -= 1
            if not self._running:
                self.idle.set()
            return None

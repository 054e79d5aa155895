"""Tracks when a collection must stop: at its time limit, on a signal, or after a fatal error."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator

POLL_SECONDS = 0.1


class Stopped(Exception):
    """The collection is over, so this piece of work is dropped."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._cause: str | None = None

    def stop(self, cause: str) -> None:
        # This uses no lock and no Event, because a signal handler calls it, possibly while the same thread holds the
        # lock.
        self._cause = self._cause or cause

    @property
    def cause(self) -> str | None:
        """What stopped the collection, or None while it may go on."""
        if time.monotonic() >= self._end:
            self.stop(f"the time limit of {self._seconds:g} s")
        return self._cause

    @property
    def seconds_left(self) -> int:
        return max(0, int(self._end - time.monotonic()))

    def check(self) -> None:
        if self.cause:
            raise Stopped

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, POLL_SECONDS))

    def wait(self, event: threading.Event, seconds: float = float("inf")) -> bool:
        """Whether the event was set in time."""
        end = time.monotonic() + seconds
        while not event.wait(POLL_SECONDS):
            self.check()
            if time.monotonic() > end:
                return False
        return True

    @contextlib.contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """Turns Ctrl-C, SIGTERM and a lost terminal into an early end, so that the bundle is still written."""
        names = {signal.SIGINT: "Ctrl-C", signal.SIGTERM: "SIGTERM"}
        # Under nohup, SIGHUP stays ignored.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            names[signal.SIGHUP] = "SIGHUP"
        before = {
            number: signal.signal(number, lambda got, _: self.stop(names[signal.Signals(got)])) for number in names
        }
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

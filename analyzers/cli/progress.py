"""Shows the progress of a long analysis on a terminal. A short analysis shows nothing, and does not import tqdm."""

import sys
import threading

_QUIET_SECONDS = 1.5
_TICK_SECONDS = 0.25


class Progress:
    def __init__(self, *, silent: bool = False) -> None:
        """`silent` is for when the user is pasting into the same terminal."""
        self._shown = not silent and sys.stderr.isatty()
        self._log_bytes: int | None = None
        self._done = 0
        self._over = threading.Event()
        self._drawing = threading.Thread(target=self._draw, daemon=True)

    def __enter__(self) -> "Progress":
        if self._shown:
            self._drawing.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        if self._drawing.is_alive():
            self._drawing.join()

    def opened(self, log_bytes: int) -> None:
        self._log_bytes = log_bytes

    def advance(self, size: int) -> None:
        self._done += size

    def _draw(self) -> None:
        if self._over.wait(_QUIET_SECONDS):
            return
        from tqdm import tqdm

        with tqdm(
            desc="Opening the input", bar_format="{desc} [{elapsed}]", unit="B", unit_scale=True, leave=False
        ) as bar:
            while not self._over.wait(_TICK_SECONDS):
                if self._log_bytes is not None:
                    reading = self._done < self._log_bytes
                    bar.total, bar.n = self._log_bytes, self._done
                    bar.desc = "Reading logs" if reading else "Applying the rules"
                    bar.bar_format = None if reading else "{desc} [{elapsed}]"
                bar.refresh()

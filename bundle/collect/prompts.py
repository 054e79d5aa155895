"""Asks for passwords. Each is asked once for all nodes, and never appears in arguments or logs."""

import contextlib
import getpass
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator

from tqdm import tqdm

_TRIES = 3
_ASKPASS_SECONDS = 120


class Passwords:
    def __init__(self) -> None:
        # Held while a new password is tried, so that a typing error reaches one node and locks no account.
        self._asking = threading.Lock()
        self._known: dict[str, str | None] = {}

    @property
    def asking(self) -> bool:
        return self._asking.locked()

    def attempt(self, question: str, accepts: Callable[[str], bool], guess: str | None = None) -> str | None:
        """Returns the password for which `accepts` returned True, or None.

        `guess` is tried before the user is asked.
        """
        with self._asking:
            if question not in self._known:
                # After an exception, the question is asked again, so that one broken node does not affect the other
                # nodes.
                self._known[question] = next(filter(accepts, _answers(question, guess)), None)
                return self._known[question]
        known = self._known[question]
        return known if known is not None and accepts(known) else None


def _answers(question: str, guess: str | None) -> Iterator[str]:
    if guess:
        yield guess
    if sys.stdin and sys.stdin.isatty():
        for _ in range(_TRIES):
            if not (answer := _from_terminal(question)):
                return
            yield answer
    elif answer := _from_askpass(question):
        yield answer


def _from_terminal(question: str) -> str:
    with tqdm.external_write_mode(file=sys.stderr, nolock=True), contextlib.suppress(EOFError):
        return getpass.getpass(f"{question} (press Enter to skip): ")
    return ""


def _from_askpass(question: str) -> str:
    if not (program := os.environ.get("SSH_ASKPASS")):
        return ""
    try:
        asked = subprocess.run(
            [program, question], capture_output=True, text=True, timeout=_ASKPASS_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return asked.stdout.rstrip("\r\n")


@contextlib.contextmanager
def terminal_restored() -> Iterator[None]:
    """Turns echo back on when the collection ends while a worker still waits at a prompt."""
    if sys.platform == "win32" or not (sys.stdin and sys.stdin.isatty()):
        yield
        return
    import termios

    before = termios.tcgetattr(sys.stdin)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            if termios.tcgetattr(sys.stdin) != before:
                termios.tcsetattr(sys.stdin, termios.TCSANOW, before)

"""Makes SIGTERM and SIGHUP end a command as Ctrl-C does, so that it removes its files and stops its workers."""

import os
import signal
import sys


class Terminated(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number


def unwind_on_signals() -> None:
    """Installs the handlers. A signal that is already ignored, as under `nohup`, stays ignored."""
    owner = os.getpid()
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in known if signal.getsignal(number) != signal.SIG_IGN]

    def unwind(number: int, _frame: object) -> None:
        if os.getpid() != owner:
            os._exit(128 + number)  # A forked worker must not run its parent's clean-up.
        for each in numbers:
            signal.signal(each, lambda *_: None)  # A second signal must not cut the clean-up short.
        if multiprocessing := sys.modules.get("multiprocessing"):
            for worker in multiprocessing.active_children():
                worker.terminate()
        raise Terminated(number)

    for number in numbers:
        signal.signal(number, unwind)

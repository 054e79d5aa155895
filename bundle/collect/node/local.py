"""The Host for the machine that kubecase runs on."""

import contextlib
import getpass
import os
import select
import subprocess

from bundle.collect.deadline import POLL_SECONDS


class _Process:
    def __init__(self, command: str) -> None:
        # The shell gets its own session, so Ctrl-C reaches only kubecase, which then ends the shell cleanly.
        self._child = subprocess.Popen(
            ["sh", "-c", f"exec {command}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._child.stdin and self._child.stdout
        self._input, self._output = self._child.stdin, self._child.stdout

    def send(self, data: bytes) -> None:
        self._input.write(data)
        self._input.flush()

    def receive(self) -> bytes | None:
        readable, _, _ = select.select([self._output], [], [], POLL_SECONDS)
        return os.read(self._output.fileno(), 1 << 20) if readable else None

    def close(self) -> None:
        # The shell ends when its input is closed. kubecase could not kill a shell that runs as root.
        for pipe in (self._input, self._output):
            with contextlib.suppress(OSError):
                pipe.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(POLL_SECONDS)


class LocalHost:
    password = None
    trusted = True

    @property
    def user(self) -> str:
        return getpass.getuser()

    def start(self, command: str) -> _Process:
        return _Process(command)

    def close(self) -> None:
        """There is no connection to end."""

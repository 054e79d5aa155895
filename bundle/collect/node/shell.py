"""One shell on a node, as root if possible, that runs kubecase's commands one after another.

A long-lived shell needs only one sudo, one round trip for each command, and no file on the node.
"""

import re
import secrets
import shlex
import time
from dataclasses import dataclass
from typing import Protocol

from bundle.collect.deadline import Deadline
from bundle.collect.failure import Failure
from bundle.collect.prompts import Passwords

COMMAND_SECONDS = 20
_START_SECONDS = 20
_GRACE_SECONDS = 8  # This extra time lets `timeout` on the node stop the command first.
_TIMED_OUT = (124, 137, 143)
_NOT_FOUND = 127
_SMALL_OUTPUT = 1 << 16
_PROMPT = "kubecase-sudo-prompt"
_READY = "kubecase-shell-ready"
# The marker is written in two halves, so that an error which quotes the command does not contain the marker.
_SHELL = f"sh -c 'echo {_READY[:8]}\"\"{_READY[8:]}; exec sh'"
# BusyBox's `timeout` has had three syntaxes.
_SETUP = """
export LC_ALL=C TZ=UTC SYSTEMD_PAGER= SYSTEMD_COLORS=0
export PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin"
cd /
renice -n 10 -p $$ >/dev/null 2>&1
if timeout -k 1 5 true 2>/dev/null; then limited() { timeout -k 2 "$@"; }
elif timeout 5 true 2>/dev/null; then limited() { timeout "$@"; }
elif timeout -t 5 true 2>/dev/null; then limited() { timeout -t "$@"; }
else limited() { shift; "$@"; }; fi
"""


class Process(Protocol):
    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes | None:
        """Returns stdout and stderr together. Returns None if there is no output yet, and b"" at the end."""

    def close(self) -> None: ...


class Host(Protocol):
    @property
    def user(self) -> str: ...

    @property
    def password(self) -> str | None: ...

    @property
    def trusted(self) -> bool:
        """Whether a password may be sent to this host."""

    def start(self, command: str) -> Process: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Result:
    output: bytes
    status: int
    error: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")

    @property
    def timed_out(self) -> bool:
        return self.status in _TIMED_OUT

    @property
    def not_installed(self) -> bool:
        return self.status == _NOT_FOUND


class Shell:
    def __init__(self, host: Host, passwords: Passwords, deadline: Deadline) -> None:
        self._host = host
        self._deadline = deadline
        self._process: Process | None = None
        self._launch: tuple[str, str | None] = (_SHELL, None)
        self.user = host.user
        self.is_root = self.run("id -u").output.strip() == b"0" or self._become_root(passwords)

    def run(self, command: str, seconds: int = COMMAND_SECONDS, max_bytes: int = 8 << 20) -> Result:
        """Runs a command. Its output stops after `max_bytes`, and the command with it."""
        self._deadline.check()
        mark = f"\n{secrets.token_hex(16)}"
        # The exit status is sent as the last line of stderr, because the pipeline returns only the status of `head`.
        script = (
            f"{{ said=$( {{ {{ limited {seconds} sh -c {shlex.quote(command)} </dev/null 3>&-;"
            f" printf '\\n%s' $? >&2; }} | head -c {max_bytes} >&3; }} 2>&1 | tail -c 2000 ); }} 3>&1\n"
            f"printf '%s' '{mark}' \"$said\" '{mark}.'\n"
        )
        try:
            if self._process is None and not self._start(*self._launch):
                raise OSError("no shell could be started")
            assert self._process is not None
            self._process.send(script.encode(errors="surrogateescape"))
            received = self._receive(self._process, (f"{mark}.".encode(),), seconds + _GRACE_SECONDS)
        except TimeoutError:
            # A process in uninterruptible sleep, as on a dead NFS mount, blocks this shell for ever.
            self.close()
            return Result(b"", _TIMED_OUT[0], "")
        except OSError as error:
            raise Failure(
                "node-lost",
                f"The shell on the node failed: {error}.",
                "Collect this node again with --node, or run `kubecase collect --local` on it.",
            ) from error
        output, reply, _ = bytes(received).rsplit(mark.encode(), 2)
        error_text, _, status = reply.decode(errors="replace").rpartition("\n")
        return Result(output, int(status) if status.isdigit() else 1, error_text.strip())

    def close(self) -> None:
        if self._process is not None:
            self._process.close()
            self._process = None

    def _become_root(self, passwords: Passwords) -> bool:
        sudo = self.run("sudo -n true")
        if sudo.status == 0:
            return self._start(f"sudo -n {_SHELL}", None)
        if not self._host.trusted or not re.search("(password|authentication) is required", sudo.error):
            return False

        def accepts(password: str) -> bool:
            return self._start(f"sudo -k -S -p {_PROMPT} {_SHELL}", password)

        return passwords.attempt(f"sudo password for {self.user}", accepts, self._host.password) is not None

    def _start(self, command: str, password: str | None) -> bool:
        """Starts a shell with `command`. If that works, the new shell replaces the current one."""
        markers = (_READY.encode(), _PROMPT.encode())
        process = None
        try:
            process = self._host.start(command)
            reply = self._receive(process, markers, _START_SECONDS)
            # Send the password only after the prompt. A shell would run it as a command and quote it in an error.
            if markers[0] not in reply and password is not None:
                process.send(password.encode() + b"\n")
                reply = self._receive(process, markers, _START_SECONDS)
            if markers[0] not in reply:
                return False
            process.send(_SETUP.encode())
            self.close()
            self._process, self._launch, process = process, (command, password), None
            return True
        except OSError:
            return False
        finally:
            if process is not None:
                process.close()

    def _receive(self, process: Process, ends: tuple[bytes, ...], seconds: float) -> bytearray:
        """Reads until one of `ends` arrives. Raises TimeoutError after `seconds` without output."""
        received = bytearray()
        last_output_time = time.monotonic()
        while True:
            self._deadline.check()
            data = process.receive()
            if data is None:
                if time.monotonic() - last_output_time > seconds:
                    raise TimeoutError
                continue
            if not data:
                raise OSError("the connection was closed")
            last_output_time = time.monotonic()
            received += data
            if any(end in received[-len(data) - len(end) :] for end in ends):
                return received
            if process is self._process and len(received) < _SMALL_OUTPUT:
                # sshd sends more only after this part is acknowledged, which takes 40 ms unless kubecase sends
                # something.
                process.send(b"\n")

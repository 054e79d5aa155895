"""The Host for a running node pod. It starts shells with `exec`, over the API server's WebSocket protocol."""

import contextlib
import shlex
import time
from collections.abc import Callable

import websocket

from bundle.collect.api.client import Client
from bundle.collect.deadline import POLL_SECONDS
from bundle.collect.node_pods.manifest import CONTAINER, HOST_ROOT

_TIMEOUT_SECONDS = 15
_STDIN, _OUTPUTS = b"\0", (b"\1", b"\2")  # the first byte of each message names its stream
_ENVIRONMENT = "env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# With a bare `sh`, some builds of BusyBox would run their own programs instead of the host's.
_HOST_SHELL = "nsenter -t 1 -m -u -i -n -p -- /bin/sh -c"
# Talos and Bottlerocket have no shell. There the image's own programs run, and see the host's folders.
_IMAGE_SHELL = "nsenter -t 1 -u -- unshare -m sh -c " + shlex.quote(
    f'for d in etc var run opt; do mkdir -p /$d; mount --rbind {HOST_ROOT}/$d /$d; done 2>/dev/null; exec "$@"'
)


class _Stream:
    def __init__(self, connection: websocket.WebSocket, on_send: Callable[[], None] = lambda: None) -> None:
        self._connection = connection
        self._on_send = on_send

    def send(self, data: bytes) -> None:
        self._on_send()
        try:
            self._connection.settimeout(_TIMEOUT_SECONDS)
            self._connection.send_binary(_STDIN + data)
        except websocket.WebSocketException as error:
            raise OSError(str(error)) from error

    def receive(self) -> bytes | None:
        try:
            self._connection.settimeout(POLL_SECONDS)
            kind, message = self._connection.recv_data()
        except websocket.WebSocketTimeoutException:
            return None
        except websocket.WebSocketException:
            return b""
        if kind == websocket.ABNF.OPCODE_CLOSE:
            return b""
        return (bytes(message[1:]) if message[:1] in _OUTPUTS else b"") or None

    def close(self) -> None:
        with contextlib.suppress(OSError, websocket.WebSocketException):
            self._connection.send_close()
        self._connection.shutdown()  # type: ignore[no-untyped-call]


class PodHost:
    user = "root"
    password = None
    trusted = True

    def __init__(self, client: Client, pod_path: str, remove: Callable[[], None]) -> None:
        self._client = client
        self._path = pod_path
        self._remove = remove
        self._attached = self._open("attach", [])
        try:
            self._keep_alive()
            self.has_shell = b"42" in self._output_of(f"{_ENVIRONMENT} {_HOST_SHELL} 'echo $((6 * 7))'")
        except BaseException:
            self._attached.close()
            raise

    def start(self, command: str) -> _Stream:
        host_command = f"{_HOST_SHELL} {shlex.quote(f'exec {command}')}"
        full_command = host_command if self.has_shell else f"{_IMAGE_SHELL} - {command}"
        return self._open("exec", shlex.split(f"{_ENVIRONMENT} {full_command}"), self._keep_alive)

    def close(self) -> None:
        self._attached.close()
        self._remove()

    def _output_of(self, command: str) -> bytes:
        output = b""
        end = time.monotonic() + _TIMEOUT_SECONDS
        with contextlib.closing(self._open("exec", shlex.split(command))) as stream:
            while (data := stream.receive()) != b"" and time.monotonic() < end:
                output += data or b""
        return output

    def _open(self, verb: str, command: list[str], on_send: Callable[[], None] = lambda: None) -> _Stream:
        query = [("container", CONTAINER), ("stdin", "true"), ("stdout", "true"), ("stderr", "true")]
        query += [("command", word) for word in command]
        return _Stream(self._client.websocket(f"{self._path}/{verb}", query), on_send)

    def _keep_alive(self) -> None:
        """A load balancer would cut an idle connection, and the pod would end."""
        self._attached.send(b"\n")

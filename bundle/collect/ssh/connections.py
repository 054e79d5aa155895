"""Opens SSH connections, directly, through jump hosts or through a ProxyCommand."""

import contextlib
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import paramiko

from bundle.collect.deadline import POLL_SECONDS
from bundle.collect.failure import Failure
from bundle.collect.options import SshOptions
from bundle.collect.prompts import Passwords
from bundle.collect.ssh.config import SshConfig
from bundle.collect.ssh.destination import Destination
from bundle.collect.ssh.host_keys import KnownKeys
from bundle.collect.ssh.login import log_in
from bundle.collect.ssh.proxy_command import socket_through

_TIMEOUT_SECONDS = 15
_DIALLING_SECONDS = 12  # After this time, a node's remaining addresses are not tried.
_MAX_JUMPS = 8
_ERRORS = (OSError, EOFError, paramiko.SSHException)

# paramiko's own thread would print a traceback for each failure that we report as a gap.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class _Transport(paramiko.Transport):
    # paramiko knows this key exchange only by its older name, which hardened servers may not list.
    _kex_info: ClassVar[dict[str, Any]] = dict(vars(paramiko.Transport)["_kex_info"])
    _kex_info["curve25519-sha256"] = _kex_info["curve25519-sha256@libssh.org"]


class _Channel:
    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel

    def send(self, data: bytes) -> None:
        self._channel.settimeout(_TIMEOUT_SECONDS)
        self._channel.sendall(data)

    def receive(self) -> bytes | None:
        self._channel.settimeout(POLL_SECONDS)
        try:
            return self._channel.recv(1 << 20)
        except TimeoutError:
            return None

    def close(self) -> None:
        with contextlib.suppress(*_ERRORS):
            self._channel.close()


@dataclass(frozen=True)
class SshHost:
    transport: paramiko.Transport
    user: str
    password: str | None
    trusted: bool

    def __repr__(self) -> str:
        return f"SshHost({self.user})"

    def start(self, command: str) -> _Channel:
        try:
            channel = self.transport.open_session(timeout=_TIMEOUT_SECONDS)
            channel.set_combine_stderr(True)
            # exec_command has no time limit of its own.
            watchdog = threading.Timer(_TIMEOUT_SECONDS, self.transport.close)
            watchdog.daemon = True
            watchdog.start()
            try:
                channel.exec_command(command)
            finally:
                watchdog.cancel()
        except _ERRORS as error:
            raise OSError(str(error) or "the connection was closed") from error
        return _Channel(channel)

    def close(self) -> None:
        self.transport.close()


class Connections:
    def __init__(self, options: SshOptions, passwords: Passwords, notify: Callable[[str], None]) -> None:
        self._config = SshConfig(options)
        self._passwords = passwords
        self._notify = notify
        self._jump_lock = threading.RLock()
        self._jumps: dict[tuple[str, ...], SshHost | Failure] = {}

    def to_node(self, name: str, addresses: Sequence[str]) -> SshHost:
        return self._connect(self._config.destinations_for(name, addresses), (name, *addresses))

    def to_host(self, text: str) -> SshHost:
        """`text` is what the user would give to ssh."""
        return self._connect([self._config.destination(text)], ())

    def _connect(self, destinations: Sequence[Destination], names: Sequence[str]) -> SshHost:
        """Logs in to one machine through the first destination that answers. `names` are its names and addresses."""
        started = time.monotonic()
        failure = _unreachable("the node", "it has no usable name or address")
        for destination in destinations:
            try:
                return self._open(destination, destination.jumps, names, 0)
            except Failure as error:
                failure = error
                if error.code != "ssh-unreachable" or time.monotonic() - started > _DIALLING_SECONDS:
                    break
        raise failure

    def close(self) -> None:
        for jump in reversed(list(self._jumps.values())):
            if isinstance(jump, SshHost):
                jump.close()

    def _open(self, destination: Destination, jumps: tuple[str, ...], names: Sequence[str], depth: int) -> SshHost:
        place = destination.host + (f" through {jumps[-1]}" if jumps else "")
        known = KnownKeys(destination, names)
        with contextlib.ExitStack() as undo:
            try:
                transport = _Transport(self._dial(destination, jumps, depth))
                undo.callback(transport.close)
                _choose_algorithms(transport.get_security_options(), destination, known)
                transport.use_compression()  # Logs compress to a tenth, and the link to a cluster is often slow.
                transport.start_client(timeout=_TIMEOUT_SECONDS)
                key = transport.get_remote_server_key()
                if (trust := known.check(key)) != "known":
                    self._notify(
                        f"Trusting the {trust} host key of {destination.host} ({key.fingerprint}),"
                        " as StrictHostKeyChecking in the ssh config allows."
                        + (" No password is sent to it." if trust == "changed" else "")
                    )
                password = log_in(transport, destination, self._passwords, trust != "changed")
            except _ERRORS as error:
                raise _unreachable(place, _reason(error)) from error
            undo.pop_all()
        return SshHost(transport, destination.user, password, trust != "changed")

    def _dial(self, destination: Destination, jumps: tuple[str, ...], depth: int) -> Any:
        address = (destination.host, destination.port)
        if jumps:
            transport = self._jump(jumps, depth + 1).transport
            return transport.open_channel("direct-tcpip", address, ("", 0), timeout=destination.connect_seconds)
        if destination.proxy_command:
            return socket_through(destination.proxy_command)
        connection = socket.create_connection(address, destination.connect_seconds)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def _jump(self, jumps: tuple[str, ...], depth: int) -> SshHost:
        """One connection to a jump host serves every node, and a failure to connect is not tried again."""
        if depth > _MAX_JUMPS:
            raise _unreachable(jumps[-1], "the ProxyJump entries form a loop")
        with self._jump_lock:
            if jumps not in self._jumps:
                destination = self._config.destination(jumps[-1], is_jump=True)
                try:
                    self._jumps[jumps] = self._open(destination, jumps[:-1] or destination.jumps, (), depth)
                except Failure as failure:
                    self._jumps[jumps] = failure
            jump = self._jumps[jumps]
        if isinstance(jump, Failure):
            raise Failure(jump.code, f"Jump host: {jump.message}", jump.remedy)
        return jump


def _choose_algorithms(security: paramiko.SecurityOptions, destination: Destination, known: KnownKeys) -> None:
    """Offers only what the ssh config allows, which may be a company's crypto policy."""

    def allowed(setting: str, supported: Iterable[str]) -> list[str]:
        listed = destination.setting(setting)
        return [name for name in supported if not listed or name in listed.split(",")]

    security.kex = allowed("kexalgorithms", ("curve25519-sha256", *security.kex))
    security.ciphers = allowed("ciphers", security.ciphers)
    security.digests = allowed("macs", security.digests)
    security.key_types = allowed("hostkeyalgorithms", known.known_types_first(security.key_types))


def _reason(error: Exception) -> str:
    if isinstance(error, paramiko.ChannelException):
        return error.text
    if "protocol banner" in str(error):
        return "no SSH server answered"
    return getattr(error, "strerror", None) or str(error).rstrip(".") or "the connection was closed"


def _unreachable(place: str, reason: str) -> Failure:
    return Failure(
        "ssh-unreachable",
        f"No SSH connection to {place}: {reason}.",
        "Set how to reach the node with --ssh-config or -J, or run `kubecase collect --local` on the node.",
    )

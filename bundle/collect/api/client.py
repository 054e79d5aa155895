"""Requests to the API server, with time limits and retries. All requests are GET, except those of --node-pods."""

import contextlib
import re
import ssl
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import msgspec
import urllib3

from bundle.collect.access.session import Session
from bundle.collect.deadline import Deadline, Stopped
from bundle.collect.failure import Failure

if TYPE_CHECKING:
    from websocket import WebSocket

_TIMEOUT_SECONDS = 10
_STREAM_SECONDS = 20
_CONNECT_SECONDS = 8
_TRIES = 3
_TRIES_WHEN_THROTTLED = 8
_MAX_PAUSE_SECONDS = 30
_MAX_FAILURES_IN_A_ROW = 12  # After this many, the server counts as down, and all further requests fail at once.
_CHUNK = 1 << 20
# A time-out on these paths may come from a kubelet, an extension server or a webhook, not from the API server.
_PROXIED_PATHS = re.compile(r"^/apis/|/log$|/proxy/")
_NETWORK_ERRORS = (urllib3.exceptions.HTTPError, OSError)

Query = Mapping[str, str | int]


class _StatusMetadata(msgspec.Struct):
    token: str = msgspec.field(name="continue", default="")


class _Status(msgspec.Struct):
    message: str = ""
    metadata: _StatusMetadata = msgspec.field(default_factory=_StatusMetadata)


class ApiError(Failure):
    """The server answered with an error."""

    def __init__(self, status: int, body: bytes) -> None:
        try:
            answer = msgspec.json.decode(body, type=_Status)
        except (msgspec.MsgspecError, UnicodeDecodeError):
            answer = _Status(body.decode(errors="replace"))
        self.status = status
        self.body = body
        self.next_page = answer.metadata.token
        code, remedy = {
            401: ("unauthorized", "Log in again, and check that `kubectl get nodes` works."),
            403: ("forbidden", "Ask for the role that `kubecase collect --print-rbac` prints."),
            429: ("throttled", "Collect again when the API server is less busy, or collect less with -n."),
        }.get(status, ("api-error", "Fix the cause that the error message gives, and collect again."))
        super().__init__(code, f"{' '.join(answer.message.split())[:500] or 'No reason given'} (HTTP {status})", remedy)


class ApiUnreachable(Failure):
    def __init__(self, server: str, error: Exception) -> None:
        cause: BaseException = error
        while deeper := cause.__cause__ or next((arg for arg in cause.args if isinstance(arg, Exception)), None):
            cause = deeper
        self.timed_out = isinstance(cause, TimeoutError)
        self.read_timed_out = isinstance(error, urllib3.exceptions.ReadTimeoutError)
        """The server accepted the request, but sent no answer."""
        reason = "timed out" if self.timed_out else getattr(cause, "strerror", None) or str(cause)
        remedy = "If the API server is down, collect from a control-plane node: use --node HOST, or --local on it."
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason = f"its certificate is not trusted: {getattr(cause, 'verify_message', cause)}".rstrip(".")
            remedy = "Check that `kubectl get nodes` works. If it does not, collect with --node HOST or --local."
        super().__init__("api-unreachable", f"No answer from the API server at {server}: {reason}.", remedy)


class Client:
    def __init__(self, session: Session, deadline: Deadline) -> None:
        self._session = session
        self._deadline = deadline
        self._reading: set[Any] = set()
        self._paused_until = 0.0
        self._failures: list[ApiUnreachable] = []
        # With insecure-skip-tls-verify, urllib3 would print a warning for each request.
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)

    def get(self, path: str, query: Query | None = None, seconds: float = _TIMEOUT_SECONDS) -> bytes:
        """Returns the whole body. A broken connection is retried. A timeout is not, because a retry takes as long."""
        tries_left = _TRIES
        while True:
            try:
                return b"".join(self.stream(path, query, seconds))
            except ApiUnreachable as failure:
                tries_left -= 1
                if failure.timed_out or not tries_left or len(self._failures) >= _MAX_FAILURES_IN_A_ROW:
                    raise
                self._deadline.sleep(0.3)

    def stream(
        self,
        path: str,
        query: Query | None = None,
        seconds: float = _TIMEOUT_SECONDS,
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[bytes]:
        """Sends the request at once, and returns an iterator over its body."""
        tries_left = _TRIES_WHEN_THROTTLED
        while True:
            self._deadline.sleep(self._paused_until - time.monotonic())
            response = self._request(path, query, seconds, headers or {})
            if response.status < 300:
                return self._body(response)
            api_error = ApiError(response.status, b"".join(self._body(response)))
            pause = response.headers.get("Retry-After", "1" if response.status == 429 else "")
            tries_left -= 1
            if not pause.isdigit() or not tries_left:
                raise api_error
            if response.status == 429:  # All threads pause, not only the thread that got the 429.
                self._paused_until = time.monotonic() + min(int(pause), _MAX_PAUSE_SECONDS)
            else:
                self._deadline.sleep(min(int(pause), _MAX_PAUSE_SECONDS))

    def change(self, method: str, path: str, document: object) -> None:
        """Sends a write request, without retries. It works after the deadline too, so that Jobs can be deleted."""
        body = msgspec.json.encode(document)
        response = self._send_with_credentials(
            method, path, _TIMEOUT_SECONDS, {"Content-Type": "application/json"}, body
        )
        try:
            answer = response.read()
        except _NETWORK_ERRORS as error:
            raise ApiUnreachable(self._session.display_name, error) from error
        if response.status >= 300:
            raise ApiError(response.status, answer)

    def websocket(self, path: str, query: Sequence[tuple[str, str]]) -> "WebSocket":
        import websocket

        self._deadline.check()
        headers = self._session.headers(self._session.credentials())
        try:
            connection: WebSocket = websocket.create_connection(
                f"ws{self._session.server.removeprefix('http')}{path}?{urlencode(query)}",
                timeout=_STREAM_SECONDS,
                socket=self._session.new_socket(_STREAM_SECONDS),
                header=[f"{name}: {value}" for name, value in headers.iteritems()],
                subprotocols=["v4.channel.k8s.io"],
                suppress_origin=True,
                redirect_limit=0,  # credentials go to the API server and nowhere else
            )
        except websocket.WebSocketBadStatusException as error:
            raise ApiError(error.status_code, error.resp_body or b"") from error
        except (*_NETWORK_ERRORS, websocket.WebSocketException) as error:
            raise ApiUnreachable(self._session.display_name, error) from error
        return connection

    def close(self) -> None:
        """Wakes the threads that wait for more of a body."""
        for response in list(self._reading):
            with contextlib.suppress(*_NETWORK_ERRORS, ValueError, RuntimeError):
                response.shutdown()
        self._session.close()

    def _request(self, path: str, query: Query | None, seconds: float, headers: Mapping[str, str]) -> Any:
        self._deadline.check()
        if len(failures := self._failures) >= _MAX_FAILURES_IN_A_ROW:
            raise failures[-1]
        url = path + (f"?{urlencode(query)}" if query else "")
        return self._send_with_credentials("GET", url, seconds, {"Accept-Encoding": "gzip", **headers}, None)

    def _send_with_credentials(
        self, method: str, url: str, seconds: float, headers: Mapping[str, str], body: bytes | None
    ) -> Any:
        used = self._session.credentials()
        response = self._send(method, url, seconds, self._session.headers(used) | headers, body)
        if response.status == 401 and self._session.renew_after_rejection(used):
            response.close()
            response = self._send(
                method, url, seconds, self._session.headers(self._session.credentials()) | headers, body
            )
        if response.status != 401:
            self._session.mark_accepted()
        return response

    def _send(self, method: str, url: str, seconds: float, headers: urllib3.HTTPHeaderDict, body: bytes | None) -> Any:
        try:
            response = self._session.pool.urlopen(
                method,
                self._session.server + url,
                body=body,
                headers=headers | {"Accept": "application/json, */*"},
                timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=seconds),
                retries=False,
                redirect=False,  # credentials go to the API server and nowhere else
                preload_content=False,
            )
        except _NETWORK_ERRORS as error:
            failure = ApiUnreachable(self._session.display_name, error)
            if not (failure.read_timed_out and _PROXIED_PATHS.search(url.partition("?")[0])):
                self._failures.append(failure)
            raise failure from error
        self._failures = []
        return response

    def _body(self, response: Any) -> Iterator[bytes]:
        self._reading.add(response)
        try:
            while chunk := response.read1(_CHUNK):
                yield chunk
                self._deadline.check()
        except _NETWORK_ERRORS as error:
            if self._deadline.cause:
                raise Stopped from error
            raise ApiUnreachable(self._session.display_name, error) from error
        finally:
            self._reading.discard(response)
            if not response.isclosed():
                response.close()
            response.release_conn()

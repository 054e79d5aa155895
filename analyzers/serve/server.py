"""The HTTPS server: on loopback only, read-only, and behind a random token."""

import base64
import hmac
import json
import secrets
import select
import ssl
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from analyzers.serve.api import Answer, Api
from analyzers.serve.certificate import loopback_tls
from analyzers.serve.status import ApiError
from analyzers.serve.store import UNKNOWN_NAMESPACE
from bundle.errors import KubecaseError
from bundle.model import Bundle
from bundle.terminal import printable

_LONGEST_WATCH = 1800
_LONGEST_REQUEST = 1 << 20


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # kubectl asks for every API group at once.

    def __init__(self, port: int, api: Api, tls: ssl.SSLContext, *, for_terminal: bool) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.api, self.for_terminal = api, for_terminal
        self.token = secrets.token_urlsafe(32)
        # The TLS handshake runs in the request's own thread, so that one slow client does not block the others.
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = 600
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self._respond(lambda: self.server.api.get(unquote(url.path), query, self.headers.get("Accept", "")), query)

    def do_POST(self) -> None:
        self.close_connection = True
        self._respond(lambda: self.server.api.review(urlsplit(self.path).path, self._request()), {})

    do_PUT = do_PATCH = do_DELETE = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def _request(self) -> Mapping[str, Any]:
        with suppress(ValueError):
            length = min(max(int(self.headers.get("Content-Length", 0)), 0), _LONGEST_REQUEST)
            return msgspec.json.decode(self.rfile.read(length), type=dict[str, Any])
        return {}

    def _respond(self, answer: Callable[[], Answer], query: Mapping[str, str]) -> None:
        try:
            if not hmac.compare_digest(
                self.headers.get("Authorization", "").encode(), f"Bearer {self.server.token}".encode()
            ):
                raise ApiError(401, "Unauthorized")
            result = answer()
        except ApiError as error:
            self._send(error.code, "application/json", [json.dumps(error.body()).encode()])
            return
        if result.text is not None:
            self._send(200, "text/plain", map(_printable, result.text) if self.server.for_terminal else result.text)
        elif result.watch is not None:
            self._send(200, "application/json", self._watch(result.watch, query))
        else:
            self._send(200, "application/json", [msgspec.json.encode(result.document)], result.warning)

    def _watch(self, events: Iterable[Mapping[str, Any]], query: Mapping[str, str]) -> Iterator[bytes]:
        """Sends the initial events. A bundle never changes, so it then waits for a disconnect or the timeout."""
        yield from (msgspec.json.encode(event) + b"\n" for event in events)
        asked = query.get("timeoutSeconds", "")
        select.select(
            [self.connection], [], [], min(int(asked) if asked.isdecimal() else _LONGEST_WATCH, _LONGEST_WATCH)
        )

    def _send(self, code: int, content_type: str, chunks: Iterable[bytes], warning: str = "") -> None:
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        if warning:
            self.send_header("Warning", f"299 - {json.dumps(warning)}")
        self.end_headers()
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")


def _printable(text: bytes) -> bytes:
    return printable(text.decode(errors="replace")).encode()


@contextmanager
def serving(bundle: Bundle, port: int = 0, *, for_terminal: bool = False) -> Iterator[str]:
    """Serves in the background, and yields the kubeconfig. `for_terminal` escapes control characters in logs."""
    tls, certificate = loopback_tls()
    try:
        server = _Server(port, Api(bundle), tls, for_terminal=for_terminal)
    except OSError as error:
        raise KubecaseError(f"cannot listen on 127.0.0.1:{port}: {error.strerror}; choose another --port") from None
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield _kubeconfig(server.server_port, certificate, server.token)
    finally:
        server.shutdown()
        server.server_close()


def _kubeconfig(port: int, certificate: bytes, token: str) -> str:
    cluster = {
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority-data": base64.b64encode(certificate).decode(),
    }
    context = {"cluster": "kubecase", "user": "kubecase", "namespace": UNKNOWN_NAMESPACE}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "kubecase",
        "clusters": [{"name": "kubecase", "cluster": cluster}],
        "users": [{"name": "kubecase", "user": {"token": token}}],
        "contexts": [{"name": "kubecase", "context": context}],
    }
    return json.dumps(config, indent=2) + "\n"

"""Loopback servers for comparing kubecase with kubectl: an API server with TLS, proxies and an OIDC provider."""

import base64
import contextlib
import json
import select
import socket
import socketserver
import ssl
import threading
import time
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.bundle.collect.fake_api import Request


@contextlib.contextmanager
def serving(server):
    server.daemon_threads = True
    server.handle_error = lambda *_: None  # a client that refuses the certificate hangs up
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def jwt(name, seconds):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": name, "exp": int(time.time() + seconds)}).encode())
    return f"e30.{claims.decode().rstrip('=')}.c2ln"


class _ApiAndOidcHandler(Request):
    """Records who requested /version. It is also an OIDC provider whose refresh tokens work once."""

    def do_GET(self):
        if self.path.startswith("/.well-known"):
            return self.answer({"token_endpoint": f"https://127.0.0.1:{self.server.server_port}/token"})
        login = self.headers.get("Authorization", "")
        if login in self.server.rejected:
            return self.answer({"kind": "Status", "message": "Unauthorized"}, 401)
        certificate = self.connection.getpeercert()
        acting_as = sorted((k.lower(), v) for k, v in self.headers.items() if k.lower().startswith("impersonate"))
        self.server.seen.append((login, certificate and certificate["subject"][0][0][1], acting_as))
        return self.answer({"gitVersion": "v1.34.3"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        as_json = [("Content-Type", "application/json")]
        if form["refresh_token"] != f"refresh-{self.server.refreshes}":
            return self.answer({"error": "invalid_grant"}, 400, as_json)
        self.server.refreshes += 1
        tokens = {"id_token": self.server.id_token, "refresh_token": f"refresh-{self.server.refreshes}"}
        return self.answer({"access_token": "unused", **tokens}, 200, as_json)


def tls_server(folder, own, chain, clients_ca):
    (folder / "server.pem").write_bytes(own.key + own.pem + b"".join(each.pem for each in chain))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    context.load_verify_locations(cadata=clients_ca.pem.decode())
    context.verify_mode = ssl.CERT_OPTIONAL
    server = ThreadingHTTPServer(("127.0.0.1", 0), _ApiAndOidcHandler)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.seen, server.rejected, server.refreshes, server.id_token = [], set(), 0, jwt("fresh", 3600)
    return serving(server)


class _Proxy(socketserver.StreamRequestHandler):
    """Speaks HTTP CONNECT and SOCKS5. Whatever name it is asked for, it connects to the test's own server."""

    rbufsize = 0

    def handle(self):
        first = self.rfile.read(1)
        self.server.seen.append(self._socks() if first == b"\x05" else self._connect())
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def _connect(self):
        lines = [line.decode().split() for line in iter(self.rfile.readline, b"\r\n")]
        login = next((words[2] for words in lines if words[0].lower() == "proxy-authorization:"), "")
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return "http", lines[0][1].rpartition(":")[0], base64.b64decode(login).decode()

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def _socks(self):
        login = ""
        if 2 in self._counted():
            self.wfile.write(b"\x05\x02")
            self.rfile.read(1)
            login = f"{self._counted().decode()}:{self._counted().decode()}"
            self.wfile.write(b"\x01\x00")
        else:
            self.wfile.write(b"\x05\x00")
        host = self._counted().decode() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
        self.rfile.read(2)
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        return "socks", host, login


def proxy_to(port):
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Proxy)
    server.seen, server.target = [], port
    return serving(server)

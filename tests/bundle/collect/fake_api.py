"""A small API server on loopback, for the faults that cannot be produced with the lab's real API server."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PODS = "/api/v1/pods"
RESOURCES = [
    {"name": name, "kind": kind, "namespaced": kind != "Node", "verbs": ["list"]}
    for name, kind in [("pods", "Pod"), ("nodes", "Node"), ("configmaps", "ConfigMap")]
]


def pod(name, ready=True, node="a"):
    status = {"name": "app", "ready": ready, "state": {"running": {}}}
    return {
        "metadata": {"name": name, "namespace": "shop", "uid": "1"},
        "spec": {"nodeName": node},
        "status": {"phase": "Running", "containerStatuses": [status]},
    }


def page(items, token=""):
    return {"metadata": {"continue": token}, "items": items}


def log_path(name):
    return f"/api/v1/namespaces/shop/pods/{name}/log"


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        self.server.requests.append((url.path, self.query))
        route = self.server.routes.get(url.path)
        with contextlib.suppress(ConnectionError):
            if route is None:
                self.answer({"message": "not found"}, 404)
            elif callable(route) and self.query.get("limitBytes") != "1":
                route(self)
            else:
                self.answer(b"." if callable(route) else route)

    def answer(self, body, status=200, headers=(), cut_after=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for header in (*headers, ("Content-Length", len(body))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body[:cut_after])
        self.close_connection = cut_after is not None

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def fake_api(folder):
    """The server. `routes` maps a path to its body, or to a function of the request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Request) as server:
        server.requests = []
        server.routes = {
            "/version": {"gitVersion": "v1.34.3"},
            "/api": {"versions": ["v1"]},
            "/apis": {"groups": []},
            "/api/v1": {"resources": RESOURCES},
            **dict.fromkeys(["/healthz", "/livez", "/readyz"], b"ok"),
            **{f"/api/v1/{each['name']}": page([]) for each in RESOURCES},
        }
        server.kubeconfig = folder / "kubeconfig"
        write_kubeconfig(server.kubeconfig, f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def write_kubeconfig(path, address, user=None):
    config = {
        "current-context": "fake",
        "contexts": [{"name": "fake", "context": {"cluster": "fake", "user": "fake"}}],
        "clusters": [{"name": "fake", "cluster": {"server": address}}],
        "users": [{"name": "fake", "user": user or {"token": "canary-fake-api-token"}}],
    }
    path.write_text(json.dumps(config))

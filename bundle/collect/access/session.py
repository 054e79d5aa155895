"""One API server, the connections to it, and the user's credentials for it."""

import contextlib
import ssl
import tempfile
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3

from bundle.collect.access import credentials, transport
from bundle.collect.access.credentials import Credentials, Login, LoginFailed
from bundle.collect.access.exec_plugin import run_plugin
from bundle.collect.access.kubeconfig import POD_NAMESPACE, Context, display_paths, find_kubeconfig, read_context
from bundle.collect.access.oidc import oidc_login
from bundle.collect.access.proxies import proxy_for
from bundle.collect.deadline import Deadline, Stopped
from bundle.errors import KubecaseError

_MIN_CREDENTIAL_SECONDS = 5  # A clock that is ahead must not cause a new login for each request.
_STATIC_LOGIN_KEYS = {"token", "tokenFile", "username", "client-certificate", "client-certificate-data"}


class Session:
    def __init__(
        self, configuration: Any, namespace: str, login: Login, impersonation_headers: list[tuple[str, str]]
    ) -> None:
        """`configuration` is a Configuration of the `kubernetes` client."""
        self.server: str = configuration.host
        self.namespace = namespace
        proxy = getattr(configuration, "proxy", None) or proxy_for(self.server)
        self.display_name = urllib3.util.parse_url(self.server)._replace(auth=None).url
        self.display_name += f", through the proxy {transport.proxy_without_login(proxy)}" if proxy else ""
        self._tls = transport.tls_context(configuration.ssl_ca_cert, verify=configuration.verify_ssl)
        if configuration.cert_file:
            self._tls.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
        self.pool = transport.connections(self._tls, proxy, configuration.tls_server_name)
        self._login = login
        self._impersonation_headers = impersonation_headers
        self._lock = threading.Lock()
        self._failure: LoginFailed | None = None
        self._renewed_after_401 = False
        self._credentials = Credentials()
        self._renew_at = 0.0
        self._renew()

    def credentials(self) -> Credentials:
        with self._lock:
            if time.time() > self._renew_at:
                self._renew()
            return self._credentials

    def headers(self, used: Credentials) -> urllib3.HTTPHeaderDict:
        login = [("Authorization", used.authorization)] if used.authorization else []
        return urllib3.HTTPHeaderDict([("User-Agent", "kubecase"), *login, *self._impersonation_headers])

    def new_socket(self, seconds: float) -> Any:
        """Opens a separate connection with the same TLS and proxy settings. urllib3 has no public call for this."""
        pool: Any = self.pool.connection_from_url(self.server)
        connection = pool._new_conn()
        connection.timeout = seconds
        if pool.proxy and pool.scheme == "https":
            pool._prepare_proxy(connection)
        else:
            connection.connect()
        return connection.sock

    def mark_accepted(self) -> None:
        self._renewed_after_401 = False

    def renew_after_rejection(self, used: Credentials) -> bool:
        """Call after a 401.

        Returns whether there are other credentials to try. If the new credentials fail too, they are not renewed again.
        """
        with self._lock:
            if used is self._credentials and not self._renewed_after_401:
                self._renewed_after_401 = True
                self._renew()
            return used is not self._credentials

    def close(self) -> None:
        with self._lock:  # a refresh token that was just issued must still be saved
            self.pool.clear()

    def _renew(self) -> None:
        if self._failure:
            raise self._failure
        try:
            fresh = self._login()
        except LoginFailed as failure:
            self._failure = failure
            raise
        if fresh.certificate_and_key not in ("", self._credentials.certificate_and_key):
            transport.present_certificate(self._tls, fresh.certificate_and_key)
            self.pool.clear()
        self._credentials, self._renew_at = fresh, max(fresh.expires, time.time() + _MIN_CREDENTIAL_SECONDS)


def open_session(given: Path | None, context: str | None, deadline: Deadline) -> Session:
    """Finds the cluster as kubectl does: a kubeconfig, else the pod's service account. It logs in at once."""
    files = find_kubeconfig(given)
    with _as_user_error(display_paths(files) or "of this pod"):
        return _from_kubeconfig(read_context(files, context), deadline) if files else _from_pod()


@contextlib.contextmanager
def _as_user_error(files: str) -> Iterator[None]:
    try:
        yield
    except (KubecaseError, Stopped):
        raise
    except LoginFailed as failure:
        raise KubecaseError(f"{failure.message} {failure.remedy}") from failure
    except Exception as error:  # a file of the wrong shape can raise anything
        raise KubecaseError(
            f"Cannot use the kubeconfig {files}: {_reason(error)}. Give another file with --kubeconfig."
        ) from error


def _reason(error: Exception) -> str:
    """Explains the error without quoting the file. The loader's and YAML's messages can contain credentials."""
    if mark := getattr(error, "problem_mark", None):
        return f"line {mark.line + 1} is not valid YAML"
    if isinstance(error, ssl.SSLError):
        return f"its CA, certificate or key cannot be loaded ({error.reason or 'not PEM, or encrypted'})"
    if isinstance(error, OSError):
        return error.strerror or "it cannot be read"
    if type(error).__name__ == "ConfigException" and "{" not in str(error):
        return str(error).rstrip(".")
    return "it is incomplete, or not a kubeconfig"


def _configuration() -> Any:
    from kubernetes import client

    configuration = client.Configuration()
    configuration.proxy = None  # The client has read the proxy from the environment, by other rules than kubectl's.
    return configuration


def _from_kubeconfig(context: Context, deadline: Deadline) -> Session:
    from kubernetes.config.kube_config import KubeConfigLoader

    cluster, user = dict(context.cluster.fields), context.user.fields
    if "://" not in cluster["server"]:
        uses_tls = any(key.startswith(("certificate-", "client-cert", "insecure-")) for key in (*cluster, *user))
        cluster["server"] = f"{'https' if uses_tls else 'http'}://{cluster['server']}"
    if not cluster["server"].startswith("https://"):
        user = {}  # Like kubectl, send no credentials without TLS.
    configuration = _configuration()
    login = _kubectl_login(context, user, deadline)
    handled = ("exec", "tokenFile", "auth-provider") if login else ("exec",)
    document = {
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": {key: value for key, value in user.items() if key not in handled}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
    }
    # The loader writes the client's key to a file, which is needed only until the session has read it.
    with tempfile.TemporaryDirectory(prefix="kubecase-") as folder:
        KubeConfigLoader(document, "it", temp_file_path=folder).load_and_set(configuration)  # type: ignore[no-untyped-call]
        login = login or partial(credentials.from_client_configuration, configuration)
        return Session(configuration, context.namespace, login, list(_impersonation(context.user.fields)))


def _kubectl_login(context: Context, user: dict[str, Any], deadline: Deadline) -> Login | None:
    """Returns kubecase's own login for cases where the `kubernetes` client differs from kubectl, or else None."""
    if "tokenFile" in user:
        return partial(credentials.from_token_file, user["tokenFile"], user.get("token", ""))
    if "token" not in user and user.get("auth-provider", {}).get("name") == "oidc":
        return partial(oidc_login, context.user)
    if "exec" in user and not _STATIC_LOGIN_KEYS & user.keys():
        return partial(run_plugin, context, deadline)
    return None


def _impersonation(user: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if "as" in user:
        yield "Impersonate-User", str(user["as"])
        yield from (("Impersonate-Uid", str(uid)) for uid in filter(None, [user.get("as-uid")]))
        yield from (("Impersonate-Group", str(group)) for group in user.get("as-groups", ()))
        for key, values in user.get("as-user-extra", {}).items():
            yield from ((f"Impersonate-Extra-{quote(key, safe='')}", str(value)) for value in values)


def _from_pod() -> Session:
    from kubernetes import config

    configuration = _configuration()
    config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
    namespace = POD_NAMESPACE.read_text("utf-8").strip()
    return Session(configuration, namespace, partial(credentials.from_client_configuration, configuration), [])

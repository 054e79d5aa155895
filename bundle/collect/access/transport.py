"""Opens connections that accept the same certificates and use the same proxy as kubectl."""

import base64
import ssl
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import urllib3

from bundle.errors import KubecaseError

_CONNECTIONS = 32


def tls_context(ca_file: str | None = None, ca_data: str | None = None, verify: bool = True) -> ssl.SSLContext:
    """Returns a TLS context that trusts the given CA, or the system's CAs if none is given."""
    context = ssl.create_default_context(cafile=ca_file, cadata=ca_data)
    # Older clusters' CAs lack extensions that Python 3.13 demands, and a kubeconfig's CA may be an intermediate.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def present_certificate(context: ssl.SSLContext, certificate_and_key: str) -> None:
    with tempfile.TemporaryDirectory(prefix="kubecase-") as folder:  # Python reads a key only from a file
        path = Path(folder, "client.pem")
        path.write_text(certificate_and_key, "utf-8")
        context.load_cert_chain(path, password="")


def connections(context: ssl.SSLContext, proxy: str | None, server_name: str | None = None) -> urllib3.PoolManager:
    settings: dict[str, Any] = {
        "ssl_context": context,
        "cert_reqs": context.verify_mode,
        "server_hostname": server_name,
        "maxsize": _CONNECTIONS,
    }
    if not proxy:
        return urllib3.PoolManager(**settings)
    url = _proxy_url(proxy)
    user, _, password = map(unquote, (url.auth or "").partition(":"))
    address = url._replace(auth=None, path=None)
    if url.scheme in ("socks5", "socks5h"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # With either scheme, Go lets the proxy resolve the name.
        return SOCKSProxyManager(address._replace(scheme="socks5h").url, user or None, password or None, **settings)
    login = (
        {"Proxy-Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()} if user else None
    )
    return urllib3.ProxyManager(
        address.url, proxy_headers=login, **settings, proxy_ssl_context=_proxy_tls_context(context)
    )


def _proxy_tls_context(cluster_context: ssl.SSLContext) -> ssl.SSLContext:
    """kubectl checks an HTTPS proxy against the cluster's CA. The proxy is never shown the client's certificate."""
    context = tls_context(verify=cluster_context.verify_mode != ssl.CERT_NONE)
    if authorities := cluster_context.get_ca_certs(binary_form=True):
        context.load_verify_locations(cadata=b"".join(authorities))
    return context


def proxy_without_login(proxy: str) -> str:
    return _proxy_url(proxy)._replace(auth=None).url


def _proxy_url(proxy: str) -> urllib3.util.Url:
    try:
        url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    except urllib3.exceptions.LocationParseError:
        url = urllib3.util.Url()
    if not url.host or url.scheme not in ("http", "https", "socks5", "socks5h"):
        # The value is not quoted, since it may hold a password.
        raise KubecaseError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or the kubeconfig's proxy-url is not an http, https or socks5 URL."
            " Correct it, and check that `kubectl get nodes` works."
        )
    return url

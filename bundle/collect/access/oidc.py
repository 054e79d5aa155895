"""Logs in with a kubeconfig's `auth-provider: oidc`.

Many providers accept a refresh token only once. So the new token is saved in the kubeconfig, as kubectl does, and the
old token is used only if the file can be written.
"""

import base64
import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote_plus

import urllib3
import yaml

from bundle.collect.access.credentials import Credentials, LoginFailed
from bundle.collect.access.kubeconfig import Entry
from bundle.collect.access.proxies import proxy_for
from bundle.collect.access.transport import connections, tls_context

_MARGIN_SECONDS = 10
_TIMEOUT_SECONDS = 15


def oidc_login(user: Entry) -> Credentials:
    # The file is read each time, since kubectl may have renewed the tokens meanwhile.
    token = _settings(yaml.compose(user.file.read_bytes(), yaml.CSafeLoader), user.name).get("id-token", "")
    if _expiry(token) <= time.time():
        with _locked(user.file) as file:
            document: Any = yaml.compose(file.read(), yaml.CSafeLoader)
            tokens = _refreshed(_settings(document, user.name))
            _store(_config_node(document, user.name), tokens)
            text = yaml.serialize(document, allow_unicode=True, width=1 << 30).encode()
            # The file is written in place, as kubectl does, so that its owner, its mode and links to it are kept.
            file.seek(0)
            file.write(text)
            file.truncate()
        token = tokens["id-token"]
    return Credentials(f"Bearer {token}", expires=_expiry(token))


def _expiry(token: str) -> float:
    try:
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"]) - _MARGIN_SECONDS
    except (ValueError, LookupError, TypeError):
        return 0


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    lock = path.with_name(f"{path.name}.lock")  # the same lock file that kubectl uses
    try:
        lock.touch(exist_ok=False)
        try:
            with path.open("r+b") as file:
                yield file
        finally:
            lock.unlink()
    except OSError as error:
        raise LoginFailed(
            f"The OIDC token has expired, and a new one cannot be saved: {error.filename or path}: {error.strerror}.",
            "Make the kubeconfig writable, or remove a .lock file that no kubectl uses.",
        ) from error


def _child(node: Any, key: str) -> Any:
    return next(value for name, value in node.value if name.value == key)


def _config_node(document: Any, user: str) -> Any:
    entry = next(entry for entry in _child(document, "users").value if _child(entry, "name").value == user)
    return _child(_child(_child(entry, "user"), "auth-provider"), "config")


def _settings(document: Any, user: str) -> dict[str, str]:
    return {
        key.value: value.value for key, value in _config_node(document, user).value if not value.tag.endswith("null")
    }


def _store(config: Any, tokens: dict[str, str]) -> None:
    def text(value: str) -> yaml.ScalarNode:
        return yaml.ScalarNode("tag:yaml.org,2002:str", value, style='"')

    config.value = [pair for pair in config.value if pair[0].value not in tokens]
    config.value += [(text(key), text(value)) for key, value in tokens.items()]


def _refreshed(settings: dict[str, str]) -> dict[str, str]:
    if not settings.get("refresh-token"):
        raise LoginFailed("The OIDC token has expired, and the kubeconfig has no refresh-token.")
    issuer = settings.get("idp-issuer-url", "")
    client = {"client_id": settings.get("client-id", ""), "client_secret": settings.get("client-secret", "")}
    form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
    try:
        discovery = _request(settings, "GET", f"{issuer.removesuffix('/')}/.well-known/openid-configuration")
        endpoint = discovery.json()["token_endpoint"]
        # A provider expects the client's credentials in a header or in the form, and does not announce which.
        login = urllib3.make_headers(basic_auth=":".join(map(quote_plus, client.values())))
        answer = _request(settings, "POST", endpoint, fields=form, headers=login, encode_multipart=False)
        if answer.status >= 400:
            form |= {key: value for key, value in client.items() if value}
            answer = _request(settings, "POST", endpoint, fields=form, encode_multipart=False)
        given = answer.json()
        if "id_token" not in given:
            raise LoginFailed(f"{issuer} gave no new OIDC token: {given.get('error', 'its answer has no id_token')}.")
    except (urllib3.exceptions.HTTPError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        reason = (
            str(error)
            if isinstance(error, urllib3.exceptions.HTTPError | OSError)
            else "its answer is not a valid OIDC response"
        )
        raise LoginFailed(f"The OIDC token cannot be renewed at {issuer}: {reason}.") from error
    return {"id-token": given["id_token"], "refresh-token": given.get("refresh_token") or settings["refresh-token"]}


def _request(settings: dict[str, str], method: str, url: str, **options: Any) -> urllib3.BaseHTTPResponse:
    authority = base64.b64decode(settings.get("idp-certificate-authority-data", "")).decode()
    context = tls_context(settings.get("idp-certificate-authority") or None, authority or None)
    retries = urllib3.Retry(connect=0, read=0, other=0, redirect=3) if method == "GET" else False
    with connections(context, proxy_for(url)) as pool:
        return pool.request(method, url, timeout=_TIMEOUT_SECONDS, retries=retries, **options)

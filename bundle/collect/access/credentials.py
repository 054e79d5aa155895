"""The credentials for the API server, and when they are renewed."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bundle.collect.failure import Failure

_REREAD_SECONDS = 60


class LoginFailed(Failure):
    def __init__(self, message: str, remedy: str = "Log in again, and check that `kubectl get nodes` works.") -> None:
        super().__init__("unauthorized", message, remedy)


@dataclass(frozen=True, eq=False)
class Credentials:
    authorization: str = field(default="", repr=False)
    """The value of the Authorization header."""
    certificate_and_key: str = field(default="", repr=False)
    expires: float = float("inf")


#: Returns new credentials. It is called at the start, when they expire, and when the server rejects them.
Login = Callable[[], Credentials]


def from_client_configuration(configuration: Any) -> Credentials:
    """The credentials of the `kubernetes` client, which renews a service account's token itself."""
    headers = [each["value"] for each in configuration.auth_settings().values() if each["value"]]
    return Credentials(headers[0].strip() if headers else "", expires=time.time() + _REREAD_SECONDS)


def from_token_file(path: str, fallback: str) -> Credentials:
    """The file is read again each minute, since another program may replace the token."""
    token = fallback
    with contextlib.suppress(OSError):
        token = Path(path).read_text("utf-8", "replace").strip() or fallback
    if not token:
        raise LoginFailed(f"The kubeconfig's tokenFile {path} is missing, empty or cannot be read.")
    return Credentials(f"Bearer {token}", expires=time.time() + _REREAD_SECONDS)

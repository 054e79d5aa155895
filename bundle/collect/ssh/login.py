"""Logs in with keys and then with a password, as far as the server and the ssh config allow."""

import contextlib

import paramiko

from bundle.collect.failure import Failure
from bundle.collect.prompts import Passwords
from bundle.collect.ssh.destination import Destination
from bundle.collect.ssh.keys import Keys

_SWITCHES = {
    "publickey": "pubkeyauthentication",
    "password": "passwordauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
}


def log_in(transport: paramiko.Transport, destination: Destination, passwords: Passwords, trusted: bool) -> str | None:
    """Logs in, and returns the password if one was needed, since sudo probably needs the same password.

    A password is sent only to a `trusted` host.
    """
    user = destination.user
    try:
        transport.auth_none(user)
        return None
    except paramiko.BadAuthenticationType as refusal:
        wanted = set(refusal.allowed_types)
    preferred = (destination.setting("preferredauthentications") or ",".join(_SWITCHES)).split(",")
    allowed = {method for method, switch in _SWITCHES.items() if method in preferred and not destination.is_off(switch)}
    may_ask = not destination.is_on("batchmode")
    keys = Keys(destination, passwords if may_ask else None)
    if "publickey" in wanted & allowed:
        wanted = _offer_keys(transport, user, keys) or wanted
    if transport.is_authenticated():
        return None

    def takes_password(password: str) -> bool:
        with contextlib.suppress(paramiko.AuthenticationException):
            if "password" in wanted & allowed:
                transport.auth_password(user, password, fallback=False)
            else:
                transport.auth_interactive(user, lambda _title, _text, prompts: [password] * len(prompts))
        return transport.is_authenticated()

    if transport.is_active() and trusted and may_ask and wanted & allowed - {"publickey"}:
        password = passwords.attempt(f"SSH password for {user}", takes_password)
        if password is not None:
            return password
    raise Failure(
        "ssh-login-refused",
        " ".join(
            [
                f"{destination.host} refused the login as {user} (it accepts: {', '.join(sorted(wanted))}).",
                *keys.problems,
            ]
        ),
        "Name the user with --ssh-user and a key with -i. kubecase asks for a password or passphrase on a terminal,"
        " or through SSH_ASKPASS.",
    )


def _offer_keys(transport: paramiko.Transport, user: str, keys: Keys) -> set[str]:
    """Returns the methods that the server wants next, if it accepted a key and needs more."""
    with contextlib.closing(keys.in_order()) as offers:
        for key in offers:
            with contextlib.suppress(paramiko.SSHException):
                further = set(transport.auth_publickey(user, key))
                if "publickey" not in further:
                    return further
            if not transport.is_active():  # the server's MaxAuthTries
                break
    return set()

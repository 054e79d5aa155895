"""Runs a kubeconfig's `exec` plugin, such as `aws eks get-token` or `kubelogin`."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import msgspec

from bundle.collect.access.credentials import Credentials, LoginFailed
from bundle.collect.access.kubeconfig import Context
from bundle.collect.deadline import POLL_SECONDS, Deadline
from bundle.model.times import parse_time

_LOGIN_SECONDS = 180  # The plugin may wait for a login in the browser.
_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: str | None = None


class _Answer(msgspec.Struct):
    status: _Status


def run_plugin(context: Context, deadline: Deadline) -> Credentials:
    plugin = context.user.fields["exec"]
    what = f"The login plugin {plugin['command']} of context '{context.name}'"
    interactive = plugin.get("interactiveMode") != "Never" and bool(sys.stdin and sys.stdin.isatty())
    if plugin.get("interactiveMode") == "Always" and not interactive:
        raise LoginFailed(f"{what} needs a terminal.", "Run kubecase on a terminal.")
    spec = {"interactive": interactive} | ({"cluster": _cluster(context)} if plugin.get("provideClusterInfo") else {})
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    environment = os.environ | {each["name"]: str(each["value"]) for each in plugin.get("env") or ()}
    try:
        # The plugin's stderr goes directly to the user, because it may show the URL or the code for a login.
        process = subprocess.Popen(
            [_program(plugin["command"], context.user.file), *map(str, plugin.get("args") or ())],
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env=environment | {"KUBERNETES_EXEC_INFO": json.dumps(request, default=str)},
        )
    except OSError as error:
        hint = " ".join(str(plugin.get("installHint") or "Install it, or put it on the PATH.").split())
        raise LoginFailed(f"{what} cannot be started: {error.strerror}.", hint) from error
    output = _output(process, deadline)
    if output is None or process.returncode:
        raise LoginFailed(f"{what} {'did not finish' if output is None else f'exited with code {process.returncode}'}.")
    try:
        status = msgspec.json.decode(output, type=_Answer).status
    except (msgspec.MsgspecError, UnicodeDecodeError):
        status = _Status()
    certificate, key = status.client_certificate_data, status.client_key_data
    if not status.token and not (certificate and key):
        raise LoginFailed(f"{what} printed no ExecCredential with a token or a certificate.")
    return Credentials(
        f"Bearer {status.token}" if status.token else "",
        f"{certificate}\n{key}" if certificate and key else "",
        parse_time(status.expiration_timestamp) or float("inf"),
    )


def _program(command: str, kubeconfig: Path) -> str:
    """A relative path starts at the kubeconfig's folder; a bare name is looked up in PATH."""
    path = command if Path(command).name == command else str(kubeconfig.absolute().parent / command)
    return shutil.which(path) or path


def _cluster(context: Context) -> dict[str, Any]:
    fields = context.cluster.fields
    cluster = {key: fields[key] for key in _CLUSTER_FIELDS if key in fields}
    if path := fields.get("certificate-authority"):
        cluster.setdefault("certificate-authority-data", base64.b64encode(Path(path).read_bytes()).decode())
    for extension in fields.get("extensions") or ():
        if extension.get("name") == "client.authentication.k8s.io/exec":
            cluster["config"] = extension.get("extension")
    return cluster


def _output(process: "subprocess.Popen[bytes]", deadline: Deadline) -> bytes | None:
    end = time.monotonic() + _LOGIN_SECONDS
    try:
        while time.monotonic() < end:
            deadline.check()
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=POLL_SECONDS)[0]
        return None
    finally:
        process.kill()

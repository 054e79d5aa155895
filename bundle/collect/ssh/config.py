"""Combines the user's ssh config and flags into the settings for one host. `ssh -G` reads the config."""

import contextlib
import functools
import getpass
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bundle.collect.failure import Failure
from bundle.collect.options import SshOptions, split_destination
from bundle.collect.ssh.destination import Destination, Settings

_TIMEOUT_SECONDS = 60  # a `Match exec` may wait for a login
_ANY_HOST = "no-such-host.invalid"
# A name from the API can become part of a ProxyCommand, so it must not contain shell syntax or options.
_HOST_NAME = re.compile(r"\w[\w.:-]*|::[\w:.]+")
_FILE_READ = re.compile(r"^debug1: Reading configuration data (.+?)\r?$", re.MULTILINE)
_HOST_LINE = re.compile(r'^[ \t]*(host|match|hostname)[ \t=]+"?([^#\r\n]*)', re.IGNORECASE | re.MULTILINE)
_DEFAULTS = {
    "userknownhostsfile": ["~/.ssh/known_hosts ~/.ssh/known_hosts2"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts"],
    "identityfile": ["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"],
}
# If these are the same as for any other host, the config has no entry for a host.
_CONNECTION_SETTINGS = (
    "hostname", "port", "user", "identityfile", "certificatefile", "identityagent", "proxyjump", "proxycommand",
    "hostkeyalias", "userknownhostsfile", "stricthostkeychecking",
)  # fmt: skip


class SshConfig:
    def __init__(self, options: SshOptions) -> None:
        self._options = options
        self._program = shutil.which("ssh")
        self._answers: dict[tuple[str, ...], tuple[Settings, list[str]]] = {}

    def destinations_for(self, name: str, addresses: Sequence[str]) -> list[Destination]:
        """Returns the destinations to try for a node, best first.

        A config entry for the node's name or address is preferred. Without one, the node's addresses are used.
        """
        names = [each for each in dict.fromkeys((name, *addresses)) if _HOST_NAME.fullmatch(each)]
        aliases = (alias for each in names for alias in self._aliases.get(each, ()) if self._resolves_to(alias, each))
        known = next(aliases, None) or next(filter(self._has_own_entry, names), None)
        if not known:
            return [self.destination(each) for each in names if each in addresses or not addresses]
        best = self.destination(known)
        if best.host != best.alias or best.proxy_command:
            return [best]
        # The entry names no HostName, and a node's name often does not resolve outside the cluster.
        return [best, *(replace(best, host=each) for each in names if each in addresses and each != best.host)]

    def destination(self, text: str, *, is_jump: bool = False) -> Destination:
        """Unlike `ssh -i`, kubecase offers the keys of -i to jump hosts too."""
        user, alias, port = split_destination(text)
        flags = {"-l": user or (None if is_jump else self._options.user), "-p": port}
        if self._options.jump and not is_jump:
            # The jump host may itself be one of the nodes.
            hops = [hop for hop in self._options.jump.split(",") if split_destination(hop)[1] != alias]
            flags["-J"] = ",".join(hops)
        arguments = [word for flag, value in flags.items() if value for word in (flag, str(value))]
        arguments += [word for key in self._options.keys for word in ("-i", str(key))]
        settings, _ = self._settings_for(alias, *arguments)
        return Destination(alias, settings["hostname"][0], settings)

    def _settings_for(self, alias: str, *arguments: str) -> tuple[Settings, list[str]]:
        """The host's settings, and the config files that ssh read."""
        if (alias, *arguments) not in self._answers:
            ask = self._run_ssh if self._program else self._without_ssh
            self._answers[alias, *arguments] = ask(alias, arguments)
        return self._answers[alias, *arguments]

    def _run_ssh(self, alias: str, arguments: Sequence[str]) -> tuple[Settings, list[str]]:
        config = ["-F", str(self._options.config)] if self._options.config else []
        try:
            done = subprocess.run(
                [str(self._program), "-G", "-T", "-v", *config, *arguments, "--", alias],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="surrogateescape",
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _unusable(alias, getattr(error, "strerror", None) or "ssh timed out") from error
        settings: dict[str, list[str]] = {}
        for key, _, value in (line.partition(" ") for line in done.stdout.splitlines()):
            settings.setdefault(key.lower(), []).append(value)
        if done.returncode or "hostname" not in settings:
            errors = (line for line in done.stderr.splitlines() if not line.startswith(("debug", "OpenSSH")))
            raise _unusable(alias, next(errors, f"ssh exited with code {done.returncode}"))
        return settings, _FILE_READ.findall(done.stderr)

    def _without_ssh(self, alias: str, arguments: Sequence[str]) -> tuple[Settings, list[str]]:
        """Applies the flags to ssh's defaults.

        Fails if there is a config, as ignoring it could reach the wrong host.
        """
        if (config := self._options.config or Path.home() / ".ssh/config").is_file():
            raise Failure(
                "ssh-config", f"{config} cannot be read without the program ssh.", "Install the OpenSSH client."
            )
        given: dict[str, list[str]] = {}
        keys = {"-l": "user", "-p": "port", "-J": "proxyjump", "-i": "identityfile"}
        for flag, value in zip(arguments[::2], arguments[1::2], strict=True):
            given.setdefault(keys[flag], []).append(value)
        return _DEFAULTS | {"hostname": [alias], "port": ["22"], "user": [getpass.getuser()]} | given, []

    @functools.cached_property
    def _default_settings(self) -> tuple[Settings, list[str]]:
        try:
            return self._settings_for(_ANY_HOST)
        except Failure:  # A config may refuse unknown hosts. Any other error occurs again for the real host.
            return {}, []

    def _has_own_entry(self, host: str) -> bool:
        own, defaults = self._settings_for(host)[0], self._default_settings[0]
        return any(
            own.get(key, []) != [value.replace(_ANY_HOST, host.lower()) for value in defaults.get(key, ())]
            for key in _CONNECTION_SETTINGS
        )

    def _resolves_to(self, alias: str, host: str) -> bool:
        return self._settings_for(alias)[0]["hostname"][0].lower() == host.lower()

    @functools.cached_property
    def _aliases(self) -> dict[str, list[str]]:
        """For `Host worker` with `HostName 10.0.0.5`, maps the address to `worker`. ssh cannot list its entries."""
        aliases: dict[str, list[str]] = {}
        names: list[str] = []
        for file in self._default_settings[1]:
            with contextlib.suppress(OSError):
                for keyword, rest in _HOST_LINE.findall(Path(file).read_text("utf-8", "replace")):
                    words = rest.replace('"', " ").split()
                    if keyword.lower() != "hostname":
                        names = list(filter(_HOST_NAME.fullmatch, words)) if keyword.lower() == "host" else []
                    elif words:
                        aliases.setdefault(words[0], []).extend(names)
        return aliases


def _unusable(alias: str, reason: str) -> Failure:
    return Failure(
        "ssh-config",
        f"ssh cannot determine how to reach {alias}: {reason.strip().rstrip('.')}.",
        "Correct the ssh config, or give another file with --ssh-config.",
    )

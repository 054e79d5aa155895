"""One host's settings as `ssh -G` prints them. Tokens such as %h, which ssh does not expand, are expanded here."""

import getpass
import hashlib
import os
import re
import socket
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Settings = Mapping[str, Sequence[str]]

_CONNECT_SECONDS = 10
_TOKEN = re.compile(r"%(.)|\$\{(\w+)\}")
_BEFORE_A_PATH = re.compile(r" (?=[/~]|[A-Za-z]:[/\\]|__PROGRAMDATA__)")


@dataclass(frozen=True)
class Destination:
    alias: str
    host: str
    settings: Settings

    def setting(self, key: str) -> str:
        """Returns the setting's value, or an empty string if it is not set."""
        value = next(iter(self.settings.get(key, ())), "")
        return "" if value == "none" else value

    def is_on(self, key: str) -> bool:
        return self.setting(key) in ("yes", "true")

    def is_off(self, key: str) -> bool:
        return self.setting(key) in ("no", "false", "off")

    @property
    def port(self) -> int:
        return int(self.setting("port"))

    @property
    def user(self) -> str:
        return self.setting("user")

    @property
    def connect_seconds(self) -> int:
        return int(self.setting("connecttimeout") or 0) or _CONNECT_SECONDS

    @property
    def jumps(self) -> tuple[str, ...]:
        return tuple(filter(None, self.expanded(self.setting("proxyjump")).split(",")))

    @property
    def proxy_command(self) -> str:
        return self.expanded(self.setting("proxycommand"), variables=False)

    @property
    def known_hosts(self) -> list[Path]:
        # ssh prints the paths without quotes, so a space may separate two paths or be part of a path.
        lists = (self.setting("userknownhostsfile"), self.setting("globalknownhostsfile"))
        paths = (path for text in lists for path in (*_BEFORE_A_PATH.split(text), *text.split()) if path)
        return [self._path(path) for path in dict.fromkeys(paths)]

    def paths(self, key: str) -> list[Path]:
        return [self._path(value) for value in self.settings.get(key, ()) if value.lower() != "none"]

    def expanded(self, text: str, variables: bool = True, **more: str) -> str:
        """Expands the TOKENS of ssh_config(5). Set `variables` to False if a shell will expand ${VARIABLES} later."""
        if not _TOKEN.search(text):
            return text
        here = socket.gethostname()
        tokens = {
            "%": "%",
            "h": self.host,
            "n": self.alias,
            "k": self.setting("hostkeyalias") or self.alias,
            "p": str(self.port),
            "r": self.user,
            "l": here,
            "L": here.partition(".")[0],
            "d": _home(),
            "u": getpass.getuser(),
            "C": hashlib.sha1(f"{here}{self.host}{self.port}{self.user}".encode(), usedforsecurity=False).hexdigest(),
            **more,
        }
        if sys.platform != "win32":
            tokens["i"] = str(os.getuid())

        def value(found: re.Match[str]) -> str:
            if found[1]:
                return tokens.get(found[1], found[0])
            return os.environ.get(found[2], found[0]) if variables else found[0]

        return _TOKEN.sub(value, text)

    def _path(self, text: str) -> Path:
        text = text.replace("__PROGRAMDATA__", os.environ.get("PROGRAMDATA", ""))
        text = _home() + text[1:] if text.startswith(("~/", "~\\")) else text
        return Path(os.path.expanduser(self.expanded(text)))  # noqa: PTH111  # Path's raises for an unknown user


def _home() -> str:
    """Returns the home folder from the user database, as ssh does. ssh ignores HOME."""
    if sys.platform == "win32":
        return str(Path.home())
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        return str(Path.home())

"""What to collect from a node. Each distribution has one TOML file in profiles/."""

import functools
import tomllib
from importlib import resources

import msgspec


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Paths are shell patterns. `{data}` in a path or a command stands for the distribution's data folder."""

    name: str
    detect: tuple[str, ...] = ()
    """The profile applies where one of these paths exists, or everywhere if there are none."""
    data: str = ""
    data_setting: tuple[str, ...] = ()
    """Files in which a `data-dir` setting, flag or variable moves the data folder. The last one wins."""
    units: tuple[str, ...] = ()
    containers: tuple[str, ...] = ()
    """Docker containers that the distribution uses instead of systemd units."""
    files: tuple[str, ...] = ()
    logs: dict[str, str] = {}
    """Log files outside the journal, each with the unit that writes it, if only one unit does."""
    logs_without_journal: dict[str, str] = {}
    certificates: tuple[str, ...] = ()
    listings: tuple[str, ...] = ()
    """Folders for which only the files' names, sizes and dates are collected."""
    commands: dict[str, str] = {}
    facts: dict[str, str] = {}
    """Commands whose output is also read as host facts."""

    def with_data_folder(self, data: str) -> "Profile":
        """The profile with its data folder filled in. The folder's name must need no quoting."""
        return msgspec.json.decode(msgspec.json.encode(self).replace(b"{data}", data.encode()), type=Profile)


@functools.cache
def built_in_profiles() -> tuple[Profile, ...]:
    files = sorted((resources.files(__package__) / "profiles").iterdir(), key=lambda file: file.name)
    return tuple(
        msgspec.convert({"name": file.name.removesuffix(".toml"), **tomllib.loads(file.read_text("utf-8"))}, Profile)
        for file in files
        if file.name.endswith(".toml")
    )

"""The files of one bundle. A format's reader removes the files that it handles, by name pattern."""

import re

from bundle.ingest.files import File


class Folder:
    """The names in `files` are relative to the bundle's root. Files that remain are read as loose files."""

    def __init__(self, root: str, files: dict[str, File], *, damaged: bool) -> None:
        self.root, self.files = root, files
        #: Whether the input was damaged, so that files may be missing.
        self.damaged = damaged

    def take(self, pattern: str) -> list[tuple[re.Match[str], File]]:
        """Removes and returns the files whose whole name matches."""
        matches = list(filter(None, map(re.compile(pattern).fullmatch, self.files)))
        return [(found, self.files.pop(found.string)) for found in matches]

    def take_named(self, pattern: str) -> list[tuple[str, File]]:
        """Like `take`, but returns each file's name instead of the match."""
        return [(found.string, file) for found, file in self.take(pattern)]

    def text(self, *names: str) -> str:
        """The first block of the first of these files that exists. The file is not removed."""
        return next((self.files[name].head().decode(errors="replace") for name in names if name in self.files), "")

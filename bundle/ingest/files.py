"""The files of an input, after all its archives are opened."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from bundle.ingest.encodings import as_utf8
from bundle.model import Block


@dataclass(frozen=True, slots=True)
class File:
    """One input file. Evidence cites `path`. `stored` holds the original bytes, decompressed.

    A `binary` file's bytes are not kept, unless it is named `*.log`. A file that is `cut` is truncated.
    `link` is the target of a link that points outside the input. Such a file is empty.
    """

    path: str
    stored: Sequence[Block]
    binary: bool = False
    cut: bool = False
    link: str = ""

    @property
    def size(self) -> int:
        return sum(block.size for block in self.stored)

    @property
    def blocks(self) -> list[Block]:
        """The text as UTF-8, with LF line ends and no byte order mark."""
        return [Block(block.first_line, block.size, partial(_text, block.read), block.origin) for block in self.stored]

    def read(self) -> bytes:
        """The whole text, loaded into memory. Check `size` first."""
        return b"".join(block.read() for block in self.blocks)

    def decoded(self) -> Any:
        """The file as JSON, or None."""
        try:
            return msgspec.json.decode(self.read())
        except (ValueError, RecursionError):
            return None

    def head(self) -> bytes:
        """The first block of the text."""
        return _text(self.stored[0].read) if self.stored else b""


#: Files by their relative name. `/` separates folders, and `!/` follows the name of a nested archive.
Files = Mapping[str, File]


def _text(read: Callable[[], bytes]) -> bytes:
    return as_utf8(read())

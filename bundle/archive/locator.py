"""The comment in the gzip header, which gives the positions of the manifest and the blocks.

It is a comment because Python's `tarfile` misreads a gzip header that has an extra field.
"""

import re
from typing import NamedTuple

_GZIP_WITH_COMMENT = b"\x1f\x8b\x08\x10\0\0\0\0\0\xff"
_LOCATOR = re.compile(rb"kubecase((?::[0-9a-f]{12}){7});")


class Locator(NamedTuple):
    """Positions count from the start of the file. `length`, `size` and `crc32` describe the manifest and its copy."""

    manifest: int
    copy: int
    blocks: int
    end: int
    length: int
    size: int
    crc32: int

    def gzip_header(self) -> bytes:
        # The locator is written twice, so that one copy survives a damaged byte.
        return _GZIP_WITH_COMMENT + 2 * (b"kubecase%s;" % b"".join(b":%012x" % number for number in self)) + b"\0"


HEADER_SIZE = len(Locator(0, 0, 0, 0, 0, 0, 0).gzip_header())


def locators(head: bytes) -> list[Locator]:
    """Returns the distinct locators in a file's first bytes. An intact kubecase header has exactly one."""
    middle = HEADER_SIZE // 2 + len(_GZIP_WITH_COMMENT) // 2
    found = (_LOCATOR.match(head, start) for start in (len(_GZIP_WITH_COMMENT), middle))
    return list(dict.fromkeys(Locator(*(int(number, 16) for number in one[1].split(b":")[1:])) for one in found if one))

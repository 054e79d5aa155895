"""Extracts the text and the attachments from email, Office files and PDF. Each library is imported on first use."""

import importlib
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from bundle.model import Gap

#: The size is limited because a document is converted in memory.
LARGEST_DOCUMENT = 200_000_000
_MAIL_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?(?:From .*\n)?(?:[A-Za-z][\w-]*:.*\n(?:[ \t]+\S.*\n)*){2,}+(?=\s|.*\Z)")
_ONLY_IN_MAIL = re.compile(rb"^(?:mime-version|message-id|received|content-transfer-encoding):", re.I | re.M)
_MAIL_PEOPLE = re.compile(rb"^(?:from|to|subject|received):", re.I | re.M)
_OFFICE_MEMBER = re.compile(
    rb"\[Content_Types\]\.xml|_rels/|docProps/|word/|xl/|ppt/|mimetypeapplication/vnd\.oasis\.opendocument"
)
_FIRST_ZIP_NAME = 30


@dataclass(slots=True)
class Content:
    """The extracted content. `parts` are read like an archive's members, and `pages` are joined into one text.

    `unread` is the reason why some content could not be extracted.
    """

    parts: list[tuple[str, bytes]] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)
    pictures: int = 0
    unread: str = ""


class Converter(NamedTuple):
    kind: str
    module: str

    def convert(self, data: bytes, max_size: int) -> Content | None:
        """Returns None if the file turns out not to be a document. `max_size` limits the unpacked bytes."""
        module = importlib.import_module(f"{__name__}.{self.module}")
        try:
            content: Content | None = module.convert(data, max_size)
        except MemoryError:
            raise
        except Exception as error:  # These libraries may raise any exception on a damaged file.
            return Content(unread=f"it is damaged ({type(error).__name__})")
        return content


def converter_for(start: bytes) -> Converter | None:
    if start.lstrip().startswith(b"%PDF-"):
        return Converter("a PDF document", "pdf")
    if start.startswith(b"PK\x03\x04") and _OFFICE_MEMBER.match(start, _FIRST_ZIP_NAME):
        return Converter("an Office document", "office")
    headers = _MAIL_HEADERS.match(start if b"\n" in start else start.replace(b"\r", b"\n"))
    if headers and _ONLY_IN_MAIL.search(headers[0]) and _MAIL_PEOPLE.search(headers[0]):
        return Converter("an email", "mail")
    return None


def pictures_gap(path: str, count: int) -> Gap:
    pictures = "a picture, which was" if count == 1 else f"{count} pictures, which were"
    return Gap(path, "binary", f"{path} holds {pictures} not read.", "If a picture shows a terminal, send its text.")

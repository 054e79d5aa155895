"""The text of a PDF, page by page."""

import io
import logging
import re

from pypdf import PdfReader

from bundle.ingest.converters import Content
from bundle.ingest.text.wrapped_messages import NARROWEST_TERMINAL

# The page headers and footers that a browser or a word processor prints. They would interrupt a table.
_PAGE_FOOTER = re.compile(r"(?:(?:file|https?|about):\S+ +)?(?:Page )?\d{1,4} ?(?:/|of) ?\d{1,4}|Page \d{1,4}")
_PRINTED_AT = re.compile(r"\d{1,4}[/.]\d\d?[/.]\d{1,4},? \d\d?:\d\d(?:\s[AP]M)?(?: .{0,100})?")


def convert(data: bytes, max_size: int) -> Content:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        return Content(unread="it is protected by a password")
    content = Content(parts=[(name, file) for name, files in reader.attachments.items() for file in files])
    pages = []
    for page in reader.pages:
        pages.append(_without_footer(page.extract_text().splitlines()))
        content.pictures += len(page.images)
        max_size -= sum(map(len, pages[-1]))
        if max_size < 0:
            content.unread = "it unpacks to more than --max-expanded allows"
            break
    content.pages = ["".join(f"{line}\n" for line in lines) for lines in _unwrapped(pages)]
    if not content.pictures and not any(map(str.strip, content.pages)):
        content.unread = "it holds no text"
    return content


def _unwrapped(pages: list[list[str]]) -> list[list[str]]:
    """Joins wrapped lines.

    A browser wraps after a space or a hyphen when the next word does not fit, and keeps the space.
    """
    lines = [line for page in pages for line in page]
    width = max((len(line.rstrip()) for line in lines), default=0)
    spaced = [line for line in lines if line.endswith(" ")]
    # A word processor also ends short lines with a space. In such a PDF, a final space does not show a wrapped line.
    if width < NARROWEST_TERMINAL or not spaced or 4 * sum(2 * len(line) < width for line in spaced) > len(spaced):
        return pages
    whole: list[list[str]] = []
    page_above: list[str] = []
    above = ""
    for page in pages:
        whole.append([])
        for line in page:
            word = re.split(r"(?<=-)| ", line, maxsplit=1)[0]
            if word and above.endswith((" ", "-")) and len(above) + len(word) >= width and above.strip("- "):
                page_above[-1] += line
            else:
                page_above = whole[-1]
                page_above.append(line)
            above = line
    return whole


def _without_footer(lines: list[str]) -> list[str]:
    while lines and (_PAGE_FOOTER.fullmatch(last := lines[-1].strip()) or _PRINTED_AT.fullmatch(last)):
        lines.pop()
    return lines

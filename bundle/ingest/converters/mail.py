"""Extracts the text and the attachments from an email, a mailbox, or a web page saved as one file (MHTML)."""

import re
from email import message_from_bytes, policy
from email.message import Message

from bundle.ingest.converters import Content
from bundle.ingest.converters.web_pages import page_text
from bundle.ingest.encodings import as_utf8

_NEXT_MAIL = re.compile(rb"\nFrom \S+ +\w{3} \w{3} [ \d]\d [\d:]+ .*\n")
_WIDEST_WRAPPED_MAIL = 100
_NOT_SHOWN = ("text/css", "font/", "application/font", "application/pgp-signature", "application/pkcs7-signature")


def convert(data: bytes, max_size: int) -> Content:
    content = Content()
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    if not re.search(rb"[^ \n]\n", data):
        data = data.replace(b" \n", b"\n")  # The email was copied from a terminal, which pads every line.
    for mail in _NEXT_MAIL.split(data) if data.startswith(b"From ") else [data.removeprefix(b"\xef\xbb\xbf")]:
        _add(message_from_bytes(mail, policy=policy.default), content)
    return content


def _add(part: Message, content: Content) -> None:
    kind = part.get_content_type()
    if kind.startswith("multipart/") and any("CloseBoundary" in type(defect).__name__ for defect in part.defects):
        content.unread = "it is cut off"
    if part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        for child in _best_alternative(children) if kind == "multipart/alternative" else children:
            _add(child, content)
    elif kind.startswith("image/"):
        content.pictures += 1
    elif kind in ("text/plain", "text/html") and not part.get_filename():
        content.parts.append(("body", _text(part).encode(errors="replace")))
    elif not kind.startswith(_NOT_SHOWN):
        content.parts.append((part.get_filename() or "attachment", _bytes(part)))


def _best_alternative(parts: list[Message]) -> list[Message]:
    """Chooses between the plain text and the HTML version of an email.

    Mail programs wrap the plain text, but not the HTML. Some programs leave one of the two versions almost empty.
    """
    shown = {
        child.get_content_type(): (part, _text(child))
        for part in parts
        for child in part.walk()
        if child.get_content_type() in ("text/plain", "text/html") and not child.get_filename()
    }
    if len(shown) < 2:
        return parts
    (plain_part, plain), (page_part, page) = shown["text/plain"], shown["text/html"]
    plain_size, page_size = (len("".join(text.split())) for text in (plain, page))
    wrapped = max((len(line) for line in plain.split("\n") if " " in line), default=0) <= _WIDEST_WRAPPED_MAIL
    has_lines = 8 * page.count("\n") > plain.count("\n")
    if page_size > 2 * plain_size or (wrapped and has_lines and 2 * page_size > plain_size):
        return [page_part]
    return [
        plain_part,
        *(child for child in page_part.walk() if child.get_content_maintype() not in ("text", "multipart")),
    ]


def _bytes(part: Message) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _text(part: Message) -> str:
    try:
        text = _bytes(part).decode(part.get_content_charset("utf-8")).replace("\r\n", "\n")
    except (LookupError, UnicodeDecodeError):
        text = as_utf8(_bytes(part)).decode()
    if part.get_content_subtype() == "html":
        return page_text(text)[0]
    if str(part.get_param("format", "")).lower() != "flowed":
        return text
    # RFC 3676: a line that ends in a space continues on the next line, and a leading space is padding.
    joint = "" if str(part.get_param("delsp", "")).lower() == "yes" else " "
    return re.sub(r"(?<!\n--) \n(?:>+ ?)?(?=.)", joint, re.sub(r"(?m)^ ", "", text))

"""Creates the gaps for files that kubecase cannot open. Each gap explains what to send instead."""

import re

from bundle.ingest.encodings import is_binary, wide_encoding
from bundle.ingest.split_archives import PART_NAME, SEND_ALL_PARTS
from bundle.model import Gap

SEND_AGAIN = "Ask for the file again, and compare its size or checksum with the sender's."
_ARCHIVE_NAME = re.compile(r"\.(?:tar|t?gz|t?xz|t?bz2?|t?zst|zip)$", re.IGNORECASE)
_WEB_PAGE = re.compile(
    rb"\s*(?:\xef\xbb\xbf)?\s*(?:<!--.*?-->\s*)?<(?:!doctype html|html|head|\?xml[^>]*>\s*<error)", re.I
)
_UNPACK = "Unpack it, and give the folder."
_OTHER_FORMATS = {
    b"7z\xbc\xaf\x27\x1c": ("in 7-Zip format", _UNPACK),
    b"Rar!\x1a\x07": ("in RAR format", _UNPACK),
    b"\x04\x22\x4d\x18": ("in LZ4 format", _UNPACK),
    b"{\\rtf1": ("a Rich Text (RTF) document", "Save it as plain text or as .docx."),
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": (
        "an Outlook message, or an old or password-protected Word or Excel document",
        "Save it as .eml, .docx, .xlsx or plain text.",
    ),
}
_SIGNATURES = tuple(_OTHER_FORMATS)
# An archive's first bytes, after a program treated them as text and replaced the non-ASCII bytes.
_ARCHIVE_SAVED_AS_TEXT = re.compile(
    rb"(?:\xff\xfe|\xef\xbb\xbf)?(?:\x1f[^\x08\n]{1,3}\x08|[^\n]{1,3}7zXZ)"
    rb"|(?:\xff\xfe|\xef\xbb\xbf)(?:PK\x03\x04|BZh\d1AY&SY|\([^\n]{1,3}/[^ -~]|[^\n]{1,300}ustar(?:00|  ))"
)
PICTURE_NAME = re.compile(r"\.(?:png|jpe?g|gif|bmp|webp|heic|tiff?|mp4|mov)$", re.IGNORECASE)


def unopenable(name: str, path: str, start: bytes) -> Gap | None:
    """The gap for a file that is neither text nor an archive that can be opened. `start` is its first bytes."""
    file = name.rpartition("/")[2]
    if _ARCHIVE_NAME.search(name) and _WEB_PAGE.match(start) and not re.search(r"\.x?html?\.\w+$", name):
        title = re.search(rb"<(?:title|code)[^>]*>\s*([^<]{1,80}?)\s*<", start, re.IGNORECASE)
        quoted_title = f' ("{title[1].decode(errors="replace")}")' if title else ""
        kind = "an XML" if start.lstrip().startswith(b"<?xml") else "an HTML"
        remedy = "Download the file again. The link may have expired, or it may need a login."
        return Gap(path, "corrupt", f"{file} is {kind} error or login page{quoted_title}, not an archive.", remedy)
    if start.startswith(_SIGNATURES):
        kind, remedy = next(text for signature, text in _OTHER_FORMATS.items() if start.startswith(signature))
        return Gap(path, "unreadable", f"{file} is {kind}, which kubecase cannot open.", remedy)
    if _ARCHIVE_SAVED_AS_TEXT.match(start[:1024].replace(b"\0", b"")):
        message = f"{file} is an archive that was saved as text, as PowerShell's > does. Its bytes cannot be restored."
        remedy = "Create the archive again. Then copy it with scp, or use > in cmd.exe instead of PowerShell."
        return Gap(path, "corrupt", message, remedy)
    if not (_ARCHIVE_NAME.search(name) or PART_NAME.search(name)):
        return None
    if not is_binary(start) or not start.strip(b"\0") or wide_encoding(start):
        return None
    if PART_NAME.search(name):
        message = f"{file} is one part of a split archive, and the first part is missing."
        return Gap(path, "unreadable", message, SEND_ALL_PARTS)
    return Gap(path, "corrupt", f"{file} has the name of an archive, but does not start like an archive.", SEND_AGAIN)


def binary_gap(paths: list[str]) -> Gap:
    pictures = [path for path in paths if PICTURE_NAME.search(path)]
    others = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    message = f"{'Pictures' if pictures == paths else 'Binary files'} were not read: {paths[0]}{others}."
    if any(re.search(r"\.journal~?$", path) for path in paths):
        return Gap(paths[0], "binary", message, "Send a journal as text: journalctl --file FILE --no-pager")
    return Gap(paths[0], "binary", message, "If a picture shows a terminal, send its text.")

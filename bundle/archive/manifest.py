"""manifest.json: what a bundle holds, and where."""

import dataclasses
import re
from typing import Any

import msgspec

from bundle.errors import KubecaseError
from bundle.model import Gap, Listing, Passage

FORMAT = "kubecase"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
#: A copy of the manifest is the last member, so that no data is lost if the first manifest is damaged.
MANIFEST_COPY = "manifest.copy.json"
MAX_LINE_SIZE = 8 << 20
MAX_BLOCK_SIZE = 16 << 20
MAX_MANIFEST_SIZE = 128 << 20

#: Identifies a file of records: its `content`, and for objects also the group and kind.
RecordFileKey = tuple[str, str | None, str]

_START = re.compile(rb'\s*\{\s*"format"\s*:\s*"kubecase"')


class BlockEntry(msgspec.Struct, omit_defaults=True, gc=False):
    """`length` is the compressed size, and `size` the plain size. `line` is the block's first line within its file."""

    length: int
    size: int
    crc32: int
    line: int = 1


class OriginRun(msgspec.Struct, frozen=True, gc=False):
    """Says that an imported log, from `line` on, is a copy of the file `origin_path` from `origin_line` on."""

    line: int
    origin_path: str
    origin_line: int


class FileEntry(msgspec.Struct, omit_defaults=True, gc=False):
    path: str
    content: str
    size: int = -1
    sha256: str = ""
    #: Where the content starts in the tar stream, counted from the end of the manifest's member.
    offset: int = -1
    group: str | None = None
    kind: str = ""
    url: str = ""
    source: dict[str, Any] | None = None
    origins: list[OriginRun] = []

    @property
    def record_file_key(self) -> RecordFileKey:
        return self.content, self.group, self.kind


def record_files_of(group: str, kind: str) -> tuple[RecordFileKey, RecordFileKey]:
    """Returns the keys of the files that can hold objects of this kind."""
    if kind == "Event":
        return ("events", None, ""), ("imported-events", None, "")
    return ("objects", group, kind), ("imported-objects", None, "")


class Manifest(msgspec.Struct, kw_only=True):
    format: str
    format_version: int
    tool_version: str = ""
    folder: str = ""
    created: str = ""
    captured: str | None = None
    partial: bool = False
    pseudonymized: bool = False
    scope: dict[str, Any] = {}
    redactions: dict[str, int] = {}
    gaps: list[Gap] = []
    listings: list[Listing] = []
    passages: list[Passage] = []
    files: list[FileEntry]
    blocks: list[BlockEntry] = []

    def encode(self) -> bytes:
        """Writes one entry on each line, so that grep works well on the manifest."""
        parts = []
        for key, value in msgspec.structs.asdict(self).items():
            if isinstance(value, list) and value:
                text = b"[\n%s\n]" % b",\n".join(map(msgspec.json.encode, value))
            else:
                text = msgspec.json.encode(value)
            parts.append(b'"%s": %s' % (key.encode(), text))
        return b"{\n%s\n}\n" % b",\n".join(parts)


class _Version(msgspec.Struct):
    format: str
    format_version: int


def is_manifest(head: bytes) -> bool:
    """Whether a file that starts with `head` is a kubecase manifest. The rest of the file may be damaged."""
    return _START.match(head) is not None


def decode_manifest(data: bytes) -> Manifest:
    """Raises ValueError if `data` is not a manifest, and KubecaseError if its format version is too new."""
    try:
        stated = msgspec.json.decode(data, type=_Version)
        if stated.format != FORMAT or stated.format_version < 1:
            raise ValueError("it does not name the kubecase format")
        if stated.format_version > FORMAT_VERSION:
            raise KubecaseError(
                f"This bundle has format version {stated.format_version}, and this kubecase reads up to"
                f" version {FORMAT_VERSION}. Upgrade kubecase."
            )
        return msgspec.json.decode(data, type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error


def non_default_fields(item: Any) -> dict[str, Any]:
    """A dataclass's fields, without those that have their default."""
    return {
        field.name: value for field in dataclasses.fields(item) if (value := getattr(item, field.name)) != field.default
    }

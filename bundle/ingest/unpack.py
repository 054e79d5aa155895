"""Opens nested folders, archives and compressed files, and detects their type from their content.

No file is ever written to a path that an archive names.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, NamedTuple

from bundle.archive.encryption import decrypted, is_encrypted
from bundle.errors import KubecaseError
from bundle.ingest.converters import LARGEST_DOCUMENT, Content, Converter, converter_for, pictures_gap
from bundle.ingest.encodings import SAMPLE_SIZE, decode_path, is_binary, transcoded, wide_encoding
from bundle.ingest.files import File
from bundle.ingest.limits import LimitError, Limits
from bundle.ingest.links import follow_links
from bundle.ingest.split_archives import PART_NAME, SEND_ALL_PARTS, Split, split_archives
from bundle.ingest.spool import Spool, blocks_of, read_from_original
from bundle.ingest.streams import DamageError, Member, Stream, compression_of, decompressed
from bundle.ingest.unopenable import SEND_AGAIN, unopenable
from bundle.model import Block, Gap, Origin
from bundle.terminal import human_size

# What operating systems leave in folders, and the scripts and styles that a browser saves beside a page.
_IGNORED_FILES = re.compile(
    r"(?:^|/)(?:__MACOSX/|\.git/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|desktop\.ini$)"
    r"|_files/[^/]*\.(?:m?js|css|download|svg|woff2?)$"
)
_EMPTY_TAR = bytes(10240)
_LONGEST_NAME = 1024


class Place(NamedTuple):
    """A file's position in the input.

    `name` is its key among the input's files, and evidence cites `path`. If the file is an archive, its members' names
    and paths start with `inner_name` and `inner_path`.
    """

    name: str
    path: str
    inner_name: str
    inner_path: str
    depth: int = 0

    def member(self, name: str) -> "Place":
        path = name[-_LONGEST_NAME:].removeprefix("./")
        # A name is only a dictionary key. It is never used as a path on disk.
        name = "/".join(part for part in path.split("/") if part not in ("", ".")) or "unnamed"
        name, path = self.inner_name + name, self.inner_path + path
        return Place(name, path, name + "!/", path + "!/", self.depth)

    def numbered(self, number: int) -> "Place":
        name, path = f"{self.name} ({number})", f"{self.path} ({number})"
        return Place(name, path, name + "!/", path + "!/", self.depth)


class Unpacker:
    """Fills `files` and `gaps`. One Unpacker handles all inputs of a run, so the limits apply to their total."""

    def __init__(self, limits: Limits) -> None:
        self.files: dict[str, File] = {}
        self.gaps: list[Gap] = []
        self._limits = limits
        self._spool = Spool()
        self._input_size = self._expanded = self._members = 0
        self._names: Counter[str] = Counter()
        #: The name among `files` of each folder and file that was given, by its real path.
        self._roots: dict[Path, str] = {}

    def add_folder(self, folder: Path, place: Place) -> None:
        self._roots[folder.resolve()] = place.inner_name
        pending = [(str(folder), "")]
        while pending:
            directory, prefix = pending.pop()
            try:
                entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
            except OSError as error:
                self._report_unreadable(place.inner_path + prefix or place.path, str(error.strerror))
                continue
            files: dict[Path, Place] = {}
            for entry in entries:
                self._count(place)
                name = prefix + decode_path(os.fsencode(entry.name))
                if entry.is_dir(follow_symlinks=False) and not _IGNORED_FILES.search(name + "/"):
                    pending.append((entry.path, name + "/"))
                elif entry.is_file(follow_symlinks=False) and not _IGNORED_FILES.search(name):
                    files[Path(entry.path)] = self._with_unique_name(place.member(name))
                elif entry.is_symlink() and not _IGNORED_FILES.search(name):
                    link = self._with_unique_name(place.member(name))
                    self.files[link.name] = File(link.path, (), link=os.path.realpath(entry.path))
            for path, member in self.add_split_archives(files).items():
                try:
                    self._add_file(path, member)
                except OSError as error:
                    self._report_unreadable(member.path, str(error.strerror))

    def add_split_archives(self, files: Mapping[Path, Place]) -> dict[Path, Place]:
        """Joins and opens the split archives among some files, and returns the other files."""
        others = dict(files)
        for split in split_archives(files, _is_archive):
            self._add_split(split, files[split.parts[0]])
            for path in (*split.parts, *split.after_missing):
                others.pop(path, None)
        return others

    def add_file(self, path: Path, place: Place) -> None:
        self._roots[path.resolve()] = place.name
        self._add_file(path, place)

    def follow_links(self) -> None:
        """Call this after all inputs are added, because a link may point from one input into another."""
        for name, file in self.files.items():
            target = Path(file.link)
            for root, root_name in self._roots.items() if file.link else ():
                if target.is_relative_to(root):
                    self.files[name] = replace(file, link=f"/{root_name}/{target.relative_to(root).as_posix()}")
        follow_links(self.files)

    def _add_file(self, path: Path, place: Place) -> None:
        with path.open("rb", buffering=0) as file:
            if not path.is_file():
                self.add_pipe(file, place)
                return
            self._input_size += os.fstat(file.fileno()).st_size
            self._add_top_level(Stream.of(file), place, path)

    def _add_split(self, split: Split, place: Place) -> None:
        def joined() -> Iterator[bytes]:
            for path in split.parts:
                with path.open("rb", buffering=0) as file:
                    yield from Stream.of(file)

        *starts, size = accumulate((path.stat().st_size for path in split.parts), initial=0)
        self._input_size += size
        self._add_top_level(Stream(joined()), place, volumes=starts)
        if split.after_missing:
            last = split.parts[-1].name
            message = f"The part after {last} is missing from a split archive, so the later parts were not read."
            self.gaps.append(Gap(place.path, "truncated", message, SEND_ALL_PARTS))

    def add_pipe(self, pipe: IO[bytes], place: Place) -> None:
        def measured() -> Iterator[bytes]:
            for chunk in Stream.of(pipe):
                self._input_size += len(chunk)
                yield chunk

        self._add_top_level(Stream(measured()), place)

    def _add_top_level(
        self, stream: Stream, place: Place, on_disk: Path | None = None, volumes: Sequence[int] = ()
    ) -> None:
        before = len(self.files)
        try:
            self._add(stream, place, on_disk, volumes)
        except DamageError as damage:
            self._report_damage(place, damage, before)
        finally:
            self._spool.flush()

    def _add(self, stream: Stream, place: Place, on_disk: Path | None = None, volumes: Sequence[int] = ()) -> None:
        start = stream.peek(SAMPLE_SIZE)
        if is_encrypted(start):
            self._add_encrypted(stream, place)
        elif compression := compression_of(start):
            place = self._deeper(place)
            content = Stream(self._size_limited(decompressed(stream, compression), place))
            # A compressed tar is one level, not two.
            self._add(content, place._replace(depth=place.depth - 1) if _is_tar(content.peek(512)) else place)
        elif _is_tar(start):
            from bundle.ingest.tar_reader import tar_members

            self._add_members(tar_members(stream, partial(self._count, place)), self._deeper(place), stream)
        elif converter := converter_for(start):
            self._add_document(converter, stream, self._deeper(place))
        elif _is_zip(start, None if PART_NAME.search(place.name) else on_disk):
            self._add_zip(stream, self._deeper(place), on_disk, volumes)
        elif start[:1] == b"\0" and stream.peek(len(_EMPTY_TAR) + 1) == _EMPTY_TAR:
            stream.drain()
        elif gap := unopenable(place.name, place.path, start):
            self.gaps.append(gap)
        else:
            self._add_plain(stream, place, on_disk)

    def _add_encrypted(self, stream: Stream, place: Place) -> None:
        try:
            data = decrypted(b"".join(_until_damage(stream)), place.path)
        except KubecaseError as error:
            self.gaps.append(Gap(place.path, "unreadable", str(error)))
        else:
            self._add(Stream([data]), self._deeper(place))

    def _add_document(self, converter: Converter, stream: Stream, place: Place) -> None:
        data = stream.peek_all(LARGEST_DOCUMENT)
        if len(data) > LARGEST_DOCUMENT:
            content: Content | None = Content(unread=f"it is larger than {human_size(LARGEST_DOCUMENT)}")
        else:
            content = converter.convert(data, self._limits.expanded_size(self._input_size) - self._expanded)
        if content is None:
            self._add_zip(stream, place, None)
            return
        if content.unread:
            message = f"{place.path} is {converter.kind} that could not be read in full: {content.unread}."
            self.gaps.append(Gap(place.path, "unreadable", message, "Ask for its text as a plain text file."))
        if content.pictures:
            self.gaps.append(pictures_gap(place.path, content.pictures))
        if content.pages:
            self.files[place.name] = File(place.path, _page_blocks(content.pages, place.path))
        inside = place._replace(inner_name=place.name + "!/", inner_path=place.path + "!/")
        for name, part in content.parts:
            self._count(place)
            self._add_members([Member(name, len(part), Stream(self._size_limited([part], place)))], inside)
        stream.drain()

    def _add_zip(self, stream: Stream, place: Place, on_disk: Path | None, volumes: Sequence[int] = ()) -> None:
        from bundle.ingest.encrypted_file import EncryptedFile
        from bundle.ingest.zip_reader import zip_members

        with on_disk.open("rb") if on_disk else closing(EncryptedFile()) as file:
            if isinstance(file, EncryptedFile):
                for chunk in _until_damage(stream):
                    file.append(chunk)
                file.flush()
            members = zip_members(file, partial(self._count, place), volumes)
            self._add_members(
                (member._replace(content=Stream(self._size_limited(member.content, place))) for member in members),
                place,
            )

    def _add_members(self, members: Iterable[Member], archive: Place, source: Stream | None = None) -> None:
        """`source` is the stream that contains all members, as in a tar. Its damage is reported for the archive."""
        for member in members:
            place, before = archive.member(member.name), len(self.files)
            if member.size > self._limits.expanded_size(self._input_size) and not source:
                self._raise_too_large(archive)
            if _IGNORED_FILES.search(place.name):
                continue
            place = self._with_unique_name(place)
            if member.link:
                self.files[place.name] = File(place.path, (), link=member.link)
                continue
            if member.problem:
                self._report_unreadable(place.path, member.problem)
                continue
            try:
                self._add(member.content, place)
            except DamageError as damage:
                if not (source and member.content.damage):
                    self._report_damage(place, damage, before)

    def _add_plain(self, stream: Stream, place: Place, on_disk: Path | None) -> None:
        sample = stream.peek(SAMPLE_SIZE)
        encoding = wide_encoding(sample)
        binary = not encoding and is_binary(sample)
        if binary and not place.name.endswith(".log"):
            self.files[place.name] = File(place.path, (), binary=True)
            if not on_disk:
                stream.drain()
            return
        chunks = transcoded(_until_damage(stream), encoding) if encoding else _until_damage(stream)
        blocks = blocks_of(chunks, read_from_original(on_disk) if on_disk and not encoding else self._spool.keep)
        if binary:
            # A log that was truncated while a program wrote to it starts with NUL bytes, and continues as text.
            self._spool.flush()
            binary = is_binary(blocks[-1].read()[-SAMPLE_SIZE:])
        self.files[place.name] = File(place.path, blocks, binary, cut=stream.damage is not None)
        stream.drain()

    def _with_unique_name(self, place: Place) -> Place:
        """Adds a number to a name that is already used. Attachments and wrongly decoded names may collide."""
        while place.name in self._names:
            self._names[place.name] += 1
            place = place.numbered(self._names[place.name])
        self._names[place.name] = 1
        return place

    def _size_limited(self, chunks: Iterable[bytes], place: Place) -> Iterator[bytes]:
        """Passes the chunks through, and counts their size against the limit."""
        for chunk in chunks:
            self._expanded += len(chunk)
            if self._expanded > self._limits.expanded_size(self._input_size):
                self._raise_too_large(place)
            yield chunk

    def _raise_too_large(self, place: Place) -> None:
        allowed = human_size(self._limits.expanded_size(self._input_size))
        raise LimitError(place.path, f"unpacks to more than {allowed}", "--max-expanded")

    def _count(self, place: Place) -> None:
        self._members += 1
        if self._members > self._limits.max_members:
            raise LimitError(place.path, f"holds more than {self._limits.max_members:,} files", "--max-members")

    def _deeper(self, place: Place) -> Place:
        if place.depth >= self._limits.max_depth:
            raise LimitError(
                place.path, f"nests archives more than {self._limits.max_depth} levels deep", "--max-depth"
            )
        return place._replace(depth=place.depth + 1)

    def _report_unreadable(self, path: str, reason: str) -> None:
        remedy = "Unpack or copy it to a folder that you can read, and give that folder."
        self.gaps.append(Gap(path, "unreadable", f"{path} could not be read: {reason}.", remedy))

    def _report_damage(self, place: Place, damage: DamageError, files_before: int) -> None:
        count = len(self.files) - files_before
        last = next(reversed(self.files.values())) if count else None
        if last and last.path == place.path and not last.size:
            last = None
        state = "is cut off" if damage.code == "truncated" else "is corrupt"
        if last is None:
            loss = "None of its content could be read."
        elif last.path == place.path:
            loss = f"The first {human_size(last.size)} were read. The rest is lost."
        else:
            files = "1 file was" if count == 1 else f"{count:,} files were"
            end = f"The last file, {last.path}, is incomplete" if last.cut else f"The last file is {last.path}"
            loss = f"{files} read. {end}. Any other files are lost."
        warning = " The text that was read may contain garbled lines." if last and damage.code == "corrupt" else ""
        remedy = f"This is a split archive. {SEND_ALL_PARTS}" if PART_NAME.search(place.name) else SEND_AGAIN
        self.gaps.append(Gap(place.path, damage.code, f"{place.path} {state}. {loss}{warning}", remedy))


def _page_blocks(pages: list[str], path: str) -> list[Block]:
    """Joins the pages into one text, because a table may span pages. Each block records its page number."""
    blocks, line = [], 1
    for number, page in enumerate(pages, start=1):
        if page:
            block = Block.of(page.encode(errors="replace"), line)
            blocks.append(replace(block, origin=Origin(f"{path}#page={number}", 1)))
            line += page.count("\n")
    return blocks


def _is_archive(start: bytes) -> bool:
    return bool(compression_of(start)) or _is_tar(start) or _is_zip(start, None)


def _is_tar(start: bytes) -> bool:
    if b"\0" not in start[:512]:
        return False  # A text file does not need the slow import.
    from bundle.ingest.tar_reader import is_tar

    return is_tar(start)


def _is_zip(start: bytes, on_disk: Path | None) -> bool:
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08PK")):
        return True
    if not on_disk or b"\0" not in start[:512]:
        return False
    from bundle.ingest.zip_reader import ends_as_zip

    return ends_as_zip(on_disk)


def _until_damage(stream: Stream) -> Iterator[bytes]:
    with suppress(DamageError):
        yield from stream

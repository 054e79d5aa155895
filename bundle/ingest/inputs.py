"""Opens what the user gave: files, folders, archives and standard input."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from bundle.archive.encryption import is_encrypted
from bundle.errors import KubecaseError
from bundle.gc_pause import paused_gc
from bundle.ingest.encodings import SAMPLE_SIZE, decode_path
from bundle.ingest.files import File, Files
from bundle.ingest.limits import DEFAULT_LIMITS, Limits
from bundle.ingest.links import links_gap
from bundle.ingest.unopenable import PICTURE_NAME
from bundle.ingest.unpack import Place, Unpacker
from bundle.model import Bundle, BundleBuilder, Gap
from bundle.model.coverage import DAMAGE_CODES
from bundle.model.logs import BLOCK_SIZE

STANDARD_INPUT = "-"
_WHAT_TO_GIVE = "Give a support bundle, a folder, or the text that kubectl or journalctl printed."


def open_inputs(paths: Sequence[str | os.PathLike[str]], limits: Limits = DEFAULT_LIMITS) -> Bundle:
    """One Bundle of all the inputs, each recognised by its content. `-` is standard input.

    Raises KubecaseError if an input does not exist, exceeds a limit, or if nothing at all can be read.
    """
    names = list(dict.fromkeys(os.fspath(path) for path in paths))
    if not names:
        raise KubecaseError(f"There is no input. {_WHAT_TO_GIVE}")
    _keep_freed_memory()
    builder, unpacker = BundleBuilder(), Unpacker(limits)
    with paused_gc():
        places = {name: _place(name, alone=len(names) == 1) for name in names}
        unsplit = unpacker.add_split_archives(
            {Path(name): place for name, place in places.items() if Path(name).is_file()}
        )
        remaining = [name for name in names if Path(name) in unsplit or not Path(name).is_file()]
        indexed = [_open(name, places[name], builder, unpacker, limits) for name in remaining]
        unpacker.follow_links()
        if not any(indexed) and not any(map(_has_text, unpacker.files.values())):
            raise KubecaseError(_why_unreadable(names, unpacker.files, unpacker.gaps))
        builder.gaps += unpacker.gaps
        if unpacker.files:
            # Importing the parsers takes longer than opening a kubecase bundle.
            from bundle.ingest.format_detection import read_files

            read_files(unpacker.files, builder, limits)
        bundle = builder.build()
    damage = [gap for gap in bundle.gaps if gap.code in DAMAGE_CODES or gap.code == "own-report"]
    if damage and not (bundle.kinds or bundle.events or bundle.logs or bundle.files or bundle.passages):
        raise KubecaseError(f"{damage[0].message} {damage[0].remedy}")
    return bundle


def _keep_freed_memory() -> None:
    """Makes glibc reuse the memory of freed blocks. Otherwise each block of a log causes hundreds of page faults.

    glibc keeps up to twice the size of the largest buffer that was freed so far. See M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(12 * BLOCK_SIZE)


def _place(name: str, *, alone: bool) -> Place:
    shown = decode_path(os.fsencode(name))
    prefix = "" if alone else shown.rstrip("/" + os.sep) + ("/" if Path(name).is_dir() else "!/")
    return Place(shown, shown, prefix, prefix)


def _open(name: str, place: Place, builder: BundleBuilder, unpacker: Unpacker, limits: Limits) -> bool:
    """Returns True if the input is a kubecase bundle that was read through its index.

    Other input goes to `unpacker`.
    """
    path, shown, prefix = Path(name), place.path, place.inner_path
    try:
        if name == STANDARD_INPUT:
            unpacker.add_pipe(sys.stdin.buffer, place)
        elif path.is_dir():
            unpacker.add_folder(path, place)
        elif path.is_file() and _read_indexed(path, builder, limits, prefix):
            return True
        else:
            unpacker.add_file(path, place)
    except FileNotFoundError as error:
        raise KubecaseError(f"{shown} does not exist. Check the name, or give - to read standard input.") from error
    except OSError as error:
        raise KubecaseError(f"{shown} cannot be read: {error.strerror or error}.") from error
    return False


def _read_indexed(path: Path, builder: BundleBuilder, limits: Limits, prefix: str) -> bool:
    with path.open("rb") as file:
        if b"\0" not in (start := file.read(SAMPLE_SIZE)) and not is_encrypted(start):
            return False  # A text file does not need the slow import.
    from bundle.archive.reader import read_indexed

    return read_indexed(path, builder, limits, prefix)


def _has_text(file: File) -> bool:
    return not file.binary and any(block.read().strip() for block in file.blocks)


def _why_unreadable(names: Sequence[str], files: Files, gaps: Sequence[Gap]) -> str:
    if not gaps and (links := [file for file in files.values() if file.link]):
        gaps = [links_gap(links)]
    if gaps:
        return f"{gaps[0].message} {gaps[0].remedy}".strip()
    subject = "Standard input" if names == [STANDARD_INPUT] else names[0] if len(names) == 1 else "The input"
    if not any(file.binary for file in files.values()):
        return f"{subject} is empty. {_WHAT_TO_GIVE}"
    if list(files) == names[:1] and PICTURE_NAME.search(subject):
        return f"{subject} is a picture, which kubecase cannot read. If the picture shows a terminal, send its text."
    if list(files) == names[:1]:
        return (
            f"{subject} is binary, and not an archive that kubecase knows (tar, zip, gz, xz, bz2, zst). {_WHAT_TO_GIVE}"
        )
    return f"{subject} holds only binary files. {_WHAT_TO_GIVE}"

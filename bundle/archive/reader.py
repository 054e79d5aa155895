"""Reads a kubecase bundle: through its index if that is valid, or from unpacked files. Both give the same Bundle."""

import hashlib
import io
from pathlib import Path
from typing import TYPE_CHECKING

from bundle.archive import damage, paths
from bundle.archive.index import ArchiveFile, GzipTail, Index
from bundle.archive.loading import StoredFile, load
from bundle.archive.manifest import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    MANIFEST_COPY,
    MAX_MANIFEST_SIZE,
    FileEntry,
    Manifest,
    decode_manifest,
    is_manifest,
)
from bundle.model import BundleBuilder, DamagedBlockError
from bundle.terminal import human_size

if TYPE_CHECKING:
    from bundle.ingest.files import File, Files
    from bundle.ingest.limits import Limits


def read_indexed(path: Path, builder: BundleBuilder, limits: "Limits | None" = None, prefix: str = "") -> bool:
    """Reads an archive through its index.

    Logs are read later, on demand. Returns False if the file is not a kubecase bundle, or if its index is invalid.
    """
    file = ArchiveFile(path)
    found = file.manifest()
    if not found:
        return bool(file.locators) and _read_without_manifest(file, path.name, builder, limits, prefix)
    locator, text, from_copy = found
    try:
        manifest = decode_manifest(text)
    except ValueError:
        return False
    folder = f"{prefix}{manifest.folder}/"
    index = Index(file, locator, manifest, folder)
    if not index.is_consistent():
        return False
    check_limits(path.name, len(manifest.files), index.expanded_size, file.size, limits)
    first_gap = len(builder.gaps)
    if from_copy:
        builder.gaps.append(damage.bad_manifest(folder + MANIFEST, has_copy=True))
    damaged_count = load(manifest, folder, index.stored, builder)
    if file.size < min(one.end for one in file.locators):
        lost = f"{damaged_count} of its {len(manifest.files)} files are partly or completely lost."
        summary = lost if damaged_count else "Only the end of the archive is lost, and no data."
        builder.gaps.insert(first_gap, damage.cut_off(path.name, file.size, locator.end, summary))
    return True


def _read_without_manifest(
    file: ArchiveFile, name: str, builder: BundleBuilder, limits: "Limits | None", prefix: str
) -> bool:
    """Reads the blocks after the manifest as a separate tar. The path of each file shows what the file contains."""
    from bundle.ingest.limits import DEFAULT_LIMITS
    from bundle.ingest.unpack import Place, Unpacker

    locator = file.locators[0]
    if file.size < locator.blocks:
        builder.formats.append(FORMAT)
        builder.gaps.append(
            damage.cut_off(name, file.size, locator.end, "It ends within the manifest, before any data.")
        )
        return True
    unpacker = Unpacker(limits or DEFAULT_LIMITS)
    unpacker.add_pipe(io.BufferedReader(GzipTail(file, locator.blocks)), Place(name, name, "", prefix))
    top = next(iter(unpacker.files), "").partition("/")[0] + "/"
    files = {path.removeprefix(top): member for path, member in unpacker.files.items() if path.startswith(top)}
    manifest = _guessed_manifest(files)
    if not manifest.files:
        return False
    builder.gaps += (damage.bad_manifest(prefix + top + MANIFEST, has_copy=False), *unpacker.gaps)
    load(manifest, prefix + top, lambda entry: _stored(entry, files[entry.path]), builder)
    return True


def _guessed_manifest(files: "Files") -> Manifest:
    entries = list(filter(None, map(paths.guessed_entry, sorted(files))))
    return Manifest(format=FORMAT, format_version=FORMAT_VERSION, files=entries)


def check_limits(name: str, members: int, expanded: int, size: int, limits: "Limits | None") -> None:
    # bundle.ingest imports this module.
    from bundle.ingest.limits import DEFAULT_LIMITS, LimitError

    limits = limits or DEFAULT_LIMITS
    if members > limits.max_members:
        raise LimitError(name, f"holds more than {limits.max_members:,} files", "--max-members")
    if expanded > (allowed := limits.expanded_size(size)):
        raise LimitError(name, f"unpacks to more than {human_size(allowed)}", "--max-expanded")


def read_members(files: "Files", builder: BundleBuilder) -> bool:
    """Reads unpacked files, whose names are relative to the manifest's folder.

    Returns False if the files are not a kubecase bundle.
    """
    present = {name: files[name] for name in (MANIFEST, MANIFEST_COPY) if name in files}
    if not any(map(is_kubecase_manifest, present.values())):
        return False
    name, file = next(iter(present.items()))
    folder = file.path.removesuffix(name)
    manifest = _manifest_in(present.get(MANIFEST))
    if not manifest:
        manifest = _manifest_in(present.get(MANIFEST_COPY))
        builder.gaps.append(damage.bad_manifest(folder + MANIFEST, has_copy=manifest is not None))
    manifest = manifest or _guessed_manifest(files)
    # A file is read only once, even if the manifest lists it many times.
    manifest.files = list({entry.path: entry for entry in manifest.files}.values())
    load(manifest, folder, lambda entry: _stored(entry, files.get(entry.path)), builder)
    return True


def is_kubecase_manifest(file: "File") -> bool:
    """Whether a file is a kubecase manifest. It must either start like one, or be valid with its keys in any order."""
    return is_manifest(file.head()) or _manifest_in(file) is not None


def _manifest_in(file: "File | None") -> Manifest | None:
    try:
        return decode_manifest(file.read()) if file and file.size <= MAX_MANIFEST_SIZE else None
    except (ValueError, DamagedBlockError):
        return None


def _stored(entry: FileEntry, file: "File | None") -> StoredFile | None:
    if file is None:
        return None
    if file.binary and not file.stored and entry.content == "log":
        return StoredFile((), cut=file.cut)
    if file.cut or not entry.sha256:
        return StoredFile(file.stored, cut=file.cut)
    digest = hashlib.sha256()
    for block in file.stored:
        digest.update(block.read())
    return StoredFile(file.stored, changed=digest.hexdigest() != entry.sha256)

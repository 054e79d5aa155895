"""Checks a bundle against its schemas and its checksums."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec

from bundle.archive.index import ArchiveFile, Index
from bundle.archive.loading import StoredFile
from bundle.archive.locator import Locator
from bundle.archive.manifest import (
    MANIFEST,
    MANIFEST_COPY,
    MAX_BLOCK_SIZE,
    MAX_MANIFEST_SIZE,
    FileEntry,
    Manifest,
    decode_manifest,
)
from bundle.archive.reader import check_limits, is_kubecase_manifest
from bundle.errors import KubecaseError
from bundle.ingest.files import File
from bundle.ingest.limits import Limits
from bundle.ingest.unpack import Place, Unpacker
from bundle.model import DamagedBlockError
from bundle.schemas import mistakes

#: The schema of each line, by a file's `content`.
_SCHEMAS = {
    "objects": "object",
    "events": "event",
    "facts": "fact",
    "imported-objects": "imported-object",
    "imported-events": "imported-event",
    "origins": "origin",
}
_MAX_FAULTS_PER_FILE = 10


@dataclass
class VerificationResult:
    faults: list[str] = field(default_factory=list)
    files: int = 0
    records: int = 0


def verify(path: Path, limits: Limits) -> VerificationResult:
    """Checks the bundle twice: through its index, and as `tar` would unpack it.

    Raises KubecaseError if the input is not a kubecase bundle.
    """
    result = VerificationResult()
    file = ArchiveFile(path) if path.is_file() else None
    has_index = file is not None and _check_indexed(file, path.name, limits, result)
    # A plain gzip reader cannot read past a bad block, so the second check would only add false faults.
    if not result.faults:
        _check_unpacked(path, file.decrypted if file else None, limits, result, has_index)
    return result


def _check_indexed(file: ArchiveFile, name: str, limits: Limits, result: VerificationResult) -> bool:
    if not file.locators:
        return False
    found = file.manifest()
    end = found[0].end if found else file.locators[0].end
    if len(file.locators) > 1 or file.read(0, len(header := file.locators[0].gzip_header())) != header:
        result.faults.append(f"{name}: its gzip header is damaged.")
    elif file.size != end:
        state = "is cut off" if file.size < end else "has bytes after its end"
        result.faults.append(f"{name}: the file {state}. It has {file.size:,} bytes instead of {end:,}.")
    if not found:
        result.faults.append(f"{MANIFEST}: neither the manifest nor its copy can be read.")
        return True
    locator, text, from_copy = found
    if from_copy:
        result.faults.append(f"{MANIFEST}: the manifest is damaged, but its copy is intact.")
    if manifest := _check_manifest(text, result):
        _check_index(file, locator, manifest, name, limits, result)
    return True


def _check_index(
    file: ArchiveFile, locator: Locator, manifest: Manifest, name: str, limits: Limits, result: VerificationResult
) -> None:
    index = Index(file, locator, manifest, "")
    if not index.is_consistent():
        result.faults.append(f"{MANIFEST}: its index does not match the archive.")
        return
    check_limits(name, len(manifest.files), index.expanded_size, file.size, limits)
    for entry in manifest.files:
        _check_file(entry, index.stored(entry), result, with_records=True)


def _check_unpacked(
    path: Path, decrypted: bytes | None, limits: Limits, result: VerificationResult, has_index: bool
) -> None:
    unpacker = Unpacker(limits)
    place = Place(path.name, path.name, "", "")
    if decrypted:
        unpacker.add_pipe(io.BytesIO(decrypted), place)
    else:
        (unpacker.add_folder if path.is_dir() else unpacker.add_file)(path, place)
    files = _bundle_files(unpacker.files)
    result.faults += [gap.message for gap in unpacker.gaps]
    if not files and not has_index:
        why = f" {result.faults[0]}" if result.faults else ""
        raise KubecaseError(f"{path} is not a kubecase bundle.{why} For other inputs, use 'kubecase inspect'.")
    texts = {name: files.pop(name).read() for name in (MANIFEST, MANIFEST_COPY) if name in files}
    result.faults += [f"{name}: the file is missing." for name in (MANIFEST, MANIFEST_COPY) if name not in texts]
    if len(set(texts.values())) > 1:
        result.faults.append(f"{MANIFEST}: it differs from {MANIFEST_COPY}.")
    if not texts or not (manifest := _check_manifest(next(iter(texts.values())), result, with_schema=not has_index)):
        return
    for entry in manifest.files:
        file = files.pop(entry.path, None)
        # Unpacking keeps no bytes of a binary file.
        if not (file and file.binary and not file.stored and entry.content == "log"):
            _check_file(entry, StoredFile(file.stored, file.cut) if file else None, result, with_records=not has_index)
    result.faults += [f"{name}: the manifest does not list this file." for name in files]


def _bundle_files(files: dict[str, File]) -> dict[str, File]:
    """Returns the files in the first folder that has a kubecase manifest, with names relative to that folder."""
    for name, file in files.items():
        base = name.rpartition("/")[2]
        if base in (MANIFEST, MANIFEST_COPY) and file.size <= MAX_MANIFEST_SIZE and is_kubecase_manifest(file):
            folder = name.removesuffix(base)
            return {other.removeprefix(folder): file for other, file in files.items() if other.startswith(folder)}
    return {}


def _check_manifest(text: bytes, result: VerificationResult, with_schema: bool = True) -> Manifest | None:
    manifest, faults = None, []
    try:
        manifest = decode_manifest(text)
        result.files = len(manifest.files)
    except ValueError as error:
        faults = [f"{error}."]
    if with_schema:
        faults = _mistakes("manifest", text) or faults
    result.faults += [f"{MANIFEST}: {fault}" for fault in faults[:_MAX_FAULTS_PER_FILE]]
    return manifest


def _check_file(entry: FileEntry, stored: StoredFile | None, result: VerificationResult, *, with_records: bool) -> None:
    if stored is None:
        result.faults.append(f"{entry.path}: the file is missing.")
        return
    digest, size, damaged = hashlib.sha256(), 0, False
    for block in stored.blocks:
        try:
            digest.update(block.read())
            size += block.size
        except DamagedBlockError as error:
            result.faults.append(f"{entry.path}: {error}")
            damaged = True
    if damaged:
        return
    if size != entry.size:
        result.faults.append(f"{entry.path}: the file has {size:,} bytes, but the manifest lists {entry.size:,}.")
    elif digest.hexdigest() != entry.sha256:
        result.faults.append(f"{entry.path}: its SHA-256 differs from the checksum in the manifest.")
    if with_records and entry.content in _SCHEMAS and not stored.cut:
        result.faults += islice(_record_faults(entry, stored, result), _MAX_FAULTS_PER_FILE)


def _record_faults(entry: FileEntry, stored: StoredFile, result: VerificationResult) -> Iterator[str]:
    rest = b""
    for block in stored.blocks:
        *lines, rest = (rest[:MAX_BLOCK_SIZE] + block.read()).split(b"\n")
        for number, line in enumerate(lines, block.first_line):
            result.records += 1
            yield from (f"{entry.path}:{number}: {fault}" for fault in _mistakes(_SCHEMAS[entry.content], line))
    if rest:
        yield f"{entry.path}: the last line does not end with a newline."


def _mistakes(schema: str, text: bytes) -> list[str]:
    try:
        return [str(mistake) for mistake in mistakes(schema, msgspec.json.decode(text))]
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        return [f"it is not JSON: {error}."]

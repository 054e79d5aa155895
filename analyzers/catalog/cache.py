"""Caches the parsed rules and compiled literals in the user's cache folder. Nothing in it comes from a bundle.

An entry that is missing, stale or damaged is computed again. A cache that cannot be written only slows the start.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import hyperscan
from platformdirs import user_cache_path

_CHECKSUM_SIZE = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return user_cache_path("kubecase", appauthor=False)


def recall(name: str, key: bytes) -> bytes | None:
    """The data that was last stored under this name, or None if it was stored with another key."""
    try:
        stored = _path(name).read_bytes()
    except (OSError, RuntimeError):  # RuntimeError means that the user has no home folder.
        return None
    data = stored[_CHECKSUM_SIZE:]
    return data if stored[:_CHECKSUM_SIZE] == _checksum(key, data) else None


def keep(name: str, key: bytes, data: bytes) -> None:
    with suppress(OSError, RuntimeError):
        path = _path(name)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.urandom(6).hex()}")
        try:
            unfinished.write_bytes(_checksum(key, data) + data)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def kept_database(name: str, sources: object, compile_it: Callable[[], hyperscan.Database]) -> hyperscan.Database:
    key = repr((vars(hyperscan)["__version__"], sources)).encode()
    if stored := recall(name, key):
        with suppress(hyperscan.error):  # It was compiled for another processor.
            return hyperscan.loadb(stored, hyperscan.HS_MODE_BLOCK)
    database = compile_it()
    keep(name, key, hyperscan.dumpb(database))
    return database


def _checksum(key: bytes, data: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(key + sys.version.encode()).digest() + data).digest()


def _path(name: str) -> Path:
    """Each installation has one file for a name, so the folder does not grow as rules change."""
    place = sys.executable if hasattr(sys, "frozen") else __file__  # the single executable unpacks to a new folder
    installation = hashlib.sha256(os.fsencode(f"{place} {sys.version}")).hexdigest()[:12]
    return cache_folder() / f"{name}-{installation}.bin"

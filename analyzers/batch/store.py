"""Stores a scan's rows on disk, so that the scan can resume and its memory use stays constant."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from analyzers.batch.job import Row
from analyzers.catalog.cache import cache_folder
from bundle.errors import KubecaseError

_APPLICATION_ID = int.from_bytes(b"kcs1")


class Store:
    """A row's `stamp` is a hash of its inputs. Names are stored as JSON, because a file name may not be UTF-8."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def holds(self, name: str, stamp: bytes) -> bool:
        query = "SELECT 1 FROM rows WHERE name = ? AND stamp = ?"
        return self._database.execute(query, (json.dumps(name), stamp)).fetchone() is not None

    def put(self, row: Row, stamp: bytes) -> None:
        """Stores a row. An error may be temporary, so its row gets no stamp and the next scan tries again."""
        values = json.dumps(row["bundle"]), None if row["error"] else stamp, json.dumps(row)
        self._database.execute("INSERT OR REPLACE INTO rows VALUES (?, ?, ?)", values)

    def get(self, name: str) -> Row:
        (text,) = self._database.execute("SELECT row FROM rows WHERE name = ?", (json.dumps(name),)).fetchone()
        row: Row = json.loads(text)
        return row


def default_path(location: str) -> Path:
    return cache_folder() / f"scan-{hashlib.sha256(os.fsencode(location)).hexdigest()[:16]}.sqlite"


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)  # The rows name customers' hosts and workloads.
    except OSError as error:
        raise KubecaseError(f"{path} cannot be written: {error.strerror}. Name another file with --state.") from None
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            _prepare(database)
            yield Store(database)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise KubecaseError(f"Another scan is using {path}. Wait for it, or give this one --state FILE.") from None
        raise KubecaseError(f"{path} cannot keep the scan's results: {error}. Name a new file with --state.") from None


def _prepare(database: sqlite3.Connection) -> None:
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    (owner,) = database.execute("PRAGMA application_id").fetchone()
    if owner != _APPLICATION_ID and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise sqlite3.DatabaseError("it is the database of another program")
    database.executescript(
        f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        PRAGMA cache_size = -256;
        PRAGMA application_id = {_APPLICATION_ID};
        CREATE TABLE IF NOT EXISTS rows (name TEXT PRIMARY KEY, stamp BLOB, row TEXT NOT NULL);
        """
    )

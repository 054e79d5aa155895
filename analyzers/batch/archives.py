"""The location of a scan's bundles: a local folder, or an fsspec URL."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from posixpath import basename, join
from typing import Any
from urllib.parse import quote, unquote

from analyzers.replay.cases import Case, Entry, find_cases, local_folder
from bundle.errors import KubecaseError
from bundle.redact import mask

# The metadata keys that show, on different file systems, that a file has changed.
_VERSION_KEYS = ("size", "mtime", "modify", "LastModified", "last_modified", "Last-Modified", "updated", "ETag", "etag")


def open_archive(location: str) -> "Archive":
    if "://" in location:
        return RemoteArchive(location.rstrip("/"))
    if not Path(location).is_dir():
        raise KubecaseError(
            f"{location} is not a folder. Give a folder of bundles, or use 'kubecase analyze' for a single bundle."
        )
    return LocalArchive(str(Path(location).resolve()))


def needs_extra(purpose: str) -> KubecaseError:
    return KubecaseError(f"{purpose} needs kubecase's optional extra: install it as 'kubecase[scan]'.")


@dataclass(frozen=True)
class LocalArchive:
    location: str

    def cases(self) -> list[Case]:
        return list(find_cases(local_folder(Path(self.location))))

    def version(self, case: Case) -> str:
        """A text that changes whenever the case's files change."""
        files: list[Path] = []
        for path in (Path(self.location, name) for name in case.inputs):
            files += [path, *(Path(folder, name) for folder, _, names in os.walk(path) for name in names)]
        states = ((file, file.stat()) for file in sorted(files) if file.exists())
        return repr([(str(file), state.st_size, state.st_mtime_ns) for file, state in states])

    @contextmanager
    def inputs(self, case: Case) -> Iterator[Path]:
        """A local folder that contains the case's `inputs`."""
        yield Path(self.location)


@dataclass(frozen=True)
class RemoteArchive:
    location: str

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """Each worker makes its own connection, with its own credentials."""
        return RemoteArchive, (self.location,)

    def cases(self) -> list[Case]:
        with self._translating_errors():
            return list(find_cases(self._list))

    def version(self, case: Case) -> str:
        with self._translating_errors():
            details = ((path, self._system.info(self._address(path))) for path in self._files(case))
            return repr([(path, *(str(info.get(key)) for key in _VERSION_KEYS)) for path, info in details])

    @contextmanager
    def inputs(self, case: Case) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="kubecase-") as folder:
            with self._translating_errors():
                for path in self._files(case):
                    Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                    self._system.get_file(self._address(path), str(Path(folder, path)))
            yield Path(folder)

    @cached_property
    def _opened(self) -> tuple[Any, str]:
        try:
            from fsspec.core import url_to_fs
        except ImportError:
            raise needs_extra("Reading from a URL") from None
        system, top = url_to_fs(self.location)
        return system, top.rstrip("/")

    @property
    def _system(self) -> Any:
        return self._opened[0]

    @property
    def _is_web(self) -> bool:
        return self.location.startswith(("http://", "https://"))

    def _address(self, path: str) -> str:
        return f"{self._opened[1]}/{quote(path) if self._is_web else path}"

    def _list(self, folder: str) -> list[Entry]:
        address = self._address(join(folder, ""))
        entries = {}
        for info in self._system.ls(address, detail=True):
            path = info["name"].rstrip("/")
            name = unquote(basename(path)) if self._is_web else basename(path)
            # The server chooses these names, and they become local paths. An index page also links to its sort orders.
            stray = name in ("", ".", "..") or "/" in name or "\\" in name or (self._is_web and "?" in path)
            if not stray and path.strip("/") != address.strip("/"):
                entries[name] = Entry(name, info["type"] == "directory")
        return list(entries.values())

    def _files(self, case: Case) -> Iterator[str]:
        for path in case.inputs:
            yield from self._below(path.removesuffix("/")) if path.endswith("/") else [path]

    def _below(self, folder: str) -> Iterator[str]:
        for name, is_folder in sorted(self._list(folder)):
            yield from self._below(join(folder, name)) if is_folder else [join(folder, name)]

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Each of fsspec's back ends raises the exceptions of its own client."""
        try:
            yield
        except KubecaseError:
            raise
        except Exception as error:
            cause = "it was not found" if isinstance(error, FileNotFoundError) else str(error) or type(error).__name__
            message = f"{self.location} cannot be read: {cause.rstrip('.')}. Check the URL and the credentials."
            raise KubecaseError(mask(message)) from None


Archive = LocalArchive | RemoteArchive

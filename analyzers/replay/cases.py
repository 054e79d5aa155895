"""Finds the bundles and tickets in a local or remote folder."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from posixpath import join
from typing import NamedTuple

RECORDING = "findings.json"

_INPUT = re.compile(r"input(?:\..+)?")
_NEVER_INPUT = re.compile(
    r"\..*|__pycache__|(?:.*\.)?(?:findings|pseudonyms)\.json|.*\.(?:py|toml)|(?i:readme|licen[cs]e)(?:\..*)?"
)
# A folder that holds one of these is an unpacked bundle: ours, Troubleshoot's, must-gather's, sos's, Rancher's,
# support-bundle-kit's, kind's or that of `kubectl cluster-info dump`.
_UNPACKED_BUNDLE_MARKERS = frozenset(
    {
        *("manifest.json", "cluster-resources", "host-collectors", "cluster-scoped-resources", "sos_commands"),
        *("systeminfo", "yamls", "kind-version.txt", "nodes.json"),
    }
)


class Entry(NamedTuple):
    name: str
    is_folder: bool


#: Lists a folder. Its path is relative to the top folder, with `/` between the parts. The top is the empty path.
ListFolder = Callable[[str], Sequence[Entry]]


class Case(NamedTuple):
    """Paths are relative to the top folder, and a folder's path ends in `/`. `inputs` is empty if the input is gone."""

    name: str
    inputs: tuple[str, ...]
    recording: str


def find_cases(list_folder: ListFolder, folder: str = "") -> Iterator[Case]:
    """The cases in a folder and below it, by name. docs/replay.md describes the layouts."""
    entries = sorted(list_folder(folder))
    names = {entry.name for entry in entries}
    usable = [entry for entry in entries if not _NEVER_INPUT.fullmatch(entry.name)]
    inputs = tuple(join(folder, entry.name) + "/" * entry.is_folder for entry in usable if _INPUT.fullmatch(entry.name))
    if folder and names & _UNPACKED_BUNDLE_MARKERS and not inputs:
        yield _standalone_case(folder, is_folder=True)
    elif RECORDING in names or (inputs and folder):
        yield Case(folder or ".", inputs, join(folder, RECORDING))
    # At the top, a stray input.txt must not hide a whole archive.
    elif inputs and len(inputs) == len(usable):
        yield Case(".", inputs, RECORDING)
    # A package of rules keeps its own cases, which need its rules.
    elif not folder or "pyproject.toml" not in names:
        for name, is_folder in usable:
            if is_folder and f"{name}.{RECORDING}" not in names:
                yield from find_cases(list_folder, join(folder, name))
            else:
                yield _standalone_case(join(folder, name), is_folder=is_folder)
        recorded = {name.removesuffix(f".{RECORDING}") for name in names if name.endswith(f".{RECORDING}")}
        yield from (_standalone_case(join(folder, name))._replace(inputs=()) for name in sorted(recorded - names))


def _standalone_case(path: str, *, is_folder: bool = False) -> Case:
    return Case(path, (path + "/" * is_folder,), f"{path}.{RECORDING}")


def local_folder(top: Path) -> ListFolder:
    """A `ListFolder` for the local disk. It follows links, except to a parent folder, and skips pipes and devices."""

    def list_folder(folder: str) -> list[Entry]:
        above = {(top / path).resolve() for path in (Path(folder), *Path(folder).parents)}
        with os.scandir(top / folder) as entries:
            return [
                Entry(entry.name, entry.is_dir())
                for entry in entries
                if (Path(entry).resolve() not in above if entry.is_dir() else entry.is_file() or entry.is_symlink())
            ]

    return list_folder


def cases_at(path: Path) -> tuple[Path, list[Case]]:
    """The top folder and the cases in it. If `path` is a file or an unpacked bundle, it is the only case."""
    if path.is_dir():
        names = {entry.name for entry in path.iterdir()}
        if names & _UNPACKED_BUNDLE_MARKERS or Path(f"{path.resolve()}.{RECORDING}").exists():
            return path.resolve().parent, [_standalone_case(path.resolve().name, is_folder=True)]
        return path, list(find_cases(local_folder(path)))
    if _INPUT.fullmatch(path.name) and not Path(f"{path}.{RECORDING}").exists():
        inputs = (entry.name for entry in path.parent.iterdir() if not _NEVER_INPUT.fullmatch(entry.name))
        return path.parent, [Case(path.name, tuple(sorted(filter(_INPUT.fullmatch, inputs))), RECORDING)]
    return path.parent, [_standalone_case(path.name)]

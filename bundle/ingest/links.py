"""Follows links by name, among the files of the input. Nothing outside the input is ever opened."""

import posixpath
from dataclasses import replace

from bundle.ingest.files import File
from bundle.model import Gap

_LONGEST_CHAIN = 8


def follow_links(files: dict[str, File]) -> None:
    """Replaces each link to a file with that file's content, and removes each link to a folder.

    A link whose target is not in the input keeps its `link`.
    """
    links = [name for name, file in files.items() if file.link]
    if not links:
        return
    known = {_normalized(name): file for name, file in files.items()}
    folders = {".", *map(posixpath.dirname, known)}
    for folder in list(folders):
        while folder and (folder := posixpath.dirname(folder)) not in folders:
            folders.add(folder)
    folders |= {folder.removesuffix("!") for folder in folders}
    for name in links:
        key, file = _normalized(name), files[name]
        for _ in range(_LONGEST_CHAIN):
            key = next(
                (place for place in _possible_targets(key, file.link) if place in known or place in folders), "\0"
            )
            file = known.get(key, file)
            if key not in known or not file.link:
                break
        if not file.link:
            files[name] = replace(file, path=files[name].path)
        elif key in folders:
            del files[name]


def links_gap(links: list[File]) -> Gap:
    first = links[0]
    others = f" The input has {len(links)} such links." if len(links) > 1 else ""
    message = f"{first.path} is a link to {first.link}, which is outside the input.{others}"
    return Gap(first.path, "unreadable", message, "Give the files that the links point to, or pack them with tar -h.")


def _normalized(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/")


def _possible_targets(link: str, target: str) -> list[str]:
    """The possible paths of a link's target.

    A copy of /var/log/pods/x can be in any folder above the link, with or without /var.
    """
    if not target.startswith("/"):
        return [_normalized(posixpath.join(posixpath.dirname(link), target))]
    folders, parts = link.split("/")[:-1], _normalized(target).split("/")
    return [
        "/".join(folders[:depth] + parts[start:])
        for start in range(max(len(parts) - 1, 1))
        for depth in range(len(folders), -1, -1)
    ]

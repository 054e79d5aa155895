"""Finds the parts of an archive that was split by `split`, `zip -s` or 7-Zip."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bundle.ingest.encodings import SAMPLE_SIZE, is_binary

#: A file name that clearly marks a part of a split archive.
PART_NAME = re.compile(r"\.(?:(?:tar|t?gz|t?xz|t?bz2?|t?zst|zip)[._-]?(?:part[._-]?)?(?:\d{1,4}|a[a-z])|z\d\d)$", re.I)
SEND_ALL_PARTS = "Give all parts of the archive together, or the folder that contains them."
_NUMBERED = re.compile(r"(.*?)(\d{1,4}|[a-z]{2})")
_ZIP_PART = re.compile(r"(.*\.)z(\d{2,3})", re.IGNORECASE)


class Split(NamedTuple):
    """`parts` are in order, up to the first missing part. `after_missing` are the parts after the missing part."""

    parts: list[Path]
    after_missing: list[Path]


def split_archives(files: Iterable[Path], is_archive: Callable[[bytes], bool]) -> Iterator[Split]:
    """Finds series of numbered files in which the first file starts an archive and the second file does not."""
    paths = {str(path): path for path in files}
    series: dict[str, list[tuple[int, Path]]] = {}
    for name, path in paths.items():
        if found := _ZIP_PART.fullmatch(name) or _NUMBERED.fullmatch(name):
            series.setdefault(found[1] + "zip" * (found.re is _ZIP_PART), []).append((_number(found[2]), path))
    for name, numbered in series.items():
        numbered.sort()
        if name.endswith(".zip") and name in paths:
            numbered.append((numbered[-1][0] + 1, paths[name]))
        parts = [path for _, path in numbered]
        if len(parts) > 1 and numbered[0][0] <= 1 and _belong_together(parts, is_archive):
            first_missing = next(
                (at for at, (a, b) in enumerate(pairwise(numbered), 1) if b[0] != a[0] + 1), len(parts)
            )
            yield Split(parts[:first_missing], parts[first_missing:])


def _number(suffix: str) -> int:
    return int(suffix) if suffix.isdigit() else 26 * (ord(suffix[0]) - ord("a")) + ord(suffix[1]) - ord("a")


def _belong_together(parts: list[Path], is_archive: Callable[[bytes], bool]) -> bool:
    try:
        if not is_archive(first := _read_sample(parts[0])):
            return False
        sizes, second = [path.stat().st_size for path in parts], _read_sample(parts[1])
    except OSError:
        return False
    if b"ustar" in first[257:262]:
        # A plain tar may be split anywhere, even before a header or inside a text. A complete tar ends in zeros.
        return sizes[0] >= sizes[1] and any(_read_sample(parts[0], sizes[0] - 1024))
    named = bool(PART_NAME.search(parts[0].name))
    return not is_archive(second) and (named or (is_binary(second) and sizes[0] >= sizes[1]))


def _read_sample(path: Path, offset: int = 0) -> bytes:
    with path.open("rb") as file:
        file.seek(max(offset, 0))
        return file.read(SAMPLE_SIZE)

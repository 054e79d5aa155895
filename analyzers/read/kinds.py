"""Names the kind of an error by its words."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from analyzers.catalog.error_kinds import KINDS, OTHER, ErrorKind, phrases_of
from analyzers.catalog.patterns import shape_of

_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]])*\]|\{[\d,]+\}|.")
_compiled = cache(re.compile)


@lru_cache(maxsize=4096)
def kind_of(text: str) -> tuple[ErrorKind, int]:
    """The most detailed kind that the text names, and the index of its words. In a tie, the last one wins."""
    lower = text.lower()
    best, rank, start = OTHER, (-1, 0), 0
    for needed, pattern, kind in _wordings_of_shape(shape_of(lower.encode(errors="replace"))):
        if kind.detail < rank[0]:
            break
        for found in _compiled(pattern).finditer(lower) if needed in lower else ():
            if (kind.detail, found.end()) > rank:
                best, rank, start = kind, (kind.detail, found.end()), found.start()
    return best, start


@lru_cache(maxsize=1024)
def _wordings_of_shape(shape: bytes) -> list[tuple[str, str, ErrorKind]]:
    """The wordings that a text of this shape may hold. Many errors differ only in their numbers and ids."""
    text = shape.decode()
    return [wording for needed, wording in _wordings_by_shape() if needed in text]


@cache
def _wordings_by_shape() -> list[tuple[str, tuple[str, str, ErrorKind]]]:
    return [(shape_of(wording[0].encode()).decode(), wording) for wording in _wordings()]


def _wordings() -> list[tuple[str, str, ErrorKind]]:
    """Each wording of each kind, with plain text that it needs. A regex is compiled only if that text occurs."""
    found = []
    for kind in sorted(KINDS, key=lambda kind: -kind.detail):
        found += [(phrase.lower(), re.escape(phrase.lower()), kind) for phrase in phrases_of(kind)]
        found += [(needed, pattern, kind) for needed, pattern in _alternatives(kind.pattern) if pattern]
    return found


def _alternatives(pattern: str) -> Iterator[tuple[str, str]]:
    """The pattern's outermost alternatives, each with its longest run of plain text outside groups."""
    depth, source, runs = 0, "", [""]
    for token in (*_TOKEN.findall(pattern), "|"):
        if token == "|" and not depth:
            yield max(runs, key=len), source
            source, runs = "", [""]
            continue
        source += token
        depth += (token == "(") - (token == ")")
        if not depth and (token.isalnum() or token in " :-_=/,'"):
            runs[-1] += token
        else:
            optional = token in ("?", "*") or token.startswith("{")
            runs[-1:] = [runs[-1][:-1] if optional else runs[-1], ""]

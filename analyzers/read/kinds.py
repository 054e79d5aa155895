"""Names the kind of an error by its words."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from analyzers.catalog.error_kinds import KINDS, OTHER, ErrorKind, phrases_of

_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]])*\]|\{[\d,]+\}|.")
_compiled = cache(re.compile)


@lru_cache(maxsize=4096)
def kind_of(text: str) -> tuple[ErrorKind, int]:
    """The kind that tells most, and of equals the one that ends last, with the place at which its words begin."""
    lower = text.lower()
    best, rank, start = OTHER, (-1, 0), 0
    for _, pattern, kind in [wording for wording in _wordings() if wording[0] in lower]:
        if kind.detail < rank[0]:
            break
        for found in _compiled(pattern).finditer(lower):
            if (kind.detail, found.end()) > rank:
                best, rank, start = kind, (kind.detail, found.end()), found.start()
    return best, start


@cache
def _wordings() -> list[tuple[str, str, ErrorKind]]:
    """Each way to say a kind, behind plain text that it needs. Most are then neither compiled nor run."""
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

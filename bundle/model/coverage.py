"""Records which parts of a cluster a bundle contains completely, and which parts are missing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Listing:
    """A kind was listed. Only a `complete` listing with no selector proves that an object is absent.

    `namespace` is None for the whole cluster, and empty for pasted text that does not name its namespace.
    """

    group: str
    kind: str
    namespace: str | None = None
    selector: str = ""
    complete: bool = True


@dataclass(frozen=True, slots=True)
class Gap:
    """Something that could not be collected or read, and how to get it."""

    source: str
    code: str
    message: str
    remedy: str = ""


#: The codes of gaps that mean part of the upload itself was lost. Reports show these first.
DAMAGE_CODES = frozenset({"truncated", "corrupt"})


@dataclass(frozen=True, slots=True)
class Passage:
    """A range of pasted lines, and the type that was detected: `pod table`, `journal`, `prose`, `unrecognized`."""

    path: str
    first_line: int
    last_line: int
    kind: str


@dataclass(frozen=True, slots=True)
class Collection:
    """How a kubecase bundle was made, according to its manifest. `redactions` counts masked values by type."""

    format_version: int
    tool_version: str
    partial: bool
    pseudonymized: bool
    scope: Mapping[str, Any]
    redactions: Mapping[str, int]

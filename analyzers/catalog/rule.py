"""A rule: its data from TOML and, for a check, its function."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec

from analyzers.catalog.hit import Confidence, Hit, Severity
from bundle.model import Bundle, Fact, Object

CheckFunction = TypeVar("CheckFunction", bound=Callable[..., Iterable[Hit]])
_DETECTOR_AREAS = frozenset({"errors", "condition", "dependency", "change", "peers", "reachability", "unrecognized"})


@dataclass(frozen=True)
class Complete:
    kind: type[Object] | str


Need = type[Object] | type[Fact] | str | Complete


def complete(kind: type[Object] | str) -> Complete:
    """For a check's `needs`: the input must list this kind completely in at least one namespace."""
    return Complete(kind)


class Check(msgspec.Struct, frozen=True):
    rule: str
    needs: Sequence[Need]
    function: Callable[..., Iterable[Hit]]

    def lacks(self, bundle: Bundle) -> str | None:
        """The reason why the check cannot run on this bundle, or None if it can run."""
        return next(filter(None, (_missing_input(need, bundle) for need in self.needs)), None)


def check(rule: str, *, needs: Sequence[Need] = ()) -> Callable[[CheckFunction], CheckFunction]:
    """Makes a function the logic of the rule with this id, whose texts are in a TOML file in the same folder.

    The function takes the Bundle and, if the rule has patterns, their matches; it yields hits.
    """

    def mark(function: CheckFunction) -> CheckFunction:
        marked: Any = function
        marked.kubecase_check = Check(rule, needs, function)
        return function

    return mark


def _missing_input(need: Need, bundle: Bundle) -> str | None:
    if isinstance(need, type) and issubclass(need, Fact):
        return None if bundle.facts(need) else f"the input has no {need.__name__.lower()} facts from a host"
    kind = need.kind if isinstance(need, Complete) else need
    names = (kind,) if isinstance(kind, str) else kind.KINDS
    if any(bundle.listed_anywhere(name) for name in names):
        return None
    if isinstance(need, Complete):
        return f"the input has no complete list of {names[0]} objects"
    return None if any(bundle.holds(name) for name in names) else f"the input has no {names[0]} objects"


class Rule(msgspec.Struct, frozen=True, kw_only=True):
    """docs/writing-rules.md explains each key."""

    id: str
    title: str
    explanation: str
    remedy: str = ""
    risk: str = ""
    confirm: str = ""
    next_evidence: tuple[str, ...] = ()
    reference: str = ""
    aliases: tuple[str, ...] = ()
    severity: Severity = "warning"
    confidence: Confidence = "likely"
    role: Literal["cause", "noise"] = "cause"
    generic: bool = False
    priority: int = 0
    refines: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    recovered: tuple[str, ...] = ()
    lasting: bool = False
    sources: tuple[Literal["container", "node", "event", "status"], ...] = ()
    program: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    group_by: tuple[str, ...] = ("subject",)
    shows: tuple[str, ...] = ()
    causes: tuple[tuple[str, str], ...] = ()
    must_match: tuple[str, ...] = ()
    must_not_match: tuple[str, ...] = ()
    #: Where the rule is written, as `file:line`.
    place: str = ""

    @property
    def known(self) -> bool:
        """Whether the rule explains its error. Rules under `unrecognized/` only quote lines."""
        return not self.id.startswith("unrecognized/")

    @property
    def detector(self) -> bool:
        """Whether a built-in detector, which works for any product, finds this fault."""
        return self.id.partition("/")[0] in _DETECTOR_AREAS

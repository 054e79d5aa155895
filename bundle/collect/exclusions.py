"""What the customer chose to leave out of a collection."""

from collections.abc import Iterator
from dataclasses import dataclass

from bundle.collect.failure import Failure
from bundle.model.kinds import Resource, find_kind

EXCLUDED = "excluded"


@dataclass(frozen=True)
class Exclusions:
    namespaces: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    """The names of kinds, in any form that kubectl accepts."""
    logs: bool = False

    def covers(self, resource: Resource) -> bool:
        return any(matches_kind(name, resource) for name in self.kinds)

    def gaps(self) -> Iterator[tuple[str, Failure]]:
        """The bundle records each choice, so that its reader knows what is missing and why."""
        for name in self.namespaces:
            yield f"namespace {name}", _gap("Its objects and pod logs were left out", "--exclude-namespace")
        for name in self.kinds:
            yield name, _gap("Objects of this kind were left out", "--exclude-kind")
        if self.logs:
            yield "logs", _gap("Pod logs, journals and log files were left out", "--no-logs")


def matches_kind(name: str, resource: Resource) -> bool:
    if (built_in := find_kind(name)) and built_in.full_name == resource.full_name:
        return True
    word, _, group = name.lower().partition(".")
    words = (resource.plural, resource.kind.lower(), *resource.short_names)
    return word in words and group in ("", resource.group, f"{resource.version}.{resource.group}")


def _gap(what: str, flag: str) -> Failure:
    return Failure(EXCLUDED, f"{what}, because {flag} was given.", f"If they are needed, collect again without {flag}.")

"""Reads a spec: a vendor's YAML file that lists more things to collect."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from bundle.archive.encryption import check_public_key
from bundle.collect.node.never_copy import never_copied_in
from bundle.errors import KubecaseError
from bundle.schemas import Mistake, mistakes

if TYPE_CHECKING:
    import yaml

_MAX_SIZE = 1 << 20


class Item(msgspec.Struct, frozen=True, kw_only=True):
    node: str = ""
    """Empty means every node."""
    reason: str = ""


class Named(Item, frozen=True):
    """A namespace or a unit."""

    name: str


class File(Item, frozen=True):
    path: str


class Command(Item, frozen=True):
    name: str
    run: str


class Probe(Item, frozen=True):
    resolve: str = ""
    connect: str = ""

    @property
    def action(self) -> str:
        return "resolve" if self.resolve else "connect"

    @property
    def target(self) -> str:
        return self.resolve or self.connect

    def __str__(self) -> str:
        return f"resolve {self.resolve}" if self.resolve else f"connect to {self.connect}"


class Spec(msgspec.Struct, frozen=True):
    reason: str = ""
    since: str = ""
    namespaces: tuple[Named, ...] = ()
    units: tuple[Named, ...] = ()
    files: tuple[File, ...] = ()
    commands: tuple[Command, ...] = ()
    probes: tuple[Probe, ...] = ()
    redact: tuple[str, ...] = ()
    encrypt_to: tuple[str, ...] = ()

    @property
    def namespace_names(self) -> list[str]:
        return [each.name for each in self.namespaces]

    @property
    def node_items(self) -> tuple[Item, ...]:
        return (*self.units, *self.files, *self.commands, *self.probes)

    def on(self, node: str) -> "Spec":
        """Returns the spec without the items that are meant for other nodes."""
        kept = {
            key: tuple(item for item in getattr(self, key) if item.node in ("", node))
            for key in ("units", "files", "commands", "probes")
        }
        return msgspec.structs.replace(self, **kept)


def read_spec(path: Path) -> Spec:
    import yaml

    with path.open("rb") as file:
        text = file.read(_MAX_SIZE + 1)
    if len(text) > _MAX_SIZE:
        raise KubecaseError(f"{path} is too large for a collection spec. Give --spec the vendor's YAML file.")
    try:
        for token in yaml.scan(text, yaml.SafeLoader):
            if isinstance(token, yaml.AliasToken):  # a few aliases can stand for gigabytes
                raise KubecaseError(
                    f"{path}:{token.start_mark.line + 1}: a spec cannot use YAML aliases. Write the value in full."
                )
        root, document = yaml.compose(text, yaml.SafeLoader), yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it cannot be read as text"
        raise KubecaseError(f"{path}:{mark.line + 1 if mark else 1}: not valid YAML: {problem}.") from error
    if root is None:
        return Spec()
    if mistake := next(iter(mistakes("spec", document) or _other_mistakes(_spec_of(document))), None):
        raise KubecaseError(f"{path}:{_line(root, mistake.place)}: {mistake.message}")
    return _spec_of(document)


def _spec_of(document: dict[str, Any]) -> Spec:
    long_forms = {
        key: [{field: item} if isinstance(item, str) else item for item in document.get(key, ())]
        for key, field in (("namespaces", "name"), ("units", "name"), ("files", "path"))
    }
    return msgspec.convert(document | long_forms, Spec)


def _other_mistakes(spec: Spec) -> Iterable[Mistake]:
    from bundle.redact import Redactor

    checks: dict[str, Callable[[str], object]] = {
        "redact": lambda pattern: Redactor(extra_patterns=[pattern]),
        "encrypt_to": check_public_key,
    }
    for key, check in checks.items():
        for index, value in enumerate(getattr(spec, key)):
            try:
                check(value)
            except KubecaseError as error:
                yield Mistake((key, index), str(error))
    for index, probe in enumerate(spec.probes):
        if bool(probe.resolve) == bool(probe.connect):
            yield Mistake(("probes", index), "a probe needs either 'resolve' or 'connect'.")
        elif probe.connect and int(probe.connect.rpartition(":")[2]) > 65535:
            yield Mistake(("probes", index, "connect"), "a port is at most 65535.")
    for index, command in enumerate(spec.commands):
        if secret := never_copied_in(command.run):
            yield Mistake(("commands", index, "run"), f"this command names {secret}, which is never copied. Remove it.")
        if any(earlier.name == command.name for earlier in spec.commands[:index] if _share_a_node(earlier, command)):
            yield Mistake(("commands", index, "name"), f"two commands are named '{command.name}'. Rename one.")


def _share_a_node(one: Item, other: Item) -> bool:
    return one.node == other.node or not one.node or not other.node


def _line(node: "yaml.Node", place: tuple[str | int, ...]) -> int:
    import yaml

    line = node.start_mark.line
    for step in place:
        if isinstance(node, yaml.MappingNode):
            key, node = next((pair for pair in reversed(node.value) if pair[0].value == str(step)), (node, node))
            line = key.start_mark.line
        elif isinstance(node, yaml.SequenceNode):
            node = node.value[int(step)]
            line = node.start_mark.line
    return int(line) + 1

"""Reads TOML files of rules."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from analyzers.catalog.cache import keep, recall
from analyzers.catalog.literals import Literals, required_literals
from analyzers.catalog.rule import Rule
from analyzers.catalog.vocabulary import CONDITIONS, EFFECTS_OF_ANY_ERROR, RELATIONS

_ID = re.compile(r"[a-z0-9-]+/[a-z0-9-]+")
_TABLE = re.compile(r"^\[\[rule\]\]", re.MULTILINE)
_KEYS = set(Rule.__struct_fields__) - {"place"}
# The result of parsing a rule file also depends on these modules, so they are part of the cache key.
_PARSER_MODULES = ("rulefile", "rule", "hit", "vocabulary", "literals", "rarity")


@dataclass(frozen=True)
class NotRun:
    """A rule, or a file of rules, that did not run."""

    rule: str
    reason: str
    #: True if the rule has an error. False if the input lacks what the rule needs.
    broken: bool = False


@dataclass
class RuleFile:
    rules: list[Rule] = field(default_factory=list)
    #: Each pattern's required literals.
    literals: dict[str, Literals] = field(default_factory=dict)
    broken: list[NotRun] = field(default_factory=list)


class RuleFileCache:
    """Parses only the rule files that have changed since the last `save`."""

    def __init__(self) -> None:
        self._key = b"".join(_content(Path(__file__).with_name(f"{name}.py")) for name in _PARSER_MODULES)
        stored = recall("rules", self._key)
        self._known = msgspec.msgpack.decode(stored, type=dict[str, RuleFile]) if stored else {}
        self._used: dict[str, RuleFile] = {}

    def read(self, path: Path) -> RuleFile:
        digest = hashlib.sha256(bytes(path) + _content(path)).hexdigest()
        file = self._known.get(digest) or read_rule_file(path)
        if not file.broken:
            self._used[digest] = file
        return file

    def save(self) -> None:
        if self._used.keys() != self._known.keys():
            with suppress(UnicodeEncodeError):  # A path that is not UTF-8.
                keep("rules", self._key, msgspec.msgpack.encode(self._used))


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def read_rule_file(path: Path) -> RuleFile:
    """Parses a rule file. A broken rule is reported with its line, and the file's other rules still load."""
    import tomllib

    result = RuleFile()
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = tomllib.loads(text)
        tables = msgspec.convert(document.pop("rule", []), list[dict[str, Any]])
        if document:
            raise ValueError(f"unknown table {next(iter(document))!r}; each rule starts with [[rule]]")
    except (OSError, ValueError) as error:
        line = re.search(r"at line (\d+)", str(error))
        result.broken.append(NotRun(path.name, f"{path}:{line[1] if line else 1}: {error}", broken=True))
        return result
    lines = [text.count("\n", 0, found.start()) + 1 for found in _TABLE.finditer(text)]
    for number, table in enumerate(tables):
        place = f"{path}:{lines[number] if number < len(lines) else 1}"
        try:
            rule = _parse_rule(table, place)
            result.literals |= {pattern: required_literals(pattern) for pattern in rule.patterns + rule.recovered}
            result.rules.append(rule)
        except ValueError as error:
            result.broken.append(NotRun(str(table.get("id", path.name)), f"{place}: {error}", broken=True))
    return result


def _parse_rule(table: dict[str, Any], place: str) -> Rule:
    if unknown := table.keys() - _KEYS:
        raise ValueError(f"unknown key {min(unknown)!r}")
    causes = msgspec.convert(table.get("causes", {}), dict[str, str | list[str]])
    steps = [
        (effect, relation)
        for effect, relations in causes.items()
        for relation in ([relations] if isinstance(relations, str) else relations)
    ]
    program = table.get("program", [])
    programs = [program] if isinstance(program, str) else program
    rule = msgspec.convert(table | {"causes": steps, "program": programs, "place": place}, Rule)
    if not _ID.fullmatch(rule.id):
        raise ValueError(f"the id {rule.id!r} is not of the form area/name, in lower case")
    if unknown := {*rule.shows, *causes} - CONDITIONS.keys():
        raise ValueError(f"unknown condition {min(unknown)!r}")
    if unknown := {relation for _, relation in steps} - RELATIONS.keys():
        raise ValueError(f"unknown relation {min(unknown)!r}")
    if bad := [subject for subject in rule.subjects if subject.count("/") not in (1, 2)]:
        raise ValueError(f"the subject {bad[0]!r} is not of the form Kind/name or Kind/namespace/name")
    if rule.id.startswith("errors/"):
        return msgspec.structs.replace(rule, causes=EFFECTS_OF_ANY_ERROR)
    return msgspec.structs.replace(rule, severity="info") if rule.role == "noise" else rule

"""Finds and loads rules. Built-in rules, installed packages and folders all load in the same way."""

import copy
import hashlib
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType

from analyzers.catalog.literals import Literals, required_literals
from analyzers.catalog.notices import NOTICES
from analyzers.catalog.patterns import PatternSet
from analyzers.catalog.plugins import rule_packages
from analyzers.catalog.rule import Check, Rule
from analyzers.catalog.rulefile import NotRun, RuleFile, RuleFileCache, read_rule_file
from bundle.errors import KubecaseError

_BUILT_IN = "analyzers.rules"


class RuleSet:
    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self.rules: dict[str, Rule] = {}
        self.checks: dict[str, Check] = {}
        self.broken: list[NotRun] = []
        self._literals: dict[str, Literals] = {}
        self._files: dict[Path, None] = {}
        installed = RuleFileCache()
        for package in dict.fromkeys((_BUILT_IN, *rule_packages())):
            self._add_package(package, installed.read)
        installed.save()
        for folder in folders:
            self._add_package(_register_as_package(folder), read_rule_file)
        self._drop_incomplete()

    @cached_property
    def patterns(self) -> PatternSet:
        notices = {text: required_literals(text) for rule in NOTICES for text in rule.recovered}
        return PatternSet([*self.rules.values(), *NOTICES], self._literals | notices)

    def without(self, rule_id: str) -> "RuleSet":
        """A copy with one rule switched off, to test whether the detectors find that rule's fault without it."""
        reduced = copy.copy(self)
        reduced.rules = {key: rule for key, rule in self.rules.items() if key != rule_id}
        reduced.patterns = self.patterns.without(rule_id)
        return reduced

    @cached_property
    def fingerprint(self) -> str:
        """A hash that changes whenever a rule changes."""
        return hashlib.sha256(b"\0".join(path.read_bytes() for path in self._files)).hexdigest()

    def find(self, rule_id: str) -> Rule | None:
        """The rule that has this id, or that lists this id among its `aliases`."""
        return self.rules.get(rule_id) or next((rule for rule in self.rules.values() if rule_id in rule.aliases), None)

    def _add_package(self, package: str, read: Callable[[Path], RuleFile]) -> None:
        module = self._import(package, None)
        for folder in map(Path, getattr(module, "__path__", ())):
            for path in _rule_files(folder):
                if path in self._files:
                    continue
                self._files[path] = None
                if path.suffix == ".toml":
                    self._add_texts(read(path))
                elif path.stem != "__init__":
                    self._add_checks(".".join((package, *path.parts[len(folder.parts) : -1], path.stem)), path)

    def _add_texts(self, file: RuleFile) -> None:
        self.broken += file.broken
        self._literals |= file.literals
        for rule in file.rules:
            if (first := self.rules.setdefault(rule.id, rule)) is not rule:
                self.broken.append(NotRun(rule.id, f"{rule.place}: the id is taken by {first.place}", broken=True))

    def _add_checks(self, name: str, path: Path) -> None:
        module = self._import(name, path)
        for value in vars(module).values() if module else ():
            if isinstance(found := getattr(value, "kubecase_check", None), Check):
                self.checks.setdefault(found.rule, found)

    def _import(self, name: str, path: Path | None) -> ModuleType | None:
        try:
            return importlib.import_module(name)
        except Exception as error:
            self.broken.append(NotRun(path.name if path else name, describe_failure(error, path), broken=True))
            return None

    def _drop_incomplete(self) -> None:
        reported = {item.rule for item in self.broken}
        for rule_id in sorted(self.checks.keys() - self.rules.keys()):
            code = self.checks.pop(rule_id).function.__code__
            if rule_id not in reported:
                reason = f"{code.co_filename}:{code.co_firstlineno}: no TOML file has a [[rule]] with this id"
                self.broken.append(NotRun(rule_id, reason, broken=True))
        for rule in list(self.rules.values()):
            if not rule.detector and not rule.patterns and rule.id not in self.checks:
                del self.rules[rule.id]
                self.broken.append(
                    NotRun(rule.id, f"{rule.place}: the rule has neither patterns nor a check", broken=True)
                )


def describe_failure(error: Exception, path: Path | None) -> str:
    """Formats an exception as one line, with the last line of `path` in its traceback."""
    import traceback

    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == path]
    line = error.lineno if isinstance(error, SyntaxError) else frames[-1].lineno if frames else 1
    return f"{f'{path}:{line}: ' if path else ''}{type(error).__name__}: {error}"


def load_rules(folders: Iterable[str | os.PathLike[str]] = ()) -> RuleSet:
    """The built-in and installed rules, and those in `folders`. Each set is loaded and compiled once in a process."""
    return _load(tuple(Path(folder).resolve() for folder in folders))


@cache
def _load(folders: tuple[Path, ...]) -> RuleSet:
    return RuleSet(folders)


def _rule_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name.startswith((".", "__pycache__", "test_")) or path.name in (
            "pyproject.toml",
            "conftest.py",
            "setup.py",
        ):
            continue
        if path.is_dir():
            yield from _rule_files(path)
        elif path.suffix in (".toml", ".py"):
            yield path


def _register_as_package(folder: Path) -> str:
    """Registers a folder as a package, so that its checks can import each other. Returns the package's name."""
    if not folder.is_dir():
        raise KubecaseError(f"{folder} is not a folder; --rules takes a folder of .toml and .py files")
    name = f"kubecase_rules_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
    module = sys.modules.setdefault(name, ModuleType(name))
    module.__path__ = [str(folder)]
    return name

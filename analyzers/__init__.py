"""Analyzes a bundle. docs/api.md describes this interface."""

import os
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

_Folder = str | os.PathLike[str]
_MODULES = {
    "Analysis": "findings.analysis",
    "Finding": "findings.analysis",
    "Hit": "catalog.hit",
    "Match": "catalog.hit",
    "check": "catalog.rule",
    "complete": "catalog.rule",
}

if TYPE_CHECKING:
    from analyzers.catalog.hit import Hit, Match
    from analyzers.catalog.rule import check, complete
    from analyzers.findings.analysis import Analysis, Finding
    from bundle.model import Bundle
else:
    # Every pytest run on the machine imports our plugin, and with it this file, so the engine loads only on demand.
    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"analyzers.{_MODULES[name]}"), name)

    def __dir__():
        return __all__


__all__ = ["Analysis", "Finding", "Hit", "Match", "analyze", "check", "complete"]


def analyze(bundle: "Bundle", *, rules: _Folder | Iterable[_Folder] = ()) -> "Analysis":
    """Runs the built-in and installed rules, and those in the folder or folders `rules`."""
    from analyzers.catalog.ruleset import load_rules
    from analyzers.pipeline import run_rules
    from bundle.redact import Numbering

    return Numbering()(run_rules(bundle, load_rules([rules] if isinstance(rules, str | os.PathLike) else rules)))

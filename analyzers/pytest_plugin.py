"""The pytest plugin. Every test run loads it wherever kubecase is installed, so it imports nothing until it is used."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from analyzers import Analysis
    from bundle import Bundle


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("kubecase_cases", "Folders of archived cases; each case is replayed as a test.", type="paths")
    parser.addini("kubecase_rules", "Folders of rules to load besides the built-in and installed ones.", type="paths")
    parser.getgroup("kubecase").addoption(
        "--kubecase-update", action="store_true", help="Record the findings of the cases in kubecase_cases."
    )


def pytest_sessionstart(session: pytest.Session) -> None:
    for setting in ("kubecase_cases", "kubecase_rules"):
        for folder in session.config.getini(setting):
            if not folder.is_dir():
                raise pytest.UsageError(f"{setting} names {folder}, which is not a folder.")


# Optional, since pytest before version 8 would refuse to start over a hook that it does not know.
@pytest.hookimpl(optionalhook=True)
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not any(path.samefile(folder) for folder in parent.config.getini("kubecase_cases")):
        return None
    from analyzers.replay.pytest_items import Cases

    return Cases.from_parent(parent, path=path)


@pytest.fixture
def kubecase_analyze(request: pytest.FixtureRequest) -> Callable[[Bundle | str | os.PathLike[str]], Analysis]:
    """Analyzes a Bundle, or the input at a path relative to the test's folder, with `kubecase_rules`.

    A broken rule fails the test.
    """
    from analyzers import analyze
    from analyzers.replay.run import broken_rules
    from bundle import Bundle, open_bundle

    def run(source: Bundle | str | os.PathLike[str]) -> Analysis:
        bundle = source if isinstance(source, Bundle) else open_bundle(request.path.parent / source)
        analysis = analyze(bundle, rules=request.config.getini("kubecase_rules"))
        if broken := broken_rules(analysis):
            pytest.fail("\n".join(broken), pytrace=False)
        return analysis

    return run

"""Archived cases as pytest's items."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from analyzers.catalog.ruleset import load_rules
from analyzers.replay.cases import Case, cases_at
from analyzers.replay.run import replay
from bundle.terminal import printable


class Cases(pytest.Directory):
    def collect(self) -> Iterator[pytest.Item]:
        top, cases = cases_at(self.path)
        if not cases:
            raise self.CollectError(f"kubecase_cases names {self.path}, which holds no cases.")
        for case in cases:
            yield Replay.from_parent(self, name=printable(case.name), top=top, case=case)


class Replay(pytest.Item):
    def __init__(self, *, top: Path, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self._top, self._case = top, case

    def runtest(self) -> None:
        rules = load_rules(self.config.getini("kubecase_rules"))
        outcome = replay(self._top, self._case, rules, update=self.config.getoption("kubecase_update"))
        if not outcome.passed:
            advice = (
                [] if outcome.verdict == "error" else ["If the current findings are right, run with --kubecase-update."]
            )
            pytest.fail(printable("\n".join((outcome.verdict, *outcome.details, *advice))), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"case {self.name}"

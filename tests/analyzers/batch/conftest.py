import json
import os

import pytest

from bundle.archive.saving import save_bundle
from tests.analyzers.toy_rules import RULES, Mill, write_rules

# A check that does to its own process what the ticket's text says. It also counts compilations in each process.
TRIPWIRE = """
import os, signal, time
from pathlib import Path

from analyzers import check
from analyzers.catalog.patterns import PatternSet

NOTES = Path(__file__).parents[1]
compile_patterns = PatternSet.__init__


def note(name):
    with (NOTES / name).open("a") as file:
        file.write(f"{os.getpid()}\\n")


def counted(*arguments):
    note("compiled")
    compile_patterns(*arguments)


if os.environ["TEST_PROCESS"] != str(os.getpid()):
    PatternSet.__init__ = counted


@check("toy/needy", needs=["Loom.example.com"])
def needy(bundle):
    return ()


@check("toy/tripwire")
def tripwire(bundle, matches):
    note("analyzed")
    for match in matches:
        if match.captures["order"] == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if (NOTES / "hold").exists():
            note("held")
            while (NOTES / "hold").exists():
                time.sleep(0.05)
    return ()
"""
TRIPWIRE_TEXTS = """
[[rule]]
id = "toy/tripwire"
aliases = ["toy/snare"]
patterns = ['tripwire: (?P<order>crash|hold)']
title = "Never found"
explanation = "It only acts."

[[rule]]
id = "toy/needy"
title = "Never run"
explanation = "No bundle has its input."
"""


@pytest.fixture
def rules(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TEST_PROCESS", str(os.getpid()))
    return write_rules(tmp_path / "rules", RULES + TRIPWIRE_TEXTS, TRIPWIRE)


@pytest.fixture
def notes(tmp_path):
    """The ids of the processes that noted something, once for each time."""
    return lambda name: list(map(int, (tmp_path / name).read_text().split())) if (tmp_path / name).exists() else []


@pytest.fixture
def archive(tmp_path):
    """Nine cases: four jammed, two cracked, two well and one unreadable."""
    top = tmp_path / "archive"
    (top / "2030/c 1/input/logs").mkdir(parents=True)
    (top / "2030/c 1/input/logs/loom.log").write_text("the frame is cracked\n")
    save_bundle(Mill().pod("loom-0", log="the frame is cracked\n").builder.build(), top / "2030/c2.tar.gz")
    for number in range(4):
        (top / f"j{number}.txt").write_text(f"$ kubectl logs loom-{number}\nthe spindle left is jammed\n")
    (top / "k-held.txt").write_text("$ kubectl logs loom-0\ntripwire: hold\n")
    (top / "well.txt").write_text("$ kubectl logs loom-0\nall is woven\n")
    (top / "x.bin").write_bytes(bytes(range(256)))
    return top


@pytest.fixture
def scan(kubecase, rules):
    """Runs a scan, and gives its rows."""

    def run(location, *flags):
        result = kubecase("scan", location, "--format", "json", "--rules", rules, *flags)
        assert result.exit_code == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run

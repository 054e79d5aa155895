"""Parsing errors, and deciding whether they are current or over, in any order of lines."""

import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analyzers import analyze
from analyzers.catalog.error_kinds import KINDS, OTHER
from analyzers.catalog.ruleset import load_rules
from analyzers.read.errors import parse_error
from analyzers.read.targets import addresses_in
from analyzers.testing import make_bundle
from bundle.ingest.text import from_text
from tests.analyzers.engine.shop import ago

SAMPLES = Path(__file__).parents[3] / "samples"
JAVA = """\
2031-03-04 10:00:00 ERROR the start failed
org.mill.StartException: cannot make the bean ledger
\tat org.mill.Main.run(Main.java:12)
Caused by: java.io.IOException: cannot open the books
\t... 3 more
Caused by: java.net.ConnectException: Connection refused
\t... 9 more"""
PYTHON = """\
Traceback (most recent call last):
  File "/app/mill.py", line 3, in <module>
    open("/data/rows", "w")
OSError: [Errno 30] Read-only file system: '/data/rows'"""
ANSIBLE = """\
TASK [mill : update] ***********
fatal: [node-a]: FAILED! => {"changed": false, "cmd": "millctl up", "msg": "first try\\nthe table is locked by process 7", "rc": 1}

PLAY RECAP ***********
node-a : ok=8 changed=2 unreachable=0 failed=1 skipped=2 rescued=0 ignored=0"""

PIECES = [*'ab :"\\={}[]/\t1', "error", "fatal: [h]: FAILED! => {", "Caused by: ", "Traceback (most"]


def causes(text):
    return analyze(make_bundle(text)).causes


def test_each_kind_has_a_rule():
    known = {rule for rule in load_rules().rules if rule.startswith("errors/")}
    assert known == {f"errors/{kind.name}" for kind in (*KINDS, OTHER)}


@pytest.mark.parametrize(
    ("line", "kind", "root", "operation"),
    [
        (
            "Error: sync the books: load ledger: open /a/b: permission denied",
            "permission-denied",
            "permission denied",
            "sync the books",
        ),
        (
            'level=error msg="cannot save" err="write /a/b: 设备上没有空间"',
            "no-space",
            "write /a/b: 设备上没有空间",
            "cannot save",
        ),
        ("ERROR fetch the list of nodes: 403", "forbidden", "fetch the list of nodes: 403", ""),
    ],
)
def test_the_innermost_layer_is_the_root(line, kind, root, operation):
    error = parse_error([line])
    assert (error.kind.name, error.root, error.operation) == (kind, root, operation)


@pytest.mark.parametrize(
    ("line", "root"),
    [
        ("KeyError: 'currency'", "KeyError: 'currency'"),
        ('Error: load: no loom is named "blue"', 'no loom is named "blue"'),
        ("Error: load: 'blue' is not a loom", "'blue' is not a loom"),
        ("Error: load: 'the loom isn't warm'", "the loom isn't warm"),
        ('Error: load: "the loom "blue" is cold"', 'the loom "blue" is cold'),
    ],
)
def test_the_root_keeps_its_quotes_in_pairs(line, root):
    assert parse_error([line]).root == root


@pytest.mark.parametrize(
    ("text", "rule", "line"), [(JAVA, "errors/refused", 6), (PYTHON, None, 4), (ANSIBLE, "errors/locked", 2)]
)
def test_a_trace_is_one_error_and_is_cited_at_its_root(text, rule, line):
    [cause] = causes(text)
    assert (cause.rule == rule or rule is None, cause.evidence[0].line) == (True, line)


@pytest.mark.parametrize(
    ("line", "address"),
    [
        ("read tcp 10.1.0.4:40112->10.96.4.2:7000: read: connection reset", "10.96.4.2:7000"),
        (
            'timed out, client: 10.1.0.9, request: "GET / HTTP/1.1", upstream: "http://10.96.4.2:80/", host: "a:1234"',
            "10.96.4.2:80",
        ),
        ('connection to server at "db" (10.96.4.2), port 5432 failed', "db:5432"),
    ],
)
def test_the_target_is_what_was_called(line, address):
    assert addresses_in(line)[0] == address


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), min_size=1, max_size=4))
def test_any_lines_can_be_parsed(lines):
    assert 0 <= parse_error(lines).line < len(lines)


def whole_log(*stretches):
    """Each stretch is a number of lines and their text. They come five seconds apart."""
    texts = [text for count, text in stretches for _ in range(count)]
    return [f"{ago(5 * (len(texts) - number))} {text}" for number, text in enumerate(texts)]


GOOD, OLD, NEW = "INFO handled a request", "ERROR sync failed: the table is locked", "ERROR save failed: disk is full"


@pytest.mark.parametrize(("field", "tolerated"), [('"connection refused"', False), ('""', True), ('"<nil>"', True)])
def test_only_an_empty_error_field_is_ignored(field, tolerated):
    assert parse_error([f'level=error msg="saving failed" error={field}']).tolerated is tolerated


def test_errors_of_a_start_that_then_succeeded_are_over():
    found = analyze(make_bundle("\n".join(whole_log((6, OLD), (1, "INFO started successfully"), (100, GOOD)))))
    assert found.verdict == "healthy"


def test_an_installer_that_says_it_is_done_has_got_past_its_errors():
    assert not causes("\n".join(whole_log((20, OLD), (1, "INFO Done! The cluster is configured"))))


def test_ansibles_recap_decides():
    assert not causes(ANSIBLE.replace("failed=1", "failed=0"))


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("✗ client rate limiter Wait returned an error: context deadline exceeded", "errors/no-reason"),
        ("Error: the hook prepare.sh failed: exit status 127", "errors/command-missing"),
        ("Unable to connect to the server: dial tcp 192.0.2.1:443: i/o timeout", "errors/timed-out"),
        ("node-a : ok=9 changed=7 unreachable=0 failed=0 skipped=13 rescued=0 ignored=0", None),
        ("\n".join(whole_log((100, GOOD), (1, "ERROR no body found"))), None),
    ],
)
def test_the_errors_of_an_excerpt_are_the_complaint(text, rule):
    assert next((cause.rule for cause in causes(text)), None) == rule


def test_prose_alone_is_unclear():
    assert (
        analyze(
            make_bundle("Our cluster fails since Monday and I cannot see why. Could you have a look at it?")
        ).verdict
        == "unclear"
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_current_error_leads_in_any_order_of_lines(seed):
    dice = random.Random(seed)
    lines = whole_log((dice.randint(30, 90), OLD), (dice.randint(150, 400), GOOD), (dice.randint(4, 20), NEW))
    for order in (lines, lines[::-1], dice.sample(lines, len(lines))):
        assert [cause.rule for cause in causes("\n".join(order))] == ["errors/no-space"]


@pytest.mark.parametrize("seed", range(3))
def test_renaming_what_a_customer_named_leaves_the_causes(seed):
    dice, text = random.Random(seed), (SAMPLES / "lab-broken-text/input.txt").read_text(encoding="utf-8")
    names = {
        name: "".join(dice.choices("bcdfghklmnprstvz", k=len(name)))
        for name in ("broken", "shop", "blackhole", "stuck", "fast-ssd")
    }
    renamed = re.sub(rf"\b({'|'.join(names)})\b", lambda found: names[found[0]], text)
    assert renamed != text
    assert [cause.rule for cause in causes(renamed)] == [cause.rule for cause in causes(text)]


def test_an_unknown_warning_of_a_failure_in_an_excerpt_is_unclear():
    start = 'time="2031-03-04T10:00:00Z" level=info msg="the mill starts"\n'
    warning = 'time="2031-03-04T10:00:01Z" level=warning msg="marking the batch as failed"'
    assert analyze(from_text(start)).verdict == "healthy"
    assert analyze(from_text(start + warning)).verdict == "unclear"

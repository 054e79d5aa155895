"""Whatever a program prints must be masked alike in every form that its log can take."""

import json

import pytest

from bundle.redact import Redactor, mask
from tests.bundle.redact.planted import PLANTED, leaks
from tests.bundle.redact.test_text import EVIDENCE, shown

STAMP = "2031-02-03T04:05:06.000000000Z"
PREFIXES = {
    "kubectl": f"{STAMP} ",
    "kubectl-local-time": "2031-02-03T04:05:06.000000000+08:00 ",
    "kubectl-prefix": "[pod/web/app] ",
    "kubectl-prefix-and-time": f"[pod/web/app] {STAMP} ",
    "cri": f"{STAMP} stdout F ",
    "cri-local-time": "2031-02-03T04:05:06.789012-05:00 stderr F ",
    "journal-iso": "2031-02-03T04:05:06.789012+0000 node1 sh[12]: ",
    "journal-full": "Mon 2031-02-03 04:05:06 UTC node1 sh[12]: ",
    "journal-monotonic": "[   12.345678] node1 sh[12]: ",
    "journal-unix": "1927857906.789012 node1 sh[12]: ",
    "journal-without-host": "Feb 03 04:05:06 sh[12]: ",
    "syslog": "Feb  3 04:05:06 node1 sh[12]: ",
    "syslog-without-pid": "Feb  3 04:05:06 node1 cloud-init: ",
    "rsyslog-without-pid": "2031-02-03T04:05:06.789012+00:00 node1 cloud-init: ",
    "console": "[   12.345678] cloud-init[12]: ",
    "reply": "> > ",
}
RECORDS = {
    "docker": lambda line: json.dumps({"log": line + "\n", "stream": "stdout", "time": STAMP}, separators=(",", ":")),
    "journal-json": lambda line: json.dumps({"_PID": "12", "MESSAGE": line, "PRIORITY": "6"}, separators=(",", ":")),
    "journal-json-spaced": lambda line: json.dumps({"_PID": "12", "MESSAGE": line}, separators=(", ", " : ")),
}
FORMATS = {name: prefix.__add__ for name, prefix in PREFIXES.items()} | RECORDS
each_format = pytest.mark.parametrize("form", FORMATS)


def logged(text, form):
    return "".join(FORMATS[form](line) + "\n" for line in text.splitlines())


@each_format
def test_no_planted_secret_survives(form):
    redactor = Redactor()
    masked = b"".join(redactor.text(logged(one.text, form).encode()) for one in PLANTED)
    assert leaks(masked) == []


@each_format
def test_no_planted_secret_survives_when_each_line_is_a_block(form):
    redactor, masked = Redactor(), b""
    for one in PLANTED:
        lines = logged(one.text, form).encode().splitlines(keepends=True)
        masked += b"".join(map(redactor.stream().feed, lines))
    assert set(leaks(masked)) <= {"env-yaml-value-first"}  # It is found by looking back, so only within one block.


@each_format
def test_evidence_is_left_alone(form):
    log = logged(EVIDENCE, form)
    assert mask(log).splitlines() == log.splitlines()


@pytest.mark.parametrize("form", RECORDS)
def test_only_the_secret_is_masked_in_a_json_record(form):
    text = '- name: DB_PASSWORD\n  value: "%s"\n- name: CITY\n  value: "Köln"'
    assert shown(logged(text % "fäke", form)) == logged(text % "@", form).replace("@", "§")


def test_a_secret_name_in_the_position_of_syslogs_program_name_is_found():
    start = "Feb  3 04:05:06 header"
    log = f"{start} Cookie: id=fake1234\n{start} password: fake1234\n"
    assert "fake1234" not in mask(log)


@pytest.mark.parametrize("form", sorted(RECORDS))
def test_an_announced_password_in_a_log_of_records(form):
    assert "marmot" not in mask(logged("Use this password to go on:\n\nmarmotlagoon\n", form))

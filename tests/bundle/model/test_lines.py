import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundle.model.lines import UNKNOWN_YEAR, parse_line, utc_offset_in_line
from bundle.model.times import format_time, parse_time

TEN = parse_time("2026-03-03T10:00:00Z")


@pytest.mark.parametrize(
    ("text", "host", "program", "level"),
    [
        ("Mar  3 10:00:00 node1 kubelet[7]: it broke", "node1", "kubelet", ""),
        ("Mar 03 10:00:00.000000 node1.example.com kernel: it broke", "node1.example.com", "kernel", ""),
        ("Mar 03 10:00:00 e kubelet[7]: it broke", "e", "kubelet", ""),
        ("3月 03 10:00:00 node1 kubelet[7]: it broke", "node1", "kubelet", ""),
        (" 3月 03 10:00:00 node1 kubelet[7]: it broke", "node1", "kubelet", ""),
        ("三月 03 10:00:00 node1 kubelet[7]: it broke", "node1", "kubelet", ""),
        ("mars 03 10:00:00 node1 kubelet[7]: it broke", "node1", "kubelet", ""),
        ("2026-03-03T11:00:00+0100 node1 kubelet[7]: E0303 11:00:00.000000   7 a.go:1] it broke", "node1", "kubelet", "error"),
        ("Tue 2026-03-03 11:00:00 CET node1 kubelet[7]: it broke", "node1", "kubelet", ""),
        ("1772532000.000000 node1 kubelet[7]: it broke", "node1", "kubelet", ""),
        ('Mar 03 18:00:00 node1 k3s[7]: time="2026-03-03T18:00:00+08:00" level=fatal msg="it broke"', "node1", "k3s", "fatal"),
        ('{"MESSAGE":"it broke","PRIORITY":"3","_HOSTNAME":"node1","SYSLOG_IDENTIFIER":"k3s","__REALTIME_TIMESTAMP":"1772532000000000"}', "node1", "k3s", "error"),
        ("[Tue Mar  3 10:00:00 2026] it broke", "", "kernel", ""),
        ("[二 3月  3 10:00:00 2026] it broke", "", "kernel", ""),
        ("2026-03-03T10:00:00,000000+00:00 it broke", "", "kernel", ""),
        ("node1: kern:     err: [2026-03-03T10:00:00.0Z]: it broke", "node1", "kernel", "error"),
        ("W0303 10:00:00.000000       1 a.go:1] it broke", "", "", "warning"),
        ("2026-03-03 10:00:00.000000 E | it broke", "", "", "error"),
        ("FATA[2026-03-03T10:00:00Z] it broke", "", "", "fatal"),
        ("2026-03-03T10:00:00.000000000Z stderr F ERROR: it broke", "", "", "error"),
        ('{"log":"it broke\\n","stream":"stderr","time":"2026-03-03T10:00:00Z"}', "", "", ""),
        ('{"level":"warn","ts":1772532000.0,"msg":"it broke"}', "", "", "warning"),
        ('{"level":50,"time":1772532000000,"msg":"it broke"}', "", "", "error"),
        ('{"@t":"2026-03-03T10:00:00Z","@l":"Error","@mt":"it broke"}', "", "", "error"),
        ('level=error ts=2026-03-03T10:00:00Z msg="it broke"', "", "", "error"),
        ("2026-03-03T10:00:00.000Z\tERROR\tit broke", "", "", "error"),
        ("2026-03-03T10:00:00.000Z\twarn\tit broke", "", "", "warning"),
        ("2026-03-03 10:00:00,000 - app.db - CRITICAL - it broke", "", "", "fatal"),
        ("2026-03-03 10:00:00.000 [main thread] ERROR it broke", "", "", "error"),
        ("03-Mar-2026 10:00:00.000 SEVERE it broke", "", "", "error"),
        ("2026/03/03 10:00:00 [emerg] it broke", "", "", "fatal"),
        ("2026-03-03 11:00:00.000 +01:00 [ERR] it broke", "", "", "error"),
        ("2026-03-03 10:00:00.000 UTC [41] FATAL:  it broke", "", "", "fatal"),
        ("[ERROR] 2026-03-03 10:00:00 it broke", "", "", "error"),
        ("ERR 2026-03-03 10:00:00 it broke", "", "", "error"),
        ("1:M 03 Mar 2026 10:00:00.000 # it broke", "", "", "warning"),
        ("[pod/web-0/app] 2026-03-03T10:00:00Z it broke", "", "", ""),
    ],
)  # fmt: skip
def test_formats(text, host, program, level):
    assert parse_line(text, TEN + 60) == (TEN, host, program, level, "it broke")


@pytest.mark.parametrize("time", ["2026-03-03T10:00:00.000000000Z", "2026-03-03T10:00:00+00:00"])
@pytest.mark.parametrize("message", ["connection refused: no route", "Error syncing: pod", "took 5s error: none"])
def test_a_containers_first_words_are_no_host_and_program(time, message):
    assert parse_line(f"{time} {message}") == (TEN, "", "", "", message)


def test_other_fields_stay_in_the_message():
    assert (
        parse_line('time="2026-03-03T10:00:00Z" level=info msg="no \\"x\\"" error=gone').message == 'no "x" error=gone'
    )


@pytest.mark.parametrize(
    ("date", "now", "offset", "time"),
    [
        ("Dec 31", TEN, 0, "2025-12-31T10:00:00Z"),
        ("Mar  3", TEN - 3600, 0, "2026-03-03T10:00:00Z"),
        ("Mar  3", TEN, 8 * 3600, "2026-03-03T02:00:00Z"),
        ("Feb 29", TEN, 0, "2024-02-29T10:00:00Z"),
        ("Feb 29", None, 0, f"{UNKNOWN_YEAR}-02-29T10:00:00Z"),
    ],
)
def test_a_time_without_year_or_zone(date, now, offset, time):
    assert format_time(parse_line(f"{date} 10:00:00 node1 k3s[7]: x", now, offset).time) == time


def test_a_journal_line_may_show_its_hosts_zone():
    assert utc_offset_in_line('Mar 03 15:30:00 node1 k3s[7]: time="2026-03-03T10:00:00Z" level=info') == 19800
    assert utc_offset_in_line("Mar 03 15:30:00 node1 k3s[7]: no zone here") is None


@given(
    st.from_regex(r"(\d{4}-\d\d-\d\dT|Feb \d\d |E\d{4} )\d\d:\d\d:\d\d(Z|\+\d{4})? .{0,20}", fullmatch=True) | st.text()
)
def test_any_line_parses(text):
    time = parse_line(text, TEN).time
    assert time is None or format_time(time)

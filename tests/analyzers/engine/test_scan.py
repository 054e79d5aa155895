from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzers.catalog.ruleset import load_rules
from analyzers.pipeline import run_rules
from analyzers.read import pages, scan
from bundle.model import Block, BundleBuilder, DamagedBlockError, Gap, Log, LogSource


def bundle_of(*blocks):
    builder = BundleBuilder()
    builder.logs.append(Log(LogSource("unknown"), "a.log", blocks))
    return builder.build()


@given(
    st.lists(st.sampled_from(["", "calm", "\r", "é" * 9000, "the spindle s1 is jammed"]), min_size=1, max_size=30),
    st.integers(1, 9),
)
def test_counts_and_line_numbers_hold_however_the_blocks_fall(toy_rules, lines, size):
    blocks = [Block.of("\n".join([*lines[at : at + size], ""]).encode(), at + 1) for at in range(0, len(lines), size)]
    findings = run_rules(bundle_of(*blocks), load_rules([toy_rules])).findings
    numbers = [number for number, line in enumerate(lines, start=1) if "jammed" in line]
    assert sum(finding.count for finding in findings) == len(numbers)
    assert {item.line for finding in findings for item in finding.evidence} == {*numbers[:1], *numbers[-1:]}


def test_lines_that_differ_only_in_time_are_counted_together_unless_the_time_is_captured(toy_rules):
    spindles = ("s1", "s1", "s2", "s1", "at:10:00", "at:10:01")
    text = "".join(f"2031-03-04T10:00:0{n}Z the spindle {name} is jammed\n" for n, name in enumerate(spindles))
    [scanned] = scan.scan_logs(bundle_of(Block.of(text.encode())).logs, load_rules([toy_rules]).patterns, int)
    tallies = [(*item.captures.values(), item.count, item.last.offset) for item in scanned.tallies.values()]
    assert tallies == [("s1", 3, 3), ("s2", 1, 2), ("at:10:00", 1, 4), ("at:10:01", 1, 5)]


NUMBERS = st.sampled_from(["1", "7", "443", "6443", "8080", "401", "404", "503", "beef", "a1"])
LINES = st.builds(
    str.format,
    st.sampled_from(
        [
            "E0304 10:00:00.1 1 a.go:{0}] dial tcp 10.{0}.0.1:{1}: connect: connection refused",
            'node{0} kubelet[{1}]: E0304 "Failed to pull image" err="Get \\"https://r{0}/v2/\\": {1} Not Found"',
            '10.0.0.{0} - - "GET /p{0} HTTP/1.1" {1} 2 "-" "kube-probe/1.34"',
            "etcd[{0}]: wal: file not found",
            "cat[{0}]: wal: file not found",
            "PullImage registry/app:{0} returns image reference {1}",
        ]
    ),
    NUMBERS,
    NUMBERS,
)


def matches_of(*scans):
    found = Counter()
    for tally in (tally for one in scans for tally in one.tallies.values()):
        found[tally.pattern, tally.pod, *tally.captures.items()] += tally.count
    return found


@given(
    st.lists(LINES, min_size=1, max_size=60), st.sampled_from(["unknown", "container", "journal"]), st.integers(1, 30)
)
def test_lines_of_one_shape_match_the_rules_that_they_match_alone(lines, kind, size):
    def scanned(*blocks):
        log = Log(LogSource(kind), "a.log", [Block.of("\n".join([*block, ""]).encode()) for block in blocks])
        return next(scan.scan_logs([log], load_rules().patterns, int))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "SMALL", 0)
        patch.setattr(pages, "BLOCK_SIZE", 0)
        together = scanned(*(lines[at : at + size] for at in range(0, len(lines), size)))
    assert matches_of(together) == matches_of(*(scanned([line]) for line in lines))


def test_an_error_is_counted_apart_for_each_host_that_it_calls(toy_rules):
    text = "".join(f"2031-03-04T10:00:0{n}Z ERROR no answer from the loom at 10.0.0.{n % 2}:80\n" for n in range(5))
    [scanned] = scan.scan_logs(bundle_of(Block.of(text.encode())).logs, load_rules([toy_rules]).patterns, int)
    assert [(item.count, item.first.position) for item in scanned.tallies.values()] == [(3, 0), (2, 1)]


@pytest.mark.parametrize("batch", [1, 1 << 20])
@pytest.mark.parametrize(("minutes", "first", "last"), [((1, 2, 3, 4, 5, 6), 1, 6), ((6, 5, 4, 3, 2, 1), 6, 1)])
def test_the_first_and_last_line_are_found_across_pages(toy_rules, monkeypatch, batch, minutes, first, last):
    monkeypatch.setattr(pages, "SMALL", 0)
    monkeypatch.setattr(pages, "BLOCK_SIZE", 0)
    monkeypatch.setattr(scan, "_BATCH", batch)
    lines = [f"2031-03-04T10:0{minute}:00Z the frame is cracked\n" for minute in minutes]
    log = Log(LogSource("unknown"), "a.log", [Block.of("".join(lines[at : at + 2]).encode()) for at in (0, 2, 4)])
    empty = Log(LogSource("unknown"), "b.log", [])
    before, scanned, after = scan.scan_logs([empty, log, empty], load_rules([toy_rules]).patterns, int)
    [tally] = scanned.tallies.values()
    assert (before.lines, scanned.lines, after.lines, tally.count) == (0, 6, 0, 6)
    assert [2 * spot.block + spot.offset + 1 for spot in (tally.first, tally.last)] == [first, last]


def test_json_quoting_is_undone_and_a_long_line_is_quoted_where_it_matters(toy_rules):
    line = '{"pad":"' + "x" * 50_000 + r'","msg":"the spindle \"s\u00261\" is jammed"}'
    [finding] = run_rules(bundle_of(Block.of(line.encode())), load_rules([toy_rules])).findings
    assert '"s&1"' in finding.title
    assert "is jammed" in finding.evidence[0].text and finding.evidence[0].text in line


def test_noise_hides_only_its_own_line_of_an_output_that_was_quoted_whole():
    noise, fault = "[WARNING Service-Kubelet]: kubelet service is not enabled", "write /data/a: no space left on device"
    findings = run_rules(bundle_of(Block.of(rf'stderr: "{noise}\n{fault}"'.encode())), load_rules()).findings
    assert [(finding.role, finding.severity != "info") for finding in findings] == [("cause", True), ("noise", False)]


def test_workers_change_nothing(toy_rules, monkeypatch):
    monkeypatch.setattr(scan, "_PARALLEL_FROM", 0)
    monkeypatch.setattr(scan, "_BATCH", 1)
    blocks = [Block.of(f"the spindle s{n % 3} is jammed\nERROR odd thing {n}\n".encode(), 2 * n + 1) for n in range(9)]
    alone, shared = (run_rules(bundle_of(*blocks), load_rules([toy_rules]), workers=n).to_dict() for n in (1, 3))
    assert alone == shared
    assert [(item["rule"], item["count"]) for item in alone["findings"]] == [
        ("toy/jammed", 9),
        ("unrecognized/log-error", 9),
    ]


def test_a_damaged_block_is_a_gap_and_the_rest_is_read(toy_rules):
    def fail():
        raise DamagedBlockError(Gap("a.log", "corrupt", "lines 1-5 are lost"))

    analysis = run_rules(bundle_of(Block(1, 9, fail), Block.of(b"the frame is cracked\n", 6)), load_rules([toy_rules]))
    assert [gap.code for gap in analysis.gaps] == ["corrupt"]
    assert analysis.findings[0].evidence[0].line == 6

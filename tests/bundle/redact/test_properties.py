import json
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from bundle.redact import Pseudonyms, Redactor
from bundle.redact.finder import TRIGGERS
from tests.bundle.redact.planted import PLANTED, leaks
from tests.bundle.redact.test_log_formats import RECORDS, logged
from tests.bundle.redact.test_text import EVIDENCE

PIECES = [
    *("password", "token", "secret", "api_key", "--password", "name", "value", "DB_PASSWORD", "kind", "Secret", "data"),
    *(
        ":",
        ": ",
        "=",
        " ",
        "  ",
        "- ",
        ",",
        '"',
        "'",
        "\\",
        "\\n",
        "\n",
        "\r\n",
        "{",
        "}",
        "[",
        "]",
        "|",
        "@",
        "://",
        "é",
    ),
    *("fake1", "1234567", "Bearer ", "mysql -p", "curl -u a:", "10.1.2.3", "db.acme.com", "Cookie: a="),
]
scraps = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
records = st.recursive(
    scraps | st.integers() | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(scraps | st.sampled_from(PIECES), inner, max_size=3)
        | inner.map(json.dumps)
    ),
    max_leaves=8,
)
# A value before its name is found by looking back, which stops at the start of a block.
shapes = [one.text for one in PLANTED if one.name != "env-yaml-value-first"]
documents = st.lists(st.sampled_from([*shapes, EVIDENCE]), max_size=6).map("---\n".join).map(str.encode)


@given(scraps.map(str.encode) | st.binary() | documents)
def test_the_line_count_is_kept_and_a_second_pass_changes_nothing(data):
    once = Redactor().text(data)
    assert once.count(b"\n") == data.count(b"\n")
    assert Redactor().text(once) == once


@given(records, st.sampled_from([(",", ":"), (", ", ": ")]))
def test_json_stays_valid(record, separators):
    redactor = Redactor(extra_patterns=["fake.{3}"], pseudonyms=Pseudonyms())
    line = json.dumps({"record": record}, separators=separators).encode()
    assert len(json.loads(redactor.text(line))) == 1
    assert len(json.loads(redactor.object(line))) == 1


@given(st.lists(scraps, max_size=5).map("\n".join), st.sampled_from(sorted(RECORDS)))
def test_a_log_of_records_stays_valid_and_a_second_pass_changes_nothing(text, form):
    log = logged(text, form).encode()
    once = Redactor().text(log)
    assert [list(json.loads(line)) for line in once.splitlines()] == [
        list(json.loads(line)) for line in log.splitlines()
    ]
    assert Redactor().text(once) == once


@given(documents, st.randoms())
def test_any_split_into_blocks_gives_the_same_output(data, random):
    redactor = Redactor()
    blocks = [b""]
    for line in data.splitlines(keepends=True):
        blocks[-1] += line
        if random.random() < 0.4 and b"mode: " not in line and line != b"data:\n" and b"level: " not in line:
            blocks.append(b"")
    whole = redactor.text(data)
    assert b"".join(map(redactor.stream().feed, blocks)) == whole
    assert leaks(whole) == []


@given(scraps.map(str.encode) | documents)
def test_both_engines_give_the_same_output(data):
    redactor = Redactor()
    with patch.object(TRIGGERS, "hits", TRIGGERS.by_re):
        by_re = redactor.text(data)
    with patch.object(TRIGGERS, "hits", TRIGGERS.by_hyperscan):
        assert redactor.text(data) == by_re

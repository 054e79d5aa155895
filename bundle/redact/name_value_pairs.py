"""Secrets whose name and value are two fields, as in a container's env."""

from bundle.redact.assignments import LONGEST_NAME, SECRET_NAME, after_quoted_key
from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner, LineFollower
from bundle.redact.secret_names import ExpectedSecret, ValueType, expected_secret
from bundle.redact.values import mask_quoted, mask_rest, mask_word, mask_yaml_value

TRIGGER = rb"""(?:name|key)[\\"']*[:=] ?[\\"']*[\w.-]*%s[\s\\"',]""" % SECRET_NAME

_PAIR_NAME = LazyPattern(rb"""(?i)(?<![a-z])(?:name|key)["']?[:=] ?["']?([\w.-]+)$""")
_OTHER_FIELDS = rb"""(?:, ?"(?!value")\w+": ?(?:"[^"\\]*"|\w+)){0,4}"""
_PAIR_GAP = LazyPattern(rb"""(?i)["']?(?:%s,? ?["']?value["']?[:=] ?(?P<here>)|,?[ \t]*(?:#.*)?$)""" % _OTHER_FIELDS)
_VALUE_BEFORE = LazyPattern(rb'\{ ?"value": ?(?="(?:[^"\\]|\\.)*+", ?"$)')
_VALUE_LINE = LazyPattern(rb"""(?i)[ \t]*+(?:- +)?(?P<key>)["']?value["']?:[ \t]*""")


def find_pair(scanner: BlockScanner, end: int) -> None:
    """Checks the `name: DB_PASSWORD` that ends just before `end`, and masks the `value` that belongs to it."""
    data = scanner.data
    name = _PAIR_NAME.re.search(data, max(end - LONGEST_NAME, scanner.line_start), end - 1)
    if not name or not (expected := expected_secret(name[1])):
        return
    if (
        name[0][0] in b"kK" and expected.value_type is not ValueType.PASSWORD
    ):  # tolerations and selectors have a key and a value
        return
    if name.start() < scanner.start or b'"' in name[0]:
        scanner.select_line()
    gap = _PAIR_GAP.re.match(data, end - 1, scanner.end)
    if gap and gap["here"] is not None:
        if b'"' in gap[0]:
            after_quoted_key(scanner, name.start(), gap.end(), expected, b'"')
        else:
            mask_word(scanner, gap.end(), scanner.end, expected)
    elif gap and not scanner.in_string:
        scanner.follow("pair", _ValueLineFollower(expected))
        _mask_value_above(scanner, expected)
    elif not scanner.in_string and data[name.start() - 4 : name.start()].rstrip(b'" ').endswith(b","):
        opening = data.rfind(b'"value"', max(name.start() - 4096, scanner.start), name.start())
        if opening > 0 and (value := _VALUE_BEFORE.re.search(data, max(opening - 2, 0), name.start())):
            mask_quoted(scanner, value.end(), scanner.end, expected)


def _mask_value_above(scanner: BlockScanner, expected: ExpectedSecret) -> None:
    """Handles a list item whose `value` line comes before its `name` line."""
    data = scanner.data
    if data[scanner.start : scanner.start + 400].lstrip().startswith(b"-") or not (
        above := scanner.previous_line(scanner.line_start)
    ):
        return
    _, start, end = above
    if key := _VALUE_LINE.re.match(data, start, end):
        mask_rest(scanner, key.end(), end, expected)


class _ValueLineFollower:
    """Masks the `value:` on the line after the name of an env entry."""

    def __init__(self, expected: ExpectedSecret) -> None:
        self.expected = expected
        self.below: LineFollower | None = None

    def __call__(self, scanner: BlockScanner, start: int, end: int) -> bool:
        if self.below:
            return self.below(scanner, start, end)
        key = _VALUE_LINE.re.match(scanner.data, start, end)
        if key and b"-" not in key[0]:
            self.below = mask_yaml_value(scanner, key.start("key") - start, key.end(), end, self.expected)
        return self.below is not None

"""Secrets that follow a flag as the next word, list item or line: `--password value`."""

from bundle.redact.assignments import LONGEST_NAME, MESSAGE_WORD, NAME_BYTES, SECRET_NAME, column_of
from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner
from bundle.redact.secret_names import expected_secret
from bundle.redact.values import NextWordFollower, mask_word

TRIGGER = rb"""(?:^|[\s"'\[,])-[\w.-]*%s[\s\\"']""" % SECRET_NAME

_JSON_KEY = rb'\\*"[\w.@-]{1,80}\\*" ?:'
_FLAG_GAP = LazyPattern(
    rb"""(?P<item>\\*["'], ?(?=\\*["'])(?!%s))|(?P<last>["']?,?[ \t]*\\?$)|["']?[ \t]+""" % _JSON_KEY
)


def find_flag(scanner: BlockScanner, end: int) -> None:
    """Checks the `--name` that ends just before `end`. Its value is the next word, list item or line."""
    data = scanner.data
    if end <= scanner.read_to:
        return
    before = data[max(end - LONGEST_NAME, scanner.line_start) : end - 1]
    name = before[len(before.rstrip(NAME_BYTES)) :]
    if not name.startswith(b"-") or not (expected := expected_secret(name)):
        return
    if scanner.in_string and end - 1 == scanner.end:
        scanner.select_line()
    if not (gap := _FLAG_GAP.re.match(data, end - 1, scanner.end)):
        return
    if gap["last"] is not None:
        if not scanner.in_string:
            continued = gap[0].endswith(b"\\")
            if continued or column_of(scanner, end - 1 - len(name)) is not None:
                scanner.follow("flag", NextWordFollower(expected, anywhere=continued))
    elif not data[gap.end() : gap.end() + 6].lstrip(b"\\\"'").startswith(b"-") and (
        gap["item"] or not (MESSAGE_WORD.re.match(data, gap.end(), scanner.end) or data[end - 1] == 0x22)
    ):
        mask_word(scanner, gap.end(), scanner.end, expected)

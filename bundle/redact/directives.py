"""Secrets on a line of two words, `name value`, as in the configs of Fluent Bit, Fluentd and OpenLDAP."""

from bundle.redact.assignments import MESSAGE_WORD, SECRET_NAME
from bundle.redact.log_prefixes import BEFORE_TEXT
from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner
from bundle.redact.secret_names import ValueType, expected_secret
from bundle.redact.values import mask_word

TRIGGER = rb"%s[ \t]*[\w.-]*%s[ \t]+[^\s:=]\S{3}" % (BEFORE_TEXT, SECRET_NAME)

_DIRECTIVE = LazyPattern(rb"([ \t]*+)([A-Za-z][\w.-]{0,80}+)[ \t]++(?=[^\s:=]\S{3,400}+\s*$)")


def find_directive(scanner: BlockScanner) -> None:
    line = _DIRECTIVE.re.match(scanner.data, scanner.start, scanner.end)
    if (
        not line
        or not (expected := expected_secret(line[2]))
        or MESSAGE_WORD.re.match(scanner.data, line.end(), scanner.end)
    ):
        return
    # A line of two words can also be a message or a table header. Only an indented line counts as a setting.
    is_setting = not scanner.in_string and not line[2].isupper() and bool(line[1])
    if expected.value_type is ValueType.SECRET_OR_NAME or (
        expected.value_type in (ValueType.PASSWORD, ValueType.TOKEN) and not is_setting
    ):
        expected = expected._replace(value_type=ValueType.TYPED)
    mask_word(scanner, line.end(), scanner.end, expected)

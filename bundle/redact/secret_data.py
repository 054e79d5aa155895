"""The `data` and `stringData` of a Secret that is printed as YAML or JSON, whatever its keys are called."""

import binascii
import re

from bundle.redact.escapes import unescape
from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner, match_end
from bundle.redact.values import BLOCK_SCALAR, INDENT, SPACE

KIND = "secret-data"
KIND_TRIGGER = rb"""kind[\\"']*: ?[\\"']*(?-i:Secret(?:List)?)[\s\\"',]"""
DATA_TRIGGER = rb"""(?:^|[\s"]|\\n)(?:string)?data[\\"]*: ?\{?(?:\r?\n|\\[rn])"""

_FIELD = LazyPattern(rb"""["']?(apiVersion|kind|metadata|type|immutable|data|stringData)["']?:[ \t]*["']?(\w*)""")
_ENTRY = LazyPattern(rb"""["']?[\w.-]+["']?:(?:[ \t]+|$|(?="))""")
_SCALAR = LazyPattern(rb""""((?:[^"\\]++|\\.)*+)|'((?:[^']++|'')*+)|(.*[^\s])""")
_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_JSON_PART = LazyPattern(
    rb'"kind": ?"(?P<kind>\w+)"|(?:"(?P<field>data|stringData)": ?)?(?P<open>\{)|(?P<close>\})|%s' % _STRING
)
_JSON_ENTRY = LazyPattern(rb',? ?%s: ?(?:"((?:[^"\\]++|\\.)*+)"?|\w+)' % _STRING)
_FLOW_VALUE = LazyPattern(rb"""[\w.-]+["']?: ?["']?([^\s,}"']+)""")
_MAX_LOOK_AHEAD = 20_000  # lines


def decoded(value: bytes) -> bytes | None:
    """Decodes a base64 value, so that it gets the same placeholder as in a log. Returns None if it is not base64."""
    try:
        return binascii.a2b_base64(value, strict_mode=True)
    except binascii.Error:
        return None


def find_after_kind(scanner: BlockScanner) -> None:
    """Masks the data of the Secret whose `kind: Secret` is on the current line."""
    scanner.select_line()
    text = match_end(INDENT, scanner.data, scanner.start, scanner.end)
    field = _FIELD.re.match(scanner.data, text, scanner.end)
    if field and field[1] == b"kind" and scanner.end - text < 40:
        scanner.follow("secret", _SecretFollower(text - scanner.start))
    else:
        _mask_inline(scanner)


class _JsonObject:
    def __init__(self) -> None:
        self.kind = b""
        self.maps: list[re.Match[bytes]] = []  # where its data and stringData open


def _mask_inline(scanner: BlockScanner) -> None:
    """Masks the data of each object on a line of JSON whose own kind is Secret, or that is in a SecretList."""
    nesting = [_JsonObject()]
    for part in _JSON_PART.re.finditer(scanner.data, scanner.start, scanner.end):
        if part["kind"]:
            nesting[-1].kind = part["kind"]
        elif part["open"]:
            nesting[-1].maps += [part] if part["field"] else []
            nesting.append(_JsonObject())
        elif part["close"] and len(nesting) > 1:
            _close(scanner, nesting)
    while nesting:  # the line may be cut off
        _close(scanner, nesting)


def _close(scanner: BlockScanner, nesting: list[_JsonObject]) -> None:
    closed = nesting.pop()
    if not closed.kind and nesting:
        nesting[-1].maps += closed.maps
    elif closed.kind in (b"Secret", b"SecretList"):
        for opening in closed.maps:
            position = opening.end()
            while entry := _JSON_ENTRY.re.match(scanner.data, position, scanner.end):
                position = entry.end()
                if entry[1]:
                    _mask(scanner, *entry.span(1), is_base64=opening["field"] == b"data")


def _mask(scanner: BlockScanner, start: int, end: int, *, is_base64: bool) -> None:
    value = unescape(scanner.data[start:end])
    scanner.mask(start, end, KIND, (decoded(value) if is_base64 else None) or value)


def find_data(scanner: BlockScanner) -> None:
    """Checks a `data:` line. The object's `kind` usually comes later, and may be cut off or in the next block."""
    scanner.select_line()
    text = match_end(INDENT, scanner.data, scanner.start, scanner.end)
    if field := _FIELD.re.match(scanner.data, text, scanner.end):
        column = text - scanner.start
        kind = b"Secret" if field[1] == b"stringData" else _kind_below(scanner, column)
        if kind in (b"Secret", None):
            scanner.follow("data", _EntriesFollower(column, is_base64=field[1] == b"data", is_certain=kind is not None))


def _kind_below(scanner: BlockScanner, column: int) -> bytes | None:
    data, line = scanner.data, scanner.line_end + 1
    for _ in range(_MAX_LOOK_AHEAD):
        if (end := data.find(b"\n", line)) < 0:
            break
        start = scanner.skip_prefix(line, end)
        text = match_end(SPACE, data, start, end)
        line = end + 1
        if text - start > column or data[text] in b"\r\n#}":
            continue
        field = _FIELD.re.match(data, text, end) if text - start == column else None
        if not field or field[1] == b"data":
            break
        if field[1] == b"kind":
            return field[2]
    return None


class _EntriesFollower:
    """Masks the entries under `data:`. If the object may not be a Secret, only clear base64 values are masked."""

    def __init__(self, column: int, *, is_base64: bool, is_certain: bool) -> None:
        self.column = column
        self.is_base64 = is_base64
        self.is_certain = is_certain
        self.entry_column: int | None = None

    def __call__(self, scanner: BlockScanner, start: int, end: int) -> bool:
        data = scanner.data
        text = match_end(SPACE, data, start, end)
        if text == end:
            return True
        if text - start <= self.column:
            return data[text] == 0x23
        self.entry_column = self.entry_column or text - start
        if text - start > self.entry_column:
            if self.is_certain:
                scanner.mask(text, end, KIND)
        elif (entry := _ENTRY.re.match(data, text, end)) and not BLOCK_SCALAR.re.match(data, entry.end(), end):
            self._value(scanner, entry.end(), end)
        return True

    def _value(self, scanner: BlockScanner, start: int, end: int) -> None:
        scalar = _SCALAR.re.match(scanner.data, start, end)
        if not scalar or scalar[0] in (b"null", b"null,"):
            return
        group = scalar.lastindex or 0
        if self.is_certain or _is_encoded(scalar[group]):
            _mask(scanner, *scalar.span(group), is_base64=self.is_base64)


def _is_encoded(value: bytes) -> bool:
    plain = decoded(value)
    if not plain:
        return False
    is_text = plain.isascii() and plain.decode().replace("\n", "").isprintable()
    return value.endswith(b"=") or (is_text and len(value) >= 8) or (len(value) >= 24 and not value.islower())


class _SecretFollower:
    """Reads the lines after `kind: Secret`, and masks the Secret's `data` and `stringData`."""

    def __init__(self, column: int) -> None:
        self.column = column
        self.entries: _EntriesFollower | None = None
        self.has_body = False

    def __call__(self, scanner: BlockScanner, start: int, end: int) -> bool:
        if self.entries and self.entries(scanner, start, end):
            return True
        self.entries = None
        text = match_end(SPACE, scanner.data, start, end)
        if text == end or text - start > self.column or scanner.data[text] == 0x23:
            return True
        if text - start < self.column:
            return False
        field = _FIELD.re.match(scanner.data, text, end)
        if not field:
            return scanner.data[text] == 0x7D
        if field[1] == b"kind" or (field[1] == b"apiVersion" and self.has_body):
            return False
        self.has_body = True
        if field[1] in (b"data", b"stringData"):
            self.entries = _EntriesFollower(self.column, is_base64=field[1] == b"data", is_certain=True)
            for entry in _FLOW_VALUE.re.finditer(scanner.data, field.end(), end):
                _mask(scanner, *entry.span(1), is_base64=field[1] == b"data")
        return True

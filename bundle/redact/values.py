"""Finds where a value ends, in each syntax that programs use, and masks the value if it is a secret."""

from bundle.redact.escapes import unescape
from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import STRING_BODY, BlockScanner, match_end
from bundle.redact.secret_names import ExpectedSecret, ValueType, is_secret

SPACE = LazyPattern(rb"[ \t]*+")
INDENT = LazyPattern(rb"[ \t]*+(?:- +)*+")
_OPENING = LazyPattern(rb"""(?:[bu]|\[\]string\{|\[ ?|\{ ?"value": ?)?(\\{0,15}["'])""")
_SINGLE_QUOTED = LazyPattern(rb"[^']*+(?:''[^']*+)*+")
_NEXT_ITEM = LazyPattern(rb', ?(?=")')
# A word includes punctuation, because passwords contain it. The word ends where the next setting starts.
WORD = LazyPattern(rb"(?:[^\s,;&\\]++|[,;&](?![\w.-]{1,40}(?: \w{1,20})?[=:]|[\s\"']|$)|\\(?![nr\"]|\\+[nr\"]|$))*+")
_CLOSERS = b"\"')]},;"
_REST_OF_LINE = LazyPattern(rb"(?:[^ \t\\]++|[ \t]++(?![#\\]|$)|\\(?![nr]|$))*+")
BLOCK_SCALAR = LazyPattern(rb"[|>][-+\d]{0,2}[ \t]*(?:#.*)?$")
_MAPPING_OR_COMMENT = LazyPattern(rb"""#|[{}\[\]]|["']?[\w./ -]{1,200}["']?:(?:\s|$)""")
_VALUE_KEY = LazyPattern(rb"""["']?value["']?:[ \t]*""")


def mask_quoted(scanner: BlockScanner, position: int, end: int, expected: ExpectedSecret) -> bool:
    """Handles a value in quotes, or a list of them, at `position`. Returns False if there is none."""
    data = scanner.data
    opening = _OPENING.re.match(data, position, end)
    listed = opening is not None and b"[" in opening[0]
    if not opening:
        return False
    while opening:
        start, quote = opening.end(), opening[1]
        if quote == b'"':
            stop = match_end(STRING_BODY, data, start, end)
        elif quote == b"'":
            stop = match_end(_SINGLE_QUOTED, data, start, end)
        else:
            stop = data.find(quote, start, min(end, start + 8192))
            stop = stop if stop >= 0 else word_end(data, start, end)
        value = unescape(data[start:stop]) if quote == b'"' else data[start:stop]
        _mask(scanner, start, stop, expected, value)
        comma = _NEXT_ITEM.re.match(data, stop + len(quote), end) if listed else None
        opening = _OPENING.re.match(data, comma.end(), end) if comma else None
    return True


def word_end(data: bytes, start: int, end: int) -> int:
    stop = match_end(WORD, data, start, end)
    return start + len(data[start:stop].rstrip(_CLOSERS))


def mask_word(scanner: BlockScanner, start: int, end: int, expected: ExpectedSecret) -> None:
    if not mask_quoted(scanner, start, end, expected) and not scanner.data.startswith((b"<set ", b"{{", b"$("), start):
        _mask(scanner, start, word_end(scanner.data, start, end), expected)


def mask_rest(scanner: BlockScanner, start: int, end: int, expected: ExpectedSecret) -> None:
    """Handles a value that takes up the rest of its line, as in YAML."""
    if not mask_quoted(scanner, start, end, expected) and not scanner.data.startswith((b"<set ", b"{", b"[]"), start):
        _mask(scanner, start, match_end(_REST_OF_LINE, scanner.data, start, end), expected)


def _mask(scanner: BlockScanner, start: int, stop: int, expected: ExpectedSecret, value: bytes | None = None) -> None:
    scanner.read_to = max(scanner.read_to, stop)
    if is_secret(expected.value_type, scanner.data[start:stop] if value is None else value):
        scanner.mask(start, stop, expected.kind, value)


class MultilineValueFollower:
    """Masks a YAML block scalar or plain scalar that starts or continues on the line after its name."""

    def __init__(self, column: int, expected: ExpectedSecret, *, block: bool) -> None:
        self.column = column
        self.expected = expected
        self.block = block
        self.underlined = False

    def __call__(self, scanner: BlockScanner, start: int, end: int) -> bool:
        data = scanner.data
        text = match_end(SPACE, data, start, end)
        if self.underlined:
            mask_rest(scanner, text, end, self.expected)
            return False
        if text == end:
            return self.block
        if data[start:end] == b"----":  # `kubectl describe` prints this line between a ConfigMap's key and value.
            self.underlined = True
            return True
        if text - start <= self.column:
            return False
        if self.block:
            _mask(scanner, text, end, self.expected)
            return True
        return self._plain(scanner, text, end)

    def _plain(self, scanner: BlockScanner, text: int, end: int) -> bool:
        if key := _VALUE_KEY.re.match(scanner.data, text, end):
            mask_rest(scanner, key.end(), end, self.expected)
            return False
        text = match_end(INDENT, scanner.data, text, end)
        if _MAPPING_OR_COMMENT.re.match(scanner.data, text, end):
            return False
        mask_rest(scanner, text, end, self.expected)
        return self.expected.value_type in (ValueType.PASSWORD, ValueType.TOKEN)


def mask_yaml_value(
    scanner: BlockScanner, column: int, start: int, end: int, expected: ExpectedSecret
) -> MultilineValueFollower | None:
    """Handles the value of a key at `column`. Returns a follower if the value is on the lines below."""
    if start == end or scanner.data[start:end] == b"[":
        return MultilineValueFollower(column, expected, block=False)
    if BLOCK_SCALAR.re.match(scanner.data, start, end):
        return MultilineValueFollower(column, expected, block=True)
    count = len(scanner.found)
    mask_rest(scanner, start, end, expected)
    # YAML writers fold a long value that has spaces in it.
    folded = len(scanner.found) > count and end - start > 40 and b" " in scanner.data[start:end]
    return MultilineValueFollower(column, expected, block=False) if folded else None


class NextWordFollower:
    """Masks a flag's value on the next line: in a list, or after a backslash."""

    def __init__(self, expected: ExpectedSecret, *, anywhere: bool) -> None:
        self.expected = expected
        self.anywhere = anywhere

    def __call__(self, scanner: BlockScanner, start: int, end: int) -> bool:
        text = match_end(INDENT, scanner.data, start, end)
        is_flag = scanner.data[text : text + 2].lstrip(b"\"'").startswith(b"-")
        is_key = scanner.data[text : match_end(WORD, scanner.data, text, end)].endswith(b":")
        if (self.anywhere or text > start) and not is_flag and not is_key:
            (mask_word if self.anywhere else mask_rest)(scanner, text, end, self.expected)
        return False

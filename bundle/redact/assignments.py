"""Secrets that are identified by the name before them: `name=value` and `name: value`."""

from functools import partial

from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner, match_end
from bundle.redact.secret_names import (
    KEY_QUALIFIERS,
    NEUTRAL_SUFFIXES,
    NON_ENGLISH_PASSWORD_WORDS,
    ExpectedSecret,
    ValueType,
    expected_secret,
    is_secret,
)
from bundle.redact.values import (
    SPACE,
    WORD,
    NextWordFollower,
    mask_quoted,
    mask_rest,
    mask_word,
    mask_yaml_value,
    word_end,
)
from bundle.redact.word_appearance import appearance_of

NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
LONGEST_NAME = 120

_SUFFIX = rb"(?:[_.-]?(?:%s|\d))?" % NEUTRAL_SUFFIXES.replace(" ", "|").encode()
_QUALIFIED_KEY = rb"(?:%s)[_. -]?key" % "|".join(sorted(KEY_QUALIFIERS)).encode()
_NAME_WITH_SUFFIX = rb"pass(?:wor[dt]|wd|phrase|code)[\w.-]*|(?:token|secret|(?:api|private)_key|(?-i:_PASS|_PWD))_\w+"
_NON_ENGLISH_NAMES = "|".join(NON_ENGLISH_PASSWORD_WORDS).encode() + rb"|de[_-]?passe|mima|mdp"
_RARE_NAMES = rb"%s|%s|pwd|pw|pswd?|psk|authtok|secret-?id|dockerconfigjson|dockercfg" % (
    _NAME_WITH_SUFFIX,
    _NON_ENGLISH_NAMES,
)
_COMMON_NAMES = rb"token|secret|pass|auth|credentials?|creds|cookie|salt"
SECRET_NAME = rb"(?:%s|(?:%s|key|authorization)%s)" % (_RARE_NAMES, _COMMON_NAMES, _SUFFIX)
_QUOTE = rb"""(?:[\\"'\]]|\x1b\[0m)"""  # or the end of a coloured name
_ASSIGNED = rb"""[\\"']* *[:=] *[\\"']*"""

# Each trigger ends at least one byte after the separator, and before any further separator. The triggers exclude text
# that is common in logs (`key="a/b"`, `token: context deadline exceeded`), because a check in Python costs a hundred
# times more.
ASSIGNMENT_TRIGGERS = (
    rb"(?:%s|%s%s|(?-i:_(?:KEY|AUTH|CREDENTIALS?|CREDS|COOKIE)))%s*[ \t]*[:=][\s\S]"
    % (_RARE_NAMES, _QUALIFIED_KEY, _SUFFIX, _QUOTE),
    rb"(?:token|secret|pass)%s(?:%s+ ?: ?[^{ ]|: *(?:[^a-z ]|[a-z]+(?:[^a-z ]| +#)))" % (_SUFFIX, _QUOTE),
    rb"(?:token|pass|secret)%s%s*[ \t]*=[^\"]" % (_SUFFIX, _QUOTE),
    rb"(?:token|pass|(?:^|[^ ])secret)%s%s*[ \t]*=\"" % (_SUFFIX, _QUOTE),
    rb""" secret ?="(?-i:[a-z0-9.-]*"|[a-z0-9./-]*[^a-z0-9./"-])""",  # klog names a Secret as secret="namespace/name"
    rb"(?:[\w.-]key|auth|authorization|credentials?|creds|cookie|salt|sig|signature)%s%s(?:[\w+/%%]{11}|[|>])"
    % (_SUFFIX, _ASSIGNED),
    rb"key%s(?-i:[a-z0-9+/]*[A-Z])[\w+/]{6}" % _ASSIGNED,
)

_NUMBER = LazyPattern(rb"-?\d[\d.eE+-]*(?=[\s,}\]]|$)")
_ENDS_STRING = LazyPattern(rb'"(?:[\s,:}\]]|$)')
_VERSION_OR_PORT = LazyPattern(rb"v?\d+(?:\.\d+)+\S*|\d{1,5}(?:/.*)?|[/:?].*")
_PLAIN_WORDS = LazyPattern(rb"(?: [A-Za-z0-9!]+){1,8}$")
_PROSE_WORD = LazyPattern(rb"[A-Za-z][a-z]*(?:[-/'][a-z]+|-\d+)*[.,]?|[A-Z]+[.,]?|\S+:|\d{1,3}|[\[({&<].*")
# If one of these words follows a name, the text is a message about the secret and not its value.
MESSAGE_WORD = LazyPattern(
    rb"(?i)(?:a|an|the|is|was|are|has|and|or|not|no|to|for|from|in|on|of|with|when|if|as|via|must|may|can|cannot|will"
    rb"|should|requires?|required|flags?|options?|argument|parameter|instead|strings?|value|provided|specified|set"
    rb"|invalid|incorrect|wrong|missing|expired|error|failed|failure|unable|unknown|unexpected|unauthorized|denied"
    rb"|forbidden|permission|timeout|eof|context|ok|done|success|changed|updated|mismatch|unsupported)[.,:]?(?:\s|$)"
)


def find_assignment(scanner: BlockScanner, end: int) -> None:
    """Checks the `name: value` or `name=value` whose trigger ends at `end`."""
    data = scanner.data
    window = max(end - LONGEST_NAME, 0)
    separator = max(data.rfind(b":", window, end - 1), data.rfind(b"=", window, end - 1))
    if separator < max(scanner.read_to, scanner.line_start):
        return
    before = data[max(separator - LONGEST_NAME, scanner.line_start) : separator]
    spaced = before.rstrip(b" \t").removesuffix(b"\x1b[0m")
    named = spaced.rstrip(b"\\\"']")
    lead = named.rstrip(NAME_BYTES)
    name = named[len(lead) :]
    if lead.endswith(b"\x1b["):
        name = name.partition(b"m")[2]
    if lead.endswith(b"\\"):  # a line break in a string whose opening quote is on another line
        name = name[1:]
    elif name.lower() == b"key" and lead.endswith(b" "):
        name = lead[:-1].rpartition(b" ")[2] + b" key" if lead.lower().endswith(_KEY_LEADS) else name
    if not (expected := expected_secret(name)) or lead.endswith(b"checksum/"):
        return
    quote = spaced[len(named) :]
    start = separator + 1 + (data[separator : separator + 2] in (b"=>", b":="))
    if quote.endswith(b'"') or (start == scanner.end and not _ENDS_STRING.re.match(data, start, scanner.line_end)):
        scanner.select_line()  # An unmatched quote earlier in the line must not hide this assignment.
    name_start = separator - len(before) + len(lead)
    if data[separator] == 0x3D:
        _after_equals(scanner, name_start, start, expected)
    elif quote:
        after_quoted_key(scanner, name_start, start, expected, quote)
    else:
        _after_colon(scanner, name_start, start, expected)


_KEY_LEADS = (b"api ", b"access ", b"secret ", b"license ", b"encryption ", b"unseal ", b"recovery ", b"certificate ")


def column_of(scanner: BlockScanner, name_start: int) -> int | None:
    """Returns the name's column if the name is the first thing in its line or string. Otherwise returns None."""
    column = name_start - scanner.start
    if not 0 <= column <= 400:
        return None
    lead = scanner.data[scanner.start : name_start]
    if lead.endswith((b'"', b"'")):
        column, lead = column - 1, lead[:-1]
    elif lead.endswith(b"/"):  # an annotation's prefix
        lead = lead[:-1].rstrip(NAME_BYTES)
        column = len(lead)
    return None if lead.strip(b" \t-#") else column


def _after_equals(scanner: BlockScanner, name_start: int, start: int, expected: ExpectedSecret) -> None:
    data, end = scanner.data, scanner.end
    value = match_end(SPACE, data, start, end)
    spaced = data[start - 2] in b" \t" or data[start - 1] == 0x3E
    if data.startswith(b"= ", start) or (value > start and not spaced):
        return
    first = column_of(scanner, name_start) is not None
    is_variable = scanner.in_string or data[name_start:start].isupper()
    if data.startswith((b'"""', b"'''"), value, end):
        if value + 3 == end:
            scanner.follow("value", NextWordFollower(expected, anywhere=True))
        else:
            mask_quoted(scanner, value + 2, end, expected)
    elif end - value == 1 and data[value] == 0x5C:
        scanner.follow("value", NextWordFollower(expected, anywhere=True))
    elif first and (spaced or (is_variable and _PLAIN_WORDS.re.match(data, match_end(WORD, data, value, end), end))):
        mask_rest(scanner, value, end, expected)
    else:
        mask_word(scanner, value, end, expected)


def after_quoted_key(
    scanner: BlockScanner, name_start: int, start: int, expected: ExpectedSecret, quote: bytes
) -> None:
    data, end = scanner.data, scanner.end
    value = match_end(SPACE, data, start, end)
    if mask_quoted(scanner, value, end, expected):
        return
    if number := _NUMBER.re.match(data, value, end):
        if is_secret(expected.value_type, number[0]):
            scanner.mask(value, number.end(), expected.kind, quote=_json_quote(quote))
    elif data.startswith((b"{", b"true", b"false", b"null"), value) or (
        data.startswith(b"[", value) and end > value + 1
    ):
        return
    elif (column := column_of(scanner, name_start)) is not None:
        _yaml_value(scanner, column, value, expected)
    else:
        _in_sentence(scanner, value, expected)


def _json_quote(after_name: bytes) -> bytes:
    """Returns the quote to put around a JSON string here. It is the same as the quote that closed the name."""
    if after_name in (b'\\"', b'\\\\\\"'):
        return after_name
    return b'"' if after_name.endswith(b'"') else b""


def _after_colon(scanner: BlockScanner, name_start: int, start: int, expected: ExpectedSecret) -> None:
    data, end = scanner.data, scanner.end
    value = match_end(SPACE, data, start, end)
    column = column_of(scanner, name_start)
    if value == start < end:
        _after_colon_without_space(scanner, name_start, value, expected)
    elif column is not None and not _is_message(data, value, end):
        _yaml_value(scanner, column, value, expected)
    elif data[max(name_start - 2, 0) : name_start].rstrip().endswith((b"{", b",")) and not _is_message(
        data, value, end
    ):
        mask_word(scanner, value, end, expected)
    else:
        _in_sentence(scanner, value, expected)


def _is_message(data: bytes, value: int, end: int) -> bool:
    word = MESSAGE_WORD.re.match(data, value, end)
    return word is not None and word.end() < end


def _after_colon_without_space(scanner: BlockScanner, name_start: int, value: int, expected: ExpectedSecret) -> None:
    """Handles `name:value`. Go prints struct fields this way, but image tags, ports and ARNs look the same."""
    if mask_quoted(scanner, value, scanner.end, expected):
        return
    previous = scanner.data[name_start - 1 : name_start]
    if previous == b":" or _VERSION_OR_PORT.re.fullmatch(
        scanner.data[value : value + 12].split(b" ")[0].rstrip(b",;)")
    ):
        return
    if previous in (b"/", b"@"):
        expected = expected._replace(value_type=ValueType.GENERATED)
    mask_word(scanner, value + scanner.data.startswith(b"[", value), scanner.end, expected)


def _in_sentence(scanner: BlockScanner, value: int, expected: ExpectedSecret) -> None:
    """Handles `some words password: X`, where X is either the password or the reason why something failed."""
    data, end = scanner.data, scanner.end
    if value == end and not scanner.in_string:
        scanner.follow("alone", partial(_alone_on_line, expected))
    if mask_quoted(scanner, value, end, expected) or MESSAGE_WORD.re.match(data, value, end):
        return
    stop = word_end(data, value, end)
    scanner.read_to = value
    word = data[value : min(stop, value + 400)]
    if expected.value_type is ValueType.PASSWORD:
        is_last = stop == end or data[stop] != 0x20
        if (is_last and (word.isalpha() or appearance_of(word))) or not _PROSE_WORD.re.fullmatch(word):
            mask_word(scanner, value, end, expected)
    elif len(word) >= 8 and (not _PROSE_WORD.re.fullmatch(word) or (word.isalpha() and len(word) >= 20)):
        mask_word(scanner, value, end, expected)


def _alone_on_line(expected: ExpectedSecret, scanner: BlockScanner, start: int, end: int) -> bool:
    """Checks the line after a sentence that ends in a colon, such as kubeadm's `Using certificate key:`."""
    start = match_end(SPACE, scanner.data, start, end)
    if match_end(WORD, scanner.data, start, end) == end:
        mask_word(scanner, start, end, expected._replace(value_type=ValueType.GENERATED))
    return False


def _yaml_value(scanner: BlockScanner, column: int, value: int, expected: ExpectedSecret) -> None:
    below = mask_yaml_value(scanner, column, value, scanner.end, expected)
    if below and not scanner.in_string:
        scanner.follow("value", below)

"""Secrets in logs that have no setting name: long random words, and passwords that a sentence announces."""

from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner, FoundSecret, match_end
from bundle.redact.secret_names import NON_ASCII_PASSWORD_WORDS
from bundle.redact.word_appearance import Appearance, appearance_of, random_spans
from bundle.redact.word_roles import Role, is_public, key_before, role_for_key, without_certificates

KIND = "random-word"

# Matches changes of case that are common in random text and rare in CamelCase, and the rest of the word.
TRIGGER = (
    rb"(?-i:(?:[a-z][A-Z]+[0-9]|[0-9][a-z]{1,3}[A-Z]|[A-Z0-9][A-Z][a-z]{1,2}[A-Z0-9]|[0-9][A-Z][a-z]+[0-9]"
    rb"|[A-Z][a-z]{1,2}[0-9]+[A-Za-z]|[A-Z][a-z]{1,2}[A-Z]+[a-z]{1,2}[A-Z0-9])[\w+/-]*[^\w+/-])"
)
_NOUNS = b"|".join([b"pass(?:word|phrase|code)|credentials?", *(word.encode() for word in NON_ASCII_PASSWORD_WORDS)])
ANNOUNCING_WORD = rb"%s|token|secret|[ _]key" % _NOUNS
ANNOUNCING_END = rb"(?::|%s|below\.?)" % "：".encode()
BELOW_TRIGGER = rb'(?:%s)[^\n"]*%s[ \r]*\n' % (ANNOUNCING_WORD, ANNOUNCING_END)
_ANNOUNCED = rb"%s|(?:api|access|secret|licen[cs]e|private|master) key|token" % _NOUNS
_LINKING_WORDS = rb"is|was|now|set|to|provided|generated|changed|reset|used"
_MAYBE_SECRET = rb""":? (?:\w+ ?[/:] ?)?[\\"']*[\w@#!-]*(?:\d|[a-z]{9}\r?\n)"""
BESIDE_TRIGGER = rb"secret is |(?:%s)(?: (?:%s|for|of)[ :]|%s)" % (_ANNOUNCED, _LINKING_WORDS, _MAYBE_SECRET)

_RUN_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/_-"
_MAX_RUN_LENGTH = 1 << 16
_PADDING = LazyPattern(rb"={1,2}(?![\w\"'])|==?(?=[\"'](?:\W|$))")
_ESCAPE_END = LazyPattern(rb"u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.")
_ALONE = LazyPattern(rb"""[\s*>|]*+["']?([^\s"'\\]{6,200}?)["']?[\s*|]*$""")
_DECORATION = LazyPattern(rb"[\s*=#_-]*$")
_BESIDE = LazyPattern(
    rb"""(?i)(?<![\w-])(?:%s|secret(?= is))(?: (?:%s))*+(?: (?:for|of) [^\s:]+(?: [^\s:]+){0,2}?(?::|(?: (?:%s))+))?"""
    rb""":? +(?:\w+ ?[/:] ?)?["']?([\w@#!$%%^&*+-]{6,200}+)(?![/:=]|\.\w)"""
    % (_ANNOUNCED, _LINKING_WORDS, _LINKING_WORDS)
)
_MAX_BLANK_LINES = 3


def find_random_words(data: bytes, ends: list[int]) -> list[FoundSecret]:
    """Returns the random parts of the words that end at the positions `ends`."""
    ends = [end for end in ends if not data[max(end - 16, 0) : end].strip(_RUN_BYTES)]
    data = without_certificates(data) if ends else data
    return [one for end in ends if data[end - 1] != 0x20 for one in _find_in_word(data, end)]


def _find_in_word(data: bytes, end: int) -> list[FoundSecret]:
    reach = 128 if data[max(end - 128, 0) : end].strip(_RUN_BYTES) else _MAX_RUN_LENGTH
    before = data[max(end - reach, 0) : end]
    start = end - len(before) + len(before.rstrip(_RUN_BYTES))
    if data[start - 1 : start] == b"\\":
        start = match_end(_ESCAPE_END, data, start, end)
    elif data[start - 1 : start] == b"%":
        start += 2
    run = data[start : match_end(_PADDING, data, end, end + 4)]
    if b"REDACTED" in run or is_public(data, start) or role_for_key(key_before(data, start)) is Role.ID:
        return []
    return [
        FoundSecret(start + first, start + stop, KIND, run[first:stop])
        for first, stop in random_spans(run)
        if not first or not (is_public(data, start + first) or role_for_key(key_before(data, start + first)) is Role.ID)
    ]


def find_password_in_sentence(scanner: BlockScanner) -> None:
    """Masks a password in a sentence such as `the password of admin is now Summer2024`."""
    for match in _BESIDE.re.finditer(scanner.data, scanner.start, scanner.end):
        appearance = appearance_of(match[1])
        # An unknown word may be the next word of the sentence, or a name that Kubernetes made.
        is_last = match[1].isalnum() and not scanner.data[match.end() : scanner.end].strip(b"\"'. ")
        if appearance > Appearance.UNKNOWN or (appearance and is_last and not match[0].lower().startswith(b"token")):
            scanner.mask(*match.span(1), "password")


def find_password_below(scanner: BlockScanner) -> None:
    """Masks a password that is alone on a line below its announcement. Jenkins prints its first password this way."""
    scanner.follow("announced", _PasswordBelowFollower())


class _PasswordBelowFollower:
    def __init__(self) -> None:
        self._blank_lines = 0

    def __call__(self, scanner: BlockScanner, start: int, end: int) -> bool:
        if _DECORATION.re.match(scanner.data, start, end):
            self._blank_lines += 1
            return self._blank_lines <= _MAX_BLANK_LINES
        word = _ALONE.re.match(scanner.data, start, end)
        if (
            word
            and not word[1].endswith(b":")
            and not word[1].startswith((b"/", b"-", b"http"))
            and appearance_of(word[1])
        ):
            scanner.mask(*word.span(1), "password")
        return False

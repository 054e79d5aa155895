"""Finds possible secrets in configuration. A word is kept only if its appearance or its role shows it is harmless."""

import re
from collections.abc import Iterator
from functools import lru_cache

from bundle.redact.log_prefixes import BEFORE_TEXT
from bundle.redact.patterns import PLACEHOLDER, LazyPattern
from bundle.redact.scanner import BlockScanner, FoundSecret, match_end
from bundle.redact.secret_names import ValueType, expected_secret, is_secret, words_of
from bundle.redact.word_appearance import (
    UUID,
    Appearance,
    appearance_of,
    is_known,
    is_passphrase,
    is_random_with_symbols,
    is_unusual,
    random_spans,
)
from bundle.redact.word_roles import Role, is_public, key_before, role_for_key, without_certificates

#: The word looks like a password or a key, so it is also masked everywhere else.
SUSPECT = "suspect-value"
#: The word is only not known to be harmless, so it is masked only in configuration.
UNKNOWN = "unknown-word"
SUDO_TRIGGER = rb"(?-i: ; COMMAND=)"
TRACE_TRIGGER = rb"%s\+{1,3} [a-z/]" % BEFORE_TEXT

_BASE64_RUN = LazyPattern(rb"(?<!\\)[A-Za-z0-9+/_-]{16,}+={0,2}")
_WITH_SYMBOLS = LazyPattern(rb"""(?<![^\s"'=:,])[!#-&(-+.0-9;<>-\[\]-~-]{10,80}+(?![^\s"',])""")
_SYMBOL = LazyPattern(rb"[!#$&*@^?]|%(?![0-9A-F]{2})")
# Escapes are matched first, so that they do not become part of a word. `@` and `&` separate words, except in passwords
# such as `Admin@123`.
_WORD = LazyPattern(
    rb"\\{1,8}+(?:u[0-9a-fA-F]{4}|x[0-9a-f]{2})|\\.|%[0-9A-F]{2}|REDACTED(?:[0-9a-f]{12}|-\d+)"
    rb"|([A-Za-z]{3,}[@&]\d{2,}+[!@#$%&*]*+(?![\w.:-])"
    rb"|(?:[A-Za-z]@(?=ss))?(?:[A-Za-z0-9]|[\xc3-\xc5][\x80-\xbf])"
    rb"(?:[\w.#!$^*+~-]*?(?:(?!REDACTED)[A-Za-z0-9]|[\xc3-\xc5][\x80-\xbf])|%(?![0-9A-F]{2})(?=\w))*+(?:(?<=\d)[!#$*]+)?)"
)
_IS_KEY = LazyPattern(rb"""[\\"']* ?(?:=(?![=\s"']*$)|:(?:\s|$)|\{)|\(|[\\"']+:""")
_HOST = LazyPattern(rb"(?:[\w-]+\.)+(?:com|net|org|io|cn|dev|cloud|local|internal|svc|[a-z]{2})(?![\w.+-])")
_PASSWORD_AND_HOST = LazyPattern(rb":[^\s/@]{0,300}@")
_PORT = LazyPattern(rb":\d{2,5}(?![\w:@])")
_CHUNK = LazyPattern(rb"""[^\s"'=,;()<>\[\]{}|]*""")
_EARLIER_ITEMS = LazyPattern(rb"""["'\[]*[\w,./+-]*""")
_SYSTEM_PATH = LazyPattern(
    rb"(?:\w+://)?/(?:var|dev|run|etc|sys|proc|mnt|opt|data|home|usr|tmp|srv|host|subscriptions)/"
)
_IMAGE = LazyPattern(rb"[a-z0-9][\w.:-]*(?:/[\w.-]+)+:$")
_COMMENT = LazyPattern(rb"""[ \t]*(?:#|//|;|\*|<!--|"?(?:summary|description|message|title|help)"?:)""")
_COMMON_WORD = LazyPattern(
    rb"(?i)\b(?:the|is|are|of|has|was|be|this|that|an|and|for|not|will|can|der|die|und|de|la|que)\s"
)
_WHOLE_VALUE = LazyPattern(
    rb"""(?m)(?:^|[:=] ?|["'>])((?:[A-Za-z][a-z]{2,}+ ){2,11}[A-Za-z][a-z]{2,}+)(?=["'<]|[ \t]*$)"""
)
_NAMED_LIKE_A_SECRET = LazyPattern(
    rb"""(?im)(?<![\w.-])([\w.-]{0,80}(?:secret|key))["']?(?:: +|=| = )["']?([a-z][\w.-]{5,200})["']?[ \t]*(?:,|$)"""
)
_CONFIGURATION = LazyPattern(
    rb"(?:^|/)(?:etc|args|[\w-]*manifests)/|\.(?:conf|conflist|ya?ml|toml|json|env|service|ini|cfg|properties|sh|xml|tmpl)$"
    rb"|(?:^|systemctl.)cat\b"
)
_FILES_OF_NAMES = LazyPattern(rb"(?:hosts|hostname|resolv\.conf|-release|fstab|machine-id|\.crt|\.pem)$")
_XML_PROPERTY = LazyPattern(rb"<name>([\w.-]{1,200})</name>\s*<value>([^<\n]+)</value>")
_SECRET_OBJECT_WORDS = frozenset(("tls", "cert", "certs", "ca", "creds", "credentials", "login", "auth", "config"))


def find_in_configuration(text: bytes, key: bytes = b"", min_role: Role = Role.VALUE) -> list[FoundSecret]:
    """Returns the words that may be secrets. `key` is the name of the setting that holds the whole text."""
    text, random = without_certificates(text), []
    for run in _BASE64_RUN.re.finditer(text):
        for start, end in random_spans(PLACEHOLDER.re.sub(lambda one: b"0" * len(one[0]), run[0])):
            random.append(FoundSecret(run.start() + start, run.start() + end, SUSPECT, run[0][start:end]))
    for run in _WITH_SYMBOLS.re.finditer(text):
        if _SYMBOL.re.search(run[0]) and b"REDACTED" not in run[0] and is_random_with_symbols(run[0]):
            random.append(FoundSecret(*run.span(), SUSPECT, run[0]))
    found = [one for one in random if max(min_role, _role(text, one.start, one.end, key)) < Appearance.RANDOM]
    rest = bytearray(text)
    for one in random:
        rest[one.start : one.end] = b" " * (one.end - one.start)
    for word, appearance in suspicious_words(bytes(rest)):
        if appearance > max(min_role, _role(text, *word.span(), key)):
            # An id is not secret in other places. Neither is a word that is only missing from the vocabulary.
            kind = UNKNOWN if appearance is Appearance.UNKNOWN or UUID.re.search(word[0]) else SUSPECT
            found.append(FoundSecret(*word.span(), kind, word[0]))
    for setting in _XML_PROPERTY.re.finditer(text):
        if (expected := expected_secret(setting[1])) and is_secret(expected.value_type, setting[2]):
            found.append(FoundSecret(*setting.span(2), expected.kind, setting[2]))
    return [*found, *_passphrases(text, key, min_role), *_secrets_that_look_like_names(text, key)]


def find_in_setting(value: bytes, key: bytes, min_role: Role) -> list[FoundSecret]:
    """Like `find_in_configuration`, for a field of an object.

    If the field is named like a password, all of it is masked.
    """
    return (_cached_find_in_setting if len(value) < 500 else _find_in_setting)(value, key, min_role)


def _find_in_setting(value: bytes, key: bytes, min_role: Role) -> list[FoundSecret]:
    expected = expected_secret(key)
    is_password = (
        expected
        and expected.value_type is ValueType.PASSWORD
        and not value.startswith(b"-")
        and b"\n" not in value.strip()
    )
    if expected and is_password and value and is_secret(expected.value_type, value) and b"REDACTED" not in value:
        return [FoundSecret(0, len(value), expected.kind, value)]
    return find_in_configuration(value, key, min_role)


_cached_find_in_setting = lru_cache(maxsize=1 << 14)(_find_in_setting)  # replicas repeat their settings


def is_configuration(file_name: str) -> bool:
    """Whether a node's file, or a command's output, is configuration that a person wrote."""
    name = file_name.encode(errors="replace")
    return bool(_CONFIGURATION.re.search(name)) and not _FILES_OF_NAMES.re.search(name)


def unusual_words(text: bytes) -> set[bytes]:
    return set(filter(is_unusual, set(_WORD.re.findall(text))))


def suspicious_words(text: bytes) -> Iterator[tuple[re.Match[bytes], Appearance]]:
    """Yields each word whose appearance is not PLAIN, regardless of its role."""
    if odd := set(filter(appearance_of, set(_WORD.re.findall(text)))):
        yield from ((word, appearance_of(word[1])) for word in _WORD.re.finditer(text) if word[1] in odd)


def _role(text: bytes, start: int, end: int, outer_key: bytes) -> Role:
    if is_public(text, start):
        return Role.ID
    window = text[max(start - 300, 0) : start]
    line = window[window.rfind(b"\n") + 1 :]
    chunk = line[len(line) - match_end(_CHUNK, line[::-1], 0, len(line)) :]  # back to the last space or quote
    if (role := _role_in_address(text, start, end, chunk)) is not None:
        return role
    key = key_before(text, start)
    if not key and b"\n" not in window and _EARLIER_ITEMS.re.fullmatch(line):
        key = outer_key
    role = role_for_key(key) if key else Role.VALUE
    if chunk.endswith(b":") and role is not Role.ID:  # as in `user:password`
        return Role.VALUE
    if chunk.count(b"/") == 1 and not chunk.startswith(b"/") and expected_secret(key):  # or `user/password`
        return Role.VALUE
    if chunk.endswith(b"/") or text[end : end + 1] == b"/":
        is_place = _SYSTEM_PATH.re.match(chunk) or b".microsoftonline." in chunk or b"sts.windows." in chunk
        role = Role.VALUE if b"://" in chunk and role is not Role.ID else role
        return max(role, Role.PLACE if is_place else Role.WORD)
    if _PORT.re.match(text, end):
        return max(role, Role.NAME)
    return max(role, Role.WORD) if _is_syntax_or_prose(text, end, line, chunk) else role


def _role_in_address(text: bytes, start: int, end: int, chunk: bytes) -> Role | None:
    """Returns the role of a word in a login, a host name, an image or an ARN. Returns None for any other word."""
    if text.startswith(b"@sha256:", end) or chunk.startswith(b"arn:"):
        return Role.ID
    if chunk.endswith(b"://") and _PASSWORD_AND_HOST.re.match(text, end):
        return Role.WORD
    if text[end : end + 1] == b"@" and chunk.endswith((b":", b"/")) and b"/" not in chunk.partition(b"://")[2]:
        return Role.VALUE
    if chunk.endswith((b"://", b"@")) or _HOST.re.match(text, start, start + 253):
        return Role.ID if b"." in text[start : end + 1] else Role.NAME
    return Role.PLACE if _IMAGE.re.fullmatch(chunk) and b"//" not in chunk else None


def _is_syntax_or_prose(text: bytes, end: int, line: bytes, chunk: bytes) -> bool:
    """Whether the word is a setting's name, a flag, a variable, a directive, or a part of a sentence."""
    if _IS_KEY.re.match(text, end) or chunk in (b"-", b"--") or chunk.endswith((b"$", b".", b"_")):
        return True
    if line.endswith((b"${", b"$(", b"<")) or line.strip() == b"[":
        return True
    rest = text[end : end + 200].partition(b"\n")[0]
    if not line.strip() and b"\n" in text and rest.strip():
        return True
    return bool(_COMMENT.re.match(line) and not chunk and line.rstrip(b"\"' ")[-1:] not in (b":", b"=")) or (
        len(_COMMON_WORD.re.findall(line + b" " + rest)) >= 2
    )


def _passphrases(text: bytes, key: bytes, min_role: Role) -> Iterator[FoundSecret]:
    if b" " not in text or min_role > Role.VALUE:
        return
    for value in _WHOLE_VALUE.re.finditer(text):
        if is_passphrase(value[1].split()) and not role_for_key(key_before(text, value.start(1)) or key):
            yield FoundSecret(*value.span(1), UNKNOWN, value[1])


def _secrets_that_look_like_names(text: bytes, key: bytes) -> Iterator[FoundSecret]:
    """Finds values such as `secret: a-b-c`.

    Such a value is kept only if it looks like the name of a Secret, or if the bundle contains that name.
    """
    for setting in _NAMED_LIKE_A_SECRET.re.finditer(text) if b"ecret" in text or b"ey" in text else ():
        if _may_hold_secret(setting[1]) and not _SECRET_OBJECT_WORDS & set(words_of(setting[2])):
            yield FoundSecret(*setting.span(2), UNKNOWN, setting[2])
    if _may_hold_secret(key) and len(text) > 5 and text.replace(b"-", b"").isalpha():
        words = words_of(text)
        if sum(map(is_known, words)) * 2 < len(words):
            yield FoundSecret(0, len(text), UNKNOWN, text)


def _may_hold_secret(key: bytes) -> bool:
    return (expected := expected_secret(key)) is not None and expected.value_type is ValueType.SECRET_OR_NAME


def find_in_sudo_line(scanner: BlockScanner) -> None:
    """Masks secrets in a line from sudo, which logs each command with its arguments."""
    start = scanner.data.find(b" ; COMMAND=", scanner.start, scanner.end) + len(b" ; COMMAND=")
    if start > scanner.start:
        for one in find_in_configuration(scanner.data[start : scanner.end]):
            scanner.mask(start + one.start, start + one.end, one.kind)


def find_in_trace(scanner: BlockScanner) -> None:
    """Masks secrets in a command that `set -x` printed after a `+`. Ids and names stay, as in the rest of the log."""
    if scanner.data.startswith(b"+", scanner.start):
        for one in find_in_configuration(scanner.data[scanner.start : scanner.end], min_role=Role.WORD):
            if appearance_of(one.value) is not Appearance.ID:
                scanner.mask(scanner.start + one.start, scanner.start + one.end, one.kind)

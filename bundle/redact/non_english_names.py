"""Secrets after a name that is not in ASCII, as in `密码：abc`, or after a full-width colon."""

import json
import re

from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner
from bundle.redact.secret_names import NON_ASCII_SECRET_NAMES, ValueType, is_secret
from bundle.redact.word_appearance import appearance_of

_SPELLINGS = sorted({form for name in NON_ASCII_SECRET_NAMES for form in (name, name.capitalize(), name.upper())})
# JSON writers may escape all that is not ASCII.
_NAMES = b"|".join(re.escape(form.encode()) for name in _SPELLINGS for form in (name, json.dumps(name)[1:-1]))
_ENGLISH = rb"pass(?:word|wd)?|pwd|token|secret|key"
_FULL_WIDTH = "：|＝".encode() + rb"|\\uff1a"
_WORD_FOR_IS = "为|是|為|は|는|은".encode()

TRIGGER = rb"%s|(?:%s) ?(?:%s|%s)" % (_NAMES, _ENGLISH, _FULL_WIDTH, _WORD_FOR_IS)

# Chinese and Japanese put no space after a word, so an unquoted value ends at its last ASCII character.
_VALUE = rb"""(?:"(?P<a>(?:[^"\\]|\\.)++)"|'(?P<b>[^'"]++)'|(?P<c>[!#-&(-\[\]-~]++)|(?P<d>[\x80-\xff]{1,99}+)[ \t]*$)"""
_AFTER_NON_ASCII = rb"""(?:%s)[\w-]{0,20}?["']?[ \t]*(?P<sign>(?:%s)?(?:[:=]|%s)|%s)?""" % (
    _NAMES,
    _WORD_FOR_IS,
    _FULL_WIDTH,
    _WORD_FOR_IS,
)
_AFTER_ENGLISH = rb"(?:%s) ?(?P<wide>%s|%s)" % (_ENGLISH, _FULL_WIDTH, _WORD_FOR_IS)
_SETTING = LazyPattern(
    rb"(?i)(?:%s|%s)(?:[ \t]|%s)*%s" % (_AFTER_NON_ASCII, _AFTER_ENGLISH, "\u3000|“|「".encode(), _VALUE)
)
# These words show that the text is a message about a password: wrong, not, no, empty, expired, invalid and so on.
_MESSAGE = LazyPattern("错|錯|不|无|無|未|空|已|过期|失败|请|正|誤|違|ません|오류|않|не|Не|ошиб".encode())


def find_non_ascii_names(scanner: BlockScanner) -> None:
    for setting in _SETTING.re.finditer(scanner.data, scanner.start, scanner.end):
        group = setting.lastgroup or ""
        start, value = setting.start(group), setting[group]
        if group == "c":
            value = value.rstrip(b",;)]}")
        elif scanner.data[start - 1] == 0x22 and not value.strip(b",:]} "):  # between two strings
            continue
        is_assigned = bool(setting["sign"] or setting["wide"]) and not _MESSAGE.re.search(value)
        if group == "c" and scanner.data[setting.start() : start].rstrip(b": ").endswith(b'"'):
            if value.isdigit():
                scanner.mask(start, start + len(value), "password", quote=b'"')
        elif (is_assigned or _looks_like_password(value)) and is_secret(ValueType.PASSWORD, value):
            scanner.mask(start, start + len(value), "password")


def _looks_like_password(value: bytes) -> bool:
    return bool(appearance_of(value)) or (value.isdigit() and len(value) > 5)

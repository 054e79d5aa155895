"""Decides whether a line break is inside a word (where a terminal breaks lines) or between words."""

import re
from functools import cache
from pathlib import Path

_CONTEXT_CHARACTERS = 300
_QUOTED_NAME_START = re.compile(r'(?<![\w"])"\w[\w-]{0,200}+[:/.@][\w:/.@-]{0,200}+(?<![:.])$')
_QUOTED_NAME_END = re.compile(r'[\w:/.@-]{0,200}+"(?![\w"])')
_CLOSING = re.compile(r'[:,;)\]]|\.(?![./])|\\?"(?:[:,)]|$)')
_NEVER_STARTS_A_LINE = re.compile(r"[:,;] \w|\)[:,]")
_ADDRESS_START = re.compile(r"\d\.\d{0,3}$|\.\d{1,3}:\d{0,4}$")
_ADDRESS_END = re.compile(r"[\d.:]{1,20}: [a-z]")
_LETTERS_BEFORE = re.compile(r"[a-z]++[A-Z]?|[A-Z]*")  # This pattern is matched against the reversed line.
_LETTERS_AFTER = re.compile(r"[a-z]+|[A-Z]+(?![a-z]{2})|")
_OPEN_TOKEN = re.compile(r"\w[/_=(-]$|\w[./]\w[^\s/]*+(?<=\w\.)$")


def splits_a_word(above: str, below: str) -> bool:
    """Whether a break is certainly inside a word.

    It is if the lower line starts with punctuation that never starts a line, or with the rest of a word or an address.
    """
    if _NEVER_STARTS_A_LINE.match(below) or (
        _ADDRESS_START.search(above[-_CONTEXT_CHARACTERS:]) and _ADDRESS_END.match(below)
    ):
        return True
    tail, head = _letters_at(above, below)
    return bool(tail and head) and tail + head in _words() and head not in _words()


def is_within_a_token(above: str, below: str) -> bool:
    """Whether two lines, which are known to belong together, must be joined without a space."""
    if not above or not below or below[0].isspace():
        return False
    above = above[-_CONTEXT_CHARACTERS:]
    if (
        splits_a_word(above, below)
        or _CLOSING.match(below)
        or (_QUOTED_NAME_START.search(above) and _QUOTED_NAME_END.match(below))
    ):
        return True
    if not (above[-1].isalnum() and below[0].isalnum()):
        return below[0].isalnum() and bool(_OPEN_TOKEN.search(above))
    tail, head = _letters_at(above, below)
    if tail + head in _words() and tail and head:
        return True
    return tail not in _words() and head not in _words() and not below[0].isupper() and tail + head != ""


def _letters_at(above: str, below: str) -> tuple[str, str]:
    before, after = (
        _LETTERS_BEFORE.match(above[:-_CONTEXT_CHARACTERS:-1]),
        _LETTERS_AFTER.match(below, 0, _CONTEXT_CHARACTERS),
    )
    return before[0][::-1].lower() if before else "", after[0].lower() if after else ""


@cache
def _words() -> frozenset[str]:
    """Words that occur in error messages. If a word is missing, only a message that breaks inside it is affected."""
    return frozenset(Path(__file__).with_name("words.txt").read_text(encoding="ascii").split())

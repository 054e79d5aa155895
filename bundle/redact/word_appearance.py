"""Classifies one word by its appearance alone: as an ordinary word or name, or as a possible secret."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache
from importlib.resources import files

from bundle.redact.patterns import LazyPattern


class Appearance(IntEnum):
    """From harmless to most suspicious."""

    PLAIN = 0  # a number, an ordinary word, or a name made of these
    UNKNOWN = 1  # long, and not in the vocabulary: `walruspepper`, `kafka123`
    TYPED = 2  # what a person types as a password: `Summer2024`
    ID = 3  # a UUID, hex digits or random text in lower case: an id, a digest or a key
    RANDOM = 4


_MIN_UNKNOWN_LENGTH = 9
_MIN_RANDOM_LENGTH = 16
_MAX_CHECKED_LENGTH = 400
_SHORT_WORDS = frozenset(b"To Of In Is By On At No Or Up Id Ip ID IP IO DB V".split())
_PREFIXES = ("un", "re", "de", "pre", "sub", "non", "dis", "in", "im", "no", "co", "up", "on", "is", "to", "by", "db")
# Maps each ending to the letters that it may have replaced in the stem.
_ENDINGS = {
    **dict.fromkeys(("s", "es", "d", "ly", "ment", "ness", "less", "ful", "ship", "ism", "id", "db", "up"), ("",)),
    **dict.fromkeys(("in", "ip", "fs", "mq", "ui", "js", "io", "on"), ("",)),
    **dict.fromkeys(("ed", "er", "or", "ing", "ion", "ation", "able", "ive", "al", "ity", "ance", "ence"), ("", "e")),
    **dict.fromkeys(("ies", "ied", "ier", "iest", "ication", "ily"), ("y",)),
    "bility": ("ble",),
    "cy": ("t",),
}
_ENGLISH_ENDING = LazyPattern(
    rb"(?:[st]ions?|ments?|ness|[ai]ble|it(?:y|ies)|[ae]nc[ey]|i[sz]e[dr]?|ated?|ically|ous|ing|ive|[^e]ed)$"
)
# An atom is one word of a CamelCase name, or a run of digits. A piece is a run of letters and digits.
_ATOM = LazyPattern(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PIECE = LazyPattern(rb"[A-Za-z0-9]+")
_UNPRONOUNCEABLE = LazyPattern(
    rb"[^aeiouy]{5}|[aeiou]{4}|q[^ul]|[^aeiounrdb]j|j[^aeious]|[^aeioun]x|[^aeiouytz]z|[vwh][bcfgkpv]"
)
_UNIT = rb"alpha|beta|rc|[mun]?s|[mhdwypxba]|[kKMGTP]i?[bB]?|[mgt]i?b?|mbit|min|days?|st|nd|rd|th|px|e"
_NUMBER = LazyPattern(
    rb"[vVx]?\d++(?:(?:%s)\d*+){0,3}|0x[0-9a-fA-F]{1,16}|\d+(?:T\d+Z?|Z)|PT?(?:\d+[DHMST]T?)+" % _UNIT
)
_HEX = LazyPattern(rb"(?:0x)?(?:[0-9a-f]{10,}|[0-9A-F]{10,})")
_SHORT_HEX = LazyPattern(rb"[0-9a-f]{6,9}|[0-9A-F]{6,9}")
_CLOUD_ID = LazyPattern(rb"[a-z]{1,12}-0[0-9a-f]{16}")
UUID = LazyPattern(rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NUMBERED = LazyPattern(
    rb"(?i)(?:sha|aes|ppc|rsa|[ehpr]s|iso|cp|rfc|[ae]d|x|secp|prime|poly|pkcs|[a-z]{1,2})\d+(?:[a-z]\d|le)?"
)
_SIZE_FLAG = LazyPattern(rb"[A-Za-z]{1,4}\d+[kKmMgG]")  # -Xmx512m
_PASSWORD_STEM = LazyPattern(
    rb"(?i)(?:my|super|top|very|our|root|admin|test|dev|prod|strong|secure)+(?:secret|pass|password|passwd|pwd)+\d*"
    rb"|.*(?:pass|password|passwd|secret|changeme|changeit|letmein|qwerty|welcome)\d+|change(?:me|it)|letmein"
)
_LEET = LazyPattern(rb"[A-Za-z][0134][a-z]{2}|[a-z]{2}[0134][a-z]")
_WITH_SYMBOL = LazyPattern(
    rb"[A-Za-z]{3,}[@#!$%&*+]+\d{2,}[@#!$%&*]*|[A-Z][a-z]{3,}[_.-]\d{3,}[@#!$%&*]*|[A-Za-z]{4,}\d+[@#!$%&*]+"
)
_GROUPS = LazyPattern(rb"(?:[A-Z0-9]{4,8}-){2,}[A-Z0-9]{4,8}")
_SEPARATED = LazyPattern(rb"[^/_+-]+")


@cache
def _vocabulary() -> frozenset[str]:
    lines = files(__package__).joinpath("vocabulary.txt").read_text("ascii").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


@lru_cache(maxsize=1 << 15)
def _is_vocabulary_form(word: str, steps: int = 2) -> bool:
    if word in _vocabulary():
        return True
    if not steps or len(word) < 4:
        return False
    stems = [word[len(prefix) :] for prefix in _PREFIXES if word.startswith(prefix)]
    for ending, replaced in _ENDINGS.items():
        if word.endswith(ending) and len(stem := word[: -len(ending)]) > 1:
            stems += [stem + end for end in replaced] + [stem[:-1]] * (stem[-1] == stem[-2])
    return any(_is_vocabulary_form(stem, steps - 1) for stem in stems)


@lru_cache(maxsize=1 << 15)
def is_known(word: str) -> bool:
    """Whether a lower-case word is in the vocabulary, in any form, or is a compound such as `productcatalog`."""
    if _is_vocabulary_form(word):
        return True
    cuts = range(3, len(word) - 2) if len(word) <= 48 else ()
    return any(_is_vocabulary_form(word[:cut], 1) and is_known(word[cut:]) for cut in cuts)


def _is_known_atom(atom: bytes) -> bool:
    return is_known(atom.decode().lower())


def _is_pronounceable(atom: bytes) -> bool:
    letters = atom.lower()
    vowels = len(letters) - len(letters.translate(None, b"aeiouy"))
    return vowels * 4 >= len(letters) and not _UNPRONOUNCEABLE.re.search(letters)


def _word_share(text: bytes) -> float:
    """Returns the fraction of the letters that belong to known or pronounceable words."""
    in_words = letters = 0
    for atom in _ATOM.re.findall(text):
        if not atom.isdigit():
            letters += len(atom)
            if len(atom) >= 3 and (
                _is_known_atom(atom) or (len(atom) >= 5 and not atom.isupper() and _is_pronounceable(atom))
            ):
                in_words += len(atom)
            elif atom in _SHORT_WORDS:
                letters -= len(atom)
    return in_words / letters if letters else 1


def random_spans(run: bytes) -> Iterator[tuple[int, int]]:
    """Yields the long, random, mixed-case parts of a run of base64 characters.

    Words and ids between slashes are not included.
    """
    if len(run) > _MAX_CHECKED_LENGTH:  # For long packed data, it is enough to check the start and the end.
        if any(any(random_spans(part)) for part in (run[:_MAX_CHECKED_LENGTH], run[-_MAX_CHECKED_LENGTH:])):
            yield 0, len(run)
        return
    start = end = 0
    for part in (*_SEPARATED.re.finditer(run), None):
        if part and not _is_word_or_number(part[0]):
            start, end = start if end > start else part.start(), part.end()
            continue
        stretch = run[start:end]
        if (
            len(stretch) >= _MIN_RANDOM_LENGTH
            and _word_share(stretch) < 0.45
            and _changes_case(stretch)
            and (stretch.endswith(b"=") or max(map(len, _SEPARATED.re.findall(stretch))) >= 8)
        ):
            # A key in base64 may start or end with a symbol.
            yield (0 if run[:start] in (b"+", b"_") else start), (len(run) if len(run) - end == 1 else end)
        start = end


def _is_word_or_number(part: bytes) -> bool:
    if len(part) < 5:
        return len(part) >= 3 and part.islower() and part.decode() in _vocabulary()
    return bool(_HEX.re.fullmatch(part)) or part.isdigit() or (_word_share(part) > 0.7 and not part.endswith(b"="))


def _changes_case(text: bytes) -> bool:
    atoms = [atom for atom in _ATOM.re.findall(text) if not atom.isdigit()]
    if text.isalpha() and len(text) >= 3.2 * len(atoms):  # abbreviations in CamelCase
        return False
    lower = sum(not atom.isupper() for atom in atoms)
    return lower >= 2 and sum(not atom.islower() for atom in atoms) >= 3


@lru_cache(maxsize=1 << 16)
def appearance_of(word: bytes) -> Appearance:
    """Classifies a word that has no spaces or quotes. Dots, dashes and other symbols may join its pieces."""
    pieces = _PIECE.re.findall(word)
    if len(pieces) == 1 and len(pieces[0]) == len(word):
        return _appearance_of_piece(word)
    if _CLOUD_ID.re.fullmatch(word):
        return Appearance.PLAIN
    if UUID.re.search(word):
        return max(Appearance.ID, appearance_of(UUID.re.sub(b"", word)))
    if _GROUPS.re.fullmatch(word) and not any(_is_known_atom(piece.rstrip(b"0123456789")) for piece in pieces):
        return Appearance.PLAIN if word.replace(b"-", b"").isdigit() else Appearance.RANDOM
    if _WITH_SYMBOL.re.fullmatch(word):
        return Appearance.TYPED
    if not word.isascii():  # The vocabulary covers only English.
        return Appearance.TYPED if re.search(rb"[a-z]\d{3}", word) else Appearance.PLAIN
    if is_passphrase(pieces) and b"." not in word:
        return Appearance.UNKNOWN
    is_name = len(pieces) > 1 and not word.translate(None, b"-._").strip(b"abcdefghijklmnopqrstuvwxyz0123456789")
    appearances = [
        _appearance_of_piece(piece) for piece in pieces if len(piece) >= (_MIN_RANDOM_LENGTH if is_name else 0)
    ]
    appearance = max(appearances, default=Appearance.PLAIN)
    if appearance <= Appearance.UNKNOWN and not is_name and is_random_with_symbols(word):
        return Appearance.RANDOM
    is_joined = len(pieces) > 1 and word.translate(None, b"-._").isalnum()
    return (
        Appearance.PLAIN
        if appearance is Appearance.UNKNOWN and is_joined and any(map(_is_known_atom, pieces))
        else appearance
    )


def is_passphrase(words: list[bytes]) -> bool:
    """Whether these are the unrelated words of a passphrase."""
    if len(words) < 3 or not all(word.isalpha() and len(word) > 3 and word[1:].islower() for word in words):
        return False
    known = sum(_is_vocabulary_form(word.decode().lower()) for word in words)
    return len(words) - known >= 3 and known * 3 < len(words)


def is_random_with_symbols(word: bytes) -> bool:
    """Whether a word looks like a generated password with symbols. Such a password has only short pieces."""
    pieces = _PIECE.re.findall(word)
    letters = b"".join(pieces)
    return (
        len(letters) >= 8
        and b"a-z" not in word
        and len(_ATOM.re.findall(word)) > len(pieces) + 1
        and _changes_case(word)
        and (_word_share(word) < 0.3)
    )


def _appearance_of_piece(piece: bytes) -> Appearance:
    if len(piece) <= 5 or _SHORT_HEX.re.fullmatch(piece) or _NUMBER.re.fullmatch(piece):
        return Appearance.ID if len(piece) >= 24 else Appearance.PLAIN
    if _HEX.re.fullmatch(piece):
        return Appearance.ID
    if _PASSWORD_STEM.re.fullmatch(piece):
        return Appearance.TYPED
    atoms = _ATOM.re.findall(piece)
    words = [atom for atom in atoms if not atom.isdigit()]
    if len(atoms) == 1:
        if len(piece) < _MIN_UNKNOWN_LENGTH or _is_known_atom(piece):
            return Appearance.PLAIN
        if not _is_pronounceable(piece):
            return Appearance.RANDOM if len(piece) >= _MIN_RANDOM_LENGTH else Appearance.UNKNOWN
        return Appearance.PLAIN if _ENGLISH_ENDING.re.search(piece.lower()) else Appearance.UNKNOWN
    if len(atoms) == len(words):
        return _appearance_of_camel_case(piece, words)
    appearance = _appearance_with_digits(piece, words)
    return Appearance.ID if appearance is Appearance.RANDOM and piece.islower() else appearance


def _appearance_of_camel_case(piece: bytes, words: list[bytes]) -> Appearance:
    if len(piece) >= 8 and len(words) >= 3 and _word_share(piece) < 0.45:
        return Appearance.RANDOM
    known = sum(len(word) for word in words if len(word) > 2 and _is_known_atom(word))
    return Appearance.PLAIN if len(piece) < _MIN_UNKNOWN_LENGTH or known * 3 >= len(piece) else Appearance.UNKNOWN


def _appearance_with_digits(piece: bytes, words: list[bytes]) -> Appearance:
    if _NUMBERED.re.fullmatch(piece) or _SIZE_FLAG.re.fullmatch(piece):
        return Appearance.PLAIN
    has_both_cases = not piece.islower() and not piece.isupper()
    if len(words) >= 3 and len(piece) >= (8 if has_both_cases else 12) and _word_share(piece) < 0.45:
        return Appearance.RANDOM
    longest_number = max(map(len, re.findall(rb"\d+", re.sub(rb"256|384|512|509|128", b"0", piece))))
    unknown = [word for word in words if len(word) > 2 and not _is_known_atom(word)]
    if has_both_cases:
        known = sum(len(word) for word in words if len(word) > 2 and word not in unknown)
        is_mostly_words = known * 2 >= len(piece) if len(words) > 1 and unknown else known or len(piece) < 8
        is_name = (
            longest_number <= 2
            and is_mostly_words
            and (len(words) > 1 or not unknown)
            and (len(words) > 1 or len(words[0]) < 6)
        )
        return Appearance.PLAIN if is_name or len(piece) < 7 else Appearance.TYPED
    if len(piece) >= _MIN_RANDOM_LENGTH and not all(map(_is_pronounceable, unknown)):
        return Appearance.RANDOM
    if longest_number > 2 or (unknown and (len(piece) >= 7 or _LEET.re.search(piece))):
        return Appearance.UNKNOWN
    return Appearance.PLAIN if _word_share(piece) > 0.5 or len(piece) < 8 else Appearance.UNKNOWN


@lru_cache(maxsize=1 << 16)
def is_unusual(word: bytes) -> bool:
    """Whether a word is rare enough to be searched for: suspicious, or joined from words that are not known."""
    if appearance := appearance_of(word):
        # A long name that contains an id, such as `crio-<id>.scope`, is not a key.
        return appearance is not Appearance.ID or bool(UUID.re.fullmatch(word)) or len(_PIECE.re.findall(word)) <= 2
    if len(word) < 8 or word.isalpha() or word.isupper() or b"." in word:
        return False
    unknown = (atom for atom in _ATOM.re.findall(word) if len(atom) > 4 and atom.isalpha() and not _is_known_atom(atom))
    return any(_is_pronounceable(atom) and not _ENGLISH_ENDING.re.search(atom) for atom in unknown)


def is_one_known_word(value: bytes) -> bool:
    return value.isalpha() and _is_known_atom(value) and appearance_of(value) is Appearance.PLAIN

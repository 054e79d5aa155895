"""Finds the plain text that a pattern cannot match without, so that a fast search can run before the regex."""

import importlib
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from analyzers.catalog.rarity import RARE, rarity

SHORTEST = 4

# The standard library's own parser, so that a pattern is read exactly as `re` will read it.
_parser: Any = importlib.import_module("re._parser")
_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
_ZERO_WIDTH = (_parser.AT, _parser.ASSERT, _parser.ASSERT_NOT)
# JSON logs escape these, so the raw line may spell them differently from the pattern.
_ESCAPED_IN_JSON = frozenset("\"'<>&\\")
_IGNORES_CASE = re.compile(r"\(\?[a-zL]*i")
_MOST_SPELLINGS = 24
_MOST_CONDITIONS = 2
# In a spelling, this stands for text that the pattern leaves open.
_OPEN = "\0"

#: The ways in which a part of a pattern can be written out.
_Spellings = frozenset[str]
_ANYTHING: _Spellings = frozenset({_OPEN})
_NOTHING: _Spellings = frozenset({""})
# However a quotation mark is escaped, it ends in one of these.
_QUOTE_ENDS: _Spellings = frozenset({'"', "u0022"})


class Literals(NamedTuple):
    """Every match holds one of `rarest`, and one of each list in `also`. They are in lower case if `any_case`."""

    rarest: list[str]
    also: list[list[str]]
    any_case: bool


def required_literals(pattern: str) -> Literals:
    """Raises ValueError if the pattern is bad or has none."""
    try:
        parts = _parts(_parser.parse(pattern))
    except re.error as error:
        raise ValueError(f"bad pattern {pattern!r}: {error}") from None
    any_case = bool(_IGNORES_CASE.search(pattern))
    if any_case:
        parts = [frozenset(map(str.lower, part)) for part in parts]
    choices = _choices(parts)
    if not choices:
        raise ValueError(f"the pattern {pattern!r} needs {SHORTEST} plain characters in a row in each alternative")
    chosen = choices[:1]
    for choice in choices:
        if len(chosen) <= _MOST_CONDITIONS and not any(_overlap(choice, other) for other in chosen):
            chosen.append(choice)
    return Literals(chosen[0], chosen[1:], any_case)


def _overlap(these: list[str], those: list[str]) -> bool:
    return any(this in that or that in this for this in these for that in those)


def _choices(parts: list[_Spellings]) -> list[list[str]]:
    """Lists of literals. Every match holds one literal of each list. The best list to search for comes first."""
    found = {frozenset(map(_rarest_piece, spellings)) for spellings in _stretches(parts)}
    usable = (_without_longer(literals) for literals in found if min(map(len, literals)) >= SHORTEST)
    return sorted(usable, key=_cost)


def _cost(literals: list[str]) -> tuple[object, ...]:
    commonest = min(map(rarity, literals))
    return -min(commonest, RARE), len(literals), -commonest, literals


@lru_cache(maxsize=1024)
def _rarest_piece(spelling: str) -> str:
    return max(spelling.split(_OPEN), key=lambda piece: (len(piece) >= SHORTEST, rarity(piece)))


def _without_longer(literals: frozenset[str]) -> list[str]:
    return sorted(literal for literal in literals if not any(other in literal for other in literals - {literal}))


def _stretches(parts: list[_Spellings]) -> Iterator[_Spellings]:
    """The spellings of each row of neighbouring parts, as long as they are few."""
    for start, spellings in enumerate(parts):
        if spellings == _ANYTHING:
            continue
        yield spellings
        for part in parts[start + 1 :]:
            if part == _ANYTHING or _too_many(spellings, part):
                break
            yield (spellings := _joined(spellings, part))


def _too_many(before: _Spellings, after: _Spellings) -> bool:
    return len(before) * len(after) > max(_MOST_SPELLINGS, len(before), len(after))


def _joined(before: Iterable[str], after: Iterable[str]) -> _Spellings:
    return frozenset(first + second for first in before for second in after)


def _parts(sequence: Any) -> list[_Spellings]:
    """A sequence's items, with each run of plain characters as one."""
    parts: list[_Spellings] = []
    run = ""
    for operator, value in sequence:
        if operator is _parser.LITERAL and _is_plain(value):
            run += chr(value)
        elif operator not in _ZERO_WIDTH:
            parts += [frozenset({run})] if run else []
            parts += _item(operator, value)
            run = ""
    return [*parts, frozenset({run})] if run else parts


def _is_plain(code: int) -> bool:
    return 32 <= code < 127 and chr(code) not in _ESCAPED_IN_JSON


def _item(operator: Any, value: Any) -> list[_Spellings]:
    if operator is _parser.LITERAL and value == ord('"'):
        return [_ANYTHING, _QUOTE_ENDS]
    if operator is _parser.SUBPATTERN:
        return _parts(value[3])
    if operator is _parser.BRANCH:
        return [frozenset().union(*map(_spelled_out, value[1]))]
    if operator is _parser.IN and all(kind is _parser.LITERAL and _is_plain(code) for kind, code in value):
        return [frozenset(chr(code) for _, code in value)]
    if operator in _REPEATS and value[0]:
        return [_ANYTHING, *_parts(value[2]), _ANYTHING]
    if operator in _REPEATS and value[1] == 1:
        return [_spelled_out(value[2]) | _NOTHING]
    return [_ANYTHING]


def _spelled_out(sequence: Any) -> _Spellings:
    parts = _parts(sequence)
    spellings = _NOTHING
    for part in parts:
        if _too_many(spellings, part):
            return frozenset(_OPEN + literal + _OPEN for literal in next(iter(_choices(parts)), [""]))
        spellings = _joined(spellings, part)
    return spellings

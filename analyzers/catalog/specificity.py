"""If several rules match one line, only the most specific ones keep their match."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analyzers.catalog.patterns import Matches, Pattern

    _Found = tuple[Pattern, re.Match[str]]

_WORD = re.compile(r"[A-Za-z]{2,}")


def most_specific(matches: "Matches") -> "Matches":
    """Each rule's first matching pattern, for the rules that no other rule overrides."""
    if len(matches) < 2:
        return matches
    faults = [found for found in matches if not found[0].recovery]
    left = [found for found in faults if not any(_overrides(other, found) for other in faults)] or faults
    kept: dict[tuple[str, bool], _Found] = {}
    for found in sorted(matches, key=lambda found: found[0].number):
        if found[0].recovery or found in left:
            kept.setdefault((found[0].rule.id, found[0].recovery), found)
    return list(kept.values())


def _overrides(one: "_Found", other: "_Found") -> bool:
    mine, theirs = one[0].rule, other[0].rule
    if mine is theirs or mine.id in theirs.refines:
        return False
    if mine.priority != theirs.priority or theirs.id in mine.refines:
        return mine.priority >= theirs.priority
    if mine.role == "noise" != theirs.role:
        # Ansible and JSON logs put a program's whole output on one line. Noise overrides only its inner line.
        return _inner_line(one[1]) == _inner_line(other[1]) and (theirs.generic or not _contains(other[1], one[1]))
    if theirs.role == "noise" != mine.role:
        return not mine.generic and _contains(one[1], other[1])
    if mine.generic != theirs.generic:
        return theirs.generic
    return _contains(one[1], other[1]) and _letters(one) > _letters(other)


def _contains(outer: re.Match[str], inner: re.Match[str]) -> bool:
    return outer.start() <= inner.start() and inner.end() <= outer.end() and outer.span() != inner.span()


def _letters(found: "_Found") -> int:
    """How many letters of the matched text are written out in the pattern."""
    spelled = found[0].text.lower()
    return sum(len(word) for word in set(_WORD.findall(found[1][0])) if word.lower() in spelled)


def _inner_line(match: re.Match[str]) -> int:
    return match.string.count("\\n", 0, match.start())

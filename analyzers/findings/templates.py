"""Fills a rule's texts with facts. In a command, a fact is always data to the shell, never syntax."""

import re
import shlex
from collections.abc import Callable, Iterator
from functools import lru_cache

from analyzers.catalog.placeholders import FIELD, Verbatim
from analyzers.findings.evidence import shortened

_SPAN = re.compile(r"`[^`\n]*`|^ {4}.*$", re.MULTILINE)
_ACTIVE_IN_QUOTES = re.compile(r"""['"`$\\!\x00-\x1f\x7f]""")
_LINE_BREAKS = re.compile(r"[\r\n]+\s*")
_LONGEST_FACT = 300
_MOST_LISTED = 5
_WORDS_FOR_UNKNOWN_FACTS = {
    "workload": "a workload",
    "subject": "a program",
    "pods": "a pod",
    "pod": "a pod",
    "unit": "a service",
}

#: Returns the values of a named fact: all of them if the second argument is true, otherwise only the first.
Facts = Callable[[str, bool], list[str]]


def fill_text(template: str, facts: Facts) -> str:
    """Fills a prose template. Text in `backticks` and lines indented by four spaces are filled as commands."""
    return "".join(_fill_parts(template.strip("\n"), facts)).rstrip()


def _fill_parts(template: str, facts: Facts) -> Iterator[str]:
    position = 0
    for span in _SPAN.finditer(template):
        yield FIELD.sub(lambda field: _in_prose(field, facts), template[position : span.start()])
        yield fill_command(span[0], facts)
        position = span.end()
    yield FIELD.sub(lambda field: _in_prose(field, facts), template[position:])


def fill_command(template: str, facts: Facts) -> str:
    def fill(field: re.Match[str]) -> str:
        values = facts(field[1], bool(field[2]))
        if not values:
            return field[1].upper() if field[3] is None else field[3]
        return " ".join(_in_command(value, _inside_quotes(template[: field.start()])) for value in values)

    return FIELD.sub(fill, template)


def _in_prose(field: re.Match[str], facts: Facts) -> str:
    values = [_shortened(value) for value in facts(field[1], bool(field[2]))]
    if not values:
        return (
            _WORDS_FOR_UNKNOWN_FACTS.get(field[1], f"the {field[1].replace('_', ' ')}")
            if field[3] is None
            else field[3]
        )
    if len(values) > _MOST_LISTED:
        values[_MOST_LISTED - 1 :] = ["others"]
    return values[0] if len(values) == 1 else f"{', '.join(values[:-1])} and {values[-1]}"


def _shortened(value: str) -> str:
    if isinstance(value, Verbatim):
        return value
    # A backtick would open a command in the text around it.
    line = _LINE_BREAKS.sub(" ", value).replace("`", "'")
    return shortened(line, most=_LONGEST_FACT)


def _in_command(value: str, inside_quotes: bool) -> str:
    if isinstance(value, Verbatim):
        return value
    harmless = _ACTIVE_IN_QUOTES.sub("?", value[:_LONGEST_FACT])
    # A leading dash would make a name an option.
    return harmless if inside_quotes else shlex.quote(re.sub(r"^-", "?", harmless))


@lru_cache(maxsize=4096)
def _inside_quotes(before: str) -> bool:
    open_quote = ""
    for character in re.sub(r"\\.", "", before):
        if character == open_quote:
            open_quote = ""
        elif not open_quote and character in "'\"":
            open_quote = character
    return bool(open_quote)

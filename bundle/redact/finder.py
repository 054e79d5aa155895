"""Finds the secrets in a block of text. One fast pass finds the triggers, and Python checks only those places."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from bundle.redact import (
    assignments,
    configuration,
    directives,
    flags,
    json_logs,
    name_value_pairs,
    non_english_names,
    private_keys,
    random_words,
    secret_data,
)
from bundle.redact.escapes import map_to_escaped, unescape
from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner, FoundSecret, LineFollower
from bundle.redact.shapes import SHAPES, find_shape
from bundle.redact.triggers import Triggers

_MAX_DEPTH = 8  # of strings that are nested in strings


class _Rule(NamedTuple):
    """A trigger pattern, and the function to call when the trigger matches.

    `check_position` gets the position where the match ends. `search_line` is called once for the string or line around
    the match.
    """

    trigger: bytes
    check_position: Callable[[BlockScanner, int], None] | None = None
    search_line: Callable[[BlockScanner], None] | None = None
    spans_items: bool = False


# These are the first characters of a PEM file, a JSON document, a kubeconfig and a cloud-config in base64.
_ENCODED = LazyPattern(
    rb"(?<![A-Za-z0-9+/])(?:LS0tLS1CRUdJT|eyJ|ewo|YXBpVmVyc2lvbj|I2Nsb3VkLWNvbmZpZ)[A-Za-z0-9+/]{16,}+={0,2}"
)


def _find_encoded(scanner: BlockScanner) -> None:
    for match in _ENCODED.re.finditer(scanner.data, scanner.start, scanner.end):
        plain = secret_data.decoded(match[0] + b"=" * (-len(match[0]) % 4))
        if plain and find(plain):
            scanner.mask(*match.span(), "encoded-secret", plain)


_RULES = (
    *(_Rule(trigger, check_position=assignments.find_assignment) for trigger in assignments.ASSIGNMENT_TRIGGERS),
    _Rule(flags.TRIGGER, check_position=flags.find_flag),
    _Rule(name_value_pairs.TRIGGER, check_position=name_value_pairs.find_pair),
    _Rule(directives.TRIGGER, search_line=directives.find_directive),
    _Rule(non_english_names.TRIGGER, search_line=non_english_names.find_non_ascii_names, spans_items=True),
    _Rule(random_words.BELOW_TRIGGER, search_line=random_words.find_password_below),
    _Rule(random_words.BESIDE_TRIGGER, search_line=random_words.find_password_in_sentence, spans_items=True),
    _Rule(configuration.SUDO_TRIGGER, search_line=configuration.find_in_sudo_line),
    _Rule(configuration.TRACE_TRIGGER, search_line=configuration.find_in_trace),
    _Rule(json_logs.TRIGGER),
    # JSON writers escape `=`, `>`, `/` and colour codes. This rule needs no function, because any match makes the
    # finder unescape the string and search it again.
    _Rule(rb"(?:password|token|secret|key)\\+u00(?:3[de]|1b)|:\\+/\\+/[\w.-]*:"),
    _Rule(private_keys.TRIGGER, search_line=private_keys.find_private_keys),
    _Rule(secret_data.KIND_TRIGGER, search_line=secret_data.find_after_kind, spans_items=True),
    _Rule(secret_data.DATA_TRIGGER, search_line=secret_data.find_data, spans_items=True),
    _Rule(rb"(?-i:LS0tLS1CRUdJT|eyJ[a-zA-Z]|ewo[gJi]|YXBpVmVyc2lvbj|I2Nsb3VkLWNvbmZpZ)", search_line=_find_encoded),
    *(
        _Rule(shape.trigger, search_line=partial(find_shape, shape=shape), spans_items=shape.spans_items)
        for shape in SHAPES
    ),
)

TRIGGERS = Triggers([*(rule.trigger for rule in _RULES), random_words.TRIGGER])


@dataclass
class OpenValues:
    """The values that continue in the next block: in the text itself, and in the messages of its JSON log records."""

    followers: dict[str, LineFollower] = field(default_factory=dict)
    in_json_logs: "OpenValues | None" = None

    @property
    def is_open(self) -> bool:
        return bool(self.followers or (self.in_json_logs and self.in_json_logs.is_open))


def find(data: bytes, open_values: OpenValues | None = None, depth: int = 0) -> list[FoundSecret]:
    """Returns the secrets in `data`, which may overlap. Updates `open_values` for the next block."""
    open_values = open_values or OpenValues()
    if not data.endswith(b"\n"):
        data += b"\n"
    hits = TRIGGERS.hits(data)
    if not hits and not open_values.is_open:
        return []
    found = _find_in_lines(data, hits, open_values.followers, depth)
    if depth < _MAX_DEPTH and (messages := json_logs.JsonLogMessages.extract(data)):
        open_values.in_json_logs = open_values.in_json_logs or OpenValues()
        found += messages.place(find(messages.text, open_values.in_json_logs, depth + 1))
    return found


def _find_in_lines(
    data: bytes, hits: list[tuple[int, int]], followers: dict[str, LineFollower], depth: int
) -> list[FoundSecret]:
    scanner = BlockScanner(data, followers)
    searched: dict[int, tuple[int, int]] = {}
    string, is_escaped = -1, False
    random: list[int] = []
    for end, number in hits:
        if number == len(_RULES):
            random.append(end - 1)
            continue
        rule = _RULES[number]
        scanner.move_to(end - 2 if rule.check_position else end - 1)
        if scanner.in_string and scanner.start != string:
            string, is_escaped = scanner.start, _find_in_escaped(scanner, depth)
        if scanner.in_string and is_escaped and not _continues_after_string(scanner, rule, end):
            continue
        if rule.check_position:
            rule.check_position(scanner, end)
        elif rule.search_line:
            if rule.spans_items:
                scanner.select_line()
            key = number * 2 + scanner.in_string
            if searched.get(key) != (scanner.start, scanner.end):
                searched[key] = (scanner.start, scanner.end)
                rule.search_line(scanner)
    followers.clear()
    followers.update(scanner.unfinished)
    return scanner.found + random_words.find_random_words(data, random)


def _continues_after_string(scanner: BlockScanner, rule: _Rule, end: int) -> bool:
    """Whether the secret may continue after the end of this string.

    In Docker's JSON logs, each line of a private key is a separate string. A name with escapes can be one too.
    """
    return rule.trigger in (private_keys.TRIGGER, non_english_names.TRIGGER) and scanner.end - end <= 4


def _find_in_escaped(scanner: BlockScanner, depth: int) -> bool:
    """Unescapes the current string, which may hold a file or more JSON, and searches it.

    Returns False if the string has no escapes.
    """
    string = scanner.data[scanner.start : scanner.end]
    if b"\\" not in string:
        return False
    if depth == _MAX_DEPTH:
        scanner.mask(scanner.start, scanner.end, "encoded-secret")
    elif found := find(unescape(string), depth=depth + 1):
        scanner.found += map_to_escaped(found, string, scanner.start)
    return True

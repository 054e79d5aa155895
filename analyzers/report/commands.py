"""Finds the commands in a finding's text, and the placeholders in them that the reader must fill in."""

import re
from itertools import groupby

from analyzers.findings.analysis import Finding

# A word in capitals that is not an option, a variable or an assignment.
_CAPITALS = re.compile(r"(?<![\w$-])(?<!\$\{)(?:[A-Z][A-Z0-9_]*[A-Z0-9](?![\w=-])|(?:KEY|LABEL|NAME)(?==))")
_SEARCH_PATTERN = re.compile(r"\bgrep\b[^|;]*")
# Real keywords that are written in capitals: SQL, HTTP, iptables, signals and capabilities.
_KEYWORDS = re.compile(
    r"ALL|ALTER|AND|BY|CLIENT|CONFIG|CREATE|DELETE|FROM|GET|GLOBAL|GRANT|HEAD|IDENTIFIED|INFO|LIKE|LIMIT|LIST|ON|PING"
    r"|POST|PROCESSLIST|PUT|SELECT|SET|SHOW|STATUS|TO|VARIABLES|WHERE|WITH|ACCEPT|DOCKER|DROP|FORWARD|INPUT|MASQUERADE"
    r"|OUTPUT|P(?:OST|RE)ROUTING|REJECT|AVC|CA|DNS|HTTPS?|TCP|UDP|HUP|KILL|TERM|PROPAGATION|NET_\w+|SYS_\w+|REDACTED\w*"
    r"|\w+_PROXY|KUBECONFIG"
)
_PROGRAM_AND_ARGUMENT = re.compile(r"[a-z/][\w./-]* +\S")


def paragraphs(text: str) -> list[tuple[bool, list[str]]]:
    """Splits a finding's text into groups of lines. Returns (is_command, lines) for each group."""
    runs = groupby(text.split("\n"), lambda line: line.startswith("    "))
    return [(is_command, [line[4:] if is_command else line for line in lines]) for is_command, lines in runs]


def code_spans(line: str) -> list[tuple[bool, str]]:
    """Splits a line of prose at its backticks. Returns (is_code, text) for each piece."""
    return [(bool(position % 2), piece) for position, piece in enumerate(re.split(r"`([^`\n]+)`", line))]


def is_command(span: str) -> bool:
    """Whether a text in backticks is a command. Backticks also hold names and settings."""
    return bool(_PROGRAM_AND_ARGUMENT.match(span))


def placeholders(finding: Finding) -> list[str]:
    """The words that the reader must replace in a finding's commands. Words from its evidence are real values."""
    commands = [finding.confirm, *finding.next_evidence]
    for whole_lines, lines in paragraphs(finding.remedy):
        spans = (piece for line in lines for is_code, piece in code_spans(line) if is_code and is_command(piece))
        commands += lines if whole_lines else spans
    words = (word for command in commands for word in _CAPITALS.findall(_SEARCH_PATTERN.sub("", command)))
    quoted = set(re.findall(r"\w+", " ".join(item.shown for item in finding.evidence)))
    headings = {"NAME", "NAMESPACE", "NODE", "IMAGE", "VERSION"}  # kubectl prints these above its tables.
    return [word for word in dict.fromkeys(words) if not _KEYWORDS.fullmatch(word) and word not in quoted - headings]


def split_at_placeholders(command: str, words: list[str]) -> list[tuple[bool, str]]:
    """Splits a command at `words`. Returns (is_placeholder, text) for each piece."""
    pieces = re.split(rf"(?<![\w$-])({'|'.join(words)})(?![\w-])", command) if words else [command]
    return [(bool(position % 2), piece) for position, piece in enumerate(pieces)]


def fill_in_note(finding: Finding) -> str:
    *others, last = placeholders(finding) or [""]
    if others:
        return f"Replace {', '.join(others)} and {last} with your own values."
    return last and f"Replace {last} with your own value."

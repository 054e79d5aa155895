"""Writes the draft of a rule: a signature from a message, or a check from an object's field."""

import json
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from bundle.errors import KubecaseError
from bundle.model import Ref

_MOST_WORDS = 24
_WORD = re.compile(r"[^\s\"'`()\[\]{},;=\\，。：]+(?<![.:])")
# An address, a path, a number, an id or a placeholder. Error codes such as 403 and x509 stay.
_VARIES = re.compile(r"(?![45]\d\d$|[A-Za-z]\d{3}$)(?!i/o$).*(?:\d|/|@|REDACTED|[a-z]\.[a-z]+$)", re.ASCII)
_TEXTS = """\
severity = "critical"
confidence = "likely"
causes = {{ container-crashing = "owner", pod-not-ready = "owner", unit-failing = "unit" }}
title = {title}
explanation = "This rule is a draft. Say here what goes wrong, and why."
remedy = {remedy}
"""


class Wording(NamedTuple):
    rule: str
    title: str | None
    fix: str | None


class Draft(NamedTuple):
    toml: str
    python: str = ""


def signature(wording: Wording, message: str, example: str, names: Collection[str], *, lasting: bool) -> Draft:
    """Drafts a signature from a message. `names` are the customer's object names, which the rule must not contain."""
    pieces = list(_pieces(message, names))
    words = [position for position, (fixed, text) in enumerate(pieces) if fixed and any(map(str.isalpha, text))]
    if sum(len(pieces[position][1]) for position in words) < 8:
        raise KubecaseError("this message has too few fixed words for a rule; point at a line that shows what failed")
    # The root cause of an error is at its end, so keep the end.
    pieces = pieces[words[-_MOST_WORDS:][0] : words[-1] + 1]
    pattern = "".join(_escaped(text) if fixed else r"\S+" for fixed, text in pieces)
    fixed_text = "".join(text if fixed else "…" for fixed, text in pieces)
    title = "{subject} reports: " + " ".join(re.sub(r"[{}`]", "", fixed_text).split())
    return Draft(
        f"[[rule]]\nid = {_quoted(wording.rule)}\npatterns = [{_quoted(pattern)}]\n"
        + ("lasting = true\n" if lasting else "")
        + _texts(wording, title)
        + f"must_match = [{_quoted(example)}]\n"
    )


def field_check(wording: Wording, ref: Ref, api_version: str, path: str, value: object) -> Draft:
    def example(held: object) -> str:
        document = {"apiVersion": api_version, "kind": ref.kind, "metadata": {"name": "example", "uid": "1"}}
        return _quoted(json.dumps(_with_field(document, path.split("."), held)))

    kind = f"{ref.kind}.{ref.group}" if ref.group else ref.kind
    title = f"{{subject}} has {path} set to {{value}}"
    toml = f"[[rule]]\nid = {_quoted(wording.rule)}\n{_texts(wording, title)}"
    python = f'''\
from analyzers import Hit, check


@check({wording.rule!r}, needs=[{kind!r}])
def wrong_value(bundle):
    """This draft matches only the value from one case. Replace the comparison with a general test."""
    for item in bundle.all({kind!r}):
        value = item.get({path!r})
        if value == {value!r}:
            yield Hit(item, evidence=[item.cite({path.rpartition(".")[2]!r})], value=value)
'''
    return Draft(f"{toml}must_match = [{example(value)}]\nmust_not_match = [{example('another value')}]\n", python)


def _pieces(message: str, names: Collection[str]) -> Iterator[tuple[bool, str]]:
    """Splits the message. Yields (is_fixed, text), where a fixed piece is the same in every cluster."""
    position = 0
    for word in _WORD.finditer(message):
        yield True, message[position : word.start()]
        yield not (word[0] in names or _VARIES.match(word[0])), word[0]
        position = word.end()


def _escaped(text: str) -> str:
    """Unlike `re.escape`, this leaves spaces readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)


def _texts(wording: Wording, title: str) -> str:
    return _TEXTS.format(
        title=_quoted(wording.title or title), remedy=_quoted(wording.fix or "Say here what fixed it.")
    )


def _quoted(text: str) -> str:
    """A TOML string."""
    return (
        f"'{text}'"
        if "'" not in text and text.isprintable() and re.search(r'["\\]', text)
        else json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    )


def _with_field(holder: object, steps: list[str], value: object) -> object:
    if not steps:
        return value
    step, *rest = steps
    if step.isdecimal():
        return [*[{}] * int(step), _with_field({}, rest, value)]
    members = holder if isinstance(holder, dict) else {}
    return members | {step: _with_field(members.get(step), rest, value)}

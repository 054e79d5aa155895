"""Puts a caution before each step of a remedy that changes, restarts or destroys something."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from analyzers.findings.actions import ACTIONS, Action, Effect

_MARKS: dict[Effect, str] = {"changes": "Note", "restarts": "Caution", "deletes": "Caution", "destroys": "Warning"}
_MARKED = re.compile(r"(Note|Caution|Warning): the next step ")
_COMMAND = re.compile(r"`([^`\n]+)`|^ {4}(.+)$", re.MULTILINE)
# A step is a sentence with the commands below it. No step ends inside backticks, a command or a list's number.
_STEP = re.compile(r"(?: {4}.*|(?:\d+\. )?(?>`[^`\n]*`|\{[^{}\n]*\}|.)*?(?:\.(?= [A-Z`])|$))(?:\n {4}.*)*\s?", re.M)
_KUBECTL = re.compile(r"\b(?:kubectl|oc) ")
_SCOPE = re.compile(r" (?:(?:-n|--namespace|--context|--kubeconfig)[ =]\S+|-A\b)")
_OBJECT = re.compile(
    r"kubectl (?>set [a-z]+|[a-z]+) (?P<object>[\w.-]+/[\w.:-]+|[\w.,-]+ \w[\w.:-]*|\w+(?= --all))(?= |$)", re.ASCII
)
_NAMESPACE = re.compile(r" (?:-n|--namespace)[ =][\w-]+(?= |$)", re.ASCII)
# Words that show that the next verb is not an instruction: "do not delete", "after a reboot", "it will restart".
_NOT_AN_INSTRUCTION = re.compile(
    r"(?:\b(?:not|never|without|instead of|rather than|no need to)(?: run| use| \w+ or)?"
    r"|\b(?:an?|the|each|every|its|their|next|last|that|they|will|would|can|cannot|may|after|at|on|before))\s`?$",
    re.IGNORECASE,
)
_NO_RISK = re.compile(r"(?:none|no risk|nothing(?! \w))\b[^.]*\.?\s*", re.IGNORECASE)
_MOST_DANGEROUS_FIRST: tuple[Effect, ...] = ("destroys", "deletes", "restarts", "changes")


class Step(NamedTuple):
    text: str
    #: The step's actions, the most dangerous first, each with the command that performs it, if there is one.
    actions: dict[Action, str]


def split_steps(remedy: str) -> list[str]:
    return [found[0] for found in _STEP.finditer(remedy) if found[0]]


def steps(remedy: str) -> list[Step]:
    return [Step(text, dict(_actions(text))) for text in split_steps(remedy)]


def mark_of(line: str) -> str | None:
    """`Note`, `Caution` or `Warning`, if this line of a remedy was put before a step by `with_cautions`."""
    found = _MARKED.match(line)
    return found[1] if found else None


@lru_cache(maxsize=1024)
def with_cautions(remedy: str, risk: str) -> tuple[str, str]:
    """Returns the remedy with a caution before each step that is in `ACTIONS`, and the risk.

    A risk that is empty, or that claims there is no risk, is replaced by the effect of the most dangerous step.
    """
    text = ""
    cautioned: list[Action] = []
    for step in steps(remedy):
        new = [action for action in step.actions if action not in cautioned]
        # Next to a more dangerous action, a change or a restart gets no line of its own.
        new[1:] = [action for action in new[1:] if action.effect in ("destroys", "deletes")]
        if new:
            lines = [_caution(action, step.actions[action]) for action in new]
            text = "\n".join(filter(None, (text.rstrip(), *lines))) + "\n"
        cautioned += new
        text += step.text
    denial = _NO_RISK.match(risk)
    if cautioned and (denial or not risk):
        worst = min(cautioned, key=_danger_rank)
        risk = f"One step {worst.does}. {risk[denial.end() if denial else 0 :]}".rstrip()
    return text, risk


def _danger_rank(action: Action) -> int:
    return _MOST_DANGEROUS_FIRST.index(action.effect)


@lru_cache(maxsize=1024)
def _actions(step: str) -> dict[Action, str]:
    found: dict[Action, str] = {}
    for command in _commands(step):
        plain = _without_scope_options(command)
        if action := next((row for row in ACTIONS if row.command and re.search(row.command, plain)), None):
            found.setdefault(action, command)
    prose = _COMMAND.sub(lambda span: span[1] or "", step)
    claimed: set[int] = set()
    for action in ACTIONS:
        for words in re.finditer(action.prose, prose, re.IGNORECASE) if action.prose else ():
            if words.start() not in claimed and not _NOT_AN_INSTRUCTION.search(prose[: words.start()]):
                claimed.add(words.start())
                # The command is more exact than the sentence that introduces it.
                if action.effect == "destroys" or all(
                    _danger_rank(action) < _danger_rank(by) or not found[by] for by in found
                ):
                    found.setdefault(action, "")
    return {action: found[action] for action in sorted(found, key=_danger_rank)}


def _without_scope_options(command: str) -> str:
    """A kubectl command without the options that may appear anywhere in it, such as `-n`."""
    return _SCOPE.sub("", _KUBECTL.sub("kubectl ", command)) if _KUBECTL.search(command) else command


def _commands(step: str) -> Iterator[str]:
    for span in _COMMAND.finditer(step):
        if span[2] or not re.search(r"\b(?:not|never) (?:run|use) $", step[: span.start()], re.IGNORECASE):
            yield from (part.strip() for part in re.split(r"&&|; | \|\|? ", span[1] or span[2]))


def _caution(action: Action, command: str) -> str:
    backup = action.backup.replace("{save}", _backup_command(command))
    first = ", and ".join(filter(None, (action.check and f"check that {action.check}", backup)))
    return f"{_MARKS[action.effect]}: the next step {action.does}." + (f" First {first}." if first else "")


def _backup_command(command: str) -> str:
    """The command that saves the object which `command` names. It copies only words that are safe in a shell."""
    named = _OBJECT.search(_without_scope_options(command))
    namespace = _NAMESPACE.search(command)
    target = named["object"] if named else "KIND NAME"
    return f"kubectl{namespace[0] if namespace else ''} get {target} -o yaml > before.yaml"

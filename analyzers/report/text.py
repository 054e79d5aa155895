"""The terminal report. Its first screen holds the top cause, its effects, the proof and the fix."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import click

from analyzers.findings.analysis import Finding
from analyzers.findings.cautions import mark_of
from analyzers.report.commands import fill_in_note, paragraphs
from analyzers.report.outline import Outline, counted, gap_line
from analyzers.report.proof import caption, marked_lines, place, underlined
from bundle.model import Evidence, Gap
from bundle.terminal import printable

T = TypeVar("T")

_COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}
_MARK_COLOURS = {"Warning": "red", "Caution": "yellow"}
_INDENT = "   "
_CAUSES_IN_FULL = 10
_LIST_ROWS = 5
_BASIS_ROWS = 12
_TREE_ROWS = 10
_EVIDENCE_LINES = 2
# A command in backticks stays on one line, so that it can be copied.
_INLINE_COMMAND = re.compile(r"`[^`]*`")
_STEP = re.compile(r"\d\. ")
_HARD_SPACE = "\x00"


class TextReport:
    def __init__(self, outline: Outline, *, width: int = 100, colour: bool = False, everything: bool = False) -> None:
        self._outline = outline
        self._width = width
        self._colour = colour
        self._everything = everything

    def render(self) -> str:
        return "\n".join(self._lines()).rstrip() + "\n"

    def _lines(self) -> Iterator[str]:
        outline, analysis = self._outline, self._outline.analysis
        yield from self._gaps("Part of the upload is lost, so findings may be missing", outline.damage)
        yield from self._wrapped(outline.headline, "", bold=True)
        yield from self._wrapped(f"Input: {outline.contents}", "", dim=True)
        yield from self._wrapped(outline.complaint.sentence if outline.complaint else "", "")
        yield ""
        yield from self._list(*outline.basis, most=_BASIS_ROWS)
        in_full = self._first(analysis.causes, _CAUSES_IN_FULL)
        for number, cause in enumerate(in_full, start=1):
            yield from self._cause(number, cause)
        yield from self._list("More causes", analysis.causes[len(in_full) :], format_row=_one_line)
        yield from self._list(
            "Looks alarming, but is harmless",
            [f"{item.title.rstrip('.')}. {item.explanation}" for item in outline.noise],
        )
        yield from self._list("Problems that have ended", outline.history, format_row=_one_line)
        yield from self._list("Minor findings, not linked to any failure", outline.notes, format_row=_one_line)
        yield from self._list("Ignored", [f"{item.title}: {item.reason}" for item in analysis.ignored])
        yield from self._gaps("Gaps", outline.gaps)
        yield from self._not_run()
        yield from self._wrapped(outline.recognised, "", dim=True)

    def _cause(self, number: int, cause: Finding) -> Iterator[str]:
        yield from self._wrapped(cause.title, _INDENT, first=f"{number}. ", bold=True, fg=_COLOURS[cause.severity])
        yield self._styled(f"{_INDENT}{cause.severity}, {cause.confidence} · {cause.rule} · id {cause.id}", dim=True)
        yield from self._wrapped(cause.explanation, _INDENT)
        if branches := list(self._outline.tree(cause)):
            yield self._heading("Led to")
            shown = self._first(branches, _TREE_ROWS)
            for branch in shown:
                stem = "".join("   " if last else "│  " for last in branch.lasts[:-1])
                twig, below = ("└─ ", "   ") if branch.lasts[-1] else ("├─ ", "│  ")
                yield from self._wrapped(branch.text, _INDENT + stem + below, first=_INDENT + stem + twig)
            yield from self._more_line(len(branches) - len(shown), _INDENT)
        yield self._heading("Evidence")
        for evidence in self._first(cause.evidence, _EVIDENCE_LINES):
            yield from self._evidence(evidence)
        yield self._heading("What to do" if cause.confidence == "undetermined" else "Fix")
        yield from self._prose(cause.remedy)
        yield from self._wrapped(cause.risk and f"Risk: {cause.risk}", _INDENT)
        yield from self._commands("Confirm with", [cause.confirm] if cause.confirm else [])
        yield from self._commands("For more evidence, run", cause.next_evidence)
        yield from self._wrapped(fill_in_note(cause), _INDENT, fg="yellow")
        if cause.reference:
            yield self._styled(f"{_INDENT}See {cause.reference}", dim=True)
        yield from self._changes_and_peers(cause)
        yield ""

    def _changes_and_peers(self, cause: Finding) -> Iterator[str]:
        if changes := self._first(self._outline.changes_before(cause), 2):
            yield self._heading("What changed")
        for change, when in changes:
            yield from self._wrapped(f"{self._outline.masked(change.summary)}, {when}", _INDENT)
            for detail in self._first(change.details(), _LIST_ROWS):
                yield from self._wrapped(self._outline.numbered(detail), _INDENT + "    ", first=_INDENT + "  ")
        if peers := self._outline.peers(cause):
            yield self._heading("How the failing pods differ")
            for line in peers.lines:
                yield from self._wrapped(self._outline.masked(line), _INDENT + "  ", first=_INDENT)

    def _evidence(self, evidence: Evidence) -> Iterator[str]:
        yield self._styled(_INDENT + caption(evidence), fg="cyan")
        indent = _INDENT + "  "
        if self._colour:
            for before, telling, after in marked_lines(evidence, self._width - len(indent)):
                yield indent + before + (telling and click.style(telling, bold=True, underline=True)) + after
        else:
            yield from (indent + line for line in underlined(evidence, self._width - len(indent)))

    def _prose(self, text: str) -> Iterator[str]:
        for is_command, lines in paragraphs(text):
            # An indented here-document would not end when it is pasted.
            indent = "" if any("<<" in line for line in lines) else _INDENT + "  "
            for line in lines:
                if is_command:
                    yield self._styled(indent + line, fg="green")
                elif mark := mark_of(line):
                    yield from self._wrapped(line, _INDENT, bold=mark == "Warning", fg=_MARK_COLOURS.get(mark))
                else:
                    yield from self._wrapped(line, _INDENT + ("   " if _STEP.match(line) else ""), first=_INDENT)

    def _commands(self, label: str, commands: Sequence[str]) -> Iterator[str]:
        if commands:
            yield f"{_INDENT}{label}:"
            yield from (self._styled(f"{_INDENT}  {command}", fg="green") for command in commands)

    def _gaps(self, heading: str, gaps: Sequence[Gap]) -> Iterator[str]:
        return self._list(heading, [gap_line(gap) for gap in gaps])

    def _not_run(self) -> Iterator[str]:
        not_run = self._outline.analysis.not_run
        yield from self._list("Broken rules", [f"{item.rule}: {item.reason}" for item in not_run if item.broken])
        skipped = [f"{item.rule}: {item.reason}" for item in not_run if not item.broken]
        if self._everything:
            yield from self._list("Checks that could not run", skipped)
        elif skipped:
            yield self._styled(
                f"{counted(len(skipped), 'check')} could not run on this input; --all shows why.", dim=True
            )

    def _list(
        self, heading: str, rows: Sequence[T], most: int = _LIST_ROWS, format_row: Callable[[T], str] = str
    ) -> Iterator[str]:
        if rows:
            yield self._styled(f"{heading} ({len(rows)})", bold=True)
            shown = self._first(rows, most)
            for row in shown:
                yield from self._wrapped(format_row(row), _INDENT, first=" - ")
            yield from self._more_line(len(rows) - len(shown), _INDENT)
            yield ""

    def _more_line(self, hidden: int, indent: str) -> Iterator[str]:
        if hidden:
            yield self._styled(f"{indent}and {hidden:,} more; --all shows them", dim=True)

    def _first(self, items: Sequence[T], most: int) -> Sequence[T]:
        return items if self._everything else items[:most]

    def _heading(self, text: str) -> str:
        return "\n" + self._styled(_INDENT + text, bold=True)

    def _wrapped(
        self,
        text: str,
        indent: str,
        *,
        first: str | None = None,
        bold: bool = False,
        dim: bool = False,
        fg: str | None = None,
    ) -> Iterator[str]:
        joined = _INLINE_COMMAND.sub(lambda span: span[0].replace(" ", _HARD_SPACE), printable(text))
        lines = textwrap.wrap(
            joined,
            self._width,
            initial_indent=indent if first is None else first,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return (self._styled(line.replace(_HARD_SPACE, " "), bold=bold, dim=dim, fg=fg) for line in lines)

    def _styled(self, text: str, *, bold: bool = False, dim: bool = False, fg: str | None = None) -> str:
        safe = printable(text).replace("\n", "\\n")
        return (
            click.style(safe, fg=fg, bold=bold or None, dim=dim or None)
            if self._colour and (bold or dim or fg)
            else safe
        )


def _one_line(finding: Finding) -> str:
    where = f" ({place(finding.evidence[0])})" if finding.evidence else ""
    return finding.title + where

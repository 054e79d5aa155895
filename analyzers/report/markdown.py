"""A reply that is ready to paste into a ticket: cause, proof, fix, and what to send next."""

import re
from collections.abc import Iterator, Sequence

from analyzers.findings.analysis import Finding
from analyzers.findings.cautions import mark_of
from analyzers.report.commands import code_spans, fill_in_note, paragraphs
from analyzers.report.outline import CERTAINTY, Outline, counted, gap_line
from analyzers.report.proof import caption, underlined
from bundle.terminal import printable

_CAUSES_IN_FULL = 3
_ROWS = 8
_WIDTH = 100
# Markdown syntax to escape: links, images, HTML, emphasis, tables, and a ticket system's mentions and references.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~@#&]|(?<!\w)_|_(?!\w)|(?<=\w)(?=://)|(?<=\bwww)(?=\.)")


def render_markdown(outline: Outline) -> str:
    return printable("\n\n".join(filter(None, _blocks(outline)))) + "\n"


def _blocks(outline: Outline) -> Iterator[str]:
    analysis = outline.analysis
    yield from _list("Part of the upload was lost", [f"{gap.source}: {gap.message}" for gap in outline.damage])
    yield _escaped(outline.headline)
    yield _escaped(f"Input: {outline.contents}")
    yield _escaped(outline.complaint.sentence) if outline.complaint else ""
    yield from _list(*outline.basis)
    for cause in analysis.causes[:_CAUSES_IN_FULL]:
        yield from _cause(outline, cause)
    yield from _list("Also found", [cause.title for cause in analysis.causes[_CAUSES_IN_FULL:]])
    yield from _list("Safe to ignore", [f"{item.title.rstrip('.')}. {item.explanation}" for item in outline.noise])
    asked = [command for cause in analysis.causes[:_CAUSES_IN_FULL] for command in cause.next_evidence]
    if asked:
        yield "## What to send next"
        yield _fenced(list(dict.fromkeys(asked)), "sh")
    yield from _list("Missing from what you sent", [gap_line(gap) for gap in outline.gaps])


def _cause(outline: Outline, cause: Finding) -> Iterator[str]:
    yield f"## {CERTAINTY[cause.confidence]}: {_escaped(cause.title)}"
    yield from _prose(cause.explanation)
    if branches := list(outline.tree(cause))[:_ROWS]:
        yield "**It led to**"
        yield "\n".join(f"{'  ' * (len(branch.lasts) - 1)}- {_escaped(branch.text)}" for branch in branches)
    yield "**Proof**"
    proofs = ((caption(item), *(f"  {line}" for line in underlined(item, _WIDTH))) for item in cause.evidence[:3])
    yield _fenced([line for proof in proofs for line in proof], "text")
    for change, when in outline.changes_before(cause)[:1]:
        yield f"**What changed:** {_escaped(outline.masked(change.summary))}, {when}."
        if details := change.details()[:_ROWS]:
            yield _fenced(outline.numbered(details), "text")
    if peers := outline.peers(cause):
        yield "**How the failing pods differ**"
        yield "\n".join(f"- {_escaped(outline.masked(line))}" for line in peers.lines)
    yield "**What to do**"
    yield from _prose(cause.remedy)
    yield cause.risk and f"Risk: {_with_code(cause.risk)}"
    if cause.confirm:
        yield "To confirm that it worked:"
        yield _fenced([cause.confirm], "sh")
    yield _escaped(fill_in_note(cause))
    yield cause.reference and f"See <{cause.reference}>."


def _prose(text: str) -> Iterator[str]:
    for is_command, lines in paragraphs(text):
        yield _fenced(lines, "sh") if is_command else "\n".join(map(_step, lines)).strip()


def _step(line: str) -> str:
    mark = mark_of(line)
    return f"\n**{mark}:**{_with_code(line.removeprefix(f'{mark}:'))}\n" if mark else _with_code(line)


def _list(heading: str, rows: Sequence[str]) -> Iterator[str]:
    if rows:
        more = [f"and {counted(len(rows) - _ROWS, 'other')}"] if len(rows) > _ROWS else []
        yield f"## {heading}"
        yield "\n".join(f"- {_with_code(' '.join(row.split()))}" for row in (*rows[:_ROWS], *more))


def _fenced(lines: Sequence[str], language: str) -> str:
    body = "\n".join(lines)
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", body)), default=0))
    return f"{fence}{language}\n{body}\n{fence}"


def _with_code(text: str) -> str:
    return "".join(f"`{piece}`" if is_code else _escaped(piece) for is_code, piece in code_spans(text))


def _escaped(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(lambda found: "\\" + found[0], text)

"""Fills the page's template. All text from the bundle is escaped, and only our own style and script may run."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from analyzers.findings.analysis import Finding
from analyzers.findings.cautions import mark_of
from analyzers.report import commands
from analyzers.report.html.context_lines import ContextLines
from analyzers.report.html.health import node_rows, workload_rows
from analyzers.report.html.search import SearchWords
from analyzers.report.html.timeline import clock, lay_out
from analyzers.report.outline import CERTAINTY, Outline, counted
from analyzers.report.proof import Marked, caption
from analyzers.topology.changes import changes
from bundle.terminal import printable

_HERE = Path(__file__).parent
_POLICY = "default-src 'none'; style-src {style}; script-src {script}; base-uri 'none'; form-action 'none'"
# These keep the page under 5 MB, whatever the size of the cluster.
_FINDINGS_IN_FULL = 200
_FINDINGS_IN_BRIEF = 4000
_ROWS = 500
_LEADING_CAUSES = 12
_CHANGES = 40
_EVIDENCE_WITH_CONTEXT = 3


class Section(NamedTuple):
    id: str
    heading: str
    findings: Sequence[Finding]
    left_out: int


def render_html(outline: Outline) -> str:
    bundle, analysis = outline.bundle, outline.analysis
    style, script = ((_HERE / name).read_text("utf-8") for name in ("report.css", "report.js"))
    sections = {section.id: section for section in _sections(outline)}
    on_page = {finding.id: finding for section in sections.values() for finding in section.findings}
    # The findings that the top causes link to are shown in full first, so that those links lead to details.
    leading = analysis.causes[:_LEADING_CAUSES]
    linked = [branch.finding for cause in leading for branch in outline.tree(cause) if branch.finding]
    ranked = {item.id: item for item in (*leading, *linked, *outline.noise[:_LEADING_CAUSES], *on_page.values())}
    in_full = list(ranked.values())[:_FINDINGS_IN_FULL]
    search = SearchWords()
    words = {
        item.id: search.of([item, *(effect for effect in outline.chains.effects(item) if effect.id not in on_page)])
        for item in ranked.values()
    }
    page = _template().render(
        outline=outline,
        analysis=analysis,
        sections=sections,
        on_page=on_page,
        in_full={finding.id for finding in in_full},
        numbers={cause.id: number for number, cause in enumerate(analysis.causes, start=1)},
        words=words,
        unsearched=search.exhausted,
        context_lines=ContextLines(
            outline, [one for item in in_full for one in item.evidence[:_EVIDENCE_WITH_CONTEXT]]
        ),
        timeline=lay_out(outline),
        changes=bundle.derived(changes)[::-1],
        most_changes=_CHANGES,
        nodes=node_rows(bundle, analysis),
        workloads=workload_rows(bundle, analysis),
        most_rows=_ROWS,
        policy=_POLICY.format(style=_hashed(style), script=_hashed(script)),
        style=Markup(style),
        script=Markup(script),
    )
    return printable(page) + "\n"


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "CERTAINTY": CERTAINTY,
        "caption": caption,
        "clock": clock,
        "commands": commands,
        "counted": counted,
        "mark_of": mark_of,
        "marked": Marked.of,
    }
    return environment.get_template("page.html")


def _sections(outline: Outline) -> Iterator[Section]:
    groups = (
        ("causes", "Causes", outline.analysis.causes),
        ("symptoms", "What the causes led to", outline.symptoms),
        ("noise", "Looks alarming, but is harmless", outline.noise),
        ("history", "Problems that have ended", outline.history),
        ("notes", "Minor findings, not linked to any failure", outline.notes),
    )
    room = _FINDINGS_IN_BRIEF
    for name, heading, findings in groups:
        # Each group gets at most two thirds of the remaining room, so that later groups get some too.
        kept = findings[: room * 2 // 3]
        room -= len(kept)
        if findings:
            yield Section(name, heading, kept, len(findings) - len(kept))


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

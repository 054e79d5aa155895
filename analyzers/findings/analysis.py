"""The result of an analysis. The keys of `to_dict` are fixed by schemas/findings.schema.json."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from analyzers.catalog.hit import Confidence, Severity
from analyzers.catalog.rulefile import NotRun
from bundle.model import Evidence, Gap, Ref
from bundle.model.lines import UNKNOWN_YEAR
from bundle.model.times import format_time

SCHEMA_VERSION = 1

Verdict = Literal["fault", "unclear", "healthy"]


@dataclass(frozen=True)
class Link:
    """Why a finding counts as an effect of the finding `cause`. Unless `proven`, the input only suggests the link."""

    cause: str
    relation: str
    proven: bool


@dataclass(frozen=True, kw_only=True)
class Finding:
    id: str
    rule: str
    role: Literal["cause", "symptom", "noise"]
    severity: Severity
    confidence: Confidence
    title: str
    explanation: str
    remedy: str
    #: What the remedy may cost in downtime or data.
    risk: str
    #: A command that shows recovery.
    confirm: str
    reference: str
    subjects: Sequence[Ref]
    count: int
    evidence: Sequence[Evidence]
    links: Sequence[Link]
    next_evidence: Sequence[str]
    #: The bundle shows that the fault is over.
    history: bool
    #: Seconds since the epoch.
    first_seen: float | None
    last_seen: float | None

    @property
    def caused_by(self) -> list[str]:
        return [link.cause for link in self.links]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "subjects": [subject_dict(ref) for ref in self.subjects],
            "evidence": [_evidence(item) for item in self.evidence],
            "links": [asdict(link) for link in self.links],
            "caused_by": self.caused_by,
            "next_evidence": list(self.next_evidence),
            "first_seen": dated(self.first_seen),
            "last_seen": dated(self.last_seen),
        }


@dataclass(frozen=True)
class Ignored:
    """A finding that the user has accepted, and why."""

    id: str
    rule: str
    title: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Analysis:
    #: In rank order: each cause, then its effects.
    findings: Sequence[Finding]
    gaps: Sequence[Gap]
    not_run: Sequence[NotRun]
    ignored: Sequence[Ignored] = ()
    captured: float | None = None
    #: A sentence, set if the user asked about an object or a time for which no fault was found.
    unanswered: str = ""
    #: What was checked, a sentence each.
    checked: Sequence[str] = ()
    #: The reasons why a fault may have been missed, a sentence each.
    doubts: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        return "fault" if self.causes else "unclear" if self.doubts else "healthy"

    @property
    def causes(self) -> list[Finding]:
        """The causes above `info`. The first is the one to fix first."""
        return [finding for finding in self.findings if finding.role == "cause" and finding.severity != "info"]

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "verdict": self.verdict,
            "checked": list(self.checked),
            "doubts": list(self.doubts),
            "captured": dated(self.captured),
            "findings": [finding.to_dict() for finding in self.findings],
            "gaps": [asdict(gap) for gap in self.gaps],
            "not_run": [{"rule": item.rule, "reason": item.reason} for item in self.not_run],
            "unanswered": self.unanswered,
            "ignored": [asdict(item) for item in self.ignored],
        }


def dated(time: float | None) -> str | None:
    """A time in RFC 3339, or None if it or its year is unknown."""
    text = None if time is None else format_time(time)
    return text if text and int(text[:4]) > UNKNOWN_YEAR else None


def subject_dict(ref: Ref) -> dict[str, str]:
    return {key: value for key, value in ref._asdict().items() if value}


def _evidence(item: Evidence) -> dict[str, Any]:
    origin = {"origin": item.origin._asdict()} if item.origin else {}
    readable = {"shown": item.shown, "telling": item.telling, "cut": item.cut}
    return {"path": item.path, "line": item.line, "text": item.text, **readable, **origin}

"""Turns faults into findings with text and evidence. Every value is masked on the way."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, zip_longest

from analyzers.budget import budget_of
from analyzers.catalog.rulefile import NotRun
from analyzers.findings.advice import Advice, advise
from analyzers.findings.analysis import Analysis, Finding, Link
from analyzers.findings.evidence import DeferredEvidence, evidence_of
from analyzers.findings.templates import Facts, fill_text
from analyzers.findings.verdict import checked, doubts
from analyzers.observe.error_facts import shortened
from analyzers.observe.faults import Fault, fact_of, masked_fact
from analyzers.read.errors import Weight, parse_error
from analyzers.state.events import event_is_over
from bundle.model import Bundle, Evidence, Gap, Ref
from bundle.model.ownership import SOME_WORKLOAD
from bundle.redact import Masker, mask

_EVIDENCE_FOR_A_CAUSE = 10
_EVIDENCE_FOR_THE_REST = 4
_EVIDENCE_FOR_HISTORY = 2
_MOST_VALUES = 20
_QUOTED_MESSAGE_LENGTH = 200  # Characters


def build_analysis(
    bundle: Bundle, faults: Sequence[Fault], not_run: Sequence[NotRun], damage: Sequence[Gap], *, defer: bool = False
) -> Analysis:
    # In input that was never redacted, masking one finding's evidence can reveal a secret that another also quotes.
    findings = [describe(fault, defer=defer and bundle.format == "kubecase") for fault in faults]
    every_gap = dict.fromkeys((*bundle.gaps, *damage, *budget_of(bundle).gaps))
    gaps = [Gap(*map(mask, dataclasses.astuple(gap))) for gap in every_gap]
    return Analysis(
        findings=findings,
        gaps=gaps,
        checked=checked(bundle),
        doubts=doubts(bundle, gaps, findings, not_run),
        not_run=sorted(not_run, key=lambda item: (not item.broken, item.rule)),
        captured=bundle.captured,
    )


def describe(fault: Fault, *, defer: bool) -> Finding:
    rule, facts = fault.rule, _facts(fault)
    is_root_cause = not fault.causes and fault.severity != "info"
    most = (
        _EVIDENCE_FOR_A_CAUSE if is_root_cause else _EVIDENCE_FOR_HISTORY if fault.history else _EVIDENCE_FOR_THE_REST
    )
    return Finding(
        id=fault.id,
        rule=rule.id,
        role="symptom" if fault.causes else rule.role,
        severity=fault.severity,
        confidence=fault.confidence,
        title=_title(fault, facts),
        explanation=_explanation(fault, facts),
        reference=rule.reference,
        subjects=_subjects(fault),
        count=sum(hit.count for hit in fault.hits),
        evidence=DeferredEvidence(partial(_evidence, fault, most)) if defer else _evidence(fault, most),
        links=sorted((Link(cause.id, *link) for cause, link in fault.causes.items()), key=lambda link: link.cause),
        **_advice(fault, facts)._asdict(),
        history=fault.history,
        first_seen=fault.bundle.time_at(_first_warning(fault) if fault.first_age is None else fault.first_age),
        last_seen=fault.bundle.time_at(fault.last_age),
    )


def _facts(fault: Fault) -> Facts:
    return cache(lambda name, every: list(islice(_values(fault, name), _MOST_VALUES if every else 1)))


def _title(fault: Fault, facts: Facts) -> str:
    # An unknown fact may leave extra spaces or a colon in the title.
    title = " ".join(fill_text(fault.rule.title, facts).split()).replace(" : ", ": ").rstrip(":")
    return _capitalized(title) if title.startswith(("the ", "a ", "an ", "unit ")) else title


def _explanation(fault: Fault, facts: Facts) -> str:
    own, other = fill_text(fault.rule.explanation, facts), fault.context
    own = _joined(own, _quoted_message(fault, own))
    if other and fault not in other.causes:
        own = _joined(own, fill_text(other.rule.explanation, _facts(other)))
    return re.sub(r"(?<=\S) {2,}", " ", own) if fault.rule.detector or other else own


def _joined(text: str, sentence: str) -> str:
    """Adds a sentence to a text. After a command, the sentence starts a new line, so that nobody runs it."""
    if not text or not sentence:
        return text or sentence
    if text.rpartition("\n")[2].startswith("    "):
        return f"{text}\n{sentence}"
    return f"{text} {sentence}" if text.endswith((".", "!", "?", ":", '."')) else f"{text}. {sentence}"


def _quoted_message(fault: Fault, explanation: str) -> str:
    """A sentence that quotes the core of the program's message, so that the reader can check the rule's explanation."""
    match = fault.hits[0].match
    if match is None or fault.causes or fault.severity == "info" or fault.rule.detector:
        return ""
    masked = fault.bundle.derived(Masker).text(match.text, *match.evidence[0].sightings)
    error = parse_error([masked])
    words = shortened(
        " ... ".join(filter(None, (error.operation[: _QUOTED_MESSAGE_LENGTH // 2], error.root))), _QUOTED_MESSAGE_LENGTH
    )
    # A rule can match the last normal line before a program stalls. That line explains nothing.
    is_normal_line = fault.rule.confidence == "undetermined" and error.weight is Weight.NONE
    if not error.kind.detail or is_normal_line or words in explanation:
        return ""
    return fill_text('The message, in short: "{words}".', lambda _name, _every: [words])


def _advice(fault: Fault, facts: Facts) -> Advice:
    own, other = advise(fault.rule, facts, fault.bundle, fault.subjects), fault.context
    if other is None or fault in other.causes:
        return own
    context_advice = advise(other.rule, _facts(other), fault.bundle, other.subjects)
    risk = context_advice.risk if own.risk.startswith("None") else f"{own.risk} {context_advice.risk}".strip()
    return own._replace(remedy=f"{own.remedy}\n{context_advice.remedy}".strip(), risk=risk)


def _subjects(fault: Fault) -> list[Ref]:
    """The object to change, then other objects that may need a change, then the affected objects."""
    real = [ref for ref in fault.subjects if ref.kind != SOME_WORKLOAD] or fault.subjects
    context_subject = fault.context.subjects[:1] if fault.context else []
    return list(
        dict.fromkeys(
            (
                *real[:1],
                *(context_subject if fault.context and fault not in fault.context.causes else ()),
                *fault.hits[0].mentions,
                *context_subject,
                *real,
            )
        )
    )


def _first_warning(fault: Fault) -> float | None:
    """The age of the first current warning event about the subjects. It dates a fault that has no time of its own."""
    bundle = fault.bundle
    events = (
        event for ref in fault.subjects[:_MOST_VALUES] if ref.kind != "Node" for event in bundle.events_about(ref)
    )
    ages = (event.first_age for event in events if event.warning and not event_is_over(bundle, event))
    return max((age for age in ages if age is not None), default=None)


def _capitalized(text: str) -> str:
    return text[0].upper() + text[1:]


def _values(fault: Fault, name: str) -> Iterator[str]:
    if name == "count":
        yield str(sum(hit.count for hit in fault.hits))
    elif name == "failure" and fault.context and fault in fault.context.causes:
        yield _title(fault.context, _facts(fault.context))
    elif name == "pods" and name not in fault.hits[0].facts:
        if pods := sum(ref.kind == "Pod" for ref in fault.subjects):
            yield f"{pods} pods" if pods > 1 else "1 pod"
    else:
        seen = set()
        for hit in fault.hits:
            value = fact_of(fault.bundle, hit, name)
            if value is not None and (text := value if isinstance(value, str) else str(value)) not in seen:
                seen.add(text)
                yield masked_fact(fault.bundle, hit, text)


def _evidence(fault: Fault, most: int) -> list[Evidence]:
    """The first hit's best few lines, then the best lines of each other hit. Duplicate lines come last."""
    first, *others = fault.hits[:most]
    changed = fault.context.hits[0].evidence[:1] if fault.context else []
    quotes = chain(first.evidence[:3], changed, *zip_longest(first.evidence[3:], *(hit.evidence for hit in others)))
    found: dict[Evidence, None] = {}
    for quote in quotes:
        if quote and quote.sightings:
            found[evidence_of(fault.bundle, quote)] = None
            if len(found) == most:
                break
    firsts = {evidence.text: evidence for evidence in reversed(found)}
    return sorted(found, key=lambda evidence: firsts[evidence.text] is not evidence)

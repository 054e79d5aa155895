"""For tests of rules and of archived cases. docs/api.md describes this interface."""

import json
import os
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from analyzers.catalog.ruleset import load_rules
from analyzers.findings.analysis import Analysis, Finding
from analyzers.replay.cases import cases_at
from analyzers.replay.run import broken_rules, replay
from bundle.ingest.text import read_text
from bundle.model import Block, Bundle, BundleBuilder, Listing, Log, LogSource, Sighting
from bundle.model.kinds import group_and_kind
from bundle.model.times import parse_time
from bundle.terminal import printable

__all__ = ["assert_finding", "assert_healthy", "assert_replays", "make_bundle"]

_Path = str | os.PathLike[str]


def make_bundle(
    text: str = "",
    *,
    objects: Iterable[Mapping[str, Any]] = (),
    logs: Mapping[str, str] | None = None,
    listed: Iterable[str] = (),
    captured: str | None = None,
) -> Bundle:
    """A tiny bundle. Texts may be indented.

    text:     anything that a user might paste.
    objects:  whole, live objects and events.
    logs:     by `namespace/pod/container` or `unit@node`.
    listed:   the kinds of which the bundle holds every object, so that any other does not exist.
    captured: the time of the capture, in RFC 3339; by default the latest in the input.
    """
    builder = BundleBuilder()
    builder.captured = parse_time(captured)
    if captured and builder.captured is None:
        raise ValueError(f"captured takes a time such as 2031-03-04T10:00:00Z, not {captured!r}")
    if text:
        read_text(builder, "input.txt", [_block(text)])
    for line, document in enumerate(objects, start=1):
        raw = json.dumps(document).encode()
        builder.add_document(raw, Sighting("objects.jsonl", line, raw))
    builder.logs += [Log(_source(name), f"{name}.log", [_block(lines)]) for name, lines in (logs or {}).items()]
    builder.listings += [Listing(*group_and_kind(kind)) for kind in listed]
    return builder.build()


def assert_finding(
    analysis: Analysis,
    rule: str,
    *,
    subject: str | None = None,
    role: str | None = None,
    severity: str | None = None,
    caused_by: str | None = None,
) -> Finding:
    """The first finding of a rule that matches all given arguments. History counts only with `severity="info"`.

    `subject` is a name, `namespace/name` or `Kind namespace/name`. `caused_by` is a rule anywhere up the chain.
    """
    __tracebackhide__ = True
    for finding in analysis.findings:
        if (
            finding.rule == rule
            and (subject is None or subject in _subject_names(finding))
            and role in (None, finding.role)
            and severity in (None, finding.severity)
            and (not finding.history or severity == "info" or finding.role == "noise")
            and (caused_by is None or caused_by in _rules_of_causes(finding, analysis))
        ):
            return finding
    given = {"subject": subject, "role": role, "severity": severity, "caused_by": caused_by}
    wanted = ", ".join((rule, *(f"{name}={value!r}" for name, value in given.items() if value)))
    skipped = [f"{rule} did not run: {item.reason}" for item in analysis.not_run if item.rule == rule]
    raise _failure(f"no finding fits {wanted}", *skipped, *broken_rules(analysis), *map(_line, analysis.findings))


def assert_healthy(analysis: Analysis) -> None:
    """Asserts that no finding is above `info`, and that no rule is broken."""
    __tracebackhide__ = True
    faults = [_line(finding) for finding in analysis.findings if finding.severity != "info"]
    if wrong := broken_rules(analysis) + faults:
        raise _failure("the bundle is not healthy", *wrong)


def assert_replays(path: _Path, *, rules: _Path | Iterable[_Path] = ()) -> None:
    """Asserts that the case at `path`, or each case in that folder, gives its recorded findings."""
    __tracebackhide__ = True
    top, cases = cases_at(Path(path))
    if not cases:
        raise _failure(f"{path} holds no cases")
    loaded = load_rules([rules] if isinstance(rules, str | os.PathLike) else rules)
    wrong: list[str] = []
    for case in cases:
        if not (outcome := replay(top, case, loaded)).passed:
            wrong += [f"{case.name}: {outcome.verdict}", *(f"  {line}" for line in outcome.details)]
    if wrong:
        raise _failure(f"{path} does not replay; 'kubecase replay --update' records the current findings", *wrong)


def _block(text: str) -> Block:
    return Block.of(textwrap.dedent(text).strip("\n").encode() + b"\n")


def _source(name: str) -> LogSource:
    if name.count("/") == 2:
        namespace, pod, container = name.split("/")
        return LogSource("container", namespace=namespace, pod=pod, container=container)
    unit, _, node = name.rpartition("@")
    if not unit or "/" in name:
        raise ValueError(f"a log is named namespace/pod/container or unit@node, not {name!r}")
    return LogSource("kernel", node) if unit == "kernel" else LogSource("unit", node, unit=unit)


def _subject_names(finding: Finding) -> set[str]:
    return {name for ref in finding.subjects for name in (ref.name, f"{ref.namespace}/{ref.name}", str(ref))}


def _rules_of_causes(finding: Finding, analysis: Analysis) -> set[str]:
    causes = [cause for cause in analysis.findings if cause.id in finding.caused_by]
    return {cause.rule for cause in causes}.union(*(_rules_of_causes(cause, analysis) for cause in causes))


def _line(finding: Finding) -> str:
    state = "history" if finding.history else finding.severity
    return f"found {finding.rule} ({finding.role}, {state}): {', '.join(map(str, finding.subjects[:3]))}"


def _failure(*lines: str) -> AssertionError:
    return AssertionError(printable("\n  ".join(lines)))

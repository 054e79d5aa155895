"""The findings recorded beside a case. schemas/recording.schema.json defines the file."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from analyzers.findings.analysis import Finding
from bundle.errors import KubecaseError
from bundle.model import Ref
from bundle.output import write_output
from bundle.schemas import mistakes

VERSION = 1


class Recorded(NamedTuple):
    """The compared fields of a finding. The id is only for `caused_by`, and to distinguish findings of one rule."""

    rule: str
    id: str
    role: str
    severity: str
    subjects: Sequence[str]
    caused_by: Sequence[str]


def record(findings: Iterable[Finding]) -> list[Recorded]:
    """Converts findings for a recording. Everything is sorted, so that a change of rank does not change the file."""
    return sorted(
        Recorded(
            finding.rule,
            finding.id,
            finding.role,
            finding.severity,
            sorted({subject_text(ref) for ref in finding.subjects}),
            sorted(finding.caused_by),
        )
        for finding in findings
    )


def subject_text(ref: Ref) -> str:
    """`Deployment.apps shop/web`, `Node n1` or `Unit kubelet on n1`. Recordings store this form: never change it."""
    kind = f"{ref.kind}.{ref.group}" if ref.group else ref.kind
    name = f"{ref.namespace}/{ref.name}" if ref.namespace else ref.name
    return f"{kind} {name} on {ref.node}" if ref.node else f"{kind} {name}"


def write_recording(path: Path, findings: Sequence[Recorded]) -> None:
    entries = [{key: value for key, value in finding._asdict().items() if value} for finding in findings]
    write_output(path, json.dumps({"recording_version": VERSION, "findings": entries}, indent=2) + "\n", private=False)


class ForeignFileError(KubecaseError):
    """The file in a recording's place is not a recording, so it must not be overwritten."""


def read_recording(path: Path) -> list[Recorded]:
    again = "Fix it, or record it again with --update."
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise KubecaseError(f"{path} is not valid JSON: {error}. {again}") from None
    version = document.get("recording_version") if isinstance(document, dict) else None
    if version is None:
        raise ForeignFileError(f"{path} is not a recording. Move it away, and record the case with --update.")
    if isinstance(version, int) and version > VERSION:
        raise ForeignFileError(f"{path} is a recording of version {version}. Upgrade kubecase to read it.")
    if wrong := mistakes("recording", document):
        raise KubecaseError(f"{path}: {wrong[0]} {again}")
    return [Recorded(*(entry.get(key, []) for key in Recorded._fields)) for entry in document["findings"]]

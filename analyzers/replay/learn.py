"""Turns a solved case into a draft rule, and a small redacted case that tests the rule through `replay`."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from analyzers.catalog.ruleset import RuleSet, load_rules
from analyzers.findings.analysis import Analysis
from analyzers.findings.complaint import object_named, path_of
from analyzers.pipeline import run_rules
from analyzers.replay.cases import RECORDING
from analyzers.replay.drafts import Draft, Wording, field_check, signature
from analyzers.replay.find_message import FoundMessage, last_error_of, pointed_line
from analyzers.replay.minimize import minimize
from analyzers.replay.recording import record, write_recording
from bundle.errors import KubecaseError
from bundle.model import Bundle
from bundle.model.objects import dig
from bundle.output import write_output
from bundle.redact import Masker


class Lesson(NamedTuple):
    files: Sequence[Path]
    #: The case, analyzed with the draft.
    analysis: Analysis


def drafts_for_line(bundle: Bundle, where: str, wording: Wording) -> list[Draft]:
    return _signatures(bundle, pointed_line(bundle, where), wording)


def drafts_for_object(bundle: Bundle, name: str, field: str | None, wording: Wording) -> list[Draft]:
    ref = object_named(name, bundle)
    if not field:
        if pointed := last_error_of(bundle, ref):
            return _signatures(bundle, pointed, wording)
        raise KubecaseError(
            f"{path_of(ref)} has no error or warning; name its wrong field, as in --field spec.ports.0.port"
        )
    item, path = bundle.find(ref), field.replace("[", ".").replace("]", "").strip(".")
    value = dig(bundle.derived(Masker).fields(item.data, item.kind), path) if item else None
    if item is None or value is None or isinstance(value, dict | list):
        raise KubecaseError(f"{path_of(ref)} has no single value at {field}; write it as in spec.ports.0.port")
    if value != item.get(path) or "REDACTED" in str(value):
        raise KubecaseError(f"{field} may hold a secret, so no rule can compare it; point at an error with --line")
    return [field_check(wording, item.ref, str(item.get("apiVersion", "v1")), path, value)]


def _signatures(bundle: Bundle, pointed: FoundMessage, wording: Wording) -> list[Draft]:
    """Two drafts. The second has `lasting = true`, for a message that is printed once and would count as over."""
    chosen = ("Namespace", "Node", "Pod", "Service", "Deployment", "StatefulSet", "DaemonSet", "PersistentVolumeClaim")
    refs = [*(item.ref for kind in chosen for item in bundle.all(kind)), *bundle.pods_by_workload]
    names = {name for ref in refs for name in (ref.name, ref.namespace)} - {"default", "kubernetes"}
    return [signature(wording, pointed.message, pointed.line, names, lasting=lasting) for lasting in (False, True)]


def learn(bundle: Bundle, rule: str, drafts: Sequence[Draft], folder: Path, rule_folders: Sequence[Path]) -> Lesson:
    """Writes the first draft that gives a current finding, with its test case. It replaces no file in `folder`."""
    name = rule.replace("/", "-")
    toml, python, case = folder / f"{name}.toml", folder / f"{name.replace('-', '_')}.py", folder / name
    known = [*rule_folders, *([folder] if folder.is_dir() and folder not in rule_folders else [])]
    if taken := next((path for path in (toml, python, case) if path.exists()), None):
        raise KubecaseError(f"{taken} exists, and may have been edited; remove it, or choose another --id")
    with tempfile.TemporaryDirectory(prefix="kubecase-") as scratch, ExitStack() as undo:
        draft, rules, analysis = _first_that_fires(bundle, rule, _loaded(drafts, Path(scratch), known, rule))
        small = minimize(bundle, Path(scratch, "input.tar.gz"), rules)
        for made in [path for path in (*reversed(case.parents), case) if not path.exists()]:
            made.mkdir()
            undo.callback(made.rmdir)
        contents: dict[Path, str | bytes] = {
            toml: draft.toml,
            python: draft.python,
            case / "input.tar.gz": Path(scratch, "input.tar.gz").read_bytes(),
        }
        files = [path for path, content in contents.items() if content]
        for path in files:
            undo.callback(path.unlink, missing_ok=True)
            write_output(path, contents[path], private=path.parent == case)
        write_recording(case / RECORDING, record(run_rules(small, rules).findings))
        undo.pop_all()
    return Lesson([*files, case / RECORDING], analysis)


def _loaded(
    drafts: Sequence[Draft], scratch: Path, known: Sequence[Path], rule: str
) -> Iterator[tuple[Draft, RuleSet]]:
    for number, draft in enumerate(drafts):
        (folder := scratch / str(number)).mkdir()
        for name, text in (("draft.toml", draft.toml), ("draft.py", draft.python)):
            (folder / name).write_text(text, "utf-8")
        rules = load_rules([*known, folder])
        if rules.broken:
            reason = rules.broken[0].reason.replace(str(folder / "draft.toml"), f"the draft of {rule}")
            raise KubecaseError(f"the rule {rules.broken[0].rule} does not load: {reason}")
        yield draft, rules


def _first_that_fires(
    bundle: Bundle, rule: str, drafts: Iterator[tuple[Draft, RuleSet]]
) -> tuple[Draft, RuleSet, Analysis]:
    reason = "another rule claims that line"
    for draft, rules in drafts:
        analysis = run_rules(bundle, rules)
        over = [finding.history for finding in analysis.findings if finding.rule == rule]
        if not all(over):
            return draft, rules, analysis
        reason = "the input shows that this error is over" if over else reason
    raise KubecaseError(f"the draft gives no current finding, since {reason}; point at another line")

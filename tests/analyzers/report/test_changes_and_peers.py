"""The sections next to a cause: the related changes, and how the failing pods differ."""

import pytest

from analyzers import analyze
from analyzers.report.html import render_html
from analyzers.report.markdown import render_markdown
from analyzers.report.outline import Outline
from analyzers.report.text import TextReport
from bundle.model.times import format_time
from tests.analyzers.toy_rules import NOW, Mill, stamped


def outline_of(toy_rules):
    mill = Mill()
    for name, node, ready in (("loom-0", "n1", True), ("loom-1", "n1", True), ("loom-2", "n2", False)):
        owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "loom"}
        metadata = {"name": name, "namespace": "mill", "uid": name, "ownerReferences": [owner]}
        spec = {"nodeName": node, "containers": [{"name": "main", "envFrom": [{"configMapRef": {"name": "pattern"}}]}]}
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}
        mill.add({"kind": "Pod", "metadata": metadata, "spec": spec, "status": status})
    mill.log("loom-2", stamped(*((age, "ERROR the spindle left is jammed") for age in (90, 60, 30, 0))))
    for name in ("pattern", "menu"):
        edit = {
            "manager": "kubectl-edit",
            "operation": "Update",
            "time": format_time(NOW - 200),
            "fieldsV1": {"f:data": {"f:weave": {}}},
        }
        metadata = {
            "name": name,
            "namespace": "mill",
            "uid": name,
            "creationTimestamp": format_time(NOW - 9000),
            "managedFields": [edit],
        }
        mill.add({"kind": "ConfigMap", "metadata": metadata, "data": {"weave": "twill"}})
    bundle = mill.builder.build()
    return Outline(bundle, analyze(bundle, rules=toy_rules))


def test_only_changes_to_a_causes_dependencies_are_shown(toy_rules):
    outline = outline_of(toy_rules)
    assert [change.subject.name for change, _ in outline.changes_before(outline.analysis.causes[0])] == ["pattern"]


@pytest.mark.parametrize("render", [render_html, render_markdown, lambda outline: TextReport(outline).render()])
def test_every_report_says_how_the_failing_pods_differ(toy_rules, render):
    _, found, rest = render(outline_of(toy_rules)).partition("How the failing pods differ")
    assert found and "1 failing" in rest and rest.index("n2") < rest.index("n1")

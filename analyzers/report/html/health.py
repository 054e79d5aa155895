"""The rows of the node and workload tables. Rows that need attention come first."""

from collections.abc import Sequence
from typing import NamedTuple

from analyzers.findings.analysis import Analysis, Finding
from analyzers.state.health import Health, health
from bundle.model import Bundle, Node, Pod, Ref, Workload


class Row(NamedTuple):
    state: str
    cells: Sequence[str]
    #: The highest-ranked current finding about the row's object.
    finding: Finding | None


def node_rows(bundle: Bundle, analysis: Analysis) -> list[Row]:
    findings = _by_subject(bundle, analysis)
    rows = []
    for node in bundle.all(Node):
        flags = [
            item.type
            for item in node.conditions
            if item.type != "Ready" and item.status == "True" and item.type.endswith(("Pressure", "Unavailable"))
        ]
        readiness = {True: "Ready", False: "NotReady", None: "unknown"}[node.ready]
        status = ", ".join([readiness, *flags, *(["cordoned"] if node.cordoned else [])])
        version = node.get("status.nodeInfo.kubeletVersion", node.shown.get("VERSION", ""))
        pods = f"{len(bundle.pods_on(node.name))} of {node.get('status.allocatable.pods', '?')}"
        state = Health.FAILING if flags else health(bundle, node.ref)
        rows.append(_row(state, (node.name, status, str(version), pods), findings.get(node.ref)))
    return _troubled_first(rows)


def workload_rows(bundle: Bundle, analysis: Analysis) -> list[Row]:
    findings = _by_subject(bundle, analysis)
    owners = (bundle.workload_of(item.ref) for item in bundle.all(Workload) if not item.is_intent)
    rows = []
    for ref in dict.fromkeys((*owners, *bundle.pods_by_workload)):
        pods = [pod for pod in bundle.pods_by_workload.get(ref, ()) if pod.phase != "Succeeded"]
        cells = (
            ref.namespace,
            ref.name,
            ref.kind,
            _readiness(bundle, ref, pods),
            str(sum(pod.restarts for pod in pods)),
        )
        rows.append(_row(health(bundle, ref), cells, findings.get(ref)))
    return _troubled_first(rows)


def _row(state: Health, cells: Sequence[str], finding: Finding | None) -> Row:
    """Builds a row. Its state is `affected` if a current finding is about an object whose status does not fail."""
    return Row("affected" if finding and state is not Health.FAILING else state.value, cells, finding)


def _readiness(bundle: Bundle, ref: Ref, pods: Sequence[Pod]) -> str:
    workload = bundle.find(ref)
    if isinstance(workload, Workload) and workload.wanted is not None and workload.ready is not None:
        return f"{workload.ready} of {workload.wanted}"
    return f"{sum(bool(pod.ready) for pod in pods)} of {len(pods)}"


def _by_subject(bundle: Bundle, analysis: Analysis) -> dict[Ref, Finding]:
    """The highest-ranked finding for each node and workload. A unit counts as its node, a pod as its workload."""
    return {
        Ref("Node", "", ref.node) if ref.kind == "Unit" else bundle.workload_of(ref): finding
        for finding in reversed(analysis.findings)
        if finding.severity != "info"
        for ref in finding.subjects
    }


def _troubled_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row.state != Health.FAILING.value, row.finding is None, row.cells))

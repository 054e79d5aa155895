"""Computes severity from impact. A finding exceeds its rule's severity only through its effects."""

from collections.abc import Sequence

from analyzers.explain.relate import descendants
from analyzers.observe.faults import SEVERITIES, Fault
from analyzers.state.assessment import states_of
from analyzers.state.health import Health, health
from analyzers.state.timing import is_short_input
from analyzers.topology.graph import is_unused

_MIN_REPEATS = 5


def adjust_severity(faults: Sequence[Fault]) -> None:
    effects_of = descendants(faults)
    for fault in faults:
        if fault.severity == "info" or not fault.subjects:
            continue
        effects = [item for item in effects_of[fault] if item.severity != "info"]
        if not effects and (is_unused(fault.bundle, fault.subjects[0]) or _openshift_reports_healthy(fault)):
            fault.severity = "info"
        elif all(map(subjects_are_healthy, (fault, *effects))):
            fault.severity = "warning"
    if all(fault.severity == "info" for fault in faults):
        for fault in filter(_is_the_complaint, faults):
            fault.severity = "warning"
    # A cause is as severe as its worst effect.
    for fault in faults:
        if not fault.causes:
            fault.severity = min((item.severity for item in (fault, *effects_of[fault])), key=SEVERITIES.index)


def _is_the_complaint(fault: Fault) -> bool:
    """Whether a minor error is what the sender complains about: it repeats in a short excerpt that they selected."""
    selected = fault.bundle.derived(is_short_input) and not fault.bundle.holds("Pod") and not fault.bundle.holds("Node")
    repeated = sum(hit.count for hit in fault.hits if hit.match) >= _MIN_REPEATS
    return selected and repeated and fault.rule.generic and fault.rule.role == "cause" and not fault.history


def _openshift_reports_healthy(fault: Fault) -> bool:
    """Whether the fault is in OpenShift's own pods while all ClusterOperators, which watch those pods, are healthy."""
    bundle = fault.bundle
    operators = bundle.all("ClusterOperator.config.openshift.io")
    in_openshift = all(
        ref.namespace.startswith("openshift-") and health(bundle, ref) is not Health.FAILING for ref in fault.subjects
    )
    return in_openshift and bool(operators) and all(health(bundle, item.ref) is Health.HEALTHY for item in operators)


def subjects_are_healthy(fault: Fault) -> bool:
    """Whether all subjects of the fault are known to be healthy."""
    bundle, troubles = fault.bundle, states_of(fault.bundle).troubles
    healthy = (
        health(bundle, ref) is Health.HEALTHY and bundle.workload_of(ref) not in troubles for ref in fault.subjects
    )
    return bool(fault.subjects) and all(healthy)

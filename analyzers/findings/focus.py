"""Moves the causes that concern a complaint, or that began after a given time, to the front."""

import dataclasses

from analyzers.findings.analysis import Analysis, Finding
from analyzers.findings.chains import Chains
from analyzers.findings.complaint import Complaint
from analyzers.topology.addresses import backends
from bundle.model import Bundle


def focused(analysis: Analysis, bundle: Bundle, about: Complaint | None, since: float | None) -> Analysis:
    """The same findings, reordered. Sets `unanswered` if no fault matches the complaint."""
    if about and not (about.objects or about.findings):
        about = None
    if about is None and since is None:
        return analysis
    wanted = _related_finding_ids(about, bundle, analysis) if about else None
    chains = Chains(analysis.findings)

    def distance(root: Finding) -> tuple[bool, bool, int]:
        chain = list(chains.chain(root))
        concerned = [item for item in chain if wanted is None or item.id in wanted]
        return root.severity == "info", not concerned, _lateness(concerned or chain, since)

    roots = {finding.id: distance(finding) for finding in analysis.findings if not finding.links}
    order = sorted((finding for finding in analysis.findings if finding.id in roots), key=lambda item: roots[item.id])
    findings = {finding.id: finding for root in order for finding in chains.chain(root)}
    answered = any(
        not is_info and not unrelated and lateness < _ENDED_BEFORE for is_info, unrelated, lateness in roots.values()
    )
    subject = (
        "" if about is None else f"about {about.words}" if len(about.words.split()) == 1 else "about the complaint"
    )
    complaint = " ".join(filter(None, (subject, None if since is None else "since that time")))
    return dataclasses.replace(
        analysis, findings=list(findings.values()), unanswered="" if answered else f"No fault was found {complaint}."
    )


_BEGAN_SINCE, _CONTINUED, _ENDED_BEFORE = range(3)


def _lateness(findings: list[Finding], since: float | None) -> int:
    if since is None or any((item.first_seen or 0) >= since for item in findings):
        return _BEGAN_SINCE
    return _CONTINUED if any(not item.history or (item.last_seen or 0) >= since for item in findings) else _ENDED_BEFORE


def _related_finding_ids(complaint: Complaint, bundle: Bundle, analysis: Analysis) -> set[str]:
    """The ids of the findings about the complaint's objects, or about the workloads and pods behind those objects."""
    found = {item.subject for item in complaint.objects}
    namespaces = {ref.name for ref in found if ref.kind == "Namespace"}
    behind = {backend for ref in found if ref.kind == "Service" for backend in backends(bundle, ref)}
    workloads = {bundle.workload_of(ref) for ref in found} | behind
    found |= workloads | {pod.ref for workload in workloads for pod in bundle.pods_by_workload.get(workload, ())}
    return {finding.id for finding in complaint.findings} | {
        finding.id
        for finding in analysis.findings
        if any(ref in found or ref.namespace in namespaces for ref in finding.subjects)
    }

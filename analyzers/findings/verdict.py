"""What an analysis checked, and the reasons why it may have missed a fault."""

from collections.abc import Sequence

from analyzers.budget import LIMITED
from analyzers.catalog.rulefile import NotRun
from analyzers.findings.analysis import Finding
from bundle.model import Bundle, Gap, Unit
from bundle.model.coverage import DAMAGE_CODES

_UNREAD_GAP_CODES = DAMAGE_CODES | {"unreadable", "unparseable", "binary", "lines-cut"}
_MOST_ERRORS_QUOTED = 3


def checked(bundle: Bundle) -> list[str]:
    counts = {
        "node": len(bundle.all("Node")),
        "pod": len(bundle.all("Pod")),
        "other object": sum(len(bundle.all(kind)) for kind in bundle.kinds if kind not in ("Node", "Pod")),
        "systemd unit": len(bundle.facts(Unit)),
        "event": len(bundle.events),
        "log": sum(log.source.kind != "text" for log in bundle.logs),
    }
    return [f"Checked {count:,} {thing}{'s' * (count > 1)}." for thing, count in counts.items() if count]


def doubts(bundle: Bundle, gaps: Sequence[Gap], findings: Sequence[Finding], not_run: Sequence[NotRun]) -> list[str]:
    found = [] if checked(bundle) else ["The input holds no objects, events or logs."]
    if bundle.collections and not bundle.listed_anywhere("Pod") and not bundle.holds("Pod") and bundle.gaps:
        found.append("The cluster's pods were not collected.")
    found += (f"{gap.source} could not be read: {gap.message}" for gap in gaps if gap.code in _UNREAD_GAP_CODES)
    found += (f"{gap.source} was left out of the collection on request." for gap in gaps if gap.code == "excluded")
    found += (f"The analysis of {gap.source} stopped at a limit. {gap.message}" for gap in gaps if gap.code == LIMITED)
    found += (f"The rule {item.rule} is broken, and did not run." for item in not_run if item.broken)
    current = [finding for finding in findings if finding.role == "cause" and not finding.history]
    unknown = [finding for finding in current if finding.rule.startswith("unrecognized/")]
    found += (
        f"This error is current, and was not understood: {finding.title}" for finding in unknown[:_MOST_ERRORS_QUOTED]
    )
    if len(unknown) > _MOST_ERRORS_QUOTED:
        found.append("More current errors were not understood. They are among the findings of severity info.")
    return found

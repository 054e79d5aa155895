"""Counts what a Bundle contains, and lists its gaps."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from bundle.model import Bundle, DamagedBlockError, Fact, Gap, Node, Pod
from bundle.model.coverage import DAMAGE_CODES
from bundle.model.lines import UNKNOWN_YEAR
from bundle.model.times import format_time
from bundle.redact import mask


def summarize(bundle: Bundle) -> dict[str, Any]:
    """Returns the document that `inspect --format json` prints. It reads every log to find damaged blocks."""
    collections = bundle.collections
    gaps = dict.fromkeys((*bundle.gaps, *_damage(bundle)))
    captured = None if bundle.captured is None else format_time(bundle.captured)
    return {
        "format": bundle.format,
        "format_version": collections[0].format_version if collections else None,
        "tool_version": collections[0].tool_version if collections else None,
        "captured": captured and (None if captured.startswith(str(UNKNOWN_YEAR)) else captured),
        "partial": any(one.partial for one in collections),
        "pseudonymized": bool(collections) and all(one.pseudonymized for one in collections),
        "scope": dict(collections[0].scope) if len(collections) == 1 else {},
        "nodes": len(bundle.all(Node)),
        "pods": len(bundle.all(Pod)),
        "events": len(bundle.events),
        "warnings": sum(event.warning for event in bundle.events),
        "kinds": {kind: len(bundle.all(kind)) for kind in sorted(bundle.kinds)},
        "logs": len(bundle.logs),
        "log_bytes": sum(log.size for log in bundle.logs),
        "logs_by_source": dict(sorted(Counter(log.source.kind for log in bundle.logs).items())),
        "files": len(bundle.files),
        "facts": len(bundle.facts(Fact)),
        "redactions": dict(sum((Counter(one.redactions) for one in collections), Counter())) if collections else None,
        "gaps": [
            {key: mask(text) for key, text in asdict(gap).items()}
            for gap in sorted(gaps, key=lambda gap: gap.code not in DAMAGE_CODES)
        ],
    }


def _damage(bundle: Bundle) -> list[Gap]:
    if not bundle.collections:  # Only kubecase bundles delay the check of a block until it is read.
        return []
    gaps = []
    for block in (block for log in (*bundle.files, *bundle.logs) for block in log.blocks):
        try:
            block.read()
        except DamagedBlockError as error:
            gaps.append(error.gap)
    return gaps

"""Whether a condition of any kind of object is good. Some types are good when true, and others when false."""

import re

from bundle.model.objects import Condition

_GOOD_WHEN_FALSE = re.compile(
    r"(?:Degraded|Fail(?:ed|ure|ing)|Error(?:ed)?|Stalled|Unavailable|Unhealthy|NotReady|Invalid\w*|Pressure|Problem"
    r"|Denied|Rejected|Conflict(?:ed)?|Faulted|Deadlock)$"
)
_GOOD_WHEN_TRUE = re.compile(
    r"(?:Ready|Available|Healthy|Synced|Reconciled|Established|Accepted|Programmed|Succeeded|Released|Deployed"
    r"|Provisioned|Installed|Valid|Connected|Admitted|ResolvedRefs|ReconcileSuccess|Reachable)$"
)


def is_good(condition: Condition) -> bool | None:
    """None if the type or the status is unknown. Some controllers list errors as conditions with no status."""
    if condition.type.startswith("No") and condition.type[2:3].isupper():
        return None
    if _GOOD_WHEN_FALSE.search(condition.type):
        return {"False": True, "True": False, "": False}.get(condition.status)
    if _GOOD_WHEN_TRUE.search(condition.type):
        return {"True": True, "False": False}.get(condition.status)
    return None

"""Label selectors."""

from collections.abc import Mapping
from typing import Any


def selects(selector: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    """Whether labels satisfy a LabelSelector, or a Service's plain map. An empty selector matches everything."""
    if "matchLabels" not in selector and "matchExpressions" not in selector:
        return all(labels.get(key) == str(value) for key, value in selector.items())
    return selects(selector.get("matchLabels") or {}, labels) and all(
        meets(requirement, labels) for requirement in selector.get("matchExpressions") or ()
    )


def meets(requirement: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    """Whether labels satisfy one `{key, operator, values}` of a label selector or a node affinity."""
    value = labels.get(requirement.get("key", ""))
    values = [str(item) for item in requirement.get("values") or ()]
    match requirement.get("operator"):
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt" | "Lt" as operator if value and values and value.isdecimal() and values[0].isdecimal():
            return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
    return False


def label_text(labels: Mapping[str, object]) -> str:
    """Formats labels or a plain selector for `kubectl -l`."""
    return ",".join(f"{key}={value}" for key, value in labels.items())

"""The building blocks for the columns of all kinds."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from bundle.model import dig
from bundle.model.times import parse_time

NONE = "<none>"

# Below each limit, in seconds, kubectl writes an age in these units.
_AGE_FORMS = (
    (120, "s"),
    (600, "ms"),
    (3 * 3600, "m"),
    (8 * 3600, "hm"),
    (2 * 86400, "h"),
    (8 * 86400, "dh"),
    (730 * 86400, "d"),
    (2920 * 86400, "yd"),
)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}


class Subject(NamedTuple):
    """One object, and the time of the capture."""

    document: Mapping[str, Any]
    now: float | None

    def __call__(self, path: str, default: Any = "") -> Any:
        return dig(self.document, path, default)

    def since(self, time: object, default: str = "<unknown>") -> str:
        start = parse_time(time)
        return default if start is None or self.now is None else short_duration(self.now - start)

    def condition(self, kind: str) -> Mapping[str, Any]:
        return next((item for item in self("status.conditions", ()) if item.get("type") == kind), {})


class Column(NamedTuple):
    name: str
    value: Callable[[Subject], object]
    wide: bool = False


def field(name: str, path: str, default: object = "", *, wide: bool = False) -> Column:
    return Column(name, lambda subject: subject(path, default), wide)


def short_duration(seconds: float) -> str:
    rest = max(int(seconds), 0)
    text = ""
    for unit in next((units for limit, units in _AGE_FORMS if rest < limit), "y"):
        amount, rest = divmod(rest, _UNITS[unit])
        text += f"{amount}{unit}" if amount or not text else ""
    return text


def joined(values: Iterable[object], default: str = NONE) -> str:
    return ",".join(str(value) for value in values if value) or default


def first_few(values: list[str], default: str = NONE) -> str:
    return joined(values[:3], default) + (f" + {len(values) - 3} more..." if len(values) > 3 else "")


def selector_text(selector: Mapping[str, Any]) -> str:
    if "matchLabels" not in selector and "matchExpressions" not in selector:
        selector = {"matchLabels": selector}
    terms = [(key, f"{key}={value}") for key, value in (selector.get("matchLabels") or {}).items()]
    for term in selector.get("matchExpressions") or ():
        key, values = term["key"], ",".join(sorted(term.get("values") or ()))
        forms = {"In": f"{key} in ({values})", "NotIn": f"{key} notin ({values})", "DoesNotExist": f"!{key}"}
        terms.append((key, forms.get(term["operator"], key)))
    return joined(text for _, text in sorted(terms))


NAME = field("Name", "metadata.name")
AGE = Column("Age", lambda subject: subject.since(subject("metadata.creationTimestamp")))
CREATED_AT = field("Created At", "metadata.creationTimestamp")

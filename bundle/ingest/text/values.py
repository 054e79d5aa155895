"""Parses the value formats that kubectl's tables and `describe` share."""

import re
from typing import Any

from bundle.model.times import format_time
from bundle.model.timestamps import read_stamp

Fields = dict[str, Any]

_PLACEHOLDERS = frozenset({"", "<none>", "<unset>", "<nil>", "<unknown>", "<pending>", "N/A"})
_ACCESS_MODES = {"RWO": "ReadWriteOnce", "ROX": "ReadOnlyMany", "RWX": "ReadWriteMany", "RWOP": "ReadWriteOncePod"}
_REQUIREMENT = re.compile(r"(!?)([\w./-]+)(?:(!?=)=?([\w.-]*)| (in|notin) [(\[]([^)\]]*)[)\]])?")


def put(fields: Fields, path: str, value: Any) -> None:
    """Sets the value at a dotted path. Does nothing if the value is None, which means unknown."""
    if value is None:
        return
    *parents, last = path.split(".")
    for parent in parents:
        fields = fields.setdefault(parent, {})
    fields[last] = value


def word(text: str) -> str:
    """The text, or an empty string if the text is a kubectl placeholder such as `<none>`."""
    return "" if text in _PLACEHOLDERS else text


def known(text: str) -> str | None:
    """The text, or None if the text is empty or a kubectl placeholder."""
    return word(text) or None


def number(text: str) -> int | None:
    found = re.match(r"-?[0-9]{1,18}", text)
    return int(found[0]) if found else None


def number_or_name(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else text


def boolean(text: str) -> bool | None:
    return {"true": True, "yes": True, "false": False, "no": False}.get(text.lower())


def api_time(text: str) -> str | None:
    """Converts a date in any format to the API's format."""
    stamp, end = read_stamp(text)
    time = stamp.time() if end and stamp.year else None
    return None if time is None else format_time(time)


def listed(text: str) -> list[str]:
    """The items of `a,b`, `a, b` or `[a b]`."""
    return re.findall(r"[^\s,]+", word(text).removeprefix("[").removesuffix("]"))


def pairs(text: str) -> dict[str, str]:
    """Parses `a=b,c=d`."""
    return {key: value for key, _, value in (item.partition("=") for item in listed(text))}


def access_modes(text: str) -> list[str]:
    return [_ACCESS_MODES.get(mode, mode) for mode in listed(text)]


def requirements(text: str) -> list[Fields]:
    """`a=b,c in (d,e),!f` as match expressions."""
    found = []
    for negated, key, sign, value, operator, values in _REQUIREMENT.findall(word(text)):
        if sign or operator:
            name = "In" if (sign or operator) in ("=", "in") else "NotIn"
            found.append({"key": key, "operator": name, "values": [value] if sign else listed(values)})
        else:
            found.append({"key": key, "operator": "DoesNotExist" if negated else "Exists"})
    return found


def label_selector(text: str) -> Fields:
    selector: Fields = {}
    for item in requirements(text):
        if item["operator"] == "In" and len(item["values"]) == 1:
            selector.setdefault("matchLabels", {})[item["key"]] = item["values"][0]
        else:
            selector.setdefault("matchExpressions", []).append(item)
    return selector


def load_balancer(text: str) -> Fields:
    addresses = [{"ip" if re.fullmatch(r"[\d.]+|.*:.*", item) else "hostname": item} for item in listed(text)]
    return {"ingress": addresses}


def subsets(text: str) -> list[Fields]:
    """The subsets of an Endpoints object, from `10.0.0.1:80,10.0.0.2:80 + 3 more...`."""
    found = re.findall(r"\[?([0-9a-f.:]+?)\]?(?::(\d{1,5}))?(?:,|$)", word(text).partition(" ")[0])
    addresses = [{"ip": ip} for ip in dict.fromkeys(ip for ip, _ in found)]
    ports = [{"port": int(port)} for port in dict.fromkeys(port for _, port in found if port)]
    return [{"addresses": addresses, "ports": ports}] if found else []


def default_class(is_default: bool) -> dict[str, str]:
    """The annotations that mark a StorageClass as the default, or no annotations."""
    return {"storageclass.kubernetes.io/is-default-class": "true"} if is_default else {}


def reference(text: str) -> Fields | None:
    kind, _, name = text.partition("/")
    return {"kind": kind, "name": name} if name else None


def namespaced_name(text: str) -> Fields | None:
    namespace, _, name = text.partition("/")
    return {"namespace": namespace, "name": name} if name else None

"""Reads the labelSelector and fieldSelector of a request."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from analyzers.serve.status import ApiError
from bundle.model import dig
from bundle.model.selectors import meets

_COMMA = re.compile(r",(?![^()]*\))")
_LABEL = re.compile(r"\s*(!?)\s*([\w./-]+)\s*(?:(==|!=|=|>|<)\s*([\w.-]*)|\s(in|notin)\s*\(([^)]*)\))?\s*")
_FIELD = re.compile(r"\s*([\w.]+)\s*(==|!=|=)(.*)")
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}
# Selectable fields whose name is not their path.
_PATHS = {"source": "source.component"}


def label_filter(text: str) -> Callable[[Mapping[str, str]], bool]:
    requirements = [_requirement(part) for part in _COMMA.split(text) if part.strip()]
    return lambda labels: all(meets(requirement, labels) for requirement in requirements)


def _requirement(text: str) -> dict[str, Any]:
    found = _LABEL.fullmatch(text)
    if not found:
        raise ApiError(400, f"unable to parse requirement: {text!r}")
    negated, key, sign, value, word, values = found.groups()
    if not sign and not word:
        return {"key": key, "operator": "DoesNotExist" if negated else "Exists"}
    return {
        "key": key,
        "operator": _OPERATORS[sign or word],
        "values": [value] if sign else re.split(r"\s*,\s*", values.strip()),
    }


def field_filter(text: str) -> Callable[[Mapping[str, Any]], bool]:
    terms = []
    for part in filter(str.strip, text.split(",")):
        if not (found := _FIELD.fullmatch(part)):
            raise ApiError(400, f"invalid field selector: {part!r}")
        terms.append((_PATHS.get(found[1], found[1]), found[2] != "!=", found[3].strip()))
    return lambda document: all(_equals(document, path, value) == wanted for path, wanted, value in terms)


def _equals(document: Mapping[str, Any], path: str, value: str) -> bool:
    actual = dig(document, path)
    if actual is None:
        # An event from a table has no uid, so it matches any uid.
        return value in ("", "false") or path == "involvedObject.uid"
    return (str(actual).lower() if isinstance(actual, bool) else str(actual)) == value

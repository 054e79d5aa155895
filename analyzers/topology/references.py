"""Finds the objects that a spec refers to.

The search uses Kubernetes' naming conventions for such fields, so it also works for custom resources.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from bundle.model import Bundle, Ref

_SUFFIXES = ("KeyRef", "Refs", "Ref", "Name", "Reference", "s", "")
_KINDS = {"claim": "PersistentVolumeClaim", "volume": "PersistentVolume", "secret": "Secret", "configmap": "ConfigMap"}
_DEEPEST = 12


def named_objects(bundle: Bundle, spec: Any, namespace: str) -> list[Ref]:
    """The objects that a spec refers to. A Secret, ConfigMap or claim is included even if the input lacks it."""
    kinds_of = bundle.derived(_kinds_of_field)
    found: dict[Ref, None] = {}

    def add(field: str, name: str, namespace: str) -> None:
        for kind in kinds_of(field):
            ref = Ref.to(kind, name, namespace)
            if item := bundle.find(ref):
                found[item.ref] = None
            elif kind in ("Secret", "ConfigMap", "PersistentVolumeClaim"):
                found[ref] = None

    _walk(add, "", spec, namespace, 0)
    return list(found)


def _walk(add: Callable[[str, str, str], None], key: str, value: Any, namespace: str, depth: int) -> None:
    """Calls `add` with the field, the name and the namespace of each possible reference."""
    if isinstance(value, str):
        if key.endswith(("Name", "Ref", "Secret")) and key != "nodeName":
            add(key, value, namespace)
    elif isinstance(value, list) and depth < _DEEPEST:
        for item in value:
            _walk(add, key, item, namespace, depth + 1)
    elif isinstance(value, dict) and depth < _DEEPEST:
        if isinstance(name := value.get("name"), str) and key not in ("volumes", "metadata"):
            add(str(value.get("kind") or key), name, str(value.get("namespace") or namespace))
        for inner, item in value.items():
            _walk(add, str(inner), item, namespace, depth + 1)


def _kinds_of_field(bundle: Bundle) -> Callable[[str], list[str]]:
    """Returns a function that gives the kinds which a field's name may refer to."""
    kinds = _kinds_by_word(bundle)

    @cache
    def kinds_of(field: str) -> list[str]:
        stems = (field.removesuffix(suffix) for suffix in _SUFFIXES if field.endswith(suffix))
        # `tlsSecretName` and `imagePullSecrets` end in their kind.
        endings = (stem[at:].lower() for stem in stems for at in range(len(stem)) if not at or stem[at].isupper())
        return next((kinds[ending] for ending in endings if ending in kinds), [])

    return kinds_of


def _kinds_by_word(bundle: Bundle) -> dict[str, list[str]]:
    found = {word: [kind] for word, kind in _KINDS.items()}
    for kind in bundle.kinds:
        if kind not in (known := found.setdefault(kind.partition(".")[0].lower(), [])):
            known.append(kind)
    return found

"""Finds the objects that a spec refers to.

The search uses Kubernetes' naming conventions for such fields, so it also works for custom resources.
"""

from collections.abc import Iterator
from typing import Any

from bundle.model import Bundle, Ref

_SUFFIXES = ("KeyRef", "Refs", "Ref", "Name", "Reference", "s", "")
_KINDS = {"claim": "PersistentVolumeClaim", "volume": "PersistentVolume", "secret": "Secret", "configmap": "ConfigMap"}
_DEEPEST = 12


def named_objects(bundle: Bundle, spec: Any, namespace: str) -> list[Ref]:
    """The objects that a spec refers to. A Secret, ConfigMap or claim is included even if the input lacks it."""
    return list(dict.fromkeys(_walk(bundle, "", spec, namespace, 0)))


def _walk(bundle: Bundle, key: str, value: Any, namespace: str, depth: int) -> Iterator[Ref]:
    if isinstance(value, list) and depth < _DEEPEST:
        for item in value:
            yield from _walk(bundle, key, item, namespace, depth + 1)
    elif isinstance(value, dict) and depth < _DEEPEST:
        if isinstance(name := value.get("name"), str) and key not in ("volumes", "metadata"):
            yield from _refs_for_field(
                bundle, str(value.get("kind") or key), name, str(value.get("namespace") or namespace)
            )
        for inner, item in value.items():
            yield from _walk(bundle, str(inner), item, namespace, depth + 1)
    elif isinstance(value, str) and key.endswith(("Name", "Ref", "Secret")) and key != "nodeName":
        yield from _refs_for_field(bundle, key, value, namespace)


def _refs_for_field(bundle: Bundle, field: str, name: str, namespace: str) -> Iterator[Ref]:
    kinds = bundle.derived(_kinds_by_word)
    stems = (field.removesuffix(suffix) for suffix in _SUFFIXES if field.endswith(suffix))
    # `tlsSecretName` and `imagePullSecrets` end in their kind.
    endings = (stem[at:].lower() for stem in stems for at in range(len(stem)) if not at or stem[at].isupper())
    for kind in next((kinds[ending] for ending in endings if ending in kinds), ()):
        ref = Ref.to(kind, name, namespace)
        if found := bundle.find(ref):
            yield found.ref
        elif kind in ("Secret", "ConfigMap", "PersistentVolumeClaim"):
            yield ref


def _kinds_by_word(bundle: Bundle) -> dict[str, list[str]]:
    found = {word: [kind] for word, kind in _KINDS.items()}
    for kind in bundle.kinds:
        if kind not in (known := found.setdefault(kind.partition(".")[0].lower(), [])):
            known.append(kind)
    return found

"""Finds the host names in a workload's settings."""

import re
from collections.abc import Iterable

from bundle.model import Bundle, Ref, Workload, containers_of, dig

_HOST = re.compile(r"[a-z0-9][a-z0-9-]*")


def names_in_settings(bundle: Bundle, ref: Ref) -> set[str]:
    """The words that could be a Service's name in a workload's env, args and envFrom sources."""
    workload = bundle.find(ref)
    values: list[object] = []
    for container in containers_of(workload.template.get("spec") or {}) if isinstance(workload, Workload) else ():
        values += [item.get("value") for item in container.get("env") or ()]
        values += container.get("args") or ()
        for source in container.get("envFrom") or ():
            for kind, key in (("ConfigMap", "configMapRef"), ("Secret", "secretRef")):
                holder = bundle.get(kind, str(dig(source, f"{key}.name")), ref.namespace)
                for item in filter(None, (holder, holder and holder.intent)):
                    values += (
                        *item.get("data", {}).values(),
                        *map(bundle.unmasked, item.get("stringData", {}).values()),
                    )
    return names_in(values)


def names_in(values: Iterable[object]) -> set[str]:
    return {name for value in values if isinstance(value, str) for name in _HOST.findall(value[:2000])}

"""ConfigMaps, Secrets and service accounts that a pod refers to but that do not exist."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.workloads.states import creation_is_over
from analyzers.state.pods import troubled_pods, waiting_reasons
from bundle.model import Bundle, Pod, Ref, dig

_SOON = 60  # Seconds. An operator often creates a pod just before the Secret that it mounts.
_SOURCES = {"Secret": ("secretRef", "secretKeyRef"), "ConfigMap": ("configMapRef", "configMapKeyRef")}


@check("config/secret-missing")
def secret_missing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _missing(bundle, matches, "Secret")


@check("config/configmap-missing")
def configmap_missing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _missing(bundle, matches, "ConfigMap")


def _missing(bundle: Bundle, matches: Sequence[Match], kind: str) -> Iterator[Hit]:
    for match in matches:
        ref = Ref.to(kind, match.captures["missing"], match.subject.namespace if match.subject else "")
        created_since = (found := bundle.find(ref)) is not None and not found.is_intent
        pod = bundle.find(match.subject)
        age = bundle.age(pod)
        if "MountVolume" not in match.text or age is None or age >= _SOON:
            gone = isinstance(pod, Pod) and (pod.deleting or bool(pod.ready))
            yield match.hit(match.subject, ref, recovered=match.recovered or created_since or gone)
    # Events expire, and a table shows no message. The pod's spec still shows which object is required.
    for pod in bundle.derived(troubled_pods):
        if "CreateContainerConfigError" in waiting_reasons(pod):
            for name in _required_names(pod, kind):
                if bundle.absent(ref := Ref.to(kind, name, pod.namespace)):
                    yield Hit(pod, ref, evidence=[pod.cite(name)], missing=name)


def _required_names(pod: Pod, kind: str) -> list[str]:
    whole, by_key = _SOURCES[kind]
    sources: list[Mapping[str, Any] | None] = []
    for container in pod.containers:
        sources += [item.get(whole) for item in container.get("envFrom") or ()]
        sources += [dig(item, f"valueFrom.{by_key}") for item in container.get("env") or ()]
    return list(
        dict.fromkeys(str(item["name"]) for item in sources if item and "name" in item and not item.get("optional"))
    )


@check("config/service-account-missing")
def service_account_missing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        ref = Ref.to("ServiceAccount", match.captures["account"], match.captures["namespace"])
        created_since = (found := bundle.find(ref)) is not None and not found.is_intent
        yield match.hit(match.subject, ref, recovered=created_since or creation_is_over(bundle, match))

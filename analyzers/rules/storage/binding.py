"""Works out why a pending claim is not bound to a volume, using the PersistentVolume controller's criteria."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from analyzers.budget import COMPARED, budget_of
from analyzers.catalog.hit import Hit
from bundle.model import Bundle, Claim, Object, Pod, Ref, claims_of
from bundle.model.quantity import parse_quantity
from bundle.model.selectors import label_text, selects

NO_PROVISIONER = "kubernetes.io/no-provisioner"
_DEFAULT_MARKS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
_GENERATED_NAME = re.compile(r"pvc-[0-9a-f-]{36}")
_BINDING_SECONDS = 30  # The controller looks at pending claims every 15 seconds.
_FAILURE_EVENTS = ("FailedBinding", "ProvisioningFailed", "VolumeMismatch")


class Verdict(NamedTuple):
    #: A rule's id, without its area.
    reason: str
    volume: Object | None = None
    #: False if the input (`kubectl get` or `describe`) omits the claim's request, so the reason is a best guess.
    certain: bool = True


def verdicts(bundle: Bundle) -> dict[Ref, Verdict]:
    pending = (claim for claim in bundle.all(Claim) if claim.pending and not claim.deleting)
    return {
        claim.ref: verdict for claim in pending if _overdue(bundle, claim) and (verdict := _diagnose(bundle, claim))
    }


def about_to_bind(bundle: Bundle, claim: Claim) -> bool:
    """A claim that is created before its volume fails to bind once, and binds on the controller's next pass."""
    age = bundle.age(claim)
    free = bundle.derived(_volumes_by_class).get((claim.class_name or "", True), ())
    new = age is not None and age < _BINDING_SECONDS
    return new and _request_known(claim) and any(not _mismatches(claim, volume) for volume in free)


def failing_pods_by_claim(bundle: Bundle) -> dict[Ref, list[Pod]]:
    """The pods that are not ready, by the claims that they mount."""
    found: dict[Ref, list[Pod]] = {}
    for pod in bundle.failing_pods:
        for name in claims_of(pod.spec):
            found.setdefault(Ref.to("PersistentVolumeClaim", name, pod.namespace), []).append(pod)
    return found


def hit_for(bundle: Bundle, claim: Claim, verdict: Verdict) -> Hit:
    volume = verdict.volume
    failures = [event.cite() for event in bundle.events_about(claim.ref) if event.reason in _FAILURE_EVENTS]
    evidence = [*failures[-1:], claim.cite(claim.class_name or "Pending")]
    facts: dict[str, str | None] = {}
    if volume:
        facts = {
            "capacity": volume.get("spec.capacity.storage"),
            "offered_modes": ", ".join(volume.get("spec.accessModes", ())),
            "holder": volume.get("spec.claimRef.name"),
            "labels": label_text(volume.labels),
            "volume_class": _class_of(volume),
        }
        fact_to_cite = {"volume-too-small": "capacity", "volume-taken": "holder", "selector-mismatch": "labels"}
        evidence.insert(1, volume.cite(*filter(None, [facts.get(fact_to_cite.get(verdict.reason, ""))])))
    facts |= {
        "claim": claim.name,
        "storage_class": claim.class_name,
        "volume": volume.name if volume else claim.volume_name,
        "request": _requested(claim, "resources.requests.storage"),
        "modes": ", ".join(_requested(claim, "accessModes") or ()),
        "selector": label_text(_requested(claim, "selector.matchLabels") or {}),
        "seems": None if verdict.certain else "probably ",
    }
    if not verdict.certain and verdict.reason == "volume-too-small":
        facts["otherwise"] = " or lacks its access mode"
    pods = bundle.derived(failing_pods_by_claim).get(claim.ref, ())[:3]
    # If the volume does not match, the fix may be in the volume or in the claim, so both are subjects.
    mismatched = [volume] if volume and verdict.reason in _mismatches(claim, volume) else []
    hit = Hit(claim, *mismatched, *pods, evidence=evidence, confidence=None if verdict.certain else "likely")
    hit.facts = {name: value for name, value in facts.items() if value}
    return hit


def _overdue(bundle: Bundle, claim: Claim) -> bool:
    """Whether the controller has had time to bind the claim."""
    age = bundle.age(claim)
    return age is None or age >= _BINDING_SECONDS or _has_failure_event(bundle, claim)


def _has_failure_event(bundle: Bundle, claim: Claim) -> bool:
    return any(event.reason in _FAILURE_EVENTS for event in bundle.events_about(claim.ref))


def _diagnose(bundle: Bundle, claim: Claim) -> Verdict | None:
    if claim.volume_name:
        return _diagnose_named_volume(bundle, claim)
    name = claim.class_name or ""
    storage_class = bundle.get("StorageClass", name) if name else None
    if storage_class and not _needs_static_volume_now(bundle, claim, storage_class):
        return None
    missing = bool(name) and bundle.absent(Ref.to("StorageClass", name))
    by_class = bundle.derived(_volumes_by_class)
    free, used = by_class.get((name, True), ()), by_class.get((name, False), ())
    static = [volume for volume in used if not _provisioned(volume)]
    released = not free and any(_phase(volume) == "Released" for volume in static)
    if name and not (storage_class or missing or released or (free and _has_failure_event(bundle, claim))):
        return None  # The class is not in the input. It may provision volumes, or wait for a pod.
    if free:
        return _closest(claim, free)
    if missing and not static:
        return Verdict("class-missing")
    if static:
        return _why_not_free(
            min(static, key=lambda volume: (_phase(volume) != "Released", len(_mismatches(claim, volume))))
        )
    if other := next((volume for volume in bundle.derived(_free_volumes) if not _mismatches(claim, volume)), None):
        return Verdict("volume-class-mismatch", other, certain=_request_known(claim))
    if name:
        return Verdict("no-volume-prepared") if bundle.listed("PersistentVolume") else None
    no_default = bundle.listed("StorageClass") and not bundle.derived(_has_default_class)
    return Verdict("no-default-class") if no_default else None


def _needs_static_volume_now(bundle: Bundle, claim: Claim, storage_class: Object) -> bool:
    if storage_class.get("provisioner") != NO_PROVISIONER:
        return False
    waits_for_pod = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
    return not waits_for_pod or claim.ref in bundle.derived(failing_pods_by_claim)


def _diagnose_named_volume(bundle: Bundle, claim: Claim) -> Verdict | None:
    volume = bundle.get("PersistentVolume", claim.volume_name)
    if volume is None:
        return Verdict("named-volume-missing") if bundle.absent(Ref.to("PersistentVolume", claim.volume_name)) else None
    if _phase(volume) == "Released" or volume.get("spec.claimRef.name", claim.name) != claim.name:
        return _why_not_free(volume)
    if _class_of(volume) != (claim.class_name or ""):
        return Verdict("volume-class-mismatch", volume)
    return _closest(claim, [volume])


def _why_not_free(volume: Object) -> Verdict:
    return Verdict("volume-released" if _phase(volume) in ("Released", "Failed") else "volume-taken", volume)


def _closest(claim: Claim, free: Sequence[Object]) -> Verdict | None:
    volume = min(free, key=lambda volume: len(_mismatches(claim, volume)))
    if mismatches := _mismatches(claim, volume):
        return Verdict(mismatches[0], volume)
    if _request_known(claim):
        return None
    # A free volume of the right class is refused only for its labels, its access modes or its size.
    # Custom labels or unusual access modes were set on purpose, so they are the likeliest reason.
    if labelled := next((item for item in free if _has_custom_labels(item)), None):
        return Verdict("selector-mismatch", labelled, certain=False)
    if unusual := next(
        (item for item in free if item.get("spec.accessModes", ["ReadWriteOnce"]) != ["ReadWriteOnce"]), None
    ):
        return Verdict("access-mode-mismatch", unusual, certain=False)
    return Verdict("volume-too-small", volume, certain=False)


def _has_custom_labels(volume: Object) -> bool:
    # `type: local` is not a custom label: users copy it from the example in the Kubernetes documentation.
    return any("/" not in key and (key, value) != ("type", "local") for key, value in volume.labels.items())


def _request_known(claim: Claim) -> bool:
    return _requested(claim, "resources.requests.storage") is not None


def _requested(claim: Claim, path: str) -> Any:
    """`describe` omits a pending claim's request. The manifest is a safe source, as the spec cannot be edited."""
    return claim.get(f"spec.{path}") or (claim.intent.get(f"spec.{path}") if claim.partial and claim.intent else None)


def _mismatches(claim: Claim, volume: Object) -> list[str]:
    return list(_each_mismatch(claim, volume))


def _each_mismatch(claim: Claim, volume: Object) -> Iterator[str]:
    if (selector := _requested(claim, "selector")) and not selects(selector, volume.labels):
        yield "selector-mismatch"
    offered = volume.get("spec.accessModes")
    if offered and not set(_requested(claim, "accessModes") or ()) <= set(offered):
        yield "access-mode-mismatch"
    request = parse_quantity(_requested(claim, "resources.requests.storage"))
    capacity = parse_quantity(volume.get("spec.capacity.storage"))
    if request and capacity and capacity < request:
        yield "volume-too-small"
    modes = [item.get("spec.volumeMode", "Filesystem") for item in (claim, volume) if item.knows("spec.volumeMode")]
    if len(set(modes)) > 1:
        yield "volume-mode-mismatch"


def _phase(volume: Object) -> str:
    return str(volume.get("status.phase", ""))


def _annotations(item: Object) -> Mapping[str, str]:
    annotations: Mapping[str, str] = item.get("metadata.annotations", {})
    return annotations


def _provisioned(volume: Object) -> bool:
    return "pv.kubernetes.io/provisioned-by" in _annotations(volume) or bool(_GENERATED_NAME.fullmatch(volume.name))


def _class_of(volume: Object) -> str:
    return str(volume.get("spec.storageClassName", ""))


def _volumes_by_class(bundle: Bundle) -> dict[tuple[str, bool], list[Object]]:
    """Volumes by their class, and by whether they are free."""
    found: dict[tuple[str, bool], list[Object]] = {}
    for volume in bundle.all("PersistentVolume"):
        free = _phase(volume) in ("Available", "") and not volume.get("spec.claimRef.name")
        found.setdefault((_class_of(volume), free), []).append(volume)
    return {
        key: budget_of(bundle).take(COMPARED, volumes, "volumes") if key[1] else volumes
        for key, volumes in found.items()
    }


def _free_volumes(bundle: Bundle) -> list[Object]:
    by_class = bundle.derived(_volumes_by_class)
    return [volume for (_, free), volumes in by_class.items() if free for volume in volumes]


def _has_default_class(bundle: Bundle) -> bool:
    return any(_annotations(item).get(mark) == "true" for item in bundle.all("StorageClass") for mark in _DEFAULT_MARKS)

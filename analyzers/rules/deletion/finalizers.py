"""Objects that stay Terminating, and the controllers that should have removed their finalizers."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.health import Health, health
from bundle.model import Bundle, Object, Pod, Quote, Ref, Workload

_GRACE = 60  # Seconds past the deletion time. An ordinary clean-up is over by then.
_ROLLOUT = 600  # Seconds for which a pod counts as new.
# Kubernetes' own finalizers wait for other objects, so they do not point to a failed controller.
_BUILT_IN = re.compile(r"kubernetes$|foregroundDeletion|orphan$|kubernetes\.io/pvc?-protection|batch\.kubernetes\.io/")
# It is normal for these finalizers to stay while the volume is bound.
_OF_BOUND_VOLUMES = ("external-attacher/", "external-provisioner.", "kubernetes.io/pv-controller")
# The end of a finalizer's domain, and the workload that upstream installs to remove it.
_CONTROLLERS = {
    "kubesphere.io": "ks-controller-manager",
    "cattle.io": "rancher",
    "longhorn.io": "longhorn-manager",
    "ceph.rook.io": "rook-ceph-operator",
    "cert-manager.io": "cert-manager",
    "argocd.argoproj.io": "argocd-application-controller",
    "kubevirt.io": "virt-controller",
    "keda.sh": "keda-operator",
    "kiali": "kiali-operator",
    "k8s.aws": "aws-load-balancer-controller",
    "karpenter.sh": "karpenter",
}


@check("deletion/finalizer-held")
def finalizer_held(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for item, finalizer in bundle.derived(_blocking_finalizers):
        if not _down_controller(bundle, finalizer):
            yield _finalizer_hit(item, finalizer, [])
    for match in matches:
        finalizer = match.captures["finalizer"]
        namespace = bundle.find(match.subject)
        settled = namespace is None or _overdue(bundle, namespace)
        if settled and not _BUILT_IN.match(finalizer) and not _down_controller(bundle, finalizer):
            yield match.hit(namespace=match.subject.name if match.subject else None)


@check("deletion/finalizer-controller-down")
def finalizer_controller_down(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    proven = set()
    for item, finalizer in bundle.derived(_blocking_finalizers):
        if down := _down_controller(bundle, finalizer):
            proven.add(finalizer)
            hit = _finalizer_hit(item, finalizer, [down[1]])
            hit.depends_on.append(down[0])
            hit.facts |= {"controller": down[0].name, "home": down[0].namespace, "keeps": "keeps"}
            yield hit
    # The finalizer appears only in a line of text. Nothing shows that its object is being deleted.
    for match in matches:
        finalizer = match.captures["finalizer"]
        if finalizer not in proven and (down := _down_controller(bundle, finalizer)):
            yield match.hit(
                evidence=[*match.evidence, down[1]],
                confidence="likely",
                severity="info",
                may_depend_on=[down[0]],
                controller=down[0].name,
                home=down[0].namespace,
            )


@check("deletion/claim-in-use", needs=["PersistentVolumeClaim"])
def claim_in_use(bundle: Bundle) -> Iterator[Hit]:
    for claim in bundle.all("PersistentVolumeClaim"):
        if claim.deleting and _overdue(bundle, claim):
            finalizers = claim.get("metadata.finalizers")
            if finalizers is None or "kubernetes.io/pvc-protection" in finalizers:
                evidence = [claim.cite("pvc-protection", "Terminating")]
                yield Hit(claim, Ref.to("Namespace", claim.namespace), evidence=evidence)


@check("deletion/volume-in-use", needs=["PersistentVolume"])
def volume_in_use(bundle: Bundle) -> Iterator[Hit]:
    for volume in bundle.all("PersistentVolume"):
        bound = volume.status.get("phase") == "Bound" if volume.deleted else bool(volume.shown.get("CLAIM"))
        if volume.deleting and bound and _overdue(bundle, volume):
            yield Hit(volume, evidence=[volume.cite("pv-protection", "Terminating")])


@check("deletion/namespace-stuck")
def namespace_stuck(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for namespace in bundle.all("Namespace"):
        if _terminating(namespace) and _overdue(bundle, namespace):
            yield Hit(namespace, evidence=[namespace.cite("Terminating")], stuck=namespace.name)
    for match in matches:
        # Controllers log this error for every deleted namespace, so only a line of unknown source counts.
        if match.source == "unknown":
            yield match.hit(Ref.to("Namespace", match.captures["stuck"]))


@check("deletion/pod-stuck", needs=[Pod])
def pod_stuck(bundle: Bundle) -> Iterator[Hit]:
    # A pod's deletion time already includes its grace period.
    for pod in bundle.all(Pod):
        if (waited := bundle.age(pod.deleted)) and waited >= 2 * _GRACE:
            yield Hit(pod, evidence=[pod.cite("deletionTimestamp", "Terminating")], first_age=waited)
    for pods in bundle.pods_by_workload.values():
        # A table does not show how long a pod has been Terminating. If the workload has a new pod, assume a rollout.
        shown = [pod for pod in pods if pod.deleted is None and pod.deleting]
        if shown and all((bundle.age(pod) or 0) >= _ROLLOUT for pod in pods):
            yield from (Hit(pod, evidence=[pod.cite("Terminating")]) for pod in shown)


def _terminating(item: Object) -> bool:
    return item.deleting or (item.kind == "Namespace" and item.status.get("phase") == "Terminating")


def _overdue(bundle: Bundle, item: Object) -> bool:
    # Without events, the input's "now" may just be the time of this deletion.
    waited = bundle.age(item.deleted) if bundle.events else None
    return waited is None or waited >= _GRACE


def _blocking_finalizers(bundle: Bundle) -> list[tuple[Object, str]]:
    deleted = (item for kind in bundle.kinds for item in bundle.all(kind) if item.deleting and _overdue(bundle, item))
    return [
        (item, finalizer)
        for item in deleted
        for finalizer in map(str, item.get("metadata.finalizers", ()))
        if not _BUILT_IN.match(finalizer)
        and not (finalizer.startswith(_OF_BOUND_VOLUMES) and item.status.get("phase") == "Bound")
    ]


def _finalizer_hit(item: Object, finalizer: str, more: list[Quote]) -> Hit:
    resource = f"{item.kind.lower()}.{item.ref.group}".rstrip(".")
    evidence = [item.cite(finalizer), *more]
    return Hit(
        item,
        Ref.to("Namespace", item.namespace),
        evidence=evidence,
        finalizer=finalizer,
        resource=resource,
        held=item.name,
        position=list(map(str, item.get("metadata.finalizers", ()) or [finalizer])).index(finalizer),
    )


def _down_controller(bundle: Bundle, finalizer: str) -> tuple[Ref, Quote] | None:
    domain = "." + finalizer.partition("/")[0]
    name = next((name for suffix, name in _CONTROLLERS.items() if domain.endswith(f".{suffix}")), None)
    return bundle.derived(_down_controllers).get(name) if name else None


def _down_controllers(bundle: Bundle) -> dict[str, tuple[Ref, Quote]]:
    """The known controllers that have no ready pod, by name, each with a line of evidence."""
    names = set(_CONTROLLERS.values())
    down: dict[str, tuple[Ref, Quote]] = {}
    for event in bundle.events:
        if event.warning and event.subject and event.subject.name.startswith(tuple(names)):
            owner = bundle.workload_of(event.subject)
            if owner.name in names and health(bundle, owner) is Health.UNKNOWN:
                down[owner.name] = owner, event.cite()
    for owner, pods in bundle.pods_by_workload.items():
        if owner.name in names and all(pod.failing for pod in pods):
            down[owner.name] = owner, pods[0].cite()
    for workload in bundle.all(Workload):
        if workload.name in names and workload.ready == 0:
            down.setdefault(workload.name, (workload.ref, workload.cite()))
    return down

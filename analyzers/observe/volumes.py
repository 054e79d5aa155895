"""Volumes that the kubelet measures as full."""

from collections.abc import Iterator

from analyzers.catalog.hit import Hit
from analyzers.state.assessment import states_of
from bundle.model import Bundle, Ref
from bundle.model.hosts import VolumeUsage

_FULL = 0.02  # A volume is full if less than this share is free.


def full_volumes(bundle: Bundle) -> Iterator[tuple[str, Hit]]:
    for usage in bundle.facts(VolumeUsage):
        left = {"space": (usage.available, usage.size), "inodes": (usage.inodes_free, usage.inodes)}
        lacks = [name for name, (free, whole) in left.items() if whole and free is not None and free / whole < _FULL]
        if lacks and usage.claim:
            pod = Ref("Pod", usage.namespace, usage.pod)
            trouble = states_of(bundle).troubles.get(bundle.workload_of(pod))
            claim = Ref("PersistentVolumeClaim", usage.namespace, usage.claim)
            hit = Hit(claim, pod, evidence=[usage.cite()], severity="critical" if trouble else None, lacks=lacks[0])
            if trouble and any(message.error.kind.name == "no-space" for message in trouble.errors):
                hit.explains = [trouble.workload]
            yield "condition/volume-full", hit

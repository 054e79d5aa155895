"""Detects the kind of an object from its fields. Go's typed clients leave out `kind` and `apiVersion`."""

from typing import Any

import msgspec

from bundle.model import dig

# Each kind, with a field that only this kind has. The first match is used.
_IDENTIFYING_FIELDS = (
    ("Event", "involvedObject"),
    ("Pod", "spec.containers"),
    ("Node", "status.nodeInfo"),
    ("CronJob", "spec.jobTemplate"),
    ("DaemonSet", "status.desiredNumberScheduled"),
    ("StatefulSet", "spec.podManagementPolicy"),
    ("Deployment", "spec.progressDeadlineSeconds"),
    ("Job", "spec.backoffLimit"),
    ("ReplicaSet", "spec.selector.matchLabels.pod-template-hash"),
    ("Service", "spec.sessionAffinity"),
    ("Endpoints", "subsets"),
    ("EndpointSlice", "addressType"),
    ("PersistentVolume", "spec.persistentVolumeReclaimPolicy"),
    ("PersistentVolumeClaim", "spec.resources.requests.storage"),
    ("StorageClass", "provisioner"),
    ("Namespace", "spec.finalizers"),
    ("Lease", "spec.holderIdentity"),
    ("PodDisruptionBudget", "status.disruptionsAllowed"),
    ("NetworkPolicy", "spec.policyTypes"),
    ("HorizontalPodAutoscaler", "spec.scaleTargetRef"),
    ("CustomResourceDefinition", "spec.names.plural"),
    ("CertificateSigningRequest", "spec.signerName"),
)


def kind_from_fields(raw: bytes) -> str:
    """The kind that an object's fields identify, or an empty string."""
    fields: Any = msgspec.json.decode(raw)
    return next((kind for kind, path in _IDENTIFYING_FIELDS if dig(fields, path) is not None), "")

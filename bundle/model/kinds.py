"""The API group, version, plural and short names of each common kind."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple


class Resource(NamedTuple):
    """A kind as the API serves it."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    short_names: Sequence[str] = ()
    categories: Sequence[str] = ()

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def full_name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def bundle_kind(self) -> str:
        return f"{self.kind}.{self.group}"


# For each API version: kind, then short names. A leading * marks a kind that has no namespace.
_BY_API_VERSION = {
    "v1": "Pod po, *Node no, *Namespace ns, Service svc, Endpoints ep, Event ev, ConfigMap cm, Secret, "
    "ServiceAccount sa, *PersistentVolume pv, PersistentVolumeClaim pvc, ResourceQuota quota, LimitRange limits, "
    "ReplicationController rc, *ComponentStatus cs, PodTemplate",
    "apps/v1": "Deployment deploy, ReplicaSet rs, StatefulSet sts, DaemonSet ds, ControllerRevision",
    "batch/v1": "Job, CronJob cj",
    "autoscaling/v2": "HorizontalPodAutoscaler hpa",
    "policy/v1": "PodDisruptionBudget pdb",
    "networking.k8s.io/v1": "Ingress ing, *IngressClass, NetworkPolicy netpol",
    "discovery.k8s.io/v1": "EndpointSlice",
    "storage.k8s.io/v1": "*StorageClass sc, *VolumeAttachment, *CSIDriver, *CSINode",
    "rbac.authorization.k8s.io/v1": "Role, RoleBinding, *ClusterRole, *ClusterRoleBinding",
    "apiextensions.k8s.io/v1": "*CustomResourceDefinition crd crds",
    "apiregistration.k8s.io/v1": "*APIService",
    "admissionregistration.k8s.io/v1": "*MutatingWebhookConfiguration, *ValidatingWebhookConfiguration",
    "certificates.k8s.io/v1": "*CertificateSigningRequest csr",
    "coordination.k8s.io/v1": "Lease",
    "scheduling.k8s.io/v1": "*PriorityClass pc",
    "node.k8s.io/v1": "*RuntimeClass",
}


def plural_of(kind: str) -> str:
    """The conventional resource name of a kind, such as `pods` for `Pod`."""
    name = kind.lower()
    if name == "endpoints":
        return name
    if name.endswith(("s", "x", "ch", "sh")):
        return name + "es"
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        return name[:-1] + "ies"
    return name + "s"


def _kind(api_version: str, entry: str) -> Resource:
    group, _, version = api_version.rpartition("/")
    marked, *short_names = entry.split()
    name = marked.lstrip("*")
    return Resource(group, version, name, plural_of(name), name == marked, tuple(short_names))


KINDS = tuple(_kind(version, entry) for version, entries in _BY_API_VERSION.items() for entry in entries.split(","))
_BY_NAME = {name: kind for kind in KINDS for name in (kind.kind.lower(), kind.plural, *kind.short_names)}


def find_kind(name: str) -> Resource | None:
    """The built-in kind for a name that kubectl accepts, such as `po`, `Pods` or `deployment.apps`."""
    resource, _, group = name.lower().partition(".")
    kind = _BY_NAME.get(resource)
    if kind and group in ("", kind.group, "extensions", f"{kind.version}.{kind.group}"):
        return kind
    return None


@lru_cache(maxsize=1024)
def group_of(api_version: str, kind: str) -> str:
    """An object's API group. A built-in kind always gets its current group, even if an older group served it."""
    group = api_version.rpartition("/")[0]
    if not api_version or group in ("extensions", "events.k8s.io"):
        known = _BY_NAME.get(kind.lower())
        return known.group if known else group
    return group


@lru_cache(maxsize=1024)
def group_and_kind(name: str) -> tuple[str, str]:
    """Splits a name such as `Deployment` or `Volume.longhorn.io` into its group and kind."""
    kind, _, group = name.partition(".")
    return group or group_of("", kind), kind

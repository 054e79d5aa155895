"""Converts a resource name, as a person types it for kubectl, into a kind and a group."""

from bundle.model.kinds import KINDS, find_kind, plural_of

# Custom resources that tickets often show, by group: the kind, then its short names. If two groups share a
# name, the first group is used unless the user typed the group.
_CUSTOM = {
    "cert-manager.io": "Certificate cert certs, CertificateRequest cr, Issuer, ClusterIssuer",
    "acme.cert-manager.io": "Order, Challenge",
    "cluster.x-k8s.io": "Machine ma, MachineDeployment md, MachineSet, Cluster",
    "provisioning.cattle.io": "Cluster",
    "management.cattle.io": "Cluster, Node",
    "rke.cattle.io": "RKEControlPlane, RKEBootstrap",
    "fleet.cattle.io": "GitRepo, Bundle, BundleDeployment",
    "helm.cattle.io": "HelmChart, HelmChartConfig",
    "helm.toolkit.fluxcd.io": "HelmRelease hr",
    "kustomize.toolkit.fluxcd.io": "Kustomization ks",
    "source.toolkit.fluxcd.io": "GitRepository, HelmRepository, OCIRepository",
    "argoproj.io": "Application app apps",
    "longhorn.io": "Volume lhv, Replica lhr, Engine lhe, InstanceManager lhim, Node lhn",
    "ceph.rook.io": "CephCluster, CephBlockPool, CephFilesystem, CephObjectStore",
    "snapshot.storage.k8s.io": "VolumeSnapshot, VolumeSnapshotContent, VolumeSnapshotClass",
    "monitoring.coreos.com": "ServiceMonitor, PodMonitor, Prometheus, Alertmanager, PrometheusRule",
    "networking.istio.io": "VirtualService vs, DestinationRule dr",
    "gateway.networking.k8s.io": "Gateway gtw, GatewayClass, HTTPRoute",
    "metallb.io": "IPAddressPool, L2Advertisement",
    "external-secrets.io": "ExternalSecret, SecretStore, ClusterSecretStore",
    "karpenter.sh": "NodePool, NodeClaim",
    "kubevirt.io": "VirtualMachine vm, VirtualMachineInstance vmi",
    "config.openshift.io": "ClusterOperator co, ClusterVersion",
}
_CLUSTER_WIDE = frozenset((kind.kind, kind.group) for kind in KINDS if not kind.namespaced)


def _custom_names() -> dict[str, list[tuple[str, str]]]:
    names: dict[str, list[tuple[str, str]]] = {}
    for group, entries in _CUSTOM.items():
        for kind, *short_names in map(str.split, entries.split(",")):
            for name in (kind.lower(), plural_of(kind), *short_names):
                names.setdefault(name, []).append((kind, group))
    return names


_CUSTOM_NAMES = _custom_names()


def kind_named(resource: str) -> tuple[str, str]:
    """The kind and group of `po`, `volumes.longhorn.io` or `Widget`. An unknown kind's spelling is guessed."""
    if known := find_kind(resource):
        return known.kind, known.group
    name, _, group = resource.partition(".")
    for kind, its_group in _CUSTOM_NAMES.get(name.lower(), ()):
        if its_group.startswith(group):
            return kind, its_group
    if name.endswith("ies"):
        name = name[:-3] + "y"
    elif name.endswith(("sses", "xes", "ches")):
        name = name[:-2]
    elif not name.endswith(("ss", "us")):
        name = name.removesuffix("s")
    return name[:1].upper() + name[1:], group


def is_cluster_wide(kind: str, group: str) -> bool:
    return (kind, group) in _CLUSTER_WIDE

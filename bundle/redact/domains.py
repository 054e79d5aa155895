"""Recognises a customer's domains. Public domains, file names, fields and API groups can look the same."""

from collections.abc import Collection


def _word_set(words: bytes) -> frozenset[bytes]:
    return frozenset(words.split())


# A name with one of these endings is nearly always a domain.
_DOMAIN_ENDINGS = _word_set(
    b"com net org io edu gov mil biz co ai cloud tech local internal lan corp intra intranet localdomain example "
    b"de uk fr nl eu cn jp kr ru br au ca ch se dk fi es cz nz za mx tw hk sg vn tr ua il ie hu ro"
)
# These endings also occur in file names (.sh, .pl), fields (.name, .id) and units. They count as a domain only where a
# host name is expected.
_AMBIGUOUS_ENDINGS = _word_set(
    b"dev app info test home lab site online xyz me us in it at be no pl pt id sh tv cc prod private"
)
_PUBLIC_DOMAINS = _word_set(
    b"cluster.local k8s.io kubernetes.io x-k8s.io docker.io docker.com gcr.io ghcr.io quay.io pkg.dev ecr.aws "
    b"microsoft.com redhat.com redhat.io openshift.io openshift.com suse.com opensuse.org rancher.com rancher.io "
    b"cattle.io k3s.io rke2.io harvesterhci.io longhorn.io kubevirt.io kubesphere.io coreos.com github.com github.io "
    b"githubusercontent.com gitlab.com golang.org go.dev gopkg.in uber.org etcd.io containerd.io opencontainers.org "
    b"google.com googleapis.com gke.io grpc.io helm.sh cert-manager.io letsencrypt.org istio.io linkerd.io "
    b"envoyproxy.io cilium.io projectcalico.org tigera.io cncf.io metallb.io traefik.io nginx.org nginx.com rook.io "
    b"ceph.com ceph.io openebs.io velero.io argoproj.io fluxcd.io prometheus.io grafana.com opentelemetry.io "
    b"elastic.co hashicorp.com nvidia.com nvcr.io bitnami.com kyverno.io knative.dev keda.sh karpenter.sh k8s.aws "
    b"crossplane.io external-secrets.io metal3.io ovn.org kernel.org freedesktop.org ubuntu.com debian.org "
    b"centos.org fedoraproject.org apache.org python.org w3.org ntp.org cloudflare.com example.com example.org "
    b"example.net troubleshoot.sh kurl.sh replicated.com aws.com amazon.com azure.com in-addr.arpa ip6.arpa"
)
# The provider's domain is kept. The labels before it belong to the customer, and are replaced.
_PROVIDER_DOMAINS = _word_set(
    b"amazonaws.com azurecr.io azmk8s.io windows.net aliyuncs.com compute.internal ec2.internal nip.io"
)
_CODE_ROOTS = _word_set(b"java javax sun jdk org com io net spec status metadata kernel vm fs system self os sys")


def split_private_domain(
    name: bytes, *, is_host: bool, has_port: bool = False, known: Collection[bytes] = ()
) -> tuple[list[bytes], bytes] | None:
    """Splits a customer's domain into the labels to replace and the ending to keep. Returns None for any other name.

    `is_host` means that a host name is expected here, as after `://`. `known` holds the domains of the customer's
    machines.
    """
    labels = name.lower().split(b".")
    ending, domain = labels[-1], b".".join(labels[-2:])
    if domain in _PUBLIC_DOMAINS:
        return None
    if domain in _PROVIDER_DOMAINS:
        return (labels[:-2], domain) if len(labels) > 2 else None
    if any(b".".join(labels[start:]) in known for start in range(len(labels))):
        return labels[:-1], ending
    is_likely_host = is_host or (has_port and ending != b"sh")
    if not is_likely_host and (labels[0] in _CODE_ROOTS or not (name.endswith(ending) or name.isupper())):
        return None
    # Within a cluster, a host may be service.namespace or service.namespace.svc.
    is_external_host = (
        is_host and ending.isalpha() and ending not in (b"svc", b"pod") and (len(labels) > 2 or len(ending) == 2)
    )
    if ending in _DOMAIN_ENDINGS or is_external_host or (is_likely_host and ending in _AMBIGUOUS_ENDINGS):
        return labels[:-1], ending
    return None

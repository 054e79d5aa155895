"""Expired certificates on the nodes."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle, Certificate, Ref

# Rotation leaves old kubelet certificates behind, and the self-signed serving certificate is rarely verified.
_UNUSED = ("/kubelet-client-2", "/kubelet-server-2", "/kubelet.crt", ".bak", ".old", "/temporary-certs/", "/tls-1")


@check("certificates/cluster-expired")
def cluster_expired(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (_hit(certificate) for certificate in _expired(bundle) if "kubelet-client" not in certificate.path)
    yield from (match.hit() for match in matches)


@check("certificates/kubelet-client-expired")
def kubelet_client_expired(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    expired = (certificate for certificate in _expired(bundle) if "/kubelet-client-current" in certificate.path)
    yield from map(_hit, expired)
    yield from (match.hit() for match in matches)


def _expired(bundle: Bundle) -> Iterator[Certificate]:
    for certificate in bundle.facts(Certificate):
        # kubeadm's table marks an expired certificate as <invalid>. That works even if the input has no date.
        expired = bundle.age(certificate.not_after) or "<invalid>" in str(certificate.sighting.text)
        if expired and not any(part in certificate.path for part in _UNUSED):
            yield certificate


def _hit(certificate: Certificate) -> Hit:
    node = Ref("Node", "", certificate.node)
    return Hit(node, evidence=[certificate.cite(certificate.path)], confidence="confirmed", file=certificate.path)

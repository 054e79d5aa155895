"""Certificates' names and dates. They are decoded here, since many nodes have no openssl."""

import re
import warnings
from dataclasses import dataclass
from datetime import datetime

from cryptography import x509

# Only the certificates leave the node: the kubelet keeps its private key in the same file.
EXTRACT = "sed -n '/^-----BEGIN CERTIFICATE-----/,/^-----END CERTIFICATE-----/p'"
PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
_DATE = "%b %d %H:%M:%S %Y GMT"
_ID_BYTES = 4  # enough to distinguish two CAs that have the same name


@dataclass(frozen=True)
class Description:
    subject: str
    issuer: str
    not_before: datetime
    not_after: datetime
    hosts: list[str]
    addresses: list[str]
    is_ca: bool
    subject_id: str
    issuer_id: str

    def as_openssl_prints(self) -> str:
        names = [*(f"DNS:{host}" for host in self.hosts), *(f"IP Address:{address}" for address in self.addresses)]
        return (
            f"subject={self.subject}\nissuer={self.issuer}\n"
            f"notBefore={self.not_before:{_DATE}}\nnotAfter={self.not_after:{_DATE}}\n"
        ) + (f"X509v3 Subject Alternative Name:\n    {', '.join(names)}\n" if names else "")


def describe(pem: bytes) -> Description | None:
    """The text's first certificate, or None if there is none that can be read."""
    if not (found := PEM.search(pem)):
        return None
    with warnings.catch_warnings(action="ignore"):  # Kubernetes' own CAs often have the deprecated serial number 0
        try:
            return _description(x509.load_pem_x509_certificate(found[0]))
        except (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
            return None


def _description(certificate: x509.Certificate) -> Description:
    extensions = {type(each.value): each.value for each in certificate.extensions}
    names = extensions.get(x509.SubjectAlternativeName, ())

    def key_id(kind: type) -> str:
        return (getattr(extensions.get(kind), "key_identifier", None) or b"")[:_ID_BYTES].hex()

    return Description(
        subject=certificate.subject.rfc4514_string(),
        issuer=certificate.issuer.rfc4514_string(),
        not_before=certificate.not_valid_before_utc,
        not_after=certificate.not_valid_after_utc,
        hosts=[name.value for name in names if isinstance(name, x509.DNSName)],
        addresses=[str(name.value) for name in names if isinstance(name, x509.IPAddress)],
        is_ca=getattr(extensions.get(x509.BasicConstraints), "ca", False),
        subject_id=key_id(x509.SubjectKeyIdentifier),
        issuer_id=key_id(x509.AuthorityKeyIdentifier),
    )

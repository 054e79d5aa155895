"""Extracts facts from values that will be masked or are encoded: certificates' dates and Helm revisions."""

import base64
import itertools
import zlib
from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from bundle.collect import certificates
from bundle.model import Fact, Sighting
from bundle.model.hosts import HelmRevision, StoredCertificate
from bundle.model.kinds import Resource
from bundle.model.times import format_time, parse_time

_RESOURCES_WITH_FACTS = (
    "secrets",
    "configmaps",
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
    "apiservices.apiregistration.k8s.io",
    "customresourcedefinitions.apiextensions.k8s.io",
)
_IN_EVERY_NAMESPACE = ("kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert")
_MAX_CERTIFICATES = 10  # a bundle of public CAs has about 150
_MAX_RELEASE_SIZE = 64 << 20
_GZIP = b"\x1f\x8b"


class _Metadata(Struct):
    name: str
    namespace: str = ""
    labels: dict[str, str] | None = None


class _ClientConfig(Struct, rename="camel"):
    ca_bundle: bytes | None = None


class _Webhook(Struct, rename="camel"):
    name: str = "caBundle"
    client_config: _ClientConfig = field(default_factory=_ClientConfig)


class _Conversion(Struct):
    webhook: _Webhook | None = None


class _Spec(_ClientConfig):
    conversion: _Conversion = field(default_factory=_Conversion)


class _Object(Struct):
    metadata: _Metadata
    data: dict[str, str | None] | None = None
    webhooks: list[_Webhook] | None = None
    spec: _Spec = field(default_factory=_Spec)


class _ChartMetadata(Struct, rename="camel"):
    name: str = ""
    version: str = ""
    app_version: str = ""


class _Chart(Struct):
    metadata: _ChartMetadata = field(default_factory=_ChartMetadata)


class _Info(Struct):
    status: str = ""
    description: str = ""
    last_deployed: str = ""


class _Release(Struct):
    name: str
    version: int
    info: _Info = field(default_factory=_Info)
    chart: _Chart = field(default_factory=_Chart)


def facts_in(resource: Resource, items: list[bytes]) -> Iterator[Fact]:
    if resource.full_name not in _RESOURCES_WITH_FACTS:
        return
    for item in items:
        try:
            parsed = msgspec.json.decode(item, type=_Object)
            entries = dict(_entries(resource, parsed))
            if (parsed.metadata.labels or {}).get("owner") == "helm" and "release" in entries:
                yield _revision(parsed.metadata.namespace, entries["release"])
            elif parsed.metadata.name not in _IN_EVERY_NAMESPACE or resource.kind != "ConfigMap":
                for entry, value in entries.items():
                    yield from _certificates(resource, parsed.metadata, entry, value)
        except (ValueError, msgspec.MsgspecError, zlib.error, RecursionError):
            continue  # These keys can hold any data. The object itself is still collected.


def _entries(resource: Resource, parsed: _Object) -> Iterator[tuple[str, bytes]]:
    for key, value in (parsed.data or {}).items():
        yield key, base64.b64decode(value or "") if resource.kind == "Secret" else (value or "").encode()
    for webhook in filter(None, (*(parsed.webhooks or ()), parsed.spec.conversion.webhook)):
        yield webhook.name, webhook.client_config.ca_bundle or b""
    if parsed.spec.ca_bundle:
        yield "caBundle", parsed.spec.ca_bundle


def _certificates(resource: Resource, metadata: _Metadata, entry: str, value: bytes) -> Iterator[StoredCertificate]:
    blocks = certificates.PEM.findall(value)
    for position, found in enumerate(map(certificates.describe, itertools.islice(blocks, _MAX_CERTIFICATES))):
        if not found:
            continue
        names = " ".join((*found.hosts, *found.addresses))
        start, end = found.not_before.timestamp(), found.not_after.timestamp()
        text = (
            f"{resource.kind} {'/'.join(filter(None, (metadata.namespace, metadata.name)))} holds in {entry}"
            f" a certificate for {names or found.subject}, issued by {found.issuer},"
            f" valid from {found.not_before:%Y-%m-%dT%H:%M:%SZ} until {found.not_after:%Y-%m-%dT%H:%M:%SZ}"
        )
        yield StoredCertificate(
            node="",
            sighting=Sighting("", 1, text),
            kind=resource.kind,
            group=resource.group,
            namespace=metadata.namespace,
            name=metadata.name,
            entry=entry,
            position=position,
            count=len(blocks),
            subject=found.subject,
            issuer=found.issuer,
            names=names,
            is_ca=found.is_ca,
            subject_id=found.subject_id,
            issuer_id=found.issuer_id,
            not_before=start,
            not_after=end,
        )


def _revision(namespace: str, stored: bytes) -> HelmRevision:
    """Helm stores a release as JSON, in gzip, in base64."""
    packed = base64.b64decode(stored)
    plain = zlib.decompressobj(wbits=31).decompress(packed, _MAX_RELEASE_SIZE) if packed.startswith(_GZIP) else packed
    release = msgspec.json.decode(plain, type=_Release)
    info, chart = release.info, release.chart.metadata
    deployed = parse_time(info.last_deployed)
    description = " ".join(info.description.split())
    text = (
        f"Helm release {namespace}/{release.name} revision {release.version}, chart {chart.name} {chart.version},"
        f" is {info.status}{f', made {format_time(deployed)}' if deployed else ''}: {description}"
    )
    return HelmRevision(
        node="",
        sighting=Sighting("", 1, text),
        namespace=namespace,
        release=release.name,
        revision=release.version,
        status=info.status,
        chart=chart.name,
        chart_version=chart.version,
        app_version=chart.app_version,
        description=description,
        deployed=deployed,
    )

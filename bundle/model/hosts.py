"""Facts that no API object shows. None means that a value was not seen.

`node` is empty if pasted text does not name the host, or if the fact is about an object.
"""

from dataclasses import dataclass

from bundle.model.evidence import Quote, Sighting
from bundle.model.refs import Ref


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact:
    node: str
    sighting: Sighting

    def cite(self, *needles: str) -> Quote:
        return self.sighting.cite(*needles)


@dataclass(frozen=True, slots=True, kw_only=True)
class Unit(Fact):
    """A systemd unit, named without `.service`. It entered its state at time `since`, which is `age` seconds ago."""

    name: str
    load: str = ""
    active: str = ""
    sub: str = ""
    result: str = ""
    enabled: bool | None = None
    restarts: int | None = None
    exit_status: int | None = None
    since: float | None = None
    age: float | None = None

    @property
    def ref(self) -> Ref:
        return Ref.to_unit(self.name, self.node)

    @property
    def running(self) -> bool:
        return self.active in ("active", "reloading")


@dataclass(frozen=True, slots=True, kw_only=True)
class Disk(Fact):
    """One row of `df` (sizes in bytes) or of `df -i`."""

    mount: str
    device: str = ""
    size: int | None = None
    available: int | None = None
    used_percent: int | None = None
    inodes_used_percent: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Memory(Fact):
    total: int | None = None
    available: int | None = None
    swap_total: int | None = None
    swap_used: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Clock(Fact):
    """`skew` is the host's clock minus the collector's, in seconds."""

    time: float | None = None
    skew: float | None = None
    synchronized: bool | None = None
    booted: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Certificate(Fact):
    path: str
    subject: str = ""
    not_before: float | None = None
    not_after: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredCertificate(Fact):
    """A certificate that an object holds: a Secret, a ConfigMap, or the `caBundle` of a webhook, APIService or CRD."""

    kind: str
    group: str = ""
    namespace: str = ""
    name: str
    entry: str
    """The key in `data`, or the webhook's name, or `caBundle`."""
    position: int = 0
    """In a chain, 0 is the server's own certificate and the others are its issuers."""
    count: int = 1
    """How many certificates the entry holds. Only the first ten are described."""
    subject: str = ""
    issuer: str = ""
    names: str = ""
    """The host names and addresses that the certificate is valid for, separated by spaces."""
    is_ca: bool = False
    subject_id: str = ""
    issuer_id: str = ""
    """The start of the issuer's key identifier. It equals the `subject_id` of the CA that signed this certificate."""
    not_before: float | None = None
    not_after: float | None = None

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.namespace, self.name, self.group)


@dataclass(frozen=True, slots=True, kw_only=True)
class HelmRevision(Fact):
    """One revision of a Helm release, without its values and manifests."""

    namespace: str
    release: str
    revision: int
    status: str = ""
    chart: str = ""
    chart_version: str = ""
    app_version: str = ""
    description: str = ""
    """Helm's description, such as `Upgrade complete`, `Rollback to 3` or the error of a failed upgrade."""
    deployed: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class VolumeUsage(Fact):
    """How full a pod's volume is, in bytes, as the kubelet measures it. `claim` is empty for an `emptyDir`."""

    namespace: str
    pod: str
    volume: str
    claim: str = ""
    size: int | None = None
    used: int | None = None
    available: int | None = None
    inodes: int | None = None
    inodes_free: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Probe(Fact):
    """What happened when the node tried to `resolve` a name, or to `connect` to a `host:port`."""

    action: str
    target: str
    outcome: str
    """One of ok, not-resolved, refused, timed-out, no-route, failed and not-run."""
    detail: str = ""
    """The addresses that a name resolved to, separated by spaces, or the program's error."""


#: The facts that a bundle stores, by their names in facts.jsonl.
STORED_FACTS: dict[str, type[Fact]] = {
    "unit": Unit,
    "disk": Disk,
    "memory": Memory,
    "clock": Clock,
    "certificate": Certificate,
    "stored-certificate": StoredCertificate,
    "helm-revision": HelmRevision,
    "volume-usage": VolumeUsage,
    "probe": Probe,
}

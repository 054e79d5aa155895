"""The data model. Every input becomes a Bundle of objects, events, logs and host facts."""

from bundle.model.builder import BundleBuilder
from bundle.model.bundle import Bundle
from bundle.model.coverage import Gap, Listing, Passage
from bundle.model.events import Event
from bundle.model.evidence import Evidence, Origin, Quote, Sighting
from bundle.model.hosts import Certificate, Clock, Disk, Fact, Memory, Unit
from bundle.model.logs import Block, DamagedBlockError, Log, LogSource
from bundle.model.objects import Condition, Object, dig
from bundle.model.pods import ContainerState, ContainerStatus, Pod, claims_of, containers_of
from bundle.model.refs import Ref
from bundle.model.views import Claim, Node, Service, Workload

__all__ = [
    "Block",
    "Bundle",
    "BundleBuilder",
    "Certificate",
    "Claim",
    "Clock",
    "Condition",
    "ContainerState",
    "ContainerStatus",
    "DamagedBlockError",
    "Disk",
    "Event",
    "Evidence",
    "Fact",
    "Gap",
    "Listing",
    "Log",
    "LogSource",
    "Memory",
    "Node",
    "Object",
    "Origin",
    "Passage",
    "Pod",
    "Quote",
    "Ref",
    "Service",
    "Sighting",
    "Unit",
    "Workload",
    "claims_of",
    "containers_of",
    "dig",
]

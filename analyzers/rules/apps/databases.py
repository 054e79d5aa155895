"""A database that has reached its connection limit is one fault, no matter how many clients it refuses."""

import re
from collections.abc import Callable, Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.workloads.callers import names_in_settings
from analyzers.topology.addresses import backends
from bundle.model import Bundle, Ref, Workload, dig

_MYSQL = r"mysql[\w-]*|mariadb[\w-]*|percona[\w-]*"
_POSTGRES = r"postgres(?:ql)?[\w-]*|postgis|spilo[\w-]*"


def _servers(bundle: Bundle, images: str) -> dict[str, list[Ref]]:
    """By namespace, the workloads that run the product's server."""
    found: dict[str, list[Ref]] = {}
    for workload in bundle.all(Workload):
        if workload.kind in ("StatefulSet", "Deployment"):
            names = (str(item.get("image", "")) for item in dig(workload.template, "spec.containers", ()))
            if any(re.search(rf"(?:^|/)(?:{images})(?::|@|$)", name) and "exporter" not in name for name in names):
                found.setdefault(workload.namespace, []).append(workload.ref)
    return found


def _server_of(bundle: Bundle, writer: Ref, candidates: Sequence[Ref], writers: set[Ref]) -> Ref | None:
    """Picks the server that also logs the refusals, or else the server that the client's settings name."""
    found = [server for server in candidates if server in writers] or candidates
    if len(found) > 1:
        services = (Ref("Service", writer.namespace, name) for name in names_in_settings(bundle, writer))
        called = {ref for service in services if bundle.find(service) for ref in backends(bundle, service)}
        found = [server for server in found if server == writer or server in called]
    return found[0] if len(found) == 1 else None


def _connection_limit_check(
    rule: str, images: str, *, server_leads: bool = True
) -> Callable[[Bundle, Sequence[Match]], Iterator[Hit]]:
    @check(rule)
    def hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
        servers = _servers(bundle, images) if matches else {}
        writers = {bundle.workload_of(match.subject) for match in matches if match.subject}
        used = {ref: _server_of(bundle, ref, servers.get(ref.namespace, []), writers) for ref in writers}
        for match in matches:
            server = used[bundle.workload_of(match.subject)] if match.subject else None
            subjects = (server,) if server_leads else (match.subject, server)
            yield match.hit(*subjects, server=server and server.name)

    return hits


mysql = _connection_limit_check("apps/mysql-too-many-connections", _MYSQL)
postgres = _connection_limit_check("apps/postgres-too-many-connections", _POSTGRES)
redis = _connection_limit_check("apps/redis-too-many-clients", "redis|valkey")
pool = _connection_limit_check("apps/pool-exhausted", f"{_MYSQL}|{_POSTGRES}", server_leads=False)

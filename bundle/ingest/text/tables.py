"""`kubectl get` tables: their rows become partial objects, and a whole table becomes a Listing."""

import re

from bundle.ingest.text.column_fields import fields_of_row
from bundle.ingest.text.commands import Command
from bundle.ingest.text.paste import Paste
from bundle.ingest.text.prose import is_prose
from bundle.ingest.text.resource_names import is_cluster_wide, kind_named
from bundle.ingest.text.table_cells import AGE, Header, find_header, header_of
from bundle.model import Listing
from bundle.model.kinds import find_kind

# The columns that identify a kind. The first matching entry is used.
_IDENTIFYING_COLUMNS = {
    "pods": "READY,STATUS,RESTARTS",
    "nodes": "STATUS,ROLES,VERSION",
    "services": "CLUSTER-IP,PORT(S)",
    "daemonsets": "DESIRED,NODE SELECTOR",
    "deployments": "UP-TO-DATE,AVAILABLE",
    "replicasets": "DESIRED,CURRENT,READY",
    "persistentvolumeclaims": "STATUS,VOLUME,CAPACITY",
    "persistentvolumes": "RECLAIM POLICY,CLAIM",
    "storageclasses": "PROVISIONER",
    "endpointslices": "ADDRESSTYPE,ENDPOINTS",
    "endpoints": "ENDPOINTS,AGE",
    "ingresses": "HOSTS,ADDRESS,PORTS",
    "cronjobs": "SCHEDULE,SUSPEND",
    "jobs": "COMPLETIONS,DURATION",
    "horizontalpodautoscalers": "REFERENCE,TARGETS",
    "poddisruptionbudgets": "ALLOWED DISRUPTIONS",
    "networkpolicies": "POD-SELECTOR",
    "resourcequotas": "REQUEST,LIMIT",
    "apiservices": "SERVICE,AVAILABLE",
    "certificatesigningrequests": "REQUESTOR,CONDITION",
    "volumeattachments": "ATTACHER,PV",
    "secrets": "TYPE,DATA",
    "configmaps": "DATA,AGE",
    "serviceaccounts": "SECRETS,AGE",
    "componentstatuses": "STATUS,MESSAGE,ERROR",
    "volumes.longhorn.io": "STATE,ROBUSTNESS",
    "certificates": "READY,SECRET",
    "machines": "PROVIDERID,PHASE",
    "cephclusters": "DATADIRHOSTPATH",
}
_POD = ["NAME", "READY", "STATUS", "RESTARTS", "AGE"]
_POD_ROW = rf"\d+/\d+ [A-Z][\w:/-]+ \d+(?: \(\S+ ago\))? {AGE}"
_NODE = ["NAME", "STATUS", "ROLES", "AGE", "VERSION"]
_NODE_WIDE = ["INTERNAL-IP", "EXTERNAL-IP", "OS-IMAGE", "KERNEL-VERSION", "CONTAINER-RUNTIME"]
_NODE_ROW = rf"(?:Ready|NotReady|Unknown)(?:,SchedulingDisabled)? \S+ {AGE} v\d\S+"
_CLAIM = ["NAME", "STATUS", "VOLUME", "CAPACITY", "ACCESS MODES", "STORAGECLASS"]
_VOLUME = ["NAME", "CAPACITY", "ACCESS MODES", "RECLAIM POLICY", "STATUS", "CLAIM", "STORAGECLASS"]
_SERVICE = ["NAME", "TYPE", "CLUSTER-IP", "EXTERNAL-IP", "PORT(S)", "AGE"]
_SERVICE_ROW = rf"(?:ClusterIP|NodePort|LoadBalancer|ExternalName) \S+ \S+ \S+ {AGE}"
# For rows without a header: the resource, its columns, and what follows the name. A `?` marks a resource that the
# command or the row must name, because the rows of other resources look the same.
_BARE_ROWS = [
    (resource, titles, rf"(?:([a-z0-9-]+) )?[a-z0-9][\w./:-]* {row}")
    for resource, titles, row in (
        ("pods", _POD, _POD_ROW),
        ("pods", [*_POD, "IP", "NODE"], rf"{_POD_ROW} \S+ \S+"),
        ("pods", [*_POD, "IP", "NODE", "NOMINATED NODE"], rf"{_POD_ROW} \S+ \S+ \S+"),
        ("pods", [*_POD, "IP", "NODE", "NOMINATED NODE", "READINESS GATES"], rf"{_POD_ROW} \S+ \S+ \S+ \S+"),
        ("pods", [*_POD, "LABELS"], rf"{_POD_ROW} \S+=\S+"),
        ("pods", [*_POD, "IP"], rf"{_POD_ROW} [\d.]+"),
        ("pods", _POD[:4], r"\d+/\d+ [A-Z][\w:/-]+ \d+(?: \(\S+ ago\))?"),
        ("pods", _POD[:3], r"\d+/\d+ [A-Z][\w:/-]+"),
        ("nodes", _NODE, _NODE_ROW),
        ("nodes", _NODE + _NODE_WIDE, rf"{_NODE_ROW} .+://\S+"),
        ("services", _SERVICE, _SERVICE_ROW),
        ("services", [*_SERVICE, "SELECTOR"], rf"{_SERVICE_ROW} \S+"),
        ("deployments", ["NAME", "READY", "UP-TO-DATE", "AVAILABLE", "AGE"], rf"\d+/\d+ \d+ \d+ {AGE}"),
        ("pv", [*_VOLUME, "VOLUMEATTRIBUTESCLASS", "REASON", "AGE"], rf"\d\w+ R[WO]\S+ .*<unset>.* {AGE}"),
        ("pv", [*_VOLUME, "REASON", "AGE"], rf"\d\w+ R[WO]\S+ (?:Retain|Delete|Recycle) .* {AGE}"),
        ("pvc", [*_CLAIM, "VOLUMEATTRIBUTESCLASS", "AGE"], rf"(?:Bound|Pending|Lost|Terminating) .*<unset> {AGE}"),
        ("pvc", [*_CLAIM, "AGE"], rf"(?:(?:Bound|Lost|Terminating) \S+ \d\w* R[WO]\S+|Pending)(?: \S+)? {AGE}"),
        ("apiservices", ["NAME", "SERVICE", "AVAILABLE", "AGE"], rf"(?:Local|\S+/\S+) (?:True|False \(\w+\)) {AGE}"),
        ("?namespaces", ["NAME", "STATUS", "AGE"], rf"(?:Active|Terminating) {AGE}"),
        ("?statefulsets", ["NAME", "READY", "AGE"], rf"\d+/\d+ {AGE}"),
        ("?replicasets", ["NAME", "DESIRED", "CURRENT", "READY", "AGE"], rf"\d+ \d+ \d+ {AGE}"),
        ("?endpoints", ["NAME", "ENDPOINTS", "AGE"], rf"(?:<none>|\S+:\d+(?: \+ \d+ more\.\.\.)?) {AGE}"),
    )
]
_MAY_BE_A_ROW = re.compile(rf"\s\d+/\d+\s|\s{AGE}(?:\s|$)")
_NAME = re.compile(r"(?:[a-z][a-z0-9.]*/)?[A-Za-z0-9][\w.:@-]*(?<!:)(?: \(default\))?", re.ASCII)
_SHAPES = {"AGE": re.compile(AGE), "RESTARTS": re.compile(r"\d.*"), "NAME": _NAME}
_NO_RESOURCES = re.compile(r"\s*No resources found(?: in (\S+) namespace)?\.?")
_OMISSION = re.compile(r"\s*[\[(<#]? ?(?:\.{2,}|…|\.$|snip|etc\b|省略)")
_PARTS_OF_ALL = ("pods", "services", "daemonsets", "deployments", "replicasets", "statefulsets", "jobs", "cronjobs")


def read_table(paste: Paste, start: int) -> int:
    header = find_header(paste.lines[start])
    if header is None:
        return _read_bare_row(paste, start)
    kind = _kind_of_table(paste.command, header)
    namespaces: set[str] = set()
    end, complete = start + 1, True
    # Some forums put a blank line after each line.
    while not paste.ends_block(index := paste.next_nonblank(end)) and not find_header(paste.lines[index]):
        cells = _valid_cells(header, paste.lines[index]) if index == end or "AGE" in header.titles else None
        if cells:
            kind = _add_row(paste, index, cells, kind) or kind
            namespaces.add(cells.get("NAMESPACE", ""))
        elif index == end and not _bare_row(paste, index) and _valid_cells(header, paste.line(index + 1)):
            paste.keep(index)
            complete = False
        else:
            complete = (
                complete and not _OMISSION.match(paste.lines[index]) and (index > end or is_prose(paste.lines[index]))
            )
            break
        end = index + 1
    if kind and namespaces and complete and (paste.saved_by_tool or _looks_complete(paste.command, kind, namespaces)):
        listings = [item for item in listings_of(paste.command) if (item.kind, item.group) == kind]
        paste.builder.listings += listings
        paste.listed_tables += bool(listings)
    paste.add_passage(f"{kind[0].lower()} table" if kind else "table", start, end)
    return end


def read_no_resources(paste: Paste, start: int) -> int:
    found = _NO_RESOURCES.fullmatch(paste.lines[start])
    if not found:
        return start
    # kubectl prints this message to standard error, so a pipe does not filter it.
    paste.builder.listings += listings_of(paste.command, found[1] or "", despite_filter=True)
    paste.add_passage("empty listing", start, start + 1)
    return start + 1


def listings_of(command: Command, namespace: str = "", *, despite_filter: bool = False) -> list[Listing]:
    """The listings that the complete output of a `kubectl get` command proves."""
    if command.verb != "get" or len(command.words) != 2 or not re.fullmatch(r"[\w.,-]+", command.words[1], re.ASCII):
        return []
    if (command.filtered and not despite_filter) or (command.has("namespace") and not (namespace or command.namespace)):
        return []
    selector = command.option("selector") or command.option("field-selector")
    scope = None if command.has("all-namespaces") else namespace or command.namespace
    typed = command.words[1].split(",")
    kinds = [kind_named(name) for each in typed for name in (_PARTS_OF_ALL if each == "all" else (each,))]
    return [Listing(group, kind, None if is_cluster_wide(kind, group) else scope, selector) for kind, group in kinds]


def _valid_cells(header: Header, line: str) -> dict[str, str] | None:
    cells = header.cells(line)
    if cells and "AGE" not in cells and is_prose(line):
        return None
    if cells and all(shape.fullmatch(cells[title]) for title, shape in _SHAPES.items() if title in cells):
        return cells
    return None


def _looks_complete(command: Command, kind: tuple[str, str], namespaces: set[str]) -> bool:
    """Whether a table looks complete. If a table of all namespaces lacks kube-system, someone deleted rows."""
    if not command.has("all-namespaces") or is_cluster_wide(*kind):
        return True
    in_every_cluster = kind[0] in ("Pod", "Service", "Deployment", "ConfigMap", "ServiceAccount")
    has_system = any(namespace == "kube-system" or namespace.startswith("openshift") for namespace in namespaces)
    return "" not in namespaces and (has_system or not in_every_cluster)


def _kind_of_table(command: Command, header: Header) -> tuple[str, str] | None:
    titles = set(header.titles)
    if "NAME" not in titles or command.verb == "top":
        return None
    if {"REVISION", "CHART", "STATUS"} <= titles:
        return "Release", "helm.sh"
    if {"CONTAINER", "STATE", "ATTEMPT"} <= titles:
        return "Container", "cri.k8s.io"
    from_columns = next(
        (name for name, columns in _IDENTIFYING_COLUMNS.items() if titles.issuperset(columns.split(","))), ""
    )
    if command.verb != "get" or not command.resource:
        return kind_named(from_columns) if from_columns else None
    # The output may belong to another command, so known columns win. But a custom resource may have any columns.
    use_columns = from_columns in ("pods", "nodes") or (
        from_columns not in ("", "replicasets") and find_kind(command.resource)
    )
    return kind_named(from_columns if use_columns else command.resource)


def _bare_row(paste: Paste, index: int) -> tuple[tuple[str, str], dict[str, str]] | None:
    line = paste.lines[index]
    if len(line) > 1000 or not _MAY_BE_A_ROW.search(line):
        return None
    collapsed = " ".join(line.split())
    for resource, titles, shape in _BARE_ROWS:
        if found := re.fullmatch(shape, collapsed):
            kind = kind_named(resource.lstrip("?"))
            cells = header_of(["NAMESPACE", *titles] if found[1] else titles, []).cells(collapsed)
            named = cells and (cells["NAME"].rpartition("/")[0] or paste.command.resource)
            if cells and (resource[0] != "?" or (named and kind_named(named) == kind)):
                return kind, cells
    return None


def _read_bare_row(paste: Paste, index: int) -> int:
    row = _bare_row(paste, index)
    if row is None:
        return index
    kind = _add_row(paste, index, row[1], row[0]) or row[0]
    paste.add_passage(f"{kind[0].lower()} table", index, index + 1)
    return index + 1


def _add_row(paste: Paste, index: int, cells: dict[str, str], kind: tuple[str, str] | None) -> tuple[str, str] | None:
    """Adds a row as an object, and returns its kind. The row's name may include the kind, as in `pod/web-0`."""
    resource, _, name = cells.get("NAME", "").rpartition("/")
    kind = kind_named(resource) if resource else kind
    if kind is None or not name:
        if cells.get("STATUS") in ("Active", "Terminating") and list(cells) == ["NAME", "STATUS", "AGE"]:
            return _add_row(paste, index, cells, kind_named("namespaces"))
        paste.keep(index)
        return None
    fields = fields_of_row(*kind, cells)
    metadata = fields.setdefault("metadata", {})
    # A runtime keeps several containers with the same name, so use the container id.
    metadata["name"] = (
        cells["CONTAINER"] if "ATTEMPT" in cells and "CONTAINER" in cells else name.removesuffix(" (default)")
    )
    if not is_cluster_wide(*kind) and (namespace := cells.get("NAMESPACE") or paste.command.namespace):
        metadata["namespace"] = namespace
    paste.add_object(fields, paste.sighting(index), *kind, cells)
    if "MESSAGE" in cells or not find_kind(".".join(kind)):
        paste.keep(index)
    return kind

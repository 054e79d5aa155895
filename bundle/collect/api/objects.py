"""Collects API discovery, the health endpoints, and every kind that can be listed."""

import contextlib
import shlex
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from msgspec import Struct

from bundle.collect.api.client import ApiError, ApiUnreachable, Client
from bundle.collect.api.object_facts import facts_in
from bundle.collect.api.pages import FROM_CACHE, decoded, pages, path_of
from bundle.collect.api.pod_and_node_fields import ContainerLog, NodeInfo, logs_of, name_of, namespace_of, node_info_of
from bundle.collect.exclusions import Exclusions, matches_kind
from bundle.collect.failure import Failure
from bundle.collect.node_pods.manifest import NAME_PREFIX
from bundle.collect.recorder import Recorder
from bundle.collect.workers import Workers
from bundle.model.kinds import Resource, find_kind

HEALTH = ("/healthz", "/livez", "/readyz")
_LISTS_AT_ONCE = 4
_PODS = Resource("", "v1", "Pod", "pods", True, ("po",))
NODES = Resource("", "v1", "Node", "nodes", False, ("no",))
_NAMESPACES = Resource("", "v1", "Namespace", "namespaces", False, ("ns",))
# The objects that --node-pods creates are not part of the cluster's state. A starting pod would look like a fault.
_NODE_POD_NAME = f'"name":"{NAME_PREFIX}'.encode()
_ALL_NAMESPACES = (None,)
_SAME_AS_CORE_EVENTS = "events.events.k8s.io"
# Built-in kinds are listed before custom resources, in case time or space runs out.
_RANKS = {"": 0, "apps": 1, "batch": 1, "storage.k8s.io": 1, "apiregistration.k8s.io": 1}


class _Version(Struct):
    version: str


class _Group(Struct, rename="camel"):
    name: str
    versions: list[_Version]
    preferred_version: _Version | None = None


class _Groups(Struct):
    groups: list[_Group]


class _ApiResource(Struct, rename="camel"):
    name: str
    kind: str
    namespaced: bool = False
    verbs: list[str] | None = None
    short_names: tuple[str, ...] | None = None


class _ApiResourceList(Struct):
    resources: list[_ApiResource] | None = None


def api_groups(fetch: Callable[[str], bytes]) -> dict[str, list[str]]:
    """Each group's versions, the preferred one first."""
    groups = {}
    for group in decoded(fetch("/apis"), _Groups, "a list of API groups").groups:
        versions = [each.version for each in (group.preferred_version, *group.versions) if each]
        groups[group.name] = list(dict.fromkeys(versions))
    return groups


def listable_resources(fetch: Callable[[str], bytes], group: str, version: str) -> Iterator[Resource]:
    body = fetch(f"/apis/{group}/{version}" if group else f"/api/{version}")
    for served in decoded(body, _ApiResourceList, "a list of resources").resources or ():
        resource = Resource(group, version, served.kind, served.name, served.namespaced, served.short_names or ())
        if "list" in (served.verbs or ()) and "/" not in served.name and resource.full_name != _SAME_AS_CORE_EVENTS:
            yield resource


def unknown_kinds(fetch: Callable[[str], bytes], names: Sequence[str]) -> list[str]:
    """Returns the `names` that no API group serves. Discovery is read only as far as needed."""
    unknown = [name for name in names if not find_kind(name)]
    with contextlib.suppress(Failure):
        for group, versions in (api_groups(fetch) if unknown else {}).items():
            for version in versions if unknown else ():
                with contextlib.suppress(Failure):
                    served = list(listable_resources(fetch, group, version))
                    unknown = [name for name in unknown if not any(matches_kind(name, each) for each in served)]
    return unknown


class ObjectCollector:
    def __init__(self, client: Client, recorder: Recorder, excluded: Exclusions) -> None:
        self._excluded = excluded
        self._client = client
        self._recorder = recorder
        self.workers = Workers(_LISTS_AT_ONCE, recorder.deadline)
        self._namespaces: Sequence[str] = ()
        self._timed_out_groups: dict[str, Failure] = {}
        self._cached = False
        self.logs: list[ContainerLog] = []
        self.pods_listed = threading.Event()
        self.pods_failed = False
        """Listing the pods failed for another reason than missing rights."""

    def collect_version(self) -> None:
        """The first request. Raises if the server is not there, or rejects the credentials."""
        try:
            self._document("/version")
        except ApiError as api_error:
            if api_error.status != 403:
                raise

    def use_cache_if_etcd_is_down(self) -> None:
        """Without etcd, every normal list request hangs, but the API server's cache still has the objects."""
        try:
            self._client.get("/readyz", {"verbose": "true"})
        except Failure as failure:
            self._cached = isinstance(failure, ApiError) and b"[-]etcd" in failure.body
        if self._cached:
            message = "The API server cannot reach etcd, so the objects come from its cache and may be out of date."
            self._recorder.gap("etcd", Failure("api-stale", message, "Collect again when etcd works."))

    def collect_nodes(self) -> list[NodeInfo]:
        node_infos: list[NodeInfo] = []

        def on_page(items: list[bytes]) -> None:
            found = list(map(node_info_of, items))
            self._recorder.register_hosts(node_info.name for node_info in found)
            node_infos.extend(found)

        self._list(NODES, None, on_page)
        return node_infos

    def start(self, wanted: Sequence[str], fallback: Sequence[str]) -> None:
        """Lists everything in the background, in the `wanted` namespaces or else in all that the role allows."""
        self._namespaces = wanted or self._allowed_namespaces(fallback)
        self.workers.add(self._collect_pods, -2)
        for path in HEALTH:
            self.workers.add(partial(self._collect_health, path), -1)
        self.workers.add(partial(self._collect_group, "", ["v1"]))
        with self._recorder.attempt("API discovery"):
            self._document("/api")
            for group, versions in api_groups(self._document).items():
                self.workers.add(partial(self._collect_group, group, versions), _RANKS.get(group, 2))

    def _allowed_namespaces(self, fallback: Sequence[str]) -> list[str]:
        """Returns the namespaces to read, or an empty list if the whole cluster may be read.

        It tests with real list requests, because some clusters answer access reviews wrongly.
        """
        if not self._is_forbidden(None):
            return []
        existing = [name for name in self.namespace_names if name not in self._excluded.namespaces]
        allowed = [name for name in existing if not self._is_forbidden(name)] or list(dict.fromkeys(fallback))
        message = f"This role may not list pods in all namespaces, so only these were tried: {', '.join(allowed)}."
        remedy = "Give other namespaces with -n, or ask for the role that `kubecase collect --print-rbac` prints."
        self._recorder.gap("other namespaces", Failure("forbidden", message, remedy))
        return allowed

    @cached_property
    def namespace_names(self) -> list[str]:
        """The names of all namespaces, or an empty list if they cannot be listed."""
        try:
            return [name_of(item) for page in self._pages(_NAMESPACES, None) for item in page]
        except Failure:
            return []

    def _pages(self, resource: Resource, namespace: str | None, selector: str = "") -> Iterator[list[bytes]]:
        return pages(self._client, resource, namespace, selector, cached=self._cached)

    def _is_forbidden(self, namespace: str | None) -> bool:
        try:
            self._client.get(path_of(_PODS, namespace), {"limit": 1, **(FROM_CACHE if self._cached else {})})
        except Failure as failure:
            return failure.code == "forbidden"
        return False

    def _document(self, path: str) -> bytes:
        body = self._client.get(path)
        self._recorder.api_document(path, body)
        return body

    def _collect_health(self, path: str) -> None:
        with self._recorder.attempt(path):
            try:
                body = self._client.get(path, {"verbose": "true"})
            except ApiError as api_error:
                if api_error.status != 500:  # with 500, the body names the checks that fail
                    raise
                body = api_error.body
            self._recorder.api_document(path, body)

    def _collect_group(self, group: str, versions: Sequence[str]) -> None:
        queued = {_PODS.full_name, NODES.full_name}
        for version in versions:
            with (
                self._recorder.attempt(f"API {group}/{version}" if group else "API v1"),
                self._skipping_timed_out_group(group),
            ):
                for resource in listable_resources(self._document, group, version):
                    if resource.full_name not in queued and not self._excluded.covers(resource):
                        queued.add(resource.full_name)
                        self._recorder.progress.expect("Kinds")
                        self.workers.add(partial(self._collect, resource), _RANKS.get(group, 2))

    @contextlib.contextmanager
    def _skipping_timed_out_group(self, group: str) -> Iterator[None]:
        """After a group times out once, its other kinds fail at once. Its extension server or webhook may be down."""
        if group in self._timed_out_groups:
            raise self._timed_out_groups[group]
        remedy = f"Find the service behind the API group: `kubectl get apiservices | grep -F {shlex.quote(group)}`."
        try:
            yield
        except ApiUnreachable as failure:
            if not group or not failure.read_timed_out:
                raise
            self._timed_out_groups[group] = Failure("api-error", f"The API group {group} does not answer.", remedy)
            raise self._timed_out_groups[group] from failure
        except ApiError as api_error:
            if group and api_error.status == 503:
                api_error.remedy = remedy
            raise

    def _collect_pods(self) -> None:
        for namespace in self._namespaces or _ALL_NAMESPACES:
            failure = self._list(
                _PODS, namespace, lambda items: self.logs.extend(log for pod in items for log in logs_of(pod))
            )
            self.pods_failed |= failure is not None and failure.code != "forbidden"
        self.pods_listed.set()

    def _collect(self, resource: Resource) -> None:
        if resource.full_name == _NAMESPACES.full_name and self._namespaces:
            for name in self._namespaces:
                self._collect_namespace(name)
        else:
            for namespace in (resource.namespaced and self._namespaces) or _ALL_NAMESPACES:
                self._list(resource, namespace)
        self._recorder.progress.done("Kinds")

    def _collect_namespace(self, name: str) -> None:
        with self._recorder.attempt(f"namespace {name}"):
            found = [item for page in self._pages(_NAMESPACES, None, f"metadata.name={name}") for item in page]
            if not found:
                raise Failure(
                    "namespace-missing", "There is no such namespace.", "Check the name with `kubectl get ns`."
                )
            self._recorder.objects(_NAMESPACES, found)

    def _list(
        self, resource: Resource, namespace: str | None, on_page: Callable[[list[bytes]], None] | None = None
    ) -> Failure | None:
        source = resource.full_name + (f" in {namespace}" if namespace else "")
        kept = not self._excluded.covers(resource)  # excluded pods and nodes are still read, to find logs and hosts
        with self._recorder.attempt(source) as attempt, self._skipping_timed_out_group(resource.group):
            for page in self._pages(resource, namespace):
                items = self._outside_excluded_namespaces(resource, page)
                if resource.kind in ("Job", "Pod", "Event"):
                    items = [item for item in items if _NODE_POD_NAME not in item]
                if on_page:
                    on_page(items)
                if kept:
                    self._recorder.objects(resource, items)
                    self._recorder.facts(list(facts_in(resource, items)))
            for complete in self._complete_in(resource, namespace) if kept else ():
                self._recorder.listed(resource, complete)
        return attempt.failure

    def _outside_excluded_namespaces(self, resource: Resource, items: list[bytes]) -> list[bytes]:
        if not self._excluded.namespaces:
            return items
        namespace_getter = name_of if resource.full_name == _NAMESPACES.full_name else namespace_of
        return [item for item in items if namespace_getter(item) not in self._excluded.namespaces]

    def _complete_in(self, resource: Resource, namespace: str | None) -> Sequence[str | None]:
        """Returns the namespaces in which a finished list proves that an object is absent.

        Excluded namespaces are never among them.
        """
        if not self._excluded.namespaces:
            return [namespace]
        if not resource.namespaced:
            return [] if resource.full_name == _NAMESPACES.full_name else [None]
        listed = [namespace] if namespace else self.namespace_names
        return [name for name in listed if name not in self._excluded.namespaces]

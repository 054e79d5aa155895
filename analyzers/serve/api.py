"""Answers one API request."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from analyzers.serve.columns import table
from analyzers.serve.discovery import Discovery
from analyzers.serve.logs import log_lines
from analyzers.serve.selectors import field_filter, label_filter
from analyzers.serve.status import ApiError
from analyzers.serve.store import Store
from bundle.model import Bundle, Object, dig
from bundle.model.kinds import Resource

#: Nothing in a bundle ever changes, so one version serves for all of it.
_RESOURCE_VERSION = "1"


class Answer(NamedTuple):
    """One JSON document, or a stream of text, or the events that open a watch."""

    document: Mapping[str, Any] | None = None
    text: Iterator[bytes] | None = None
    watch: list[Mapping[str, Any]] | None = None
    warning: str = ""


class Api:
    def __init__(self, bundle: Bundle) -> None:
        self._discovery = Discovery(bundle)
        self._store = Store(bundle)

    def get(self, path: str, query: Mapping[str, str], accept: str) -> Answer:
        if document := self._discovery.document(path):
            return Answer(document)
        if path in ("/healthz", "/livez", "/readyz") and (recorded := self._store.bundle.api_documents.get(path)):
            return Answer(text=iter([self._store.masker.stream()(recorded())]))
        resource, namespace, rest = self._route(path)
        as_table = "as=Table" in accept
        match rest:
            case []:
                return self._list(resource, namespace, query, as_table=as_table)
            case [name] | [name, "status"]:
                item = self._store.item(resource, namespace, name)
                document = self._store.document(resource, item)
                return Answer(self._table(resource, [(item, document)], query) if as_table else document)
            case [name, "log"] if resource.kind == "Pod":
                return Answer(text=log_lines(self._store, self._store.item(resource, namespace, name), query))
        raise ApiError(405, f"a bundle cannot serve {resource.full_name}/{'/'.join(rest[1:])}")

    def review(self, path: str, request: Mapping[str, Any]) -> Answer:
        """Answers the access check that k9s and `kubectl auth can-i` send. It is the only POST that is accepted."""
        if not path.endswith("/selfsubjectaccessreviews"):
            raise ApiError(405, "a bundle is read-only")
        # A protobuf request is not parsed, so its answer is "allowed". Every write is refused anyway.
        allowed = dig(request, "spec.resourceAttributes.verb", "get") in ("get", "list", "watch")
        kind = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
        return Answer({**kind, "spec": request.get("spec", {}), "status": {"allowed": allowed}})

    def _route(self, path: str) -> tuple[Resource, str | None, list[str]]:
        match path.strip("/").split("/"):
            case ["api", _, *rest]:
                group = ""
            case ["apis", group, _, *rest]:
                pass
            case _:
                group, rest = "", []
        namespace = None
        if len(rest) > 2 and rest[0] == "namespaces" and rest[2] != "status":
            _, namespace, *rest = rest
        resource = self._discovery.resource(group, rest[0]) if rest else None
        if resource is None:
            raise ApiError(404, "the server could not find the requested resource")
        return resource, namespace if resource.namespaced else None, rest[1:]

    def _list(self, resource: Resource, namespace: str | None, query: Mapping[str, str], *, as_table: bool) -> Answer:
        labels_fit, fields_fit = (
            label_filter(query.get("labelSelector", "")),
            field_filter(query.get("fieldSelector", "")),
        )
        items = (item for item in self._store.items(resource, namespace) if labels_fit(item.labels))
        rows = [(item, document) for item in items if fields_fit(document := self._store.document(resource, item))]
        if query.get("watch") in ("true", "1", "True"):
            return Answer(watch=self._first_events(resource, rows, query, as_table=as_table))
        warning = (
            "" if self._store.complete(resource, namespace) else f"this bundle may not hold all {resource.full_name}"
        )
        if as_table:
            return Answer(self._table(resource, rows, query), warning=warning)
        head = {"apiVersion": resource.api_version, "kind": f"{resource.kind}List"}
        documents = [document for _, document in rows]
        return Answer({**head, "metadata": {"resourceVersion": _RESOURCE_VERSION}, "items": documents}, warning=warning)

    def _first_events(
        self, resource: Resource, rows: list[tuple[Object, dict[str, Any]]], query: Mapping[str, str], *, as_table: bool
    ) -> list[Mapping[str, Any]]:
        streamed_list = query.get("sendInitialEvents") == "true"
        if query.get("resourceVersion", "0") not in ("", "0") and not streamed_list:
            return []
        events: list[Mapping[str, Any]] = [
            {"type": "ADDED", "object": self._table(resource, [row], query) if as_table else row[1]} for row in rows
        ]
        if streamed_list:
            metadata = {"resourceVersion": _RESOURCE_VERSION, "annotations": {"k8s.io/initial-events-end": "true"}}
            events.append(
                {
                    "type": "BOOKMARK",
                    "object": {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata},
                }
            )
        return events

    def _table(
        self, resource: Resource, rows: list[tuple[Object, dict[str, Any]]], query: Mapping[str, str]
    ) -> dict[str, Any]:
        whole = query.get("includeObject") == "Object"
        return table(self._store.bundle, resource, rows, whole_objects=whole) | {
            "metadata": {"resourceVersion": _RESOURCE_VERSION}
        }

"""API discovery. Resources come from the recorded discovery, the CRDs, the built-in kinds and the objects seen."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bundle.model import Bundle, DamagedBlockError, Node
from bundle.model.kinds import KINDS, Resource, plural_of

_IN_ALL = frozenset(
    {
        "Pod",
        "Service",
        "ReplicationController",
        "Deployment",
        "ReplicaSet",
        "StatefulSet",
        "DaemonSet",
        "Job",
        "CronJob",
        "HorizontalPodAutoscaler",
    }
)


class Discovery:
    """Each kind is offered in one version only, since nothing here can convert between versions."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._resources: dict[tuple[str, str], Resource] = {}
        kinds: set[tuple[str, str]] = set()
        for resource in (
            *_recorded_resources(bundle),
            *_crd_resources(bundle),
            *_built_in_resources(bundle),
            *_seen_resources(bundle),
        ):
            if (resource.group, resource.kind) not in kinds and resource.group != "events.k8s.io":
                kinds.add((resource.group, resource.kind))
                self._resources.setdefault((resource.group, resource.plural), resource)

    def resource(self, group: str, plural: str) -> Resource | None:
        return self._resources.get((group, plural))

    def document(self, path: str) -> Mapping[str, Any] | None:
        """The discovery or version document at a URL path, if that is one."""
        versions: dict[str, dict[str, list[Resource]]] = {}
        for resource in self._resources.values():
            versions.setdefault(resource.group, {}).setdefault(resource.version, []).append(resource)
        match path.strip("/").split("/"):
            case ["version"]:
                return _recorded_json(self._bundle, "/version") or _version_of_nodes(self._bundle)
            case ["api"]:
                return {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}
            case ["apis"]:
                groups = [_group(group, list(served)) for group, served in versions.items() if group]
                return {"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}
            case ["api", "v1"]:
                return _resource_list(versions[""]["v1"])
            case ["apis", group, version] if version in versions.get(group, ()):
                return _resource_list(versions[group][version])
        return None


def _recorded_json(bundle: Bundle, path: str) -> Mapping[str, Any]:
    try:
        document = json.loads(bundle.api_documents[path]())
    except (KeyError, ValueError, DamagedBlockError):
        return {}
    return document if isinstance(document, dict) else {}


def _recorded_resources(bundle: Bundle) -> Iterator[Resource]:
    """The resources that the cluster listed, in its own order. The order decides which group a short name means."""
    groups = _recorded_json(bundle, "/apis").get("groups") or ()
    versions = (item.get("groupVersion", "") for group in groups for item in group.get("versions") or ())
    for api_version in ("v1", *versions):
        group, _, version = api_version.rpartition("/")
        for item in _recorded_json(bundle, f"/apis/{api_version}" if group else "/api/v1").get("resources") or ():
            if "/" not in item["name"] and "list" in (item.get("verbs") or ()):
                names = item.get("shortNames") or (), item.get("categories") or ()
                yield Resource(group, version, item["kind"], item["name"], bool(item.get("namespaced")), *names)


def _crd_resources(bundle: Bundle) -> Iterator[Resource]:
    for definition in bundle.all("CustomResourceDefinition"):
        group, names = definition.get("spec.group"), definition.get("spec.names", {})
        if group and names.get("kind") and names.get("plural"):
            version = _version_seen(bundle, f"{names['kind']}.{group}") or definition.get("spec.versions.0.name", "v1")
            namespaced = definition.get("spec.scope") != "Cluster"
            aliases = names.get("shortNames") or (), names.get("categories") or ()
            yield Resource(group, version, names["kind"], names["plural"], namespaced, *aliases)


def _built_in_resources(bundle: Bundle) -> Iterator[Resource]:
    for kind in KINDS:
        name = kind.bundle_kind
        version = kind.group and _version_seen(bundle, name)
        # `kubectl get all` would otherwise print an error for each kind that a paste does not show.
        categories = ("all",) if kind.kind in _IN_ALL and (bundle.holds(name) or bundle.listed_anywhere(name)) else ()
        yield kind._replace(version=version or kind.version, categories=categories)


def _seen_resources(bundle: Bundle) -> Iterator[Resource]:
    for name in bundle.kinds:
        ref = bundle.all(name)[0].ref
        version = (ref.group and _version_seen(bundle, name)) or "v1"
        yield Resource(ref.group, version, ref.kind, plural_of(ref.kind), bool(ref.namespace))


def _version_seen(bundle: Bundle, kind: str) -> str:
    return next((str(item.get("apiVersion", "")).rpartition("/")[2] for item in bundle.all(kind)[:1]), "")


def _version_of_nodes(bundle: Bundle) -> Mapping[str, str]:
    version = next(
        (str(found) for node in bundle.all(Node) if (found := node.get("status.nodeInfo.kubeletVersion"))), "v0.0.0"
    )
    major, minor, *_ = *version.lstrip("v").split("."), ""
    unknown = ("gitCommit", "gitTreeState", "buildDate", "goVersion", "compiler", "platform")
    return {"major": major, "minor": minor, "gitVersion": version} | dict.fromkeys(unknown, "")


def _group(name: str, versions: Sequence[str]) -> dict[str, Any]:
    served = [{"groupVersion": f"{name}/{version}", "version": version} for version in versions]
    return {"name": name, "versions": served, "preferredVersion": served[0]}


def _resource_list(resources: Sequence[Resource]) -> dict[str, Any]:
    entries = [
        {
            "name": item.plural,
            "singularName": item.kind.lower(),
            "namespaced": item.namespaced,
            "kind": item.kind,
            "verbs": ["get", "list", "watch"],
            "shortNames": list(item.short_names),
            "categories": list(item.categories),
        }
        for item in resources
    ]
    return {
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": resources[0].api_version,
        "resources": entries,
    }

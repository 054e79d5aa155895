"""Finds and merges kubeconfig files as kubectl does. The `kubernetes` client merges them differently."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bundle.errors import KubecaseError

POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class NoKubeconfig(KubecaseError):
    pass


@dataclass(frozen=True)
class Entry:
    """A cluster, a user or a context, without its empty fields."""

    name: str
    file: Path
    fields: dict[str, Any]


@dataclass(frozen=True)
class Context:
    name: str
    namespace: str
    cluster: Entry
    user: Entry


def find_kubeconfig(given: Path | None) -> list[Path]:
    """Returns the files to merge. The list is empty inside a pod that has no kubeconfig."""
    wanted = str(given or os.environ.get("KUBECONFIG") or "~/.kube/config")
    paths = [Path(path).expanduser() for path in wanted.split(os.pathsep) if path]
    if found := [path for path in paths if path.exists()]:
        return found
    if given:
        raise KubecaseError(f"The kubeconfig {given} does not exist. Give --kubeconfig the file that kubectl uses.")
    if os.environ.get("KUBERNETES_SERVICE_HOST") and POD_NAMESPACE.exists():
        return []
    raise NoKubeconfig(
        f"No kubeconfig at {wanted}. Give its path with --kubeconfig, or collect with --node HOST or --local."
    )


def display_paths(files: list[Path]) -> str:
    return os.pathsep.join(map(str, files))


def read_context(files: list[Path], name: str | None) -> Context:
    """Returns the named context, or the current context. If several files define the same thing, the first wins."""
    entries: dict[str, dict[str, Entry]] = {"cluster": {}, "user": {}, "context": {}}
    for file in files:
        document = yaml.load(file.read_bytes(), yaml.CSafeLoader) or {}
        name = name or str(document.get("current-context") or "")
        for kind, known in entries.items():
            for item in document.get(f"{kind}s") or ():
                known.setdefault(str(item["name"]), _entry(str(item["name"]), file, item.get(kind) or {}))
    contexts = entries["context"]
    if not name or name not in contexts:
        problem = f"has no context '{name}'" if name else "has no current context"
        raise KubecaseError(
            f"The kubeconfig {display_paths(files)} {problem}."
            f" Choose one with --context: {', '.join(contexts) or 'none'}."
        )
    chosen = contexts[name].fields
    cluster = entries["cluster"].get(str(chosen.get("cluster")))
    if not cluster or "server" not in cluster.fields:
        raise KubecaseError(
            f"The kubeconfig {display_paths(files)} has no server URL for context '{name}'. Choose another context."
        )
    user = entries["user"].get(str(chosen.get("user"))) or Entry("", files[0], {})
    return Context(name, str(chosen.get("namespace", "default")), cluster, user)


def _entry(name: str, file: Path, fields: dict[str, Any]) -> Entry:
    stated = {key: value for key, value in fields.items() if value not in (None, "")}
    return Entry(
        name, file, stated | {key: str(file.absolute().parent / stated[key]) for key in _PATHS if key in stated}
    )

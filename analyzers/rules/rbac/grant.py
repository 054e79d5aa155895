"""Writes the Role and RoleBinding that grant a set of denied permissions."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from analyzers.catalog.placeholders import Verbatim
from bundle.redact import mask

# These characters are safe in a shell's single quotes and in YAML's double quotes. The wildcard * is excluded.
_NAME = re.compile(r"[A-Za-z0-9/][A-Za-z0-9:@._/#+=-]{0,252}")
_SERVICE_ACCOUNT = re.compile(r"system:serviceaccount:([a-z0-9-]+):([a-z0-9.-]+)")
_VERB_ORDER = ("get", "list", "watch", "create", "update", "patch", "delete")
# A controller reads these resources only in order to create or update them.
_KEPT_UP_TO_DATE = frozenset({"servicemonitors", "podmonitors", "prometheusrules", "leases"})


class Denial(NamedTuple):
    verb: str
    #: A resource, a `resource/subresource`, or a URL path.
    resource: str
    group: str
    #: Empty for the whole cluster.
    namespace: str


def service_account(user: str) -> tuple[str, str] | None:
    """The namespace and name in a service account's user name."""
    found = _SERVICE_ACCOUNT.fullmatch(user)
    return (found[1], found[2]) if found else None


def grant(user: str, denials: Iterable[Denial]) -> Verbatim | None:
    """Commands that grant what was denied and what the program will ask for next. None if no name can be trusted."""
    scopes: dict[str, dict[tuple[str, str], set[str]]] = {}
    for denial in sorted(set(denials)):
        if all(map(_valid, (user, *filter(None, denial)))):
            rules = scopes.setdefault(denial.namespace, {})
            rules.setdefault((denial.group, denial.resource), set()).update(_verbs(denial))
    lines = [line for namespace, rules in scopes.items() for line in _commands(user, namespace, rules)]
    return Verbatim("\n    ".join(lines)) if lines else None


def _valid(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and mask(name) == name


def _verbs(denial: Denial) -> set[str]:
    verb, resource = denial.verb, denial.resource
    if verb in ("list", "watch"):
        return {"get", "list", "watch"}
    if resource in _KEPT_UP_TO_DATE:
        return {verb, "get", "create", "update"}
    if resource == "events" and verb != "get":
        return {verb, "create", "patch"}
    if resource in ("pods/exec", "pods/attach", "pods/portforward"):
        return {"get", "create"}  # WebSockets need get, and SPDY needs create.
    return {"get", "update", "patch"} if verb in ("update", "patch") else {verb}


def _commands(user: str, namespace: str, rules: dict[tuple[str, str], set[str]]) -> Iterator[str]:
    account = service_account(user)
    rule_lines = [_rule(group, resource, verbs) for (group, resource), verbs in sorted(rules.items())]
    # The digest makes the name unique, so that the role for a later denial does not replace this role.
    digest = hashlib.sha256(repr((user, rule_lines)).encode()).hexdigest()[:6]
    stem = re.sub(r"[^a-z0-9]+", "-", f"{account[1] if account else user}-{min(rules)[1]}".lower())[:50].strip("-")
    name = f"{stem}-{digest}"
    role = "Role" if namespace else "ClusterRole"
    metadata = f'metadata: {{name: {name}, namespace: "{namespace}"}}' if namespace else f"metadata: {{name: {name}}}"
    subject = f'ServiceAccount, namespace: "{account[0]}", name: "{account[1]}"' if account else f'User, name: "{user}"'
    binding = [
        f"roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {role}, name: {name}}}",
        f"subjects: [{{kind: {subject}}}]",
    ]
    # Not a here-document, which would never end when pasted with its indentation.
    for kind, body in ((role, ["rules:", *rule_lines]), (f"{role}Binding", binding)):
        yield from ("echo '", "apiVersion: rbac.authorization.k8s.io/v1", f"kind: {kind}", metadata, *body)
        yield "' | kubectl apply -f -"


def _rule(group: str, resource: str, verbs: set[str]) -> str:
    ordered = [verb for verb in _VERB_ORDER if verb in verbs] + sorted(verbs.difference(_VERB_ORDER))
    target = f'apiGroups: ["{group}"], resources' if not resource.startswith("/") else "nonResourceURLs"
    return f'- {{{target}: ["{resource}"], verbs: {json.dumps(ordered)}}}'

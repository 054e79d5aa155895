"""Works out which objects a complaint means: from a name, a host name, a URL, an error text or the customer's words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from analyzers.findings.analysis import Analysis, Finding, subject_dict
from bundle.errors import KubecaseError
from bundle.model import Bundle, Node, Object, Pod, Ref, Service
from bundle.model.kinds import find_kind
from bundle.model.objects import dig
from bundle.redact import mask, without_placeholders

_OBJECT_PATH = re.compile(r"[\w.-]+(?:/[\w.:@-]+){1,2}", re.ASCII)
_URL = re.compile(r"[a-z][a-z0-9+]*://[!-~]+", re.IGNORECASE)
_TOKEN = re.compile(r"[a-z0-9](?:[a-z0-9._:/-]*[a-z0-9])?")
_WORD = re.compile(r"[a-z]+|[^\W\x00-\x7f]")
_MOST_NAMED = 5
# Common words in a complaint. They are ignored, because many object names contain them too.
_COMMON_WORDS = frozenset(
    """
    a about after again all an and any app application are as at back bad be been before but by can cannot cluster
    container controller data day default deployment did do does down error errors every fail failed failing fails for
    from get gets has have how i if in is issue it its job keep keeps kube kubernetes last log logs manager many me more
    my namespace new no node nodes not now of off old on one only or our out page please pod pods problem request run
    running server service since slow so some start still system test than that the their them then there they this time
    to too try up us use user users very was we were what when why will with work working works you
    """.split()  # noqa: SIM905
)
# Words for a part of the platform, and the areas of the rules about it.
_TOPICS = {
    r"dns|resolv|域名|解析": r"dns|resolv",
    r"cert|tls|ssl|x509|证书": r"^certificates/",
    r"storage|volume|\bpvc?s?\b|disk|mount|存储|磁盘|挂载": r"^(?:storage|longhorn|ceph)/|disk",
    r"\bimage|\bpull|registry|镜像": r"^images/",
    r"pending|schedul|调度": r"^scheduling/",
    r"terminating|delet|删除|删不掉": r"^deletion/",
    r"memory|\boom|内存": r"memory|oom",
    r"crash|restart|重启|崩溃": r"crash|restart",
    r"permission|forbidden|denied|权限": r"^rbac/",
}


class Meaning(NamedTuple):
    subject: Ref
    reason: str


@dataclass(frozen=True)
class Complaint:
    words: str
    objects: Sequence[Meaning] = ()
    #: The findings whose evidence holds the error text. If nothing else matches, the findings on the same topic.
    findings: Sequence[Finding] = ()
    #: Why those findings were selected.
    reason: str = ""

    @property
    def sentence(self) -> str:
        parts = [f"{item.subject} ({item.reason})" for item in self.objects[:_MOST_NAMED]]
        if len(self.objects) > _MOST_NAMED:
            parts.append(f"{len(self.objects) - _MOST_NAMED} more")
        if subjects := list(dict.fromkeys(str(ref) for item in self.findings for ref in item.subjects[:1])):
            parts.append(f"{', '.join(subjects[:_MOST_NAMED])} ({self.reason})")
        elif self.findings:
            parts.append(f"the findings of {self.findings[0].rule} ({self.reason})")
        if not parts:
            return "Nothing in the input matches the complaint, so the causes are in their usual order."
        return f"The complaint was taken to mean: {'; '.join(parts)}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "objects": [{"subject": subject_dict(item.subject), "reason": item.reason} for item in self.objects],
            "findings": [finding.id for finding in self.findings],
            "sentence": self.sentence,
        }


def understand(about: str, bundle: Bundle, analysis: Analysis) -> Complaint:
    """Finds what a complaint refers to.

    The most exact match wins: first an object's name; then addresses, names and error text in it; then its topic.
    """
    about = about.strip()
    words = without_placeholders(mask(about))
    known = sorted({ref for finding in analysis.findings for ref in finding.subjects} | _refs(bundle))
    if named := _by_path(about, known):
        return Complaint(words, [Meaning(ref, "by its name") for ref in named])
    tokens = list(dict.fromkeys(_TOKEN.findall(_URL.sub(" ", about).lower())))
    meant = list(_by_address(bundle, [*_URL.findall(about), *tokens]))
    quoting = _findings_quoting(words, analysis.findings)
    if not meant and not quoting and _OBJECT_PATH.fullmatch(about) and "." not in about.partition("/")[0]:
        raise KubecaseError(f"the input holds nothing called {words}; check the name, or give the complaint in words")
    if not meant:
        meant = list(_by_words(bundle, tokens, known, loosely=not quoting))
    meant = list({item.subject: item for item in reversed(meant)}.values())[::-1]
    if meant or quoting:
        return Complaint(words, meant, quoting, "its evidence holds this text")
    return Complaint(words, (), _findings_on_topic(about.lower(), analysis.findings), "it has a fault of this kind")


def object_named(name: str, bundle: Bundle) -> Ref:
    """The one object or workload that NAME, NAMESPACE/NAME, KIND/NAME or NAMESPACE/KIND/NAME means."""
    found = list(dict.fromkeys(_by_path(name, sorted(_refs(bundle)))))
    if not found:
        raise KubecaseError(f"the input holds nothing called {name}; give it as NAMESPACE/KIND/NAME")
    if len(found) > 1:
        raise KubecaseError(f"{name} matches several objects; give one of {', '.join(map(path_of, found[:10]))}")
    return found[0]


def path_of(ref: Ref) -> str:
    return "/".join(filter(None, (ref.namespace, ref.kind, ref.name)))


def _refs(bundle: Bundle) -> set[Ref]:
    objects = (*(item for kind in bundle.kinds for item in bundle.all(kind)), *bundle.unapplied)
    return {item.ref for item in objects} | set(bundle.pods_by_workload)


def _by_path(about: str, known: Sequence[Ref]) -> list[Ref]:
    """What NAME, NAMESPACE/NAME, KIND/NAME or NAMESPACE/KIND/NAME means."""
    *qualifiers, name = about.split("/")

    def fits(ref: Ref) -> bool:
        return all(
            word in (ref.namespace, ref.node)
            or ((kind := find_kind(word)) and kind.kind == ref.kind)
            or word.lower() == ref.kind.lower()
            or (
                not ref.namespace and (ref_kind := find_kind(ref.kind)) is not None and ref_kind.namespaced and not kind
            )
            for word in qualifiers
        )

    found = [ref for ref in known if ref.name == name and fits(ref)]
    if name and not qualifiers and any(ref.namespace == name for ref in known):
        found.append(Ref("Namespace", "", name))
    return _without_derived_kinds(list(dict.fromkeys(found)))


def _without_derived_kinds(refs: Sequence[Ref]) -> list[Ref]:
    """Drops the kinds that only repeat the name of a Service or a Node, unless nothing else is left."""
    return [ref for ref in refs if ref.kind not in ("Endpoints", "EndpointSlice", "Lease", "CSINode")] or list(refs)


def _by_address(bundle: Bundle, candidates: Sequence[str]) -> Iterator[Meaning]:
    for candidate in candidates:
        if not re.search(r"[.:]", candidate):
            continue
        try:
            url = urlsplit(candidate.rstrip(".,;:)\"'") if "://" in candidate else f"//{candidate}")
            host, port = url.hostname or "", url.port
        except ValueError:
            continue
        on_node_port = [
            Meaning(service.ref, f"it has the node port {port}")
            for service in bundle.all(Service)
            if port and any(item.get("nodePort") == port for item in service.get("spec.ports", ()))
        ]
        if host:
            yield from list(_routed(bundle, host, url.path)) or on_node_port or _at_host(bundle, host)


def _routed(bundle: Bundle, host: str, path: str) -> Iterator[Meaning]:
    """The Ingress or route for a host, and the Services of its longest matching path."""
    routes = [route for route in _routes(bundle) if _serves(route.host, host)]
    routes = [route for route in routes if route.host == host] or routes
    if path and (fitting := [route for route in routes if (path + "/").startswith(route.path.rstrip("/") + "/")]):
        longest = max(len(route.path) for route in fitting)
        routes = [route for route in fitting if len(route.path) == longest]
    for route in routes:
        yield Meaning(route.owner, f"it serves {host}")
        if route.service:
            yield Meaning(Ref("Service", route.owner.namespace, route.service), f"{host}{route.path} is routed to it")


def _serves(pattern: str, host: str) -> bool:
    return pattern == host or (pattern.startswith("*.") and host.endswith(pattern[1:]))


class _Route(NamedTuple):
    owner: Ref
    host: str
    path: str
    service: str


def _routes(bundle: Bundle) -> Iterator[_Route]:
    def route(item: Object, *fields: object) -> _Route:
        return _Route(item.ref, *(str(field or "") for field in fields))

    for item in bundle.all("Ingress"):
        for rule in item.get("spec.rules", ()):
            for path in dig(rule, "http.paths") or [{}]:
                service = dig(path, "backend.service.name") or dig(path, "backend.serviceName")
                yield route(item, dig(rule, "host"), dig(path, "path"), service)
        yield from (route(item, host, "", "") for host in item.shown.get("HOSTS", "").split(",") if host)
    for item in bundle.all("Route.route.openshift.io"):
        yield route(item, item.get("spec.host"), item.get("spec.path"), item.get("spec.to.name"))
    for item in bundle.all("HTTPRoute.gateway.networking.k8s.io"):
        for host in item.get("spec.hostnames", ()):
            for rule in item.get("spec.rules", ()):
                for backend in dig(rule, "backendRefs", ()):
                    yield route(item, host, dig(rule, "matches.0.path.value"), dig(backend, "name"))


def _at_host(bundle: Bundle, host: str) -> list[Meaning]:
    found = [node.ref for node in bundle.all(Node) if host == node.name or host in node.addresses]
    for service in bundle.all(Service):
        outside = [
            dig(entry, key) for entry in service.get("status.loadBalancer.ingress", ()) for key in ("ip", "hostname")
        ]
        shown = [service.shown.get(column) for column in ("CLUSTER-IP", "EXTERNAL-IP")]
        inside = f"{service.name}.{service.namespace}"
        if (
            host in (service.name, inside, service.get("spec.clusterIP"), *outside, *shown)
            or f".{inside}.svc." in f".{host}."
        ):
            found.append(service.ref)
    if not found and host[0].isdigit():
        found = [pod.ref for pod in bundle.all(Pod) if host in (pod.status.get("podIP"), pod.shown.get("IP"))]
    return [Meaning(ref, f"{host} is its address") for ref in found]


def _by_words(bundle: Bundle, tokens: Sequence[str], known: Sequence[Ref], *, loosely: bool) -> Iterator[Meaning]:
    """The objects that the words name. Whole names win over parts, and a namespace only narrows the other matches."""
    pieces = {piece for token in tokens for piece in (token, *re.split("[/:]", token))}
    namespaces = sorted({ref.namespace for ref in known} & (pieces - _COMMON_WORDS))
    words = pieces - _COMMON_WORDS - set(namespaces)
    found = [(ref, ref.name) for ref in known if ref.name in words]
    if not found and loosely:
        # "Checkout is down" means checkout-api. Generated names, such as those of pods, would match by chance.
        stems = {word.removesuffix("s"): word for word in sorted(words) if len(word) > 3}
        stable_names = (ref for ref in known if ref.kind == "Service" or ref in bundle.pods_by_workload)
        parts = ((ref, part.removesuffix("s")) for ref in stable_names for part in ref.name.split("-"))
        found = [(ref, stems[part]) for ref, part in parts if part in stems]
    found = [item for item in found if item[0].namespace in namespaces] or found
    kept = _without_derived_kinds([ref for ref, _ in found])
    yield from (Meaning(ref, f'from the word "{word}"') for ref, word in found if ref in kept)
    if not found:
        yield from (Meaning(Ref("Namespace", "", name), f'from the word "{name}"') for name in namespaces)


def _findings_quoting(text: str, findings: Sequence[Finding]) -> list[Finding]:
    """The findings whose evidence shares the longest run of words with the complaint. Numbers vary and are ignored."""
    words = _WORD.findall(text.lower())[:300]
    whole = text.lower()
    scores = []
    for finding in findings:
        proof = " ".join(item.shown for item in finding.evidence).lower()
        held = f" {' '.join(_WORD.findall(proof))} "
        verbatim = len(whole) > 5 and whole not in _COMMON_WORDS and whole in proof
        # Kubernetes' reasons, such as CrashLoopBackOff, are error texts of one word.
        reasons = sum(reason.lower() in proof for reason in re.findall(r"\b[A-Z]+[a-z]*[A-Z][a-z]+[A-Za-z]*", text))
        run = _longest_run(words, held)
        scores.append(len(words) + 1 if verbatim else max(run if run >= 4 else 0, reasons))
    best = max(scores, default=0)
    return [finding for finding, score in zip(findings, scores, strict=True) if best and score == best]


def _longest_run(words: Sequence[str], held: str) -> int:
    longest = 0
    for start in range(len(words)):
        while start + longest < len(words) and f" {' '.join(words[start : start + longest + 1])} " in held:
            longest += 1
    return longest


def _findings_on_topic(text: str, findings: Sequence[Finding]) -> list[Finding]:
    areas = [rules for words, rules in _TOPICS.items() if re.search(words, text)]
    current = (finding for finding in findings if finding.severity != "info")
    return [finding for finding in current if any(re.search(rules, finding.rule) for rules in areas)]

"""Failed image pulls: which image, from which registry, and which pods wait for the image."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.health import Health, health
from analyzers.state.pods import PULL_REASONS, cite_state, troubled_pods, waiting_reasons
from bundle.model import Bundle, Pod, Quote, Ref

DOCKER_HUB = "docker.io"
_DOCKER_HUB_HOSTS = re.compile(r"(?:.+\.)?docker\.(?:io|com)")
_REFERENCE = r"(\w[\w.:/@*-]*\w)"  # Users replace private parts of a name with asterisks.
_IMAGE = re.compile(
    rf"""(?:[Ii]mage[\s=]+|reference\s+)\\*["']{_REFERENCE}|docker://{_REFERENCE}"""
    rf"|(?:pull access denied for|manifest for|(?:pull|get) image) {_REFERENCE}"
)
_REGISTRY_URL = re.compile(r"https?://([\w.-]+(?::\d+)?)/v[12]/")
_BACKING_OFF = re.compile(r"""Back-off pulling image \\*"[^"]*"\s*$|Error: (?:ErrImagePull|ImagePullBackOff)$""")
_CHART_OR_GIT_ERROR = re.compile(r"(?i)chart|helm|git ?repo")
_RUNTIME_ERROR = re.compile(r"ErrImagePull|rpc error: code|Error response from daemon|registry endpoint|extract layer")
_MOVED = {
    "k8s.gcr.io/": "k8s.gcr.io gets no new images. Newer images are only in registry.k8s.io.",
    "gcr.io/google_containers/": "Kubernetes' images have moved to registry.k8s.io.",
    "gcr.io/kubebuilder/": "gcr.io/kubebuilder was shut down. The kube-rbac-proxy image is at quay.io/brancz.",
    "gcr.io/kubernetes-helm/": "Tiller's images have moved to ghcr.io/helm.",
}

_Check = Callable[[Bundle, Sequence[Match]], Iterator[Hit]]


class Waiting(NamedTuple):
    """A pod that waits for an image."""

    pod: Ref
    image: str
    quote: Quote


def image_in(message: str) -> str:
    found = _IMAGE.search(message)
    return found[found.lastindex or 0] if found else ""


def registry_of(image: str) -> str:
    """The registry that the runtime asks for an image. A name without a host means Docker Hub."""
    first, slash, _ = image.partition("/")
    is_host = slash and ("." in first or ":" in first or first == "localhost")
    return first if is_host and not _DOCKER_HUB_HOSTS.fullmatch(first) else DOCKER_HUB


def _normalized_name(image: str) -> str:
    """Gives the same result for an image's short name in a spec and its long name in the runtime's log."""
    if image and registry_of(image) == DOCKER_HUB:
        return re.sub(r"^(?:[\w.-]*docker\.io/)?(?:library/)?", "", image).removesuffix(":latest")
    return image.removesuffix(":latest")


def _pull_hit(bundle: Bundle, match: Match) -> Hit | None:
    image = image_in(match.text)
    url = _REGISTRY_URL.search(match.text)
    if not image and (_CHART_OR_GIT_ERROR.search(match.text) or not (url or _RUNTIME_ERROR.search(match.text))):
        return None
    image = image or _image_from_status(bundle, match)
    registry = registry_of(image or f"{url and url[1]}/") if image or url else ""
    hit = match.hit(
        image=image,
        repository=_normalized_name(image),
        registry=registry,
        where="Docker Hub (docker.io)" if registry == DOCKER_HUB else registry or "(unnamed)",
        moved=next((note for prefix, note in _MOVED.items() if image.startswith(prefix)), None),
        addresses=(),
        recovered=match.recovered or _journal_error_is_over(bundle, match) or _pulled_since(bundle, match, image),
    )
    if match.source == "container" and health(bundle, match.subject) is Health.HEALTHY:
        hit.severity = "info"  # A scanner or an updater that asks a registry about images.
    return hit


def _image_from_status(bundle: Bundle, match: Match) -> str:
    """Docker's messages often omit the image, but the container's status names the image."""
    pod = bundle.find(match.subject) if match.source == "status" else None
    statuses = pod.statuses if isinstance(pod, Pod) else ()
    return next((status.image for status in statuses if status.name == match.container), "")


def _pulled_since(bundle: Bundle, match: Match, image: str) -> bool:
    """Whether a later event reports a successful pull, for a pod that is known only from its events."""
    if match.source != "event" or match.last_age is None or health(bundle, match.subject) is not Health.UNKNOWN:
        return False
    return any(
        event.reason == "Pulled"
        and event.age is not None
        and event.age < match.last_age
        and image in ("", image_in(event.message))
        for event in bundle.events_about(match.subject)
    )


def _journal_error_is_over(bundle: Bundle, match: Match) -> bool:
    """Whether a pull error in a journal is over. The line stays after the pod got its image or was replaced."""
    if match.source != "node" or not bundle.listed("Pod"):
        return False
    return bundle.derived(_no_pod_waits) and health(bundle, match.subject) is not Health.FAILING


def _no_pod_waits(bundle: Bundle) -> bool:
    pending = any(pod.phase == "Pending" for pod in bundle.derived(troubled_pods))
    return not pending and not bundle.derived(_waiting_pods)


def _waiting_pods(bundle: Bundle) -> list[Waiting]:
    found = []
    for pod in bundle.derived(troubled_pods):
        if PULL_REASONS.intersection(waiting_reasons(pod)):
            stuck = (status for status in pod.statuses if status.current and status.current.reason in PULL_REASONS)
            images = (image_in(event.message) for event in bundle.events_about(pod.ref) if "Back-off" in event.message)
            found.append(Waiting(pod.ref, next(stuck).image or next(filter(None, images), ""), cite_state(pod)))
    return found


def _waiting_without_reason(bundle: Bundle) -> dict[str, list[Waiting]]:
    """The pods that show only a back-off, because the event with the reason has expired. Grouped by registry."""
    explained, waiting = set(), list(bundle.derived(_waiting_pods))
    for event in bundle.events:
        if event.subject and "Failed to pull image" in event.message:
            explained.add(bundle.workload_of(event.subject))
        elif event.subject and _BACKING_OFF.match(event.message) and health(bundle, event.subject) is Health.UNKNOWN:
            waiting.append(Waiting(event.subject, image_in(event.message), event.cite()))
    found: dict[str, list[Waiting]] = {}
    for item in waiting:
        pod = bundle.find(item.pod)
        has_reason = pod is not None and (b"rpc error" in pod.json or b"failed to resolve" in pod.json)
        if item.image and not has_reason and bundle.workload_of(item.pod) not in explained:
            found.setdefault(registry_of(item.image), []).append(item)
    return found


def _image_check(rule: str) -> _Check:
    @check(rule)
    def hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
        yield from filter(None, (_pull_hit(bundle, match) for match in matches))

    return hits


def _registry_check(rule: str) -> _Check:
    """A check for a fault that affects every pull from a registry, including pulls whose error event has expired."""

    @check(rule)
    def hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
        found = list(filter(None, (_pull_hit(bundle, match) for match in matches)))
        yield from found
        for registry in dict.fromkeys(str(hit.facts.get("registry")) for hit in found if not hit.recovered):
            for item in bundle.derived(_waiting_without_reason).get(registry, ()):
                yield Hit(item.pod, evidence=[item.quote], registry=registry, image=item.image)

    return hits


@check("images/pull-failing")
def pull_failing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in sorted(matches, key=lambda match: bool(_BACKING_OFF.match(match.text))):
        if match.source != "node" or (match.subject and match.subject.kind == "Pod"):
            image = image_in(match.text)
            yield match.hit(image=image, recovered=match.recovered or _pulled_since(bundle, match, image))
    for item in bundle.derived(_waiting_pods):
        yield Hit(item.pod, evidence=[item.quote], image=item.image)


unreachable = _registry_check("images/registry-unreachable")
refused = _registry_check("images/registry-refuses-connection")
unresolved = _registry_check("images/registry-dns")
proxy = _registry_check("images/proxy-failing")
plain_http = _registry_check("images/registry-plain-http")
untrusted = _registry_check("images/registry-ca-untrusted")
expired = _registry_check("images/registry-certificate-expired")
wrong_name = _registry_check("images/registry-certificate-name")
rate_limit = _registry_check("images/rate-limit")
server_error = _registry_check("images/registry-error")
not_a_registry = _registry_check("images/not-a-registry")
sandbox = _image_check("images/sandbox-image")
not_found = _image_check("images/not-found")
bitnami = _image_check("images/bitnami-moved")
denied = _image_check("images/access-denied")
no_repository = _image_check("images/repository-missing-or-private")
bad_login = _image_check("images/credentials-rejected")
platform = _image_check("images/no-matching-platform")
schema = _image_check("images/schema-1")
corrupt = _image_check("images/layer-corrupt")
store = _image_check("images/store-damaged")
no_space = _image_check("images/no-space")
too_slow = _image_check("images/pull-timeout")
throttled = _image_check("images/pull-qps")
short_name = _image_check("images/short-name")
unextractable = _image_check("images/layer-not-extractable")
interrupted = _image_check("images/download-interrupted")
blocked_by_policy = _image_check("images/blocked-by-policy")
signature = _image_check("images/signature-rejected")


@check("images/pull-secret-missing")
def pull_secret_missing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """The kubelet also warns when the image is public. The fault is critical only if the pod waits for an image."""
    waiting = {item.pod for item in bundle.derived(_waiting_pods)}
    for match in matches:
        started = any(event.reason == "Started" for event in bundle.events_about(match.subject))
        state_unknown = health(bundle, match.subject) is Health.UNKNOWN and not started
        yield match.hit(severity="critical" if match.subject in waiting else "warning" if state_unknown else "info")


@check("images/invalid-name")
def invalid_name(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    yield from _in_state(bundle, "InvalidImageName")


@check("images/never-pull")
def never_pull(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    yield from _in_state(bundle, "ErrImageNeverPull")


def _in_state(bundle: Bundle, reason: str) -> Iterator[Hit]:
    for pod in bundle.derived(troubled_pods):
        if reason in waiting_reasons(pod):
            yield Hit(pod, evidence=[cite_state(pod)])

"""Builds the hit for an error: which program failed at what, and the objects that the reader may have to change."""

import re
from collections.abc import Iterator

from analyzers.catalog.hit import Hit
from analyzers.catalog.placeholders import Verbatim
from analyzers.observe.rules import match_of
from analyzers.read.endings import masked_lines
from analyzers.read.errors import Error, parse_error
from analyzers.read.message import Message
from analyzers.read.targets import addresses_in, component_in, object_in, path_in
from analyzers.state.assessment import states_of
from analyzers.state.timing import Timing
from analyzers.topology.addresses import backends, split_address
from analyzers.topology.calls import address_and_target, dns_services, settings_of
from analyzers.topology.graph import bindings_and_roles, needs
from analyzers.topology.specs import template_of
from bundle.model import Bundle, Ref, containers_of, dig
from bundle.model.kinds import find_kind
from bundle.model.ownership import SOME_WORKLOAD
from bundle.redact import Masker

_NAME = re.compile(r"[a-z0-9][a-z0-9.@-]*")
_DNS_ERRORS = ("dns-unanswered", "name-not-resolved")
_STORAGE_ERRORS = (
    "no-space",
    "read-only",
    "permission-denied",
    "wrong-owner",
    "stale-mount",
    "io-error",
    "corrupt",
    "locked",
)
_CONFIGURATION_ERRORS = (
    "malformed",
    "unknown-option",
    "setting-missing",
    "invalid-value",
    "wrong-type",
    "file-missing",
)
_ACCESS_LOG = re.compile(r'.*?"?((?:GET|POST|PUT|DELETE|PATCH|HEAD) \S+) HTTP/[\d.]+" (\d{3}) .*')
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1|::1\b")
_LOOPBACK_NOTE = (
    "The program calls localhost. In a pod, localhost is only that pod. "
    "This address is often a default that was not changed."
)
_API_SERVER = "the API server at "
_TITLE_LENGTH, _SENTENCE_LENGTH = 110, 290


def error_hit(bundle: Bundle, message: Message) -> Hit:
    timing, error = states_of(bundle).of_error(message), masked_error(bundle, message)
    kind = message.error.kind
    target = address_and_target(bundle, message)[1] if kind.call else None
    address = next(iter(addresses_in(error.whole)), "")
    host, port = split_address(address)
    match = match_of(bundle, message, timing)
    match.captures, match.addresses = {}, message.addresses if kind.call else ()
    workload = message.subject and bundle.workload_of(message.subject)
    unnamed_call = kind.call and not message.addresses and workload
    hit = match.hit(
        evidence=message.root_evidence,
        depends_on=dns_services(bundle) if kind.name == "dns-unanswered" else (),
        may_depend_on=[
            *(needs(bundle, workload, "calls") if workload and unnamed_call else ()),
            *(dns_services(bundle) if kind.name == "name-not-resolved" and target else ()),
        ],
        mentions=dict.fromkeys(_objects_to_change(bundle, message, target)),
        who=None if message.subject else _program(message),
        root=shortened(_ACCESS_LOG.sub(r"\1 was answered with \2", error.root), _TITLE_LENGTH),
        error=_short_error_text(error),
        operation=shortened(error.operation, _TITLE_LENGTH),
        how=_introduction(message, timing),
        peer=f"Service {target.name}"
        if target and target.kind == "Service"
        else _API_SERVER * _calls_api_server(error, port) + address,
        component=component_in(error.whole),
        loopback=_LOOPBACK_NOTE if _LOOPBACK.search(error.whole) else None,
        host=host,
        port=port,
        path=path_in(error.root) or path_in(error.text),
        **_commands(message),
    )
    hit.cut_from = ""  # The facts come from masked text.
    return hit


def masked_error(bundle: Bundle, message: Message) -> Error:
    """Masks a message and then parses its error. Masking comes first, because it cannot recognize part of a secret."""
    if message.entry:
        return parse_error(masked_lines(bundle, message.entry))
    masked = bundle.derived(Masker).text(message.text, *message.evidence[0].sightings)
    return parse_error([masked], "" if message.run else "error")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3].rsplit(' ', 1)[0]}..."


def _short_error_text(error: Error) -> str:
    """The error's text. A long error is cut to its start, which names the operation, and the text near its root."""
    if len(error.text) <= _SENTENCE_LENGTH:
        return error.text
    start = max(error.text.find(error.root[:30]) - 100, 0)
    return shortened(f"{error.text[:70]} ... {error.text[start:]}" if start > 80 else error.text, _SENTENCE_LENGTH)


def _calls_api_server(error: Error, port: int | None) -> bool:
    return port == 6443 or "Unable to connect to the server" in error.text


def _program(message: Message) -> str:
    return message.program.strip("-") or "a program"


def _introduction(message: Message, timing: Timing) -> str:
    if timing is Timing.DIED:
        return "The program stopped with this error"
    if timing is Timing.REPEATS:
        return f"The program logged this error {message.lately.count:,} times, up to the end of its log"
    return "The error is"


def _commands(message: Message) -> dict[str, Verbatim]:
    """The command that shows the program's log (`logs`), and the prefix that runs a command in its pod (`inside`)."""
    ref = message.subject
    if ref is None or not all(map(_NAME.fullmatch, filter(None, (ref.name, ref.namespace, message.container)))):
        return {}
    if ref.kind == "Unit":
        return {"logs": Verbatim(f"journalctl -u {ref.name} -n 100 --no-pager")}
    kubectl = f"kubectl -n {ref.namespace}" if ref.namespace else "kubectl"
    if ref.kind == "Node":
        return {"logs": Verbatim("journalctl -n 100 --no-pager")}
    if ref.kind != "Pod":
        target = f"{'deployment' if ref.kind == SOME_WORKLOAD else ref.kind.lower()}/{ref.name}"
        shown = (
            f"logs {target} --tail=100"
            if message.run
            else f"get events --field-selector involvedObject.name={ref.name}"
        )
        return {"logs": Verbatim(f"{kubectl} {shown}")} if _NAME.fullmatch(ref.kind.lower()) else {}
    pod = f"{ref.name} -c {message.container}" if message.container else ref.name
    return {"logs": Verbatim(f"{kubectl} logs {pod} --tail=100"), "inside": Verbatim(f"{kubectl} exec {pod} -- ")}


def _objects_to_change(bundle: Bundle, message: Message, target: Ref | None) -> Iterator[Ref]:
    """The objects that usually hold the cause of this kind of error."""
    kind = message.error.kind.name
    namespace = message.subject.namespace if message.subject else ""
    if (named := object_in(message.error.text)) and (known := find_kind(named[0])) and _NAME.fullmatch(named[1]):
        yield Ref(known.kind, namespace if known.namespaced else "", named[1], known.group)
    if message.subject is None:
        return
    workload = bundle.workload_of(message.subject)
    servers = (
        [ref for ref in backends(bundle, target) if ref != workload] if target and target.kind == "Service" else []
    )
    used = needs(bundle, workload, "uses")
    if kind in _STORAGE_ERRORS or kind in _CONFIGURATION_ERRORS:
        yield from _mounted_at(bundle, workload, path_in(message.error.whole))
    if kind in _STORAGE_ERRORS:
        yield from (ref for ref in used if ref.kind == "PersistentVolumeClaim")
    elif kind in _CONFIGURATION_ERRORS:
        yield from (ref for ref in used if ref.kind == "ConfigMap" and ref.name != "kube-root-ca.crt")
    elif kind == "not-authenticated":
        yield from (ref for ref in used if ref.kind == "Secret")
    elif kind == "forbidden" and not servers:
        yield from (*(ref for ref in used if ref.kind == "ServiceAccount"), *bindings_and_roles(bundle, workload))
    elif kind.startswith("certificate-"):
        yield from (ref for server in servers for ref in tls_secrets(bundle, server))
    elif kind in _DNS_ERRORS or not target:
        yield from configmaps_with_address(bundle, workload, next(iter(message.addresses), ""))
    yield from servers
    yield from [target] if target and target.kind != "Node" else ()


def tls_secrets(bundle: Bundle, workload: Ref) -> Iterator[Ref]:
    secrets = (bundle.find(ref) for ref in needs(bundle, workload, "uses") if ref.kind == "Secret")
    return (secret.ref for secret in secrets if secret and re.search(rb"\.crt|\.pem|kubernetes.io/tls", secret.json))


def configmaps_with_address(bundle: Bundle, workload: Ref, address: str) -> Iterator[Ref]:
    """The workload's ConfigMaps that contain this address."""
    host, port = split_address(address)
    for setting in settings_of(bundle, workload) if host else ():
        if setting.holder.kind == "ConfigMap" and (host in setting.value or str(port) == setting.value):
            yield setting.holder.ref


def _mounted_at(bundle: Bundle, workload: Ref, path: str) -> Iterator[Ref]:
    spec = template_of(bundle, workload)[1] if path else {}
    mounts = (mount for container in containers_of(spec) for mount in container.get("volumeMounts") or ())
    names = {mount.get("name") for mount in mounts if path.startswith(str(mount.get("mountPath")))}
    fields = {"persistentVolumeClaim.claimName": "PersistentVolumeClaim", "configMap.name": "ConfigMap"}
    for volume in spec.get("volumes") or ():
        for field, kind in (fields | {"secret.secretName": "Secret"}).items():
            if volume.get("name") in names and (name := dig(volume, field)):
                yield Ref(kind, workload.namespace, str(name))

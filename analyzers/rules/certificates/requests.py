"""Kubelets' certificate signing requests that nobody approves or signs."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle, Object, Ref

_GRACE_SECONDS = 120  # Approval and signing normally take one or two seconds.
_NODE = "system:node:"
_SERVING = "kubernetes.io/kubelet-serving"
_CLIENT = "kubernetes.io/kube-apiserver-client-kubelet"


@check("certificates/kubelet-serving-csr-pending")
def serving_pending(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    yield from _stuck_requests(bundle, _SERVING, "Pending")


@check("certificates/kubelet-client-csr-pending")
def client_pending(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from _stuck_requests(bundle, _CLIENT, "Pending")
    # The kubelet logs the same message when it waits for a client certificate or a serving certificate.
    if not any(_stuck_requests(bundle, _SERVING, "Pending")):
        yield from (match.hit() for match in matches)


@check("certificates/csr-not-signed", needs=["CertificateSigningRequest"])
def not_signed(bundle: Bundle) -> Iterator[Hit]:
    yield from _stuck_requests(bundle, _CLIENT, "Approved")
    yield from _stuck_requests(bundle, _SERVING, "Approved")


def _stuck_requests(bundle: Bundle, signer: str, state: str) -> Iterator[Hit]:
    requests = [request for request in bundle.all("CertificateSigningRequest") if _signer(request) == signer]
    # A waiting kubelet sends new requests. After it gets a certificate, its earlier requests do not matter.
    oldest_first = sorted(requests, key=lambda request: -(bundle.age(request) or 0))
    issued = {_requester(request): bundle.age(request) or 0 for request in oldest_first if _state(request) == "Issued"}
    for request in oldest_first:
        age, requester = bundle.age(request) or 0, _requester(request)
        if _state(request) == state and _GRACE_SECONDS <= age < issued.get(requester, float("inf")):
            node = Ref.to("Node", requester.removeprefix(_NODE)) if requester.startswith(_NODE) else None
            yield Hit(request, node, first_age=age)


def _requester(request: Object) -> str:
    return str(request.get("spec.username") or request.shown.get("REQUESTOR", ""))


def _signer(request: Object) -> str:
    if signer := request.get("spec.signerName") or request.shown.get("SIGNERNAME"):
        return str(signer)
    # Before 1.18 there were no signers. A node that has joined mostly asks for its serving certificate.
    requester = _requester(request)
    return _SERVING if requester.startswith(_NODE) else _CLIENT if "bootstrap" in requester else ""


def _state(request: Object) -> str:
    """The last word of kubectl's CONDITION column."""
    if shown := request.shown.get("CONDITION"):
        return shown.rpartition(",")[2]
    if not request.knows("status"):
        return ""
    if request.get("status.certificate"):
        return "Issued"
    return next((name for name in ("Denied", "Failed", "Approved") if request.condition(name)), "Pending")

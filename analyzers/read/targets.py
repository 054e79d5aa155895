"""The addresses, paths and objects that an error names."""

import re
from collections.abc import Iterator

from analyzers.catalog.platform import LAYERS

_HOST = r"(?:[A-Za-z0-9][\w.-]{0,252}|\[[\da-f:]+\])"
# Text that looks like a called address but is not: the caller's own address, or a line in a source file.
_NOT_CALLED = re.compile(
    r"client: \S+|(?:from|remote\w*[=:]|src\w*=) ?\"?[\d.]+:\d+|[\d.]+:\d+->|(?:referrer|host): \"\S+"
    r"| on [\d.]+:53\b|HTTP/[\d.]+\" \d{3} .*"
    r"|\S+\.(?:go|py|java|js|rs|rb|c|cc|cpp|kt|scala|php|lua|cs|ts|yaml|yml|tpl|conf|sh):\d+|\d+:\d\d:\d\d"
)
_ADDRESS = re.compile(
    rf"\b[a-z][\w+]*://(?:[^\s/@]+@)?(?P<url>{_HOST}(?::\d{{2,5}})?)"
    rf"|(?:(?:\bto|\bat|\bon|\bhost)[ =]['\"]?)(?P<host>{_HOST})['\"]?(?: \([^)]*\))?,? port[ =](?P<port>\d{{2,5}})"
    rf"|(?<![\w.:-])(?P<pair>{_HOST}:\d{{2,5}})(?![\w:]|\.\d)(?<!\d:\d\d:\d\d)|(?<![\w.:-])(?P<ended>{_HOST}:\d{{2,5}}):(?!\d)"
    r"|(?:lookup|UnknownHostException:|ENOTFOUND|EAI_AGAIN|resolve(?: host:?)?|translate host name|bad address"
    r"|failed for"
    r"|in upstream|server at|server on|server host) \W{0,2}(?P<name>[A-Za-z][\w.-]*+)(?![^,:]{0,50}, port \d)"
    r"|(?P<unresolved>[A-Za-z][\w.-]*\w) could not be resolved"
)
_PATH = re.compile(
    r"(?<![\w/:.<-])(/[\w.@+-]+(?:/[\w.@+:-]*[\w@+-])+|/(?:data|tmp|var|etc|run|mnt|app)\b|[A-Z]:\\[\w\\. -]+\w)"
)
_REQUEST = re.compile(r"\b(?:GET|POST|PUT|DELETE|PATCH|HEAD) /\S*|\w+://\S+|\S+\.(?:go|py|js|java)\b")
_OBJECT = re.compile(r"\b([A-Za-z][\w.]+) \"([a-z0-9][\w./:-]*)\" (?:not found|already exists|is forbidden|is invalid)")
_PLATFORM = "|".join(name for layer in LAYERS[1:7] for name in layer)
_COMPONENT = re.compile(rf"\b([a-z][\w@-]*)\.service\b|(?<![\w/.-])({_PLATFORM})(?![\w/-]|\.\w)")
_WORDS = frozenset({"host", "hostname", "address", "the", "failed", "error", "name", "image", "reference", "service"})


def addresses_in(text: str) -> list[str]:
    """Each address as `host` or `host:port`. A name comes before the numeric address that it was resolved to."""
    return sorted(dict.fromkeys(_addresses(_NOT_CALLED.sub(" ", text))), key=lambda address: address[0].isdigit())


def _addresses(text: str) -> Iterator[str]:
    for found in _ADDRESS.finditer(text):
        address = f"{found['host']}:{found['port']}" if found["host"] else found[found.lastgroup or 0]
        host = address.partition(":")[0]
        if not host.isdecimal() and host.lower() not in _WORDS:
            yield address.rstrip(".")


def path_in(text: str) -> str:
    """The last file or folder that is named."""
    paths = _PATH.findall(_REQUEST.sub(" ", text))
    return paths[-1].rstrip(".") if paths else ""


def component_in(text: str) -> str:
    """The systemd unit or the part of Kubernetes that is named last."""
    found = _COMPONENT.findall(text)
    return "".join(found[-1]) if found else ""


def object_in(text: str) -> tuple[str, str] | None:
    """The resource and the name in a message of the API server."""
    found = _OBJECT.search(text)
    return (found[1], found[2]) if found else None

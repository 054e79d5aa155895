"""A spec's probes: resolve a name, or connect to an address, with whichever program the node has."""

import ipaddress
import re
import shlex

from bundle.collect import spec
from bundle.collect.failure import Failure
from bundle.collect.node.reader import NodeReader
from bundle.collect.node.shell import Result
from bundle.model import Sighting
from bundle.model.hosts import Probe

_SECONDS = 10
_RESOLVE_SECONDS = 30  # longer than the C library waits for its name servers
_RESOLVE = """if command -v getent >/dev/null; then exec getent ahosts "$1"; fi
command -v nslookup >/dev/null || exit 127
said=$(nslookup "$1" 2>&1); echo "$said" | sed -n '/^Name:/,$p' | grep '^Address' && exit
echo "$said" | tail -n 2 >&2; exit 2"""
# Each opens a TCP connection, sends nothing and closes it.
_CONNECT = """if command -v bash >/dev/null; then exec bash -c 'exec 3<>"/dev/tcp/$1/$2"' - "$1" "$2"; fi
if nc -h 2>&1 | grep -q -e '-z'; then exec nc -v -z "$1" "$2"; fi
exec nc "$1" "$2" -e true"""
_FAILURES = {
    "refused": re.compile("refused", re.IGNORECASE),
    "timed-out": re.compile("timed out", re.IGNORECASE),
    "no-route": re.compile("no route|unreachable", re.IGNORECASE),
    "not-resolved": re.compile("not known|name resolution|bad address|no address|getaddrinfo", re.IGNORECASE),
}


def command_of(probe: spec.Probe) -> str:
    if probe.resolve:
        return f"set -- {shlex.quote(probe.resolve)}\n{_RESOLVE}"
    host, _, port = probe.connect.rpartition(":")
    return f"set -- {shlex.join([host.strip('[]'), port])}\n{_CONNECT}"


def run_probe(reader: NodeReader, probe: spec.Probe) -> None:
    result = reader.shell.run(command_of(probe), _RESOLVE_SECONDS if probe.resolve else _SECONDS)
    outcome, detail = outcome_of(probe, result)
    text = f"Probe from {reader.node} to {probe.action} {probe.target}: {outcome}{f' ({detail})' if detail else ''}\n"
    path = reader.keep(f"probe-{probe.action}-{probe.target}", text.encode())
    fact = Probe(
        node=reader.node,
        sighting=Sighting(path, 1, text),
        action=probe.action,
        target=probe.target,
        outcome=outcome,
        detail=detail,
    )
    reader.recorder.facts([fact])
    if outcome == "not-run":
        reader.gap(str(probe), Failure("command-failed", f"The probe was not run: {detail}.", "Run it by hand."))


def outcome_of(probe: spec.Probe, result: Result) -> tuple[str, str]:
    if result.not_installed:
        return "not-run", f"the node has neither {'getent nor nslookup' if probe.resolve else 'bash nor nc'}"
    if result.timed_out:
        return "timed-out", f"no answer in {_RESOLVE_SECONDS if probe.resolve else _SECONDS} s"
    if not result.status:
        return "ok", " ".join(dict.fromkeys(filter(_is_address, result.text.split()))) if probe.resolve else ""
    first_error = result.error.partition("\n")[0].removeprefix("-: ")
    if probe.resolve:
        return "not-resolved" if result.status == 2 else "failed", first_error
    return next((outcome for outcome, words in _FAILURES.items() if words.search(first_error)), "failed"), first_error


def _is_address(word: str) -> bool:
    try:
        return bool(ipaddress.ip_address(word))
    except ValueError:
        return False

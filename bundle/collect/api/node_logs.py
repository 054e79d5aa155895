"""Collects a node's system logs through its kubelet, when there is no SSH."""

import itertools
import re
from urllib.parse import quote

from bundle.collect.api.client import ApiError, Client
from bundle.collect.api.log_stream import KUBELET_SECONDS, whole_lines
from bundle.collect.failure import Failure
from bundle.collect.node.files import log_file_source
from bundle.collect.node.profile import built_in_profiles
from bundle.collect.recorder import Recorder
from bundle.model import LogSource

UNITS = ("kubelet", "containerd", "crio", "docker", "rke2-server", "rke2-agent", "k3s", "k3s-agent")
SHELL_REMEDY = "Collect over SSH or with --node-pods, or run `kubecase collect --local` on the node."
_MOST_LINES = 100_000  # the kubelet's own limit
_LINK = re.compile(r'<a href="([\w.-]+)">')
_FOLDER_PAGE = (b"<!doctype html>", b"<pre>")
_NO_SUCH_UNIT = (b"log not found", b"options present and query resolved to log files", b"-- No entries --")


def collect_node_logs(client: Client, recorder: Recorder, node: str, since: str) -> None:
    """Collects journals if the kubelet supports log queries (NodeLogQuery), or else the log files in /var/log."""
    base = f"/api/v1/nodes/{quote(node, safe='')}/proxy/logs/"
    try:
        folder = _collect_journals(client, recorder, node, base, since)
        if folder is None or _collect_files(client, recorder, node, base, folder):
            reason = "Without SSH, only some logs were collected, and no unit states, network settings or clock."
        else:
            reason = "Without SSH there are no journals: the kubelet answers no log queries and lists no known logs."
    except ApiError as api_error:
        reason = f"Without SSH there are no journals: {api_error.message}."
    recorder.gap(f"{node}: journals and host facts", Failure("node-not-read", reason, SHELL_REMEDY))


def _collect_journals(client: Client, recorder: Recorder, node: str, base: str, since: str) -> str | None:
    """Collects the journals. If the kubelet answers with its listing of /var/log instead, returns that page."""
    for unit in UNITS:
        query: dict[str, str | int] = {"query": unit, "sinceTime": since, "tailLines": _MOST_LINES}
        blocks = whole_lines(client.stream(base, query, KUBELET_SECONDS))
        first = next(blocks, b"")
        if first.startswith(_FOLDER_PAGE):
            return first.decode(errors="replace")
        if first.strip() and not first.lstrip().startswith(_NO_SUCH_UNIT):
            recorder.log(LogSource(kind="unit", node=node, unit=unit), itertools.chain([first], blocks))
    return None


def _collect_files(client: Client, recorder: Recorder, node: str, base: str, folder: str) -> bool:
    known = {
        path: unit for each in built_in_profiles() for path, unit in (each.logs | each.logs_without_journal).items()
    }
    limit = recorder.max_log_size
    found = False
    for name in _LINK.findall(folder):
        path = f"/var/log/{name}"
        if path in known:
            with recorder.attempt(f"{node}: {path}"):
                newest = {"Range": f"bytes=-{limit + 1}", "Accept-Encoding": "identity"}
                body = b"".join(client.stream(base + name, None, KUBELET_SECONDS, newest))
                recorder.log(
                    log_file_source(node, path, known[path]), [recorder.trim_to_limit(f"{node}: {path}", body)]
                )
                found = True
    return found

"""One collection, from the first request to the closed file."""

import contextlib
import time
from pathlib import Path
from typing import Any

from bundle.archive.writer import BundleWriter
from bundle.collect.access.kubeconfig import NoKubeconfig
from bundle.collect.access.session import Session, open_session
from bundle.collect.api_collector import ApiCollector
from bundle.collect.deadline import Deadline, Stopped
from bundle.collect.exclusions import EXCLUDED
from bundle.collect.failure import Failure
from bundle.collect.node_collector import NodeCollector
from bundle.collect.options import Options, split_destination
from bundle.collect.progress import Progress
from bundle.collect.prompts import Passwords, terminal_restored
from bundle.collect.recorder import Recorder
from bundle.errors import KubecaseError
from bundle.model import Gap
from bundle.redact import Redactor, mask


def collect(options: Options, output: Path) -> list[Gap]:
    """Writes the bundle and returns its gaps. Raises, and leaves no file, if nothing could be collected."""
    deadline = Deadline(options.timeout_seconds)
    passwords = Passwords()
    redactor = Redactor(extra_patterns=options.spec.redact)
    with (
        deadline.stopping_on_signals(),
        terminal_restored(),
        BundleWriter(output, redactor, options.max_size, options.pseudonymize, options.encrypt_to) as writer,
    ):
        progress = Progress(passwords)
        recorder = Recorder(writer, options, deadline, progress)
        unfinished = {}
        stopped_by = None
        with contextlib.closing(progress), contextlib.ExitStack() as cleanup:
            try:
                _gather(options, recorder, passwords, cleanup)
            except Stopped:
                stopped_by, unfinished = deadline.cause, progress.unfinished()
        if recorder.write_error:
            raise recorder.write_error
        if not recorder.has_content:
            raise KubecaseError(
                _nothing_collected_message([gap for gap in recorder.gaps if gap.code != EXCLUDED], stopped_by)
            )
        if stopped_by:
            left = ", ".join(f"{stage.lower()}: {count}" for stage, count in unfinished.items())
            message = f"The collection was stopped by {stopped_by}." + (f" Not finished: {left}." if left else "")
            writer.add_gap(
                Gap(
                    "collection", "stopped", message, "Collect again, with a longer --timeout or fewer namespaces (-n)."
                )
            )
        return writer.close(captured=time.time(), scope=_scope(options), partial=bool(stopped_by)).gaps


def _gather(options: Options, recorder: Recorder, passwords: Passwords, cleanup: contextlib.ExitStack) -> None:
    recorder.register_hosts(split_destination(host)[1] for host in options.hosts)
    for source, choice in options.excluded.gaps():
        recorder.gap(source, choice)
    connections = None
    if options.uses_ssh:
        from bundle.collect.ssh.connections import Connections

        connections = Connections(options.ssh, passwords, recorder.progress.say)
        cleanup.callback(connections.close)
    nodes = NodeCollector(options, recorder, passwords, connections)
    cleanup.callback(nodes.close)
    cluster = None
    if session := _session(options, recorder):
        cluster = ApiCollector(session, options, recorder, nodes.workers.idle)
        cleanup.callback(cluster.close)
    if cluster and cluster.is_reachable():
        cluster.check_exclusions()
        node_infos = cluster.collect_nodes()
        nodes.start(node_infos, cluster)
        cluster.collect_objects_and_logs(node_infos)
    else:
        nodes.start([], None)
    nodes.finish()


def _session(options: Options, recorder: Recorder) -> Session | None:
    why = "--no-api was given"
    if options.use_api:
        try:
            return open_session(options.kubeconfig, options.context, recorder.deadline)
        except KubecaseError as error:
            if not options.works_without_api:
                raise
            why = (
                "there is no kubeconfig"
                if isinstance(error, NoKubeconfig)
                else f"of this error: {str(error).rstrip('.')}"
            )
    message = f"No objects or events were collected, because {why}."
    recorder.gap(
        "API server", Failure("api-skipped", message, "If the API server works, collect again with --kubeconfig.")
    )
    return None


def _nothing_collected_message(gaps: list[Gap], stopped_by: str | None) -> str:
    if stopped_by:
        return f"Nothing was collected before {stopped_by} stopped it. Collect again, with a longer --timeout."
    if not gaps:
        return "Nothing was collected: the cluster holds no objects. Check --kubeconfig and --context."
    # If hosts were named, the API was expected to fail, so the gap to show is the one about the hosts.
    gap = gaps[-1] if gaps[0].source == "API server" else gaps[0]
    return mask(f"Nothing was collected. {gap.message.rstrip('.')}. {gap.remedy}")


def _scope(options: Options) -> dict[str, Any]:
    return {
        "namespaces": options.wanted_namespaces,
        "since_seconds": options.since_seconds,
        "api": options.use_api,
        "ssh": options.uses_ssh,
        "local": options.local,
        "node_pods": bool(options.node_pods),
        "excluded_namespaces": list(options.excluded.namespaces),
        "excluded_kinds": list(options.excluded.kinds),
        "logs": not options.excluded.logs,
    }

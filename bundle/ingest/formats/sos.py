"""sosreport: one host, where each command's output is a file named after its command line."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from bundle.ingest.file_reader import FileReader, defaults_for
from bundle.ingest.files import File
from bundle.ingest.formats.folder import Folder
from bundle.ingest.formats.host_logs import HostLog, add_host_logs, system_logs
from bundle.ingest.formats.pod_logs import add_pod_logs
from bundle.ingest.text.commands import Command, parse_command
from bundle.model import LogSource, Object, dig
from bundle.model.times import parse_time

_COMMAND = r"sos_commands/(?:.*/)?"
# The file of a repeated command ends in a number. A file that has only the end of the output ends in `.tailed`.
_ENDING = r"(?:\.\d)?(?:\.tailed)?(?:\.(?:gz|xz))?"
_KUBECTL = r"sos_commands/(?:kubernetes|openshift|microshift|microk8s)/(?:.*/)?[^/]*?(?:kubectl|oc)_([^/]+)"
_KUBECONFIG = re.compile(r"--kubeconfig[_=].*?_(?=--namespace|get_|describe_|logs_|version|config_view)")
_FACTS = r"df_-a?l?i?T?(?:_-x_autofs)?|free|timedatectl"


class _Output(NamedTuple):
    line: str
    name: str
    file: File


def captured(folder: Folder) -> float | None:
    universal = re.search(r"Universal time: \w+ (\S+ \S+)", folder.text("sos_commands/systemd/timedatectl"))
    return _date(folder, "date_--utc") or (parse_time(universal[1]) if universal else None)


def read(folder: Folder, reader: FileReader) -> None:
    node = folder.text("sos_commands/host/hostname", "sos_commands/general/hostname", "hostname", "etc/hostname")
    node, now = "".join(node.lower().split()[:1]), captured(folder)
    # Drop these thousands of counters, which no rule reads.
    folder.take(r"(?:sys|proc|dev)/.*")
    _read_kubectl(folder, reader)
    add_host_logs(reader, _host_logs(folder), node, now, _utc_offset(folder, now))
    add_pod_logs(folder, reader, node)
    states = folder.take_named(_COMMAND + "systemctl_show_service_--all") or folder.take_named(
        _COMMAND + "systemctl_list-units"
    )
    for name, file in (*states, *folder.take_named(rf"{_COMMAND}(?:{_FACTS})")):
        reader.add_host_facts(file, name, node)
    # The top-level files are links to command outputs, or copies of those outputs.
    folder.take(r"[^/.]+")
    reader.keep_unscanned(folder.take_named(r"version\.txt|[^/!]+/.*"), node)


def _date(folder: Folder, command: str) -> float | None:
    """The time that `date` printed, read as if it were UTC."""
    words = folder.text(f"sos_commands/date/{command}").split()
    try:
        return datetime.strptime(" ".join(words[1:4] + words[5:]), "%b %d %H:%M:%S %Y").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _utc_offset(folder: Folder, now: float | None) -> int:
    zone = re.search(r"Time zone: .*([+-])(\d\d)(\d\d)\)", folder.text("sos_commands/systemd/timedatectl"))
    if zone:
        return int(f"{zone[1]}1") * (int(zone[2]) * 3600 + int(zone[3]) * 60)
    local = _date(folder, "date")
    return round((local - now) / 900) * 900 if local and now else 0


def _host_logs(folder: Folder) -> list[HostLog]:
    journal = _COMMAND + r"journalctl_--no-pager"
    units = folder.take(rf"{journal}_--unit_([^/]+?)(?:\.service)?(?:_--[^/]*?)?{_ENDING}")
    whole = folder.take(rf"{journal}(?:_--since_[^/]+?)?{_ENDING}")
    boots = folder.take(rf"{journal}(?:_--catalog)?_--boot(_-1)?{_ENDING}")
    files = system_logs(folder, "var/log/")
    dmesg = folder.take(_COMMAND + "dmesg") or folder.take("var/log/dmesg")
    return [
        *((file, LogSource("unit", unit=found[1])) for found, file in units),
        *(log for log in files if log[1].kind == "kernel"),
        *((file, LogSource("journal")) for _, file in (*whole, *boots)),
        *(log for log in files if log[1].kind != "kernel"),
        *((file, LogSource("kernel")) for _, file in dmesg),
    ]


def _read_kubectl(folder: Folder, reader: FileReader) -> None:
    """Reads JSON first, so that a table or a description of the same objects can be skipped."""
    files = folder.take(_KUBECTL)
    names = {found.string for found, _ in files}
    outputs = [
        _Output("kubectl " + _KUBECONFIG.sub("", found[1]).replace("_", " "), found.string, file)
        for found, file in files
        if not (re.search(r"\.\d$", found.string) and found.string[:-2] in names)
    ]
    complete_objects: dict[tuple[str, str, str], Object] = {}
    for line, name, file in sorted(
        outputs, key=lambda output: ("-o json" not in output.line, " get " not in output.line)
    ):
        command = parse_command(line)
        kind = defaults_for(command.resource)
        if command.verb == "logs":
            reader.add_log_once(file, _log_source(command, complete_objects))
        elif command.verb not in ("get", "describe") or command.has("raw"):
            reader.keep_unscanned([(name, file)])
        elif reader.failed(file) or not reader.is_first("sos", line):
            continue
        elif command.option("output") in ("json", "yaml"):
            found = reader.add_objects(file, kind)
            if not command.names:
                reader.mark_listed(found, None if command.has("all-namespaces") else command.namespace or "default")
            complete_objects |= {(item.kind, item.namespace, item.name): item for item in found.objects}
        elif (kind.kind, command.namespace, "".join(command.names)) in complete_objects:
            reader.keep_unscanned([(name, file)])
        else:
            reader.add_kubectl_output(file, line)


def _log_source(command: Command, complete_objects: dict[tuple[str, str, str], Object]) -> LogSource:
    name = "".join(command.words[1:2])
    pod = complete_objects.get(("Pod", command.namespace, name))
    containers = dig(msgspec.json.decode(pod.json), "spec.containers") if pod else None
    only = dig(containers, "0.name", "") if isinstance(containers, list) and len(containers) == 1 else ""
    return LogSource("container", "", command.namespace, name, command.option("container") or str(only))

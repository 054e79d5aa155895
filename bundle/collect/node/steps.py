"""The steps that collect one node, in order of importance."""

import re
import shlex
import time
from collections.abc import Sequence

from bundle.collect.failure import Failure
from bundle.collect.node import files, probes, units
from bundle.collect.node.profile import Profile, built_in_profiles
from bundle.collect.node.reader import ROOT_REMEDY, NodeReader, command_failure
from bundle.collect.node.shell import Shell
from bundle.collect.recorder import Recorder
from bundle.collect.spec import Spec
from bundle.model import Clock, LogSource, Sighting
from bundle.model.times import format_time

LIST_FOLDER = "ls -lAR"
FIND_DATA_DIR = "grep -hsi -A1 data.dir"
DOCKER_LOGS = "docker logs --timestamps"
# Matches a config key, a variable or a unit's flag. The k3s installer puts a flag's value on the next line.
_DATA_DIR = re.compile(
    r"""^[^#\n]*?(?<![\w-])(?:(?:--)?data-dir|(?:K3S|RKE2)_DATA_DIR)[\s"':=\\]+(/[\w./-]+)(?=["',\s]|$)""", re.MULTILINE
)


def host_name(shell: Shell) -> str:
    """The name that the kubelet would register."""
    return shell.run("uname -n").text.strip().lower()


def start_reader(node: str, shell: Shell, recorder: Recorder, since_seconds: int) -> NodeReader:
    before = time.time()
    clock = shell.run("date +%s").text.strip()
    local_time = (before + time.time()) / 2
    node_time = int(clock) if clock.isdigit() else int(local_time)
    reader = NodeReader(node, shell, recorder, max(0, node_time - since_seconds))
    if clock.isdigit():
        skew = round(node_time + 0.5 - local_time)
        text = f"The clock of {node} read {format_time(node_time)}, {skew:+d} s from the collector's.\n"
        sighting = Sighting(reader.keep("clock", text.encode()), 1, text)
        recorder.facts([Clock(node=node, sighting=sighting, time=node_time, skew=skew)])
    return reader


def collect_node(reader: NodeReader, spec: Spec, with_logs: bool) -> None:
    profiles = _detect_profiles(reader)
    if not reader.shell.is_root:
        message = (
            f"The user {reader.shell.user} is not root and could not use sudo, so data that needs root is missing."
        )
        reader.gap("configs, certificates and runtime state", Failure("no-root", message, ROOT_REMEDY))
    asked_units = [each.name for each in spec.units]
    failing = units.collect_states(reader, [*(unit for each in profiles for unit in each.units), *asked_units])
    for unit in asked_units:  # a unit that was transient, or has been removed, still has its journal
        if "*" not in unit:
            failing.setdefault(units.full_name(unit), False)
    for profile in profiles:
        for name, command in profile.facts.items():
            reader.collect(name, command, facts=True)
    if with_logs:
        _collect_logs(reader, profiles, failing)
    files.collect_certificates(reader, [path for each in profiles for path in each.certificates])
    files.collect_files(reader, [path for each in profiles for path in each.files])
    for file in spec.files:
        files.collect_files(reader, [file.path], asked_for=True, with_logs=with_logs)


def _collect_logs(reader: NodeReader, profiles: Sequence[Profile], failing: dict[str, bool]) -> None:
    has_journal = units.journal_is_readable(reader)
    for unit in failing if has_journal else ():
        units.collect_journal(reader, unit, failing[unit])
    units.collect_kernel_log(reader, has_journal)
    for profile in profiles:
        files.collect_logs(reader, profile.logs if has_journal else profile.logs | profile.logs_without_journal)
        _collect_container_logs(reader, profile.containers)


def run_commands(reader: NodeReader, spec: Spec) -> None:
    """Commands run last, because on a broken node they are the most likely to hang."""
    for profile in _detect_profiles(reader):
        prefix = f"{profile.name}-" if profile.detect else ""
        for name, command in profile.commands.items():
            reader.collect(prefix + name, command)
        if profile.listings:
            folders = " ".join(map(files.as_pattern, profile.listings))
            reader.collect(f"{prefix}folders", f'for f in {folders}; do test ! -d "$f" || {LIST_FOLDER} "$f"; done')
    for spec_command in spec.commands:
        reader.collect(f"spec-{spec_command.name}", spec_command.run, optional=False)
    for probe in {str(each): each for each in spec.probes}.values():
        probes.run_probe(reader, probe)


def _detect_profiles(reader: NodeReader) -> list[Profile]:
    detect_paths = shlex.join(path for profile in built_in_profiles() for path in profile.detect)
    present = set(reader.shell.run(f"ls -d {detect_paths}").text.splitlines())
    found = [profile for profile in built_in_profiles() if not profile.detect or present.intersection(profile.detect)]
    return [profile.with_data_folder(_data_folder(reader, profile)) for profile in found]


def _data_folder(reader: NodeReader, profile: Profile) -> str:
    if not profile.data_setting:
        return profile.data
    settings = reader.shell.run(f"{FIND_DATA_DIR} {' '.join(map(files.as_pattern, profile.data_setting))}")
    return data_folder_in(settings.text) or profile.data


def data_folder_in(settings: str) -> str:
    """The last setting wins."""
    return str(["", *_DATA_DIR.findall(settings)][-1].rstrip("/"))


def _collect_container_logs(reader: NodeReader, names: Sequence[str]) -> None:
    if not names:
        return
    existing = reader.shell.run("docker ps -a --format '{{.Names}}'")
    if existing.status:
        reader.gap("Docker containers", command_failure(existing))
    limit = reader.recorder.max_log_size
    for name in sorted(set(names) & set(existing.text.split())):
        result = reader.shell.run(
            f"{DOCKER_LOGS} --since {reader.since} {name} 2>&1 | tail -c {limit + 1}", 90, limit + 1
        )
        text = reader.recorder.trim_to_limit(f"{reader.node}: log of {name}", result.output)
        reader.recorder.log(LogSource(kind="unit", node=reader.node, unit=name), [text])
        if result.timed_out:
            reader.gap(f"log of {name}", command_failure(result))

"""What a collection would read and run, for --dry-run. Only discovery and the nodes' names are read for it."""

from collections.abc import Iterable, Iterator

import yaml

from bundle.collect import certificates
from bundle.collect.access.session import open_session
from bundle.collect.api import kubelets, node_logs
from bundle.collect.api.client import Client
from bundle.collect.api.objects import HEALTH, NODES, api_groups, listable_resources
from bundle.collect.api.pages import pages
from bundle.collect.api.pod_and_node_fields import name_of
from bundle.collect.deadline import Deadline, Stopped
from bundle.collect.failure import Failure
from bundle.collect.node import files, steps, units
from bundle.collect.node.never_copy import NEVER_COPY, is_never_copied
from bundle.collect.node.profile import Profile, built_in_profiles
from bundle.collect.node_pods import manifest
from bundle.collect.options import Options
from bundle.collect.spec import Item, Spec
from bundle.errors import KubecaseError

_UNAVAILABLE = (KubecaseError, Failure, Stopped)


def discovered_groups(options: Options) -> list[str] | None:
    """Returns the cluster's API groups, or None if no cluster is reachable."""
    try:
        return list(api_groups(_client(options).get)) if options.use_api else None
    except _UNAVAILABLE:
        return None


def plan(options: Options) -> Iterator[str]:
    nodes = [*(["this machine"] if options.local else []), *options.hosts]
    if options.use_api:
        kinds, names = _discover_kinds_and_nodes(options)
        nodes = nodes or (names if options.opens_shells else [])
        yield from _api_plan(options, kinds)
    if nodes and options.node_pods:
        yield manifest.notice(options.node_pods, "each node")
        job = manifest.job(options.node_pods, f"{manifest.NAME_PREFIX}ID", "NODE", options.timeout_seconds)
        yield from _plan_lines("create", [yaml.safe_dump(job, sort_keys=False)])
        yield ""
    if nodes:
        yield from _node_plan(options, nodes)
    if excluded := [f"{source}: {choice.message}" for source, choice in options.excluded.gaps()]:
        yield ""
        yield "Left out of all the above:"
        yield from _plan_lines("skip", excluded)


def _client(options: Options) -> Client:
    deadline = Deadline(options.timeout_seconds)
    return Client(open_session(options.kubeconfig, options.context, deadline), deadline)


def _discover_kinds_and_nodes(options: Options) -> tuple[list[str], list[str]]:
    kinds: list[str] = []
    try:
        client = _client(options)
        for group, versions in {"": ["v1"], **api_groups(client.get)}.items():
            try:
                kinds += dict.fromkeys(
                    each.full_name
                    for version in versions
                    for each in listable_resources(client.get, group, version)
                    if not options.excluded.covers(each)
                )
            except Failure as failure:
                kinds.append(f"every kind in {group} (the kinds could not be listed): {failure.message}")
        return kinds, [name_of(node) for page in pages(client, NODES, None) for node in page]
    except _UNAVAILABLE as error:
        return kinds or [f"every kind in the cluster (the kinds could not be listed): {error}"], [
            "every node that the API lists"
        ]


def _api_plan(options: Options, kinds: list[str]) -> Iterator[str]:
    yield f"From the API server, by GET only, in {', '.join(options.wanted_namespaces) or 'all namespaces'}:"
    yield from _plan_lines("read", ["/version", "/api", "/apis and each group below it", *HEALTH])
    yield from _plan_lines("list", (kind + (" (values are dropped)" if kind == "secrets" else "") for kind in kinds))
    yield from _plan_lines(
        "read", ["the current and previous log of each container; a long one as a file, through nodes/proxy"]
    )
    yield from _plan_lines("read", [f"each kubelet's {' and '.join(kubelets.PATHS)}, through nodes/proxy"])
    yield from _plan_lines(
        "read", [f"where there is no SSH, also the kubelet's {' and '.join(kubelets.PATHS_WITHOUT_SHELL)}"]
    )
    yield from _plan_lines(
        "read", [f"where there is no SSH, through nodes/proxy: logs of {', '.join(node_logs.UNITS)}"]
    )
    yield ""


def _node_plan(options: Options, nodes: list[str]) -> Iterator[str]:
    yield f"On {', '.join(nodes)}, in one `sh`, through sudo if the user may use it:"
    yield from _plan_lines("run", ["id -u", "sudo -n true", "renice, timeout, head and tail, to limit each command"])
    yield from _plan_lines("run", ["uname -n", "date +%s", units.LIST_UNITS, units.LIST_UNIT_FILES])
    yield from _plan_lines("run", [f"{units.SHOW} SERVICES", f"{units.CAT} UNITS"])
    yield from _plan_lines("run", [f"{units.JOURNAL} --unit UNIT, for the units below and any that fails or restarts"])
    yield from _plan_lines("run", [f"{units.JOURNAL} --dmesg, for this boot and the one before", units.DMESG])
    yield from _plan_lines("run", ["ls -d, readlink, stat and tail, to find and read the files below"])
    yield from _plan_lines("read", [f"{files.POD_LOGS}, if the API cannot give the node's pod logs"])
    for profile in built_in_profiles():
        if profile.detect:
            yield ""
            yield f"Where {profile.name} is found, by {' or '.join(profile.detect)}:"
        yield from _profile_plan(profile.with_data_folder(profile.data))
    if options.spec.node_items:
        yield ""
        yield "From the spec:"
        yield from spec_plan(options.spec)
    yield ""
    yield "Never copied, not even through a link or a pattern:"
    yield from _plan_lines("refuse", NEVER_COPY)


def spec_plan(spec: Spec) -> Iterator[str]:
    """Each item with its node and its reason."""
    items: list[tuple[str, str, Item]] = [
        *(("list", f"the namespace {each.name}", each) for each in spec.namespaces),
        *(("unit", each.name, each) for each in spec.units),
        *(("refuse" if is_never_copied(each.path) else "read", each.path, each) for each in spec.files),
        *(("run", each.run, each) for each in spec.commands),
        *(("probe", str(each), each) for each in spec.probes),
    ]
    for verb, text, item in items:
        yield from _plan_lines(verb, [text])
        yield from _plan_lines("", [f"(only on {item.node})"] if item.node else [])
        yield from _plan_lines("", [f"Why: {' '.join(item.reason.split())}"] if item.reason else [])


def _profile_plan(profile: Profile) -> Iterator[str]:
    yield from _plan_lines("unit", profile.units)
    yield from _plan_lines("run", (f"{steps.FIND_DATA_DIR} {path}" for path in profile.data_setting))
    yield from _plan_lines("run", ["docker ps -a"] if profile.containers else [])
    yield from _plan_lines("read", [*profile.files, *profile.logs])
    yield from _plan_lines("read", (f"{path}, if there is no journal" for path in profile.logs_without_journal))
    yield from _plan_lines("run", (f"{certificates.EXTRACT} {path}" for path in profile.certificates))
    yield from _plan_lines("run", (f"{steps.LIST_FOLDER} {path}" for path in profile.listings))
    yield from _plan_lines("run", (f"{steps.DOCKER_LOGS} {name}" for name in profile.containers))
    yield from _plan_lines("run", [*profile.facts.values(), *profile.commands.values()])


def _plan_lines(verb: str, items: Iterable[str]) -> Iterator[str]:
    return (f"  {verb:7}" + item.strip().replace("\n", "\n" + " " * 9) for item in items)

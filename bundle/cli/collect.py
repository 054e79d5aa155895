"""kubecase collect"""

import os
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bundle.cli.converting import encrypt_option
from bundle.collect.exclusions import EXCLUDED, Exclusions
from bundle.errors import KubecaseError
from bundle.flags import SIZE
from bundle.model.times import parse_duration
from bundle.output import check_output
from bundle.terminal import human_size, printable

if TYPE_CHECKING:
    from bundle.collect.options import NodePodOptions, Options
    from bundle.model import Gap

_EXAMPLES = """\b
Examples:
  kubecase collect -o case.tar.gz
  kubecase collect -n shop --since 2h --no-ssh
  kubecase collect --ssh-user ubuntu -i ~/.ssh/prod -J bastion
  kubecase collect --node-pods                    (the nodes have no SSH)
  kubecase collect --no-api --node 10.0.0.11      (the API server is down)
  sudo kubecase collect --local                   (on the node itself)
  kubecase collect --spec vendor.yaml --dry-run
"""
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SOURCES_SHOWN = 4


def _seconds(context: click.Context, parameter: click.Parameter, text: str) -> int:
    seconds = int(text) if text.isdecimal() else parse_duration(text)
    if not seconds or seconds < 1:
        raise click.BadParameter(f"{text!r} is not a duration such as 90s, 10m, 24h or 7d.")
    return int(seconds)


@click.command("collect", epilog=_EXAMPLES)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The bundle to write.  [default: kubecase-TIME.tar.gz]",
)
@click.option("--kubeconfig", type=click.Path(dir_okay=False, path_type=Path), help="The same as in kubectl.")
@click.option("--context", metavar="NAME", help="The same as in kubectl.")
@click.option(
    "-n", "--namespace", "namespaces", metavar="NAME", multiple=True, help="Collect only this namespace; repeatable."
)
@click.option(
    "--exclude-namespace",
    metavar="NAME",
    multiple=True,
    help="Leave out this namespace's objects and pod logs; repeatable.",
)
@click.option("--exclude-kind", metavar="KIND", multiple=True, help="Leave out objects of this kind; repeatable.")
@click.option("--no-logs", is_flag=True, help="Leave out pod logs, journals and log files.")
@click.option(
    "--since",
    metavar="TIME",
    default="24h",
    show_default=True,
    callback=_seconds,
    help="Collect logs from this far back.",
)
@click.option(
    "--timeout",
    metavar="TIME",
    default="10m",
    show_default=True,
    callback=_seconds,
    help="Stop after this time, and write what was collected.",
)
@click.option(
    "--max-size",
    metavar="SIZE",
    default="500MB",
    show_default=True,
    type=SIZE,
    help="The maximum size of the compressed bundle.",
)
@click.option(
    "--max-log-size",
    metavar="SIZE",
    default="25MB",
    show_default=True,
    type=SIZE,
    help="The maximum size of each log; the newest lines are kept.",
)
@click.option("--ssh-config", type=_FILE, help="The SSH config file, as in ssh -F.")
@click.option("--ssh-user", metavar="USER", help="The user to log in as on the nodes.")
@click.option("-i", "--identity", "keys", type=_FILE, multiple=True, help="A private key, as in ssh -i; repeatable.")
@click.option("-J", "--jump", metavar="HOST", help="A jump host, as in ssh -J.")
@click.option(
    "--node",
    "hosts",
    metavar="HOST",
    multiple=True,
    help="Log in to this [user@]host[:port] instead of every node; repeatable.",
)
@click.option("--local", is_flag=True, help="Read this machine instead of logging in to the nodes.")
@click.option("--node-pods", is_flag=True, help="Read each node through a short-lived privileged pod instead of SSH.")
@click.option(
    "--node-pod-image",
    metavar="IMAGE",
    default="busybox:1.37",
    show_default=True,
    help="The image for --node-pods. It needs sh and nsenter.",
)
@click.option(
    "--node-pod-namespace",
    metavar="NAME",
    default="kube-system",
    show_default=True,
    help="The namespace for --node-pods.",
)
@click.option("--no-ssh", is_flag=True, help="Do not log in to the nodes over SSH.")
@click.option("--no-api", is_flag=True, help="Do not use the API server; needs --node or --local.")
@click.option("--spec", type=_FILE, help="A vendor's YAML file that lists more things to collect and to mask.")
@click.option("--accept-commands", is_flag=True, help="Run the spec's commands and probes without asking.")
@click.option(
    "--pseudonymize",
    is_flag=True,
    help="Replace addresses, host names and domains with pseudonyms. The map is saved in a separate file.",
)
@encrypt_option
@click.option("--dry-run", is_flag=True, help="List what would be read or run, and stop.")
@click.option("--print-rbac", is_flag=True, help="Print the minimal RBAC role that a collection needs, and stop.")
@click.option("--strict", is_flag=True, help="Exit 1 if there is any gap.")
def command(output: Path | None, dry_run: bool, print_rbac: bool, strict: bool, **flags: Any) -> None:
    """Collect a cluster into one file that is safe to send.

    It reads objects, events and logs through the API, and journals and host facts over SSH.
    It changes nothing, unless you give --node-pods.
    Secrets are masked before anything is written. What cannot be read is listed as a gap.
    """
    options = _options(flags)
    if print_rbac:
        from bundle.collect.api.rbac import node_pods_role, roles
        from bundle.collect.plan import discovered_groups

        click.echo(roles(discovered_groups(options)), nl=False)
        click.echo(node_pods_role(options.node_pods.namespace) if options.node_pods else "", nl=False)
    elif dry_run:
        from bundle.collect.plan import plan

        click.echo(printable("\n".join(plan(options))))
    else:
        ending = ".tar.gz.age" if options.encrypt_to else ".tar.gz"
        output = output or Path(time.strftime(f"kubecase-%Y%m%d-%H%M%S{ending}", time.gmtime()))
        inputs = (flags["spec"], options.kubeconfig, options.ssh.config, *options.ssh.keys)
        check_output(output, filter(None, inputs))
        _show_spec(options, flags["accept_commands"])
        gaps = _collect(options, output)
        if strict and any(gap.code != EXCLUDED for gap in gaps):
            sys.exit(1)


def _names(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip() for names in values for name in names.split(",")))


def _options(flags: dict[str, Any]) -> "Options":
    from bundle.collect.options import Options, SshOptions
    from bundle.collect.spec import Spec, read_spec

    if flags["no_api"] and not (flags["hosts"] or flags["local"] or _is_given("print_rbac")):
        raise click.UsageError("--no-api needs to know which nodes to read: add --node HOST or --local.")
    if flags["no_ssh"] and flags["hosts"] and not flags["node_pods"]:
        raise click.UsageError("--node needs SSH: leave out --no-ssh.")
    if flags["local"] and os.name == "nt":
        raise click.UsageError("--local reads a Linux node. On Windows, use --node HOST or --node-pods.")
    namespaces = _names(flags["namespaces"])
    excluded = Exclusions(_names(flags["exclude_namespace"]), _names(flags["exclude_kind"]), flags["no_logs"])
    if not all((*namespaces, *flags["hosts"], *excluded.namespaces, *excluded.kinds)):
        raise click.UsageError("-n, --node, --exclude-namespace and --exclude-kind each need a name.")
    if both := [name for name in namespaces if name in excluded.namespaces]:
        raise click.UsageError(f"The namespace {both[0]} is given to both -n and --exclude-namespace.")
    spec = read_spec(flags["spec"]) if flags["spec"] else Spec()
    since = flags["since"]
    if not _is_given("since"):
        since = max(since, int(parse_duration(spec.since) or 0))
    return Options(
        since_seconds=since,
        timeout_seconds=flags["timeout"],
        max_size=flags["max_size"],
        max_log_size=flags["max_log_size"],
        kubeconfig=flags["kubeconfig"],
        context=flags["context"],
        namespaces=namespaces,
        hosts=tuple(dict.fromkeys(flags["hosts"])),
        use_api=not flags["no_api"],
        use_ssh=not flags["no_ssh"],
        local=flags["local"],
        ssh=SshOptions(flags["ssh_config"], flags["ssh_user"], flags["keys"], flags["jump"]),
        node_pods=_node_pod_options(flags),
        spec=spec,
        excluded=excluded,
        pseudonymize=flags["pseudonymize"],
        encrypt_to=(*flags["encrypt_to"], *spec.encrypt_to),
    )


def _node_pod_options(flags: dict[str, Any]) -> "NodePodOptions | None":
    from bundle.collect.options import NodePodOptions

    if not flags["node_pods"]:
        if _is_given("node_pod_image") or _is_given("node_pod_namespace"):
            raise click.UsageError("--node-pod-image and --node-pod-namespace need --node-pods.")
        return None
    if flags["no_api"] or flags["local"]:
        raise click.UsageError("--node-pods works through the API: leave out --no-api and --local.")
    return NodePodOptions(flags["node_pod_image"], flags["node_pod_namespace"])


def _is_given(flag: str) -> bool:
    return click.get_current_context().get_parameter_source(flag) is not click.core.ParameterSource.DEFAULT


def _show_spec(options: "Options", accepted: bool) -> None:
    """Shows what the spec asks for. Commands and probes need the user's consent."""
    from bundle.collect.plan import spec_plan

    spec = options.spec
    needs_consent = bool(spec.commands or spec.probes) and options.opens_shells
    if needs_consent and not accepted and not sys.stdin.isatty():
        raise KubecaseError(
            "The spec has commands or probes to run on the nodes. Read them with --dry-run, then add --accept-commands."
        )
    if spec.reason:
        _print_stderr(" ".join(spec.reason.split()))
    if needs_consent or any(item.reason for item in (*spec.namespaces, *spec.node_items)):
        _print_stderr("The spec asks for the following. Commands and probes run on the nodes, as root where possible.")
        _print_stderr("\n".join(spec_plan(spec)))
    try:
        if not needs_consent or accepted or click.confirm("Run them?", err=True):
            return
    except click.Abort:
        pass
    raise KubecaseError("The spec's commands were not accepted. Remove them from the spec, or collect without it.")


def _collect(options: "Options", output: Path) -> Sequence["Gap"]:
    from bundle.archive.writer import pseudonym_map_path
    from bundle.collect.run import collect

    gaps = collect(options, output)
    click.echo(f"Wrote {printable(str(output))} ({human_size(output.stat().st_size)})")
    if options.pseudonymize:
        _print_stderr(f"The map of pseudonyms is in {pseudonym_map_path(output)}. Keep it; do not send it.")
    _print_gaps(gaps)
    if options.encrypt_to:
        _print_stderr("\nThe bundle is encrypted. Only the holders of these keys can read it:")
        _print_stderr("\n".join(f"  {key}" for key in options.encrypt_to))
    else:
        program = click.get_current_context().find_root().info_name
        _print_stderr(f"\nBefore you send it, run: {program} inspect --review {shlex.quote(str(output))}")
    return gaps


def _print_gaps(gaps: Sequence["Gap"]) -> None:
    """Prints the gaps. Gaps with the same code and remedy are shown together."""
    groups: dict[tuple[str, str], list[Gap]] = {}
    for gap in gaps:
        groups.setdefault((gap.code, gap.remedy), []).append(gap)
    if gaps:
        _print_stderr(f"\n{len(gaps)} {'gap' if len(gaps) == 1 else 'gaps'}:")
    for (code, remedy), grouped in groups.items():
        _print_stderr(f"\n{code}")
        for gap in grouped[:_SOURCES_SHOWN]:
            _print_stderr(f"  {gap.source}: {gap.message}")
        if rest := [gap.source for gap in grouped[_SOURCES_SHOWN:]]:
            more = f", and {len(rest) - 60} more that `kubecase inspect` lists" if len(rest) > 60 else ""
            _print_stderr(click.wrap_text(f"Also: {', '.join(rest[:60])}{more}", 110, "  ", "    "))
        if remedy:
            _print_stderr(f"  To fix: {remedy}")


def _print_stderr(text: str) -> None:
    click.echo(printable(text), err=True)

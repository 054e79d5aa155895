"""Kubernetes components whose systemd unit was stopped."""

import re
from collections.abc import Iterator

from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import check
from analyzers.rules.nodes.units import KUBELETS, RUNTIMES, stopped, stopped_hit
from bundle.model import Bundle, Unit

_REPLICATED = "etcd|kube-apiserver|kube-scheduler|kube-controller-manager"
_TOGETHER = 5  # Seconds. Units that stop within this time were stopped together.


@check("nodes/kubelet-stopped", needs=[Unit])
def kubelet_stopped(bundle: Bundle) -> Iterator[Hit]:
    # If the kubelet's unit requires the runtime's unit, systemd stops the kubelet together with the runtime.
    runtimes = {unit.node: unit for unit in stopped(bundle, RUNTIMES)}
    kubelets: dict[str, Unit] = {}
    for unit in sorted(stopped(bundle, KUBELETS), key=lambda unit: (not unit.enabled, unit.since is None)):
        kubelets.setdefault(unit.node, unit)
    for unit in kubelets.values():
        runtime = runtimes.get(unit.node)
        if not (runtime and runtime.since and unit.since and abs(runtime.since - unit.since) <= _TOGETHER):
            yield stopped_hit(unit)


@check("nodes/kube-proxy-stopped", needs=[Unit])
def kube_proxy_stopped(bundle: Bundle) -> Iterator[Hit]:
    return map(stopped_hit, stopped(bundle, re.compile("kube-proxy")))


@check("nodes/scheduler-stopped", needs=[Unit])
def scheduler_stopped(bundle: Bundle) -> Iterator[Hit]:
    return _control_plane(bundle, "kube-scheduler", runs_elsewhere=False)


@check("nodes/controller-manager-stopped", needs=[Unit])
def controller_manager_stopped(bundle: Bundle) -> Iterator[Hit]:
    return _control_plane(bundle, "kube-controller-manager", runs_elsewhere=False)


@check("nodes/api-server-stopped", needs=[Unit])
def api_server_stopped(bundle: Bundle) -> Iterator[Hit]:
    return _control_plane(bundle, "kube-apiserver", runs_elsewhere=False)


@check("nodes/etcd-stopped", needs=[Unit])
def etcd_stopped(bundle: Bundle) -> Iterator[Hit]:
    return _control_plane(bundle, "etcd", runs_elsewhere=False)


@check("nodes/replica-stopped", needs=[Unit])
def replica_stopped(bundle: Bundle) -> Iterator[Hit]:
    return _control_plane(bundle, _REPLICATED, runs_elsewhere=True)


def _control_plane(bundle: Bundle, names: str, *, runs_elsewhere: bool) -> Iterator[Hit]:
    running = {unit.name for unit in bundle.facts(Unit) if unit.running}
    for unit in stopped(bundle, re.compile(names)):
        if (unit.name in running) == runs_elsewhere and (unit.enabled or unit.since is not None):
            yield stopped_hit(unit)

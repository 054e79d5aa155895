"""Pods that are stuck waiting for an init container, a readiness gate, a sidecar or a StatefulSet update."""

from collections.abc import Iterator

from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import check
from analyzers.read.endings import final_message
from analyzers.rules.workloads.callers import names_in
from analyzers.state.pods import cite_state, starting, troubled_pods
from bundle.model import Bundle, Pod, Ref

_LONG_WAIT = 300  # Seconds


@check("workloads/init-container-waiting", needs=[Pod])
def init_container_waiting(bundle: Bundle) -> Iterator[Hit]:
    for pod in bundle.derived(troubled_pods):
        if pod.phase != "Pending" or pod.restarts or starting(bundle, pod):
            continue
        running = [s for s in pod.statuses if s.init and s.current and s.current.state == "running" and not s.ready]
        for status in running[-1:]:
            spec = next((item for item in pod.containers if item.get("name") == status.name), {})
            named = sorted(names_in([*(spec.get("command") or ()), *(spec.get("args") or ())]))
            services = [ref for name in named if bundle.find(ref := Ref("Service", pod.namespace, name))]
            logs = [log for log in bundle.logs_of(pod.ref) if log.source.container in ("", status.name)]
            words = final_message(bundle, logs)
            yield Hit(
                pod,
                evidence=[*([words.quote] if words else []), pod.cite(status.name)],
                depends_on=services,
                container=status.name,
                said=words and words.message[:160],
            )


@check("workloads/readiness-gate", needs=[Pod])
def readiness_gate(bundle: Bundle) -> Iterator[Hit]:
    for pod in bundle.derived(troubled_pods):
        ready = pod.condition("Ready")
        if ready and ready.reason == "ReadinessGatesNotReady" and not starting(bundle, pod):
            gates = (gate.get("conditionType") for gate in pod.spec.get("readinessGates") or ())
            yield Hit(pod, evidence=[pod.cite(ready.reason)], gate=next(gates, None))


@check("workloads/job-sidecar-keeps-running", needs=[Pod])
def job_sidecar(bundle: Bundle) -> Iterator[Hit]:
    for pod in bundle.derived(troubled_pods):
        if pod.phase == "Running" and any(owner.kind == "Job" for owner in pod.owners):
            states = {status.name: status.current for status in pod.statuses if status.current and not status.init}
            done = [bundle.age(state.finished) for state in states.values() if state.exit_code == 0]
            left = [name for name, state in states.items() if state.state == "running" and _is_sidecar(name)]
            if left and len(done) + len(left) == len(states) and done and all((age or 0) > _LONG_WAIT for age in done):
                yield Hit(pod, evidence=[pod.cite("Completed"), pod.cite(left[0])], sidecar=left[0])


def _is_sidecar(name: str) -> bool:
    """The names that service meshes, Vault and the Cloud SQL proxy give their containers."""
    return name in ("istio-proxy", "linkerd-proxy", "vault-agent", "cloud-sql-proxy", "cloudsql-proxy", "daprd")


@check("workloads/statefulset-old-pod", needs=["StatefulSet", Pod])
def statefulset_old_pod(bundle: Bundle) -> Iterator[Hit]:
    for pod in bundle.derived(troubled_pods):
        owner = bundle.find(bundle.workload_of(pod.ref))
        if owner and owner.kind == "StatefulSet" and pod.failing and not starting(bundle, pod):
            wanted, has = owner.status.get("updateRevision"), pod.labels.get("controller-revision-hash")
            strategy = owner.get("spec.updateStrategy", {})
            manual_update = strategy.get("type") == "OnDelete" or owner.get(
                "spec.updateStrategy.rollingUpdate.partition"
            )
            # If a pod of the last good revision fails, the template is not the cause.
            if wanted and has and has not in (wanted, owner.status.get("currentRevision")) and not manual_update:
                yield Hit(pod, evidence=[pod.cite(has), owner.cite("updateRevision"), cite_state(pod)])

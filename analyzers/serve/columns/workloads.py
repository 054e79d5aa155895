"""The columns of the objects that create, scale and protect pods."""

from analyzers.serve.columns.cells import AGE, NAME, NONE, Column, Subject, field, joined, selector_text, short_duration
from bundle.model import dig
from bundle.model.times import parse_time

_JOB_STATES = ("Complete", "Failed", "Suspended", "FailureTarget", "SuccessCriteriaMet")


def _template(spec: str = "spec") -> tuple[Column, Column, Column]:
    def of_containers(key: str) -> Column:
        heading = "Containers" if key == "name" else "Images"
        return Column(
            heading,
            lambda item: joined((each.get(key) for each in item(f"{spec}.template.spec.containers", ())), ""),
            True,
        )

    return (
        of_containers("name"),
        of_containers("image"),
        Column("Selector", lambda item: selector_text(item(f"{spec}.selector", {})), True),
    )


def _job_status(job: Subject) -> str:
    state = next((name for name in _JOB_STATES if job.condition(name).get("status") == "True"), "Running")
    return "Terminating" if job("metadata.deletionTimestamp") and state not in ("Complete", "Failed") else state


def _completions(job: Subject) -> str:
    parallel = job("spec.parallelism", 0)
    return f"{job('status.succeeded', 0)}/{job('spec.completions', f'1 of {parallel}' if parallel > 1 else 1)}"


def _duration(job: Subject) -> str:
    start, end = parse_time(job("status.startTime")), parse_time(job("status.completionTime"))
    return short_duration(end - start) if start and end else job.since(job("status.startTime"), "")


def _targets(scaler: Subject) -> str:
    def amount(value: object) -> str:
        utilization = dig(value, "averageUtilization")
        return (
            f"{utilization}%"
            if utilization is not None
            else str(dig(value, "averageValue") or dig(value, "value", "<unknown>"))
        )

    texts = []
    for position, metric in enumerate(scaler("spec.metrics", ())):
        kind = metric["type"][0].lower() + metric["type"][1:]
        name = f"{metric[kind]['name']}: " if "name" in metric[kind] else ""
        texts.append(
            f"{name}{amount(scaler(f'status.currentMetrics.{position}.{kind}.current'))}/{amount(metric[kind]['target'])}"
        )
    return ", ".join(texts) or NONE


_READY = Column("Ready", lambda item: f"{item('status.readyReplicas', 0)}/{item('spec.replicas', 0)}")
_REPLICAS = (
    NAME,
    field("Desired", "spec.replicas", 0),
    field("Current", "status.replicas", 0),
    field("Ready", "status.readyReplicas", 0),
    AGE,
    *_template(),
)

COLUMNS = {
    "Deployment": (
        NAME,
        _READY,
        field("Up-to-date", "status.updatedReplicas", 0),
        field("Available", "status.availableReplicas", 0),
        AGE,
        *_template(),
    ),
    "ReplicaSet": _REPLICAS,
    "ReplicationController": _REPLICAS,
    "StatefulSet": (NAME, _READY, AGE, *_template()[:2]),
    "DaemonSet": (
        NAME,
        field("Desired", "status.desiredNumberScheduled", 0),
        field("Current", "status.currentNumberScheduled", 0),
        field("Ready", "status.numberReady", 0),
        field("Up-to-date", "status.updatedNumberScheduled", 0),
        field("Available", "status.numberAvailable", 0),
        Column("Node Selector", lambda item: selector_text(item("spec.template.spec.nodeSelector", {}))),
        AGE,
        *_template(),
    ),
    "Job": (
        NAME,
        Column("Status", _job_status),
        Column("Completions", _completions),
        Column("Duration", _duration),
        AGE,
        *_template(),
    ),
    "CronJob": (
        NAME,
        field("Schedule", "spec.schedule"),
        field("Timezone", "spec.timeZone", NONE),
        field("Suspend", "spec.suspend", "<unset>"),
        Column("Active", lambda item: len(item("status.active", ()))),
        Column("Last Schedule", lambda item: item.since(item("status.lastScheduleTime"), NONE)),
        AGE,
        *_template("spec.jobTemplate.spec"),
    ),
    "HorizontalPodAutoscaler": (
        NAME,
        Column("Reference", lambda item: f"{item('spec.scaleTargetRef.kind')}/{item('spec.scaleTargetRef.name')}"),
        Column("Targets", _targets),
        field("MinPods", "spec.minReplicas", "<unset>"),
        field("MaxPods", "spec.maxReplicas"),
        field("Replicas", "status.currentReplicas", 0),
        AGE,
    ),
    "PodDisruptionBudget": (
        NAME,
        field("Min Available", "spec.minAvailable", "N/A"),
        field("Max Unavailable", "spec.maxUnavailable", "N/A"),
        field("Allowed Disruptions", "status.disruptionsAllowed", 0),
        AGE,
    ),
}

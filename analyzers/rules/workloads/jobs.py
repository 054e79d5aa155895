"""Jobs that fail, unfinished pods that accumulate, and short-lived pods that are created repeatedly."""

from collections.abc import Iterable, Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.events import event_is_over
from analyzers.state.pods import cite_state, waiting_reasons
from bundle.model import Bundle, Object, Pod, Quote, Ref
from bundle.model.ownership import SOME_WORKLOAD

_MANY_UNFINISHED_RUNS = 4  # Per CronJob.
_MANY_WAITING_PODS = 10
_MANY_SHORT_LIVED_PODS = 3
_SHORT_LIFE_SECONDS = 30
_RERUNS = 5
_RECENT_SECONDS = 600
_OLD_JOB_SECONDS = 86_400


@check("workloads/cronjob-pile-up")
def cronjob_pile_up(bundle: Bundle) -> Iterator[Hit]:
    for cronjob, pods in _unfinished_pods(bundle).items():
        if len({ref.name.rpartition("-")[0] for ref in pods}) >= _MANY_UNFINISHED_RUNS or _many_stuck(bundle, pods):
            yield from (Hit(cronjob, ref, evidence=[quote]) for ref, quote in pods.items())


def _many_stuck(bundle: Bundle, pods: Iterable[Ref]) -> bool:
    """A few unfinished runs are also a problem if they have many waiting pods."""
    return (
        sum(isinstance(pod := bundle.find(ref), Pod) and bool(waiting_reasons(pod)) for ref in pods)
        >= _MANY_WAITING_PODS
    )


def _unfinished_pods(bundle: Bundle) -> dict[Ref, dict[Ref, Quote]]:
    """The unfinished pods of each CronJob. If the input has only events about a pod, the events are used."""
    found: dict[Ref, dict[Ref, Quote]] = {}
    for workload, pods in bundle.pods_by_workload.items():
        if workload.kind == "CronJob":
            live = [pod for pod in pods if pod.phase not in ("Succeeded", "Failed") and not pod.deleting]
            # Unschedulable pods use no pod slot on a node, and a scheduling rule explains them.
            if any(not pod.unschedulable for pod in live):
                found[workload] = {pod.ref: cite_state(pod) for pod in live}
    for event in bundle.events_with_reason("Failed", "BackOff", "FailedMount"):
        ref = event.subject
        if ref and ref.kind == "Pod" and not bundle.find(ref):
            workload = bundle.workload_of(ref)
            if workload.kind == "CronJob" and not event_is_over(bundle, event):
                found.setdefault(workload, {}).setdefault(ref, event.cite())
    return found


@check("workloads/pod-churn")
def pod_churn(bundle: Bundle) -> Iterator[Hit]:
    for workload, pods in bundle.pods_by_workload.items():
        if workload.kind in (SOME_WORKLOAD, "Job") and len(pods) >= _MANY_SHORT_LIVED_PODS:
            brief = [pod for pod in pods if pod.deleting and _lived_briefly(bundle, pod)]
            if len(brief) >= _MANY_SHORT_LIVED_PODS:
                yield from (Hit(pod, evidence=[pod.cite()]) for pod in brief)
    runs: dict[Ref, list[Quote]] = {}
    for event in bundle.events_with_reason("Completed"):
        recent = event.age is not None and event.age < _RECENT_SECONDS
        if event.subject and event.subject.kind == "Job" and recent:
            runs.setdefault(event.subject, []).append(event.cite())
    yield from (Hit(job, evidence=quotes, count=len(quotes)) for job, quotes in runs.items() if len(quotes) >= _RERUNS)


def _lived_briefly(bundle: Bundle, pod: Pod) -> bool:
    age = bundle.age(pod)
    return age is not None and age <= _SHORT_LIFE_SECONDS


@check("workloads/job-failed")
def job_failed(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _failed_jobs(bundle, matches)


@check("workloads/job-deadline")
def job_deadline(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _failed_jobs(bundle, matches)


def _failed_jobs(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        job = bundle.find(match.subject)
        yield match.hit(recovered=match.recovered or (job is not None and _superseded(bundle, job)))


def _superseded(bundle: Bundle, job: Object) -> bool:
    """Whether a later run of the Job's CronJob succeeded, or the Job has no CronJob and is old."""
    workload, age = bundle.workload_of(job.ref), bundle.age(job) or 0
    if workload.kind != "CronJob":
        return age > _OLD_JOB_SECONDS
    return bundle.derived(_latest_success).get(workload, float("inf")) < age


def _latest_success(bundle: Bundle) -> dict[Ref, float]:
    ages: dict[Ref, float] = {}
    for job in bundle.all("Job"):
        if job.status.get("succeeded") and (age := bundle.age(job)) is not None:
            workload = bundle.workload_of(job.ref)
            ages[workload] = min(age, ages.get(workload, age))
    return ages

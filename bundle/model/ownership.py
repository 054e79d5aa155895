"""Guesses the owner of a pod, Job or ReplicaSet from its generated name, for input without owner references."""

import re
from collections.abc import Iterator

from bundle.model.refs import Ref

#: The kind of an owner that is known only by name.
SOME_WORKLOAD = "Workload"

# Kubernetes draws generated suffixes from these characters, so that they never spell a word.
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
_CRON_JOB = r"(.+)-(?:[23]\d{7}|1\d{9})"  # The suffix is the scheduled time in minutes (seconds in old versions).
_REPLICA_SET = rf"(.+)-(?:{_RANDOM}{{6,10}}|\d{{8,10}})"
_NAME_PATTERNS = {
    "Pod": (
        (re.compile(rf"{_CRON_JOB}-[a-z0-9]{{5}}"), ("CronJob", "Deployment")),
        (re.compile(rf"{_REPLICA_SET}-[a-z0-9]{{5}}"), ("Deployment",)),
        (re.compile(rf"(.+)-{_RANDOM}{{5}}"), (SOME_WORKLOAD, "DaemonSet", "Job", "ReplicationController")),
        (re.compile(r"(.+)-\d{1,3}"), ("", "StatefulSet")),
    ),
    "Job": ((re.compile(_CRON_JOB), ("CronJob",)),),
    "ReplicaSet": ((re.compile(_REPLICA_SET), ("Deployment",)),),
}


def possible_owners(ref: Ref) -> Iterator[tuple[Ref, bool]]:
    """Each owner that could have generated this name, and whether the name is enough to assume that owner."""
    for pattern, kinds in _NAME_PATTERNS.get(ref.kind, ()):
        if found := pattern.fullmatch(ref.name):
            for position, kind in enumerate(kinds):
                if kind:
                    yield Ref.to(kind, found[1], ref.namespace), position == 0

"""One scan: finds the cases without a current result, runs them, and returns all rows in the order of their names."""

import hashlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing

from analyzers.batch.job import Job, Row, failed
from analyzers.batch.store import Store
from analyzers.replay.cases import Case
from bundle.errors import KubecaseError

Runner = Callable[[Job, Sequence[Case]], Generator[Row, None, None]]


class Scan:
    def __init__(self, job: Job, store: Store) -> None:
        self._job, self._store = job, store
        self.cases = [case for case in job.archive.cases() if case.inputs]
        self._stamps: dict[str, bytes] = {}
        #: The cases that have no stored result for the present files, rules, limits and release.
        self.pending = [case for case in self.cases if self._is_pending(case)]

    def run(self, runner: Runner, advance: Callable[[], object]) -> None:
        if not self.pending:
            return
        with closing(runner(self._job, self.pending)) as rows:
            for row in rows:
                self._store.put(row, self._stamps[row["bundle"]])
                advance()

    def rows(self) -> Iterator[Row]:
        return (self._store.get(case.name) for case in self.cases)

    def _is_pending(self, case: Case) -> bool:
        job = self._job
        try:
            made_from = job.edition, job.limits, job.archive.location, job.archive.version(case)
        except (KubecaseError, OSError) as error:
            self._store.put(failed(case, str(error)), b"")
            return False
        stamp = hashlib.sha256(ascii(made_from).encode()).digest()[:16]
        if self._store.holds(case.name, stamp):
            return False
        self._stamps[case.name] = stamp
        return True

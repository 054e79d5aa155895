"""Runs a job on local processes. Each process has one bundle at a time, so a crash is traced to its bundle.

The standard library's pools cannot do that: one dead process breaks every task in them.
"""

import multiprocessing
import signal
import sys
from collections.abc import Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from analyzers.batch.job import Job, Row, failed
from analyzers.replay.cases import Case
from bundle.errors import KubecaseError

_SECONDS_TO_UNWIND = 3


def run_locally(job: Job, cases: Iterable[Case], count: int) -> Generator[Row, None, None]:
    """One row for each case, as they finish."""
    waiting = iter(cases)
    workers: list[_Worker] = []
    try:
        while len(workers) < count and (case := next(waiting, None)):
            workers.append(_Worker(job, case))
        while workers:
            ready = wait([worker.pipe for worker in workers])
            for worker in [worker for worker in workers if worker.pipe in ready]:
                yield worker.result()
                if case := next(waiting, None):
                    worker.give(case)
                else:
                    workers.remove(worker)
                    worker.stop()
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    def __init__(self, job: Job, case: Case) -> None:
        self._job = job
        self._start()
        self.give(case)

    def _start(self) -> None:
        # A fork would inherit the open store of results, and any thread's locks.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._job, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def give(self, case: Case) -> None:
        if not self._process.is_alive():
            self.pipe.close()
            self._start()
        self._case = case
        # If the process has just died, `result` reports that.
        with suppress(ConnectionError):
            self.pipe.send(case)

    def result(self) -> Row:
        try:
            answer: Row | KubecaseError = self.pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            code = self._process.exitcode or 0
            ending = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"
            return failed(self._case, f"The worker died ({ending}). Run 'kubecase analyze' on this bundle to see why.")
        if isinstance(answer, KubecaseError):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.terminate()
        self._process.join(_SECONDS_TO_UNWIND)
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _unwind_once(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _serve(job: Job, pipe: Connection) -> None:
    # Only the parent handles Ctrl-C and SIGHUP. Its SIGTERM raises an exception here, so that downloads are removed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _unwind_once)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            case = pipe.recv()
            try:
                pipe.send(job.run(case))
            except KubecaseError as error:
                pipe.send(error)

"""Scans every page of every log once. Several processes share the work if the logs are large."""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from analyzers.catalog.patterns import PatternSet
from analyzers.read.counter import LineCounter
from analyzers.read.labels import Labeller
from analyzers.read.pages import SMALL, Page, page_ranges
from analyzers.read.tallies import UNKNOWN_ERROR, LogScan
from bundle.model import Log

__all__ = ["UNKNOWN_ERROR", "scan_logs"]

_PARALLEL_FROM = 24 << 20
_BATCH = 16 << 20

#: By the index of a log, some of its pages. A page is a range of blocks.
_Batch = dict[int, list[range]]


class _Job(NamedTuple):
    logs: Sequence[Log]
    patterns: PatternSet
    now: float | None
    program: Callable[[Log], str]
    chosen: Callable[[Log], bool]

    def scan(self, batch: _Batch) -> list[LogScan]:
        return [self._scan_pages(self.logs[log], pages) for log, pages in batch.items()]

    def _scan_pages(self, log: Log, pages: list[range]) -> LogScan:
        closely = len(pages[0]) == len(log.blocks) and log.size <= SMALL and self.chosen(log)
        counter = LineCounter(Labeller(self.patterns, log.source, self.program(log)), closely=closely)
        for blocks in reversed(pages):
            counter.add(Page(log, blocks, self.now))
        return counter.result()


def scan_logs(
    logs: Sequence[Log],
    patterns: PatternSet,
    advance: Callable[[int], object],
    workers: int | None = None,
    *,
    now: float | None = None,
    program: Callable[[Log], str] = lambda _log: "",
    chosen: Callable[[Log], bool] = lambda _log: False,
) -> Generator[LogScan, None, None]:
    """Yields each log's result as soon as it is complete. The results do not depend on the number of workers.

    `advance` is called with each number of bytes that is done. A small log that a person has `chosen` is read closely.
    """
    job = _Job(logs, patterns, now, cache(program), chosen)
    batches = list(_batches(logs))
    done, whole = 0, LogScan()
    with _scanning(job, batches, workers or _cores()) as results:
        for batch, scanned in zip(batches, results, strict=True):
            for (log, pages), scan in zip(batch.items(), scanned, strict=True):
                while done < log:
                    yield whole
                    done, whole = done + 1, LogScan()
                whole.extend(scan)
                advance(sum(logs[log].blocks[block].size for blocks in pages for block in blocks))
    for _ in logs[done:]:
        yield whole
        whole = LogScan()


@contextmanager
def _scanning(job: _Job, batches: list[_Batch], workers: int) -> Iterator[Iterator[list[LogScan]]]:
    """The result of each batch, in order."""
    global _inherited
    workers = min(workers, len(batches))
    # Workers inherit the open bundle and the compiled patterns through a fork. A fork is safe only on Linux, and only
    # while no other thread may hold a lock.
    if workers < 2 or sum(log.size for log in job.logs) < _PARALLEL_FROM or not _can_fork():
        yield map(job.scan, batches)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    _inherited, pool = job, ProcessPoolExecutor(workers, multiprocessing.get_context("fork"))
    try:
        yield pool.map(_scan_inherited, batches)
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited = None


_inherited: _Job | None = None


def _scan_inherited(batch: _Batch) -> list[LogScan]:
    assert _inherited is not None
    return _inherited.scan(batch)


def _cores() -> int:
    if sys.platform != "linux":
        return 1
    return min(len(os.sched_getaffinity(0)), 8)


def _can_fork() -> bool:
    import multiprocessing

    alone = all(thread.daemon or thread is threading.current_thread() for thread in threading.enumerate())
    return sys.platform == "linux" and alone and multiprocessing.parent_process() is None


def _batches(logs: Sequence[Log]) -> Iterator[_Batch]:
    batch: _Batch = {}
    size = 0
    for index, log in enumerate(logs):
        for blocks in page_ranges(log):
            batch.setdefault(index, []).append(blocks)
            size += sum(log.blocks[block].size for block in blocks)
            if size >= _BATCH:
                yield batch
                batch, size = {}, 0
    if batch:
        yield batch

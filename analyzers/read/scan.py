"""The one pass over the logs: every page of every log, in parallel when there is much."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from analyzers.catalog.patterns import PatternSet
from analyzers.read.labels import Labeller
from analyzers.read.page_scan import PageScan
from analyzers.read.pages import SMALL, Page, page_ranges
from analyzers.read.tallies import UNKNOWN_ERROR, LogScan
from bundle.model import Log

__all__ = ["UNKNOWN_ERROR", "scan_logs"]

_PARALLEL_FROM = 24 << 20
_BATCH = 8 << 20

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
        labeller = Labeller(self.patterns, log.source, self.program(log))
        closely = len(pages[0]) == len(log.blocks) and log.size <= SMALL and self.chosen(log)
        scan, *later = (
            PageScan(Page(log, blocks, self.now), labeller, closely=closely, last=blocks.stop == len(log.blocks)).scan
            for blocks in pages
        )
        for other in later:
            scan.extend(other)
        return scan


def scan_logs(
    logs: Sequence[Log],
    patterns: PatternSet,
    advance: Callable[[int], object],
    workers: int | None = None,
    *,
    now: float | None = None,
    program: Callable[[Log], str] = lambda _log: "",
    chosen: Callable[[Log], bool] = lambda _log: False,
) -> list[LogScan]:
    """One result for each log, the same whatever the number of workers.

    `advance` is told the bytes done. A log that a person has `chosen` is read more closely, if it is small.
    """
    global _inherited
    job = _Job(logs, patterns, now, cache(program), chosen)
    scans = [LogScan() for _ in logs]
    batches = list(_batches(logs))
    workers = min(workers or _cores(), len(batches))

    def gather(results: Iterator[list[LogScan]]) -> None:
        for batch, scanned in zip(batches, results, strict=True):
            for (log, pages), scan in zip(batch.items(), scanned, strict=True):
                scans[log].extend(scan)
                advance(sum(logs[log].blocks[block].size for blocks in pages for block in blocks))

    # Workers inherit the open bundle and the compiled patterns, which takes a fork. That is only safe on Linux,
    # and while no other thread may hold a lock.
    if workers > 1 and sum(log.size for log in logs) >= _PARALLEL_FROM and _can_fork():
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        _inherited = job
        with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
            gather(pool.map(_scan_inherited, batches))
        _inherited = None
    else:
        gather(map(job.scan, batches))
    return scans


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

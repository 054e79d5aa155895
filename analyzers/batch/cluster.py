"""Runs a job on a Dask cluster."""

from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import Any

from analyzers.batch.archives import needs_extra
from analyzers.batch.job import Job, Row, failed
from analyzers.replay.cases import Case
from bundle.errors import KubecaseError

_QUEUED_FOR_A_THREAD = 4
_FEWEST_QUEUED = 16


def run_on_cluster(job: Job, cases: Iterable[Case], address: str) -> Generator[Row, None, None]:
    """One row for each case, as they finish. Dask gives a dead worker's bundles to another."""
    with _connect(address) as client:
        suspects = []
        window = max(_QUEUED_FOR_A_THREAD * sum(client.nthreads().values()), _FEWEST_QUEUED)
        for case, row in _results(client, job, iter(cases), window):
            if row:
                yield row
            else:
                suspects.append(case)
        # When a worker dies, Dask fails all of that worker's tasks. So each of those bundles is retried alone.
        for case, row in _results(client, job, iter(suspects), 1):
            yield row or failed(case, "Workers died on this bundle. Run 'kubecase analyze' on it to see why.")


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise needs_extra("--scheduler") from None
    dask: Any = distributed
    try:
        return dask.Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise KubecaseError(f"No Dask scheduler answers at {address}: {error}. Check the address.") from None


def _results(client: Any, job: Job, cases: Iterator[Case], window: int) -> Iterator[tuple[Case, Row | None]]:
    """Runs `window` cases at a time, so that memory use stays constant. A row is None if its workers died."""
    import distributed

    dask: Any = distributed
    running: dict[Any, Case] = {}
    finished = dask.as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for case in islice(cases, count):
            future = client.submit(job.run, case, pure=False)
            running[future] = case
            finished.add(future)

    submit(window)
    for future in finished:
        try:
            row = future.result()
        except dask.KilledWorker:
            row = None
        except KubecaseError:
            raise
        except Exception as error:
            raise KubecaseError(
                f"The Dask cluster failed: {type(error).__name__}: {error}. "
                "Check that the cluster runs and that its workers have kubecase. The same command resumes the scan."
            ) from None
        yield running.pop(future), row
        submit(1)

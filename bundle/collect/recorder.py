"""Passes what the workers read to the bundle, and records their failures as gaps."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bundle.archive.writer import BundleWriter
from bundle.collect.deadline import Deadline, Stopped
from bundle.collect.failure import Failure
from bundle.collect.options import Options
from bundle.collect.progress import Progress
from bundle.errors import KubecaseError
from bundle.model import Fact, Gap, Listing, LogSource
from bundle.model.kinds import Resource
from bundle.terminal import human_size


@dataclass
class Attempt:
    failure: Failure | None = None


class Recorder:
    def __init__(self, writer: BundleWriter, options: Options, deadline: Deadline, progress: Progress) -> None:
        self._writer = writer
        self._max_size = options.max_size
        self.max_log_size = options.max_log_size
        self.deadline = deadline
        self.progress = progress
        self.gaps: list[Gap] = []
        self.has_content = False
        self.write_error: Exception | None = None

    @contextlib.contextmanager
    def attempt(self, source: str) -> Iterator[Attempt]:
        """Records any error inside the `with` block as a gap, and lets the collection continue."""
        attempt = Attempt()
        try:
            yield attempt
        except Stopped:
            pass
        except Failure as failure:
            attempt.failure = failure
        except Exception as error:
            attempt.failure = Failure("collector-error", f"{type(error).__name__}: {error}", "Report this as a bug.")
        if attempt.failure:
            with contextlib.suppress(Stopped):
                self.gap(source, attempt.failure)

    def gap(self, source: str, failure: Failure) -> None:
        gap = Gap(source, failure.code, failure.message, failure.remedy)
        with self._writing():
            self._writer.add_gap(gap)
        self.gaps.append(gap)

    def objects(self, resource: Resource, items: list[bytes]) -> None:
        with self._writing():
            self._writer.add_objects(resource.group, resource.kind, items, resource.api_version)
        self.has_content |= bool(items)

    def listed(self, resource: Resource, namespace: str | None) -> None:
        with self._writing():
            self._writer.add_listing(Listing(resource.group, resource.kind, namespace))

    def api_document(self, url_path: str, body: bytes) -> None:
        with self._writing():
            self._writer.add_api_document(url_path, body)
        # Health output alone is worth a bundle, even if the server cannot list objects.
        self.has_content |= url_path.endswith("z")

    def log(self, source: LogSource, chunks: Iterable[bytes]) -> str:
        """Returns the log's path in the bundle."""
        with self._writing():
            path = self._writer.add_log(source, chunks, self.max_log_size)
        self.has_content = True
        return path

    def facts(self, facts: Iterable[Fact]) -> None:
        with self._writing():
            for fact in facts:
                self._writer.add_fact(fact)

    def register_hosts(self, names: Iterable[str]) -> None:
        """Registers host names. Call this before recording anything that mentions these hosts."""
        self._writer.add_hosts(names)

    @property
    def room(self) -> int:
        """The compressed bytes left before the bundle reaches its size limit."""
        return self._max_size - self._writer.size

    def trim_to_limit(self, source: str, end_of_file: bytes) -> bytes:
        """Given a file's last `max_log_size` + 1 bytes, drops the cut first line, which could hold half a secret."""
        if len(end_of_file) <= self.max_log_size:
            return end_of_file
        self.gap(source, self.truncated())
        return end_of_file.partition(b"\n")[2]

    def truncated(self) -> Failure:
        message = f"Only the newest {human_size(self.max_log_size)} were kept."
        return Failure("log-truncated", message, "Raise --max-log-size, or shorten --since.")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        self.deadline.check()
        try:
            yield
        except (OSError, KubecaseError) as error:
            if not self.deadline.cause:
                self.write_error = error
                self.deadline.stop("a write error")
            raise Stopped from error

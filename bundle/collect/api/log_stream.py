"""One container's log as blocks of whole lines, resumed when the connection breaks."""

import itertools
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from bundle.collect.api.client import ApiError, ApiUnreachable, Client, Query
from bundle.collect.api.pod_and_node_fields import ContainerLog
from bundle.collect.failure import Failure
from bundle.collect.timestamps import from_runtime_log, in_utc, with_nanoseconds

KUBELET_SECONDS = 15
_MAX_RESUMES = 2
_SAMPLE_BYTES = 256 << 10


def log_path(log: ContainerLog) -> str:
    return f"/api/v1/namespaces/{quote(log.namespace, safe='')}/pods/{quote(log.pod, safe='')}/log"


class LogFiles:
    """Reads long logs directly from their files on the node, if the role allows nodes/proxy.

    Through pods/log, the kubelet sends each line separately. That costs the kubelet and the API server many times more
    CPU.
    """

    def __init__(self, client: Client, max_bytes: int) -> None:
        self._client = client
        self._end_only = {"Range": f"bytes=-{2 * max_bytes}", "Accept-Encoding": "identity"}
        self.allowed = True

    def read(self, log: ContainerLog, since: str, first_line: bytes) -> Iterator[bytes] | None:
        """Returns the file if it starts with the same line as pods/log, which proves that it is the same log."""
        path = f"/api/v1/nodes/{quote(log.node, safe='')}/proxy/logs/pods/{quote(log.file)}"
        try:
            body = self._client.stream(path, None, KUBELET_SECONDS, self._end_only)
            blocks = filter(None, from_runtime_log(whole_lines(body), since))
            first = next(blocks, b"")
        except Failure as failure:
            if isinstance(failure, ApiError) and failure.status in (401, 403):
                self.allowed = False
            return None
        if with_nanoseconds(first[: first.find(b"\n") + 1]) != first_line:
            return None
        return itertools.chain([first], blocks)


class LogStream:
    def __init__(self, client: Client, files: LogFiles, log: ContainerLog, query: Query) -> None:
        self._client = client
        self._files = files
        self._log = log
        self._query = query
        self._last_line = b""
        self.cut: Failure | None = None
        """Why the log ended early, once it has been read."""

    def __iter__(self) -> Iterator[bytes]:
        blocks = self._from_the_start()
        for _ in range(_MAX_RESUMES + 1):
            try:
                for block in blocks:
                    self._last_line = block[block.rfind(b"\n", 0, -1) + 1 :]
                    yield block
                self.cut = None
                return
            except Failure as failure:
                self.cut = failure
                if not isinstance(failure, ApiUnreachable) or failure.timed_out:
                    return
                blocks = self._resume()

    def _request(self, **changes: str | int) -> Iterator[bytes]:
        body = self._client.stream(log_path(self._log), {**self._query, **changes}, KUBELET_SECONDS)
        return map(in_utc, whole_lines(body))

    def _from_the_start(self) -> Iterator[bytes]:
        blocks = None
        if self._files.allowed:
            sample = b"".join(self._request(limitBytes=_SAMPLE_BYTES))
            if len(sample) < _SAMPLE_BYTES // 2:  # limitBytes need not be exact
                blocks = iter([sample])
            else:
                since = str(self._query.get("sinceTime", ""))
                blocks = self._files.read(self._log, since, sample[: sample.find(b"\n") + 1])
        yield from filter(None, blocks or self._request())

    def _resume(self) -> Iterator[bytes]:
        """Requests the log again from the last received line's second, and drops everything up to that line."""
        if not self._last_line:
            yield from self._request()
            return
        seen = with_nanoseconds(self._last_line)
        blocks = self._request(sinceTime=seen[:19].decode(errors="replace") + "Z")
        rest = next((block.partition(seen)[2] for block in blocks if seen in block), None)
        if rest is None:
            raise Failure("log-cut", "The log was rotated before it could be resumed.", "")
        yield from filter(None, itertools.chain([rest], blocks))


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A line cut by a broken connection is dropped, because the redactor cannot recognise half a secret."""
    held: list[bytes] = []
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if end:
            yield b"".join((*held, chunk[:end]))
            held = []
        held.append(chunk[end:])
    if any(held):
        yield b"".join((*held, b"\n"))

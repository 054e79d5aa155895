"""The result of a collection, with shortcuts for tests."""

import gzip
import json
import tarfile
from functools import cached_property

from bundle.ingest import open_inputs


class Collected:
    def __init__(self, path, exit_code, said):
        self.path, self.exit_code, self.said = path, exit_code, said

    @cached_property
    def bundle(self):
        assert self.path.exists(), self.said
        return open_inputs([self.path])

    @cached_property
    def manifest(self):
        with tarfile.open(self.path) as archive:
            return json.load(archive.extractfile(archive.next()))

    @cached_property
    def unpacked(self):
        return gzip.decompress(self.path.read_bytes())

    def gaps(self, code):
        return {gap.source: gap for gap in self.bundle.gaps if gap.code == code}

    @property
    def codes(self):
        """The gap codes, except the expected ones: for --no-api, and for the kernel log, which no lab node may read."""
        return {gap.code for gap in self.bundle.gaps} - {"kernel-log-unreadable", "api-skipped"}

    def names(self, kind):
        return [item.name for item in self.bundle.all(kind)]

    def logs(self, **source):
        every = (*self.bundle.logs, *self.bundle.files)
        return [log for log in every if all(getattr(log.source, key) == value for key, value in source.items())]

    def lines(self, **source):
        return [text for log in self.logs(**source) for _, text in log.lines()]

    def text(self, **source):
        return "\n".join(self.lines(**source))

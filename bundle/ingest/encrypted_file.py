"""The only kind of temporary file that reading an input makes."""

import errno
import os
import sys
import tempfile
import threading
import weakref
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from bundle.archive.encryption import aes_ctr
from bundle.errors import KubecaseError

_AES_BLOCK = 16
_WRITES_AHEAD = 16


class EncryptedFile:
    """An unnamed temporary file with mode 0600. Its key exists only in memory.

    An encrypted input must never be on the disk in plain form. The data of every input is encrypted, so that no caller
    needs to know where its data came from. Data can only be appended, because AES-CTR must not use a counter twice.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self._key = os.urandom(32)
        self._size = self._position = 0
        self._lock = threading.Lock()
        self._writer: ThreadPoolExecutor | None = None
        self._writes: deque[Future[None]] = deque()

    def append(self, data: bytes) -> int:
        """Returns the data's offset. Call `flush` before reading.

        Encrypting and writing take as long as decompressing, so a separate thread does both.
        """
        offset = self._size
        self._size += len(data)
        self._writer = self._writer or ThreadPoolExecutor(1)
        if len(self._writes) >= _WRITES_AHEAD:
            self._writes.popleft().result()
        self._writes.append(self._writer.submit(self._write, data, offset))
        return offset

    def flush(self) -> None:
        """Finishes the writes and ends the thread. After this call it is safe to fork."""
        if self._writer:
            self._writer.shutdown()
            self._writer = None
        while self._writes:
            self._writes.popleft().result()

    def _write(self, data: bytes, offset: int) -> None:
        encrypted = self._apply_key(data, offset)
        try:
            with self._lock:
                self._file.seek(offset)
                self._file.write(encrypted)
                self._file.flush()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise KubecaseError(
                f"{tempfile.gettempdir()} has too little space to unpack the input. "
                "Free some space, or set TMPDIR to a larger disk."
            ) from error

    def read_at(self, offset: int, size: int) -> bytes:
        """Works from any thread and in a forked process."""
        # Forked processes share the file's position. Windows has neither fork nor pread.
        if sys.platform != "win32":
            return self._apply_key(os.pread(self._file.fileno(), size, offset), offset)
        with self._lock:
            self._file.seek(offset)
            return self._apply_key(self._file.read(size), offset)

    def _apply_key(self, data: bytes, offset: int) -> bytes:
        """Encrypts or decrypts the data that starts at `offset`."""
        counter, skipped = divmod(offset, _AES_BLOCK)
        return aes_ctr(data, self._key, counter.to_bytes(_AES_BLOCK), skipped)

    # `zipfile` needs the next three methods.

    def read(self, size: int = -1) -> bytes:
        rest = self._size - self._position
        data = self.read_at(self._position, rest if size < 0 else min(size, rest)) if rest > 0 else b""
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

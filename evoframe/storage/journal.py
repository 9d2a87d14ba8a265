"""A journal is a file that grows by whole records, so that adding one takes no longer as it grows."""

import io
import os
import struct
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from evoframe.storage.files import atomic_write, report_write_errors

MAGIC = b"evoframe"
_HEADER = struct.Struct("<8s16sQ")  # The magic, a random mark of this file, and where its last whole record ends.
_LENGTH = struct.Struct("<Q")


class Conflict(Exception):
    """Someone else has written the file since this journal last read or wrote it."""


class Journal:
    """A record counts once the header covers it. What a crash leaves beyond that is ignored, and overwritten."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._mark = b""
        self._header = b""  # As this journal last saw it.

    def read(self) -> Iterator[BinaryIO]:
        """Yield each record. A file that is no journal counts as one record."""
        with self.path.open("rb") as file:
            self._header = file.read(_HEADER.size)
            if not self._header.startswith(MAGIC):
                yield file
                return
            _, _, end = _HEADER.unpack(self._header)
            if end > os.fstat(file.fileno()).st_size:
                raise ValueError("it is cut short")
            while file.tell() < end:
                (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
                if file.tell() + length > end:
                    raise ValueError("a record runs past the end")
                yield io.BytesIO(file.read(length))

    def restart(self, record: bytes | memoryview) -> None:
        """Replace the file by one that holds only this record."""
        mark, size = uuid.uuid4().bytes, _HEADER.size + _LENGTH.size + len(record)
        with self._claim(), atomic_write(self.path) as file:
            file.write(_HEADER.pack(MAGIC, mark, size))
            _write_record(file, record)
        self._mark, self.size, self._header = mark, size, _HEADER.pack(MAGIC, mark, size)

    def append(self, record: bytes | memoryview) -> None:
        """Add a record to the file that `restart` made."""
        with self._claim(), self.path.open("r+b") as file:
            file.seek(self.size)
            _write_record(file, record)
            size = file.tell()
            _sync(file)
            file.seek(0)
            file.write(header := _HEADER.pack(MAGIC, self._mark, size))
            file.flush()
            self.size, self._header = size, header
            _sync(file)

    @contextmanager
    def _claim(self) -> Iterator[None]:
        """Hold off other writers, and raise `Conflict` if one has been there."""
        if not self.path.exists():
            yield
            return
        with report_write_errors(self.path), _lock(self.path):
            with self.path.open("rb") as file:  # The last writer may have replaced the file that was locked.
                if file.read(_HEADER.size) != self._header:
                    raise Conflict
            yield


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """Lock a file where that is possible. Windows could not replace a file that is held open."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with path.open("r+b") as file:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _write_record(file: BinaryIO, record: bytes | memoryview) -> None:
    file.write(_LENGTH.pack(len(record)))
    file.write(record)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())

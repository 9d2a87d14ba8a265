"""A file that grows by whole records, so that adding one takes no longer as it grows."""

import os
import struct
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from evoframe.storage.files import atomic_write, writing

_MAGIC = b"evoframe"
_HEADER = struct.Struct("<8s16sQ")  # The magic, a random mark of this file, and where its last whole record ends.
_LENGTH = struct.Struct("<Q")


class Journal:
    """A record counts once the header covers it. What a crash leaves beyond that is ignored, and overwritten."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._mark = b""

    def restart(self, record: bytes | memoryview) -> None:
        """Replace the file by one that holds only this record."""
        mark = uuid.uuid4().bytes
        size = _HEADER.size + _LENGTH.size + len(record)
        with atomic_write(self.path) as file:
            file.write(_HEADER.pack(_MAGIC, mark, size))
            _write_record(file, record)
        self._mark = mark
        self.size = size

    def append(self, record: bytes | memoryview) -> bool:
        """False means that nothing was written, because the file is no longer as this journal left it."""
        if not self.path.exists():
            return False
        with writing(self.path), self.path.open("r+b") as file:
            if file.read(_HEADER.size) != _HEADER.pack(_MAGIC, self._mark, self.size):
                return False
            file.seek(self.size)
            _write_record(file, record)
            size = file.tell()
            _sync(file)
            file.seek(0)
            file.write(_HEADER.pack(_MAGIC, self._mark, size))
            _sync(file)
        self.size = size
        return True


def is_journal(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(len(_MAGIC)) == _MAGIC


def records(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    _, _, end = _HEADER.unpack(file.read(_HEADER.size))
    if end > os.fstat(file.fileno()).st_size:
        raise ValueError("it is cut short")
    while file.tell() < end:
        (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
        if file.tell() + length > end:
            raise ValueError("a record runs past the end")
        yield file.read(length)


def _write_record(file: BinaryIO, record: bytes | memoryview) -> None:
    file.write(_LENGTH.pack(len(record)))
    file.write(record)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())

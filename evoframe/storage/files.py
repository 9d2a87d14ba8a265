"""Writes a file whole or not at all."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from evoframe.errors import EvoframeError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a draft, which takes the place of `path` once it is complete and on disk."""
    destination = path.resolve()
    draft = destination.with_name(f".{destination.name}.{uuid.uuid4().hex}.tmp")
    try:
        with report_write_errors(path):
            destination.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(destination)
    finally:
        with suppress(OSError):
            draft.unlink()


def check_writable(path: Path) -> None:
    """Fail now, and not after the work is done, if a file could not be written beside this one."""
    with report_write_errors(path), tempfile.TemporaryFile(dir=path.resolve().parent) as file:
        file.write(b"?")
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Turn the error of a full disk, or the like, into one that names the file."""
    try:
        yield
    except OSError as error:
        raise EvoframeError(f"Cannot write {path}: {error.strerror or error}.") from error

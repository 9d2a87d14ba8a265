"""Writing a file whole or not at all."""

import os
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
        with writing(path):
            destination.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(destination)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Words the error of a full disk or the like."""
    try:
        yield
    except OSError as error:
        raise EvoframeError(f"Cannot write {path}: {error.strerror or error}.") from error

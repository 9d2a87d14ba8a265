"""Checkpoints and models are kept in archives: NumPy .npz files, with a JSON manifest that places each array."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, NewerFormatError, PartError
from evoframe.storage.files import atomic_write

Built = TypeVar("Built")
Contents = dict[str, Any]
Upgrade = Callable[[Contents, int], Contents]
"""Takes the contents of an older version, and that version, and returns today's contents."""


def write_archive(path: Path, kind: str, version: int, contents: Contents) -> None:
    with atomic_write(path) as file:
        dump(file, kind, version, contents)


def read_archive(
    path: Path, kind: str, version: int, build: Callable[[Contents], Built], upgrade: Upgrade | None = None
) -> Built:
    if not path.is_file():
        raise EvoframeError(f"There is no file {path}.")
    with blame_the_file(path, kind), path.open("rb") as file:
        return build(load(file, kind, version, upgrade))


def dump(file: BinaryIO, kind: str, version: int, contents: Contents, **checked: Any) -> None:
    """Write an archive. `checked` is more contents, known to be JSON values and arrays, which saves a walk."""
    arrays: dict[str, Any] = {}
    packed = {key: _pack(value, arrays, key) for key, value in contents.items()}
    manifest = {"format": kind, "version": version, "contents": packed | checked}
    text = json.dumps(manifest, default=partial(_pack, arrays=arrays, place="the file"))
    np.savez(file, manifest=np.frombuffer(text.encode(), np.uint8), **arrays)


def load(file: BinaryIO, kind: str, version: int, upgrade: Upgrade | None = None) -> Contents:
    """Read an archive. Call it within `blame_the_file`."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        # Each array is read once and placed once, so a small file cannot unpack to a huge one.
        members: list[zipfile.ZipInfo] = archive.zip.infolist()  # type: ignore[union-attr]
        if sum(member.file_size for member in members) > size:
            raise ValueError("it is compressed, or claims more than it holds")
        if archive.zip.testzip():  # type: ignore[union-attr]  # NumPy may stop reading before the checksum.
            raise ValueError("a checksum is wrong")
        arrays = dict(archive)
    manifest = json.loads(arrays.pop("manifest").tobytes(), object_hook=lambda item: _unpack(item, arrays))
    if manifest["format"] != kind:
        raise ValueError(f"it is an {manifest['format']}")
    if manifest["version"] > version:
        raise NewerFormatError(f"has format version {manifest['version']}")
    contents: Contents = manifest["contents"]
    if upgrade and manifest["version"] < version:
        return upgrade(contents, manifest["version"])
    return contents


@contextmanager
def blame_the_file(path: Path, kind: str) -> Iterator[None]:
    """Report any error as the file's damage. Use it around code that only the file's contents can make fail."""
    try:
        yield
    except NewerFormatError as error:
        raise EvoframeError(f"{path} {error}. Upgrade evoframe to open it.") from None
    except Exception as error:
        raise EvoframeError(f"{path} is damaged, or is not an {kind} ({error}). It was left as it is.") from error


def is_plain(value: object) -> bool:
    """Say whether an archive can hold this value."""
    try:
        _pack(value, {}, "")
    except EvoframeError:
        return False
    return True


def _pack(value: Any, arrays: dict[str, NDArray[Any]], place: str) -> Any:
    """Return the value as JSON, with its arrays moved to `arrays`. Whatever would not come back the same is refused."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        name = f"array{len(arrays)}"
        arrays[name] = np.asarray(value)
        return {"$array" if isinstance(value, np.ndarray) else "$scalar": name}
    if isinstance(value, list | tuple):
        items = [_pack(item, arrays, place) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if type(value) is dict and all(isinstance(key, str) and not key.startswith("$") for key in value):
        return {key: _pack(item, arrays, f"{place}[{key!r}]") for key, item in value.items()}
    if value is None or isinstance(value, int | float | str):
        return value
    raise PartError(
        f"A file cannot hold {value!r:.80}, found in {place}. "
        "It may hold arrays, numbers, text, lists, tuples, and dicts with text keys."
    )


def _unpack(item: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Any:
    match item:
        case {"$array": name}:
            return arrays.pop(name)
        case {"$scalar": name}:
            return arrays.pop(name)[()]
        case {"$tuple": items}:
            return tuple(items)
    return item

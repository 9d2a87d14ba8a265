"""From a path to a table's bytes, unpacked, and from those to text."""

import bz2
import gzip
import lzma
import math
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from evoframe.errors import EvoframeError

MAX_BYTES = 1_000_000_000

_STREAMS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK = 2**24


def plain_name(path: Path) -> Path:
    """sales.csv, for sales.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in (*_STREAMS, ".zip") else path


def read_bytes(path: Path) -> tuple[bytes, str]:
    """The table's bytes, and the extension that tells their format."""
    packing = path.suffix.lower()
    suffix = plain_name(path).suffix.lower()
    if suffix in (".tar", ".tgz"):
        raise EvoframeError(f"{path} is a tar archive. Unpack it, and name the table in it.")
    try:
        _check_size(path, path.stat().st_size)
        if packing == ".zip":
            return _read_zip(path)
        if packing not in _STREAMS:
            return path.read_bytes(), suffix
        with _STREAMS[packing](path) as stream:
            return _unpack(path, stream), suffix
    except OSError as error:
        raise EvoframeError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise EvoframeError(f"Cannot unpack {path}: {error}.") from error


def as_text(path: Path, contents: bytes) -> str:
    import charset_normalizer

    readings = charset_normalizer.from_bytes(contents, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    # They come likeliest first, and that is a guess. That the bytes are valid UTF-8 is none.
    best = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if best is None or "\0" in str(best):
        raise EvoframeError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return str(best).lstrip("\ufeff")


def _read_zip(path: Path) -> tuple[bytes, str]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        members = [member for member in members if not PurePosixPath(member.filename).name.startswith(".")]
        if len(members) != 1:
            names = ", ".join(repr(member.filename) for member in members[:5])
            raise EvoframeError(
                f"{path} holds {len(members):,} files, not one ({names}). Unpack it, and name the table."
            )
        _check_size(path, members[0].file_size)
        with archive.open(members[0]) as stream:
            return _unpack(path, stream), PurePosixPath(members[0].filename).suffix.lower()


def _unpack(path: Path, stream: IO[bytes]) -> bytes:
    chunks: list[bytes] = []
    while chunk := stream.read(_CHUNK):
        chunks.append(chunk)
        _check_size(path, sum(map(len, chunks)))
    return b"".join(chunks)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise EvoframeError(f"{path} holds {size / 1e9:.2f} GB or more. The limit is {MAX_BYTES / 1e9:g} GB, unpacked.")

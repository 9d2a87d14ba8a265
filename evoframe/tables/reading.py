"""Reads a user's file, compressed or not and in any supported format, into a data frame."""

import bz2
import gzip
import io
import lzma
import math
import zipfile
import zlib
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pandas as pd

from evoframe.errors import EvoframeError, check_choice
from evoframe.tables import grids
from evoframe.tables.arff import read_arff
from evoframe.tables.cells import Spelling
from evoframe.tables.layout import Layout, Table, find_table

MAX_BYTES = 1_000_000_000

_STREAMS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK_BYTES = 2**24
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(path: Path, layout: Layout, known: Collection[str] = (), usual: Spelling | None = None) -> Table:
    """Read a file. For predicting, `known` and `usual` are the training table's names and spelling.

    Rows of empty cells are then kept, so that each input row has its prediction.
    """
    if layout.decimal is not None:
        check_choice("decimal mark", layout.decimal, (".", ","))
    if layout.separator is not None and len(layout.separator) != 1:
        raise EvoframeError(f"The separator must be one character, not {layout.separator!r}.")
    usual = usual or Spelling()
    contents, suffix = _read_bytes(path)
    if suffix in (".parquet", ".pq"):
        table = Table(_read_parquet(path, contents), True, Spelling(layout.decimal, layout.day_first))
    elif suffix == ".arff":
        frame, weights = read_arff(_decode(path, contents))
        table = Table(frame, True, Spelling(".", layout.day_first), weights=weights)
    elif suffix in _WORKBOOKS:
        table = find_table(path, grids.read_workbook(path, contents, layout.sheet), layout, known, usual)
    else:
        grid = grids.split_text(_decode(path, contents), layout.separator, known)
        table = find_table(path, grid, layout, known, usual)
    if table.frame.empty:
        raise EvoframeError(f"{path} has no rows of data.")
    return table


def _read_parquet(path: Path, contents: bytes) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(io.BytesIO(contents))
        return frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    except ImportError as error:
        raise EvoframeError(
            "Reading Parquet needs the parquet extra: pip install '.[parquet]' in evoframe's folder."
        ) from error
    except (ValueError, OSError) as error:
        raise EvoframeError(f"{path} is not a readable Parquet file: {error}") from error


def unpacked_name(path: Path) -> Path:
    """Return sales.csv for sales.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in (*_STREAMS, ".zip") else path


def _read_bytes(path: Path) -> tuple[bytes, str]:
    """Return the table's unpacked bytes, and the extension that tells their format."""
    packing = path.suffix.lower()
    suffix = unpacked_name(path).suffix.lower()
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


def _decode(path: Path, contents: bytes) -> str:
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
    while chunk := stream.read(_CHUNK_BYTES):
        chunks.append(chunk)
        _check_size(path, sum(map(len, chunks)))
    return b"".join(chunks)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise EvoframeError(f"{path} holds {size / 1e9:.2f} GB or more. The limit is {MAX_BYTES / 1e9:g} GB, unpacked.")

"""From a user's file to a data frame."""

import io
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, check_choice
from evoframe.tables import files, grids, shaping
from evoframe.tables.arff import read_arff
from evoframe.tables.cells import Spelling

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Layout:
    """Overrides for what reading would guess."""

    header: bool | None = None
    skip_lines: int | None = None
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None


@dataclass
class Table:
    frame: pd.DataFrame
    """Text, unless the format has types. Without a header, the columns are "1", "2" and so on."""
    header: bool
    spelling: Spelling
    notes: list[str] = field(default_factory=list)
    weights: NDArray[np.float64] | None = None


def read_table(path: Path, layout: Layout, known: Collection[str] = (), usual: Spelling | None = None) -> Table:
    """For predicting, `known` and `usual` are the training table's names and spelling.

    Then rows of empty cells are kept, so that each input row has its prediction.
    """
    if layout.decimal is not None:
        check_choice("decimal mark", layout.decimal, (".", ","))
    if layout.separator is not None and len(layout.separator) != 1:
        raise EvoframeError(f"The separator must be one character, not {layout.separator!r}.")
    usual = usual or Spelling()
    contents, suffix = files.read_bytes(path)
    if suffix in (".parquet", ".pq"):
        table = Table(_read_parquet(path, contents), True, Spelling(layout.decimal, layout.day_first))
    elif suffix == ".arff":
        frame, weights = read_arff(files.as_text(path, contents))
        table = Table(frame, True, Spelling(".", layout.day_first), weights=weights)
    elif suffix in _WORKBOOKS:
        table = _shape(path, grids.read_workbook(path, contents, layout.sheet), layout, known, usual)
    else:
        grid = grids.split_text(files.as_text(path, contents), layout.separator, known)
        table = _shape(path, grid, layout, known, usual)
    if table.frame.empty:
        raise EvoframeError(f"{path} has no rows of data.")
    return table


def _shape(path: Path, grid: grids.Grid, layout: Layout, known: Collection[str], usual: Spelling) -> Table:
    if not grid.rows:
        raise EvoframeError(f"{path} is empty.")
    start = shaping.first_row(grid, known) if layout.skip_lines is None else bisect_right(grid.lines, layout.skip_lines)
    notes = [
        f"Skipped line {line} above the table: {' '.join(row).strip()[:60]!r}"
        for row, line in zip(grid.rows[:start], grid.lines, strict=False)
    ]
    rows, lines = grid.rows[start:], grid.lines[start:]
    if not rows:
        raise EvoframeError(f"{path} has no rows after line {layout.skip_lines}.")

    header = shaping.has_header(rows, lines[0], known) if layout.header is None else layout.header
    subheaders = 0
    if header:
        names = shaping.header_names(rows)
        subheaders = shaping.count_subheaders(rows[1:], by_categories=not known or usual.has_subheaders)
        body = shaping.data_rows(grids.Grid(rows[1:], lines[1:]), rows[0], subheaders, notes)
    else:
        names = [""] * shaping.usual_width(rows)
        body = shaping.data_rows(grids.Grid(rows, lines), None, subheaders, notes)
    frame = shaping.as_frame(body, names)
    if known:
        is_at_top = not (header or start)
        above = (layout.skip_lines or 0) if is_at_top else lines[0]
        frame = _with_empty_rows(frame, grid, above)
    frame = _without_empty_columns(frame, header, len(known))
    decimal = layout.decimal or shaping.decimal_mark(frame, grid.separator, usual.decimal)
    return Table(frame, header, Spelling(decimal, layout.day_first, has_subheaders=subheaders > 0), notes)


def _with_empty_rows(frame: pd.DataFrame, grid: grids.Grid, above: int) -> pd.DataFrame:
    """A line of separators is a row. A line with nothing on it is one only within a table of one column."""

    def is_row(line: int, cells: int) -> bool:
        if frame.shape[1] > 1:
            return cells > 1
        return cells > 0 or line < grid.lines[-1]

    empty = [line for line, cells in grid.blanks if line > above and is_row(line, cells)]
    return frame.reindex(sorted([*frame.index, *empty]), fill_value="")


def _without_empty_columns(frame: pd.DataFrame, header: bool, known: int) -> pd.DataFrame:
    """Without a header the positions must hold, so only those at the end go, and none that a model expects."""
    names = list(frame.columns)
    kept = [position for position, name in enumerate(names) if name or frame.iloc[:, position].any()]
    if not header:
        expected = known - 1 if len(names) in (known - 1, known) else 0
        kept = list(range(max(expected, max(kept, default=-1) + 1)))
    return frame.iloc[:, kept].set_axis(shaping.unique_names([names[position] for position in kept]), axis=1)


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

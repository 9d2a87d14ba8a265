"""From a user's file to a data frame."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from evoframe.errors import EvoframeError, check_choice
from evoframe.tables import grids, shaping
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


def read_table(path: Path, layout: Layout, known: Collection[str] = (), usual_decimal: str | None = None) -> Table:
    """For predicting, `known` and `usual_decimal` are the training table's names and decimal mark.

    Then a row of empty cells between others is kept, so that each input row has its prediction.
    """
    if layout.decimal is not None:
        check_choice("decimal mark", layout.decimal, (".", ","))
    if layout.separator is not None and len(layout.separator) != 1:
        raise EvoframeError(f"The separator must be one character, not {layout.separator!r}.")
    try:
        if (size := path.stat().st_size) > grids.MAX_BYTES:
            raise EvoframeError(f"{path} has {size / 1e9:.1f} GB. The limit is {grids.MAX_BYTES / 1e9:.0f} GB.")
        table = _read(path, layout, known, usual_decimal)
    except OSError as error:
        raise EvoframeError(f"Cannot read {path}: {error.strerror or error}.") from error
    if table.frame.empty:
        raise EvoframeError(f"{path} has no rows of data.")
    return table


def _read(path: Path, layout: Layout, known: Collection[str], usual_decimal: str | None) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return Table(_read_parquet(path), True, Spelling(layout.decimal, layout.day_first))
    if suffix == ".arff":
        grid, nominal = grids.split_arff(grids.read_text(path))
        frame = shaping.as_frame(grid, list(nominal)).astype({name: "category" for name in nominal if nominal[name]})
        return Table(frame, True, Spelling(".", layout.day_first))
    grid = (
        grids.read_workbook(path, layout.sheet)
        if suffix in _WORKBOOKS
        else grids.split_text(grids.read_text(path), layout.separator)
    )
    if not grid.rows:
        raise EvoframeError(f"{path} is empty.")

    start = (
        shaping.first_row(grid)
        if layout.skip_lines is None
        else int(np.searchsorted(grid.lines, layout.skip_lines, "right"))
    )
    notes = [
        f"Skipped line {line} above the table: {' '.join(row).strip()[:60]!r}"
        for row, line in zip(grid.rows[:start], grid.lines, strict=False)
    ]
    rows, lines = grid.rows[start:], grid.lines[start:]
    if not rows:
        raise EvoframeError(f"{path} has no rows after line {layout.skip_lines}.")
    header = shaping.has_header(rows, lines[0], known) if layout.header is None else layout.header
    names = shaping.header_names(rows) if header else [""] * shaping.usual_width(rows)
    body = shaping.data_rows(grids.Grid(rows[header:], lines[header:]), rows[0] if header else None, notes)
    frame = shaping.as_frame(body, names)
    if known and len(frame):
        blanks = [line for line in grid.blanks if frame.index[0] < line < frame.index[-1]]
        frame = frame.reindex(sorted([*frame.index, *blanks]), fill_value="")

    used = [position for position, name in enumerate(names) if name or frame.iloc[:, position].any()]
    least = len(known) - 1 if len(names) in (len(known) - 1, len(known)) else 0
    kept = used if header else list(range(max([least, *(position + 1 for position in used)])))  # Positions must hold.
    frame = frame.iloc[:, kept].set_axis(shaping.unique_names([names[position] for position in kept]), axis=1)
    return Table(
        frame,
        header,
        Spelling(layout.decimal or shaping.decimal_mark(frame, grid.separator, usual_decimal), layout.day_first),
        notes,
    )


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path)
        return frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    except ImportError as error:
        raise EvoframeError(
            "Reading Parquet needs the parquet extra: pip install '.[parquet]' in evoframe's folder."
        ) from error
    except ValueError as error:
        raise EvoframeError(f"{path} is not a readable Parquet file: {error}") from error

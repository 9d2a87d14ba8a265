"""From a user's file to a data frame: where the table starts, and whether it has a header."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from evoframe.errors import EvoframeError, check_choice
from evoframe.tables import grids
from evoframe.tables.cells import Spelling, decimal_evidence, is_missing, looks_like_value

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SAMPLE_ROWS = 300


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


def read_table(path: Path, layout: Layout, known: Collection[str] = ()) -> Table:
    """`known` are names that mark a row as the header."""
    if layout.decimal is not None:
        check_choice("decimal mark", layout.decimal, (".", ","))
    if layout.separator is not None and len(layout.separator) != 1:
        raise EvoframeError(f"The separator must be one character, not {layout.separator!r}.")
    try:
        if (size := path.stat().st_size) > grids.MAX_BYTES:
            raise EvoframeError(f"{path} has {size / 1e9:.1f} GB. The limit is {grids.MAX_BYTES / 1e9:.0f} GB.")
        table = _read(path, layout, known)
    except OSError as error:
        raise EvoframeError(f"Cannot read {path}: {error.strerror or error}.") from error
    if table.frame.empty:
        raise EvoframeError(f"{path} has no rows of data.")
    return table


def _read(path: Path, layout: Layout, known: Collection[str]) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return Table(_read_parquet(path), True, Spelling(layout.decimal, layout.day_first))
    if suffix == ".arff":
        grid, nominal = grids.split_arff(grids.read_text(path))
        frame = _as_frame(grid, list(nominal)).astype({name: "category" for name in nominal if nominal[name]})
        return Table(frame, True, Spelling(".", layout.day_first))
    grid = (
        grids.read_workbook(path, layout.sheet)
        if suffix in _WORKBOOKS
        else grids.split_text(grids.read_text(path), layout.separator)
    )
    if not grid.rows:
        raise EvoframeError(f"{path} is empty.")

    start = (
        _first_row(grid) if layout.skip_lines is None else int(np.searchsorted(grid.lines, layout.skip_lines, "right"))
    )
    notes = [
        f"Skipped line {line} above the table: {' '.join(row).strip()[:60]!r}"
        for row, line in zip(grid.rows[:start], grid.lines, strict=False)
    ]
    rows, lines = grid.rows[start:], grid.lines[start:]
    if not rows:
        raise EvoframeError(f"{path} has no rows after line {layout.skip_lines}.")
    header = _has_header(rows, lines[0], known) if layout.header is None else layout.header
    names = _header_names(rows, lines) if header else [""] * _usual_width(rows)
    frame = _as_frame(grids.Grid(rows[header:], lines[header:]), names)

    used = [position for position, name in enumerate(names) if name or frame.iloc[:, position].any()]
    kept = used if header else list(range(max(used, default=-1) + 1))  # Without names, positions must hold.
    frame = frame.iloc[:, kept].set_axis(_unique([names[position] for position in kept]), axis=1)
    decimal = layout.decimal or decimal_evidence(frame.head(_SAMPLE_ROWS).to_numpy().ravel()[:20_000])
    return Table(
        frame, header, Spelling(decimal or {";": ",", ",": None}.get(grid.separator or ""), layout.day_first), notes
    )


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path).rename(columns=str).reset_index(drop=True)
    except ImportError as error:
        raise EvoframeError(
            "Reading Parquet needs the parquet extra: pip install '.[parquet]' in evoframe's folder."
        ) from error
    except ValueError as error:
        raise EvoframeError(f"{path} is not a readable Parquet file: {error}") from error


def _filled_width(row: list[str]) -> int:
    return max(position for position, cell in enumerate(row, 1) if cell)


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, reversed(rows[:_SAMPLE_ROWS]))).most_common(1)[0][0]


def _first_row(grid: grids.Grid) -> int:
    """Skip titles: leading rows that are comments, fill few of the table's cells, or are cut into another number."""
    sample = grid.rows[:_SAMPLE_ROWS]
    width, filled = _usual_width(sample), np.median([sum(map(bool, row)) for row in sample[len(sample) // 2 :]])
    for index, row in enumerate(sample[:-1]):
        count, is_comment = sum(map(bool, row)), row[0].startswith("#") and len(row) != width
        is_sparse = count <= filled / 2 and not all(looks_like_value(cell) for cell in row if cell)
        fits = len(row) == width or (count > 1 and (len(row) == width - 1 or _filled_width(row) == width))
        if fits and not (is_comment or is_sparse):
            return index
    return len(sample) - 1 if len(sample) > 1 else 0


def _has_header(rows: list[list[str]], line: int, known: Collection[str]) -> bool:
    """Each column votes on whether its first cell is like the rest."""
    first, body = rows[0], rows[1 : _SAMPLE_ROWS * 10]
    names = {name.casefold() for name in known if not name.isdigit()}
    if sum(cell.casefold() in names for cell in first) > len(names) / 2:
        return True
    if (
        len(first) > 2
        and len(body) > 2
        and [cell for cell in first if cell] == [str(at) for at in range(sum(map(bool, first)))]
    ):
        return True  # pandas numbers unnamed columns from 0.
    odd: list[str] = []
    alike: list[str] = []
    for position, cell in enumerate(first):
        column = [row[position] for row in body if position < len(row) and not is_missing(row[position])]
        if is_missing(cell) or not column:
            continue
        levels, sample = Counter(column), column[:50]
        if sum(map(looks_like_value, sample)) > len(sample) / 2:
            (alike if looks_like_value(cell) else odd).append(cell)
        elif cell in levels:
            alike.append(cell)
        elif min(levels.values()) > 1 or len(levels) <= len(column) / 4:
            odd.append(cell)
    if odd and len(odd) < len(alike) and first[_filled_width(first) - 1] in odd:
        raise EvoframeError(
            f"Line {line} could be a header ({odd[-1]!r}) or data ({alike[0]!r}). "
            "Say which with --header or --no-header."
        )
    return len(odd) >= len(alike) and bool(odd or not known)


def _header_names(rows: list[list[str]], lines: list[int]) -> list[str]:
    names, width = rows[0], _usual_width(rows[1:] or rows)
    if len(names) == width - 1 and any(row[-1] for row in rows[1:_SAMPLE_ROWS]):
        return ["", *names]  # R writes no name above its row names.
    return (names + [""] * width)[: max(width, _filled_width(names))]


def _as_frame(grid: grids.Grid, names: list[str]) -> pd.DataFrame:
    width = len(names)
    least = (
        max((_filled_width(row) for row in grid.rows), default=0)
        if any(len(row) != width for row in grid.rows)
        else width
    )
    for row, line in zip(grid.rows, grid.lines, strict=True):
        if len(row) != width:
            if len(row) < min(least, width) or any(row[width:]):
                raise EvoframeError(
                    f"Line {line} has {len(row)} cells where the table has {width}: {' '.join(row)[:60]!r}. "
                    "Mend or remove it, or see --separator and --skip-lines."
                )
            row[:] = (row + [""] * width)[:width]
    return pd.DataFrame(grid.rows, columns=names, index=grid.lines, dtype=object)


def _unique(names: list[str]) -> list[str]:
    """A column with no name goes by its position, and a repeated name gains it."""
    names = [name or str(position) for position, name in enumerate(names, 1)]
    while max((counts := Counter(names)).values(), default=1) > 1:
        names = [f"{name} ({position})" if counts[name] > 1 else name for position, name in enumerate(names, 1)]
    return names

"""The decisions about a grid of cells: where the table starts, whether it has a header, and which rows are data."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from evoframe.errors import EvoframeError
from evoframe.tables import grids
from evoframe.tables.cells import as_number, decimal_evidence, is_missing, looks_like_value

_SAMPLE_ROWS = 300
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt)\W*")


def _filled_width(row: list[str]) -> int:
    return max(position for position, cell in enumerate(row, 1) if cell)


def usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, reversed(rows[:_SAMPLE_ROWS]))).most_common(1)[0][0]


def first_row(grid: grids.Grid) -> int:
    """Skip titles: leading rows that are comments, fill few of the table's cells, or are cut into another number."""
    sample = grid.rows[:_SAMPLE_ROWS]
    width, filled = usual_width(sample), np.median([sum(map(bool, row)) for row in sample[len(sample) // 2 :]])
    for index, row in enumerate(sample[:-1]):
        count, is_comment = sum(map(bool, row)), row[0].startswith("#") and len(row) != width
        is_sparse = (
            count <= filled / 2
            and bool(row[0] or count == 1)
            and not all(looks_like_value(cell) for cell in row if cell)
        )
        fits = len(row) == width or (count > 1 and (len(row) == width - 1 or _filled_width(row) == width))
        if fits and not (is_comment or is_sparse):
            return index
    return len(sample) - 1 if len(sample) > 1 else 0


def has_header(rows: list[list[str]], line: int, known: Collection[str]) -> bool:
    """Each column votes on whether its first cell is like the rest."""
    first = rows[0]
    body = [row for row in rows[1 : _SAMPLE_ROWS * 10] if row != first]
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
            (alike if looks_like_value(cell) and not _is_year_above(cell, sample) else odd).append(cell)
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


def _is_year_above(cell: str, column: list[str]) -> bool:
    return (
        bool(re.fullmatch(r"(19|20)\d\d", cell))
        and len(column) > 5
        and not any(500 < as_number(each, ".") < 5000 for each in column)
    )


def header_names(rows: list[list[str]]) -> list[str]:
    names, width = rows[0], usual_width(rows[1:] or rows)
    firsts = [row[0] for row in rows[1:_SAMPLE_ROWS]]
    are_row_names = len(set(firsts)) == len(firsts) and not any(as_number(cell, ".") % 1 > 0 for cell in firsts)
    if len(names) == width - 1 and are_row_names and any(row[-1] for row in rows[1:_SAMPLE_ROWS]):
        return ["", *names]  # R writes no name above its row names.
    return (names + [""] * width)[: max(width, _filled_width(names))]


def as_frame(grid: grids.Grid, names: list[str]) -> pd.DataFrame:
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


def unique_names(names: list[str]) -> list[str]:
    """A column with no name goes by its position, and a repeated name gains it."""
    names = [name or str(position) for position, name in enumerate(names, 1)]
    while max((counts := Counter(names)).values(), default=1) > 1:
        names = [f"{name} ({position})" if counts[name] > 1 else name for position, name in enumerate(names, 1)]
    return names


def decimal_mark(frame: pd.DataFrame, separator: str | None, usual: str | None) -> str | None:
    cells = frame.head(_SAMPLE_ROWS).to_numpy().ravel()[:20_000]
    mark = decimal_evidence(cells) or usual
    if mark or separator != ";":
        return mark
    if unclear := next((cell for cell in cells if as_number(cell, ".") < as_number(cell, ",")), None):
        raise EvoframeError(
            f"The point in {unclear!r} could mark decimals or thousands. Say which with --decimal '.' or --decimal ','."
        )
    return None if any("." in cell for cell in cells) and not any("," in cell for cell in cells) else ","


def data_rows(grid: grids.Grid, header: list[str] | None, notes: list[str]) -> grids.Grid:
    """Leave out a row of units, a header that stands again, as in joined exports, and a closing row of totals."""
    is_total = (
        len(grid.rows) > 2
        and _TOTAL.fullmatch(grid.rows[-1][0])
        and not any(_TOTAL.fullmatch(row[0]) for row in grid.rows[:-1])
    )
    second, rest = grid.rows[:1], grid.rows[1:50]
    numeric = [
        at
        for at in range(min(map(len, grid.rows[:50]), default=0))
        if len(rest) > 5 and all(looks_like_value(row[at]) for row in rest)
    ]
    is_units = (
        header
        and len(numeric) > 1
        and all(not is_missing(second[0][at]) and not looks_like_value(second[0][at]) for at in numeric)
    )
    dropped = {0} if is_units else set()
    dropped |= {at for at, row in enumerate(grid.rows) if row == header} | ({len(grid.rows) - 1} if is_total else set())
    notes += [
        f"Left out line {grid.lines[at]}, which is no data: {' '.join(grid.rows[at])[:60]!r}" for at in sorted(dropped)
    ]
    return grids.Grid(*([item for at, item in enumerate(items) if at not in dropped] for items in grid[:2]))  # type: ignore[arg-type]

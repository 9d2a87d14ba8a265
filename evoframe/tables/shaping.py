"""The decisions about a grid of cells: where the table starts, whether it has a header, and which rows are data."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from evoframe.errors import EvoframeError
from evoframe.tables import grids
from evoframe.tables.cells import as_number, decimal_evidence, is_missing, looks_like_value

Row = list[str]

_SAMPLE_ROWS = 300
_MOST_SUBHEADERS = 2  # A Qualtrics export has two.
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt)\W*")


def _filled_width(row: Row) -> int:
    return max(position for position, cell in enumerate(row, 1) if cell)


def usual_width(rows: list[Row]) -> int:
    return Counter(map(len, reversed(rows[:_SAMPLE_ROWS]))).most_common(1)[0][0]


def _column(rows: list[Row], position: int) -> list[str]:
    """Its cells that are not missing."""
    return [row[position] for row in rows if position < len(row) and not is_missing(row[position])]


def _holds_values(column: list[str]) -> bool:
    sample = column[:50]
    return sum(map(looks_like_value, sample)) > len(sample) / 2


def _has_names(row: Row, known: Collection[str]) -> bool:
    names = {name.strip().casefold() for name in known if not name.isdigit()}
    return sum(cell.casefold() in names for cell in row) > len(names) / 2


def _are_positions(known: Collection[str]) -> bool:
    return list(known) == [str(position + 1) for position in range(len(known))]


def _lists_names(row: Row, known: Collection[str]) -> bool:
    """Whether it holds just the known names, with or without the target's. So they may be numbers, such as years."""
    names = [cell for cell in row if cell]
    is_complete = len(set(names)) == len(names) >= len(known) - 1
    return is_complete and set(names) <= set(known) and not _are_positions(known)


def first_row(grid: grids.Grid, known: Collection[str]) -> int:
    """Skip titles: leading rows that are comments, fill few of the table's cells, or are cut into another number."""
    sample = grid.rows[:_SAMPLE_ROWS]
    width = usual_width(sample)
    filled = np.median([sum(map(bool, row)) for row in sample[len(sample) // 2 :]])
    for index, row in enumerate(sample):
        if known and len(row) >= width - 1 and _has_names(row, known):
            return index
    for index, row in enumerate(sample[:-1]):
        count = sum(map(bool, row))
        is_comment = row[0].startswith("#") and len(row) != width
        is_sparse = count <= filled / 2 and bool(row[0] or count == 1)
        is_title = is_sparse and not _could_be_data(row, sample[index + 1 :], any_word=bool(known))
        fits = len(row) == width or (count > 1 and (len(row) == width - 1 or _filled_width(row) == width))
        if fits and not (is_comment or is_title):
            return index
    return len(sample) - 1


def _could_be_data(row: Row, below: list[Row], any_word: bool) -> bool:
    """Whether each cell suits its column. Rows to predict may be few, and so need not share their words."""

    def suits(cell: str, column: list[str]) -> bool:
        if is_missing(cell) or looks_like_value(cell) or column.count(cell) > 1:
            return True
        return any_word and not _holds_values(column)

    return all(suits(cell, _column(below, position)) for position, cell in enumerate(row))


def has_header(rows: list[Row], line: int, known: Collection[str]) -> bool:
    """Each column votes on whether its first cell is like the rest."""
    first = rows[0]
    body = [row for row in rows[1 : _SAMPLE_ROWS * 10] if row != first]
    names = [cell for cell in first if cell]
    is_numbered = names == [str(position) for position in range(len(names))]  # As pandas names columns.
    if _has_names(first, known) or _lists_names(first, known):
        return True
    if is_numbered and len(names) > 1 and len(first) > 2 and len(body) > 2:
        return True
    odd: list[str] = []
    alike: list[str] = []
    for position, cell in enumerate(first):
        column = _column(body, position)
        if is_missing(cell) or not column:
            continue
        levels = Counter(column)
        if _holds_values(column):
            is_value = looks_like_value(cell) and not _is_year_above(cell, column[:50])
            if is_value:
                alike.append(cell)
            else:
                odd.append(cell)
        elif cell in levels:
            alike.append(cell)
        elif min(levels.values()) > 1 or len(levels) <= len(column) / 4:
            odd.append(cell)
    if alike and known and _are_positions(known):  # Training had no header, and a new category is none.
        return False
    if odd and len(odd) < len(alike) and names[-1] in odd:
        raise EvoframeError(
            f"Line {line} could be a header ({odd[-1]!r}) or data ({alike[0]!r}). "
            "Say which with --header or --no-header."
        )
    return len(odd) >= len(alike) and bool(odd or not known)


def _is_year_above(cell: str, column: list[str]) -> bool:
    is_year = re.fullmatch(r"(19|20)\d\d", cell) is not None
    return is_year and len(column) > 5 and not any(500 < as_number(each, ".") < 5000 for each in column)


def header_names(rows: list[Row]) -> list[str]:
    names = rows[0]
    body = rows[1:_SAMPLE_ROWS]
    width = usual_width(body or rows)
    firsts = [row[0] for row in body]
    are_row_names = len(set(firsts)) == len(firsts) and not any(as_number(cell, ".") % 1 > 0 for cell in firsts)
    if len(names) == width - 1 and are_row_names and any(row[-1] for row in body):
        return ["", *names]  # R writes no name above its row names.
    padded = names + [""] * width
    return [str(name) for name in padded[: max(width, _filled_width(names))]]


def as_frame(grid: grids.Grid, names: list[str]) -> pd.DataFrame:
    width = len(names)
    uneven = [(row, line) for row, line in zip(grid.rows, grid.lines, strict=True) if len(row) != width]
    least = min(max(map(_filled_width, grid.rows)), width) if uneven else width
    for row, line in uneven:
        if len(row) < least or any(row[width:]):
            raise EvoframeError(
                f"Line {line} has {len(row)} cells where the table has {width}: {' '.join(row)[:60]!r}. "
                "Mend or remove it, or see --separator and --skip-lines."
            )
        row[:] = (row + [""] * width)[:width]
    return pd.DataFrame(grid.rows, columns=names, index=grid.lines, dtype=object)


def unique_names(names: list[str]) -> list[str]:
    """A column with no name goes by its position, and a repeated name gains it."""
    names = [name or str(position) for position, name in enumerate(names, 1)]
    while len(set(names)) < len(names):
        counts = Counter(names)
        names = [f"{name} ({position})" if counts[name] > 1 else name for position, name in enumerate(names, 1)]
    return names


def decimal_mark(frame: pd.DataFrame, separator: str | None, usual: str | None) -> str | None:
    cells = frame.head(_SAMPLE_ROWS).to_numpy().ravel()[:20_000]
    if mark := decimal_evidence(cells):
        return mark
    if (separator, usual) in ((",", ","), (";", None)):
        _refuse_unclear(cells, "point", ".")
    if (separator, usual) == (";", "."):
        _refuse_unclear(cells, "comma", ",")
    if usual or separator != ";":
        return usual
    text = "".join(cells)
    return None if "." in text and "," not in text else ","


def _refuse_unclear(cells: Iterable[str], name: str, mark: str) -> None:
    for cell in cells:
        if as_number(cell, mark) < as_number(cell, "," if mark == "." else "."):
            raise EvoframeError(
                f"The {name} in {cell!r} could mark decimals or thousands. "
                "Say which with --decimal '.' or --decimal ','."
            )


def count_subheaders(rows: list[Row], by_categories: bool) -> int:
    """The further header rows among these. Words over numbers show one, and so may words over other categories."""
    count = 0
    for row in rows[:_MOST_SUBHEADERS]:
        if not _is_subheader(row, rows[count + 1 : _SAMPLE_ROWS], by_categories):
            break
        count += 1
    return count


def data_rows(grid: grids.Grid, header: Row | None, subheaders: int, notes: list[str]) -> grids.Grid:
    """Leave out further header rows, a header that stands again, as in joined exports, and a closing row of totals."""
    rows = grid.rows
    dropped = {at for at, row in enumerate(rows) if at < subheaders or row == header}
    totals = [at for at, row in enumerate(rows) if _TOTAL.fullmatch(row[0])]
    if len(rows) > 2 and totals == [len(rows) - 1]:
        dropped.add(len(rows) - 1)
    for at in sorted(dropped):
        notes.append(f"Left out line {grid.lines[at]}, which is no data: {' '.join(rows[at])[:60]!r}")
    kept = [at for at in range(len(rows)) if at not in dropped]
    return grids.Grid([rows[at] for at in kept], [grid.lines[at] for at in kept])


def _is_subheader(row: Row, below: list[Row], by_categories: bool) -> bool:
    """Whether it holds units or a survey's second names: no cell is like its column, and several are unlike."""
    over_values: list[str] = []
    over_levels: list[str] = []
    gaps = 0
    for position, cell in enumerate(row):
        column = _column(below, position)
        levels = set(column)
        if is_missing(cell):
            if not cell and len(column) == len(below):
                gaps += 1
        elif levels <= {cell} and len(column) < len(below):
            continue  # The answers to a survey's tick box repeat its second name.
        elif cell in levels or looks_like_value(cell):
            if looks_like_value(cell) or column.count(cell) > 1 or len(below) < 10:
                return False
        elif _holds_values(column):
            over_values.append(cell)
        elif len(levels) <= len(column) / 3:
            over_levels.append(cell)
    if set(over_values) - {"-"}:  # Dashes alone are gaps.
        return len(over_values) > 1 or (len(below) > 5 and bool(over_levels or gaps))
    if not by_categories:
        return False
    # New categories can be data, so they take more evidence.
    is_repeated = len(set(over_levels)) < len(over_levels)
    return len(over_levels) > 3 or (len(over_levels) > 1 and (is_repeated or gaps > 0))

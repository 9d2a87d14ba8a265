"""Turns a grid into a table, by guessing where it starts, whether it has a header, and which rows are data."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError
from evoframe.tables.cells import Spelling, as_number, infer_decimal_mark, is_missing, looks_like_value
from evoframe.tables.grids import Grid

Row = list[str]
RowsByLine = dict[int, Row]

_SAMPLE_ROWS = 300
_MOST_SUBHEADERS = 2  # A Qualtrics export has two.
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt)\W*")


@dataclass(frozen=True)
class Layout:
    """Holds the user's overrides for what reading would guess."""

    header: bool | None = None
    skip_lines: int | None = None
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None


@dataclass
class Table:
    """Holds a file's cells, how they are spelt, and notes for the user on what was skipped."""

    frame: pd.DataFrame
    """The cells, as text unless the format has types. Without a header, the columns are "1", "2" and so on."""
    header: bool
    spelling: Spelling
    notes: list[str] = field(default_factory=list)
    weights: Reals | None = None


def find_table(path: Path, grid: Grid, layout: Layout, known: Collection[str], usual: Spelling) -> Table:
    """Find the table in a grid. `known` and `usual` are the names and the spelling of the training table, if any."""
    if not grid.rows:
        raise EvoframeError(f"{path} is empty.")
    start = _find_first_row(grid, known) if layout.skip_lines is None else bisect_right(grid.lines, layout.skip_lines)
    notes = [
        f"Skipped line {line} above the table: {' '.join(row).strip()[:60]!r}"
        for row, line in zip(grid.rows[:start], grid.lines, strict=False)
    ]
    rows, lines = grid.rows[start:], grid.lines[start:]
    if not rows:
        raise EvoframeError(f"{path} has no rows after line {layout.skip_lines}.")

    header = _has_header(rows, lines[0], known) if layout.header is None else layout.header
    if header:
        subheaders = _count_subheaders(rows[1:], by_categories=not known or usual.has_subheaders)
        frame = _as_frame(_select_data(rows[1:], lines[1:], rows[0], subheaders, notes), _header_names(rows))
    else:
        subheaders = 0
        frame = _as_frame(_select_data(rows, lines, None, subheaders, notes), [""] * _usual_width(rows))
    if known:
        above = lines[0] if header or start else layout.skip_lines or 0
        frame = _restore_empty_rows(frame, grid, above)
    frame = _drop_empty_columns(frame, header, len(known))
    decimal = layout.decimal or _guess_decimal_mark(frame, grid.separator, usual.decimal)
    return Table(frame, header, Spelling(decimal, layout.day_first, has_subheaders=subheaders > 0), notes)


def _filled_width(row: Row) -> int:
    return max(position for position, cell in enumerate(row, 1) if cell)


def _usual_width(rows: list[Row]) -> int:
    return Counter(map(len, reversed(rows[:_SAMPLE_ROWS]))).most_common(1)[0][0]


def _column(rows: list[Row], position: int) -> list[str]:
    """Return the cells at this position that are not missing."""
    return [row[position] for row in rows if position < len(row) and not is_missing(row[position])]


def _has_values(column: list[str]) -> bool:
    sample = column[:50]
    return sum(map(looks_like_value, sample)) > len(sample) / 2


def _has_names(row: Row, known: Collection[str]) -> bool:
    names = {name.strip().casefold() for name in known if not name.isdigit()}
    return sum(cell.casefold() in names for cell in row) > len(names) / 2


def _are_positions(known: Collection[str]) -> bool:
    return list(known) == [str(position + 1) for position in range(len(known))]


def _has_only_names(row: Row, known: Collection[str]) -> bool:
    """Return whether the row holds just the known names, which may be numbers. The target's may be absent."""
    names = [cell for cell in row if cell]
    is_complete = len(set(names)) == len(names) >= len(known) - 1
    return is_complete and set(names) <= set(known) and not _are_positions(known)


def _find_first_row(grid: Grid, known: Collection[str]) -> int:
    """Return the first row after any titles: comments, and rows that fill few cells or have another width."""
    sample = grid.rows[:_SAMPLE_ROWS]
    width = _usual_width(sample)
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
    """Return whether each cell suits its column. Rows to predict may be few, and so need not share their words."""

    def suits(cell: str, column: list[str]) -> bool:
        if is_missing(cell) or looks_like_value(cell) or column.count(cell) > 1:
            return True
        return any_word and not _has_values(column)

    return all(suits(cell, _column(below, position)) for position, cell in enumerate(row))


def _has_header(rows: list[Row], line: int, known: Collection[str]) -> bool:
    """Return whether the first row is a header. Each column votes on whether its first cell is like the rest."""
    first = rows[0]
    body = [row for row in rows[1 : _SAMPLE_ROWS * 10] if row != first]
    names = [cell for cell in first if cell]
    is_numbered = names == [str(position) for position in range(len(names))]  # As pandas names columns.
    if _has_names(first, known) or _has_only_names(first, known):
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
        if _has_values(column):
            if looks_like_value(cell) and not _is_year_above(cell, column[:50]):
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


def _header_names(rows: list[Row]) -> list[str]:
    names = rows[0]
    body = rows[1:_SAMPLE_ROWS]
    width = _usual_width(body or rows)
    firsts = [row[0] for row in body]
    are_row_names = len(set(firsts)) == len(firsts) and not any(as_number(cell, ".") % 1 > 0 for cell in firsts)
    if len(names) == width - 1 and are_row_names and any(row[-1] for row in body):
        return ["", *names]  # R writes no name above its row names.
    padded = names + [""] * width
    return [str(name) for name in padded[: max(width, _filled_width(names))]]


def _as_frame(rows: RowsByLine, names: list[str]) -> pd.DataFrame:
    width = len(names)
    uneven = [(row, line) for line, row in rows.items() if len(row) != width]
    least = min(max(map(_filled_width, rows.values())), width) if uneven else width
    for row, line in uneven:
        if len(row) < least or any(row[width:]):
            raise EvoframeError(
                f"Line {line} has {len(row)} cells where the table has {width}: {' '.join(row)[:60]!r}. "
                "Mend or remove it, or see --separator and --skip-lines."
            )
        row[:] = (row + [""] * width)[:width]
    return pd.DataFrame(list(rows.values()), columns=names, index=list(rows), dtype=object)


def _restore_empty_rows(frame: pd.DataFrame, grid: Grid, above: int) -> pd.DataFrame:
    """Put empty rows back. A line of separators is a row, and a blank line only in a table of one column."""

    def is_row(line: int, cells: int) -> bool:
        if frame.shape[1] > 1:
            return cells > 1
        return cells > 0 or line < grid.lines[-1]

    empty = [line for line, cells in grid.blanks if line > above and is_row(line, cells)]
    return frame.reindex(sorted([*frame.index, *empty]), fill_value="")


def _drop_empty_columns(frame: pd.DataFrame, header: bool, known: int) -> pd.DataFrame:
    """Drop empty columns. Without a header, only trailing ones go, and none that a model expects."""
    names = list(frame.columns)
    kept = [position for position, name in enumerate(names) if name or frame.iloc[:, position].any()]
    if not header:
        expected = known - 1 if len(names) in (known - 1, known) else 0
        kept = list(range(max(expected, max(kept, default=-1) + 1)))
    return frame.iloc[:, kept].set_axis(_make_unique([names[position] for position in kept]), axis=1)


def _make_unique(names: list[str]) -> list[str]:
    """Name a nameless column by its position, and add the position to a repeated name."""
    names = [name or str(position) for position, name in enumerate(names, 1)]
    while len(set(names)) < len(names):
        counts = Counter(names)
        names = [f"{name} ({position})" if counts[name] > 1 else name for position, name in enumerate(names, 1)]
    return names


def _guess_decimal_mark(frame: pd.DataFrame, separator: str | None, usual: str | None) -> str | None:
    cells = frame.head(_SAMPLE_ROWS).to_numpy().ravel()[:20_000]
    if mark := infer_decimal_mark(cells):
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


def _count_subheaders(rows: list[Row], by_categories: bool) -> int:
    """Count the further header rows. Words over numbers show one, and so may words over other categories."""
    count = 0
    for row in rows[:_MOST_SUBHEADERS]:
        if not _is_subheader(row, rows[count + 1 : _SAMPLE_ROWS], by_categories):
            break
        count += 1
    return count


def _select_data(
    rows: list[Row], lines: list[int], header: Row | None, subheaders: int, notes: list[str]
) -> RowsByLine:
    """Leave out further header rows, a header that stands again, as in joined exports, and a closing row of totals."""
    body = dict(zip(lines, rows, strict=True))
    dropped = {*lines[:subheaders], *(line for line, row in body.items() if row == header)}
    if len(rows) > 2 and [line for line, row in body.items() if _TOTAL.fullmatch(row[0])] == lines[-1:]:
        dropped.add(lines[-1])
    for line in sorted(dropped):
        row = body.pop(line)
        notes.append(f"Left out line {line}, which is no data: {' '.join(row)[:60]!r}")
    return body


def _is_subheader(row: Row, below: list[Row], by_categories: bool) -> bool:
    """Return whether the row holds units or second names: no cell is like its column, and several are unlike."""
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
        elif _has_values(column):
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

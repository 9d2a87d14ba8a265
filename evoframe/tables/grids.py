"""Splits text or a workbook into rows of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from evoframe.errors import EvoframeError, check_choice
from evoframe.tables.cells import NumberText, is_missing, looks_like_number, looks_like_value

MAX_COLUMNS = 10_000

_SEPARATORS = "\t;|, "  # Where two fit, the first wins: commas may be decimal, and spaces may lie within cells.
_SAMPLE_LINES = 200
_NEARLY_AS_REGULAR = 0.8  # A separator also fits if it has this share of the best one's score.
_COMMA_AMOUNT = re.compile(r"[^\d,]*\d[\d.]*,\d+[^\d,]*")  # Such as 12,50 kg.


@dataclass
class Grid:
    """Holds a file's rows of stripped text cells, before anything is known about a header."""

    separator: str | None = None
    rows: list[list[str]] = field(default_factory=list)
    """The rows that are not empty."""
    lines: list[int] = field(default_factory=list)
    """Each row's line in the file, from 1."""
    blanks: list[tuple[int, int]] = field(default_factory=list)
    """The line of each empty row, and its number of cells."""

    def add(self, row: list[str], line: int) -> None:
        if len(row) > MAX_COLUMNS:
            raise EvoframeError(f"Line {line} has {len(row):,} cells. The limit is {MAX_COLUMNS:,} columns.")
        if any(row):
            self.rows.append(row)
            self.lines.append(line)
        else:
            self.blanks.append((line, len(row)))


def split_text(text: str, separator: str | None = None, known: Collection[str] = ()) -> Grid:
    """Split delimited text. If its first line is one of the `known` names, it is a single column and is not cut."""
    first = next(iter_lines(text), "").strip().strip('"').casefold()
    is_one_column = any(first == name.strip().casefold() for name in known)
    separator = separator or ("\t" if is_one_column else _find_separator(text))
    reader = _reader(text, separator)
    grid = Grid(separator)
    line = 1
    try:
        for row in reader:
            spans_lines = reader.line_num > line
            if spans_lines and any(_has_rows_inside(cell, separator, grid) for cell in row):
                raise csv.Error("one cell holds whole rows")
            grid.add([cell.strip() for cell in row], line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise EvoframeError(f"Line {line} cannot be split ({error}). Is a quote left open?") from error
    return grid


def read_workbook(path: Path, contents: bytes, sheet: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(contents))
        names = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            check_choice("sheet", sheet, workbook.sheet_names)
            names = [sheet]
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise EvoframeError(f"{path} is not a readable workbook: {error}") from error
    tables = [name for name, each in sheets.items() if each.height > 1 and each.width > 1] or names[:1]
    if len(tables) != 1:
        listed = ", ".join(map(repr, tables or workbook.sheet_names))
        raise EvoframeError(f"{path} has tables on the sheets {listed}. Choose one with --sheet.")
    grid = Grid()
    for line, row in enumerate(sheets[tables[0]].to_python(skip_empty_area=False), 1):
        grid.add([_format_workbook_cell(cell) for cell in row], line)
    return grid


def iter_lines(text: str) -> Iterator[str]:
    """Yield the lines one at a time, since io.StringIO would copy the text at four bytes a character."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _format_workbook_cell(cell: object) -> str:
    """Return the cell as text. Dates, times and durations come out in ISO's order, which leaves nothing to guess."""
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return str(cell).strip()
    return NumberText(int(cell) if float(cell).is_integer() else cell)


def _has_rows_inside(cell: str, separator: str, grid: Grid) -> bool:
    width = len(grid.rows[-1]) if grid.rows else 0
    inner = cell.splitlines()[1:-1]
    if separator == " " or width < 2 or not inner:
        return False
    return all(text.count(separator) == width - 1 for text in inner)


def _reader(text: str, separator: str) -> "csv.Reader":  # type: ignore[name-defined]
    lines = iter_lines(text)
    if separator == " ":  # It stands for any run of spaces and tabs.
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_separator(text: str) -> str:
    """Return the separator that cuts the most lines into the same number of cells."""
    sample = "".join(islice(iter_lines(text), _SAMPLE_LINES))
    scores = {separator: _count_regular_lines(sample, separator) for separator in _SEPARATORS}
    best = max(scores.values())
    fitting = [separator for separator, score in scores.items() if best and score >= _NEARLY_AS_REGULAR * best]
    first = fitting[0] if fitting else ","
    if first == "\t" and " " in fitting and _has_aligned_numbers(sample):
        return " "
    # As in 1.5,2.5,a;b, a sign may merely stand in a text column. Cutting there would leave few numbers whole.
    if first != "," and scores[","] >= scores[first] and _values_length(sample, ",") > _values_length(sample, first):
        return ","
    return first


def _count_regular_lines(sample: str, separator: str) -> int:
    try:
        widths = Counter(len(row) for row in _reader(sample, separator) if any(row))
    except csv.Error:
        return 0
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return count if width > 1 else 0


def _values_length(sample: str, separator: str) -> int:
    cells = (cell.strip() for row in _reader(sample, separator) for cell in row)
    return sum(len(cell) for cell in cells if looks_like_value(cell) or _COMMA_AMOUNT.fullmatch(cell))


def _has_aligned_numbers(sample: str) -> bool:
    """Return whether cutting at tabs alone would leave several numbers in one cell, in most rows."""

    def has_several_numbers(cell: str) -> bool:
        words = cell.split()
        are_numbers = all(looks_like_number(word) or is_missing(word) for word in words)
        return len(words) > 1 and are_numbers and not looks_like_number(cell)

    rows = [row for row in _reader(sample, "\t") if any(row)]
    return sum(any(map(has_several_numbers, row)) for row in rows) > len(rows) / 2

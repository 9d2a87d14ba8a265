"""From a file to rows of text cells. Libraries decode and split."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evoframe.errors import EvoframeError, check_choice
from evoframe.tables.cells import looks_like_value

MAX_BYTES, MAX_COLUMNS = 1_000_000_000, 10_000

_SEPARATORS = "\t;|, "  # Where two fit, the first wins: commas may be decimal, and spaces may lie within cells.
_SAMPLE_LINES = 200
_COMMA_AMOUNT = re.compile(r"[^\d,]*\d[\d.]*,\d+[^\d,]*")  # Such as 12,50 kg.


class Grid(NamedTuple):
    rows: list[list[str]]
    """Stripped cells. Empty rows are left out."""
    lines: list[int]
    """Where each row is in the file, from 1."""
    separator: str | None = None
    blanks: Sequence[int] = ()
    """The lines that have separators and nothing else."""


def read_text(path: Path) -> str:
    import charset_normalizer

    match = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if match is None or "\0" in str(match):
        raise EvoframeError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return str(match).lstrip("\ufeff")


def split_text(text: str, separator: str | None = None, quote: str = '"', first_line: int = 1) -> Grid:
    separator = separator or _find_separator(text)
    reader = _reader(text, separator, quote)
    blanks: list[int] = []
    grid, line = Grid([], [], separator, blanks), first_line
    try:
        for row in reader:
            if first_line + reader.line_num - line > 1 and any(_holds_rows(cell, separator, grid) for cell in row):
                raise csv.Error("one cell holds whole rows")
            _append(grid, [cell.strip() for cell in row], line)
            if len(row) > 1 and grid.lines[-1:] != [line]:
                blanks.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise EvoframeError(f"Line {line} cannot be split ({error}). Is a quote left open?") from error
    return grid


def read_workbook(path: Path, sheet: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_path(path)
        if sheet is not None:
            check_choice("sheet", sheet, workbook.sheet_names)
        sheets = {name: workbook.get_sheet_by_name(name) for name in ([sheet] if sheet else workbook.sheet_names)}
    except CalamineError as error:
        raise EvoframeError(f"{path} is not a readable workbook: {error}") from error
    tables = [name for name, each in sheets.items() if each.height > 1 and each.width > 1] or list(sheets)[:1]
    if len(tables) > 1:
        raise EvoframeError(f"{path} has tables on the sheets {', '.join(map(repr, tables))}. Choose one with --sheet.")
    grid = Grid([], [])
    for line, row in enumerate(sheets[tables[0]].to_python(skip_empty_area=False), 1):
        _append(
            grid,
            [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip() for cell in row],
            line,
        )
    return grid


def split_arff(text: str) -> tuple[Grid, dict[str, bool]]:
    """The rows, and for each attribute whether it is nominal. SciPy's reader refuses strings and accents."""
    head, *body = re.split(r"(?im)^[ \t]*@data[ \t]*\r?$", text, maxsplit=1)
    declared = re.findall(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\S)""", head)
    if not body or not declared or re.search(r"(?m)^\s*\{", body[0]):
        raise EvoframeError("An ARFF file needs @attribute lines, and then @data with dense rows.")
    rows = re.sub(r"(?m)^[ \t]*%.*", "", body[0])
    grid = split_text(
        rows, ",", quote="'" if rows.count("'") >= rows.count('"') else '"', first_line=head.count("\n") + 1
    )
    return grid, {name.strip("'\""): start == "{" for name, start in declared}


def _holds_rows(cell: str, separator: str, grid: Grid) -> bool:
    width = len(grid.rows[-1]) if grid.rows else 0
    inner = cell.splitlines()[1:-1]
    return separator != " " and width > 1 and bool(inner) and all(text.count(separator) == width - 1 for text in inner)


def _append(grid: Grid, row: list[str], line: int) -> None:
    if len(row) > MAX_COLUMNS:
        raise EvoframeError(f"Line {line} has {len(row):,} cells. The limit is {MAX_COLUMNS:,} columns.")
    if any(row):
        grid.rows.append(row)
        grid.lines.append(line)


def _lines(text: str) -> Iterator[str]:
    """One at a time: io.StringIO would copy the text at four bytes a character."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _reader(text: str, separator: str, quote: str = '"') -> "csv.Reader":  # type: ignore[name-defined]
    lines = _lines(text)
    source = (line.strip() for line in lines) if separator == " " else lines
    escape = "\\" if quote == "'" else None
    return csv.reader(source, delimiter=separator, quotechar=quote, escapechar=escape, skipinitialspace=True)


def _find_separator(text: str) -> str:
    """The one that cuts the most lines into the same number of cells."""
    sample = "".join(islice(_lines(text), _SAMPLE_LINES))

    def regularity(separator: str) -> int:
        try:
            widths = Counter(len(row) for row in _reader(sample, separator) if any(row))
        except csv.Error:
            return 0
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        return count if width > 1 else 0

    scores = {separator: regularity(separator) for separator in _SEPARATORS}
    best = max(scores.values())
    first = next((separator for separator, score in scores.items() if best and score >= 0.8 * best), ",")

    def value_text(separator: str) -> int:
        cells = (cell.strip() for row in _reader(sample, separator) for cell in row)
        return sum(len(cell) for cell in cells if looks_like_value(cell) or _COMMA_AMOUNT.fullmatch(cell))

    # As in 1.5,2.5,a;b, a sign may merely stand in a text column. Cutting there would leave few numbers whole.
    is_text = first != "," and scores[","] >= scores[first] and value_text(",") > value_text(first)
    return "," if is_text else first

"""Defines a table of text, and cuts it into parts that fit an A4 page."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

# In points, for LaTeX's own font at 8 points, on A4 paper with margins of 2.5 cm.
PAGE_WIDTH, COLUMN_GAP = 455, 8
_WIDEST_STUB, _WIDEST_CELL = 135, 125
_MOST_LINES = 56
_WIDTHS = {
    sign: width
    for signs, width in {
        "il.,:;'![]|": 2.4,
        " -fj_": 2.9,
        "()rstI": 3.4,
        "cez": 3.8,
        "0123456789ago/": 4.25,
        "bdhknpquvxy": 4.75,
        "+=≈−<>w": 6.65,
        "mMW%": 8.7,
    }.items()
    for sign in signs
}
_OTHER_LETTER, _UNKNOWN_SIGN = 6.8, 42  # pdfLaTeX shows a sign that it lacks as its code.


class Bold(str):
    """A `Bold` is the text of a cell that stands out."""


@dataclass(frozen=True)
class Table:
    name: str
    """The name of its file and of its LaTeX label."""
    title: str
    caption: str
    rows: list[list[str]]
    """The rows of cells, with the header first."""
    stubs: int = 1
    """The number of leading columns that name a row, which every part repeats."""

    @property
    def widths(self) -> list[float]:
        """Return the columns' widths on paper. A cell wider than its column wraps, and so does a long heading."""
        widths = []
        for place, (heading, *cells) in enumerate(zip(*self.rows, strict=True)):
            body = max(map(text_width, cells), default=0)
            longest_word = max(map(text_width, heading.split()), default=0)
            widest = max(body, longest_word, min(text_width(heading), _WIDEST_CELL / 2))
            widths.append(min(widest, self._widest(place)))
        return widths

    def side_by_side(self) -> list[Self]:
        """Split the table into parts that fit the page's width."""
        widths = [width + COLUMN_GAP for width in self.widths]
        room = PAGE_WIDTH + COLUMN_GAP - sum(widths[: self.stubs])
        groups = _even_groups(widths[self.stubs :], room)
        return self._number_parts([self._select_columns([self.stubs + each for each in group]) for group in groups])

    def pages(self) -> list[Self]:
        """Split the table into parts that fit the page's width and height."""
        parts = []
        for part in self.side_by_side():
            widths = part.widths
            heading, *lines = [max(map(_count_lines, row, widths)) for row in part.rows]
            header, *body = part.rows
            parts += [[header, *(body[row] for row in group)] for group in _even_groups(lines, _MOST_LINES - heading)]
        return self._number_parts(parts)

    def _widest(self, place: int) -> float:
        if place < self.stubs:
            return _WIDEST_STUB if self.stubs < 3 else _WIDEST_STUB * 0.75
        is_lone_column = len(self.rows[0]) == self.stubs + 1
        return PAGE_WIDTH - self.stubs * (_WIDEST_STUB + COLUMN_GAP) if is_lone_column else _WIDEST_CELL

    def _select_columns(self, places: Sequence[int]) -> list[list[str]]:
        header, *body = [[*row[: self.stubs], *(row[place] for place in places)] for row in self.rows]
        return [header, *(row for row in body if any(row[self.stubs :]) or not places)]

    def _number_parts(self, parts: list[list[list[str]]]) -> list[Self]:
        if len(parts) == 1:
            return [self]
        return [
            replace(self, name=f"{self.name}-{number}", title=f"{self.title}, part {number} of {len(parts)}", rows=rows)
            for number, rows in enumerate(parts, 1)
        ]


def text_width(text: str) -> float:
    letters = (sign if sign in _WIDTHS else unicodedata.normalize("NFD", sign)[0] for sign in text)
    return sum(_WIDTHS.get(sign, _OTHER_LETTER if sign < "\u0400" else _UNKNOWN_SIGN) for sign in letters)


def _count_lines(cell: str, width: float) -> int:
    """Estimate the lines that a cell takes. A wrapped line is rarely full."""
    return 1 if text_width(cell) <= width else math.ceil(text_width(cell) / width * 1.25)


def _even_groups(sizes: Sequence[float], room: float) -> list[range]:
    """Split the sizes into as few groups of neighbours as fit the room, of about equal length."""
    fewest = len(list(_groups(sizes, room, len(sizes))))
    for longest in range(math.ceil(len(sizes) / fewest), len(sizes)):
        if len(groups := list(_groups(sizes, room, longest))) == fewest:
            return groups
    return [range(len(sizes))]


def _groups(sizes: Sequence[float], room: float, longest: int) -> Iterator[range]:
    start, used = 0, 0.0
    for place, size in enumerate(sizes):
        if place > start and (used + size > room or place - start == longest):
            yield range(start, place)
            start, used = place, 0.0
        used += size
    yield range(start, len(sizes))

"""A figure as plain data, and the measures by which its panels fit a journal's column."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from evoframe.studies.report.samples import Reals

# In inches. 88 mm is a column of IEEE's, Elsevier's and Nature's two-column pages.
WIDTH, MOST_HEIGHT = 88 / 25.4, 8.8
FONT_SIZE = 8
LINE, LETTER = 0.125, 0.053
"""The height of a line of text, and the width of a usual letter."""
BELOW_PANEL = 0.34

_HANDLE = 0.45
_MOST_IN_A_SMALL_PANEL = 9
_LONGEST_BESIDE_TWO = 24  # Letters of a label that leaves room for two panels of boxes.


class Series(NamedTuple):
    """A line with its band, a box's five numbers in `x`, or points."""

    label: str
    x: Reals
    y: Reals
    band: Reals | None = None
    """The lower and the upper quartile, a row each."""


@dataclass
class Panel:
    kind: Literal["curves", "sweep", "boxes", "points", "parallel"]
    title: str
    xlabel: str
    ylabel: str
    series: list[Series]
    categories: list[str] = field(default_factory=list)
    """If there are any, they stand at x = 0, 1, and so on."""
    backdrop: Reals | None = None
    """A known front's points."""
    limits: tuple[float, float] | None = None
    """Of y."""


@dataclass
class Sheet:
    name: str
    caption: str
    panels: list[Panel]
    styles: dict[str, int]
    """For each label, its number. An algorithm looks the same in all figures."""
    across: int = 1

    @property
    def has_boxes(self) -> bool:
        return self.panels[0].kind == "boxes"

    @property
    def labels(self) -> list[str]:
        """Those that need a legend. Boxes stand beside their labels, and parallel coordinates under theirs."""
        drawn = {
            series.label for panel in self.panels if panel.kind not in ("boxes", "parallel") for series in panel.series
        }
        return [label for label in self.styles if label in drawn]

    @property
    def row_labels(self) -> list[str]:
        """Beside the boxes."""
        return [wrapped(label, 28) for label in self.styles]

    @property
    def legend(self) -> tuple[list[str], int]:
        """Its entries, and its number of columns."""
        longest = max(map(len, self.labels), default=0)
        columns = min(max(int(WIDTH / (longest * LETTER + _HANDLE)), 1 if len(self.labels) < 5 else 2), 4)
        return [wrapped(label, int((WIDTH / columns - _HANDLE) / LETTER)) for label in self.labels], columns

    @property
    def legend_height(self) -> float:
        entries, columns = self.legend
        rows = math.ceil(len(entries) / columns)
        return sum(sorted(map(lines, entries), reverse=True)[:rows]) * LINE + rows * 0.02 + 0.06

    @property
    def titles(self) -> list[str]:
        return [wrapped(panel.title, 20 if self.across > 1 else 32 if self.has_boxes else 48) for panel in self.panels]

    @property
    def panel_height(self) -> float:
        if self.has_boxes:
            return (len(self.styles) + 0.4) * (max(map(lines, self.row_labels)) * LINE + 0.005)
        return 1.05 if self.across > 1 else 1.6

    @property
    def row_height(self) -> float:
        return max(map(lines, self.titles)) * LINE + 0.1 + self.panel_height + BELOW_PANEL

    def pages(self) -> list[Self]:
        """As many figures as it takes for each to fit a page."""
        if not self.panels:
            return []
        is_roomy = len(self.labels) <= _MOST_IN_A_SMALL_PANEL
        if self.has_boxes:
            is_roomy = len(self.panels) > 4 and max(map(len, self.styles)) <= _LONGEST_BESIDE_TWO
        laid = replace(self, across=2 if is_roomy and len(self.panels) > 1 else 1)
        most_rows = max(int((MOST_HEIGHT - laid.legend_height) / laid.row_height), 1)
        rows = math.ceil(len(self.panels) / laid.across)
        size = laid.across * math.ceil(rows / math.ceil(rows / most_rows))
        pages = [replace(laid, panels=self.panels[at : at + size]) for at in range(0, len(self.panels), size)]
        for number, page in enumerate(pages, 1):
            page.name += f"-{number}" if number > 1 else ""
            page.caption += f" Part {number} of {len(pages)}." if len(pages) > 1 else ""
        return pages


class Ranking(NamedTuple):
    """A critical-difference diagram."""

    name: str
    caption: str
    labels: Sequence[str]
    ranks: Reals
    tasks: int


def wrapped(text: str, letters: int) -> str:
    return textwrap.fill(text, letters, max_lines=4, placeholder=" ...")


def lines(text: str) -> int:
    return text.count("\n") + 1

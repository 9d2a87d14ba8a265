"""Describes a paper's figures as plain data, which a worker can draw, and splits them into pages."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from evoframe.arrays import Reals

# In inches. 88 mm is a column of IEEE's, Elsevier's and Nature's two-column pages.
WIDTH, PAGE_HEIGHT, LINE_HEIGHT = 88 / 25.4, 8.8, 0.125

_MOST_SERIES_IF_SMALL, _MOST_LETTERS_IF_SMALL = 9, 24  # A small panel is one of two side by side.


class Series(NamedTuple):
    """A `Series` holds a line with its band, a set of points, or a box plot's five numbers in `y`."""

    label: str
    x: Reals
    y: Reals
    band: Reals | None = None
    """The lower and the upper quartile, a row each."""


class Panel(NamedTuple):
    """A `Panel` holds what one pair of axes shows."""

    kind: Literal["curves", "sweep", "boxes", "points", "parallel"]
    title: str
    xlabel: str
    ylabel: str
    series: list[Series]
    categories: Sequence[str] = ()
    """The names that stand at x = 0, 1, and so on, if x is not a number."""
    true_front: Reals | None = None
    ylim: tuple[float, float] | None = None


class RankDiagram(NamedTuple):
    """A `RankDiagram` holds the mean ranks of a critical-difference diagram."""

    name: str
    caption: str
    labels: Sequence[str]
    ranks: Reals
    critical_difference: float


@dataclass
class PanelGrid:
    """A `PanelGrid` is a figure of panels in one or two columns. Its height is an estimate, which the layout fills."""

    name: str
    caption: str
    panels: list[Panel]
    labels: list[str]
    """All the series' labels. A label's place decides its style, so that it looks the same in every figure."""
    columns: int = 1

    @property
    def has_boxes(self) -> bool:
        return self.panels[0].kind == "boxes"

    @property
    def legend(self) -> tuple[dict[str, str], int]:
        """Return each label's text in the legend, and its columns. Boxes and parallel coordinates need no legend."""
        panels = [panel for panel in self.panels if panel.kind not in ("boxes", "parallel")]
        drawn = {series.label for panel in panels for series in panel.series}
        # The figure is 64 letters wide, and a sample of a line takes 8.
        columns = min(max(64 // (max(map(len, drawn), default=0) + 8), 1 if len(drawn) < 5 else 2), 4)
        return {label: wrap(label, 64 // columns - 8) for label in self.labels if label in drawn}, columns

    @property
    def row_labels(self) -> list[str]:
        return [wrap(label, 28) for label in self.labels]

    @property
    def titles(self) -> list[str]:
        return [wrap(panel.title, 20 if self.columns > 1 else 28 if self.has_boxes else 48) for panel in self.panels]

    def height(self, rows: int) -> float:
        """Return the inches that the legend and so many rows of panels need."""
        entries, columns = self.legend
        legend = sorted(map(count_lines, entries.values()), reverse=True)[: math.ceil(len(entries) / columns)]
        panel = 1.05 if self.columns > 1 else 1.6
        if self.has_boxes:
            panel = (len(self.labels) + 0.4) * max(map(count_lines, self.row_labels)) * LINE_HEIGHT
        text = max(map(count_lines, self.titles)) + 3.5
        return (sum(legend) + 1) * LINE_HEIGHT + rows * (panel + text * LINE_HEIGHT)

    def pages(self) -> list[Self]:
        """Split the panels evenly among as many figures as it takes for each to fit a page."""
        if not self.panels:
            return []
        letters = max(len(" ".join(panel.categories)) for panel in self.panels)
        may_be_small = len(self.legend[0]) <= _MOST_SERIES_IF_SMALL and letters <= _MOST_LETTERS_IF_SMALL
        if self.has_boxes:
            may_be_small = len(self.panels) > 4 and max(map(len, self.labels)) <= _MOST_LETTERS_IF_SMALL
        grid = replace(self, columns=2 if may_be_small and len(self.panels) > 1 else 1)
        most_rows = max(int((PAGE_HEIGHT - grid.height(0)) / (grid.height(1) - grid.height(0))), 1)
        rows = math.ceil(len(self.panels) / grid.columns)
        size = grid.columns * math.ceil(rows / math.ceil(rows / most_rows))
        pages = [replace(grid, panels=self.panels[at : at + size]) for at in range(0, len(self.panels), size)]
        for number, page in enumerate(pages, 1):
            page.name += f"-{number}" if number > 1 else ""
            page.caption += f" Part {number} of {len(pages)}." if len(pages) > 1 else ""
        return pages


def wrap(text: str, letters: int) -> str:
    return textwrap.fill(text, letters, max_lines=4, placeholder=" ...")


def count_lines(text: str) -> int:
    return text.count("\n") + 1

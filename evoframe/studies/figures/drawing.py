"""Draws a figure one column wide. Margins are worked out here, as a layout engine would take longer than the rest."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from evoframe.studies.figures.panels import draw_panel, style
from evoframe.studies.figures.sheets import BELOW_PANEL, FONT_SIZE, LINE, WIDTH, Ranking, Sheet, lines, wrapped
from evoframe.studies.report.samples import Reals

_DOTS_AN_INCH = 200
_EDGE = 0.04
_LINE_SPACING = 0.95  # The font's own leaves room for mathematics.
_SETTINGS = {
    "pdf.fonttype": 42,  # Journals refuse Type 3, which is matplotlib's default.
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # Both come with matplotlib. The first matches Times.
    "text.parse_math": False,
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "axes.titlepad": 3,
    "axes.titley": 1.0,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **{
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in {"major.size": 2, "major.width": 0.5, "major.pad": 1.5}.items()
    },
}


def render(planned: Sheet | Ranking) -> tuple[bytes, bytes]:
    """As PDF and as PNG."""
    with journal_style():
        figure = draw(planned)
        pdf, png = io.BytesIO(), io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        FigureCanvasAgg(figure).print_png(png, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
    return pdf.getvalue(), png.getvalue()


@contextmanager
def journal_style() -> Iterator[None]:
    """Whatever the user's own settings are. A glyph that the font lacks is drawn as a box, without a warning."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings(action="ignore"):
        yield


def draw(planned: Sheet | Ranking) -> Figure:
    figure = _draw_ranking(planned) if isinstance(planned, Ranking) else _draw_sheet(planned)
    for text in figure.findobj(Text):
        text.set_linespacing(_LINE_SPACING)
    return figure


def _draw_sheet(sheet: Sheet) -> Figure:
    is_small = sheet.across > 1
    figure = Figure(dpi=_DOTS_AN_INCH)
    grid = [figure.add_axes((0, 0, 1, 1)) for _ in sheet.panels]
    for axes, panel, title in zip(grid, sheet.panels, sheet.titles, strict=True):
        draw_panel(axes, panel, sheet.styles, is_small=is_small)
        axes.set_title(title)
        axes.set(xlabel=wrapped(panel.xlabel, 24 if is_small else 48), ylabel=panel.ylabel)

    xticks = [label.get_text() for axes in grid for label in axes.get_xticklabels()]
    below = LINE * (max(map(lines, xticks), default=1) - 1)
    row_height = sheet.row_height + below
    height = math.ceil(len(grid) / sheet.across) * row_height + sheet.legend_height
    figure.set_size_inches(WIDTH, height)
    if sheet.has_boxes:
        start, left = _width(sheet.row_labels) + _EDGE, 0.07
    else:
        start, left = 0, _width(label.get_text() for axes in grid for label in axes.get_yticklabels()) + 0.22
    cell = (WIDTH - start) / sheet.across
    width = cell - left - max(_width(xticks) / 2 - 0.01, 0.06)
    for place, axes in enumerate(grid):
        row, column = divmod(place, sheet.across)
        bottom = height - sheet.legend_height - (row + 1) * row_height + BELOW_PANEL + below
        corner = (start + column * cell + left) / WIDTH, bottom / height
        axes.set_position((*corner, width / WIDTH, sheet.panel_height / height))
        axes.xaxis.set_label_coords(0.5, -(0.17 + below) / sheet.panel_height)
        axes.yaxis.set_label_coords(-(left - 0.15) / width, 0.5)
        if sheet.has_boxes and not column:
            for number, label in enumerate(sheet.row_labels):
                axes.text(-0.04 / width, number, label, ha="right", va="center", transform=axes.get_yaxis_transform())
    if sheet.labels:
        _add_legend(figure, sheet)
    return figure


def _draw_ranking(ranking: Ranking) -> Figure:
    """After Demšar (2006). One unit of y is an inch, downwards."""
    from evoframe.studies.report.statistics import critical_difference

    count, order = len(ranking.labels), ranking.ranks.argsort(kind="stable")
    difference = critical_difference(count, ranking.tasks)
    labels = [wrapped(label, 22) for label in ranking.labels]
    bars = cliques(ranking.ranks[order], difference)
    half = math.ceil(count / 2)
    sides = order[:half], order[half:][::-1]
    first_row = 0.14 + 0.045 * len(bars)
    depths = [np.cumsum([lines(labels[each]) * LINE + 0.03 for each in side]) for side in sides]
    depth = first_row + max(each[-1] for each in depths)

    above, margins = 0.5, [_width(labels[each] for each in side) + 0.14 for side in sides]
    height, width = above + depth + _EDGE, WIDTH - sum(margins)
    figure = Figure((WIDTH, height), dpi=_DOTS_AN_INCH)
    axes = figure.add_axes((margins[0] / WIDTH, _EDGE / height, width / WIDTH, depth / height))
    axes.set(xlim=(1, count), ylim=(depth, 0), yticks=[], xlabel="mean rank")
    axes.set_xticks(np.unique(np.linspace(1, count, min(count, 5)).round()) if count > 8 else range(1, count + 1))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")

    elbows, overhang = [], 0.06 / width * (count - 1)
    for side, bottoms, end, align in zip(
        sides, depths, (1 - overhang, count + overhang), ("right", "left"), strict=True
    ):
        for each, bottom in zip(side, bottoms, strict=True):
            y, rank = first_row + bottom - (lines(labels[each]) * LINE + 0.03) / 2, ranking.ranks[each]
            elbows.append([(rank, 0), (rank, y), (end, y)])
            axes.text(end + (overhang if align == "left" else -overhang) / 2, y, labels[each], ha=align, va="center")
    joins = [
        [(low - overhang / 3, 0.08 + 0.045 * at), (high + overhang / 3, 0.08 + 0.045 * at)]
        for at, (low, high) in enumerate(bars)
    ]
    ruler = [(1, -0.4), (1 + min(difference, count - 1), -0.4)]
    axes.add_collection(LineCollection(elbows, colors="0.35", linewidths=0.5, clip_on=False), autolim=False)
    axes.add_collection(LineCollection(joins, colors="black", linewidths=1.8, clip_on=False), autolim=False)
    if difference <= count - 1:
        axes.add_line(Line2D(*np.array(ruler).T, color="black", linewidth=0.8, marker="|", markersize=4, clip_on=False))
    figure.text(_EDGE / WIDTH, 1 - 0.1 / height, f"CD = {difference:.2f}", va="center")
    return figure


def cliques(ranks: Reals, difference: float) -> list[tuple[float, float]]:
    """From ascending ranks, the ends of each longest run of them in which no two differ significantly."""
    ends = ranks.searchsorted(ranks + difference) - 1
    return [
        (ranks[start], ranks[end])
        for start, end in enumerate(ends)
        if end > start and (start == 0 or end > ends[start - 1])
    ]


def _add_legend(figure: Figure, sheet: Sheet) -> None:
    """It has a strip of its own, above the panels."""
    entries, columns = sheet.legend
    are_points = all(panel.kind in ("points", "parallel") for panel in sheet.panels)
    handles = [Line2D([], [], **style(sheet.styles[label])) for label in sheet.labels]
    if are_points:
        for handle in handles:
            handle.set_linestyle("none")
    figure.legend(
        handles,
        entries,
        loc="upper center",
        ncols=columns,
        frameon=False,
        borderpad=0,
        borderaxespad=0.4,
        labelspacing=0.25,
        columnspacing=0.8,
        handlelength=2.8,
        handletextpad=0.4,
    )


def _width(texts: Iterable[str]) -> float:
    """Of the widest line, in inches."""
    font = FontProperties(size=FONT_SIZE)
    pieces = {line for text in texts for line in text.splitlines()}
    return max((text_to_path.get_text_width_height_descent(line, font, False)[0] for line in pieces), default=0) / 72

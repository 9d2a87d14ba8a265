"""Draws figures that are one column of a paper wide."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, MaxNLocator

from evoframe.arrays import Reals
from evoframe.plots.panels import draw_boxes, draw_series, line_style
from evoframe.plots.specs import LINE_HEIGHT, WIDTH, PanelGrid, RankDiagram, count_lines, wrap

_SETTINGS = {
    "figure.dpi": 200,
    "pdf.fonttype": 42,  # Journals refuse Type 3, which is matplotlib's default.
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # Both come with matplotlib. The first matches Times.
    "text.parse_math": False,
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlepad": 3,
    "axes.labelpad": 2,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 0.9,
    "lines.markeredgewidth": 0.6,
    **{f"{x}tick.major.{name}": value for x in "xy" for name, value in {"size": 2, "width": 0.5, "pad": 1.5}.items()},
}
_LEGEND = {"borderpad": 0, "labelspacing": 0.25, "columnspacing": 0.8, "handlelength": 2.8, "handletextpad": 0.4}


def render(spec: PanelGrid | RankDiagram) -> tuple[bytes, bytes]:
    """Return a figure as PDF and as PNG."""
    with journal_style():
        figure, pdf, png = draw(spec), io.BytesIO(), io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        FigureCanvasAgg(figure).print_png(png, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
    return pdf.getvalue(), png.getvalue()


@contextmanager
def journal_style() -> Iterator[None]:
    """Replace the user's own settings. A glyph that the font lacks is drawn as a box, without a warning."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings(action="ignore"):
        yield


def draw(spec: PanelGrid | RankDiagram) -> Figure:
    figure = _draw_ranks(spec) if isinstance(spec, RankDiagram) else _draw_grid(spec)
    FigureCanvasAgg(figure)
    for text in figure.findobj(Text):
        text.set_linespacing(0.95)  # The font's own leaves room for mathematics.
    ConstrainedLayoutEngine(w_pad=0.04, h_pad=0.04, hspace=0.07).execute(figure)  # Once, and not for each format.
    for axes in figure.axes:
        _thin_x_labels(axes)
    return figure


def _draw_grid(grid: PanelGrid) -> Figure:
    rows = math.ceil(len(grid.panels) / grid.columns)
    figure = Figure((WIDTH, grid.height(rows)))
    for place, (panel, title) in enumerate(zip(grid.panels, grid.titles, strict=True)):
        axes = figure.add_subplot(rows, grid.columns, place + 1, title=title)
        if grid.has_boxes:
            draw_boxes(axes, panel, grid.labels)
            names = [] if place % grid.columns else grid.row_labels
            axes.set_yticks(range(len(names)), names)
        else:
            draw_series(axes, panel, grid.labels, is_small=grid.columns > 1)
        for axis in axes.xaxis, axes.yaxis:
            if isinstance(axis.get_major_formatter(), LogFormatter):  # Its 10ⁿ needs mathtext, which is off.
                axis.set_major_formatter(lambda value, _: f"{value:.0e}" if value else "0")
    entries, columns = grid.legend
    if entries:
        handles = [Line2D([], [], **line_style(grid.labels.index(label))) for label in entries]
        if all(panel.kind in ("points", "parallel") for panel in grid.panels):
            for handle in handles:
                handle.set_linestyle("none")
        figure.legend(handles, entries.values(), loc="outside upper center", ncols=columns, frameon=False, **_LEGEND)
    return figure


def _thin_x_labels(axes: Axes) -> None:
    """Hide each tick's label that would touch the last one shown."""
    (low, high), end = axes.get_xlim(), -math.inf
    for tick, label in zip(axes.get_xticks(), axes.get_xticklabels(), strict=True):
        if low <= tick <= high and (box := label.get_window_extent().padded(4)).x0 > end:
            end = box.x1
        else:
            label.set_visible(False)


def _draw_ranks(diagram: RankDiagram) -> Figure:
    """Draw Demšar's (2006) critical-difference diagram. One unit of y is a line of text, downwards."""
    count, order, difference = len(diagram.labels), diagram.ranks.argsort(kind="stable"), diagram.critical_difference
    figure = Figure()
    axes = figure.add_subplot(xlim=(1, count), yticks=[], xlabel="mean rank")
    axes.xaxis.set(ticks_position="top", label_position="top", major_locator=MaxNLocator("auto", integer=True))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    cliques = find_cliques(diagram.ranks[order], difference)
    for row, ends in enumerate(cliques):
        axes.plot(ends, [0.6 + 0.4 * row] * 2, "k", linewidth=1.8, marker="s", markersize=1.2, clip_on=False, zorder=3)
    half, bottom = math.ceil(count / 2), 0.0
    for side, end, align, gap in (order[:half], 1, "right", -3), (order[half:][::-1], count, "left", 3):
        depth = 1 + 0.4 * len(cliques)
        for each in side:
            label, rank = wrap(diagram.labels[each], 22), diagram.ranks[each]
            y, depth = depth + count_lines(label) / 2, depth + count_lines(label) + 0.25
            axes.plot([rank, rank, end], [0, y, y], color="0.35", linewidth=0.5, clip_on=False)
            axes.annotate(label, (end, y), (gap, 0), textcoords="offset points", ha=align, va="center")
        bottom = max(bottom, depth)
    axes.text(1, bottom + 1.2, f"CD = {difference:.2f}")
    if difference <= count - 1:
        axes.plot([1, 1 + difference], [bottom + 1.7] * 2, "k|-", markersize=4, clip_on=False)
    axes.set_ylim(bottom + 2, 0)
    figure.set_size_inches(WIDTH, (bottom + 5.5) * LINE_HEIGHT)
    return figure


def find_cliques(ranks: Reals, difference: float) -> list[tuple[float, float]]:
    """Return the ends of each longest run of these ascending ranks in which no two differ significantly."""
    ends = ranks.searchsorted(ranks + difference) - 1
    return [
        (ranks[start], ranks[end])
        for start, end in enumerate(ends)
        if end > start and (start == 0 or end > ends[start - 1])
    ]

"""Draws one panel of a paper's figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import EngFormatter

from evoframe.plots.axes import fit_axis, note_infeasible
from evoframe.plots.specs import Panel, wrap

# Okabe and Ito's colours, which the colour-blind can tell apart. In grey, the marker and the dashes do that.
_COLOURS = ("#000000", "#d55e00", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
_MARKERS = "os^Dv*P<X>"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))
_MOST_BANDS = 6
_MARKS_ON_A_CURVE = 4


def line_style(number: int) -> dict[str, Any]:
    """Return the style of the series with this number. No two of the first 60 look alike in grey."""
    marker = _MARKERS[number % len(_MARKERS)]
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": marker,
        "markersize": 4.8 if marker == "*" else 3.3,
        "fillstyle": ("full", "none", "left")[number // len(_MARKERS) % 3],
        "markerfacecoloralt": "white",
        "linestyle": _DASHES[number % len(_DASHES)],
    }


def draw_series(axes: Axes, panel: Panel, labels: Sequence[str], *, is_small: bool) -> None:
    """Draw a panel of lines or points. A line has a gap where it is infinite, and a band runs to the axis's end."""
    has_bands = len(panel.series) <= _MOST_BANDS or panel.kind == "sweep"
    truth = np.empty((0, 2)) if panel.true_front is None else panel.true_front
    xs = np.concatenate([truth[:, 0], *(each.x for each in panel.series)])
    bands = [each.band.ravel() for each in panel.series if each.band is not None and has_bands]
    ys = np.concatenate([truth[:, 1], panel.ylim or [], *bands, *(each.y for each in panel.series)])
    xlabel, ticks = wrap(panel.xlabel, 24 if is_small else 48), 5 if is_small else 7
    x_unit = fit_axis(axes, "x", xlabel, xs, may_be_log=panel.kind == "sweep" and not panel.categories, ticks=ticks)
    may_be_log = panel.kind in ("curves", "sweep") and not panel.ylim
    y_unit = fit_axis(axes, "y", wrap(panel.ylabel, 24), ys, may_be_log=may_be_log, ticks=ticks)
    axes.set_autoscale_on(False)
    if panel.categories:
        letters = max((20 if is_small else 48) // len(panel.categories), 4)
        axes.set_xticks(range(len(panel.categories)), [wrap(name, letters) for name in panel.categories])
        axes.set_xlim(-0.4, len(panel.categories) - 0.6)
    elif panel.kind == "sweep" and len(swept := np.unique(xs) / x_unit) <= ticks:
        axes.set_xticks(swept, [f"{value:g}" for value in swept])
    elif panel.kind == "curves" and xs.max(initial=0) >= 2000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))

    if len(truth):
        axes.plot(*(truth / [x_unit, y_unit]).T, "o", markersize=1.5, color="0.75")
    for order, series in enumerate(panel.series):
        style, x, y = line_style(labels.index(series.label)), series.x / x_unit, series.y / y_unit
        band = None if series.band is None or not has_bands else (series.band / y_unit).clip(*axes.get_ylim())
        if panel.kind == "curves":
            shown = np.flatnonzero(np.isfinite(y))
            shares = (np.arange(_MARKS_ON_A_CURVE) + (order + 0.5) / len(panel.series)) / _MARKS_ON_A_CURVE
            style["markevery"] = shown[(shares * len(shown)).astype(int)].tolist() if len(shown) else []
            if band is not None:
                axes.fill_between(x, *band, color=style["color"], alpha=0.13, linewidth=0)
        elif panel.kind == "sweep" and band is None:
            style["markevery"] = [order % 2]
        elif panel.kind == "sweep" and band is not None:
            axes.vlines(x, band[0], band[1], colors=style["color"], linewidth=0.5)
        elif panel.kind == "points":
            style |= {"linestyle": "none", "markersize": style["markersize"] * 0.7, "markeredgewidth": 0.4}
        else:
            style |= {"linewidth": 0.4, "alpha": 0.5, "marker": "none", "linestyle": "-"}
        axes.plot(x, np.where(np.isfinite(y), y, np.nan), **style)
    if not any(np.isfinite(each.y).any() for each in panel.series):
        note_infeasible(axes)
        axes.set_yticks([])


def draw_boxes(axes: Axes, panel: Panel, labels: Sequence[str]) -> None:
    """Draw a box in each label's row. An arrow at the axis's end stands for infinite values."""
    values = np.array([each.y for each in panel.series]).reshape(-1, 5)
    rows = np.array([labels.index(each.label) for each in panel.series])
    unit = fit_axis(axes, "x", panel.xlabel, values)
    axes.set(ylim=(len(labels) - 0.3, -0.7), autoscale_on=False)
    axes.hlines(range(len(labels)), *axes.get_xlim(), colors="0.9", linewidth=0.3, zorder=0)
    best, low, median, high, worst = (values / unit).clip(*axes.get_xlim()).T
    has_box, has_median = np.isfinite(values[:, 0]), np.isfinite(values[:, 2])
    corners = np.array([[low, high, high, low], [rows - 0.3, rows - 0.3, rows + 0.3, rows + 0.3]]).T[has_box]
    colours = [line_style(row)["color"] for row in rows[has_box]]
    axes.add_collection(PolyCollection(corners, facecolors=colours, alpha=0.4, edgecolors="black", linewidths=0.5))
    for start, end in (best, low), (high, worst):
        axes.hlines(rows[has_box], start[has_box], end[has_box], colors="black", linewidth=0.5)
    axes.vlines(median[has_median], rows[has_median] - 0.38, rows[has_median] + 0.38, colors="black", linewidth=1)
    for arrow, infinity in (">", np.inf), ("<", -np.inf):
        if (beyond := values[:, -1] == infinity).any():
            axes.plot(worst[beyond], rows[beyond], arrow, markersize=3, color="black", clip_on=False)
    if not has_box.any():
        note_infeasible(axes)
        axes.set_xticks([])

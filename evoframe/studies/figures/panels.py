"""Draws one panel of a figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from evoframe.studies.figures.scales import Scale
from evoframe.studies.figures.sheets import Panel, wrapped
from evoframe.studies.report.samples import Reals

# Okabe and Ito's colours, which the colour-blind can tell apart. In grey, the marker and the dashes do that.
_COLOURS = ("#000000", "#d55e00", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
_MARKERS = "os^Dv*P<X>"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))
_MOST_BANDS = 6
_MARKS_ON_A_CURVE = 4


def style(number: int) -> dict[str, Any]:
    """No two of the first 60 look alike in grey."""
    colour, marker, lap = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)], number // len(_MARKERS)
    return {
        "color": colour,
        "marker": marker,
        "markersize": 4.8 if marker == "*" else 3.3,
        "markeredgewidth": 0.6,
        "fillstyle": ("full", "none", "left")[lap % 3],
        "markerfacecoloralt": "white",
        "linestyle": _DASHES[number % len(_DASHES)],
        "linewidth": 0.9,
    }


def draw_panel(axes: Axes, panel: Panel, styles: Mapping[str, int], *, is_small: bool) -> None:
    if panel.kind == "boxes":
        _draw_boxes(axes, panel, styles, is_small)
        return
    has_bands = len(panel.series) <= _MOST_BANDS or panel.kind == "sweep"
    xs = [each.x for each in panel.series]
    ys = [each.y for each in panel.series]
    ys += [each.band.ravel() for each in panel.series if each.band is not None and has_bands]
    if panel.backdrop is not None:
        xs.append(panel.backdrop[:, 0])
        ys.append(panel.backdrop[:, 1])
    x = Scale.of(np.concatenate([[], *xs]), may_be_log=panel.kind == "sweep" and not panel.categories)
    y = (
        Scale(*panel.limits)
        if panel.limits
        else Scale.of(np.concatenate([[], *ys]), may_be_log=panel.kind in ("curves", "sweep"))
    )
    axes.set(xlim=x.limits, ylim=y.limits)
    axes.set_yticks(*y.ticks(4 if is_small else 6))
    _tick_x(axes, panel, x, is_small)

    if panel.backdrop is not None:
        axes.add_line(Line2D(*panel.backdrop.T, linestyle="none", marker="o", markersize=1.5, color="0.75"))
    for order, series in enumerate(panel.series):
        look, along, values = style(styles[series.label]), x.place(series.x), y.place(series.y)
        band = None if series.band is None or not has_bands else _within(y, y.place(series.band))
        if panel.kind == "curves":
            shown = np.flatnonzero(np.isfinite(values))
            shares = (np.arange(_MARKS_ON_A_CURVE) + (order + 0.5) / len(panel.series)) / _MARKS_ON_A_CURVE
            look["markevery"] = shown[(shares * len(shown)).astype(int)].tolist() if len(shown) else []
            if band is not None:
                axes.fill_between(along, *band, color=look["color"], alpha=0.13, linewidth=0)
        elif panel.kind == "sweep" and band is None:
            look["markevery"] = [order % 2]
        elif panel.kind == "sweep" and band is not None:
            bars = [[(at, low), (at, high)] for at, low, high in zip(along, *band, strict=True)]
            axes.add_collection(LineCollection(bars, colors=look["color"], linewidths=0.5), autolim=False)
        elif panel.kind == "points":
            look |= {"linestyle": "none", "markersize": look["markersize"] * 0.7, "markeredgewidth": 0.4}
        else:
            look |= {"linewidth": 0.4, "alpha": 0.5, "marker": "none", "linestyle": "-"}
        axes.add_line(Line2D(along, np.where(np.isfinite(values), values, np.nan), **look))
    if not any(np.isfinite(each.y).any() for each in panel.series):
        _say_nothing_is_feasible(axes)
        axes.set_yticks([])


def _tick_x(axes: Axes, panel: Panel, x: Scale, is_small: bool) -> None:
    swept = sorted({place for each in panel.series for place in each.x.tolist()}) if panel.kind == "sweep" else []
    letters = 20 if is_small else 48
    if panel.categories:
        each = max(letters // len(panel.categories), 4)
        axes.set_xticks(range(len(panel.categories)), [wrapped(name, each) for name in panel.categories])
        axes.set_xlim(-0.4, len(panel.categories) - 0.6)
    elif swept and _have_room(x.place(np.array(swept)), labels := [f"{value:g}" for value in swept], letters):
        axes.set_xticks(x.place(np.array(swept)), labels)
    else:
        axes.set_xticks(*_x_ticks(x, letters, in_thousands=panel.kind == "curves" and x.high >= 2000))


def _x_ticks(x: Scale, letters: int, *, in_thousands: bool = False) -> tuple[list[float], list[str]]:
    """As many as do not touch, on an axis that is as wide as so many letters."""
    for most in range(6, 1, -1):
        places, labels = x.ticks(most)
        labels = list(map(EngFormatter(sep=""), places)) if in_thousands else labels
        if len(places) > 1 and _have_room(np.array(places), labels, letters, x.high - x.low):
            return places, labels
    places, labels = x.ticks(6)
    ends = slice(None, None, max(len(places) - 1, 1))
    kept = ends if _have_room(np.array(places[ends]), labels[ends], letters, x.high - x.low) else slice(1)
    return places[kept], labels[kept]


def _have_room(places: Reals, labels: list[str], letters: int, span: float | None = None) -> bool:
    if len(places) < 2:
        return True
    return bool(np.diff(places).min() / (span or np.ptp(places)) * letters >= max(map(len, labels)) + 1.5)


def _draw_boxes(axes: Axes, panel: Panel, styles: Mapping[str, int], is_small: bool) -> None:
    x = Scale.of(np.concatenate([[], *(each.x for each in panel.series)]))
    axes.set(xlim=x.limits, ylim=(len(styles) - 0.3, -0.7), yticks=[])
    axes.set_xticks(*_x_ticks(x, 16 if is_small else 30))
    boxes, whiskers, medians, colours = [], [], [], []
    for series in panel.series:
        row, places = styles[series.label], x.place(series.x)
        best, low, median, high, worst = _within(x, places)
        if np.isfinite(places[0]):
            boxes.append([(low, row - 0.3), (high, row - 0.3), (high, row + 0.3), (low, row + 0.3)])
            whiskers += [[(best, row), (low, row)], [(high, row), (worst, row)]]
            colours.append(style(row)["color"])
        if np.isfinite(places[2]):
            medians.append([(median, row - 0.38), (median, row + 0.38)])
        if np.isinf(places[-1]):
            arrow = ">" if places[-1] > 0 else "<"
            axes.add_line(Line2D([worst], [row], marker=arrow, markersize=3, color="black", clip_on=False))
    rows = [[(x.limits[0], row), (x.limits[1], row)] for row in range(len(styles))]
    axes.add_collection(LineCollection(rows, colors="0.9", linewidths=0.3, zorder=0), autolim=False)
    axes.add_collection(PolyCollection(boxes, facecolors=colours, alpha=0.4, edgecolors="black", linewidths=0.5), False)
    axes.add_collection(LineCollection(whiskers, colors="black", linewidths=0.5), autolim=False)
    axes.add_collection(LineCollection(medians, colors="black", linewidths=1), autolim=False)
    if not boxes:
        _say_nothing_is_feasible(axes)
        axes.set_xticks([])


def _within(scale: Scale, places: Reals) -> Reals:
    """What is infinite goes to the axis's end."""
    return places.clip(*scale.limits)


def _say_nothing_is_feasible(axes: Axes) -> None:
    axes.text(0.5, 0.5, "infeasible", ha="center", va="center", transform=axes.transAxes)

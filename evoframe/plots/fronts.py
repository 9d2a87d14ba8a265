"""Pictures of Pareto fronts."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from evoframe.plots.history import Course, draw_record

_MOST_COLUMNS = 3


class Picture(NamedTuple):
    """What the picture of one front needs. All values have the objectives' own signs."""

    names: Sequence[str]
    values: NDArray[np.float64]
    compromise: NDArray[np.float64]
    truth: NDArray[np.float64] | None


def plot_fronts(run: Course, pictures: Sequence[Picture | None]) -> Figure:
    """A panel for each task. One with a single objective, and so no picture, gets its history."""
    import matplotlib.pyplot as plt

    columns = min(len(pictures), _MOST_COLUMNS)
    rows = math.ceil(len(pictures) / columns)
    figure = plt.figure(figsize=(5 * columns, 4 * rows), layout="constrained")
    figure.suptitle(run.title, parse_math=False)
    for task, picture in enumerate(pictures):
        is_solid = picture is not None and len(picture.names) == 3 and len(picture.values) > 0
        axes = figure.add_subplot(rows, columns, task + 1, projection="3d" if is_solid else None)
        axes.set_title(run.tasks[task], parse_math=False, fontsize=10)
        if picture is None:
            history = [{"evaluations": entry["evaluations"], "best": entry["best"][task]} for entry in run.history]
            draw_record(axes, Course("", history, [run.tasks[task]], [run.signs[task]]), "best")
        elif not len(picture.values):
            axes.text(0.5, 0.5, "no feasible solution", ha="center", transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])
        elif len(picture.names) <= 3:
            _scatter(axes, picture)
        else:
            _parallel_coordinates(axes, picture)
    return figure


def _scatter(axes: Any, picture: Picture) -> None:
    is_solid = len(picture.names) == 3
    if picture.truth is not None:
        size = 0.3 if is_solid else 1
        axes.plot(*picture.truth.T, ".", color="0.75", markersize=size, label="true front")
    axes.plot(*picture.values.T, "o", color="C0", markersize=3.5, label="found")
    axes.plot(*picture.compromise[:, None], "*", color="C3", markersize=12, label="compromise")
    axes.set_xlabel(picture.names[0], parse_math=False)
    axes.set_ylabel(picture.names[1], parse_math=False)
    legend = axes.legend(frameon=False, fontsize=8)
    if picture.truth is not None:
        legend.legend_handles[0].set_markersize(7)  # One of its dots alone could not be seen.
    if is_solid:
        axes.set_zlabel(picture.names[2], parse_math=False)
        axes.view_init(25, 45)
        axes.set_box_aspect(None, zoom=0.88)
        axes.tick_params(labelsize=8)
    else:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)


def _parallel_coordinates(axes: Axes, picture: Picture) -> None:
    """Each objective has its own axis, from its lowest value to its highest."""
    lowest, highest = picture.values.min(axis=0), picture.values.max(axis=0)
    spans = np.where(highest > lowest, highest - lowest, 1)
    axes.plot(((picture.values - lowest) / spans).T, color="C0", alpha=0.3, linewidth=0.8)
    axes.plot((picture.compromise - lowest) / spans, color="C3", linewidth=2, label="compromise")
    for place, (low, high) in enumerate(zip(lowest, highest, strict=True)):
        axes.axvline(place, 0.08, 0.92, color="0.3", linewidth=0.8)
        axes.text(place, -0.03, f"{low:.3g}", ha="center", va="top", fontsize=7)
        axes.text(place, 1.03, f"{high:.3g}", ha="center", va="bottom", fontsize=7)
    axes.set_xticks(range(len(lowest)), picture.names, parse_math=False)
    axes.set(ylim=(-0.1, 1.1), yticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.08))

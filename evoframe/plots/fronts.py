"""Draws a run's Pareto fronts."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evoframe.arrays import Reals
from evoframe.plots.axes import note_infeasible
from evoframe.plots.history import RunHistory, draw_record

_MOST_COLUMNS = 3
_MOST_LABELLED = 10


class FrontData(NamedTuple):
    """A `FrontData` holds what is drawn of one front. All its values have the objectives' own signs."""

    names: Sequence[str]
    values: Reals
    compromise: Reals
    truth: Reals | None


def plot_fronts(run: RunHistory, fronts: Sequence[FrontData | None]) -> Figure:
    """Draw a panel for each task. A task with one objective has None for a front, and gets its history."""
    import matplotlib.pyplot as plt

    columns = min(len(fronts), _MOST_COLUMNS)
    rows = math.ceil(len(fronts) / columns)
    figure = plt.figure(figsize=(5 * columns, 4 * rows), layout="constrained")
    figure.suptitle(run.title, parse_math=False)
    for task, front in enumerate(fronts):
        is_3d = front is not None and len(front.names) == 3 and len(front.values) > 0
        axes = figure.add_subplot(rows, columns, task + 1, projection="3d" if is_3d else None)
        axes.set_title(run.tasks[task], parse_math=False, fontsize=10)
        if front is None:
            history = [{"evaluations": entry["evaluations"], "best": entry["best"][task]} for entry in run.history]
            draw_record(axes, RunHistory("", history, [run.tasks[task]], [run.signs[task]]), "best")
        elif not len(front.values):
            note_infeasible(axes)
            axes.set(xticks=[], yticks=[])
        elif len(front.names) <= 3:
            _draw_points(axes, front)
        else:
            _draw_parallel_coordinates(axes, front)
    return figure


def _draw_points(axes: Any, front: FrontData) -> None:
    is_3d = len(front.names) == 3
    if front.truth is not None:
        size = 0.3 if is_3d else 1
        axes.plot(*front.truth.T, ".", color="0.75", markersize=size, label="true front")
    axes.plot(*front.values.T, "o", color="C0", markersize=3.5, label="found")
    axes.plot(*front.compromise[:, None], "*", color="C3", markersize=12, label="compromise")
    axes.set_xlabel(front.names[0], parse_math=False)
    axes.set_ylabel(front.names[1], parse_math=False)
    legend = axes.legend(frameon=False, fontsize=8)
    if front.truth is not None:
        legend.legend_handles[0].set_markersize(7)  # One of its dots alone could not be seen.
    if is_3d:
        axes.set_zlabel(front.names[2], parse_math=False)
        axes.view_init(25, 45)
        axes.set_box_aspect(None, zoom=0.88)
        axes.tick_params(labelsize=8)
    else:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)


def _draw_parallel_coordinates(axes: Axes, front: FrontData) -> None:
    """Give each objective its own axis, from its lowest value to its highest."""
    lowest, highest = front.values.min(axis=0), front.values.max(axis=0)
    spans = np.where(highest > lowest, highest - lowest, 1)
    axes.plot(((front.values - lowest) / spans).T, color="C0", alpha=0.3, linewidth=0.8)
    axes.plot((front.compromise - lowest) / spans, color="C3", linewidth=2, label="compromise")
    labelled = range(0, len(lowest), math.ceil(len(lowest) / _MOST_LABELLED))
    for place in labelled:
        axes.axvline(place, 0.08, 0.92, color="0.3", linewidth=0.8)
        axes.text(place, -0.03, f"{lowest[place]:.3g}", ha="center", va="top", fontsize=7)
        axes.text(place, 1.03, f"{highest[place]:.3g}", ha="center", va="bottom", fontsize=7)
    axes.set_xticks(labelled, front.names[:: labelled.step], parse_math=False)
    axes.set(ylim=(-0.1, 1.1), yticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.08))

"""One figure for each problem: convergence, final costs, and the rmp."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import NDArray

from evoframe.plots.history import scale_costs

Curves = Sequence[NDArray[np.float64]]

MOST_TASKS = 6
_EVALUATIONS, _RMP, _COSTS = range(3)
_COLOURS = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])


def draw_problem(title: str, tasks: Sequence[str], curves: Mapping[str, Curves]) -> Figure:
    """`curves` has each algorithm's runs, in the same order for every problem, so that it keeps its colour."""
    colours = {name: _COLOURS[index % len(_COLOURS)] for index, name in enumerate(curves)}
    tasks = tasks[:MOST_TASKS]
    has_rmp = len(tasks) > 1 and any(np.isfinite(run[:, _RMP]).any() for runs in curves.values() for run in runs[:1])
    width = 3.3 * max(len(tasks) + 1, 2.5)
    figure = Figure(figsize=(width, 5.6))
    # Fixed margins: a layout engine would take longer than the runs of a short study.
    grid = figure.add_gridspec(
        2, len(tasks) + 1, left=0.85 / width, right=1 - 0.15 / width, bottom=0.06, top=0.87, wspace=0.3, hspace=0.33
    )
    for task, name in enumerate(tasks):
        above, below = (_panel(figure, grid[row, task]) for row in range(2))
        finals = {
            label: [run[-1, _COSTS + task] for run in runs if run.shape[1] > _COSTS + task]
            for label, runs in curves.items()
        }
        drawn = [_band(above, curves[label], _COSTS + task, colours[label]) for label in curves if finals[label]]
        scale_costs(above, np.concatenate(drawn))
        above.set_title(name, fontsize=10, parse_math=False)
        _boxes(below, finals, colours)
        if not task:
            above.set_ylabel("best cost: median, quartiles")
            below.set_ylabel("final cost")
    if has_rmp:
        axes = _panel(figure, grid[1, -1])
        for label, runs in curves.items():
            if runs and np.isfinite(runs[0][:, _RMP]).any():
                _band(axes, runs, _RMP, colours[label])
        axes.set_ylim(0, 1.03)
        axes.set_title("random mating probability", fontsize=10)
        axes.set_xlabel("")
    lines = [Line2D([], [], color=colour, linewidth=3) for colour in colours.values()]
    corner = grid[0, -1].get_position(figure)
    legend = figure.legend(
        lines,
        list(curves),
        loc="upper left",
        bbox_to_anchor=(corner.x0 - 0.3 / width, corner.y1),
        frameon=False,
        fontsize=9,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle(title, parse_math=False)
    return figure


def render(figure: Figure, kind: str) -> bytes:
    with warnings.catch_warnings(action="ignore"):  # Of glyphs that the font lacks.
        figure.savefig(buffer := io.BytesIO(), format=kind, dpi=110)
    return buffer.getvalue()


def _panel(figure: Figure, place: object) -> Axes:
    axes = figure.add_subplot(place)  # type: ignore[call-overload]
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    axes.yaxis.set_major_locator(MaxNLocator(5))
    return axes  # type: ignore[no-any-return]


def _band(axes: Axes, runs: Curves, column: int, colour: NDArray[np.float64]) -> NDArray[np.float64]:
    """A curve is a staircase: between two records, a run has only what it had at the first."""
    grid = np.linspace(max(run[0, _EVALUATIONS] for run in runs), max(run[-1, _EVALUATIONS] for run in runs), 100)
    values = [run[run[:, _EVALUATIONS].searchsorted(grid * (1 + 1e-12), "right") - 1, column] for run in runs]
    with warnings.catch_warnings(action="ignore"):  # A first generation has no rmp, and may have no finite cost.
        low, median, high = np.percentile(values, [25, 50, 75], axis=0)
    axes.fill_between(grid, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(grid, median, color=colour, linewidth=1.3)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("evaluations per task", fontsize=9)
    return np.concatenate([low, high])


def _boxes(axes: Axes, finals: Mapping[str, list[float]], colours: Mapping[str, NDArray[np.float64]]) -> None:
    for place, (label, costs) in enumerate(finals.items()):
        if finite := [cost for cost in costs if np.isfinite(cost)]:
            style: dict[str, Any] = {
                "boxprops": {"facecolor": colours[label]},
                "medianprops": {"color": "black"},
                "flierprops": {"markersize": 3},
            }
            axes.boxplot(
                finite, positions=[place], widths=0.6, patch_artist=True, showcaps=False, manage_ticks=False, **style
            )
    axes.set(xticks=[], xlim=(-0.6, len(finals) - 0.4))
    scale_costs(axes, np.concatenate(list(finals.values())))

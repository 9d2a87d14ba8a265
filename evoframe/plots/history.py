"""Draws a run's history, and tables of tasks against tasks."""

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, check_choice
from evoframe.plots.axes import fit_axis

_TITLES = {
    "best": "best cost",
    "ideal": "best value of each objective",
    "validation": "best validation cost",
    "violation": "least violation",
    "rmp": "random mating probability",
    "helped": "successful transfers received",
}
_MOST_LABELLED = 10
_DARK = 1.4  # The sum of red, green and blue below which a cell needs white text.


class RunHistory(NamedTuple):
    """A `RunHistory` holds what the figures need of a run."""

    title: str
    history: Sequence[dict[str, Any]]
    tasks: list[str]
    signs: Sequence[NDArray[np.int64]]
    """The signs that turn each task's costs into values, one for each objective."""


def plot_history(run: RunHistory, names: Sequence[str]) -> Figure:
    """Draw a panel for each of these recorded values or, if none is named, for the usual ones."""
    recorded = dict.fromkeys(name for entry in run.history for name in entry)
    usual = ["best", "validation"]
    if any(np.any(entry.get("violation", 0)) for entry in run.history[:1]):
        usual.append("violation")
    if len(run.tasks) > 1:
        usual.append("rmp")
    names = names or [name for name in usual if name in recorded]
    for name in names:
        check_choice("recorded value", name, recorded)
    figure, row = new_figure(len(names), title=run.title)
    for axes, name in zip(row, names, strict=True):
        draw_record(axes, run, name)
    return figure


def plot_transfers(run: RunHistory, tried: NDArray[np.int64], helped: NDArray[np.int64]) -> Figure:
    """Draw which task helped which, and when."""
    if not tried.any():
        raise EvoframeError(f"This run ({run.title}) tried no transfer between tasks, so there is none to draw.")
    figure, (totals, timeline) = new_figure(2, title=run.title)
    shares = np.divide(helped, tried, out=np.full(tried.shape, np.nan), where=tried > 0)
    labels = [
        [f"{won:,} of\n{count:,}" for won, count in zip(*row, strict=True)] for row in zip(helped, tried, strict=True)
    ]
    darkest = max(np.nanmax(shares), 0.1)
    draw_heat_map(totals, "transfers that succeeded", shares, run.tasks, labels, cmap="Blues", vmin=0, vmax=darkest)
    totals.set(ylabel="from", xlabel="to")
    # The counts are sums so far, so they start from none. Small whole numbers often coincide, hence the dashes.
    start = {"evaluations": 0, "helped": [0] * len(run.tasks)}
    draw_record(timeline, run._replace(history=[start, *run.history]), "helped", dashed=True)
    for line in timeline.lines:
        line.set_drawstyle("steps-post")
    timeline.set_xlim(left=0)
    return figure


def new_figure(count: int, width: float = 5, title: str = "") -> tuple[Figure, Sequence[Axes]]:
    import matplotlib.pyplot as plt  # Only here, as a study's figures need no window.

    figure, grid = plt.subplots(1, count, figsize=(width * count, 3.6), layout="constrained", squeeze=False)
    if title:
        figure.suptitle(title, parse_math=False)
    return figure, grid[0]


def draw_heat_map(
    axes: Axes, title: str, values: NDArray[Any], tasks: list[str], labels: Sequence[list[str]] = (), **colours: Any
) -> None:
    """Draw a table of tasks against tasks. A NaN is left grey."""
    image = axes.imshow(values, **colours)
    axes.set(title=title, facecolor="0.9")
    axes.figure.colorbar(image, ax=axes, shrink=0.8)
    if len(tasks) <= 2 * _MOST_LABELLED:
        axes.set_xticks(range(len(tasks)), tasks, rotation=35, ha="right", fontsize=8, parse_math=False)
        axes.set_yticks(range(len(tasks)), tasks, fontsize=8, parse_math=False)
    if len(tasks) <= _MOST_LABELLED // 2:
        for row, column in np.argwhere(np.isfinite(values)):
            is_dark = sum(image.to_rgba(values[row, column])[:3]) < _DARK
            label = labels[row][column] if labels else f"{values[row, column]:.2f}"
            axes.text(column, row, label, ha="center", va="center", fontsize=8, color="white" if is_dark else "black")


def draw_record(axes: Axes, run: RunHistory, name: str, dashed: bool = False) -> None:
    """Draw one recorded value against the evaluations."""
    entries = [entry for entry in run.history if name in entry]
    evaluations = [entry["evaluations"] for entry in entries]
    labels = run.tasks
    signs = np.array([each[0] for each in run.signs])
    has_fronts = any(len(each) > 1 for each in run.signs)
    if name == "ideal" and has_fronts:
        values = np.array([np.concatenate(entry[name]) for entry in entries]) * np.concatenate(run.signs)
        labels = [f"{task}, f{at + 1}" for task, each in zip(labels, run.signs, strict=True) for at in range(len(each))]
    else:
        values = np.array([entry[name] for entry in entries])
    shows_values = name == "best" and (signs < 0).any()
    if shows_values:
        values = values * signs
    title = "best value" if shows_values else _TITLES.get(name, name)
    if name == "best" and has_fronts:
        title += " of the first objective"
    axes.set_xlabel("evaluations per task")
    axes.set_ylabel(title, parse_math=False)
    if name == "rmp":
        axes.set_ylim(0, 1.02)
    elif name in ("best", "ideal", "validation", "violation"):
        values = values / fit_axis(axes, "y", title, values)
    _draw_curves(axes, evaluations, _label_curves(values, labels), dashed)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def _draw_curves(axes: Axes, evaluations: list[float], series: dict[str, NDArray[Any]], dashed: bool) -> None:
    is_crowded = len(series) > _MOST_LABELLED
    style: dict[str, Any] = {"marker": "o" if len(evaluations) == 1 else None}
    if is_crowded:
        style |= {"color": "C0", "alpha": 0.3, "linewidth": 0.7}
    lines = []
    for number, curve in enumerate(series.values()):
        if dashed and number and not is_crowded:
            style["dashes"] = (3, 1 + number)  # Those drawn later lie on top, and so get wider gaps.
        lines += axes.plot(evaluations, curve, **style)
    if is_crowded or not any(series):
        return
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "fontsize": 8}
    place = beside if len(series) > 4 else {}
    for text in axes.legend(lines, list(series), frameon=False, **place).get_texts():
        text.set_parse_math(False)


def _label_curves(values: NDArray[Any], tasks: list[str]) -> dict[str, NDArray[Any]]:
    """Split recorded values into a labelled curve for each number, task or pair of tasks."""
    count = len(tasks)
    if values.ndim == 1:
        return {"": values}
    if values.shape[1:] == (count,):
        return dict(zip(map(str, tasks), values.T, strict=True))
    if values.shape[1:] == (count, count) and count > 1:
        pairs, link = (combinations, "↔") if (values == values.mT).all() else (permutations, "→")
        return {f"{tasks[i]} {link} {tasks[j]}": values[:, i, j] for i, j in pairs(range(count), 2)}
    return {str(list(index)): values[:, *index] for index in np.ndindex(values.shape[1:])}

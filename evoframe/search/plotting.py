"""Pictures of a run's history."""

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from evoframe.errors import check_choice
from evoframe.search.result import Result

_TITLES = {"best": "best cost", "validation": "best validation cost", "rmp": "random mating probability"}
_MOST_LABELLED = 10


def plot_history(result: Result, names: Sequence[str]) -> Figure:
    recorded = dict.fromkeys(name for entry in result.history for name in entry)
    usual = ["best", "validation", "rmp"] if len(result.best) > 1 else ["best", "validation"]
    names = names or [name for name in usual if name in recorded]
    for name in names:
        check_choice("recorded value", name, recorded)
    figure, panels = plt.subplots(1, len(names), figsize=(5 * len(names), 3.6), layout="constrained", squeeze=False)
    for axes, name in zip(panels[0], names, strict=True):
        _draw(axes, result, name)
    figure.suptitle(f"{result.algorithm}, seed {result.seed}", parse_math=False)
    return figure


def _draw(axes: Axes, result: Result, name: str) -> None:
    entries = [entry for entry in result.history if name in entry]
    evaluations, values = [entry["evaluations"] for entry in entries], np.array([entry[name] for entry in entries])
    series = _series(values, result.names)
    crowded = len(series) > _MOST_LABELLED
    style: dict[str, Any] = {"color": "C0", "alpha": 0.3, "linewidth": 0.7} if crowded else {}
    lines = [
        axes.plot(evaluations, curve, marker="o" if len(curve) == 1 else None, **style)[0] for curve in series.values()
    ]
    if any(series) and not crowded:
        for text in axes.legend(lines, list(series), frameon=False).get_texts():
            text.set_parse_math(False)
    if name == "rmp":
        axes.set_ylim(0, 1.02)
    elif name in ("best", "validation") and values.min() > 0 and values.max() > 50 * values.min():
        axes.set_yscale("log")
    axes.set_xlabel("evaluations per task")
    axes.set_ylabel(_TITLES.get(name, name), parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def _series(values: NDArray[Any], tasks: list[str]) -> dict[str, NDArray[Any]]:
    """One labelled curve for each number, task or pair of tasks."""
    count = len(tasks)
    if values.ndim == 1:
        return {"": values}
    if values.shape[1:] == (count,):
        return dict(zip(tasks, values.T, strict=True))
    if values.shape[1:] == (count, count) and count > 1:
        pairs, link = (combinations, "↔") if (values == values.mT).all() else (permutations, "→")
        return {f"{tasks[i]} {link} {tasks[j]}": values[:, i, j] for i, j in pairs(range(count), 2)}
    return {str(list(index)): values[:, *index] for index in np.ndindex(values.shape[1:])}

"""`Result` and `Best` hold what a run found."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from deap.tools import Logbook
from numpy.typing import NDArray

from evoframe.arrays import Genomes, Reals
from evoframe.search.fronts import Front
from evoframe.tasks.base import BaseTask, TaskTags, objective_names, task_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from evoframe.plots.fronts import FrontData
    from evoframe.plots.history import RunHistory

_DIGITS = "{:.6g}".format
_MOST_LISTED = 5
_ENDINGS = {
    None: "running",
    "interrupted": "interrupted",
    "solved": "all solved",
    "exhausted": "every solution was seen",
    "stalled": "stopped as its encoding reaches no new solution",
}


@dataclass(frozen=True, eq=False, repr=False)
class Best:
    """Holds the best solution to one task or, with several objectives, a compromise on its front."""

    task: BaseTask
    cost: float
    solution: Any
    genome: Genomes | None
    """The solution's genome. Both are None if the run failed before any evaluation of this task had finished."""
    violation: float = 0.0
    """The sum of its constraints' excesses. If no solution was feasible, this one has the least."""
    standard_error: float | None = None
    """The standard error of a noisy task's `value`, which is a mean over draws that had no part in choosing it."""
    solved_at: int | None = None
    """The evaluations that the task took to reach its goal, if it did."""
    costs: Reals | None = None
    """A cost for each objective, if there are several. `cost` is then the first."""

    @property
    def value(self) -> Any:
        """The objective's value: the cost, or minus the cost if the task maximises. With several, an array."""
        return self.task.sign * self.cost if self.costs is None else self.task._signs * self.costs

    @property
    def feasible(self) -> bool:
        return self.violation == 0

    @cached_property
    def network(self) -> Any:
        """The `ef.Network` that the solution stands for, if the task is about one."""
        if (network := TaskTags.of(self.task).network) is None:
            raise AttributeError(f"Task {self.task.name!r} is not about a network. Its answer is in .solution.")
        return network(self.solution)

    @cached_property
    def scores(self) -> dict[str, float]:
        """A network's accuracy or R² on each set of rows that its task has."""
        return {} if self.genome is None else TaskTags.of(self.task).scores(self.solution)

    def __repr__(self) -> str:
        shown = f"{'value' if self.task.sign < 0 else 'cost'}={self.task.sign * self.cost:.6g}"
        if self.costs is not None:
            shown = f"value={np.array2string(self.value, precision=6)}"
        if self.standard_error is not None:
            shown += f" ± {self.standard_error:.2g}"
        if not self.feasible:
            shown += f", INFEASIBLE with violation {self.violation:.3g}"
        return f"Best(task={self.task.name!r}, {shown})"


class Transfers(NamedTuple):
    """Counts the children made with another task's genes, each indexed by [source, target]."""

    tried: NDArray[np.int64]
    helped: NDArray[np.int64]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Holds what a run found: each task's `best`, any `fronts`, and the `history` of the search."""

    algorithm: str
    best: list[Best]
    history: Logbook
    """An entry for each generation: its number, `evaluations` per task, each task's `best` cost, and any records.

    With several objectives, `best` is the lowest cost in the first, and `ideal` has the lowest in each.
    """
    seed: int
    seconds: float
    stopped: str | None
    parts: dict[str, Any]
    """The run's own copy of each part, by kind, as the run left it."""
    transfers: Transfers
    failures: list[int]
    """The number of each task's evaluations that failed and were skipped."""
    fronts: list[Front | None]
    """The non-dominated solutions of each task that has several objectives."""

    @property
    def feasible(self) -> bool:
        """True if every task's best is feasible."""
        return all(best.feasible for best in self.best)

    @property
    def generations(self) -> int:
        return int(self.history[-1]["generation"]) if self.history else 0

    @property
    def evaluations(self) -> float:
        """The evaluations that were spent, per task."""
        return float(self.history[-1]["evaluations"]) if self.history else 0

    @property
    def names(self) -> list[str]:
        """The tasks' names, numbered where they repeat."""
        return task_names([best.task for best in self.best])

    @property
    def summary(self) -> str:
        ending = _ENDINGS.get(self.stopped, f"stopped by {self.stopped}")
        spent = f"{self.generations:,} generations, {self.evaluations:,.0f} evaluations a task, {self.seconds:.2f} s"
        summary = f"{self.algorithm}, seed {self.seed}: {spent}, {ending}"
        if sizes := [str(len(front.costs)) for front in self.fronts if front and len(front.costs)]:
            summary += f", with {'fronts' if sizes[1:] else 'a front'} of {_abridge(sizes)}"
        infeasible = [name for name, best in zip(self.names, self.best, strict=True) if not best.feasible]
        return f"{summary}. NO FEASIBLE SOLUTION was found for {', '.join(infeasible)}" if infeasible else summary

    def rows(self) -> list[dict[str, Any]]:
        """Return each task's name, cost and scores, and for a front its size and the compromise's values."""
        rows = []
        maximises = any(best.task.sign < 0 and best.task.objectives == 1 for best in self.best)
        for name, best, front, failures in zip(self.names, self.best, self.fronts, self.failures, strict=True):
            words = {} if best.genome is None else TaskTags.of(best.task).describe(best.solution)
            row = {"task": name, **words, "cost": best.cost, **_measure_front(best, front), **best.scores}
            if maximises and best.task.objectives == 1:
                row["value"] = best.task.sign * best.cost
            if best.standard_error is not None:
                row["standard_error"] = best.standard_error
            if best.task.is_constrained:
                row |= {"feasible": best.feasible, "violation": best.violation}
            if best.task.goal is not None:
                row["solved"] = best.solved_at is not None
            if any(self.failures):
                row["failures"] = failures
            rows.append(row)
        return rows

    def to_frame(self) -> DataFrame:
        import pandas as pd

        frame = pd.DataFrame(self.rows())
        return frame.drop(columns="cost") if all(self.fronts) else frame  # It would repeat the first objective.

    def plot(self, *names: str) -> Figure:
        """Draw recorded values against evaluations. By default: each task's best cost, and the rmp if there is one.

        With several objectives, the default is each task's front.
        """
        from evoframe.plots.fronts import plot_fronts
        from evoframe.plots.history import plot_history

        if not names and any(self.fronts):
            return plot_fronts(self._as_history(), list(map(_as_front_data, self.best, self.fronts)))
        return plot_history(self._as_history(), names)

    def plot_transfers(self) -> Figure:
        """Draw who helped whom, and when."""
        from evoframe.plots.history import plot_transfers

        return plot_transfers(self._as_history(), *self.transfers)

    def _as_history(self) -> RunHistory:
        from evoframe.plots.history import RunHistory

        signs = [best.task._signs for best in self.best]
        title = f"{self.algorithm}, seed {self.seed}" + ("" if self.feasible else ": NO FEASIBLE SOLUTION for a task")
        return RunHistory(title, self.history, self.names, signs)

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.to_frame().to_string(index=False, float_format=_DIGITS)}"

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.summary)}</p>{self.to_frame().to_html(index=False, float_format=_DIGITS)}"


def _measure_front(best: Best, front: Front | None) -> dict[str, float]:
    if front is None:
        return {}
    figures = {"front": len(front.costs), **dict(zip(objective_names(best.task), best.value.tolist(), strict=True))}
    return figures if TaskTags.of(best.task).front is None else figures | {"igd": front.igd()}


def _as_front_data(best: Best, front: Front | None) -> FrontData | None:
    from evoframe.plots.fronts import FrontData

    known = TaskTags.of(best.task).front
    return FrontData(objective_names(best.task), front.values, best.value, known) if front else None


def _abridge(words: list[str]) -> str:
    return ", ".join(words if len(words) <= _MOST_LISTED else [*words[:_MOST_LISTED], "…"])

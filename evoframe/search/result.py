"""What a run found."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from deap.tools import Logbook
from numpy.typing import NDArray

from evoframe.parts.contracts import Genomes
from evoframe.tasks.base import BaseTask, task_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from evoframe.plots.history import Course

_DIGITS = "{:.6g}".format


@dataclass(frozen=True, eq=False, repr=False)
class Best:
    """The best solution to one task."""

    task: BaseTask
    cost: float
    solution: Any
    genome: Genomes | None
    """None, like `solution`, if the run failed before any evaluation of this task had finished."""

    @property
    def value(self) -> float:
        """The objective's value: the cost, or minus the cost if the task maximises."""
        return self.task.sign * self.cost

    @cached_property
    def network(self) -> Any:
        return self.task.network(self.solution)

    @cached_property
    def scores(self) -> dict[str, float]:
        """For a network, accuracy or R² on each set of rows that its task has."""
        return {} if self.genome is None else self.task.scores(self.solution)

    def __repr__(self) -> str:
        return f"Best(task={self.task.name!r}, {'value' if self.task.sign < 0 else 'cost'}={self.value:.6g})"


class Transfers(NamedTuple):
    """Counts of children made with another task's genes, each indexed by [source, target]."""

    tried: NDArray[np.int64]
    helped: NDArray[np.int64]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    algorithm: str
    best: list[Best]
    history: Logbook
    """For each generation: its number, `evaluations` per task, each task's `best` cost, and what parts recorded."""
    seed: int
    seconds: float
    stopped: str | None
    parts: dict[str, Any]
    """The run's own copy of each part, by kind, as the run left it."""
    transfers: Transfers
    failures: list[int]
    """For each task, the evaluations that failed and were skipped."""

    @property
    def generations(self) -> int:
        return int(self.history[-1]["generation"]) if self.history else 0

    @property
    def evaluations(self) -> float:
        """Spent per task."""
        return float(self.history[-1]["evaluations"]) if self.history else 0

    @property
    def names(self) -> list[str]:
        """The tasks' names, numbered where they repeat."""
        return task_names([best.task for best in self.best])

    @property
    def summary(self) -> str:
        ending = {None: "running", "interrupted": "interrupted"}.get(self.stopped, f"stopped by {self.stopped}")
        spent = f"{self.generations:,} generations, {self.evaluations:,.0f} evaluations a task, {self.seconds:.2f} s"
        return f"{self.algorithm}, seed {self.seed}: {spent}, {ending}"

    def rows(self) -> list[dict[str, Any]]:
        """Each task's name, cost and scores."""
        rows = []
        maximises = any(best.task.maximise for best in self.best)
        for name, best, failures in zip(self.names, self.best, self.failures, strict=True):
            words = {} if best.genome is None else best.task.describe(best.solution)
            row = {"task": name, **words, "cost": best.cost, **best.scores}
            if maximises:
                row["value"] = best.value
            if any(self.failures):
                row["failures"] = failures
            rows.append(row)
        return rows

    def to_frame(self) -> DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows())

    def plot(self, *names: str) -> Figure:
        """Draw recorded values against evaluations. By default: each task's best cost, and the rmp if there is one."""
        from evoframe.plots.history import plot_history

        return plot_history(self._course(), names)

    def plot_transfers(self) -> Figure:
        """Draw who helped whom, and when."""
        from evoframe.plots.history import plot_transfers

        return plot_transfers(self._course(), *self.transfers)

    def _course(self) -> Course:
        from evoframe.plots.history import Course

        signs = [best.task.sign for best in self.best]
        return Course(f"{self.algorithm}, seed {self.seed}", self.history, self.names, signs)

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.to_frame().to_string(index=False, float_format=_DIGITS)}"

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.summary)}</p>{self.to_frame().to_html(index=False, float_format=_DIGITS)}"

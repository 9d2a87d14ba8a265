"""Measures how related tasks are, after Da and others (2017) and Gupta and others (2016)."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError, check_number
from evoframe.networks.task import NetworkTask
from evoframe.search.result import Result
from evoframe.search.run import run
from evoframe.search.state import context_without_a_run
from evoframe.tasks.base import BaseTask, as_tasks, task_names
from evoframe.tasks.descent import GRADIENT_CHARGE
from evoframe.tasks.function import Task
from evoframe.tasks.outcomes import as_outcomes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NUMBERS = 10**9  # Points × genes × tasks.
_STEP = 1e-5  # Of a finite difference, in genes. It is large enough for an objective in float32.
_NOISE = 0.01  # Two cosines from such differences are equal within this.


class Relatedness:
    """Holds three tables of tasks against tasks, in the unified space. Each is computed when it is first read.

    Args:
        tasks: Functions, or networks of given architectures. A run's result gives its best solutions as the optima.
            Otherwise they are each task's `optimum`, or are searched for with 30,000 evaluations a task.
        points: How many uniform points to sample, or the points themselves, as genomes.
        tolerance: The most by which two optima may differ on a gene, and count as equal.
    """

    def __init__(
        self,
        tasks: Iterable[BaseTask] | Result,
        *,
        points: int | ArrayLike = 5000,
        tolerance: float = 1e-3,
        seed: int = 0,
    ) -> None:
        check_number("tolerance", tolerance, 0, 1)
        check_number("seed", seed, 0, whole=True)
        self._result = tasks if isinstance(tasks, Result) else None
        self.tasks: tuple[Any, ...] = as_tasks(
            [best.task for best in tasks.best] if isinstance(tasks, Result) else tasks
        )
        if len(self.tasks) < 2 or not all(isinstance(task, Task | NetworkTask) for task in self.tasks):
            raise EvoframeError(
                f"Relatedness needs two or more functions, or networks of given widths, not {self.tasks}."
            )
        context = context_without_a_run(self.tasks)
        self._encoding, self._tolerance, self._seed = context.encoding, tolerance, seed
        if np.ndim(points):
            self._points = self._encoding.check_genomes(self._encoding, points, len(np.asarray(points)))
        else:
            check_number("points", points, 3, _MOST_NUMBERS // self._encoding.reads.size, whole=True)
            self._points = self._encoding.sample(points, np.random.default_rng(seed))  # type: ignore[arg-type]

    @cached_property
    def similarity(self) -> pd.DataFrame:
        """Return Spearman's rank correlation of two tasks' costs. Below 0.2 is low, and from 0.8 high."""
        return self._table(pd.DataFrame(self._sampled_costs.T).fillna(np.inf).rank().corr().to_numpy())

    @cached_property
    def intersection(self) -> pd.DataFrame:
        """Return the share of two tasks' genes on which their optima are equal: 1 is complete, and 0 is none."""
        optima, reads = self._optima, self._encoding.reads
        equal = [
            (np.abs(optima - optimum) <= self._tolerance) & reads & own
            for optimum, own in zip(optima, reads, strict=True)
        ]
        return self._table(np.sum(equal, axis=2) / (reads[:, None] | reads).sum(axis=2))

    @cached_property
    def synergy(self) -> pd.DataFrame:
        """Return how well a row's task leads to a column's optimum where its own slope misleads, from -1 to 1."""
        descents = [_normalise(-self._gradients(task)) for task in range(len(self.tasks))]
        synergy = np.full((len(descents),) * 2, np.nan)
        for target, (optimum, reads) in enumerate(zip(self._optima, self._encoding.reads, strict=True)):
            to_optimum = _normalise((optimum - self._points) * reads)
            cosines = np.array([np.vecdot(to_optimum, descent) for descent in descents])
            misled = cosines[:, cosines[target] < 0]
            if misled.size:
                synergy[:, target] = ((misled > 0) * 1.0 - (misled < misled[target] - _NOISE)).mean(axis=1)
        np.fill_diagonal(synergy, np.nan)
        return self._table(synergy)

    def to_frame(self) -> pd.DataFrame:
        """Return a data frame with a row for each pair of tasks."""
        pairs = [
            {
                "first": first,
                "second": second,
                "similarity": self.similarity.loc[first, second],
                "intersection": {0: "none", 1: "complete"}.get(self.intersection.loc[first, second], "partial"),  # type: ignore[arg-type]
                "first helps second": self.synergy.loc[first, second],
                "second helps first": self.synergy.loc[second, first],
            }
            for first, second in combinations(task_names(self.tasks), 2)
        ]
        return pd.DataFrame(pairs)

    def plot(self) -> Figure:
        """Draw the three tables as heat maps."""
        from evoframe.plots.history import draw_heat_map, new_figure

        figure, axes = new_figure(3, width=4.4)
        titles = "similarity", "intersection: share of genes", "synergy: the row helps the column"
        for panel, title, table in zip(axes, titles, (self.similarity, self.intersection, self.synergy), strict=True):
            draw_heat_map(panel, title, table.to_numpy(), task_names(self.tasks), cmap="RdBu", vmin=-1, vmax=1)
        return figure

    def __repr__(self) -> str:
        return self.to_frame().round(3).to_string(index=False, na_rep="-")

    def _repr_html_(self) -> str:
        return self.to_frame().round(3).to_html(index=False, na_rep="-")

    def _table(self, values: Reals) -> pd.DataFrame:
        return pd.DataFrame(values, task_names(self.tasks), task_names(self.tasks))

    def _costs(self, task: int, genomes: Reals) -> Reals:
        values = self.tasks[task]._measure(self._encoding.decode(genomes, task))
        costs = as_outcomes(values, self.tasks[task]._signs).costs
        return np.where(costs < np.inf, costs, np.nan)

    @cached_property
    def _sampled_costs(self) -> Reals:
        return np.array([self._costs(task, self._points) for task in range(len(self.tasks))])

    @cached_property
    def _optima(self) -> Reals:
        solutions: list[Any] = [
            task.optimum if isinstance(task, Task) and not self._result else None for task in self.tasks
        ]
        if any(solution is None for solution in solutions):
            algorithm = "auto" if isinstance(self.tasks[0], Task) else "mfea-uda"
            found = (self._result or run(algorithm, self.tasks, seed=self._seed)).best
            solutions = [
                best.solution if known is None else known for known, best in zip(solutions, found, strict=True)
            ]
        if isinstance(self.tasks[0], NetworkTask):  # Trained weights may lie beyond the encoding's range.
            solutions = [
                np.clip(weights, -self._encoding.part.limit, self._encoding.part.limit) for weights in solutions
            ]
        blank = self._points[:1]
        return np.vstack([self._encoding.encode([solution], blank, task) for task, solution in enumerate(solutions)])

    def _gradients(self, index: int) -> Reals:
        """Return the task's gradient at each point, in genes, up to a positive factor."""
        task, genes, gradients = self.tasks[index], self._encoding.part.genes[index], np.zeros(self._points.shape)
        if isinstance(task, NetworkTask):
            gradient = np.empty(len(genes), np.float32)
            for row, weights in zip(gradients, self._encoding.decode(self._points, index), strict=True):
                objective, point, _ = task.descent(weights, GRADIENT_CHARGE, key=0)
                objective.next_batch()
                objective.gradient(point, gradient)
                row[genes] = gradient
            return gradients
        for gene in genes:
            step = 1 / (task.upper[gene] - task.lower[gene] + 1) if task.integers[gene] else _STEP
            steps, moved = np.where(self._points[:, gene] < 0.5, step, -step), self._points.copy()
            moved[:, gene] = np.clip(moved[:, gene] + steps, 0, 1)
            gradients[:, gene] = (self._costs(index, moved) - self._sampled_costs[index]) / steps
        return gradients


def _normalise(vectors: Reals) -> Reals:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)  # type: ignore[no-any-return]

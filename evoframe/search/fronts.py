"""A front holds the non-dominated solutions of a task with several objectives."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError
from evoframe.tasks.base import BaseTask, TaskTags, objective_names
from evoframe.tasks.outcomes import as_reals
from evoframe.tasks.spaces import Solutions

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """Holds well-spread feasible solutions that no evaluated solution dominates, sorted by the first objective."""

    task: BaseTask
    costs: Reals
    solutions: Solutions

    @property
    def values(self) -> Reals:
        """The solutions' values, with the objectives' own signs."""
        return self.costs * self.task._signs

    def hypervolume(self, reference: ArrayLike) -> float:
        """Return the volume between the front and a point that is worse in every objective, in their own signs.

        With more than eight objectives, or a very large front, it is an estimate that is the same at every call.
        """
        from evoframe.search.hypervolume import hypervolume

        return hypervolume(self.costs, self._as_points("The reference point", reference, ndim=1) * self.task._signs)

    def igd(self, points: ArrayLike | None = None) -> float:
        """Return the mean distance from each of these points, by default the true front's, to the nearest solution."""
        import moocore

        points = TaskTags.of(self.task).front if points is None else points
        if points is None:
            raise EvoframeError(f"Task {self.task.name!r} has no known front, so give its points to igd.")
        points = self._as_points("The true front", points, ndim=2)
        return float(moocore.igd(self.values, ref=points)) if len(self.costs) else math.inf

    def to_frame(self) -> "DataFrame":
        """Make a row for each solution: its objectives, and then its variables or a network's shape and scores."""
        import pandas as pd

        values = pd.DataFrame(self.values, columns=objective_names(self.task))
        variables = pd.DataFrame(list(map(TaskTags.of(self.task).columns, self.solutions)), dtype=object)
        for name in variables:  # A column of mixed types stays as it is, or an option None would become NaN.
            if len(set(map(type, variables[name]))) == 1 and type(variables[name][0]) in (bool, int, float, str):
                variables[name] = variables[name].infer_objects()
        return values.join(variables.rename(columns={name: f"{name} (variable)" for name in values.columns}))

    def _as_points(self, what: str, given: ArrayLike | None, ndim: int) -> Reals:
        points, count = as_reals(given, what), self.task.objectives
        if points.ndim != ndim or points.shape[-1] != count or not points.size or not np.isfinite(points).all():
            shape = f"({count},)" if ndim == 1 else f"(n, {count})"
            raise EvoframeError(f"{what} must be finite numbers shaped {shape}, not {given!r:.80}.")
        return points

    def __repr__(self) -> str:
        return f"Front(task={self.task.name!r}, {len(self.costs)} solutions, {self.task.objectives} objectives)"

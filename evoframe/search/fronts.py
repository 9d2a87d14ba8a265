"""The non-dominated solutions of a task with several objectives."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError
from evoframe.tasks.base import BaseTask, Solutions
from evoframe.tasks.outcomes import Costs, as_reals

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """Well-spread feasible solutions that no evaluated solution dominates, from the best in the first objective."""

    task: BaseTask
    costs: Costs
    solutions: Solutions

    @property
    def values(self) -> Costs:
        """With the objectives' own signs."""
        return self.costs * self.task.signs

    def hypervolume(self, reference: ArrayLike) -> float:
        """Return the volume between the front and a point that is worse in every objective, in their own signs.

        With more than eight objectives, or a very large front, it is an estimate that is the same at every call.
        """
        from evoframe.search.hypervolume import hypervolume

        return hypervolume(self.costs, self._as_points("The reference point", reference, ndim=1) * self.task.signs)

    def igd(self, points: ArrayLike | None = None) -> float:
        """The mean distance from each of these points, by default the task's true front, to the nearest of its own."""
        import moocore

        if points is None and self.task.front is None:
            raise EvoframeError(f"Task {self.task.name!r} has no known front, so give its points to igd.")
        points = self._as_points("The true front", self.task.front if points is None else points, ndim=2)
        return float(moocore.igd(self.values, ref=points)) if len(self.costs) else math.inf

    def to_frame(self) -> "DataFrame":
        """A row for each solution: its objectives, and then its variables or, for a network, its shape and scores."""
        import pandas as pd

        values = pd.DataFrame(self.values, columns=self.task.objective_names)
        variables = pd.DataFrame(list(map(self.task.columns, self.solutions)))
        return values.join(variables.rename(columns={name: f"{name} (variable)" for name in values.columns}))

    def _as_points(self, what: str, given: ArrayLike | None, ndim: int) -> Costs:
        points, count = as_reals(given, what), self.task.objectives
        if points.ndim != ndim or points.shape[-1] != count or not points.size or not np.isfinite(points).all():
            shape = f"({count},)" if ndim == 1 else f"(n, {count})"
            raise EvoframeError(f"{what} must be finite numbers shaped {shape}, not {given!r:.80}.")
        return points

    def __repr__(self) -> str:
        return f"Front(task={self.task.name!r}, {len(self.costs)} solutions, {self.task.objectives} objectives)"

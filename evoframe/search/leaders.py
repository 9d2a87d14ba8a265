"""The check on costs, and the best genome so far of each task."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.parts.contracts import Genomes
from evoframe.parts.population import Indices
from evoframe.tasks.base import BaseTask

Costs = NDArray[np.float64]

_MOST_INFEASIBLE = 1000


class Leaders:
    """A task's leader has its lowest validation cost if it has validation rows, and else its lowest cost.

    A task whose first `patience` costs are all NaN is an error. Infinite ones often mean infeasible, and get longer.
    """

    SAVED = ("lowest", "leaders", "fruitless", "is_validated")

    def __init__(self, tasks: Sequence[BaseTask], patience: int) -> None:
        self.tasks, self._patience, self.fruitless = tasks, patience, [0] * len(tasks)
        self.lowest = [math.inf] * len(tasks)
        self.leaders: list[dict[str, Any]] = [{} for _ in tasks]
        self._warned = self.is_validated = False

    def screen(self, costs: Costs, skills: Indices) -> None:
        """Put +inf in place of any cost that is not finite, so that it ranks last."""
        finite = np.isfinite(costs)
        if np.count_nonzero(finite) == len(costs):  # Quicker than all().
            return
        for task in np.setdiff1d(skills, skills[finite]).tolist():
            if self.lowest[task] == math.inf:
                self.fruitless[task] += int(np.count_nonzero(skills == task))
                is_nan = np.isnan(costs[skills == task]).all()
                if self.fruitless[task] >= (self._patience if is_nan else max(self._patience, _MOST_INFEASIBLE)):
                    raise EvoframeError(
                        f"All {self.fruitless[task]} costs of task {self.tasks[task].name!r} are NaN or infinite. "
                        "Check the objective and its bounds, or the scale of the data. "
                        "If few solutions are feasible, give the others a finite penalty that leads there."
                    )
        if not self._warned:
            self._warned, name = True, self.tasks[skills[finite.argmin()]].name
            message = f"Task {name!r} gave a NaN or infinite cost. Such solutions rank last. This is said once a run."
            warnings.warn(message, EvoframeWarning, stacklevel=1)
        costs[~finite] = np.inf

    def consider(self, task: int, genomes: Genomes, costs: Costs, validation: Costs | None) -> None:
        row = costs.argmin()
        cost = merit = costs.item(row)
        self.lowest[task] = min(self.lowest[task], cost)
        if validation is not None:
            self.is_validated = True
            validation = np.where(np.isfinite(validation + costs), validation, np.inf)
            row = np.lexsort((costs, validation))[0]
            cost, merit = costs.item(row), validation.item(row)
        leader = self.leaders[task]
        if not leader or (merit, cost) < (leader["merit"], leader["cost"]):
            self.leaders[task] = {"genome": genomes[row].copy(), "cost": cost, "merit": merit}

    def record(self) -> dict[str, list[float]]:
        """This generation's entries in the history."""
        if self.is_validated:
            return {"best": self.lowest.copy(), "validation": [leader["merit"] for leader in self.leaders]}
        return {"best": self.lowest.copy()}

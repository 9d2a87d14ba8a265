"""The non-dominated solutions of a task with several objectives."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.parts.contracts import Genomes
from evoframe.search.leaders import Leader
from evoframe.tasks.base import BaseTask, Solutions
from evoframe.tasks.outcomes import Costs, Outcomes

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """Feasible solutions that no evaluated solution dominates."""

    task: BaseTask
    costs: Costs
    solutions: Solutions

    @property
    def values(self) -> Costs:
        """With the objectives' own signs."""
        return self.costs * self.task.signs

    def hypervolume(self, reference: ArrayLike) -> float:
        """The volume between the front and a point that is worse in every objective, given with their own signs."""
        import moocore

        return (
            float(moocore.hypervolume(self.costs, ref=np.asarray(reference) * self.task.signs))
            if len(self.costs)
            else 0.0
        )

    def igd(self, points: ArrayLike) -> float:
        """The mean distance from each of these points to the nearest of the front's."""
        import moocore

        return float(moocore.igd(self.values, ref=points)) if len(self.costs) else math.inf

    def to_frame(self) -> "DataFrame":
        import pandas as pd

        values = pd.DataFrame(self.values, columns=[f"f{number + 1}" for number in range(self.task.objectives)])
        return values.join(pd.DataFrame(list(self.solutions)).rename(columns=str))


class Archive(Leader):
    """Its `genome` is a compromise: the member that is nearest to the best of every objective, each over its range."""

    def __init__(self) -> None:
        super().__init__()
        self.genomes: Genomes | None = None
        self.objectives: Costs = np.empty((0, 0))
        self.point: Costs = np.empty(0)
        """The costs of `genome`."""

    def consider(self, genomes: Genomes, outcomes: Outcomes) -> bool:
        import moocore

        assert outcomes.details is not None
        objectives, violations, _ = outcomes.details
        old = 0
        if self.genomes is not None:
            old = len(self.genomes)
            genomes = np.concatenate((self.genomes, genomes))
            objectives = np.concatenate((self.objectives, objectives))
            violations = np.append(np.full(old, self.violation), violations)
        self.violation = violations.min().item()
        kept = np.flatnonzero(violations == self.violation)
        kept = kept[moocore.is_nondominated(objectives[kept])] if self.violation == 0 else kept[:1]
        self.genomes, self.objectives = genomes[kept], objectives[kept]
        self._choose_compromise()
        return bool(kept.max() >= old)

    def members(self) -> tuple[Genomes, Costs]:
        """Those to report."""
        assert self.genomes is not None
        count = len(self.genomes) if self.violation == 0 else 0
        return self.genomes[:count], self.objectives[:count]

    def probe(self) -> Costs | None:
        return np.append(self.point, self.violation) if self.violation < math.inf else None

    def saved(self) -> dict[str, Any]:
        return super().saved() | {"genomes": self.genomes, "objectives": self.objectives, "point": self.point}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self.genomes = saved["genomes"]
        self.objectives = saved["objectives"]
        self.point = saved["point"]

    def _choose_compromise(self) -> None:
        assert self.genomes is not None
        row = 0
        if self.violation == 0:
            ideal = self.objectives.min(axis=0)
            ranges = np.ptp(self.objectives, axis=0)
            row = int((((self.objectives - ideal) / np.where(ranges > 0, ranges, 1)) ** 2).sum(axis=1).argmin())
            self.merit = self.lowest = ideal.item(0)
        self.genome, self.point = self.genomes[row], self.objectives[row]
        self.cost = self.point.item(0)

"""Each task's best solution so far, by the task's own rule."""

import math
from typing import Any

import numpy as np

from evoframe.parts.contracts import Genomes
from evoframe.tasks.base import BaseTask
from evoframe.tasks.outcomes import Outcomes


class Leader:
    """The solution with the lowest cost."""

    def __init__(self) -> None:
        self.genome: Genomes | None = None
        self.cost = math.inf
        self.merit = math.inf
        """What it was chosen by."""
        self.lowest = math.inf
        """The lowest cost of any solution."""

    def consider(self, genomes: Genomes, outcomes: Outcomes) -> None:
        row = outcomes.costs.argmin()
        cost = outcomes.costs.item(row)
        if self.genome is None or cost < self.cost:
            self.genome = genomes[row].copy()
            self.cost = self.merit = self.lowest = cost

    def saved(self) -> dict[str, Any]:
        return {"genome": self.genome, "cost": self.cost, "merit": self.merit, "lowest": self.lowest}

    def restore(self, saved: dict[str, Any]) -> None:
        self.genome = saved["genome"]
        self.cost = saved["cost"]
        self.merit = saved["merit"]
        self.lowest = saved["lowest"]


class Validated(Leader):
    """The solution with the lowest cost on held-out data."""

    def consider(self, genomes: Genomes, outcomes: Outcomes) -> None:
        costs, validation = outcomes.costs, outcomes.validation
        assert validation is not None
        self.lowest = min(self.lowest, costs.min().item())
        row = np.lexsort((costs, validation))[0]
        if self.genome is None or (validation.item(row), costs.item(row)) < (self.merit, self.cost):
            self.genome = genomes[row].copy()
            self.cost = costs.item(row)
            self.merit = validation.item(row)


def leader_for(task: BaseTask) -> Leader:
    return {"lowest": Leader, "validated": Validated}[task.rule]()

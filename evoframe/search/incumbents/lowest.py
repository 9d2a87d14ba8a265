"""Each task's best solution so far, by the task's own rule."""

import math
from typing import Any

import numpy as np

from evoframe.parts.contracts import Genomes
from evoframe.tasks.outcomes import Costs, Outcomes


class Leader:
    """The solution with the lowest cost."""

    def __init__(self) -> None:
        self.genome: Genomes | None = None
        self.cost = math.inf
        self.merit = math.inf
        """What it was chosen by."""
        self.lowest = math.inf
        """The lowest cost of any feasible solution."""
        self.violation = 0.0

    @property
    def has_found_nothing(self) -> bool:
        return self.lowest == math.inf and self.violation in (0, math.inf)

    @property
    def lowests(self) -> list[float]:
        """`lowest` for each objective."""
        return [self.lowest]

    def consider(self, genomes: Genomes, outcomes: Outcomes) -> bool:
        """Whether one of these is a gain."""
        row = outcomes.costs.argmin()
        cost = outcomes.costs.item(row)
        if self.genome is not None and cost >= self.cost:
            return False
        self.genome = genomes[row].copy()
        self.cost = self.merit = self.lowest = cost
        return True

    def probe(self) -> Costs | float | None:
        """What evaluating `genome` again should give, as a row of `Outcomes.table`."""
        return self.cost if self.cost < math.inf else None

    def further_probes(self) -> list[tuple[Genomes, Costs]]:
        """Other genomes that the result rests on, each with what evaluating it again should give."""
        return []

    def saved(self) -> dict[str, Any]:
        return {
            "genome": self.genome,
            "cost": self.cost,
            "merit": self.merit,
            "lowest": self.lowest,
            "violation": self.violation,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.genome = saved["genome"]
        self.cost = saved["cost"]
        self.merit = saved["merit"]
        self.lowest = saved["lowest"]
        self.violation = saved["violation"]


class Validated(Leader):
    """The solution with the lowest cost on held-out data."""

    def consider(self, genomes: Genomes, outcomes: Outcomes) -> bool:
        costs, validation = outcomes.costs, outcomes.validation
        assert validation is not None
        self.lowest = min(self.lowest, costs.min().item())
        row = np.lexsort((costs, validation))[0]
        if self.genome is not None and (validation.item(row), costs.item(row)) >= (self.merit, self.cost):
            return False
        self.genome = genomes[row].copy()
        self.cost = costs.item(row)
        self.merit = validation.item(row)
        return True


class Feasible(Leader):
    """The feasible solution with the lowest cost or, while there is none, the one with the least violation."""

    def consider(self, genomes: Genomes, outcomes: Outcomes) -> bool:
        assert outcomes.details is not None
        violations = outcomes.details.violations
        row = np.lexsort((outcomes.costs, violations))[0]
        if self.genome is not None and (violations.item(row), outcomes.costs.item(row)) >= (self.violation, self.cost):
            return False
        self.genome = genomes[row].copy()
        self.cost = outcomes.costs.item(row)
        self.violation = violations.item(row)
        self.merit = self.lowest = self.cost if self.violation == 0 else math.inf
        return True

    def probe(self) -> Costs | None:
        return np.array([self.cost, self.violation]) if self.violation < math.inf else None

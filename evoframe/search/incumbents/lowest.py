"""`Incumbent` keeps the solution with the lowest cost, and is the base of every other kind of best."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from evoframe.arrays import Genomes, Indices, Reals
from evoframe.search.fronts import Front
from evoframe.search.result import Best
from evoframe.storage.records import restore, to_plain
from evoframe.tasks.base import BaseTask
from evoframe.tasks.outcomes import Outcomes, Values
from evoframe.tasks.spaces import Solutions

Decode = Callable[[Genomes], Solutions]


@dataclass(init=False, eq=False)
class Incumbent:
    """Keeps the feasible solution with the lowest cost or, while there is none, the one with the least violation.

    A checkpoint saves the fields. A subclass adds its own, and `choose_incumbent` says which tasks get it.
    """

    genome: Genomes | None = None
    cost: float = math.inf
    violation: float = 0.0
    constraints: Reals | None = None
    lowest: float = math.inf
    """The lowest cost of any feasible solution, which the history shows as `best`."""

    history_entry: ClassVar[str | None] = None
    """The name of a further entry that this kind of best adds to the history."""

    def __init__(self, task: BaseTask) -> None:
        self.task = task

    @property
    def has_found_nothing(self) -> bool:
        return self.lowest == math.inf and self.violation in (0, math.inf)

    def update(self, genomes: Genomes, solutions: Solutions, outcomes: Outcomes) -> bool:
        """Take in a generation, and say whether it brought a gain, which `patience` counts from."""
        row, standing = outcomes.best()
        if self.genome is not None and standing >= (self.violation, self.cost):
            return False
        self._keep_row(genomes, outcomes, row)
        self.lowest = math.inf if self.violation else self.cost
        return True

    def has_reached(self, cost: float) -> bool:
        """Say whether a feasible solution is known to have this cost or a lower one."""
        return self.lowest <= cost

    def history_value(self, name: str) -> Any:
        """Return this task's value for an entry that its own kind of best, or another task's, adds to the history."""
        return self.violation if name == "violation" else [self.lowest] if name == "ideal" else self.lowest

    def report(self, decode: Decode, solved_at: int | None) -> tuple[Best, Front | None]:
        if self.genome is None:
            return Best(self.task, math.inf, None, None, math.inf if self.task.is_constrained else 0), None
        solution = decode(self.genome[None])[0]
        return Best(self.task, self.cost, solution, self.genome.copy(), self.violation, solved_at=solved_at), None

    def evidence(self) -> tuple[Genomes, Reals] | None:
        """Return the genomes that `report` rests on, and their rows of `Outcomes.table`, for a resumed run to check."""
        if self.genome is None or self.has_found_nothing:
            return None
        constraints = () if self.constraints is None else self.constraints
        return self.genome[None], np.array([[self.cost, self.violation, *constraints]])

    def consider_unscored(self, genome: Genomes) -> None:
        """Take a genome whose cost is not known, to be reported only if there is no other."""
        if self.genome is None:
            self.genome, self.cost = genome.copy(), math.nan

    def reevaluation_size(self, *, is_last: bool, more: int = 0) -> int:
        """Return how many evaluations it wants for itself now or, with `is_last`, after `more` at the run's end."""
        return 0

    def begin_reevaluation(self, size: int) -> None:
        """Hear that those evaluations are granted."""

    def reevaluation(self) -> tuple[Genomes, Indices] | None:
        """Return the genomes that it wants evaluated next, and which draw each gets if solutions share their noise."""
        return None

    def finish_reevaluation(self, values: Values) -> bool:
        """Take in the values of those genomes, and say whether they brought a gain."""
        return False

    def copy(self) -> Self:
        return restore(copy.copy(self), copy.deepcopy(to_plain(self)))

    def _keep_row(self, genomes: Genomes, outcomes: Outcomes, row: int) -> None:
        """Make this row the incumbent."""
        self.genome = genomes[row].copy()
        self.cost = outcomes.costs.item(row)
        if self.task.is_constrained:
            self.violation = outcomes.violations.item(row)
            self.constraints = outcomes.constraints[row].copy()


@dataclass(init=False, eq=False)
class ValidationIncumbent(Incumbent):
    """Keeps the solution with the lowest cost on held-out data."""

    validation: float = math.inf

    history_entry = "validation"

    def update(self, genomes: Genomes, solutions: Solutions, outcomes: Outcomes) -> bool:
        held_out = self.task.sign * self.task.validate(solutions)  # type: ignore[attr-defined]
        validation = np.where(np.isfinite(held_out) & (outcomes.violations == 0), held_out, np.inf)
        self.lowest = min(self.lowest, outcomes.costs.min().item())
        row, standing = Outcomes.of(outcomes.costs, validation).best()
        if self.genome is not None and standing >= (self.validation, self.cost):
            return False
        self._keep_row(genomes, outcomes, row)
        self.validation = standing[0]
        return True

    def history_value(self, name: str) -> Any:
        return self.validation if name == "validation" else super().history_value(name)

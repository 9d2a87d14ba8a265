"""How solvers that keep members from one generation to the next compare them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals

SUPPORTS = frozenset({"constraints", "noise"})


class Scores(NamedTuple):
    """The real values. A population's `costs` may be only ranks within its generation."""

    costs: Reals
    violations: Reals

    @classmethod
    def of(cls, told: ef.Population) -> "Scores":
        return cls(told.objectives[:, 0], told.violations)

    def take(self, rows: NDArray[np.intp] | slice) -> "Scores":
        return Scores(self.costs[rows].copy(), self.violations[rows].copy())

    def followed_by(self, other: "Scores") -> "Scores":
        return Scores(np.append(self.costs, other.costs), np.append(self.violations, other.violations))


class Judge:
    """For one task: the smaller violation wins, as far as the run's constraint rule counts it, and then the cost."""

    def __init__(self, context: ef.Context, task: int) -> None:
        self.context, self.task = context, task
        self.is_noisy = context.tasks[task].noisy
        """If so, members must be evaluated again beside their rivals, or one that was lucky would stay for ever."""
        self.is_constrained = context.tasks[task].is_constrained

    def order(self, scores: Scores) -> NDArray[np.intp]:
        """The rows, best first."""
        if not self.is_constrained:
            return scores.costs.argsort(kind="stable")
        return np.lexsort((scores.costs, self.context.counted(scores.violations, self.task)))

    def duel(self, old: Scores, new: Scores) -> tuple[Reals, Reals]:
        """For each pair of rivals, the two numbers that decide between them."""
        if not self.is_constrained:
            return old.costs, new.costs
        before, after = self.context.counted(np.append(old.violations, new.violations), self.task).reshape(2, -1)
        is_level = before == after
        return np.where(is_level, old.costs, before), np.where(is_level, new.costs, after)


def some_starts(context: ef.Context, task: int) -> ef.Genomes:
    """As many of the task's known solutions as a population holds."""
    return context.starts[task][: context.population]

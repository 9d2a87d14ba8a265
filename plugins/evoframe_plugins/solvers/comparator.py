"""Solvers that keep members from one generation to the next compare them by Deb's feasibility rules."""

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Reals


class Comparator:
    """The smaller violation wins, as far as the run's constraint rule counts it, and then the lower cost."""

    def __init__(self, context: ef.Context, task: int) -> None:
        self.context, self.task = context, task
        self.is_noisy = context.tasks[task].noisy
        """If so, members must be evaluated again beside their rivals, or one that was lucky would stay for ever."""
        self.is_constrained = context.tasks[task].is_constrained

    def order(self, outcomes: ef.Outcomes) -> Indices:
        """Return the rows, best first."""
        if not self.is_constrained:
            return outcomes.costs.argsort(kind="stable")  # It is the same order, and twice as quick.
        return ef.Outcomes.of(outcomes.costs, self.context.counted(outcomes.violations, self.task)).order()

    def compare_pairs(self, old: ef.Outcomes, new: ef.Outcomes) -> tuple[Reals, Reals]:
        """Return, for each pair of rivals, the two numbers that decide between them."""
        if not self.is_constrained:
            return old.costs, new.costs
        before, after = self.context.counted(np.append(old.violations, new.violations), self.task).reshape(2, -1)
        is_level = before == after
        return np.where(is_level, old.costs, before), np.where(is_level, new.costs, after)

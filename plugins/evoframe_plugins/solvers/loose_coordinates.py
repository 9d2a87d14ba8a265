"""The coordinate search, for a distance from the front that reaches the objectives through a gentle curve."""

import numpy as np

import evoframe as ef
from evoframe_plugins.solvers.coordinate_search import CoordinateSearch

_TOLERANCE = 0.02  # Of the two halves' effects.


class LooseCoordinateSearch(CoordinateSearch):
    """The coordinate search, which also goes on where the cost is only nearly a sum of one term for each variable."""

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        assert self.lines
        costs = np.append(told.objectives[:, 0], self.lines.cost)
        if self.is_additive is None and (np.abs(costs) < 1e100).all():
            whole, first, second = costs[:-1] - costs[-1]
            if abs(whole - first - second) < _TOLERANCE * (abs(first) + abs(second)):
                self.is_additive = True
                return True
        return super().tell(briefing, told, rng)

"""Detects that a population has nothing more to give. Only differences of costs count, but for rounding."""

from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_RECENT = 10  # Generations.
_OUT_OF_REACH = 4  # Times its recent gain.


@dataclass(kw_only=True)
class StagnationCheck:
    levels: list[float] = field(default_factory=list)
    """The lowest cost after each generation since the restart or, until a point is feasible, the lowest violation."""
    is_feasible: bool = False

    def has_stalled(self, costs: Reals, violations: Reals, patience: int, briefing: ef.Solver.Briefing) -> bool:
        """Add a generation, and say whether the search has converged, long gained nothing, or settled far behind."""
        feasible = costs[violations == 0]
        if len(feasible) and not self.is_feasible:
            self.levels, self.is_feasible = [], True
        levels, standing = self.levels, np.sort(feasible if self.is_feasible else violations).tolist()
        levels.append(min(standing[:1] + levels[-1:]))
        if len(levels) <= 2 * _RECENT:
            return False
        wait = int(patience * (1 + briefing.genes / len(costs)))
        if len(levels) > wait and levels[-wait] == levels[-1]:
            return True
        if len(standing) < 2:
            return False
        level, record = standing[0], briefing.cost if self.is_feasible else briefing.violation
        spread = standing[len(standing) // 2] - level
        has_converged = spread + (levels[-_RECENT] - levels[-1]) <= 1e-12 * abs(level)
        recent_gain = levels[-1 - int(0.3 * len(levels))] - levels[-1]
        return bool(has_converged or level - record > _OUT_OF_REACH * (spread + recent_gain))

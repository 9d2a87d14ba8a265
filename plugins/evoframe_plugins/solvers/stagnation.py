"""When a population has nothing more to give. Only differences of costs count, but for the limit of float64."""

from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_RECENT = 10  # Generations.
_OUT_OF_REACH = 4  # Times its recent gain.


@dataclass(kw_only=True)
class Trail:
    levels: list[float] = field(default_factory=list)
    """An attempt's lowest cost after each generation or, until it has a feasible point, its lowest violation."""
    is_feasible: bool = False

    def has_stalled(self, costs: Reals, violations: Reals, patience: int, briefing: ef.Solver.Briefing) -> bool:
        """Add a generation. Has the attempt converged, long gained nothing, or settled far above the team's best?"""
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

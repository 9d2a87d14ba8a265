"""SHADE and CMA-ES on one task: they share its budget by their results, and each restarts when it stalls.

Only differences and ranks of costs are used, apart from a test for convergence at the limit of float64.
"""

import math

import numpy as np

from evoframe_plugins.algorithms.solvers.cma import Cma
from evoframe_plugins.algorithms.solvers.shade import Shade
from evoframe_plugins.arrays import Reals

SHADE, CMA = range(2)

_TRIAL = 10  # Generations that a fresh solver gets, whatever its record, if the budget allows.
_LEAST_SHARE, _CHALLENGER_SHARE = 0.1, 0.7
_OUT_OF_REACH = 10  # Times a solver's recent gain.
_GROWTH = 3  # Of CMA-ES's population at a restart, since a larger one sees past more local minima.
_RESTART_SIGMAS = 0.003, 0.3
_MOST_CMA_GENES = 1000
_SHADE_CELLS = 20


class Team:
    def __init__(self, genes: int, budget: int) -> None:
        """The populations suit the budget, which is in evaluations and may be overrun."""
        usual = 4 + 3 * math.log(genes)
        self.budget, self.spent = budget, 0
        self.cma_size = round(min(max(budget / (20 * genes), usual), 3 * usual))
        self.shade_size = min(max(budget // 400, 8), 50)
        self.shade = Shade(self.shade_size, genes, _SHADE_CELLS)
        sigma = min(0.3, 1.2 / math.sqrt(genes))  # In many dimensions, wider samples would all lie outside the box.
        self.cma = Cma(self.cma_size, genes, sigma, eager=True) if genes <= _MOST_CMA_GENES else None
        self.best, self.cost = np.full(genes, 0.5), math.inf
        self.records = [math.inf, math.inf]
        """Each solver's lowest cost ever."""
        self.trails: list[list[float]] = [[], []]
        """Each solver's lowest cost since its restart, after each generation."""
        self.turn, self.owed = SHADE, 0.0
        """Whose generation is out, and how many evaluations CMA-ES is behind its share."""
        self.points, self.migrant_count, self.helped = np.empty((0, genes)), 0, False

    def ask(self, rng: np.random.Generator, migrants: Reals) -> Reals:
        self.turn, self.migrant_count = self._next_turn(), len(migrants)
        if self.cma and self.turn == CMA:
            self.points = self.cma.ask(rng, migrants)
        else:
            self.points = np.concatenate((self.shade.ask(rng), migrants))
        return self.points

    def tell(self, costs: Reals, rng: np.random.Generator) -> None:
        own, row = len(costs) - self.migrant_count, costs.argmin()
        self.spent += len(costs)
        self.helped = bool(row >= own and costs[row] < self.cost)
        if costs[row] < self.cost:
            self.best, self.cost = self.points[row], costs.item(row)
        if self.cma and self.turn == CMA:
            self.cma.tell(costs, rng)
            standing = np.sort(costs[:own])
        else:
            self._tell_shade(costs[:own], rng)
            standing = np.sort(self.shade.costs)
        level, trail = standing.item(0), self.trails[self.turn]
        self.records[self.turn] = min(self.records[self.turn], level)
        trail.append(min([level, *trail[-1:]]))
        if self._has_stalled(trail, level, spread=standing.item(len(standing) // 2) - level, size=len(standing)):
            self._restart(rng)

    def _next_turn(self) -> int:
        if not self.cma:
            return SHADE
        ages = list(map(len, self.trails))
        if min(ages) < min(max(self.budget // 400, 2), _TRIAL):
            return CMA if ages[CMA] < ages[SHADE] else SHADE
        leader = CMA if self.records[CMA] <= self.records[SHADE] else SHADE
        is_at_best = [trail[-1] <= record for trail, record in zip(self.trails, self.records, strict=True)]
        if is_at_best[1 - leader] and not is_at_best[leader]:  # The leader has restarted, and the other still gains.
            other_share = _CHALLENGER_SHARE
        else:
            other_share = max(_LEAST_SHARE, 0.2 - 0.5 * self.spent / self.budget)
        share = 1 - other_share if leader == CMA else other_share
        turn = CMA if self.owed >= 0 else SHADE
        self.owed += (share - 1) * self.cma.size if turn == CMA else share * len(self.shade.costs)
        return turn

    def _tell_shade(self, costs: Reals, rng: np.random.Generator) -> None:
        self.shade.tell(costs, rng)
        if self.helped:
            worst = self.shade.costs.argmax()
            self.shade.members[worst], self.shade.costs[worst] = self.best, self.cost
        # It loses three fifths of its members over the first quarter of the budget.
        size = max(round(self.shade_size * (1 - 0.6 * min(4 * self.spent / self.budget, 1))), 8)
        if size < len(self.shade.costs):
            self.shade.shrink(size)

    def _has_stalled(self, trail: list[float], level: float, spread: float, size: int) -> bool:
        """`spread` is from a generation's best cost to its median."""
        if len(trail) <= 2 * _TRIAL:
            return False
        has_converged = spread + (trail[-_TRIAL] - trail[-1]) <= 1e-12 * abs(level)
        recent_gain = trail[-1 - int(0.3 * len(trail))] - trail[-1]
        is_outrun = level - self.cost > _OUT_OF_REACH * (spread + recent_gain)
        patience = int((60 if self.turn == CMA else 180) * (1 + len(self.best) / size))
        return has_converged or is_outrun or (len(trail) > patience and trail[-patience] == trail[-1])

    def _restart(self, rng: np.random.Generator) -> None:
        """SHADE starts from nothing, and CMA-ES from the best point, at a random scale."""
        self.trails[self.turn], genes = [], len(self.best)
        if self.cma and self.turn == CMA:
            left = self.budget - self.spent if self.spent < self.budget else self.spent
            size = max(min(_GROWTH * self.cma.size, left // (100 + 3 * genes), 100 * self.cma_size), self.cma_size)
            self.cma.restart(size, self.best, math.exp(rng.uniform(*np.log(_RESTART_SIGMAS))))
        else:
            self.shade = Shade(self.shade_size, genes, _SHADE_CELLS)

"""SHADE as a member of a team."""

from dataclasses import asdict

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.comparator import Judge, Scores
from evoframe_plugins.solvers.shade import Shade
from evoframe_plugins.solvers.stagnation import Trail
from evoframe_plugins.solvers.stateful import State, Stateful

_SHARE = 0.2
_AMPLE_BUDGET = 1000  # Evaluations a gene. With fewer, its share falls in proportion.
_CELLS, _PATIENCE = 20, 180
_LEAST_SIZE, _MOST_SIZE = 8, 50


class ShadeSolver(Stateful, ef.Solver):
    """SHADE from random points, with a population that suits the budget and shrinks as it is spent."""

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.shade: Shade | None = None
        self.trail = Trail()
        self.arrivals = 0

    def share(self, briefing: ef.Solver.Briefing) -> float:
        return 0 if briefing.is_noisy else _SHARE * min(briefing.budget / (_AMPLE_BUDGET * briefing.genes), 1)

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        self.shade = Shade.empty(_first_size(briefing), briefing.genes, _CELLS)
        self.trail = Trail()

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        shade, judge = self.shade, Judge(self.context, briefing.task)
        assert shade
        if not shade.filled:
            shade.u = briefing.draw(len(shade.costs), rng)
            return shade.u
        if self.arrivals < briefing.arrivals:
            self.arrivals = briefing.arrivals
            worst = judge.order(shade.scores)[-1]
            shade.members[worst] = briefing.best
            shade.costs[worst], shade.violations[worst] = briefing.cost, briefing.violation
        return shade.ask(judge, rng)

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        shade, judge = self.shade, Judge(self.context, briefing.task)
        assert shade
        shade.tell(judge, Scores.of(told), rng)
        # It loses three fifths of its members over the first quarter of the budget.
        size = max(round(_first_size(briefing) * (1 - 0.6 * min(4 * briefing.spent / briefing.budget, 1))), _LEAST_SIZE)
        if size < len(shade.costs):
            shade.shrink(judge, size)
        return not self.trail.has_stalled(shade.costs, shade.violations, _PATIENCE, briefing)

    def saved(self) -> State:
        return {"shade": self.shade and asdict(self.shade), "trail": asdict(self.trail), "arrivals": self.arrivals}

    def restore(self, state: State) -> None:
        self.shade = state["shade"] and Shade(**state["shade"])
        self.trail = Trail(**state["trail"])
        self.arrivals = state["arrivals"]


def _first_size(briefing: ef.Solver.Briefing) -> int:
    return min(max(briefing.budget // 400, _LEAST_SIZE), _MOST_SIZE)

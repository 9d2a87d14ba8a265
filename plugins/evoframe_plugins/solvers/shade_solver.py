"""SHADE serves here as a member of a portfolio."""

from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.comparator import Comparator
from evoframe_plugins.solvers.shade import Shade
from evoframe_plugins.solvers.stagnation import StagnationCheck

_SHARE = 0.2
_AMPLE_BUDGET = 1000  # Evaluations a gene. With fewer, its share falls in proportion.
_CELLS, _PATIENCE = 20, 180
_LEAST_SIZE, _MOST_SIZE = 8, 50


@dataclass
class _State:
    shade: Shade | None = None
    stagnation: StagnationCheck = field(default_factory=StagnationCheck)
    accepted_migrants: int = 0


class ShadeSolver(ef.Solver):
    """Runs SHADE from random points, with a population that suits the budget and shrinks as it is spent."""

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.state = _State()

    def share(self, briefing: ef.Solver.Briefing) -> float:
        return 0 if briefing.is_noisy else _SHARE * min(briefing.budget / (_AMPLE_BUDGET * briefing.genes), 1)

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        self.state.shade = Shade.empty(_first_size(briefing), briefing.genes, _CELLS)
        self.state.stagnation = StagnationCheck()

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        shade, comparator = self.state.shade, Comparator(self.context, briefing.task)
        assert shade
        if not shade.filled:
            shade.u = briefing.draw(len(shade.costs), rng)
            return shade.u
        if self.state.accepted_migrants < briefing.accepted_migrants:
            self.state.accepted_migrants = briefing.accepted_migrants
            worst = comparator.order(shade.outcomes)[-1]
            shade.members[worst] = briefing.best
            shade.costs[worst], shade.violations[worst] = briefing.cost, briefing.violation
        return shade.ask(comparator, rng)

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        shade, comparator = self.state.shade, Comparator(self.context, briefing.task)
        assert shade
        shade.tell(comparator, told.outcomes, rng)
        # It loses three fifths of its members over the first quarter of the budget.
        size = max(round(_first_size(briefing) * (1 - 0.6 * min(4 * briefing.spent / briefing.budget, 1))), _LEAST_SIZE)
        if size < len(shade.costs):
            shade.shrink(comparator, size)
        return not self.state.stagnation.has_stalled(shade.costs, shade.violations, _PATIENCE, briefing)


def _first_size(briefing: ef.Solver.Briefing) -> int:
    return min(max(briefing.budget // 400, _LEAST_SIZE), _MOST_SIZE)

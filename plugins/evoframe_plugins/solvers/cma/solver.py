"""CMA-ES serves here as a member of a portfolio."""

import math
from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.cma.cma import Cma
from evoframe_plugins.solvers.cma.diagonal import DiagonalCma
from evoframe_plugins.solvers.cma.prescreening import SurrogatePrescreening
from evoframe_plugins.solvers.lagrangian import Lagrangian, own_constraints
from evoframe_plugins.solvers.stagnation import StagnationCheck

_FIRST_SIGMA, _MIGRANT_SIGMA, _RESTART_SIGMAS = 0.2, 0.04, (0.01, 0.3)
_GROWTH = 3  # A restart's population is this much larger, since that sees past more local minima.
_GENERATIONS_A_GENE, _MOST_FIRST_SIZE = 20, 3  # The first population is up to three times the usual, if these fit.
_PATIENCE = 60
_LEAST_DEVIATION = 0.3  # In whole numbers, so that an integer never stops changing.
_MOST_MODELLED_GENES = 20
_MODELLED_BUDGET = 200  # Evaluations a gene. Whoever can afford more would rather not wait for the fits.
_BEND = 0.03  # Farther than this from a bound, a point stays where it is.


@dataclass
class _State:
    cma: Cma | DiagonalCma | None = None
    prescreening: SurrogatePrescreening = field(default_factory=SurrogatePrescreening)
    lagrangian: Lagrangian = field(default_factory=Lagrangian)
    stagnation: StagnationCheck = field(default_factory=StagnationCheck)
    accepted_migrants: int = 0


class CmaSolver(ef.Solver):
    """Runs CMA-ES with restarts, and skips the evaluations that a quadratic model can stand in for."""

    def start(self, context: ef.Context) -> None:
        self.tasks = context.tasks
        self.state = _State()

    def share(self, briefing: ef.Solver.Briefing) -> float:
        return 1

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        """Start at the portfolio's best point, closely if that is a migrant. Half of the restarts are elsewhere."""
        n, usual = briefing.genes, 4 + 3 * math.log(briefing.genes)
        size = round(min(max(briefing.budget / (_GENERATIONS_A_GENE * n), usual), _MOST_FIRST_SIZE * usual))
        # In many dimensions, wider samples would all lie outside the cube.
        first_sigma = min(_FIRST_SIGMA * briefing.width, 1.2 / math.sqrt(n))
        m = briefing.best
        has_migrant = self.state.accepted_migrants < briefing.accepted_migrants
        if has_migrant:
            sigma = briefing.width * _MIGRANT_SIGMA
        elif self.state.cma is None:
            sigma = first_sigma
        else:
            sigma = math.exp(rng.uniform(*np.log(_RESTART_SIGMAS)))
            left = briefing.budget - briefing.spent if briefing.spent < briefing.budget else briefing.spent
            size = max(min(_GROWTH * self.state.cma.size, left // (100 + 3 * n), 100 * size), size)
            if briefing.is_noisy or rng.random() < 0.5:
                m = 0.2 + 0.6 * briefing.draw(1, rng)[0]
                sigma = first_sigma
        size = math.ceil(size / briefing.batch) * briefing.batch

        can_learn_all = n <= 100 or (n <= 1000 and briefing.budget > 10 * n * n)
        cma = (Cma if can_learn_all else DiagonalCma).around(
            from_cube(m), sigma, size, is_active=not _is_cautious(briefing)
        )
        if has_migrant and n <= _MOST_MODELLED_GENES and briefing.shape is not None:
            cma.reshape(briefing.shape)
        self.state = _State(cma, accepted_migrants=briefing.accepted_migrants)

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        cma, prescreening = self.state.cma, self.state.prescreening
        assert cma
        if not len(prescreening.waiting):
            cma.sample(rng)
            if prescreening.model:
                cma.inject(from_cube(np.clip(prescreening.model.minimiser(), 0, 1))[None])
            points = to_cube(cma.m + cma.sigma * _stretch(cma, briefing) * cma.y)
            prescreening.open(points, _is_modelled(self.tasks[briefing.task], briefing))
        return prescreening.ask(briefing.batch)

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        cma, prescreening = self.state.cma, self.state.prescreening
        assert cma
        outcomes = told.outcomes
        costs, violations = outcomes.costs, outcomes.violations
        merits = self.state.lagrangian.merits(costs, own_constraints(told)) if briefing.is_constrained else costs
        prescreening.tell(merits, cma)
        if len(prescreening.waiting):
            return True
        merits = prescreening.costs
        if not briefing.is_constrained:
            costs, violations = merits, np.where(merits < np.inf, 0.0, np.inf)
        ranking = merits.argsort(kind="stable")
        if merits[ranking[-1]] == np.inf:  # Among failures, those nearest to a good point are the best guide.
            ranking = np.lexsort((((prescreening.points - briefing.best) ** 2).sum(axis=1), violations, merits))
        if self.state.accepted_migrants < briefing.accepted_migrants:
            if _is_far_behind(cma, costs, briefing):
                return False
            self.state.accepted_migrants = briefing.accepted_migrants
            cma.inject(from_cube(briefing.best)[None])
            ranking = np.append(len(costs), ranking)

        before, stretch = cma.m, _stretch(cma, briefing)
        cma.update(ranking)
        cma.m = before + stretch * (cma.m - before)
        return not self.state.stagnation.has_stalled(costs, violations, _PATIENCE, briefing)


def _is_cautious(briefing: ef.Solver.Briefing) -> bool:
    # With noise and an ample budget, plain CMA-ES gets further than one that trusts each ranking more.
    return briefing.is_noisy and briefing.budget > _MODELLED_BUDGET * briefing.genes


def _is_modelled(task: ef.BaseTask, briefing: ef.Solver.Briefing) -> bool:
    # Noise that a whole generation shares would mislead a fit across generations. Other noise only lowers its τ.
    is_plain = not (task.shares_noise or briefing.is_constrained or _is_cautious(briefing))
    return is_plain and briefing.genes <= _MOST_MODELLED_GENES and briefing.spent < _MODELLED_BUDGET * briefing.genes


def _is_far_behind(cma: Cma, costs: Reals, briefing: ef.Solver.Briefing) -> bool:
    """Say whether it would be quicker to start again at the portfolio's best point than to walk there."""
    lowest, median = np.sort(costs)[[0, len(costs) // 2]].tolist()
    return bool(lowest - briefing.cost > 2 * (median - lowest) and np.abs(briefing.best - cma.m).max() > 1e-3)


def _stretch(cma: Cma, briefing: ef.Solver.Briefing) -> Reals | float:
    """Return a factor for each gene's steps, which keeps those of whole numbers from shrinking to nothing."""
    if not briefing.has_integers:
        return 1
    return np.maximum(_LEAST_DEVIATION * briefing.grid / (cma.sigma * cma.deviations), 1)


@ef.kernel(allocates=True)
def to_cube(points: Reals) -> Reals:
    """Map all space onto the unit cube as pycma's BoundTransform does: mirror it, and round off the crease."""
    inside, width = points.copy(), 1 + 2 * _BEND
    for row in range(len(points)):
        for gene in range(points.shape[1]):
            if not _BEND <= points[row, gene] <= 1 - _BEND:
                along = width - abs((points[row, gene] + _BEND) % (2 * width) - width)
                gap = min(along, width - along)
                gap = gap**2 / (4 * _BEND) if gap < 2 * _BEND else gap - _BEND
                inside[row, gene] = gap if along < width / 2 else 1 - gap
    return inside


def from_cube(inside: Reals) -> Reals:
    """Return points that `to_cube` maps onto these."""
    gap = np.minimum(inside, 1 - inside)
    moved = 2 * np.sqrt(_BEND * gap) - _BEND
    return np.where(gap >= _BEND, inside, np.where(inside < 0.5, moved, 1 - moved))

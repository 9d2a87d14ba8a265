"""A scalarised search reaches the front at one point, with the single-objective solvers of `auto`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Mask, Reals, empty
from evoframe_plugins.auto.portfolio import Portfolio, start_solvers

_SAMPLES = 3  # For each gene, in the analysis of the variables.
_MOST_ANALYSIS = 0.1  # A share of the budget.
_PORTFOLIO_BUDGET = 0.6  # The share of what is left that a portfolio plans for.
_SIGNIFICANT_GAIN = 1e-4  # A share of the front's extent in an objective.
_LEAST_PATIENCE, _PATIENCE_A_GENE = 30, 10  # Evaluations without such a gain, after which a subproblem has stalled.
_MINOR_WEIGHT = 1e-3


@dataclass(kw_only=True)
class Subproblem:
    """Stands for one weighted sum of the objectives. All points are in the unit cube of the task's own genes."""

    anchor: Reals
    """The point that it starts from. Genes that are not `free` stay there."""
    extents: Reals
    """The extent of the population's front in each objective."""
    free: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    weights: Reals = field(default_factory=empty)
    """The objectives' weights, which it gets once the variables are analysed."""
    last_gain: Reals = field(default_factory=empty)
    """The objectives and the violation at its last significant gain."""
    idle: int = 0
    """The evaluations since then."""

    def complete(self, points: Reals) -> Reals:
        """Add the anchor's other genes to points that have only the free ones."""
        whole = np.tile(self.anchor, (len(points), 1))
        whole[:, self.free] = points
        return whole


@dataclass(kw_only=True)
class SearchState:
    briefing: ef.Solver.Briefing
    """The briefing for the whole task. Its `spent` counts the population's evaluations too."""
    is_position: Mask
    """True for each position variable: one that was ever seen to improve one objective and worsen another."""
    subproblems: int = 0
    subproblem: Subproblem | None = None
    portfolio: Portfolio | None = None


class ScalarisedSearch:
    """Each subproblem analyses the variables as MOEA/DVA does, holds those of position, and solves for the rest."""

    def __init__(self, context: ef.Context, task: int, solvers: Sequence[ef.Spec]) -> None:
        self.objectives = context.tasks[task].objectives
        self.solvers, briefing = start_solvers(context, task, solvers)
        # The analysis would say little of named variables, as a choice has several genes.
        is_named = context.tasks[task].default_encoding == "named"
        self.state = SearchState(briefing=briefing, is_position=np.full(briefing.genes, is_named))
        self._context = context

    @property
    def subproblem(self) -> Subproblem:
        assert self.state.subproblem
        return self.state.subproblem

    @property
    def best(self) -> Reals | None:
        if not (self.state.portfolio and self.subproblem.last_gain.size):
            return None
        return self.subproblem.complete(self.state.portfolio.briefing.best[None])[0]  # type: ignore[no-any-return]

    @property
    def holds_genes(self) -> bool:
        return bool(self.state.is_position.any() and not self.state.is_position.all())

    @property
    def has_stalled(self) -> bool:
        subproblem = self.state.subproblem
        return subproblem is not None and subproblem.idle > _LEAST_PATIENCE + _PATIENCE_A_GENE * len(subproblem.free)

    def begin(self, anchor: Reals, extents: Reals, rng: np.random.Generator) -> None:
        """Start a new subproblem."""
        state = self.state
        state.subproblem, state.portfolio = Subproblem(anchor=anchor, extents=extents), None
        state.subproblems += 1
        affords_analysis = _SAMPLES * state.briefing.genes <= _MOST_ANALYSIS * state.briefing.budget
        if self.objectives == 1 or state.is_position.all() or not affords_analysis:
            self._start_portfolio(None, rng)

    def ask(self, migrants: Reals, batch: int, rng: np.random.Generator) -> Reals:
        """Return the next points. The portfolio tries the migrants' free genes too."""
        portfolio, subproblem = self.state.portfolio, self.subproblem
        if portfolio is None:
            return _vary_each_gene(subproblem.anchor, rng)
        portfolio.briefing.batch = batch
        if not portfolio.briefing.spent:
            migrants = subproblem.anchor[None] if self.state.subproblems > 1 or self.objectives == 1 else migrants[:0]
        return subproblem.complete(portfolio.ask(self.solvers, migrants.take(subproblem.free, 1), rng))

    def tell(self, told: ef.Population, rng: np.random.Generator) -> None:
        portfolio, subproblem = self.state.portfolio, self.subproblem
        objectives = told.objectives[:, : self.objectives]
        if portfolio is None:
            self._analyse_variables(objectives, rng)
            return
        with np.errstate(all="ignore"):
            costs = objectives @ subproblem.weights
        costs[~np.isfinite(costs)] = np.inf
        scalarised = ef.Outcomes(costs[:, None], told.violations, told.constraints)
        if portfolio.briefing.is_constrained:
            members = ef.Population(told.genomes, self._context.ranks(scalarised, told.skills), told.skills, scalarised)
        else:
            members = ef.Population(told.genomes, costs, told.skills)
        portfolio.tell(self.solvers, members, rng)

        row, standing = scalarised.best()
        subproblem.idle += len(told)
        if standing <= (portfolio.briefing.violation, portfolio.briefing.cost) and costs[row] < np.inf:
            outcome, last = np.append(objectives[row], told.violations[row]), subproblem.last_gain
            if (
                not last.size
                or (outcome < last - _SIGNIFICANT_GAIN * np.append(subproblem.extents, 100 * last[-1])).any()
            ):
                subproblem.last_gain, subproblem.idle = outcome, 0

    def _analyse_variables(self, objectives: Reals, rng: np.random.Generator) -> None:
        """Find the position variables, from the anchor's costs and then those of each gene's samples."""
        lines = np.insert(objectives[1:].reshape(-1, _SAMPLES, self.objectives), 0, objectives[0], axis=1)
        is_better = np.asarray((lines[:, :, None] < lines[:, None]).any(axis=3))
        self.state.is_position |= (is_better & is_better.mT).any(axis=(1, 2))
        moves = lines[~self.state.is_position].reshape(-1, self.objectives)
        self._start_portfolio(half_ranges(moves) if self.holds_genes else None, rng)

    def _start_portfolio(self, free_ranges: Reals | None, rng: np.random.Generator) -> None:
        """With genes held, each objective is scaled by how far the free ones move it, and otherwise by the front."""
        whole, subproblem = self.state.briefing, self.subproblem
        if free_ranges is None:
            subproblem.free = np.arange(whole.genes)
            subproblem.weights = self._choose_weights(rng) / np.where(subproblem.extents > 0, subproblem.extents, 1)
        else:
            subproblem.free = np.flatnonzero(~self.state.is_position)
            subproblem.weights = (free_ranges > 0) / np.where(free_ranges > 0, free_ranges, 1)
        for solver in self.solvers:
            self._context.restart(solver)
        budget = max(round(_PORTFOLIO_BUDGET * max(whole.budget - whole.spent, whole.budget // 4)), 1)
        grid, best = whole.grid[subproblem.free], subproblem.anchor[subproblem.free]
        briefing = replace(whole, grid=grid, best=best, has_gradient=False, budget=budget, spent=0)
        self.state.portfolio = Portfolio.of(self.solvers, briefing)

    def _choose_weights(self, rng: np.random.Generator) -> Reals:
        """Aim at the front's middle first, then at each end, and then anywhere."""
        number = self.state.subproblems
        if number == 1:
            return np.ones(self.objectives)
        if number <= 1 + self.objectives:
            return np.where(np.arange(self.objectives) == number - 2, 1, _MINOR_WEIGHT)
        return rng.dirichlet(np.ones(self.objectives))


def half_ranges(objectives: Reals) -> Reals:
    """Return half of each objective's range, which cannot overflow, over the rows that are finite."""
    finite = objectives[np.isfinite(objectives[:, 0])]
    return np.ptp(finite / 2, axis=0) if len(finite) else np.zeros(objectives.shape[1])


def _vary_each_gene(anchor: Reals, rng: np.random.Generator) -> Reals:
    """Return the anchor, and then for each gene a few points that differ from it only there."""
    genes = np.arange(len(anchor)).repeat(_SAMPLES)
    points = np.tile(anchor, (1 + len(genes), 1))
    points[1 + np.arange(len(genes)), genes] = (np.arange(len(genes)) % _SAMPLES + rng.random(len(genes))) / _SAMPLES
    return points

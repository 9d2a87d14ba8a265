"""Searches globally along every axis at once, for costs that are a sum of one term for each variable."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_OPENING_SHARE, _LATER_SHARE = 10_000, 0.01
_SHARE_BESIDE_A_GRADIENT = 10  # A descent on the user's gradient costs less than one of its rounds, so it goes first.
_SHARE_WITH_INTEGERS = 0.3  # No other solver tries each neighbouring whole number.
_MOST_OPENING = 0.8  # Of the budget.
_AMPLE_BUDGET = 500  # Evaluations a gene.
_LEAST_ROUNDS = 10  # It takes six to reach the bottom of a parabola, so with fewer to spend others do better.
_PATIENCE = 20  # Rounds without gain that end the opening.
_MOST_ROUNDS, _MOST_ROUNDS_IF_COUPLED = 150, 10
_WANTED_GAIN = 1e-3  # Of an axis's mean rise.
_MOST_GENES = 2000


@dataclass(kw_only=True)
class _Lines:
    """Holds what is known along the axes through one point. The tables have a row for each gene, padded with NaN."""

    base: Reals
    cost: float
    places: Reals
    """The places that were tried, in ascending order."""
    rises: Reals
    """The cost's rise over that of the base, at each place."""
    trials: Reals
    """The place that each gene is trying."""
    idle: int = 0
    """The rounds since one gained anything to speak of."""

    def add(self, costs: Reals) -> None:
        """Add the costs of the trials that are not NaN."""
        rises = np.full(len(self.base), np.nan)
        rises[~np.isnan(self.trials)] = costs - self.cost
        gain = np.nansum(np.maximum(np.nanmin(self.rises, axis=1) - rises, 0))
        self.idle = 0 if gain > 1e-9 * np.nanmax(np.abs(self.rises)) else self.idle + 1
        places = np.column_stack((self.places, self.trials))
        order = places.argsort(axis=1)
        self.places = np.take_along_axis(places, order, 1)
        self.rises = np.take_along_axis(np.column_stack((self.rises, rises)), order, 1)


@dataclass
class _State:
    lines: _Lines | None = None
    is_additive: bool | None = None
    is_first: bool = True


class CoordinateSearch(ef.Solver):
    """Searches along each axis by parabolas and by halving the most promising interval, and joins the best of each."""

    tolerance = 1e-9
    """The share by which two effects may miss their joint one, for the cost to count as additive."""

    def start(self, context: ef.Context) -> None:
        self.state = _State()

    def share(self, briefing: ef.Solver.Briefing) -> float:
        if briefing.is_noisy or briefing.genes > _MOST_GENES or not briefing.affords(briefing.genes + 1):
            return 0
        if briefing.budget < _LEAST_ROUNDS * briefing.genes:
            return _LATER_SHARE
        is_fresh = self.state.is_first and briefing.spent < _MOST_OPENING * briefing.budget
        is_gaining = self.state.lines is None or self.state.lines.idle <= _PATIENCE
        if briefing.is_constrained:  # It ignores constraints, so it pays only if the unconstrained optimum is feasible.
            return 1 if self.state.is_first and briefing.budget >= _AMPLE_BUDGET * briefing.genes else 0
        if is_fresh and is_gaining:
            return _SHARE_BESIDE_A_GRADIENT if briefing.has_gradient else _OPENING_SHARE
        return _SHARE_WITH_INTEGERS if briefing.has_integers else _LATER_SHARE

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        base = _snap(briefing.best[:, None], briefing.grid)
        self.state.lines = _Lines(base=base[:, 0], cost=briefing.cost, places=base, rises=0 * base, trials=base[:, 0])

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        lines = self.state.lines
        assert lines
        if self.state.is_additive is None:
            return _swap_genes(lines.base, briefing.draw(1, rng)[0], rng)
        lines.trials = _next_places(lines.places, lines.rises, briefing.grid, rng)
        genes = np.flatnonzero(~np.isnan(lines.trials))
        points = np.tile(lines.base, (len(genes) + 1, 1))
        points[np.arange(len(genes)), genes] = lines.trials[genes]
        points[-1] = lines.places[np.arange(briefing.genes), np.nanargmin(lines.rises, axis=1)]
        return points

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        lines = self.state.lines
        assert lines
        costs = told.objectives[:, 0]
        is_usable = bool((np.abs(costs) < 1e100).all()) and abs(lines.cost) < 1e100
        if self.state.is_additive is None:
            goes_on = self.state.is_additive = is_usable and _adds_up(lines.cost, costs, self.tolerance)
        else:
            most = _MOST_ROUNDS if self.state.is_additive else _MOST_ROUNDS_IF_COUPLED
            goes_on = is_usable and len(costs) > 1 and lines.places.shape[1] < most
            if goes_on:
                lines.add(costs[:-1])
        self.state.is_first &= goes_on
        return goes_on


class LooseCoordinateSearch(CoordinateSearch):
    """Searches along the axes also where the cost is only nearly a sum of one term for each variable."""

    tolerance = 0.02


def _swap_genes(base: Reals, other: Reals, rng: np.random.Generator) -> Reals:
    """Return another point, and the two that it and the base become by swapping half of their genes."""
    is_swapped = rng.permutation(len(base)) % 2 == 0
    return np.array([other, np.where(is_swapped, other, base), np.where(is_swapped, base, other)])


def _adds_up(base: float, costs: Reals, tolerance: float) -> bool:
    """Test whether swapping genes between two points has left the sum of their costs as it was."""
    whole, first, second = costs - base
    return bool(abs(whole - first - second) < tolerance * (abs(first) + abs(second)))


def _snap(places: Reals, grid: Reals) -> Reals:
    """Move each whole number's gene to the middle of its cell."""
    width = np.where(grid > 0, grid, 1)[:, None]
    middles = (np.minimum(places // width, np.round(1 / width) - 1) + 0.5) * width
    return np.where(grid[:, None] > 0, middles, places)


def _next_places(x: Reals, y: Reals, grid: Reals, rng: np.random.Generator) -> Reals:
    """Return, for each gene, the most promising place that it has not tried, or NaN if there is none."""
    genes, known = x.shape
    if known < 4:
        place = _snap([rng.random((genes, 1)), np.zeros((genes, 1)), np.ones((genes, 1))][known - 1], grid)
        return np.where((place == x).any(axis=1), np.nan, place[:, 0])
    y = y - np.nanmin(y, axis=1, keepdims=True)
    scale = np.nanmean(y, axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        # An interval is as hard as the least curvature that would take it below the best so far (STEP).
        roots = np.sqrt(y + _WANTED_GAIN * scale)
        difficulty = (roots[:, :-1] + roots[:, 1:]) / np.diff(x)
        halves = _best_of(_snap((x[:, :-1] + x[:, 1:]) / 2, grid), difficulty, x[:, :-1], x[:, 1:])
        if known % 2 == 0:
            return halves

        # In every other round, the deepest parabola through a dip and its two neighbours comes first.
        slopes = np.diff(y) / np.diff(x)
        left, right = slopes[:, :-1], slopes[:, 1:]
        bend = (right - left) / (x[:, 2:] - x[:, :-2])
        bottoms = (x[:, :-2] + x[:, 1:-1]) / 2 - left / (2 * bend)
        depth = y[:, 1:-1] - bend * (bottoms - x[:, 1:-1]) ** 2
        is_promising = (left <= 0) & (right >= 0) & (depth < -1e-13 * scale)
        bottoms = _snap(bottoms, grid)
        depth[~is_promising | (bottoms == x[:, 1:-1])] = np.nan
        bottom = _best_of(bottoms, depth, x[:, :-2], x[:, 2:])
    return np.where(np.isnan(bottom), halves, bottom)


def _best_of(places: Reals, scores: Reals, lower: Reals, upper: Reals) -> Reals:
    """Return, in each row, the place of the lowest score among those strictly between their bounds, or NaN."""
    is_new = (lower < places) & (places < upper) & ~np.isnan(scores)
    rows, best = np.arange(len(places)), np.where(is_new, scores, np.inf).argmin(axis=1)
    return np.where(is_new[rows, best], places[rows, best], np.nan)

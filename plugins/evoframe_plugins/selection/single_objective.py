"""These selections only compare costs, so zero, negative and infinite ones need no care."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Reals

_TIER_CHANCES = np.array([1, 0.8, 0.6])


def elitist(candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
    """The best survive. A child wins a tie with a parent, so that the search can drift across a plateau."""
    costs = ef.frozen(candidates.costs, np.float64)
    order = costs.argsort()
    _youngest_first(costs, order, np.empty((2, len(costs)), np.intp))  # A stable sort takes several times as long.
    return order[:count]


@ef.kernel
def _youngest_first(costs: Reals, order: Indices, work: Indices) -> None:
    """Rearrange each run of equal costs in `order`, so that later rows come first."""
    run_of, next_place = work[0], work[1]
    run = 0
    has_ties = False
    for place in range(len(order)):
        is_tied = place > 0 and costs[order[place]] == costs[order[place - 1]]
        has_ties |= is_tied
        run = run if is_tied else place
        run_of[order[place]] = run
        next_place[place] = place
    if has_ties:
        for row in range(len(costs) - 1, -1, -1):
            order[next_place[run_of[row]]] = row
            next_place[run_of[row]] += 1


@dataclass
class Tournament:
    """Each survivor is the best of `size` candidates, drawn with replacement."""

    size: int = 2

    def __post_init__(self) -> None:
        ef.check_number("size", self.size, 1, 1000, whole=True)

    def __call__(self, candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
        entrants = rng.integers(len(candidates), size=(count, self.size))
        return entrants[np.arange(count), candidates.costs[entrants].argmin(axis=1)]  # type: ignore[no-any-return]


def roulette(candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
    """Survivors are drawn with replacement, in proportion to MFEA's scalar fitness, 1 / rank."""
    fitness = 1 / np.arange(1, len(candidates) + 1)
    return rng.choice(candidates.costs.argsort(), count, p=fitness / fitness.sum())


def one_to_one(candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
    """Child i replaces parent i if it is no worse, as in differential evolution."""
    if len(candidates) != 2 * count:
        raise ef.EvoframeError(
            "The one-to-one selection needs a child for each parent, which this algorithm does not make."
        )
    return np.arange(count) + count * (candidates.costs[count:] <= candidates.costs[:count])


@dataclass
class EliteAndRanked:
    """In MGADNN (Li and Mo, 2021), the best fill half of the places, and the rest are drawn in proportion to rank."""

    favour: str = "worse"
    """The candidates that the draw favours: "worse" or "better"."""

    def __post_init__(self) -> None:
        ef.check_choice("favour", self.favour, ("worse", "better"))

    def __call__(self, candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
        order, elite = candidates.costs.argsort(kind="stable"), (count + 1) // 2
        # One whose cost is not finite, say after a diverged training, ranks last and must not be the likeliest.
        eligible = max(np.isfinite(candidates.costs).sum(), count)
        ranks = np.arange(elite, eligible) + 1
        weights = ranks if self.favour == "worse" else ranks[::-1]
        drawn = rng.choice(order[elite:eligible], count - elite, replace=False, p=weights / weights.sum())
        return np.concatenate([order[:elite], drawn])


def tiers(candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
    """Of the best `count`, the best, middle and worst thirds survive with probability 1, 0.8 and 0.6.

    These are Liu's tiers, from the MGADNN paper. The best of the other candidates fill the places that are left.
    """
    order = candidates.costs.argsort(kind="stable")
    leading = order[:count]
    survives = rng.random(count) < _TIER_CHANCES[np.arange(count) * 3 // count]
    return np.concatenate([leading[survives], order[count:], leading[~survives]])[:count]

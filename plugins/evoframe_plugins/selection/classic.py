"""The textbook selections. Each compares costs only, so zero, negative and infinite ones need no care."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import evoframe as ef

Indices = NDArray[np.intp]

_FEW = 200


def elitist(candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
    """The best survive. A child wins a tie with a parent, so that the search can drift across a plateau."""
    costs = candidates.costs
    order = np.empty(len(costs), np.intp)
    if len(costs) <= _FEW and _order_by_counting(ef.frozen(costs, np.float64), order):
        return order[:count]
    order = costs.argsort()
    if count < len(costs) and costs[order[count - 1]] == costs[order[count]]:  # Only then is a stable sort worth it.
        order = len(costs) - 1 - costs[::-1].argsort(kind="stable")
    return order[:count]


@ef.kernel
def _order_by_counting(costs: NDArray[np.float64], order: Indices) -> bool:
    """Each goes after all that beat it. That takes n² comparisons, but they fill vectors. False means a NaN."""
    for row in range(len(costs)):
        cost, place = costs[row], 0
        if np.isnan(cost):
            return False
        for other in range(len(costs)):
            place += costs[other] <= cost if other > row else costs[other] < cost
        order[place] = row
    return True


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

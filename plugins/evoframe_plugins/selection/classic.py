"""The textbook selections. Each compares costs only, so zero, negative and infinite ones need no care."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import evoframe as ef

Indices = NDArray[np.intp]


def elitist(candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
    """The best survive. A child wins a tie with a parent, so that the search can drift across a plateau."""
    costs = ef.frozen(candidates.costs, np.float64)
    order = costs.argsort()
    _youngest_first(costs, order, np.empty((2, len(costs)), np.intp))  # A stable sort takes several times as long.
    return order[:count]


@ef.kernel
def _youngest_first(costs: NDArray[np.float64], order: Indices, work: Indices) -> None:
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

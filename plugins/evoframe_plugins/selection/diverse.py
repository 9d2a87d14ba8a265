"""Selections that let some of the worse candidates survive, from the MGADNN paper (Li and Mo, 2021)."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.selection.classic import Indices

_TIER_CHANCES = np.array([1, 0.8, 0.6])


@dataclass
class EliteAndStragglers:
    """The best fill half of the places. The rest are drawn from all others, in proportion to their rank."""

    favour: str = "worse"
    """Or "better", which reverses the weighting."""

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
    """Liu's tiers: of the best `count`, the best, middle and worst thirds survive with probability 1, 0.8 and 0.6.

    The places of those that drop out go to the best of the other candidates.
    """
    order = candidates.costs.argsort(kind="stable")
    leading = order[:count]
    survives = rng.random(count) < _TIER_CHANCES[np.arange(count) * 3 // count]
    return np.concatenate([leading[survives], order[count:], leading[~survives]])[:count]

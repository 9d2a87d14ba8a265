"""These are NSGA-II, and the multifactorial algorithms that are built on it."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
from deap.base import Toolbox

import evoframe as ef
from evoframe.networks.kernels import draw_key, uniform
from evoframe_plugins.algorithms.mfea import MFEA, MFEA2


@dataclass(kw_only=True)
class NSGA2(ef.Generational):
    """Runs NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002) on each task: tournaments, then survival by front."""

    crossover: ef.Spec = ef.default("bounded-sbx")
    mutation: ef.Spec | None = ef.default("bounded-polynomial")
    selection: ef.Spec = "nsga2"
    cxpb: float = 0.9

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        toolbox.register("pair", self.pair_winners)

    def pair_winners(self, parents: ef.Population, rng: np.random.Generator) -> ef.Matings:
        """Pair the winners of binary tournaments. An odd one out mates with the next."""
        size = self.context.population
        winners = tournament_winners(parents.costs, size, draw_key(rng)).reshape(-1, size).T
        twins = winners[size % 2 :].reshape(2, -1)
        return ef.Matings.of(twins, winners[:2]) if size % 2 else ef.Matings.of(twins)


@ef.kernel(allocates=True)
def tournament_winners(costs: np.ndarray, size: int, key: int) -> np.ndarray:
    """Return, for each place, the better of two different members of its task."""
    winners = np.empty(len(costs), np.intp)
    for start in range(0, len(costs), size):
        for place in range(start, start + size):
            first = start + int(uniform(key, 2 * place) * size)
            second = start + int(uniform(key, 2 * place + 1) * (size - 1))
            second += second >= first
            winners[place] = first if costs[first] <= costs[second] else second
    return winners


@dataclass(kw_only=True)
class MOMFEA(MFEA, NSGA2):
    """MO-MFEA (Gupta, Ong, Feng and Tan, 2017) mates across tasks as MFEA does, with NSGA-II in each."""

    # NSGA-II's defaults again, since those of the first base would win.
    crossover: ef.Spec = ef.default("bounded-sbx")
    mutation: ef.Spec | None = ef.default("bounded-polynomial")
    selection: ef.Spec = "nsga2"
    cxpb: float = 0.9
    rmp: ef.Spec = 0.9

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        toolbox.register("pair", self.among_winners, toolbox.pair)

    def among_winners(
        self, pair: Callable[..., ef.Matings], parents: ef.Population, rng: np.random.Generator
    ) -> ef.Matings:
        """Mate the winners of binary tournaments in place of the parents."""
        winners = tournament_winners(parents.costs, self.context.population, draw_key(rng))
        pairs, parent, mate, copies, rate = pair(parents.take(winners), rng)
        return ef.Matings(winners[pairs], winners[parent], winners[mate], copies, rate)

    def control(self) -> ef.Spec:
        return {"name": "nsga2", **{each.name: getattr(self, each.name) for each in fields(NSGA2)}}


@dataclass(kw_only=True)
class MOMFEA2(MOMFEA, MFEA2):
    """MO-MFEA-II (Bali, Gupta, Ong and Tan, 2021) is MO-MFEA that learns how much its tasks should mix."""

    rmp: ef.Spec = "mfea2"
    across: ef.Spec = ef.default("bounded-sbx")

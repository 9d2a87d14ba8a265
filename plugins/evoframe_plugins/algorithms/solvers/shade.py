"""SHADE (Tanabe and Fukunaga, 2013): differential evolution that remembers which F and CR succeeded."""

import math

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe.networks.kernels import bits32, draw_key, subkey, uniform
from evoframe_plugins.arrays import Reals

LEAST_POPULATION = 4
_SPREAD = 0.1  # Of F and CR around their cells.
_ELITE = 0.1
_F, _CR = range(2)


class Shade:
    def __init__(self, size: int, genes: int, cells: int = 100) -> None:
        self.pool = np.zeros((2 * size, genes))
        """The members, and then an archive of replaced parents. `filled` rows are in use."""
        self.costs, self.filled = np.full(size, np.inf), 0
        self.memory, self.cell = np.full((2, cells), 0.5), 0
        self.children: Reals = np.empty((0, genes))
        self.rates = np.zeros((2, size))
        self.won = np.zeros(size, np.bool_)
        """Which of the last children beat their parents."""

    @property
    def members(self) -> Reals:
        return self.pool[: len(self.costs)]

    def ask(self, rng: np.random.Generator, bases: Reals | None = None) -> Reals:
        """A child for each member. `bases` stand in for the members as the points to step from."""
        members = self.members
        if not self.filled:
            self.children = rng.random(members.shape)
            return self.children
        self.children, ranking = np.empty(members.shape), self.costs.argsort(kind="stable")
        bases = members if bases is None else bases
        _vary(bases, self.pool[: self.filled], ranking, self.memory, draw_key(rng), self.rates, self.children)
        return self.children

    def tell(self, costs: Reals, rng: np.random.Generator) -> None:
        if not self.filled:
            self.members[:], self.costs[:], self.filled = self.children, costs, len(costs)
            return
        if _remember(self.costs, costs, self.rates, self.memory[:, self.cell]):
            self.cell = (self.cell + 1) % self.memory.shape[1]
        self.won = costs < self.costs
        self.filled = _select(self.children, costs, self.pool, self.costs, self.filled, draw_key(rng))

    def shrink(self, size: int) -> None:
        """Keep the best. The others join the archive."""
        ranking = self.costs.argsort(kind="stable")
        self.members[:] = self.members[ranking]
        self.costs, self.rates = self.costs[ranking[:size]], np.zeros((2, size))
        self.filled = min(self.filled, size + len(ranking))
        self.pool = self.pool[: size + len(ranking)]


@ef.kernel
def _vary(
    bases: Reals, pool: Reals, ranking: NDArray[np.intp], memory: Reals, key: int, rates: Reals, children: Reals
) -> None:
    size, genes = bases.shape
    for i in range(size):
        own = subkey(key, i)
        cell = int(uniform(own, 0) * memory.shape[1])
        f = rates[_F, i] = min(_positive_cauchy(memory[_F, cell], uniform(own, 1)), 1)
        cr = rates[_CR, i] = min(max(_normal(memory[_CR, cell], uniform(own, 2), uniform(own, 3)), 0), 1)
        p = ranking[int(uniform(own, 4) * max(round(_ELITE * size), 2))]
        a, b = _two_others(i, int(uniform(own, 5) * (size - 1)), int(uniform(own, 6) * (len(pool) - 2)))
        forced, threshold = int(uniform(own, 7) * genes), int(cr * 2**32)
        for gene in range(genes):
            x = bases[i, gene]
            v = x + f * (pool[p, gene] - x) + f * (pool[a, gene] - pool[b, gene])
            v = x / 2 if v < 0 else v
            v = (x + 1) / 2 if v > 1 else v
            children[i, gene] = v if (np.int64(bits32(own, gene)) < threshold) | (gene == forced) else x


@ef.inlined
def _positive_cauchy(centre: float, u: float) -> float:
    zero = math.atan(-centre / _SPREAD)
    return centre + _SPREAD * math.tan(zero + u * (math.pi / 2 - zero))


@ef.inlined
def _normal(centre: float, u: float, v: float) -> float:
    return centre + _SPREAD * (math.sqrt(-2 * math.log(u)) * math.cos(math.tau * v))


@ef.inlined
def _two_others(i: int, a: int, b: int) -> tuple[int, int]:
    """Step over the places already taken, so that all three differ."""
    a += a >= i
    b += b >= min(a, i)
    return a, b + (b >= max(a, i))


@ef.kernel
def _remember(old: Reals, new: Reals, rates: Reals, cell: Reals) -> bool:
    """Store the Lehmer mean of F and the mean of CR, weighted by gain, if there was any."""
    total = f = f_squared = cr = 0.0
    for i in range(len(old)):
        if new[i] < old[i] < np.inf:
            gain = old[i] - new[i]
            total += gain
            f += gain * rates[_F, i]
            f_squared += gain * rates[_F, i] ** 2
            cr += gain * rates[_CR, i]
    if not (f > 0 and total < np.inf):
        return False
    cell[_F], cell[_CR] = f_squared / f, cr / total
    return True


@ef.kernel
def _select(children: Reals, new: Reals, pool: Reals, costs: Reals, filled: int, key: int) -> int:
    """A child replaces its parent if it is no worse. The parent joins the archive, if need be over a random one."""
    size = len(costs)
    for i in range(size):
        if new[i] <= costs[i]:
            slot = filled if filled < len(pool) else size + int(uniform(key, i) * (len(pool) - size))
            filled, costs[i] = min(filled + 1, len(pool)), new[i]
            for gene in range(pool.shape[1]):
                pool[slot, gene] = pool[i, gene]
            for gene in range(pool.shape[1]):
                pool[i, gene] = children[i, gene]
    return filled

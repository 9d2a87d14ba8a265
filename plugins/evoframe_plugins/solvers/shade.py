"""This is SHADE (Tanabe and Fukunaga, 2013). The equations S1 to S7 are in the manual's page on algorithms."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe.networks.kernels import bits32, draw_key, subkey, uniform
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.comparator import Comparator

LEAST_POPULATION = 4
_SPREAD = 0.1  # Of F and CR around their cells.
_ELITE = 0.1
_CELL, _CAUCHY, _RADIUS, _ANGLE, _P, _A, _B, _FORCED = range(8)  # A child's uniform random numbers.


@dataclass(kw_only=True)
class Shade:
    """Runs differential evolution in the unit cube, and remembers the F and CR that succeeded."""

    pool: Reals
    """The members, and then an archive of replaced parents."""
    filled: int
    """The number of the pool's rows that are in use."""
    costs: Reals
    violations: Reals
    M_F: Reals
    M_CR: Reals
    k: int
    """The cell of the two memories to write next."""
    u: Reals
    """The last children."""
    F: Reals
    CR: Reals
    won: NDArray[np.bool_]
    """True for each of the last children that beat its parent."""

    @classmethod
    def empty(cls, size: int, genes: int, cells: int = 100) -> Self:
        return cls(
            pool=np.zeros((2 * size, genes)),
            filled=0,
            costs=np.full(size, np.inf),
            violations=np.full(size, np.inf),
            M_F=np.full(cells, 0.5),
            M_CR=np.full(cells, 0.5),
            k=0,
            u=np.empty((0, genes)),
            F=np.zeros(size),
            CR=np.zeros(size),
            won=np.zeros(size, np.bool_),
        )

    @property
    def members(self) -> Reals:
        return self.pool[: len(self.costs)]

    @property
    def outcomes(self) -> ef.Outcomes:
        return ef.Outcomes.of(self.costs, self.violations)

    def ask(self, comparator: Comparator, rng: np.random.Generator, bases: Reals | None = None) -> Reals:
        """Make a child for each member, and with noise add the members again. `bases` stand in as the x of S3."""
        ranking = comparator.order(self.outcomes) if self.filled else None
        if ranking is None or self.violations[ranking[0]] == np.inf:  # Nothing says yet where to look.
            self.u = rng.random(self.members.shape)
            return self.u
        key = draw_key(rng)
        _draw_rates(self.M_F, self.M_CR, key, self.F, self.CR)
        self.u = np.empty(self.members.shape)
        x = self.members if bases is None else bases
        _vary(x, self.pool[: self.filled], ranking, self.F, self.CR, key, self.u)
        return np.concatenate((self.u, self.members)) if comparator.is_noisy else self.u

    def tell(self, comparator: Comparator, children: ef.Outcomes, rng: np.random.Generator) -> None:
        size = len(self.costs)
        if not self.filled:
            self.members[:] = self.u
            self.costs[:], self.violations[:] = children.costs, children.violations
            self.filled = size
            return
        if len(children.costs) > size:
            children, again = children.take(slice(size)), children.take(slice(size, None))
            if again.violations.min() < np.inf:
                self.costs, self.violations = again.costs.copy(), again.violations.copy()

        old, new = map(ef.frozen, comparator.compare_pairs(self.outcomes, children))
        if _remember(old, new, self.F, self.CR, self.M_F, self.M_CR, self.k):
            self.k = (self.k + 1) % len(self.M_F)
        self.won = new < old
        is_replaced = new <= old  # (S6)
        self.filled = _replace(self.u, is_replaced, self.pool, self.filled, draw_key(rng))
        np.copyto(self.costs, children.costs, where=is_replaced)
        np.copyto(self.violations, children.violations, where=is_replaced)

    def shrink(self, comparator: Comparator, size: int) -> None:
        """Keep the best. The others join the archive."""
        ranking = comparator.order(self.outcomes)
        self.members[:] = self.members[ranking]
        self.costs, self.violations = self.costs[ranking[:size]], self.violations[ranking[:size]]
        self.F, self.CR = np.zeros((2, size))
        self.pool = self.pool[: size + len(ranking)]
        self.filled = min(self.filled, len(self.pool))


@ef.kernel
def _draw_rates(M_F: Reals, M_CR: Reals, key: int, F: Reals, CR: Reals) -> None:
    for i in range(len(F)):
        own = subkey(key, i)
        r = int(uniform(own, _CELL) * len(M_F))
        F[i] = min(_positive_cauchy(M_F[r], own), 1)  # (S1)
        CR[i] = min(max(_normal(M_CR[r], own), 0), 1)  # (S2)


@ef.kernel
def _vary(x: Reals, pool: Reals, ranking: NDArray[np.intp], F: Reals, CR: Reals, key: int, u: Reals) -> None:
    size, genes = x.shape
    for i in range(size):
        own = subkey(key, i)
        p, a, b = _partners(i, ranking, len(pool), own)
        forced = int(uniform(own, _FORCED) * genes)
        F_i, threshold = F[i], int(CR[i] * 2**32)
        for j in range(genes):
            x_j = x[i, j]
            v = x_j + F_i * (pool[p, j] - x_j) + F_i * (pool[a, j] - pool[b, j])  # (S3)
            v = x_j / 2 if v < 0 else v  # (S4)
            v = (x_j + 1) / 2 if v > 1 else v  # (S4)
            is_crossed = (np.int64(bits32(own, j)) < threshold) | (j == forced)
            u[i, j] = v if is_crossed else x_j  # (S5)


@ef.inlined
def _positive_cauchy(centre: float, key: int) -> float:
    zero = math.atan(-centre / _SPREAD)
    return centre + _SPREAD * math.tan(zero + uniform(key, _CAUCHY) * (math.pi / 2 - zero))


@ef.inlined
def _normal(centre: float, key: int) -> float:
    radius = math.sqrt(-2 * math.log(uniform(key, _RADIUS)))
    return centre + _SPREAD * (radius * math.cos(math.tau * uniform(key, _ANGLE)))


@ef.inlined
def _partners(i: int, ranking: NDArray[np.intp], filled: int, key: int) -> tuple[int, int, int]:
    """Draw one of the elite, a member, and a member or archived parent. The last two skip the rows already taken."""
    size = len(ranking)
    p = ranking[int(uniform(key, _P) * max(round(_ELITE * size), 2))]
    a = int(uniform(key, _A) * (size - 1))
    a += a >= i
    b = int(uniform(key, _B) * (filled - 2))
    b += b >= min(a, i)
    b += b >= max(a, i)
    return p, a, b


@ef.kernel
def _remember(old: Reals, new: Reals, F: Reals, CR: Reals, M_F: Reals, M_CR: Reals, k: int) -> bool:
    """Write cell k of the memories, unless nothing was gained."""
    sum_w = sum_w_F = sum_w_F2 = sum_w_CR = 0.0
    for i in range(len(old)):
        if new[i] < old[i] < np.inf:
            w = old[i] - new[i]
            sum_w += w
            sum_w_F += w * F[i]
            sum_w_F2 += w * F[i] ** 2
            sum_w_CR += w * CR[i]
    if not (sum_w_F > 0 and sum_w < np.inf):
        return False
    M_F[k] = sum_w_F2 / sum_w_F  # (S7)
    M_CR[k] = sum_w_CR / sum_w  # (S7)
    return True


@ef.kernel
def _replace(u: Reals, is_replaced: NDArray[np.bool_], pool: Reals, filled: int, key: int) -> int:
    """Move replaced parents to the archive, if need be over random ones. Return how many rows are then in use."""
    size = len(u)
    for i in range(size):
        if is_replaced[i]:
            slot = filled if filled < len(pool) else size + int(uniform(key, i) * (len(pool) - size))
            filled = min(filled + 1, len(pool))
            for j in range(pool.shape[1]):
                pool[slot, j] = pool[i, j]
            for j in range(pool.shape[1]):
                pool[i, j] = u[i, j]
    return filled

"""CMA-ES in the unit cube, with MToP's rule for its walls."""

from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.solvers.cma import Cma, Rows
from evoframe_plugins.arrays import Reals

_MARGIN = 0.05  # Within it, a sample outside the cube is judged as the nearest point inside.
_RETREAT = 0.7  # Of σ, after a generation with no finite cost.


@dataclass(kw_only=True)
class BoxedCma(Cma):
    ranking: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    """The last samples' rows, best first."""
    foothold: Reals | None = None
    """The latest point known to have a finite cost."""
    is_lost: bool = False
    """No cost has been finite so far, so the samples cover the whole cube."""

    def ask(self, rng: np.random.Generator, foreign: Reals | None = None) -> Reals:
        """`size` samples, and then any foreign points, all moved into the cube."""
        if self.is_lost:
            self.x = rng.random((self.size, len(self.m)))
            return self.x
        self.sample(rng)
        if foreign is not None and len(foreign):
            self.inject(foreign)
        return _inside(self.x)

    def tell(self, costs: Reals, rng: np.random.Generator) -> None:
        self.ranking = np.lexsort((costs, _excess(self.x)))
        best = costs.argmin()
        if costs[best] < np.inf:
            self.foothold = _inside(self.x[best])

        if self.foothold is None:
            self.is_lost = True
        elif self.is_lost:
            self.m = self.foothold
            self.is_lost = False
        elif costs[best] == np.inf:
            self.m = self.foothold
            self.sigma *= _RETREAT
        else:
            self.update(self.ranking)
            self.m = _inside(self.m)  # The margin is flat, and would trap it.


def _inside(x: Reals) -> Reals:
    return np.minimum(np.maximum(x, 0), 1)


@ef.kernel(allocates=True, fastmath={"reassoc"})
def _excess(samples: Reals) -> Reals:
    """Each sample's squared distance beyond the margin. Those with any rank last."""
    excess = np.empty(len(samples))
    for row in range(len(samples)):
        total = 0.0
        for gene in range(samples.shape[1]):
            total += max(abs(samples[row, gene] - 0.5) - 0.5 - _MARGIN, 0.0) ** 2
        excess[row] = total
    return excess

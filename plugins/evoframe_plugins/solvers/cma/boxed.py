"""CMA-ES in the unit cube, with MToP's rule for its walls."""

from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.cma.cma import SMALLEST_STEP, Cma, Rows
from evoframe_plugins.solvers.comparator import Judge, Scores

_MARGIN = 0.05  # Within it, a sample outside the cube is judged as the nearest point inside.
_RETREAT = 0.7  # Of σ, after a generation with no finite cost.


@dataclass(kw_only=True)
class BoxedCma(Cma):
    ranking: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    """The last samples' rows, best first."""
    foothold: Reals | None = None
    """The latest point known to have a finite cost."""
    is_lost: bool = False
    """The mean has no place yet. While no cost is finite, the samples cover the whole cube."""

    def ask(self, rng: np.random.Generator, foreign: Reals | None = None) -> Reals:
        """`size` samples, and then any foreign points, all moved into the cube."""
        if self.is_lost:
            self.x = rng.random((self.size, len(self.m)))
            return self.x
        self.sample(rng)
        if foreign is not None and len(foreign):
            self.inject(foreign)
        return _inside(self.x)

    def ask_known(self, starts: Reals) -> Reals:
        """A first generation of known points. The best becomes the mean."""
        self.x, self.is_lost = starts, True
        return starts

    def tell(self, judge: Judge, scores: Scores) -> None:
        order = judge.order(scores)
        self.ranking = order[_excess(self.x)[order].argsort(kind="stable")]
        has_failed = scores.violations[order[0]] == np.inf
        if not has_failed:
            self.foothold = _inside(self.x[order[0]])

        if self.foothold is None:
            self.is_lost = True
        elif self.is_lost:
            self.m = self.foothold
            self.is_lost = False
        elif has_failed:
            self.m = self.foothold
            self.sigma = max(_RETREAT * self.sigma, SMALLEST_STEP)
        else:
            self.update(self.ranking)
            self.m = _inside(self.m)  # The margin is flat, and would trap it.


def _inside(x: Reals) -> Reals:
    return x.clip(0.0, 1.0)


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

"""This CMA-ES keeps to the unit cube by MToP's bound handling."""

from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Reals
from evoframe_plugins.solvers.cma.cma import SMALLEST_STEP, Cma
from evoframe_plugins.solvers.comparator import Comparator

_MARGIN = 0.05  # Within it, a sample outside the cube is judged as the nearest point inside.
_RETREAT = 0.7  # The factor of σ after a generation with no finite cost.


@dataclass(kw_only=True)
class BoxedCma(Cma):
    ranking: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """The last samples' rows, best first."""
    last_finite: Reals | None = None
    """The latest point known to have a finite cost."""
    is_lost: bool = False
    """True while the mean has no place. While no cost is finite, the samples cover the whole cube."""

    def ask(self, rng: np.random.Generator, foreign: Reals | None = None) -> Reals:
        """Return `size` samples, and then any foreign points, all moved into the cube."""
        if self.is_lost:
            self.x = rng.random((self.size, len(self.m)))
            return self.x
        self.sample(rng)
        if foreign is not None and len(foreign):
            self.inject(foreign)
        return _clip(self.x)

    def ask_known(self, starts: Reals) -> Reals:
        """Make the first generation of known points. The best becomes the mean."""
        self.x, self.is_lost = starts, True
        return starts

    def tell(self, comparator: Comparator, outcomes: ef.Outcomes) -> None:
        order = comparator.order(outcomes)
        self.ranking = order[_excess(self.x)[order].argsort(kind="stable")]
        has_failed = outcomes.violations[order[0]] == np.inf
        if not has_failed:
            self.last_finite = _clip(self.x[order[0]])

        if self.last_finite is None:
            self.is_lost = True
        elif self.is_lost:
            self.m = self.last_finite
            self.is_lost = False
        elif has_failed:
            self.m = self.last_finite
            self.sigma = max(_RETREAT * self.sigma, SMALLEST_STEP)
        else:
            self.update(self.ranking)
            self.m = _clip(self.m)  # The margin is flat, and would trap it.


def _clip(x: Reals) -> Reals:
    return x.clip(0.0, 1.0)


@ef.kernel(allocates=True, fastmath={"reassoc"})
def _excess(samples: Reals) -> Reals:
    """Return each sample's squared distance beyond the margin. Those with any rank last."""
    excess = np.empty(len(samples))
    for row in range(len(samples)):
        total = 0.0
        for gene in range(samples.shape[1]):
            total += max(abs(samples[row, gene] - 0.5) - 0.5 - _MARGIN, 0.0) ** 2
        excess[row] = total
    return excess

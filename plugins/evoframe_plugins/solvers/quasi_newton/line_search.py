"""A line search follows one direction, and asks for its steps in batches."""

from dataclasses import dataclass, field

import numpy as np

_NEAR = 0.3  # A step within this share of the parabola's bottom is good enough.
_MOST_GROWTH = 5
_MOST_REFINEMENTS = 4
_SUFFICIENT = 1e-4  # Armijo's share of the gain that the slope promises.
_MOST_ROUNDS = 12


@dataclass(kw_only=True)
class LineSearch:
    """A gradient costs an evaluation for each gene, so a few more to find the lowest point of the line are cheap."""

    slope: float
    is_exact: bool
    """True if it looks on after a step has gained enough."""
    steps: list[float]
    merits: list[float]
    """The merit at each of the steps. The first step is 0."""
    rounds: int = 0
    trials: list[float] = field(default_factory=list)

    @property
    def lowest(self) -> int:
        return self.merits.index(min(self.merits))

    @property
    def has_gained(self) -> bool:
        at = self.lowest
        return self.merits[at] < self.merits[0] + _SUFFICIENT * self.steps[at] * self.slope

    def aim(self, step: float, batch: int) -> None:
        """Try this step and, for idle workers, others around it."""
        self.trials = [step * 1.5 ** ((1 + at) // 2 * (-1) ** at) for at in range(min(batch, 8))]

    def tell(self, merits: list[float], batch: int) -> bool:
        """Hear the trials' merits, and say whether there are more trials."""
        self.steps += self.trials
        self.merits += merits
        self.rounds += 1
        step, best = self._next_step(), self.steps[self.lowest]
        is_near = abs(step - best) <= _NEAR * best
        if self.has_gained and (is_near or not self.is_exact or self.rounds >= _MOST_REFINEMENTS):
            return False
        self.aim(step, batch)
        return self.rounds < _MOST_ROUNDS

    def _next_step(self) -> float:
        """Return the bottom of a parabola through the lowest point and its neighbours, kept within reason."""
        order = sorted(range(len(self.steps)), key=self.steps.__getitem__)
        a = [self.steps[at] for at in order]
        f = [self.merits[at] for at in order]
        at = order.index(self.lowest)
        if at == 0:
            return min(max(self._from_slope(a[1], f[1]), 0.02 * a[1]), 0.5 * a[1])
        if at == len(a) - 1:
            return min(self._from_slope(a[at], f[at]), _MOST_GROWTH * a[at])
        left = (f[at] - f[at - 1]) / (a[at] - a[at - 1] or 1)
        right = (f[at + 1] - f[at]) / (a[at + 1] - a[at] or 1)
        if not 0 < right - left < np.inf:
            return a[at]
        return (a[at - 1] + a[at]) / 2 - left / (right - left) * (a[at + 1] - a[at - 1]) / 2

    def _from_slope(self, step: float, merit: float) -> float:
        bend = merit - self.merits[0] - self.slope * step
        return -self.slope * step * step / (2 * bend) if bend > 0 else np.inf

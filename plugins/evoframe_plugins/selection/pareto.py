"""What the selections for several objectives have in common."""

from abc import ABC, abstractmethod

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.selection.classic import Indices, elitist


def nsga2(candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
    """NSGA-II's survival (Deb and others, 2002): by front, and then by crowding distance. So are joint ranks."""
    return elitist(candidates, count, rng)


class ByObjectives(ABC):
    """A selection that reads the real costs. With one objective, the best survive."""

    def start(self, context: ef.Context) -> None:
        self.context = context

    def __call__(self, candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
        objectives = self.context.tasks[candidates.skills.item(0)].objectives
        if objectives == 1:
            return elitist(candidates, count, rng)
        return self.choose(candidates, candidates.objectives[:, :objectives], count, rng)

    @abstractmethod
    def choose(self, candidates: ef.Population, points: Reals, count: int, rng: np.random.Generator) -> Indices:
        """The survivors, best first."""


@ef.kernel(allocates=True)
def in_unit_box(columns: Reals) -> Reals:
    """Each row scaled to its range, so that no objective's unit matters. What is not finite becomes 1."""
    scaled = np.ones(columns.shape)
    for objective in range(len(columns)):
        low, high = np.inf, -np.inf
        for cost in columns[objective]:
            if cost < np.inf:
                low, high = min(low, cost / 2), max(high, cost / 2)  # Halves cannot overflow.
        for row, cost in enumerate(columns[objective]):
            if cost < np.inf:
                scaled[objective, row] = (cost / 2 - low) / (high - low) if high > low else 0
    return scaled

"""The unified space of MFEA (Gupta, Ong and Feng, 2016)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

import evoframe as ef


class Box:
    """Genes in [0, 1]. A task reads the first ones, scaled to its bounds."""

    def start(self, context: ef.Context) -> None:
        self.tasks = context.tasks_of(ef.Task, "The box encoding")
        genes = max(task.dimension for task in self.tasks)
        self.lower, self.upper = np.zeros(genes), np.ones(genes)
        self.span = self.upper - self.lower

    def sample(self, count: int, rng: np.random.Generator) -> ef.Genomes:
        return rng.random((count, len(self.lower)))

    def decode(self, genomes: ef.Genomes, task: int) -> NDArray[np.float64]:
        lower, upper = self.tasks[task].lower, self.tasks[task].upper
        return np.minimum(lower + genomes[:, : len(lower)] * (upper - lower), upper)  # Rounding could pass the bound.

    def encode(self, solutions: ArrayLike, genomes: ef.Genomes, task: int) -> ef.Genomes:
        lower, upper = self.tasks[task].lower, self.tasks[task].upper
        encoded = genomes.copy()
        np.divide(
            np.clip(solutions, lower, upper) - lower, upper - lower, out=encoded[:, : len(lower)], where=upper > lower
        )
        return encoded

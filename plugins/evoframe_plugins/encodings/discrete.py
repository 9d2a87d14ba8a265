"""These genomes are themselves bits or an order. Tasks of different sizes share their first places."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import evoframe as ef
from evoframe_plugins.encodings.box import tasks_for


class BitString:
    """A genome is a string of bits, of which a task reads the first."""

    crossover = "uniform"
    mutation = "bit-flip"

    def start(self, context: ef.Context) -> None:
        self.sizes = [task.dimension for task in tasks_for(context, "bits")]
        self.genes = [np.arange(size) for size in self.sizes]
        self.bits = max(self.sizes)
        self.lower = np.zeros(self.bits, np.int8)
        self.upper = np.ones(self.bits, np.int8)

    def sample(self, count: int, rng: np.random.Generator) -> ef.Genomes:
        return rng.integers(2, size=(count, self.bits), dtype=np.int8)

    def decode(self, genomes: ef.Genomes, task: int) -> NDArray[np.int64]:
        return genomes[:, : self.sizes[task]].astype(np.int64)

    def encode(self, solutions: ArrayLike, genomes: ef.Genomes, task: int) -> ef.Genomes:
        encoded = genomes.copy()
        encoded[:, : self.sizes[task]] = solutions
        return encoded


class Order:
    """A genome is an order of the largest task's numbers. A smaller task skips those that it does not have."""

    crossover = "order"
    mutation = "inversion"
    is_order = True

    def start(self, context: ef.Context) -> None:
        self.sizes = [task.dimension for task in tasks_for(context, "permutation")]
        length = max(self.sizes)
        self.lower = np.zeros(length, np.int32)
        self.upper = np.full(length, length - 1, np.int32)

    def sample(self, count: int, rng: np.random.Generator) -> ef.Genomes:
        return rng.permuted(np.tile(np.arange(len(self.lower), dtype=np.int32), (count, 1)), axis=1)

    def is_valid(self, genomes: ef.Genomes) -> NDArray[np.bool_]:
        return _are_orders(ef.frozen(genomes, np.int32))

    def decode(self, genomes: ef.Genomes, task: int) -> NDArray[np.int64]:
        size = self.sizes[task]
        own = genomes if size == len(self.lower) else genomes[genomes < size].reshape(-1, size)
        return own.astype(np.int64)

    def encode(self, solutions: ArrayLike, genomes: ef.Genomes, task: int) -> ef.Genomes:
        encoded = genomes.copy()
        encoded[genomes < self.sizes[task]] = np.ravel(solutions)
        return encoded


@ef.kernel(allocates=True)
def _are_orders(genomes: NDArray[Any]) -> NDArray[np.bool_]:
    length = genomes.shape[1]
    are_orders = np.ones(len(genomes), np.bool_)
    last_seen_in = np.full(length, -1)
    for row in range(len(genomes)):
        for number in genomes[row]:
            if 0 <= number < length and last_seen_in[number] != row:
                last_seen_in[number] = row
            else:
                are_orders[row] = False
    return are_orders

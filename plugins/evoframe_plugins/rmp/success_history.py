"""A self-adaptive rmp, after SHADE's memory of successful parameters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import evoframe as ef

Rates = NDArray[np.float64]
Tasks = NDArray[np.intp]

_LOWEST_RATE = 0.01


@dataclass
class SuccessHistory:
    """Each pair of tasks remembers the rates that gave better children, and draws new rates around those."""

    cells: int = 30
    initial: float = 0.9
    deviation: float = 0.1

    def __post_init__(self) -> None:
        ef.check_number("cells", self.cells, 1, 1000, whole=True)
        ef.check_number("initial", self.initial, 0, 1)
        ef.check_number("deviation", self.deviation, 0, 1)

    def start(self, context: ef.Context) -> None:
        pairs = (len(context.tasks),) * 2
        self.state = {"memory": np.full((*pairs, self.cells), float(self.initial)), "next": np.zeros(pairs, np.intp)}

    def __call__(self, population: ef.Population, rng: np.random.Generator) -> Rates:
        return self.state["memory"].sum(axis=2) / self.cells  # type: ignore[no-any-return]

    def draw(self, first: Tasks, second: Tasks, rng: np.random.Generator) -> Rates:
        cells = (rng.random(len(first)) * self.cells).astype(np.intp)
        rates = self.state["memory"][first, second, cells] + self.deviation * rng.standard_normal(len(first))
        return np.minimum(np.maximum(rates, _LOWEST_RATE), 1)  # type: ignore[no-any-return]

    def learn(self, offspring: ef.Offspring) -> None:
        task, mate_task, rate, cost, parent_cost = offspring
        won = ((task != mate_task) & (cost < parent_cost) & (parent_cost < np.inf)).nonzero()[0]
        if not len(won):
            return
        memory, following = self.state["memory"], self.state["next"]
        cost, parent_cost, rate = cost[won], parent_cost[won], rate[won]
        gain = (parent_cost - cost) / np.maximum(abs(parent_cost), abs(cost))  # Never 0 / 0, as the two differ.
        sums = np.zeros((*following.shape, 2))
        np.add.at(sums, (task[won], mate_task[won]), np.column_stack([gain * rate**2, gain * rate]))
        sums += sums.swapaxes(0, 1)  # A pair of tasks shares one memory, whichever of them gained.
        i, j = sums[..., 1].nonzero()
        memory[i, j, following[i, j]] = sums[i, j, 0] / sums[i, j, 1]  # The Lehmer mean, Σδr² / Σδr.
        following[i, j] = (following[i, j] + 1) % self.cells

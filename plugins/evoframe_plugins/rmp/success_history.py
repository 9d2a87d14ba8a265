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
        self._sums = np.zeros((*pairs, 2))

    def __call__(self, population: ef.Population, rng: np.random.Generator) -> Rates:
        return np.add.reduce(self.state["memory"], axis=2) / self.cells  # type: ignore[no-any-return]

    def draw(self, first: Tasks, second: Tasks, rng: np.random.Generator) -> Rates:
        cells = rng.random(len(first))
        rates = rng.normal(0, self.deviation, len(first))
        _add_remembered(self.state["memory"], first, second, cells, rates)
        return rates

    def learn(self, offspring: ef.Offspring) -> None:
        _remember(self.state["memory"], self.state["next"], self._sums, *offspring)


@ef.kernel(boundscheck=True)
def _add_remembered(memory: Rates, first: Tasks, second: Tasks, cells: Rates, rates: Rates) -> None:
    """To each pair's noise, add the rate in a random cell. `cells` are uniform draws from 0 to 1."""
    for pair in range(len(rates)):
        rate = memory[first[pair], second[pair], int(cells[pair] * memory.shape[2])] + rates[pair]
        rates[pair] = min(max(rate, _LOWEST_RATE), 1.0)


@ef.kernel(boundscheck=True)
def _remember(
    memory: Rates, following: Tasks, sums: Rates, task: Tasks, mate: Tasks, rate: Rates, cost: Rates, parent_cost: Rates
) -> None:
    """A pair of tasks shares one memory, whichever of them gained. `sums` is all zeros before and after."""
    for child in range(len(task)):
        new, old = cost[child], parent_cost[child]
        if task[child] != mate[child] and new < old < np.inf:
            scale = max(abs(old), abs(new))
            gain = old / scale - new / scale  # Their difference could overflow.
            i, j = min(task[child], mate[child]), max(task[child], mate[child])
            sums[i, j, 0] += gain * rate[child] * rate[child]
            sums[i, j, 1] += gain * rate[child]
    for child in range(len(task)):
        i, j = min(task[child], mate[child]), max(task[child], mate[child])
        if sums[i, j, 1] > 0:
            cell = following[i, j]
            memory[i, j, cell] = memory[j, i, cell] = sums[i, j, 0] / sums[i, j, 1]  # The Lehmer mean, Σδr² / Σδr.
            following[i, j] = following[j, i] = (cell + 1) % memory.shape[2]
            sums[i, j, 0] = sums[i, j, 1] = 0

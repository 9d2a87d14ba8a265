"""These strategies set the random mating probability (rmp), with which parents of different tasks cross."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Mask, Reals

_LOWEST_RATE = 0.01
_LEAST_VARIANCE = 1e-24  # A gene that cannot vary at all is given this.
_BISECTIONS = 12


@dataclass
class Fixed:
    """All pairs of tasks have one rate, as in the first MFEA. `rmp=0.3` is short for this."""

    rate: float = 0.3

    def __post_init__(self) -> None:
        ef.check_number("rate", self.rate, 0, 1)

    def __call__(self, population: ef.Population, rng: np.random.Generator) -> float:
        return self.rate


@dataclass
class SuccessHistory:
    """Each pair of tasks remembers the rates that gave better children, and draws new ones near them, as in SHADE."""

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

    def __call__(self, population: ef.Population, rng: np.random.Generator) -> Reals:
        return np.add.reduce(self.state["memory"], axis=2) / self.cells  # type: ignore[no-any-return]

    def draw(self, first: Indices, second: Indices, rng: np.random.Generator) -> Reals:
        cells = rng.random(len(first))
        rates = rng.normal(0, self.deviation, len(first))
        _add_remembered(self.state["memory"], first, second, cells, rates)
        return rates

    def learn(self, offspring: ef.Offspring) -> None:
        _remember(self.state["memory"], self.state["next"], self._sums, *offspring)


@ef.kernel(boundscheck=True)
def _add_remembered(memory: Reals, first: Indices, second: Indices, cells: Reals, rates: Reals) -> None:
    """Add the rate in a random cell to each pair's noise. `cells` are uniform draws from 0 to 1."""
    for pair in range(len(rates)):
        rate = memory[first[pair], second[pair], int(cells[pair] * memory.shape[2])] + rates[pair]
        rates[pair] = min(max(rate, _LOWEST_RATE), 1.0)


@ef.kernel(boundscheck=True)
def _remember(
    memory: Reals,
    next_cell: Indices,
    sums: Reals,
    task: Indices,
    mate: Indices,
    rate: Reals,
    cost: Reals,
    parent_cost: Reals,
) -> None:
    """Store the successful rates. A pair of tasks shares one memory. `sums` is all zeros before and after."""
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
            cell = next_cell[i, j]
            memory[i, j, cell] = memory[j, i, cell] = sums[i, j, 0] / sums[i, j, 1]  # The Lehmer mean, Σδr² / Σδr.
            next_cell[i, j] = next_cell[j, i] = (cell + 1) % memory.shape[2]
            sums[i, j, 0] = sums[i, j, 1] = 0


@dataclass
class MixtureLikelihood:
    """MFEA-II (Bali, Ong, Gupta and Tan, 2020) fits each pair's rate as the weight in a mixture of their Gaussians."""

    padding: float = 0.1
    """The number of random genomes that widen each task's Gaussian, as a share of its members."""
    deviation: float = 0.01
    """The standard deviation of the noise on each rate."""

    def __post_init__(self) -> None:
        ef.check_number("padding", self.padding, 0, 10)
        ef.check_number("deviation", self.deviation, 0, 1)

    def start(self, context: ef.Context) -> None:
        self.encoding, self.tasks = context.encoding, len(context.tasks)

    def __call__(self, population: ef.Population, rng: np.random.Generator) -> Reals:
        tasks, genes = self.encoding.reads.shape
        members = population.genomes.reshape(tasks, -1, genes)
        padding = self.encoding.sample(tasks * max(round(self.padding * members.shape[1]), 1), rng)
        rates = self.deviation * rng.standard_normal((tasks, tasks))
        _learn_rates(members, padding.reshape(tasks, -1, genes), self.encoding.reads, rates)
        return rates


@ef.kernel(allocates=True, fastmath={"reassoc", "contract"})
def _learn_rates(members: ef.Genomes, padding: ef.Genomes, reads: Mask, rates: Reals) -> None:
    """Add each pair's maximum-likelihood rate to `rates`, which comes in as noise."""
    tasks, size, genes = members.shape
    means, precisions, log_precisions = np.empty((3, tasks, genes))
    for task in range(tasks):
        _fit_gaussian(members[task], padding[task], means[task], precisions[task], log_precisions[task])
    poles, greatest_weight = np.empty(2 * size), (tasks - 1) / (2 * tasks)
    for i in range(tasks):
        rates[i, i] = 1
        for j in range(i):
            for row in range(2 * size):
                x, log_ratio = members[i, row] if row < size else members[j, row - size], 0.0
                for g in range(genes):  # log p_j(x) - log p_i(x). The densities themselves would overflow.
                    own = precisions[i, g] * (x[g] - means[i, g]) ** 2 - log_precisions[i, g]
                    other = precisions[j, g] * (x[g] - means[j, g]) ** 2 - log_precisions[j, g]
                    log_ratio += (own - other) / 2 * (reads[i, g] & reads[j, g])
                poles[row] = 1 / (math.exp(min(max(log_ratio if row < size else -log_ratio, -40), 40)) - 1)
            rate = _likeliest_weight(poles, greatest_weight) / greatest_weight
            rates[i, j] = rates[j, i] = min(max(rate + rates[i, j], 0), 1)


@ef.kernel
def _fit_gaussian(
    members: ef.Genomes, padding: ef.Genomes, mean: Reals, precision: Reals, log_precision: Reals
) -> None:
    count = len(members) + len(padding)
    mean[:] = precision[:] = 0
    for points in members, padding:
        for row in range(len(points)):
            for gene in range(len(mean)):
                mean[gene] += points[row, gene] * (1 / count)
    for points in members, padding:
        for row in range(len(points)):
            for gene in range(len(mean)):
                precision[gene] += (points[row, gene] - mean[gene]) ** 2
    for gene in range(len(mean)):
        precision[gene] = (count - 1) / max(precision[gene], _LEAST_VARIANCE)
        log_precision[gene] = math.log(precision[gene])


@ef.inlined
def _likeliest_weight(poles: Reals, high: float) -> float:
    """Return the w that maximises Σ log(1 - w + w t), for density ratios t. The slope is Σ 1 / (w + 1 / (t - 1))."""
    low = 0.0
    for _ in range(_BISECTIONS):
        middle, slope = (low + high) / 2, 0.0
        for row in range(len(poles)):
            slope += 1 / (middle + poles[row])
        low, high = (middle, high) if slope >= 0 else (low, middle)
    return (low + high) / 2


@ef.hookimpl
def register_rmp_strategies() -> dict[str, Any]:
    return {"fixed": Fixed, "success-history": SuccessHistory, "mfea2": MixtureLikelihood}

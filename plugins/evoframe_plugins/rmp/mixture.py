"""MFEA-II's learned rmp (Bali, Ong, Gupta and Tan, 2020)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals

_LEAST_VARIANCE = 1e-24  # Of a gene that cannot vary at all.
_BISECTIONS = 12


@dataclass
class MixtureLikelihood:
    """For each pair of tasks, the rate at which a mixture of their Gaussians best explains both populations."""

    padding: float = 0.1
    """Random genomes added to each task's members, as a share of them, to widen its Gaussian."""
    deviation: float = 0.01
    """Of the noise on each rate."""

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
        _learn(members, padding.reshape(tasks, -1, genes), self.encoding.reads, rates)
        return rates


@ef.kernel(allocates=True, fastmath={"reassoc", "contract"})
def _learn(members: ef.Genomes, padding: ef.Genomes, reads: NDArray[np.bool_], rates: Reals) -> None:
    """`rates` comes in as noise."""
    tasks, size, genes = members.shape
    means, precisions, log_precisions = np.empty((3, tasks, genes))
    for task in range(tasks):
        _fit(members[task], padding[task], means[task], precisions[task], log_precisions[task])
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
def _fit(members: ef.Genomes, padding: ef.Genomes, mean: Reals, precision: Reals, log_precision: Reals) -> None:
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
    """The w that maximises Σ log(1 - w + w t), for density ratios t. The slope is Σ 1 / (w + 1 / (t - 1))."""
    low = 0.0
    for _ in range(_BISECTIONS):
        middle, slope = (low + high) / 2, 0.0
        for row in range(len(poles)):
            slope += 1 / (middle + poles[row])
        low, high = (middle, high) if slope >= 0 else (low, middle)
    return (low + high) / 2

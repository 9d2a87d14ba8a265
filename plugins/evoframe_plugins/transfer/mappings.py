"""These mappings carry a donor's genes over to another task."""

import math
from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Mask, Reals

_TOLERANCE = 1e-4  # Relative to the step, which is a random guess anyway.
_kernel = ef.kernel(allocates=True, fastmath={"reassoc", "contract"})


def identity(
    donors: Indices, targets: Indices, parents: ef.Population, encoding: ef.Encoding, rng: np.random.Generator
) -> ef.Genomes:
    """Take the donor's genes as they are."""
    return parents.genomes[donors]


@dataclass
class MeanShift:
    """Moves the donor by the gap between the two tasks' mean genomes."""

    def start(self, context: ef.Context) -> None:
        if context.encoding.lower.dtype.kind != "f" or context.encoding.tags.bits:
            raise ef.EvoframeError("Only real genes can be shifted or aligned, so use the mapping 'identity' here.")
        self.shape = len(context.tasks), context.population, -1

    def __call__(
        self, donors: Indices, targets: Indices, parents: ef.Population, encoding: ef.Encoding, rng: np.random.Generator
    ) -> ef.Genomes:
        members = parents.genomes.astype(np.float64).reshape(self.shape)
        means = members.mean(axis=1)
        return (means[targets] + self.steps(members, means, donors, targets)).clip(encoding.lower, encoding.upper)  # type: ignore[no-any-return]

    def steps(self, members: Reals, means: Reals, donors: Indices, targets: Indices) -> Reals:
        """Return each mapped donor's step from its target's mean. `members` is shaped (tasks, population, genes)."""
        sources, places = np.divmod(donors, members.shape[1])
        return members[sources, places] - means[sources]


@dataclass
class CovarianceAlignment(MeanShift):
    """Reshapes the donor's step from its mean, from its own task's covariance to the target's, as mtde-adkt does."""

    def steps(self, members: Reals, means: Reals, donors: Indices, targets: Indices) -> Reals:
        """Align the steps in rounds, since the kernel takes only one source for each task at a time."""
        tasks, size, genes = members.shape
        sources, places = np.divmod(donors, size)
        is_used = np.zeros((tasks, tasks), np.bool_)
        is_used[targets, sources] = True
        turns = is_used.cumsum(axis=1)[targets, sources]
        every_place = np.tile(np.arange(size), (tasks, 1))
        steps = np.empty((len(donors), genes))
        for turn in np.unique(turns):
            now = turns == turn
            source_of, wanted = np.arange(tasks), np.zeros((tasks, size), np.bool_)
            source_of[targets[now]] = sources[now]
            wanted[targets[now], places[now]] = True
            steps[now] = align_steps(members, source_of, every_place, wanted)[0][targets[now], places[now]]
        return steps


@_kernel
def align_steps(members: Reals, sources: Indices, donors: Indices, wanted: Mask) -> tuple[Reals, Reals]:
    """Return the steps (z - μₛ)(Cₛ + I)^-½ (Cₜ + I)^½, shaped as `members` is, and each task's mean μ.

    For place i of task t, z is `members[sources[t], donors[t, i]]`. Only the `wanted` places are filled.
    """
    tasks, size, genes = members.shape
    deviations, mu, traces = np.empty_like(members), np.zeros((tasks, genes)), np.empty(tasks)
    for t in range(tasks):
        traces[t] = _centre(members[t], mu[t], deviations[t])
    steps = np.empty_like(members)
    for t, s in enumerate(sources):
        for i in range(size):
            if wanted[t, i]:
                whitened = _apply_power(deviations[s, donors[t, i]], deviations[s], traces[s], 0.5)
                coloured = _apply_power(whitened, deviations[t], traces[t], -0.5)
                for gene in range(genes):
                    steps[t, i, gene] = coloured[gene]
    return steps, mu


@_kernel
def _centre(members: Reals, mean: Reals, deviations: Reals) -> float:
    """Fill `mean`, which starts at zero, and `deviations`. Return the trace of the covariance."""
    size, genes = members.shape
    for row in range(size):
        for gene in range(genes):
            mean[gene] += members[row, gene] * (1 / size)
    squares = 0.0
    for row in range(size):
        for gene in range(genes):
            deviations[row, gene] = members[row, gene] - mean[gene]
            squares += deviations[row, gene] ** 2
    return squares / (size - 1)  # type: ignore[no-any-return]


@_kernel
def _apply_power(vector: Reals, deviations: Reals, trace: float, alpha: float) -> Reals:
    """Return vector (C + I)^-α without forming C. An eigendecomposition would outlast the rest of a generation.

    X = I - 2 C / trace has its eigenvalues within ±1, and C + I is a multiple of 1 - 2 t X + t², whose power -α is
    Σ tⁿ Gₙ(X) in Gegenbauer's polynomials. As a population converges, t and the number of terms go to zero.
    """
    t = (math.sqrt(1 + trace) - 1) / (math.sqrt(1 + trace) + 1)
    total, term, previous, n = vector.copy(), vector.copy(), np.zeros_like(vector), 1
    while t**n > _TOLERANCE:
        growth = 2 * t * (n + alpha - 1) / n
        for gene in range(len(vector)):
            previous[gene] = growth * term[gene] - t * t * (n + 2 * alpha - 2) / n * previous[gene]
        for row in range(len(deviations)):
            overlap = 0.0
            for gene in range(len(vector)):
                overlap += deviations[row, gene] * term[gene]
            overlap *= 2 * growth / trace / (len(deviations) - 1)
            for gene in range(len(vector)):
                previous[gene] -= overlap * deviations[row, gene]
        term, previous, n = previous, term, n + 1
        for gene in range(len(vector)):
            total[gene] += term[gene]
    for gene in range(len(vector)):
        total[gene] *= (1 - t) ** (2 * alpha)
    return total

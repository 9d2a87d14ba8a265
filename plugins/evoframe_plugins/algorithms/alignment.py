"""Maps a point of one population into the shape of another, without forming either covariance matrix."""

import math

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals

_TOLERANCE = 1e-4  # Relative to the step, which is a random guess anyway.
_kernel = ef.kernel(allocates=True, fastmath={"reassoc", "contract"})


@_kernel
def aligned(
    members: Reals, sources: NDArray[np.intp], donors: NDArray[np.intp], wanted: NDArray[np.bool_]
) -> tuple[Reals, Reals]:
    """The steps (z - μₛ)(Cₛ + I)^-½ (Cₜ + I)^½, shaped as `members` is, and each task's mean μ.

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
                whitened = _power(deviations[s, donors[t, i]], deviations[s], traces[s], 0.5)
                coloured = _power(whitened, deviations[t], traces[t], -0.5)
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
def _power(vector: Reals, deviations: Reals, trace: float, alpha: float) -> Reals:
    """vector (C + I)^-α. An eigendecomposition would take longer than all else in a generation.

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

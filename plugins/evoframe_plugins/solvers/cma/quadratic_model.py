"""A quadratic fitted to recent evaluations, after Hansen's lq-CMA-ES (GECCO 2019)."""

from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_KEPT = 0.75  # The share of the points, lowest costs first, that a fit uses.
_POINTS_A_TERM = 1.1
_BEST_WEIGHT = 20  # That of the worst point is 1.


class Quadratic(NamedTuple):
    """A polynomial in z = (x - centre) whitening.

    Its terms are 1 and each zᵢ, then each zᵢ² and then each zᵢ zⱼ, as far as there were points to fit them.
    """

    centre: Reals
    whitening: Reals
    coefficients: Reals

    @classmethod
    def fit(cls, x: Reals, costs: Reals, centre: Reals, whitening: Reals) -> "Quadratic | None":
        """By least squares, in which lower costs weigh more. None if there are too few points."""
        n = len(centre)
        terms = max((size for size in (n + 1, 2 * n + 1, full_size(n)) if _POINTS_A_TERM * size < len(x)), default=0)
        if not terms:
            return None
        rows = costs.argsort(kind="stable")[: max(int(_KEPT * len(x)), int(_POINTS_A_TERM * terms) + 1)]
        weights = np.linspace(_BEST_WEIGHT, 1, len(rows))
        X = _terms((x[rows] - centre) @ whitening, terms) * weights[:, None]
        normal = X.T @ X
        normal.flat[:: terms + 1] = normal.diagonal() * (1 + 1e-12) + 1e-100  # Repeated points would make it singular.
        coefficients = np.linalg.solve(normal, ((costs[rows] - costs[rows[0]]) * weights) @ X)
        return cls(centre, whitening, coefficients) if (np.abs(coefficients) < 1e150).all() else None

    def __call__(self, x: Reals) -> Reals:
        return _terms((x - self.centre) @ self.whitening, len(self.coefficients)) @ self.coefficients

    def bottom(self) -> Reals:
        """The lowest point. Along an axis that does not curve upwards, it is some way downhill."""
        n = len(self.centre)
        padded = np.append(self.coefficients, np.zeros(full_size(n) - len(self.coefficients)))
        gradient, half = padded[1 : n + 1], np.diag(padded[n + 1 : 2 * n + 1])
        half[np.tri(n, k=-1, dtype=bool)] = padded[2 * n + 1 :]
        curvatures, axes = np.linalg.eigh(half + half.T)
        gentle = np.abs(gradient).max() / 10 + 1e-300
        z = -axes @ (gradient @ axes / np.where(curvatures > 1e-9 * gentle, curvatures, gentle))
        return self.centre + np.linalg.solve(self.whitening.T, z)


def full_size(n: int) -> int:
    return (n + 1) * (n + 2) // 2


@ef.kernel(allocates=True)
def _terms(z: Reals, count: int) -> Reals:
    size, n = z.shape
    terms = np.empty((size, count))
    for row in range(size):
        terms[row, 0], at = 1, 2 * n + 1
        for i in range(n):
            terms[row, 1 + i] = z[row, i]
            if count > n + 1:
                terms[row, 1 + n + i] = z[row, i] ** 2
            for j in range(i if count > 2 * n + 1 else 0):
                terms[row, at] = z[row, i] * z[row, j]
                at += 1
    return terms


@ef.kernel
def agreement(first: Reals, second: Reals) -> float:
    """Kendall's τ: the share of pairs that both order alike, less the share that they order differently."""
    total = 0.0
    for i in range(len(first)):
        for j in range(i):
            total += np.sign(first[i] - first[j]) * np.sign(second[i] - second[j])
    return total / max(len(first) * (len(first) - 1) / 2, 1)

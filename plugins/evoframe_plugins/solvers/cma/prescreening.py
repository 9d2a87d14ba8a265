"""Evaluates a generation of CMA-ES only until a quadratic model can be trusted to rank the rest.

This follows Hansen's lq-CMA-ES (GECCO 2019).
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Reals, empty
from evoframe_plugins.solvers.cma.cma import Cma

_TRUSTED = 0.85  # Kendall's τ between the model and the latest evaluations.
_LATEST = 15
_MEMORY = 2  # Evaluations for each term of a full quadratic.
_KEPT = 0.75  # The share of the points, lowest costs first, that a fit uses.
_POINTS_A_TERM = 1.1
_BEST_WEIGHT = 20  # That of the worst point is 1.


class Quadratic(NamedTuple):
    """Holds a polynomial in z = (x - centre) whitening.

    Its terms are 1 and each zᵢ, then each zᵢ² and then each zᵢ zⱼ, as far as there were points to fit them.
    """

    centre: Reals
    whitening: Reals
    coefficients: Reals

    @classmethod
    def fit(cls, x: Reals, costs: Reals, centre: Reals, whitening: Reals) -> "Quadratic | None":
        """Fit by least squares, in which lower costs weigh more. Return None if there are too few points."""
        n = len(centre)
        terms = max((size for size in (n + 1, 2 * n + 1, count_terms(n)) if _POINTS_A_TERM * size < len(x)), default=0)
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

    def minimiser(self) -> Reals:
        """Return the lowest point. Along an axis that does not curve upwards, it is some way downhill."""
        n = len(self.centre)
        padded = np.append(self.coefficients, np.zeros(count_terms(n) - len(self.coefficients)))
        gradient, half = padded[1 : n + 1], np.diag(padded[n + 1 : 2 * n + 1])
        half[np.tri(n, k=-1, dtype=bool)] = padded[2 * n + 1 :]
        curvatures, axes = np.linalg.eigh(half + half.T)
        gentle = np.abs(gradient).max() / 10 + 1e-300
        z = -axes @ (gradient @ axes / np.where(curvatures > 1e-9 * gentle, curvatures, gentle))
        return self.centre + np.linalg.solve(self.whitening.T, z)


@dataclass(kw_only=True)
class SurrogatePrescreening:
    points: Reals = field(default_factory=empty)
    """The generation."""
    costs: Reals = field(default_factory=empty)
    waiting: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """The rows that have no cost yet, most promising first."""
    known: Reals | None = None
    """The latest evaluations, oldest first: a point and then its cost. None if no model is wanted."""
    model: Quadratic | None = None

    def open(self, points: Reals, is_modelled: bool) -> None:
        if not is_modelled:
            self.known = self.model = None
        elif self.known is None:
            self.known = np.empty((0, points.shape[1] + 1))
        self.points = points
        self.costs = np.full(len(points), np.inf)
        self.waiting = self.model(points).argsort(kind="stable") if self.model else np.arange(len(points))

    def ask(self, batch: int) -> Reals:
        """Return the next points: with a model, as many as have been evaluated already, in whole batches."""
        done = len(self.points) - len(self.waiting)
        count = math.ceil(max(done, 1) / batch) * batch if self.model else len(self.waiting)
        return self.points.take(self.waiting[:count], 0)

    def tell(self, costs: Reals, cma: Cma) -> None:
        """Hear their costs. Once none is waiting, `costs` has those of the whole generation, real or modelled."""
        rows, self.waiting = self.waiting[: len(costs)], self.waiting[len(costs) :]
        self.costs[rows] = costs
        if self.known is None:
            return
        is_usable = np.abs(costs) < 1e100
        memory = max(_MEMORY * count_terms(len(cma.m)), len(self.points))
        self.known = np.concatenate((self.known, np.column_stack((self.points[rows], costs))[is_usable]))[-memory:]
        whitening = (cma.B / (cma.sigma * cma.D)) @ cma.B.T
        fitted = Quadratic.fit(self.known[:, :-1], self.known[:, -1], self.points.mean(axis=0), whitening)
        self.model = fitted if is_usable.all() else None
        if not (self.model and len(self.waiting)):
            return
        predicted = self.model(self.points)
        latest = self.known[-max(_LATEST, len(self.points) - len(self.waiting)) :]
        if kendall_tau(self.model(latest[:, :-1]), latest[:, -1].copy()) >= _TRUSTED:
            self.costs = predicted - predicted.min() + self.costs.min()
            self.waiting = self.waiting[:0]
        else:
            self.waiting = self.waiting[predicted[self.waiting].argsort(kind="stable")]


def count_terms(n: int) -> int:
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
def kendall_tau(first: Reals, second: Reals) -> float:
    """Return the share of pairs that both order alike, less the share that they order differently."""
    total = 0.0
    for i in range(len(first)):
        for j in range(i):
            total += np.sign(first[i] - first[j]) * np.sign(second[i] - second[j])
    return total / max(len(first) * (len(first) - 1) / 2, 1)

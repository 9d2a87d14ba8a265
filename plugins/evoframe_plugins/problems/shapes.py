"""The shapes of the standard Pareto fronts. Each maps positions in [0, 1], and a distance q ≥ 1, to objectives."""

import math
from collections.abc import Callable

import numpy as np

from evoframe_plugins.arrays import Reals
from evoframe_plugins.objective_space import simplex_lattice

_CURVE_POINTS, _SURFACE_POINTS = 1000, 5000


def concave(positions: Reals, q: Reals) -> Reals:
    first = positions.mean(axis=1)
    return np.column_stack((first, q - first**2 / q))


def convex(positions: Reals, q: Reals) -> Reals:
    first = positions[:, 0]
    return np.column_stack((first, q - np.sqrt(first * q)))


def spherical(positions: Reals, q: Reals) -> Reals:
    angles = positions * (math.pi / 2)
    return _products(np.cos(angles), np.sin(angles), q)


def planar(positions: Reals, q: Reals) -> Reals:
    return _products(positions, 1 - positions, q / 2)


def _products(kept: Reals, last: Reals, q: Reals) -> Reals:
    """With three objectives: q k₁ k₂, q k₁ l₂ and q l₁."""
    objectives = np.empty((len(q), kept.shape[1] + 1))
    for position in range(kept.shape[1]):
        objectives[:, -1 - position] = q * last[:, position]
        q = q * kept[:, position]
    objectives[:, 0] = q
    return objectives


def along_a_curve(shape: Callable[[Reals, Reals], Reals]) -> Reals:
    """Points of the front, at even steps of its one position."""
    return shape(np.linspace(0, 1, _CURVE_POINTS)[:, None], np.ones(_CURVE_POINTS))


def on_the_simplex(objectives: int) -> Reals:
    return simplex_lattice(objectives, _CURVE_POINTS if objectives == 2 else _SURFACE_POINTS)


def on_the_sphere(objectives: int) -> Reals:
    points = on_the_simplex(objectives)
    return points / np.linalg.norm(points, axis=1, keepdims=True)  # type: ignore[no-any-return]

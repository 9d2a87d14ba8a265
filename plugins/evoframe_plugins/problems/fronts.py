"""Defines the problems ZDT (Zitzler, Deb and Thiele, 2000) and DTLZ (Deb, Thiele, Laumanns and Zitzler, 2002).

A front's shape is a function from positions in [0, 1], and a distance q ≥ 1, to objectives.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.objective_space import simplex_lattice

_CURVE_POINTS, _SURFACE_POINTS = 1000, 5000
_LEAST_OF_ZDT6 = 0.280775319  # The lowest value of its first objective.
_MOST_OBJECTIVES = 20
_PIECES = (0.0, 0.251412), (0.631627, 0.859401)  # Where each position of DTLZ7 is on the front.


def concave(positions: Reals, q: Reals) -> Reals:
    first = positions.mean(axis=1)
    return np.column_stack((first, q - first**2 / q))


def convex(positions: Reals, q: Reals) -> Reals:
    first = positions[:, 0]
    return np.column_stack((first, q - np.sqrt(first * q)))


def spherical(positions: Reals, q: Reals) -> Reals:
    angles = positions * (math.pi / 2)
    return _products(np.cos(angles), np.sin(angles), q)


def _linear(positions: Reals, q: Reals) -> Reals:
    return _products(positions, 1 - positions, q / 2)


def _products(kept: Reals, last: Reals, q: Reals) -> Reals:
    """Multiply the factors out. Three objectives are q k₁ k₂, q k₁ l₂ and q l₁."""
    objectives = np.empty((len(q), kept.shape[1] + 1))
    for position in range(kept.shape[1]):
        objectives[:, -1 - position] = q * last[:, position]
        q = q * kept[:, position]
    objectives[:, 0] = q
    return objectives


def sample_curve(shape: Callable[[Reals, Reals], Reals]) -> Reals:
    """Return points of a front, at even steps of its one position."""
    return shape(np.linspace(0, 1, _CURVE_POINTS)[:, None], np.ones(_CURVE_POINTS))


def _sample_simplex(objectives: int) -> Reals:
    return simplex_lattice(objectives, _CURVE_POINTS if objectives == 2 else _SURFACE_POINTS)


def sample_sphere(objectives: int) -> Reals:
    points = _sample_simplex(objectives)
    return points / np.linalg.norm(points, axis=1, keepdims=True)  # type: ignore[no-any-return]


def zdt1(dimension: int = 30) -> Sequence[ef.Task]:
    """Find a convex front."""
    return _zdt_tasks(_zdt1, dimension, sample_curve(convex))


def zdt2(dimension: int = 30) -> Sequence[ef.Task]:
    """Find a concave front."""
    return _zdt_tasks(_zdt2, dimension, sample_curve(concave))


def zdt3(dimension: int = 30) -> Sequence[ef.Task]:
    """Find a front in five pieces."""
    curve = _zdt3(np.linspace([0, 0], [1, 0], 4000))
    is_on_front = curve[:, 1] == np.minimum.accumulate(curve[:, 1])
    return _zdt_tasks(_zdt3, dimension, curve[is_on_front])


def zdt4(dimension: int = 10) -> Sequence[ef.Task]:
    """Find a convex front behind many local ones."""
    return _zdt_tasks(_zdt4, dimension, sample_curve(convex), (-5, 5))


def zdt6(dimension: int = 10) -> Sequence[ef.Task]:
    """Find a concave front, most of which few solutions lead to."""
    front = sample_curve(lambda positions, q: concave(_LEAST_OF_ZDT6 + (1 - _LEAST_OF_ZDT6) * positions, q))
    return _zdt_tasks(_zdt6, dimension, front)


def _zdt_tasks(
    objective: Callable[[Reals], Reals], dimension: int, front: Reals, bounds: tuple[float, float] = (0, 1)
) -> Sequence[ef.Task]:
    ef.check_number("dimension", dimension, 2, 100_000, whole=True)
    lower, upper = np.array([(0, 1)] + [bounds] * (dimension - 1)).T
    name = objective.__name__.lstrip("_")
    return [ef.Task(objective, lower, upper, objectives=2, front=front, name=name, noisy=False)]


def _linear_distance(x: Reals) -> Reals:
    return 1 + 9 / (x.shape[1] - 1) * x[:, 1:].sum(axis=1)  # type: ignore[no-any-return]


def _zdt1(x: Reals) -> Reals:
    return convex(x[:, :1], _linear_distance(x))


def _zdt2(x: Reals) -> Reals:
    return concave(x[:, :1], _linear_distance(x))


def _zdt3(x: Reals) -> Reals:
    objectives = _zdt1(x)
    objectives[:, 1] -= x[:, 0] * np.sin(10 * np.pi * x[:, 0])
    return objectives


def _zdt4(x: Reals) -> Reals:
    return convex(x[:, :1], 1 + (10 + x[:, 1:] ** 2 - 10 * np.cos(4 * np.pi * x[:, 1:])).sum(axis=1))


def _zdt6(x: Reals) -> Reals:
    first = 1 - np.exp(-4 * x[:, :1]) * np.sin(6 * np.pi * x[:, :1]) ** 6
    return concave(first, 1 + 9 * x[:, 1:].mean(axis=1) ** 0.25)


def _bowl(y: Reals) -> Reals:
    return 1 + ((y - 0.5) ** 2).sum(axis=1)  # type: ignore[no-any-return]


def _ripples(y: Reals) -> Reals:
    return 1 + 100 * (1 + (y - 0.5) ** 2 - np.cos(20 * np.pi * (y - 0.5))).sum(axis=1)  # type: ignore[no-any-return]


def _roots(y: Reals) -> Reals:
    return 1 + (y**0.1).sum(axis=1)  # type: ignore[no-any-return]


def _slope(y: Reals) -> Reals:
    return 2 + 9 * y.mean(axis=1)  # type: ignore[no-any-return]


def _biased(positions: Reals, q: Reals) -> Reals:
    return spherical(positions**100, q)


def _degenerate(positions: Reals, q: Reals) -> Reals:
    """Map to a sphere on which every position but the first is ½ where q is 1, as in DTLZ5."""
    moved = (0.5 + (q[:, None] - 1) * positions) / q[:, None]
    moved[:, 0] = positions[:, 0]
    return spherical(moved, q)


def _disconnected(positions: Reals, q: Reals) -> Reals:
    waves = (positions * (1 + np.sin(3 * np.pi * positions))).sum(axis=1)
    return np.column_stack((positions, q * (positions.shape[1] + 1) - waves))


def _sample_degenerate(objectives: int) -> Reals | None:
    """Return DTLZ5's front, or None above three objectives, where it has parts off this curve."""
    if objectives > 3:
        return None
    return sample_curve(lambda positions, q: _degenerate(positions.repeat(objectives - 1, axis=1), q))


def _sample_disconnected(objectives: int) -> Reals | None:
    if objectives > 5:  # A grid would have too few points on each of its pieces.
        return None
    steps = round(min(5000 ** (1 / (objectives - 1)), 1000) / 2)
    axis = np.concatenate([np.linspace(start, end, steps) for start, end in _PIECES])
    positions = np.stack(np.meshgrid(*[axis] * (objectives - 1)), axis=-1).reshape(-1, objectives - 1)
    return _disconnected(positions, np.full(len(positions), 2.0))


class _Problem(NamedTuple):
    description: str
    shape: Callable[[Reals, Reals], Reals]
    distance: Callable[[Reals], Reals]
    front: Callable[[int], Reals | None]
    distance_variables: int = 10


DTLZ = {
    1: _Problem("Find a flat front behind many local ones.", _linear, _ripples, lambda m: _sample_simplex(m) / 2, 5),
    2: _Problem("Find a spherical front.", spherical, _bowl, sample_sphere),
    3: _Problem("Find a spherical front behind many local ones.", spherical, _ripples, sample_sphere),
    4: _Problem("Find a spherical front, with most solutions near its edges.", _biased, _bowl, sample_sphere),
    5: _Problem("Find a front that is a curve.", _degenerate, _bowl, _sample_degenerate),
    6: _Problem("Find a front that is a curve, and hard to reach.", _degenerate, _roots, _sample_degenerate),
    7: _Problem("Find a front in many pieces.", _disconnected, _slope, _sample_disconnected, 20),
}


@dataclass(frozen=True)
class _Objectives:
    number: int
    positions: int

    def __call__(self, x: Reals) -> Reals:
        problem = DTLZ[self.number]
        return problem.shape(x[:, : self.positions], problem.distance(x[:, self.positions :]))


def make_dtlz(number: int) -> Callable[..., Sequence[ef.Task]]:
    def load(objectives: int = 3, dimension: int | None = None) -> Sequence[ef.Task]:
        ef.check_number("objectives", objectives, 2, _MOST_OBJECTIVES, whole=True)
        ef.check_number("dimension", dimension, objectives, 100_000, whole=True, optional=True)
        lower = np.zeros(dimension or objectives - 1 + problem.distance_variables)
        function = _Objectives(number, objectives - 1)
        front = problem.front(objectives)
        return [ef.Task(function, lower, 1, objectives=objectives, front=front, name=f"dtlz{number}", noisy=False)]

    problem = DTLZ[number]
    load.__doc__ = problem.description
    return load

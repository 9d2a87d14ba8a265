"""The ZDT problems (Zitzler, Deb and Thiele, 2000) that have real variables. Each has two objectives."""

from collections.abc import Callable, Sequence

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.problems.shapes import along_a_curve, concave, convex

_LEAST_OF_ZDT6 = 0.280775319  # Of its first objective.


def zdt1(dimension: int = 30) -> Sequence[ef.Task]:
    """A convex front."""
    return _tasks(_zdt1, dimension, along_a_curve(convex))


def zdt2(dimension: int = 30) -> Sequence[ef.Task]:
    """A concave front."""
    return _tasks(_zdt2, dimension, along_a_curve(concave))


def zdt3(dimension: int = 30) -> Sequence[ef.Task]:
    """A front in five pieces."""
    curve = _zdt3(np.linspace([0, 0], [1, 0], 4000))
    is_on_front = curve[:, 1] == np.minimum.accumulate(curve[:, 1])
    return _tasks(_zdt3, dimension, curve[is_on_front])


def zdt4(dimension: int = 10) -> Sequence[ef.Task]:
    """A convex front behind many local ones."""
    return _tasks(_zdt4, dimension, along_a_curve(convex), (-5, 5))


def zdt6(dimension: int = 10) -> Sequence[ef.Task]:
    """A concave front, most of which few solutions lead to."""
    front = along_a_curve(lambda positions, q: concave(_LEAST_OF_ZDT6 + (1 - _LEAST_OF_ZDT6) * positions, q))
    return _tasks(_zdt6, dimension, front)


def _tasks(
    objective: Callable[[Reals], Reals], dimension: int, front: Reals, bounds: tuple[float, float] = (0, 1)
) -> Sequence[ef.Task]:
    ef.check_number("dimension", dimension, 2, 100_000, whole=True)
    lower, upper = np.array([(0, 1)] + [bounds] * (dimension - 1)).T
    return [ef.Task(objective, lower, upper, objectives=2, front=front, name=objective.__name__.lstrip("_"))]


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

"""The DTLZ problems (Deb, Thiele, Laumanns and Zitzler, 2002), for any number of objectives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.problems.shapes import along_a_curve, on_the_simplex, on_the_sphere, planar, spherical

_MOST_OBJECTIVES = 20
_PIECES = (0.0, 0.251412), (0.631627, 0.859401)  # Where each position of DTLZ7 is on the front.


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


def _pinched(positions: Reals, q: Reals) -> Reals:
    """Where q is 1, every position but the first is ½."""
    pinched = (0.5 + (q[:, None] - 1) * positions) / q[:, None]
    pinched[:, 0] = positions[:, 0]
    return spherical(pinched, q)


def _broken(positions: Reals, q: Reals) -> Reals:
    waves = (positions * (1 + np.sin(3 * np.pi * positions))).sum(axis=1)
    return np.column_stack((positions, q * (positions.shape[1] + 1) - waves))


def _curve(objectives: int) -> Reals | None:
    """With more than three objectives the front has parts off this curve, so it is not given."""
    if objectives > 3:
        return None
    return along_a_curve(lambda positions, q: _pinched(positions.repeat(objectives - 1, axis=1), q))


def _pieces(objectives: int) -> Reals | None:
    if objectives > 5:  # A grid would have too few points on each of its pieces.
        return None
    steps = round(min(5000 ** (1 / (objectives - 1)), 1000) / 2)
    axis = np.concatenate([np.linspace(start, end, steps) for start, end in _PIECES])
    positions = np.stack(np.meshgrid(*[axis] * (objectives - 1)), axis=-1).reshape(-1, objectives - 1)
    return _broken(positions, np.full(len(positions), 2.0))


class _Problem(NamedTuple):
    description: str
    shape: Callable[[Reals, Reals], Reals]
    distance: Callable[[Reals], Reals]
    front: Callable[[int], Reals | None]
    distance_variables: int = 10


PROBLEMS = {
    1: _Problem("A flat front behind many local ones.", planar, _ripples, lambda count: on_the_simplex(count) / 2, 5),
    2: _Problem("A spherical front.", spherical, _bowl, on_the_sphere),
    3: _Problem("A spherical front behind many local ones.", spherical, _ripples, on_the_sphere),
    4: _Problem("A spherical front, with most solutions near its edges.", _biased, _bowl, on_the_sphere),
    5: _Problem("A front that is a curve.", _pinched, _bowl, _curve),
    6: _Problem("A front that is a curve, and hard to reach.", _pinched, _roots, _curve),
    7: _Problem("A front in many pieces.", _broken, _slope, _pieces, 20),
}


@dataclass(frozen=True)
class _Objectives:
    number: int
    positions: int

    def __call__(self, x: Reals) -> Reals:
        problem = PROBLEMS[self.number]
        return problem.shape(x[:, : self.positions], problem.distance(x[:, self.positions :]))


def loader(number: int) -> Callable[..., Sequence[ef.Task]]:
    def load(objectives: int = 3, dimension: int | None = None) -> Sequence[ef.Task]:
        ef.check_number("objectives", objectives, 2, _MOST_OBJECTIVES, whole=True)
        ef.check_number("dimension", dimension, objectives, 100_000, whole=True, optional=True)
        lower = np.zeros(dimension or objectives - 1 + problem.distance_variables)
        function = _Objectives(number, objectives - 1)
        front = problem.front(objectives)
        return [ef.Task(function, lower, 1, objectives=objectives, front=front, name=f"dtlz{number}")]

    problem = PROBLEMS[number]
    load.__doc__ = problem.description
    return load

"""Defines CMT, the constrained multitask benchmark (Li, Gong and Li, 2022): nine pairs of tasks in 50 variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.problems.landscapes import FUNCTIONS, Landscape

_DIMENSION = 50


def _rugged(y: Reals) -> Reals:
    return (y**2 - 5000 * np.cos(np.pi / 10 * y) - 4000).sum(axis=1)  # type: ignore[no-any-return]


def _ball(y: Reals) -> Reals:
    return np.vecdot(y, y) - 100 * _DIMENSION  # type: ignore[no-any-return]


def _shell(y: Reals) -> Reals:
    return np.column_stack((12 * _DIMENSION - np.abs(y).sum(axis=1), np.vecdot(y, y) - 500 * _DIMENSION))


def _wave(y: Reals) -> Reals:
    """Return the residual of the one constraint that is an equality."""
    return np.vecdot(y, np.sin(np.pi / 10 * y))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Constraint:
    function: Callable[[Reals], Reals]
    scale: float
    centre: float

    def __call__(self, x: Reals) -> Reals:
        return self.function(self.scale * (x - self.centre))


class _Spec(NamedTuple):
    function: str
    shift: float
    constraint: _Constraint

    def task(self) -> ef.Task:
        bound = FUNCTIONS[self.function].bound
        is_equality = self.constraint.function is _wave
        return ef.Task(
            Landscape(self.function, np.full(_DIMENSION, float(self.shift))),
            [-bound] * _DIMENSION,
            bound,
            constraints=None if is_equality else self.constraint,
            equalities=self.constraint if is_equality else None,
            name=self.function,
            noisy=False,
        )


PROBLEMS = {
    1: (_Spec("griewank", 0, _Constraint(_rugged, 1, -40)), _Spec("rastrigin", 0, _Constraint(_rugged, 2, 20))),
    2: (_Spec("ackley", 0, _Constraint(_ball, 2, -4)), _Spec("rastrigin", 0, _Constraint(_ball, 2, 4))),
    3: (_Spec("ackley", 42.096, _Constraint(_ball, 2, 40)), _Spec("schwefel", 0, _Constraint(_rugged, 0.2, 400))),
    4: (_Spec("rastrigin", 0, _Constraint(_rugged, 2, -20)), _Spec("sphere", 0, _Constraint(_rugged, 1, 30))),
    5: (_Spec("ackley", 0, _Constraint(_rugged, 2, -30)), _Spec("rosenbrock", 0, _Constraint(_ball, 2, 0))),
    6: (_Spec("ackley", 2, _Constraint(_ball, 2, 0)), _Spec("weierstrass", 0.1, _Constraint(_shell, 200, 0))),
    7: (_Spec("rosenbrock", -30, _Constraint(_rugged, 2, -35)), _Spec("rastrigin", 35, _Constraint(_rugged, 2, 40))),
    8: (_Spec("griewank", 0, _Constraint(_ball, 1, -30)), _Spec("weierstrass", 0, _Constraint(_shell, 200, 0.2))),
    9: (_Spec("rastrigin", -10, _Constraint(_wave, 2, 0)), _Spec("schwefel", 0, _Constraint(_ball, 0.2, 100))),
}


def make_problem(number: int) -> Callable[[], Sequence[ef.Task]]:
    def load() -> Sequence[ef.Task]:
        return [first.task(), second.task()]

    first, second = PROBLEMS[number]
    load.__doc__ = f"Minimise {first.function.title()} and {second.function.title()}, each with constraints."
    return load

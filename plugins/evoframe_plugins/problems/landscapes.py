"""The field's standard test functions, shifted and rotated, in float64.

Each cosine is written as a squared sine, so that a cost near the optimum keeps its digits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_SINE_SERIES = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in reversed(range(11)))
# Sums and products may be reordered, so that they vectorise. NaN still propagates.
_kernel = ef.kernel(fastmath={"reassoc", "contract"})


@ef.inlined
def _sine(turns: float) -> float:
    """sin(2π turns). The C library's sine would keep a loop from vectorising."""
    half_turns = 2 * (turns - np.rint(turns))
    x = math.copysign(min(abs(half_turns), 1 - abs(half_turns)), half_turns)
    series = 0.0
    for coefficient in _SINE_SERIES:
        series = series * (x * x) + coefficient
    return x * series


@_kernel
def _sphere(z: Reals, costs: Reals) -> None:
    for row in range(len(z)):
        total = 0.0
        for i in range(z.shape[1]):
            total += z[row, i] ** 2
        costs[row] = total


@_kernel
def _rosenbrock(z: Reals, costs: Reals) -> None:
    for row in range(len(z)):
        total = 0.0
        for i in range(z.shape[1] - 1):
            total += 100 * (z[row, i + 1] - z[row, i] ** 2) ** 2 + (z[row, i] - 1) ** 2
        costs[row] = total


@_kernel
def _rastrigin(z: Reals, costs: Reals) -> None:
    for row in range(len(z)):
        total = 0.0
        for i in range(z.shape[1]):
            total += z[row, i] ** 2 + 20 * _sine(z[row, i] / 2) ** 2
        costs[row] = total


@_kernel
def _ackley(z: Reals, costs: Reals) -> None:
    for row in range(len(z)):
        squares = ripples = 0.0
        for i in range(z.shape[1]):
            squares += z[row, i] ** 2
            ripples += 2 * _sine(z[row, i] / 2) ** 2
        funnel = 20 * math.expm1(-0.2 * math.sqrt(squares / z.shape[1]))
        costs[row] = 0 - funnel - math.e * math.expm1(-ripples / z.shape[1])


@_kernel
def _griewank(z: Reals, costs: Reals) -> None:
    for row in range(len(z)):
        squares = 0.0
        product = 1.0
        for i in range(z.shape[1]):
            squares += z[row, i] ** 2
            product *= 1 - 2 * _sine(z[row, i] / math.sqrt(16 * math.pi**2 * (i + 1))) ** 2
        costs[row] = squares / 4000 + max(1 - product, 0)


@_kernel
def _weierstrass(z: Reals, costs: Reals) -> None:
    """Σ 2 aᵏ sin²(π bᵏ z) for a = ½, b = 3 and k up to 20."""
    for row in range(len(z)):
        total = 0.0
        for first in 0, 7, 14:  # The triple-angle rule magnifies rounding, so it starts afresh every seventh term.
            weight = 2 * 0.5**first
            frequency = 3.0**first / 2
            for i in range(z.shape[1]):
                sine = _sine(frequency * z[row, i])
                terms = 0.0
                for k in range(7):
                    terms += sine * sine / (1 << k)
                    sine *= 3 - 4 * sine * sine
                total += weight * terms
        costs[row] = total


@_kernel
def _schwefel(z: Reals, costs: Reals) -> None:
    """Beyond ±500, where a shift can lead and deeper minima lie, it rises like a bowl."""
    for row in range(len(z)):
        total = 0.0
        for i in range(z.shape[1]):
            inside = min(max(z[row, i], -500.0), 500.0)
            total += 418.9829 - inside * _sine(math.sqrt(abs(inside)) / math.tau) + (z[row, i] - inside) ** 2 / 100
        costs[row] = total


class Function(NamedTuple):
    kernel: Callable[[Reals, Reals], None]
    bound: float
    """Each variable's usual range is from -bound to bound."""
    optimum: float = 0


FUNCTIONS = {
    "sphere": Function(_sphere, 100),
    "rosenbrock": Function(_rosenbrock, 50, optimum=1),
    "rastrigin": Function(_rastrigin, 50),
    "ackley": Function(_ackley, 50),
    "griewank": Function(_griewank, 100),
    "weierstrass": Function(_weierstrass, 0.5),
    "schwefel": Function(_schwefel, 500, optimum=420.9687),
}


@dataclass(frozen=True, eq=False)
class Landscape:
    """The objective function(matrix @ (x - shift))."""

    function: str
    shift: Reals
    matrix: Reals | None = None

    def __call__(self, x: Reals) -> Reals:
        z = np.subtract(x, self.shift, order="C")
        costs = np.zeros(len(x))
        FUNCTIONS[self.function].kernel(z if self.matrix is None else z.dot(self.matrix.T), costs)
        return costs

    def task(self, name: str | None = None, version: str | None = None) -> ef.Task:
        _, bound, best = FUNCTIONS[self.function]
        optimum = np.full(len(self.shift), best, np.float64)
        optimum = self.shift + (optimum if self.matrix is None else np.linalg.solve(self.matrix, optimum))
        lower = np.full(len(optimum), -bound)
        return ef.Task(self, lower, bound, optimum=optimum, name=name or self.function, version=version)

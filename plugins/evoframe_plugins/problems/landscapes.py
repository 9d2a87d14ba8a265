"""Defines the field's standard test functions of one objective, in float64, and problems that are made of them.

Each cosine is written as a squared sine, so that a cost near the optimum keeps its digits.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_MOST_NUMBERS = 2 * 10**8  # All the tasks' matrices may take 1.6 GB.
_SINE_SERIES = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in reversed(range(11)))
# Sums and products may be reordered, so that they vectorise. NaN still propagates.
_kernel = ef.kernel(fastmath={"reassoc", "contract"})


@ef.inlined
def _sine(turns: float) -> float:
    """Return sin(2π turns). The C library's sine would keep a loop from vectorising."""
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
    """Compute Σ 2 aᵏ sin²(π bᵏ z) for a = ½, b = 3 and k up to 20."""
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
    """Compute Schwefel's function, but rise like a bowl beyond ±500, where a shift can lead and deeper minima lie."""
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
    """Computes the objective function(matrix @ (x - shift))."""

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
        return ef.Task(self, lower, bound, optimum=optimum, name=name or self.function, version=version, noisy=False)


def generated(
    count: int = 2,
    dimension: int | Sequence[int] = 50,
    relatedness: float = 0.5,
    functions: str | Sequence[str] | None = None,
    rotated: bool = True,
    condition: float = 1,
    seed: int = 0,
) -> Sequence[ef.Task]:
    """Minimise shifted, rotated functions, whose optima and axes are independent at relatedness 0 and equal at 1.

    Tasks take the dimensions and the functions in turn. `condition` stretches the curvatures by that ratio.
    """
    from scipy.special import ndtr

    ef.check_number("count", count, 1, 1000, whole=True)
    ef.check_number("relatedness", relatedness, 0, 1)
    ef.check_number("condition", condition, 1, 1e12)
    ef.check_number("seed", seed, 0, whole=True)
    ef.check_choice("rotated", rotated, (True, False))
    rng = np.random.default_rng(seed)
    names = np.ravel(rng.permutation(list(FUNCTIONS)) if functions is None else functions).tolist()
    sizes = np.ravel(dimension).tolist()
    for name in names or [functions]:
        ef.check_choice("function", name, FUNCTIONS)
    largest = min(int((_MOST_NUMBERS / count) ** 0.5), 5000)
    for size in sizes or [dimension]:
        ef.check_number("dimension", size, 2, largest, whole=True)

    def draw_related(common: Reals) -> Reals:
        """Draw standard normal numbers, correlated between any two tasks by `relatedness`."""
        return np.sqrt(relatedness) * common + np.sqrt(1 - relatedness) * rng.standard_normal(common.shape)  # type: ignore[no-any-return]

    recipe = [sizes, float(relatedness), bool(rotated), float(condition), int(seed), functions is None]
    location = rng.standard_normal(max(sizes))
    axes = rng.standard_normal((max(sizes),) * 2)
    tasks = []
    for number, (name, size) in enumerate(islice(zip(cycle(names), cycle(sizes)), count), 1):
        shares = ndtr(draw_related(location[:size]))  # Uniform in [0, 1].
        optimum = FUNCTIONS[name].bound * (1.6 * shares - 0.8)  # In the middle 80% of the box.
        rotation = _orthogonalise(draw_related(axes[:size, :size])) if rotated else np.eye(size)
        matrix = np.geomspace(1, condition, size)[:, None] ** 0.5 * rotation
        shift = optimum - np.linalg.solve(matrix, np.full(size, FUNCTIONS[name].optimum))
        landscape = Landscape(name, shift, matrix if rotated or condition > 1 else None)
        # Known by its settings, since the matrices' last bits differ between processors.
        version = f"{name} {number} of {recipe}"
        tasks.append(landscape.task(f"{name} {number}" if count > len(set(names)) else name, version))
    return tasks


def _orthogonalise(normal: Reals) -> Reals:
    q, r = np.linalg.qr(normal)
    return q * np.sign(r.diagonal())  # type: ignore[no-any-return]  # These signs make it uniform, and continuous.


def rosenbrock(dimension: int = 2) -> Sequence[ef.Task]:
    """Minimise Rosenbrock's curved valley within ±5, which is 0 where every variable is 1."""
    ef.check_number("dimension", dimension, 2, 10**6, whole=True)
    lower = np.full(dimension, -5)
    return [ef.Task(_rosenbrock_costs, lower, 5, gradient=_rosenbrock_gradient, name="rosenbrock", noisy=False)]


def _rosenbrock_costs(x: Reals) -> Any:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def _rosenbrock_gradient(x: Reals) -> Reals:
    gap = x[:, 1:] - x[:, :-1] ** 2
    gradient = np.zeros_like(x)
    gradient[:, :-1] = -400 * x[:, :-1] * gap - 2 * (1 - x[:, :-1])
    gradient[:, 1:] += 200 * gap
    return gradient


def ravine(dimension: int = 2, condition: float = 1e5) -> Sequence[ef.Task]:
    """Minimise a quadratic within ±5, 0 at the origin, with curvatures from 1 / condition to 1 on slanted axes."""
    from scipy.fft import dct

    ef.check_number("dimension", dimension, 2, 2000, whole=True)
    ef.check_number("condition", condition, 1, 1e15)
    root = dct(np.eye(dimension), norm="ortho") * np.geomspace(1 / condition, 1, dimension) ** 0.5

    def height(x: Reals) -> Any:
        return ((x @ root) ** 2).sum(axis=1) / 2

    def gradient(x: Reals) -> Reals:
        return x @ root @ root.T  # type: ignore[no-any-return]

    version = f"condition {condition:.17g}"
    return [ef.Task(height, [-5] * dimension, 5, gradient=gradient, name="ravine", version=version, noisy=False)]

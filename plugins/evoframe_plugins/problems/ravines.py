"""Functions with a narrow valley, and their gradients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef

Points = NDArray[np.float64]


def rosenbrock(dimension: int = 2) -> Sequence[ef.Task]:
    """Rosenbrock's curved valley within ±5, which is 0 where every variable is 1."""
    ef.check_number("dimension", dimension, 2, 10**6, whole=True)
    return [ef.Task(_rosenbrock, np.full(dimension, -5), 5, gradient=_rosenbrock_gradient, name="rosenbrock")]


def _rosenbrock(x: Points) -> Any:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def _rosenbrock_gradient(x: Points) -> Points:
    gap = x[:, 1:] - x[:, :-1] ** 2
    gradient = np.zeros_like(x)
    gradient[:, :-1] = -400 * x[:, :-1] * gap - 2 * (1 - x[:, :-1])
    gradient[:, 1:] += 200 * gap
    return gradient


def ravine(dimension: int = 2, condition: float = 1e5) -> Sequence[ef.Task]:
    """A quadratic within ±5, 0 at the origin, with curvatures from 1 / condition to 1 along slanted axes."""
    from scipy.fft import dct

    ef.check_number("dimension", dimension, 2, 2000, whole=True)
    ef.check_number("condition", condition, 1, 1e15)
    root = dct(np.eye(dimension), norm="ortho") * np.geomspace(1 / condition, 1, dimension) ** 0.5

    def height(x: Points) -> Any:
        return ((x @ root) ** 2).sum(axis=1) / 2

    return [
        ef.Task(
            height,
            np.full(dimension, -5),
            5,
            gradient=lambda x: x @ root @ root.T,
            name="ravine",
            version=f"condition {condition:.17g}",
        )
    ]

"""The CEC 2017 benchmark of multitasking with several objectives (Yuan and others, arXiv:1706.02766).

The first one or two variables say where on the front a solution is. The rest set its distance q ≥ 1 from the front.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.problems.cec17 import read_matrices, relation
from evoframe_plugins.problems.files import read_data_file
from evoframe_plugins.problems.landscapes import Landscape
from evoframe_plugins.problems.shapes import along_a_curve, concave, convex, on_the_sphere, spherical

REPOSITORY = (
    "https://raw.githubusercontent.com/intLyc/MTO-Platform/8f1c5463c7db4307d8e83ee05c8cac230994a591"
    "/MTO/Problems/Multi-objective%20Multi-task/CEC17-MTMO/Data"
)
_CHECKSUMS = {
    "Mcm2": "e00d8565c8d1108a24b68407b4d088280dc98289aacbdf22e5063e056c922727",
    "Mnm2": "3f22b21363f89dca15c0dd8de63dcabad376765c33eda4a1f8d13ba487a53134",
    "Mpm1": "da23c8617829c4b666c10414021762dfebb41c0d114fd33a354a5a8dc5d982ec",
    "Mpm2": "71b1b66ac25e0763ad145f8102b4021c808f4da012aee5529f549301256fbb94",
}


class _Shape(NamedTuple):
    function: Callable[[Reals, Reals], Reals]
    positions: int = 1
    objectives: int = 2


_SHAPES = {
    "circle": _Shape(spherical),
    "concave": _Shape(concave),
    "convex": _Shape(convex),
    "concave2": _Shape(concave, positions=2),
    "ball": _Shape(spherical, positions=2, objectives=3),
}


@dataclass(frozen=True, eq=False)
class _Objectives:
    shape: str
    distance: Landscape

    def __call__(self, x: Reals) -> Reals:
        function, positions, _ = _SHAPES[self.shape]
        return function(x[:, :positions], 1 + self._g(x[:, positions:]))

    def _g(self, y: Reals) -> Reals:
        distance = self.distance
        if distance.function != "mean-abs":
            return distance(y)
        z = y - distance.shift if distance.matrix is None else (y - distance.shift) @ distance.matrix.T
        return 9 * np.abs(z).mean(axis=1)  # type: ignore[no-any-return]


class _Half(NamedTuple):
    shape: str
    function: str
    dimension: int
    bounds: tuple[float, float]
    matrix: str | None = None
    shift: float = 0
    unshifted: int = 0
    """How many of the first distance variables have no shift."""

    def task(self) -> ef.Task:
        function, positions, objectives = _SHAPES[self.shape]
        shift = np.full(self.dimension - positions, float(self.shift))
        shift[: self.unshifted] = 0
        lower, upper = np.array([(0, 1)] * positions + [self.bounds] * len(shift)).T
        distance = Landscape(self.function, shift, _matrix(self.matrix) if self.matrix else None)
        return ef.Task(
            _Objectives(self.shape, distance),
            lower,
            upper,
            objectives=objectives,
            front=along_a_curve(function) if objectives == 2 else on_the_sphere(objectives),
            name=f"{self.shape} {self.function}",
        )


PROBLEMS = {
    "CI_HS": (_Half("circle", "sphere", 50, (-100, 100)), _Half("concave", "mean-abs", 50, (-100, 100))),
    "CI_MS": (_Half("concave", "rosenbrock", 10, (-5, 5)), _Half("circle", "mean-abs", 10, (-5, 5), "Mcm2", 1)),
    "CI_LS": (_Half("circle", "rastrigin", 50, (-2, 2)), _Half("convex", "ackley", 50, (-1, 1))),
    "PI_HS": (
        _Half("convex", "sphere", 50, (-100, 100)),
        _Half("convex", "rastrigin", 50, (-100, 100), shift=0.1, unshifted=39),
    ),
    "PI_MS": (
        _Half("circle", "sphere", 50, (0, 1), "Mpm1", shift=0.2, unshifted=24),
        _Half("concave", "rastrigin", 50, (0, 1), "Mpm2"),
    ),
    "PI_LS": (
        _Half("circle", "griewank", 50, (-50, 50)),
        _Half("circle", "ackley", 50, (-100, 100), shift=20, unshifted=24),
    ),
    "NI_HS": (_Half("circle", "rosenbrock", 50, (-80, 80)), _Half("convex", "sphere", 50, (-80, 80))),
    "NI_MS": (_Half("ball", "rosenbrock", 20, (-20, 20)), _Half("concave2", "sphere", 20, (-20, 20), "Mnm2")),
    "NI_LS": (_Half("ball", "griewank", 25, (-50, 50), shift=20), _Half("concave2", "ackley", 50, (-100, 100))),
}


def loader(name: str) -> Callable[[], Sequence[ef.Task]]:
    def load() -> Sequence[ef.Task]:
        return [first.task(), second.task()]

    first, second = PROBLEMS[name]
    load.__doc__ = f"Two fronts, behind {first.function.title()} and {second.function.title()}, with {relation(name)}."
    return load


def _matrix(name: str) -> Reals:
    arrays = read_data_file(f"{REPOSITORY}/{name}.mat", partial(read_matrices, checksum=_CHECKSUMS[name]))
    return np.array(arrays[name], np.float64)

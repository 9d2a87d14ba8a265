"""Defines the CEC 2017 multitask benchmarks for one objective and for several.

They are by Da, Ong, Feng, Qin, Gupta, Zhu, Ting, Tang and Yao (arXiv:1706.03470), and by Yuan and others
(arXiv:1706.02766).
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.problems.files import read_data_file
from evoframe_plugins.problems.fronts import concave, convex, sample_curve, sample_sphere, spherical
from evoframe_plugins.problems.landscapes import Landscape

REPOSITORY = "https://raw.githubusercontent.com/intLyc/MTO-Platform/8f1c5463c7db4307d8e83ee05c8cac230994a591"
# The two functions, and the SHA-256 of the file of their shifts and rotations.
PROBLEMS = {
    "CI_HS": ("griewank", "rastrigin", "72ebe319f822d815407ee593846f3c00425070ed351edfca92e4219b09e6f825"),
    "CI_MS": ("ackley", "rastrigin", "f3956bfe9ea7e5d4929f7ce2c81dbf952fc20adabd0a719d92c21a73535ebf0e"),
    "CI_LS": ("ackley", "schwefel", "4b8db1b249d78316dc41b402ab85104b7a2a8ce30ea6297ad873748d6f72541d"),
    "PI_HS": ("rastrigin", "sphere", "b0a94619a0eaf4d4479e06e1a45bb98aac1de33511c9179943a90802247eb298"),
    "PI_MS": ("ackley", "rosenbrock", "040131ffab6941035a0e3bb8ad916ad15155d7478ab82ae73ac185ef299f9d4f"),
    "PI_LS": ("ackley", "weierstrass", "ae93581e8c424ce7f8e6811bccd383fb5476f8696f6f48da39aa1de7b43574a2"),
    "NI_HS": ("rosenbrock", "rastrigin", "81777400db62a4be9a1b104f588a0452eb9b04583471d0e9e4801afedc8a1cf2"),
    "NI_MS": ("griewank", "weierstrass", "d25fb90324bdcb860fbedca75b3a88e2efe9eaef2420e902e47c2a5b485f5ccc"),
    "NI_LS": ("rastrigin", "schwefel", "3e47e91959b014cc30e46e2ee14f2ce28146c7d1667c9ba117c971b39dbf8bb5"),
}
_CHECKSUMS = {
    "Mcm2": "e00d8565c8d1108a24b68407b4d088280dc98289aacbdf22e5063e056c922727",
    "Mnm2": "3f22b21363f89dca15c0dd8de63dcabad376765c33eda4a1f8d13ba487a53134",
    "Mpm1": "da23c8617829c4b666c10414021762dfebb41c0d114fd33a354a5a8dc5d982ec",
    "Mpm2": "71b1b66ac25e0763ad145f8102b4021c808f4da012aee5529f549301256fbb94",
}
_INTERSECTIONS = {"C": "complete", "P": "partial", "N": "no"}
_SIMILARITIES = {"H": "high", "M": "medium", "L": "low"}


def make_problem(name: str) -> Callable[[], Sequence[ef.Task]]:
    def load() -> Sequence[ef.Task]:
        arrays = _read_matrices(f"Multi-task/CEC17-MTSO/Tasks/{name[:-1]}", checksum)
        tasks = []
        for number, function in enumerate((first, second), 1):
            shift = np.ravel(arrays.get(f"GO_Task{number}", np.zeros(50))).astype(np.float64)
            tasks.append(Landscape(function, shift, arrays.get(f"Rotation_Task{number}")).task())
        return tasks

    first, second, checksum = PROBLEMS[name]
    load.__doc__ = f"Minimise {first.title()} and {second.title()}, with {_describe(name)}."
    return load


def _describe(name: str) -> str:
    """Say in words how a name such as CI_HS relates its two tasks."""
    return f"{_INTERSECTIONS[name[0]]} intersection and {_SIMILARITIES[name[3]]} similarity"


def _read_matrices(name: str, checksum: str) -> Any:
    from scipy.io import loadmat

    def read(path: Path) -> Any:
        if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise ValueError("its checksum is wrong")
        return loadmat(path)

    return read_data_file(f"{REPOSITORY}/MTO/Problems/{name}.mat", read)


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
    """Computes objectives whose first variables give a position on the front, and the rest a distance q ≥ 1."""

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


class _Spec(NamedTuple):
    shape: str
    function: str
    dimension: int
    bounds: tuple[float, float]
    matrix: str | None = None
    shift: float = 0
    unshifted: int = 0
    """The number of leading distance variables that have no shift."""

    def task(self) -> ef.Task:
        function, positions, objectives = _SHAPES[self.shape]
        shift = np.full(self.dimension - positions, float(self.shift))
        shift[: self.unshifted] = 0
        lower, upper = np.array([(0, 1)] * positions + [self.bounds] * len(shift)).T
        distance = Landscape(self.function, shift, _read_matrix(self.matrix) if self.matrix else None)
        return ef.Task(
            _Objectives(self.shape, distance),
            lower,
            upper,
            objectives=objectives,
            front=sample_curve(function) if objectives == 2 else sample_sphere(objectives),
            name=f"{self.shape} {self.function}",
            noisy=False,
        )


FRONT_PROBLEMS = {
    "CI_HS": (_Spec("circle", "sphere", 50, (-100, 100)), _Spec("concave", "mean-abs", 50, (-100, 100))),
    "CI_MS": (_Spec("concave", "rosenbrock", 10, (-5, 5)), _Spec("circle", "mean-abs", 10, (-5, 5), "Mcm2", 1)),
    "CI_LS": (_Spec("circle", "rastrigin", 50, (-2, 2)), _Spec("convex", "ackley", 50, (-1, 1))),
    "PI_HS": (
        _Spec("convex", "sphere", 50, (-100, 100)),
        _Spec("convex", "rastrigin", 50, (-100, 100), shift=0.1, unshifted=39),
    ),
    "PI_MS": (
        _Spec("circle", "sphere", 50, (0, 1), "Mpm1", shift=0.2, unshifted=24),
        _Spec("concave", "rastrigin", 50, (0, 1), "Mpm2"),
    ),
    "PI_LS": (
        _Spec("circle", "griewank", 50, (-50, 50)),
        _Spec("circle", "ackley", 50, (-100, 100), shift=20, unshifted=24),
    ),
    "NI_HS": (_Spec("circle", "rosenbrock", 50, (-80, 80)), _Spec("convex", "sphere", 50, (-80, 80))),
    "NI_MS": (_Spec("ball", "rosenbrock", 20, (-20, 20)), _Spec("concave2", "sphere", 20, (-20, 20), "Mnm2")),
    "NI_LS": (_Spec("ball", "griewank", 25, (-50, 50), shift=20), _Spec("concave2", "ackley", 50, (-100, 100))),
}


def make_front_problem(name: str) -> Callable[[], Sequence[ef.Task]]:
    def load() -> Sequence[ef.Task]:
        return [first.task(), second.task()]

    first, second = FRONT_PROBLEMS[name]
    load.__doc__ = f"Find fronts behind {first.function.title()} and {second.function.title()}, with {_describe(name)}."
    return load


def _read_matrix(name: str) -> Reals:
    arrays = _read_matrices(f"Multi-objective%20Multi-task/CEC17-MTMO/Data/{name}", _CHECKSUMS[name])
    return np.array(arrays[name], np.float64)

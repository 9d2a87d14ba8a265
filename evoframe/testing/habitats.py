"""Where a part is tried: small tasks of each kind, and a run whose other parts suit any encoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.networks.building import network_tasks
from evoframe.parts.contracts import Encoding, Genomes, Spec
from evoframe.search.search import Search
from evoframe.tasks.base import BaseTask
from evoframe.tasks.function import Task

POPULATION, GENERATIONS = 6, 8


@dataclass
class Habitat:
    kind: str
    part: Spec
    tasks: Sequence[BaseTask]
    encoding: Spec | None = None
    is_trained: bool = False
    """With a trainer, a network's genes have no bounds."""

    def search(self, seed: int = 0, **options: Any) -> Search:
        algorithm: Spec = self.part
        settings: dict[str, Any] = {} if self.encoding is None else {"encoding": self.encoding}
        if self.kind != "algorithm":
            algorithm = "mfea" if self.kind == "rmp" else "ea"
            settings |= {"crossover": _swap, "mutation": _resample}
            settings |= {} if self.kind == "problem" else {self.kind: self.part}
        settings |= {"trainer": _Idle} if self.is_trained else {}
        budget: dict[str, Any] = {"population": POPULATION, "generations": GENERATIONS}
        return Search(algorithm, self.tasks, seed=seed, **budget, **settings, **options)

    def __str__(self) -> str:
        return ", ".join(repr(task.name) for task in self.tasks) + ", with unbounded genes" * self.is_trained


def usual_tasks() -> list[Sequence[BaseTask]]:
    X = np.random.default_rng(0).standard_normal((24, 3))
    y, held_out = X[:, 0] * X[:, 1] > 0, (X[::2], X[::2, 0] * X[::2, 1] > 0)
    return [
        [Task(_bowl, [-5] * size, 5, gradient=_slope, name=f"{size}-variable bowl") for size in (3, 5, 1)],
        [Task(_bowl, [-5] * 2, 5, gradient=_slope, name="a lone task")],
        [
            Task(_flat, [0] * 2, 1, gradient=np.zeros_like, name="zero costs"),
            Task(_cliff, [-1] * 2, 1, gradient=_slope, name="negative and infinite costs"),
        ],
        network_tasks(X, y, [(2,), (3, 2)]),
        network_tasks(X, y, None, validation=held_out),
    ]


def _bowl(x: NDArray[np.float64]) -> Any:
    return ((x - 0.25) ** 2).sum(axis=1)


def _slope(x: NDArray[np.float64]) -> Any:
    return 2 * (x - 0.25)


def _flat(x: NDArray[np.float64]) -> Any:
    return np.zeros(len(x))


def _cliff(x: NDArray[np.float64]) -> Any:
    return np.where(x[:, 0] < -0.6, np.inf, _bowl(x) - 100)


class _Idle:
    def allowance(self, task: BaseTask) -> float:
        return 0

    def __call__(self, task: BaseTask, solutions: Any, memories: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        return solutions, np.zeros(len(solutions))


def _swap(parents: Genomes, encoding: Encoding, rng: np.random.Generator) -> Genomes:
    return parents[::-1]


def _resample(genomes: Genomes, encoding: Encoding, rng: np.random.Generator) -> Genomes:
    return np.where(rng.random((len(genomes), 1)) < 0.5, encoding.sample(len(genomes), rng), genomes)

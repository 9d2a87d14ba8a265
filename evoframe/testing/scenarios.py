"""A scenario is where a part is tried: small tasks of each kind, and a run whose other parts suit any encoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Genomes, Reals
from evoframe.networks.building import network_tasks
from evoframe.networks.kernels.layers import ACTIVATIONS
from evoframe.parts.contracts import Encoding, Spec
from evoframe.search.search import Search
from evoframe.tasks.base import BaseTask
from evoframe.tasks.function import Task
from evoframe.tasks.variables import Bits, Choice, Integer, Permutation, Real

POPULATION, GENERATIONS = 6, 8


@dataclass
class Scenario:
    kind: str
    part: Spec
    tasks: Sequence[BaseTask]
    encoding: Spec | None = None
    is_trained: bool = False
    """True if the run has a trainer, with which a network's genes have no bounds."""

    def search(self, seed: int = 0, **options: Any) -> Search:
        algorithm, settings = self._choose_algorithm()
        settings |= {} if self.encoding is None else {"encoding": self.encoding}
        settings |= {"trainer": _Idle} if self.is_trained else {}
        budget: dict[str, Any] = {"population": POPULATION, "generations": GENERATIONS}
        return Search(algorithm, self.tasks, seed=seed, **budget, **settings, **options)

    def _choose_algorithm(self) -> tuple[Spec, dict[str, Any]]:
        """Return the algorithm that the part is tried in, and its settings."""
        operators = {"crossover": _swap, "mutation": _resample}
        match self.kind:
            case "algorithm":
                return self.part, {}
            case "solver":
                return "auto", {"solvers": [self.part]}
            case "problem" | "environment":
                return "ea", operators
            case "rmp" | "source" | "mapping":
                return "mfea", operators | {self.kind: self.part}
        return "ea", operators | {self.kind.replace(" ", "_"): self.part}

    def __str__(self) -> str:
        names = ", ".join(repr(task.name) for task in self.tasks)
        return f"{names}, with unbounded genes" if self.is_trained else names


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


def wide_tasks() -> list[Sequence[BaseTask]]:
    return [[Task(_bowl, [-5] * 120, 5, gradient=_slope, name="a 120-variable bowl")]]


def row_tasks() -> list[Sequence[BaseTask]]:
    """Make tasks for a device: each activation, both losses, one output and several, and rows of unequal weight."""
    X = np.random.default_rng(0).standard_normal((24, 3))
    labels = {"mse": X[:, 0] > 0, "cross-entropy": X.argmax(axis=1)}
    return [
        network_tasks(X, y, [(2,), (3, 2)], activation=activation, loss=loss, weights=1 + X[:, 1] ** 2)
        for loss, y in labels.items()
        for activation in ACTIVATIONS
    ]


def constrained_tasks() -> list[Sequence[BaseTask]]:
    return [
        [
            Task(_bowl, [-5] * 3, 5, constraints=_fence, name="a fenced bowl"),
            Task(_bowl, [-5] * 2, 5, constraints=lambda x: _fence(x) + 10, name="nothing feasible"),
        ]
    ]


def two_objective_tasks() -> list[Sequence[BaseTask]]:
    return [[Task(_two_bowls, [-5] * size, 5, objectives=2, name=f"two {size}-variable bowls") for size in (3, 2)]]


def space_tasks() -> list[Sequence[BaseTask]]:
    """Make tasks of bits, of orders, and of named variables."""
    variables: dict[str, Real | Choice] = {
        "rate": Real(1e-3, 1, log=True),
        "layers": Integer(1, 4),
        "metal": Choice(["steel", "brass"]),
    }
    return [
        [Task(_weighted_sum, space=Bits(size), name=f"{size} bits") for size in (12, 9)],
        [Task(_weighted_sum, space=Permutation(size), name=f"an order of {size}") for size in (8, 6)],
        [Task(_design_cost, space=variables, name="named variables")],
    ]


def _fence(x: Reals) -> Any:
    return 1 - x[:, :1]


def _two_bowls(x: Reals) -> Any:
    return np.column_stack([_bowl(x), _bowl(x - 1)])


def _weighted_sum(x: NDArray[np.int64]) -> Any:
    return x @ np.arange(x.shape[1], dtype=float)


def _design_cost(design: dict[str, Any]) -> Any:
    return design["rate"] * design["layers"] + len(design["metal"])


def _bowl(x: Reals) -> Any:
    return ((x - 0.25) ** 2).sum(axis=1)


def _slope(x: Reals) -> Any:
    return 2 * (x - 0.25)


def _flat(x: Reals) -> Any:
    return np.zeros(len(x))


def _cliff(x: Reals) -> Any:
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

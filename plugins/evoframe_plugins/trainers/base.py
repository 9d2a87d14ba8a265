"""What the gradient trainers share: one method serves networks, compiled and on threads, and functions, as Python."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe.networks.kernels import draw_key
from evoframe_plugins.trainers.jobs import Job, Memory, OnThreads, Trained

Vector = NDArray[Any]
Method = Callable[..., None]
"""A jitable function of (objective, point, vectors, numbers, epochs, *settings), which moves the point in place."""

_NUMBERS = 4  # How many numbers a method may remember between steps.
_SLOWER = 4  # A multiply-add of one network's training takes about this many times as long as a population's.


@dataclass(kw_only=True)
class GradientTrainer(OnThreads):
    epochs: int = 10
    """Passes over the rows in one training. Where batches are whole, these are the steps."""
    batch_size: int | None = None
    dropout: float | None = None
    weight_decay: float | None = None
    standardise: bool = False
    """Descend as if the inputs had mean 0 and deviation 1."""

    vectors: ClassVar[int] = 0
    """How many vectors the method remembers between steps."""

    def __post_init__(self) -> None:
        ef.check_number("epochs", self.epochs, 1, 10**9, whole=True)
        ef.check_number("batch_size", self.batch_size, 1, whole=True, optional=True)
        ef.check_number("dropout", self.dropout, 0, 0.99, optional=True)
        ef.check_number("weight_decay", self.weight_decay, 0, optional=True)
        ef.check_choice("standardise", self.standardise, (False, True))

    @abstractmethod
    def method(self) -> tuple[Method, tuple[Any, ...]]:
        """The method, and its settings."""

    def method_for(self, task: Any, solution: Any) -> tuple[Method, tuple[Any, ...]]:
        return self.method()

    def epoch_charge(self, task: Any) -> float:
        return ef.GRADIENT_CHARGE

    def penalty(self) -> float:
        return self.weight_decay or 0

    def allowance(self, task: Any) -> float:
        return self.epochs * self.epoch_charge(task)

    def jobs(self, task: Any, solutions: Any, memories: list[Memory], rng: np.random.Generator) -> list[Job]:
        allowance = self.allowance(task)
        members = [(solutions[row], allowance, draw_key(rng), memory) for row, memory in enumerate(memories)]
        if isinstance(task, ef.NetworkTask | ef.OpenNetworkTask):
            return [self._network_job(task, *member) for member in members]
        if self.dropout or self.weight_decay:
            raise ef.EvoframeError(f"dropout and weight_decay are for networks, and task {task.name!r} is not one.")
        return [Job(partial(self._train_function, task, *member), None) for member in members]

    def _network_job(self, task: Any, solution: Any, allowance: float, key: int, memory: Memory) -> Job:
        work = (
            _SLOWER
            * allowance
            * len(task.train)
            * len(solution.weights if isinstance(solution, ef.Network) else solution)
        )
        return Job(partial(self._train_network, task, solution, allowance, key, memory), work)

    def _train_function(self, task: Any, solution: Any, allowance: float, key: int, memory: Memory) -> Trained:
        return self._descend(task.descent(solution, allowance, key), memory, *self.method())

    def _train_network(self, task: Any, solution: Any, allowance: float, key: int, memory: Memory) -> Trained:
        tuned = self._with_defaults(solution.training if isinstance(task, ef.OpenNetworkTask) else {})
        aim = memory.get("aim", {})
        settings = {"batch_size": tuned.batch_size, "dropout": tuned.dropout or 0} | aim
        settings["penalty"] = tuned.penalty() + aim.get("penalty", 0)
        descent = task.descent(solution, allowance, key, standardise=self.standardise, **settings)
        method, arguments = tuned.method_for(task, solution)
        return tuned._descend(descent, memory, _compile(method), arguments)

    def _with_defaults(self, evolved: Mapping[str, Any]) -> Self:
        """A network's evolved settings fill in those that were left at None."""
        unset = {name: value for name, value in evolved.items() if getattr(self, name, 0) is None}
        return replace(self, **unset) if unset else self

    def _descend(self, descent: Any, memory: Memory, method: Method, settings: tuple[Any, ...]) -> Trained:
        objective, point, finish = descent
        if "vectors" in memory:
            memory["vectors"] = memory["vectors"].copy()
        else:
            memory["vectors"] = np.zeros((self.vectors, len(point)), point.dtype)
        memory["numbers"] = np.array(memory.get("numbers", np.zeros(_NUMBERS)))
        with np.errstate(all="ignore"):  # The loop reports divergence.
            method(objective, point, memory["vectors"], memory["numbers"], int(self.epochs), *settings)
            return finish(point), objective.spent()


@cache
def _compile(method: Method) -> Method:
    return ef.kernel(allocates=True)(method)


@ef.kernel
def combine(out: Vector, a: float, x: Vector, b: float, y: Vector) -> None:
    """out = a x + b y."""
    for index in range(len(out)):
        out[index] = a * x[index] + b * y[index]


@ef.kernel
def assign(out: Vector, scale: float, x: Vector) -> None:
    """out = scale x."""
    for index in range(len(out)):
        out[index] = scale * x[index]


@ef.kernel(fastmath={"reassoc"})
def dot(x: Vector, y: Vector) -> float:
    total = 0.0
    for index in range(len(x)):
        total += np.float64(x[index]) * y[index]
    return total

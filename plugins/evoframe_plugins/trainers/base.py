"""The gradient trainers share this. One method serves networks, compiled and on threads, and functions, as Python."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe.networks.kernels import draw_key, map_on_threads

Memory = dict[str, Any]
Trained = tuple[Any, float]
"""A solution, and the evaluations that training it took."""
Batch = tuple[Any, Any, list[Memory]]
"""A task, its solutions, and their memories."""

Vector = NDArray[Any]
Method = Callable[..., None]
"""A jitable function of (objective, point, vectors, numbers, epochs, *settings), which moves the point in place."""
MethodAndSettings = tuple[Method, tuple[Any, ...]]

_NUMBERS = 4  # How many numbers a method may remember between steps.
_SLOWER = 4  # A multiply-add of one network's training takes about this many times as long as a population's.


class Job(NamedTuple):
    """Holds the training of one solution."""

    run: Callable[[], Trained]
    work: float | None
    """The multiply-adds that it takes, or None for a user's function, which may not be safe on threads."""


class ThreadedTrainer(ABC):
    """Runs each training as a job, so that those of all tasks share the threads."""

    @abstractmethod
    def jobs(self, task: Any, solutions: Any, memories: list[Memory], rng: np.random.Generator) -> list[Job]:
        """Make a job for each solution. All random numbers are drawn here, so the jobs' order changes nothing."""

    def __call__(self, task: Any, solutions: Any, memories: list[Memory], rng: np.random.Generator) -> tuple[Any, Any]:
        return self._share_threads([(task, solutions, memories)], rng)[0]

    def train_together(self, batches: Sequence[Batch], rng: np.random.Generator) -> list[tuple[Any, Any]]:
        if type(self).__call__ is not ThreadedTrainer.__call__:  # A subclass's own would otherwise never be called.
            return [self(*batch, rng) for batch in batches]
        return self._share_threads(batches, rng)

    def _share_threads(self, batches: Sequence[Batch], rng: np.random.Generator) -> list[tuple[Any, Any]]:
        jobs_by_task = [self.jobs(*batch, rng) for batch in batches]
        outcomes = iter(_run_jobs([job for jobs in jobs_by_task for job in jobs]))
        by_task = [list(islice(outcomes, len(jobs))) for jobs in jobs_by_task]
        return [([solution for solution, _ in each], np.array([charge for _, charge in each])) for each in by_task]


def _run_jobs(jobs: list[Job]) -> list[Trained]:
    works = [job.work for job in jobs if job.work is not None]
    if len(works) < len(jobs):
        return [job.run() for job in jobs]
    order = sorted(range(len(jobs)), key=works.__getitem__, reverse=True)  # Short jobs then fill the gaps at the end.
    finished = map_on_threads(lambda at: jobs[order[at]].run(), len(jobs), sum(works))
    outcomes = dict(zip(order, finished, strict=True))
    return [outcomes[at] for at in range(len(jobs))]


@dataclass(kw_only=True)
class GradientTrainer(ThreadedTrainer):
    epochs: int = 10
    """The passes over the rows in one training. Without minibatches, these are the steps."""
    batch_size: int | None = None
    dropout: float | None = None
    weight_decay: float | None = None
    standardise: bool = False
    """Whether to descend as if the inputs had mean 0 and deviation 1."""

    vectors: ClassVar[int] = 0
    """The number of vectors that the method remembers between steps."""

    def __post_init__(self) -> None:
        ef.check_number("epochs", self.epochs, 1, 10**9, whole=True)
        ef.check_number("batch_size", self.batch_size, 1, whole=True, optional=True)
        ef.check_number("dropout", self.dropout, 0, 0.99, optional=True)
        ef.check_number("weight_decay", self.weight_decay, 0, optional=True)
        ef.check_choice("standardise", self.standardise, (False, True))

    @abstractmethod
    def method(self) -> MethodAndSettings:
        """Return the method and its settings."""

    def method_for(self, task: Any, solution: Any) -> MethodAndSettings:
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
        """Return this trainer with a network's evolved settings in place of those that were left at None."""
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
    """Set out = a x + b y."""
    for index in range(len(out)):
        out[index] = a * x[index] + b * y[index]


@ef.kernel
def assign(out: Vector, scale: float, x: Vector) -> None:
    """Set out = scale x."""
    for index in range(len(out)):
        out[index] = scale * x[index]


@ef.kernel(fastmath={"reassoc"})
def dot(x: Vector, y: Vector) -> float:
    total = 0.0
    for index in range(len(x)):
        total += np.float64(x[index]) * y[index]
    return total

"""`fitness_tasks` makes tasks of a user's function of a network."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvaluationError, EvoframeError, check_choice, check_number, name_of
from evoframe.networks.architecture import Architecture
from evoframe.networks.weights_task import WeightsTask
from evoframe.tasks.base import Keys
from evoframe.tasks.outcomes import as_values


@dataclass(eq=False, repr=False, kw_only=True)
class FitnessTask(WeightsTask):
    """Minimise or maximise `score(network)`. `fitness_tasks` makes these."""

    score: Callable[..., float]
    maximise: bool = False
    noisy: bool | None = None

    description = "a function of a network"
    batch = False

    def __post_init__(self) -> None:
        rng = inspect.signature(self.score).parameters.get("rng")
        if rng and rng.default is rng.empty and not self.noisy:
            raise EvoframeError(f"The score {name_of(self.score)} takes an rng, so it is random. Say noisy=True.")
        self._takes_rng = self.noisy and rng is not None

    @property
    def _users_code(self) -> list[object]:
        return [self.score] if type(self) is FitnessTask else [self]

    def evaluate(self, solutions: ArrayLike) -> Reals:
        weights = self._weights(solutions)
        return self.sample(weights, np.zeros(len(weights), np.uint64))

    def sample(self, solutions: ArrayLike, keys: Keys) -> Reals:
        returned = [self._call(weights, int(key)) for weights, key in zip(self._weights(solutions), keys, strict=True)]
        return as_values(returned, len(returned), self.name, " A score gives one number for a network.")

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"maximise": self.maximise, "noisy": bool(self.noisy)}

    def _call(self, weights: Floats, key: int) -> float:
        if not np.isfinite(weights).all():
            return np.nan
        network = self.network(weights)
        try:
            return self.score(network, rng=np.random.default_rng(key)) if self._takes_rng else self.score(network)
        except Exception as error:
            raise EvaluationError(f"The score of task {self.name!r}, given {network}, raised {error!r}.") from error


def fitness_tasks(
    score: Callable[..., float],
    architectures: Architecture | Iterable[Architecture],
    *,
    maximise: bool = False,
    noisy: bool | None = None,
    goal: float | None = None,
    version: str | None = None,
) -> list[FitnessTask]:
    """Make a task for each architecture: to find the `ef.Network` with the lowest `score(network)`, or the highest.

    Args:
        noisy: The score is random, so the best is chosen on fresh draws. A score with a parameter `rng` gets a
            generator, which follows from the run's seed. By default, a run repeats one early evaluation to see.
        goal: A score at which a task is solved and spends no more.
        version: Your word that stored work of this name and version is this task's, so that it is not checked.
    """
    if not callable(score):
        raise EvoframeError(f"score must be a function of a network, not {score!r:.80}.")
    shapes = list(architectures) if isinstance(architectures, Iterable) else [architectures]
    if not shapes or not all(isinstance(shape, Architecture) for shape in shapes):
        raise EvoframeError(
            f"architectures must be a list such as [ef.Architecture((4, 8, 2))], not {architectures!r:.80}."
        )
    check_choice("maximise", maximise, (True, False))
    check_choice("noisy", noisy, (True, False, None))
    check_number("goal", goal, optional=True)
    shared: dict[str, Any] = {"score": score, "maximise": maximise, "noisy": noisy, "goal": goal, "version": version}
    return [
        FitnessTask(name=f"{name_of(score).strip('<>')}, {shape}", architecture=shape, **shared) for shape in shapes
    ]

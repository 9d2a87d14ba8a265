"""A trainer that suits the task's size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.trainers.base import GradientTrainer, Memory, Vector
from evoframe_plugins.trainers.levenberg_marquardt import LevenbergMarquardt
from evoframe_plugins.trainers.quasi_newton import LBFGS

_SMALL = 150


@dataclass(kw_only=True)
class Auto:
    """Levenberg-Marquardt for a small network, and else L-BFGS."""

    weight_decay: float | None = None

    def __post_init__(self) -> None:
        ef.check_number("weight_decay", self.weight_decay or 0, 0)

    def allowance(self, task: Any) -> float:
        return self._choose(task).allowance(task)

    def __call__(
        self, task: Any, solutions: Any, memories: list[Memory], rng: np.random.Generator
    ) -> tuple[Any, Vector]:
        return self._choose(task)(task, solutions, memories, rng)

    def _choose(self, task: Any) -> GradientTrainer:
        if isinstance(task, ef.NetworkTask) and task.dimension <= _SMALL:
            return LevenbergMarquardt(epochs=3, reuse=6, weight_decay=self.weight_decay)
        return LBFGS(epochs=50, standardise=True, weight_decay=self.weight_decay)

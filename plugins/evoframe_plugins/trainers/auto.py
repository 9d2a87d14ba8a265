"""This trainer chooses a method by the task's size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.trainers.base import GradientTrainer, Job, Memory, ThreadedTrainer
from evoframe_plugins.trainers.levenberg_marquardt import LevenbergMarquardt
from evoframe_plugins.trainers.quasi_newton import LBFGS

_SMALL = 150  # A small network has at most this many weights.


@dataclass(kw_only=True)
class Auto(ThreadedTrainer):
    """Trains a small network with Levenberg-Marquardt, and anything else with L-BFGS."""

    dropout: float | None = None
    weight_decay: float | None = None

    def __post_init__(self) -> None:
        self._choose(None)  # It checks the settings.

    def allowance(self, task: Any) -> float:
        return self._choose(task).allowance(task)

    def jobs(self, task: Any, solutions: Any, memories: list[Memory], rng: np.random.Generator) -> list[Job]:
        return self._choose(task).jobs(task, solutions, memories, rng)

    def _choose(self, task: Any) -> GradientTrainer:
        if isinstance(task, ef.NetworkTask) and task.dimension <= _SMALL:
            return LevenbergMarquardt(epochs=3, reuse=6, dropout=self.dropout, weight_decay=self.weight_decay)
        return LBFGS(epochs=50, standardise=True, dropout=self.dropout, weight_decay=self.weight_decay)

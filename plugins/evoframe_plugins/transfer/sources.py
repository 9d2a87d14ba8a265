"""These sources choose the task that a child learns from."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices


@dataclass
class Uniform:
    """Every other task is equally likely."""

    def start(self, context: ef.Context) -> None:
        self.tasks = len(context.tasks)

    def __call__(self, targets: Indices, parents: ef.Population, rng: np.random.Generator) -> Indices:
        return (targets + rng.integers(1, self.tasks, len(targets))) % self.tasks


@dataclass
class SuccessDriven:
    """A source is chosen in proportion to the share of its recent transfers that gave a better child."""

    decay: float = 0.99
    """The share of the counts that is left after a generation."""
    exploration: float = 0.1
    """The share of the choices that are uniform, so that no source is given up for good."""

    def __post_init__(self) -> None:
        ef.check_number("decay", self.decay, 0, 1)
        ef.check_number("exploration", self.exploration, 0, 1)

    def start(self, context: ef.Context) -> None:
        pairs = (len(context.tasks),) * 2
        self.state = {"tried": np.zeros(pairs), "helped": np.zeros(pairs)}  # By [target, source].

    def __call__(self, targets: Indices, parents: ef.Population, rng: np.random.Generator) -> Indices:
        tried, helped = self.state["tried"], self.state["helped"]
        others = 1 - np.eye(len(tried))
        usual = (helped.sum(axis=1, keepdims=True) + 1) / (tried.sum(axis=1, keepdims=True) + 2)
        success = others * (helped + usual) / (tried + 1)  # An untried source is as good as the task's usual one.
        chances = self.exploration * others / (len(tried) - 1)
        chances += (1 - self.exploration) * success / success.sum(axis=1, keepdims=True)
        bounds = chances.cumsum(axis=1)[targets]
        return (bounds <= rng.random((len(targets), 1)) * bounds[:, -1:]).sum(axis=1)  # type: ignore[no-any-return]

    def learn(self, transfers: ef.Offspring) -> None:
        for name, counts in ("tried", 1), ("helped", transfers.cost < transfers.parent_cost):
            self.state[name] *= self.decay
            np.add.at(self.state[name], (transfers.task, transfers.mate_task), counts)

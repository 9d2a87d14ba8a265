"""The base of the algorithms whose solvers see the unit cube."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.comparator import SUPPORTS, Judge
from evoframe_plugins.solvers.stateful import Stateful


@dataclass(kw_only=True)
class InCube(Stateful):
    """It stretches each task's points to the encoding's bounds, and sorts their outcomes by task."""

    encoding: ef.Spec | None = None
    constraint_rule: ef.Spec = "feasibility-first"
    supports: ClassVar[frozenset[str]] = SUPPORTS

    @abstractmethod
    def propose(self, rng: np.random.Generator) -> list[Reals]:
        """Each task's points."""

    @abstractmethod
    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        """Hear their outcomes."""

    def start(self, context: ef.Context) -> None:
        lower, upper = context.encoding.lower, context.encoding.upper
        if lower.dtype.kind != "f" or not np.isfinite(upper - lower).all():
            raise ef.EvoframeError("SHADE and CMA-ES need real genes between finite bounds. Try mfea or ea.")
        self.context = context
        self.genes = len(lower)
        self.judges = [Judge(context, task) for task in range(len(context.tasks))]
        self._is_unit = bool((lower == 0).all() and (upper == 1).all())

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        batches = self.propose(rng)
        skills = np.arange(len(batches)).repeat(list(map(len, batches)))
        return ef.Proposal(self.as_genomes(np.concatenate(batches)), skills)

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        self.learn(evaluated.split(len(self.context.tasks)), rng)

    def as_genomes(self, points: Reals) -> ef.Genomes:
        lower, upper = self.context.encoding.lower, self.context.encoding.upper
        return points if self._is_unit else np.minimum(lower + points * (upper - lower), upper)

    def as_points(self, genomes: ef.Genomes) -> Reals:
        lower, upper = self.context.encoding.lower, self.context.encoding.upper
        return ((genomes - lower) / np.where(upper > lower, upper - lower, 1)).astype(np.float64)  # type: ignore[no-any-return]

    def other_task(self, task: int, rng: np.random.Generator) -> int:
        tasks = len(self.context.tasks)
        return (task + 1 + int(rng.random() * (tasks - 1))) % tasks

"""This algorithm starts a trainer from a genetic algorithm's weights."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.gradient import Gradient
from evoframe_plugins.algorithms.single_task import EA


@dataclass(kw_only=True)
class GAOverstep(Gradient):
    """A genetic algorithm finds starting weights, and the overstep search trains the best of them."""

    trainer: ef.Spec = "overstep"
    ga_generations: int = 100
    """The most generations that the genetic algorithm runs. It never takes more than half of the budget."""

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("ga_generations", self.ga_generations, 0, whole=True)

    def start(self, context: ef.Context) -> None:
        super().start(context)
        horizon = context.horizon()
        handover = self.ga_generations
        if horizon is not None:
            handover = min(handover, max(horizon - 1, 0) // 2)
        self._ga = EA()
        self._ga.start(context)
        self.state |= {"ga": self._ga.state, "age": 0, "handover": handover, "starts": [0] * len(context.tasks)}

    @property
    def ga(self) -> EA:
        self._ga.state = self.state["ga"]  # Resuming replaces the state.
        return self._ga

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        if self._is_evolving():
            return self.ga.ask(rng)._replace(train=False)
        return super().ask(rng)

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        if self._is_evolving():
            self.ga.tell(evaluated, rng)
        else:
            super().tell(evaluated, rng)
        self.state["age"] += 1

    def _is_evolving(self) -> bool:
        return bool(self.state["age"] <= self.state["handover"])

    def restart(self, task: int, rng: np.random.Generator) -> ef.Genomes:
        """Start from the GA's best the first time, and later at random, as its other members are too like the best."""
        self.state["starts"][task] += 1
        if self.state["starts"][task] > 1:
            return super().restart(task, rng)
        members = self.ga.parents.split(len(self.context.tasks))[task]
        return members.genomes[members.costs.argmin()]  # type: ignore[no-any-return]

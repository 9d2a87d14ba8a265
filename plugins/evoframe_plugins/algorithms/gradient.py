"""A trainer alone, and a trainer that starts from a genetic algorithm's weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.single_task import EA

_PATIENCE, _CONVERGED = 2, 1e-6


@dataclass(kw_only=True)
class Gradient:
    """Trains one solution a task, and starts again from a random one whenever it stalls.

    A generation is one call of the trainer, which goes on from the last with its momentum. The population is not used.
    """

    trainer: ef.Spec = "adam"
    encoding: ef.Spec | None = None
    tolerance: float = 0.01
    """A training has stalled if its last third gained less than this share of its cost."""

    def __post_init__(self) -> None:
        ef.check_number("tolerance", self.tolerance, 0, 1)
        if self.trainer is None:
            raise ef.EvoframeError("It needs a trainer.")

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.state: dict[str, Any] = {"trainings": [{} for _ in context.tasks]}

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        trainings = self.state["trainings"]
        for task, training in enumerate(trainings):
            if not training or self._is_over(training):
                curve, patience = training.get("curve", []), training.get("patience", _PATIENCE)
                if len(curve) == patience + 1 and not has_stalled(curve, patience, _CONVERGED):
                    patience *= 2  # It was cut off at the first chance, while still crawling: it may be on a plateau.
                trainings[task] = {"genome": self.restart(task, rng), "memory": {}, "curve": [], "patience": patience}
        genomes, memories = np.array([each["genome"] for each in trainings]), [each["memory"] for each in trainings]
        return ef.Proposal(genomes, np.arange(len(trainings)), memories=memories)

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        for row, training in enumerate(self.state["trainings"]):
            follow(training, evaluated.genomes[row], evaluated.costs.item(row), self.context.memories[row])

    def _is_over(self, training: dict[str, Any]) -> bool:
        return has_stalled(training["curve"], max(len(training["curve"]) // 3, training["patience"]), self.tolerance)

    def restart(self, task: int, rng: np.random.Generator) -> ef.Genomes:
        return random_start(self.context, task, rng)


@dataclass(kw_only=True)
class GAOverstep(Gradient):
    """A genetic algorithm finds starting weights, and the overstep search trains the best of them."""

    trainer: ef.Spec = "overstep"
    ga_generations: int = 100
    """At most. The genetic algorithm never takes more than half of the budget."""

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("ga_generations", self.ga_generations, 0, whole=True)

    def start(self, context: ef.Context) -> None:
        super().start(context)
        horizon = context.horizon()
        handover = self.ga_generations if horizon is None else min(self.ga_generations, max(horizon - 1, 0) // 2)
        self._ga = EA()
        self._ga.start(context)
        self.state |= {"ga": self._ga.state, "age": 0, "handover": handover, "starts": [0] * len(context.tasks)}

    @property
    def ga(self) -> EA:
        self._ga.state = self.state["ga"]  # Resuming replaces the state.
        return self._ga

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        return (
            self.ga.ask(rng)._replace(train=False) if self.state["age"] <= self.state["handover"] else super().ask(rng)
        )

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        if self.state["age"] <= self.state["handover"]:
            self.ga.tell(evaluated, rng)
        else:
            super().tell(evaluated, rng)
        self.state["age"] += 1

    def restart(self, task: int, rng: np.random.Generator) -> ef.Genomes:
        """After the first stall, the GA's other members are too like its best to be worth training."""
        self.state["starts"][task] += 1
        if self.state["starts"][task] > 1:
            return super().restart(task, rng)
        members = self.ga.parents.split(len(self.context.tasks))[task]
        return members.genomes[members.costs.argmin()]  # type: ignore[no-any-return]


def random_start(context: ef.Context, task: int, rng: np.random.Generator) -> ef.Genomes:
    genomes, solutions = context.encoding.sample(1, rng), context.tasks[task].start_from(1, rng)
    return (genomes if solutions is None else context.encoding.encode(solutions, genomes, task))[0]  # type: ignore[no-any-return]


def follow(training: dict[str, Any], genome: ef.Genomes, cost: float, memory: dict[str, Any]) -> None:
    """Its curve holds the lowest cost after each generation, or +inf once it has diverged."""
    training |= {"genome": genome, "memory": memory}
    training["curve"].append(min([cost, *training["curve"][-1:]]) if cost < np.inf else cost)


def has_stalled(curve: list[float], window: int, tolerance: float) -> bool:
    if len(curve) <= window:
        return np.inf in curve
    return not curve[-1 - window] - curve[-1] > tolerance * abs(curve[-1])

"""This runs a trainer alone, with restarts. `memetic` shares its ways to start a training and to notice a stall."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef

_PATIENCE = 2  # The fewest generations over which a stall is judged, at first.
_CONVERGED = 1e-6  # A training that gains less than this share of its cost has come to rest.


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
                curve = training.get("curve", [])
                patience = training.get("patience", _PATIENCE)
                if len(curve) == patience + 1 and not has_stalled(curve, patience, _CONVERGED):
                    patience *= 2  # It was cut off at the first chance, while still crawling: it may be on a plateau.
                trainings[task] = {"genome": self.restart(task, rng), "memory": {}, "curve": [], "patience": patience}
        genomes = np.array([each["genome"] for each in trainings])
        memories = [each["memory"] for each in trainings]
        return ef.Proposal(genomes, np.arange(len(trainings)), memories=memories)

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        for row, training in enumerate(self.state["trainings"]):
            record_progress(training, evaluated.genomes[row], evaluated.costs.item(row), self.context.memories[row])

    def _is_over(self, training: dict[str, Any]) -> bool:
        window = max(len(training["curve"]) // 3, training["patience"])
        return has_stalled(training["curve"], window, self.tolerance)

    def restart(self, task: int, rng: np.random.Generator) -> ef.Genomes:
        start = random_start if self.state["trainings"][task] else first_start
        return start(self.context, task, rng)


def first_start(context: ef.Context, task: int, rng: np.random.Generator) -> ef.Genomes:
    """Return the genome of the user's first known solution, or else a random one."""
    known = context.starts[task]
    return known[0] if len(known) else random_start(context, task, rng)


def random_start(context: ef.Context, task: int, rng: np.random.Generator) -> ef.Genomes:
    genomes = context.encoding.sample(1, rng)
    solutions = context.tasks[task].start_from(1, rng)
    if solutions is not None:
        genomes = context.encoding.encode(solutions, genomes, task)
    return genomes[0]  # type: ignore[no-any-return]


def record_progress(training: dict[str, Any], genome: ef.Genomes, cost: float, memory: dict[str, Any]) -> None:
    """Note a generation of training. Its curve holds the lowest cost so far, or +inf once it has diverged."""
    training |= {"genome": genome, "memory": memory}
    curve = training["curve"]
    if curve and cost < np.inf:
        cost = min(cost, curve[-1])
    curve.append(cost)


def has_stalled(curve: list[float], window: int, tolerance: float) -> bool:
    if len(curve) <= window:
        return np.inf in curve
    gain = curve[-1 - window] - curve[-1]
    return not gain > tolerance * abs(curve[-1])  # So a gain of NaN is a stall.

"""A multitask evolution strategy with knowledge-guided samples."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.solvers.cma import Cma
from evoframe_plugins.algorithms.solvers.separate import CMAES
from evoframe_plugins.arrays import Reals


@dataclass(kw_only=True)
class MTESKG(CMAES):
    """MTES-KG (Li, Gong and Li, 2024): a CMA-ES for each task, with a few samples guided by another task's."""

    foreign: int = 2
    """The most foreign samples a generation."""
    period: int = 50
    """Generations between changes to their number."""

    def __post_init__(self) -> None:
        ef.check_number("foreign", self.foreign, 0, 1000, whole=True)
        ef.check_number("period", self.period, 1, whole=True)

    def start(self, context: ef.Context) -> None:
        super().start(context)
        self.shared |= {"counts": [self.foreign] * len(self.solvers), "successes": [0] * len(self.solvers)}

    def propose(self, rng: np.random.Generator) -> list[Reals]:
        is_ready = len(self.solvers) > 1 and self.solvers[0].generation > 0
        sources = self.shared["sources"] = [self.other_task(task, rng) for task in range(len(self.solvers))]
        foreign = [
            np.array([_guided(self.solvers[source], target, rng) for _ in range(count * is_ready)])
            for source, target, count in zip(sources, self.solvers, self.shared["counts"], strict=True)
        ]
        return [solver.ask(rng, points) for solver, points in zip(self.solvers, foreign, strict=True)]

    def learn(self, costs: list[Reals], rng: np.random.Generator) -> None:
        super().learn(costs, rng)
        counts, successes, transfers = self.shared["counts"], self.shared["successes"], []
        for task, (solver, source) in enumerate(zip(self.solvers, self.shared["sources"], strict=True)):
            best_half = solver.ranking[: solver.mu].tolist()
            helped = [row in best_half for row in range(solver.size, len(solver.ranking))]
            transfers += [(source, task, each) for each in helped]
            successes[task] += sum(helped)
            if solver.generation % self.period == 0:
                pays = successes[task] > counts[task] * self.period / 2 or not counts[task]
                counts[task], successes[task] = min(counts[task] + (1 if pays else -1), self.foreign), 0
        if transfers:
            self.context.credit(*zip(*transfers, strict=True))


def _guided(source: Cma, target: Cma, rng: np.random.Generator) -> Reals:
    if rng.random() < 0.5:  # Location: a sample of the source, pulled back to the distance of the target's own.
        step = source.mean + source.sigma * source.colour(rng.standard_normal(len(source.mean))) - target.mean
        return target.mean + step * (target.spread / max(np.sqrt(step.dot(step)), target.spread))
    # Shape: the mean of the source's best half but one, as a step that the source whitens and the target colours.
    best_half = source.samples.take(source.ranking[: source.mu], 0)
    centre = (best_half.sum(axis=0) - best_half[int(rng.random() * source.mu)]) / (source.mu - 1)
    return target.mean + target.sigma * target.colour(source.whiten((centre - source.mean) / source.sigma))

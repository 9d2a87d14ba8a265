"""MTES-KG is a multitask evolution strategy with knowledge-guided samples."""

from dataclasses import dataclass, fields

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.controls import CMAES, CmaState
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.cma.boxed import BoxedCma


@dataclass(kw_only=True)
class _Guidance:
    """Holds the state of the transfer. The lists have an entry for each task."""

    generation: int
    tau: list[int]
    """The number of foreign samples that it takes."""
    sources: list[int]
    successes: list[int]
    """The number of foreign samples that reached its best half in this period."""


@dataclass
class _State(CmaState):
    guidance: _Guidance


@dataclass(kw_only=True)
class MTESKG(CMAES):
    """MTES-KG (Li, Gong and Li, 2024) runs a CMA-ES on each task, with a few samples guided by another task's."""

    foreign: int = 2
    """The most foreign samples a generation."""
    period: int = 50
    """The generations between changes to their number."""

    def __post_init__(self) -> None:
        ef.check_number("foreign", self.foreign, 0, 1000, whole=True)
        ef.check_number("period", self.period, 1, whole=True)

    def control(self) -> ef.Spec:
        return {"name": "cma-es", **{each.name: getattr(self, each.name) for each in fields(CMAES)}}

    def start(self, context: ef.Context) -> None:
        super().start(context)
        tasks = len(self.state.solvers)
        guidance = _Guidance(generation=0, tau=[self.foreign] * tasks, sources=[], successes=[0] * tasks)
        self.state: _State = _State(self.state.solvers, guidance)

    def propose(self, rng: np.random.Generator) -> list[ef.Genomes]:
        guidance, solvers = self.state.guidance, self.state.solvers
        guidance.sources = [self.draw_other_task(task, rng) for task in range(len(solvers))]
        foreign = []
        for target, source, tau in zip(solvers, guidance.sources, guidance.tau, strict=True):
            can_guide = solvers[source] is not target and solvers[source].g > 0
            foreign.append(np.array([_guide(solvers[source], target, rng) for _ in range(tau if can_guide else 0)]))
        return [self.sample(task, rng, points) for task, points in enumerate(foreign)]

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        super().learn(told, rng)
        guidance, transfers = self.state.guidance, []
        guidance.generation += 1
        for task, (solver, source) in enumerate(zip(self.state.solvers, guidance.sources, strict=True)):
            best_half = solver.ranking[: solver.constants.mu].tolist()
            helped = [row in best_half for row in range(solver.size, len(solver.ranking))]
            transfers += [(source, task, each) for each in helped]
            guidance.successes[task] += sum(helped)
            if guidance.generation % self.period == 0:
                self._adapt(task)
        if transfers:
            self.context.credit(*zip(*transfers, strict=True))

    def _adapt(self, task: int) -> None:
        tau = self.state.guidance.tau[task]
        pays = not tau or self.state.guidance.successes[task] > tau * self.period / 2
        self.state.guidance.tau[task] = min(tau + 1, self.foreign) if pays else tau - 1
        self.state.guidance.successes[task] = 0


def _guide(source: BoxedCma, target: BoxedCma, rng: np.random.Generator) -> Reals:
    return _guide_by_location(source, target, rng) if rng.random() < 0.5 else _guide_by_shape(source, target, rng)


def _guide_by_location(source: BoxedCma, target: BoxedCma, rng: np.random.Generator) -> Reals:
    """Draw a sample of the source, and pull it back to the distance of the target's own."""
    sample = source.m + source.sigma * source.colour(rng.standard_normal(len(source.m)))
    step = sample - target.m
    return target.m + step * (target.spread / max(np.sqrt(step.dot(step)), target.spread))


def _guide_by_shape(source: BoxedCma, target: BoxedCma, rng: np.random.Generator) -> Reals:
    """Return the mean of the source's best half but one, as a step that the source whitens and the target colours."""
    mu = source.constants.mu
    best_half = source.x.take(source.ranking[:mu], 0)
    centre = (best_half.sum(axis=0) - best_half[int(rng.random() * mu)]) / (mu - 1)
    z = source.whiten((centre - source.m) / source.sigma)
    return target.m + target.sigma * target.colour(z)

"""A solver for each task. Alone they are the controls; the multitask algorithms add transfer between them."""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.per_task import InCube
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers import revision_1
from evoframe_plugins.solvers.cma.boxed import BoxedCma
from evoframe_plugins.solvers.comparator import Scores, some_starts
from evoframe_plugins.solvers.shade import LEAST_POPULATION, Shade
from evoframe_plugins.solvers.stateful import State

_MOST_CMA_GENES = 2000
_FIRST_SIGMA, _SIGMA_AT_A_START = 0.3, 0.05


@dataclass(kw_only=True)
class SHADE(InCube):
    """SHADE (Tanabe and Fukunaga, 2013) for each task: mtde-adkt without its transfer and its halving."""

    revision: ClassVar[int] = 2
    uses_blas: ClassVar[bool] = False

    def start(self, context: ef.Context) -> None:
        super().start(context)
        ef.check_number("For SHADE, population", context.population, LEAST_POPULATION)
        self.solvers = [Shade.empty(context.population, self.genes) for _ in context.tasks]

    def propose(self, rng: np.random.Generator) -> list[Reals]:
        batches = [solver.ask(judge, rng) for solver, judge in zip(self.solvers, self.judges, strict=True)]
        for task, solver in enumerate(self.solvers):
            if not solver.filled:
                starts = self.as_points(some_starts(self.context, task))
                solver.u[: len(starts)] = starts
        return batches

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        for solver, judge, children in zip(self.solvers, self.judges, told, strict=True):
            solver.tell(judge, Scores.of(children), rng)

    def saved(self) -> State:
        return {"solvers": list(map(asdict, self.solvers))}

    def restore(self, state: State) -> None:
        self.solvers = [Shade(**each) for each in state["solvers"]]

    def upgrade(self, state: State, revision: int) -> State:
        return {"solvers": list(map(revision_1.shade, state["solvers"]))}


@dataclass(kw_only=True)
class CMAES(InCube):
    """CMA-ES (Hansen and Ostermeier, 2001) for each task: mtes-kg without its transfer."""

    revision: ClassVar[int] = 2

    def start(self, context: ef.Context) -> None:
        super().start(context)
        ef.check_number("For CMA-ES, the number of genes", self.genes, 1, _MOST_CMA_GENES)
        ef.check_number("For CMA-ES, population", context.population, LEAST_POPULATION)
        middle = np.full(self.genes, 0.5)
        self.solvers = [BoxedCma.around(middle, _FIRST_SIGMA, context.population) for _ in context.tasks]

    def propose(self, rng: np.random.Generator) -> list[Reals]:
        return [self.sample(task, rng) for task in range(len(self.solvers))]

    def sample(self, task: int, rng: np.random.Generator, foreign: Reals | None = None) -> Reals:
        solver = self.solvers[task]
        if len(solver.x) or not len(self.context.starts[task]):
            return solver.ask(rng, foreign)
        solver.sigma = _SIGMA_AT_A_START
        return solver.ask_known(self.as_points(some_starts(self.context, task)))

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        for solver, judge, samples in zip(self.solvers, self.judges, told, strict=True):
            solver.tell(judge, Scores.of(samples))

    def saved(self) -> State:
        return {"solvers": list(map(asdict, self.solvers))}

    def restore(self, state: State) -> None:
        self.solvers = [BoxedCma(**each) for each in state["solvers"]]

    def upgrade(self, state: State, revision: int) -> State:
        return {"solvers": list(map(revision_1.boxed_cma, state["solvers"]))}

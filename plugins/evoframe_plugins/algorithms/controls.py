"""SHADE and CMA-ES run on each task alone. They are the controls of the algorithms that add transfer to them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.per_task import PerTask, UnitCube
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.cma.boxed import BoxedCma
from evoframe_plugins.solvers.shade import LEAST_POPULATION, Shade

_MOST_CMA_GENES = 2000
_FIRST_SIGMA, _SIGMA_AT_A_START = 0.3, 0.05


@dataclass
class ShadeState:
    solvers: list[Shade]


@dataclass(kw_only=True)
class SHADE(PerTask):
    """Runs SHADE (Tanabe and Fukunaga, 2013) on each task: mtde-adkt without its transfer and its halving."""

    uses_blas: ClassVar[bool] = False

    def start(self, context: ef.Context) -> None:
        super().start(context)
        self.cube = UnitCube(context, "SHADE and CMA-ES")
        ef.check_number("For SHADE, population", context.population, LEAST_POPULATION)
        self.state = ShadeState([Shade.empty(context.population, self.cube.genes) for _ in context.tasks])

    def propose(self, rng: np.random.Generator) -> list[ef.Genomes]:
        batches = [solver.ask(each, rng) for solver, each in zip(self.state.solvers, self.comparators, strict=True)]
        for task, solver in enumerate(self.state.solvers):
            if not solver.filled:
                starts = self.cube.to_points(self.starts_of(task))
                solver.u[: len(starts)] = starts
        return list(map(self.cube.to_genomes, batches))

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        for solver, comparator, children in zip(self.state.solvers, self.comparators, told, strict=True):
            solver.tell(comparator, children.outcomes, rng)


@dataclass
class CmaState:
    solvers: list[BoxedCma]


@dataclass(kw_only=True)
class CMAES(PerTask):
    """Runs CMA-ES (Hansen and Ostermeier, 2001) on each task: mtes-kg without its transfer."""

    def start(self, context: ef.Context) -> None:
        super().start(context)
        self.cube = UnitCube(context, "SHADE and CMA-ES")
        ef.check_number("For CMA-ES, the number of genes", self.cube.genes, 1, _MOST_CMA_GENES)
        ef.check_number("For CMA-ES, population", context.population, LEAST_POPULATION)
        middle = np.full(self.cube.genes, 0.5)
        self.state = CmaState([BoxedCma.around(middle, _FIRST_SIGMA, context.population) for _ in context.tasks])

    def propose(self, rng: np.random.Generator) -> list[ef.Genomes]:
        return [self.sample(task, rng) for task in range(len(self.comparators))]

    def sample(self, task: int, rng: np.random.Generator, foreign: Reals | None = None) -> ef.Genomes:
        solver = self.state.solvers[task]
        if len(solver.x) or not len(self.starts_of(task)):
            return self.cube.to_genomes(solver.ask(rng, foreign))
        solver.sigma = _SIGMA_AT_A_START
        return self.cube.to_genomes(solver.ask_known(self.cube.to_points(self.starts_of(task))))

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        for solver, comparator, samples in zip(self.state.solvers, self.comparators, told, strict=True):
            solver.tell(comparator, samples.outcomes)

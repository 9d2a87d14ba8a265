"""A solver for each task. Alone they are the controls; the multitask algorithms add transfer between them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Generic, TypeVar

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.solvers.cma import MOST_GENES, Cma
from evoframe_plugins.algorithms.solvers.shade import LEAST_POPULATION, Shade
from evoframe_plugins.arrays import Reals

Solver = TypeVar("Solver")


@dataclass(kw_only=True)
class Separate(ABC, Generic[Solver]):
    """Solvers see the unit cube, which this stretches to the encoding's bounds."""

    encoding: ef.Spec | None = None

    @abstractmethod
    def solver(self, task: int) -> Solver: ...

    def propose(self, rng: np.random.Generator) -> list[Reals]:
        """Each task's points."""
        return [solver.ask(rng) for solver in self.solvers]  # type: ignore[attr-defined]

    def learn(self, costs: list[Reals], rng: np.random.Generator) -> None:
        for solver, own in zip(self.solvers, costs, strict=True):
            solver.tell(own, rng)  # type: ignore[attr-defined]

    def start(self, context: ef.Context) -> None:
        self.context, lower, upper = context, context.encoding.lower, context.encoding.upper
        if lower.dtype.kind != "f" or not np.isfinite(upper - lower).all():
            raise ef.EvoframeError("SHADE and CMA-ES need real genes between finite bounds. Try mfea or ea.")
        self.genes, self._is_unit = len(lower), bool((lower == 0).all() and (upper == 1).all())
        self.solvers = [self.solver(task) for task in range(len(context.tasks))]
        self.shared: dict[str, Any] = {}
        """All else that changes."""

    @property
    def state(self) -> dict[str, Any]:
        return {"solvers": list(map(_attributes, self.solvers)), "shared": self.shared}

    @state.setter
    def state(self, saved: dict[str, Any]) -> None:
        self.shared = saved["shared"]
        for solver, attributes in zip(self.solvers, saved["solvers"], strict=True):
            _restore(solver, attributes)

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        batches, lower, upper = self.propose(rng), self.context.encoding.lower, self.context.encoding.upper
        sizes = self.shared["sizes"] = list(map(len, batches))
        points = np.concatenate(batches)
        genomes = points if self._is_unit else np.minimum(lower + points * (upper - lower), upper)
        return ef.Proposal(genomes, np.arange(len(sizes)).repeat(sizes))

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        ends = accumulate(self.shared["sizes"], initial=0)
        self.learn([evaluated.costs[start:end] for start, end in pairwise(ends)], rng)

    def other_task(self, task: int, rng: np.random.Generator) -> int:
        return (task + 1 + int(rng.random() * (len(self.solvers) - 1))) % len(self.solvers)


def _attributes(solver: object) -> dict[str, Any]:
    return {
        name: _attributes(value) if isinstance(value, Shade | Cma) else value for name, value in vars(solver).items()
    }


def _restore(solver: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        if isinstance(inner := getattr(solver, name, None), Shade | Cma):
            _restore(inner, value)
        else:
            setattr(solver, name, value)


@dataclass(kw_only=True)
class SHADE(Separate[Shade]):
    """SHADE (Tanabe and Fukunaga, 2013) for each task: mtde-adkt without its transfer and its halving."""

    def solver(self, task: int) -> Shade:
        ef.check_number("For SHADE, population", self.context.population, LEAST_POPULATION)
        return Shade(self.context.population, self.genes)


@dataclass(kw_only=True)
class CMAES(Separate[Cma]):
    """CMA-ES (Hansen and Ostermeier, 2001) for each task: mtes-kg without its transfer."""

    def solver(self, task: int) -> Cma:
        ef.check_number("For CMA-ES, the number of genes", self.genes, 1, MOST_GENES)
        ef.check_number("For CMA-ES, population", self.context.population, LEAST_POPULATION)
        return Cma(self.context.population, self.genes)

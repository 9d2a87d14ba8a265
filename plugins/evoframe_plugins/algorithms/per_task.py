"""`PerTask` is the base of the algorithms that keep a solver for each task, and `UnitCube` is what those search."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Reals
from evoframe_plugins.solvers.comparator import Comparator


class UnitCube:
    """Maps points of the unit cube to genomes within the encoding's bounds, and back."""

    def __init__(self, context: ef.Context, who: str) -> None:
        self.lower, self.upper = lower, upper = context.encoding.lower, context.encoding.upper
        if lower.dtype.kind != "f" or not np.isfinite(upper - lower).all():
            raise ef.EvoframeError(f"{who} need real genes between finite bounds. Try mfea or ea.")
        self.genes = len(lower)
        self.own_genes = list(map(np.flatnonzero, context.encoding.reads))
        """The genes that each task reads."""
        self._is_unit = bool((lower == 0).all() and (upper == 1).all())

    def to_genomes(self, points: Reals) -> ef.Genomes:
        return points if self._is_unit else np.minimum(self.lower + points * (self.upper - self.lower), self.upper)

    def to_points(self, genomes: ef.Genomes) -> Reals:
        widths = np.where(self.upper > self.lower, self.upper - self.lower, 1)
        return ((genomes - self.lower) / widths).astype(np.float64)  # type: ignore[no-any-return]

    def to_own_points(self, task: int, genomes: ef.Genomes) -> Reals:
        return self.to_points(genomes).take(self.own_genes[task], 1)

    def own_to_genomes(self, task: int, points: Reals, hosts: ef.Genomes | None = None) -> ef.Genomes:
        """Map points that have only a task's own genes. The other genes are the hosts', or lie in the middle."""
        if points.shape[1] == self.genes and self._is_unit:
            return points
        padded = np.full((len(points), self.genes), 0.5)
        padded[:, self.own_genes[task]] = points
        if hosts is None:
            return self.to_genomes(padded)
        genomes = hosts.copy()
        genomes[:, self.own_genes[task]] = self.to_genomes(padded)[:, self.own_genes[task]]
        return genomes

    def shared_genes(self, task: int, other: int) -> tuple[Indices | slice, Indices | slice]:
        """Return the places, in each task's own points, of the genes that both read."""
        if np.array_equal(self.own_genes[task], self.own_genes[other]):
            return slice(None), slice(None)
        return np.intersect1d(self.own_genes[task], self.own_genes[other], assume_unique=True, return_indices=True)[1:]


@dataclass(kw_only=True)
class PerTask(ABC):
    """Joins the tasks' genomes into one proposal, and splits the outcomes by task again."""

    encoding: ef.Spec | None = None
    constraint_rule: ef.Spec = "feasibility-first"
    supports: ClassVar[frozenset[str]] = frozenset({"constraints", "noise"})
    revision: ClassVar[int] = 2

    @abstractmethod
    def propose(self, rng: np.random.Generator) -> list[ef.Genomes]:
        """Return each task's genomes."""

    @abstractmethod
    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        """Hear their outcomes."""

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.comparators = [Comparator(context, task) for task in range(len(context.tasks))]

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        batches = self.propose(rng)
        return ef.Proposal(np.concatenate(batches), np.arange(len(batches)).repeat(list(map(len, batches))))

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        self.learn(evaluated.split(len(self.comparators)), rng)

    def starts_of(self, task: int) -> ef.Genomes:
        """Return as many of the task's known solutions as a population holds."""
        return self.context.starts[task][: self.context.population]

    def draw_other_task(self, task: int, rng: np.random.Generator) -> int:
        tasks = len(self.comparators)
        return (task + 1 + int(rng.random() * (tasks - 1))) % tasks

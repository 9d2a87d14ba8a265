"""Individuals in batches."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen, kernel

Genomes = NDArray[Any]
"""An array whose last axis is the genes."""
Indices = NDArray[np.intp]


class Proposal(NamedTuple):
    """Genomes to evaluate, and for each the index of its task: its skill factor."""

    genomes: Genomes
    skills: Indices
    train: bool = True
    """False skips the trainer for this generation."""
    memories: list[dict[str, Any]] | None = None
    """For each genome, what the trainer starts with. Afterwards, `context.memories` has what it left."""
    charge: float = 0
    """Evaluations that the algorithm spent by itself on this proposal."""


class Population:
    """Evaluated individuals, as three arrays with a row each. It makes them read-only."""

    __slots__ = ("costs", "genomes", "skills")

    def __init__(self, genomes: Genomes, costs: NDArray[np.float64], skills: Indices) -> None:
        self.genomes, self.costs, self.skills = genomes, costs, skills
        for array in genomes, costs, skills:
            array.setflags(False)  # type: ignore[call-arg]

    def __len__(self) -> int:
        return len(self.costs)

    def take(self, rows: Indices) -> Population:
        return Population(self.genomes.take(rows, 0), self.costs[rows], self.skills[rows])

    def split(self, tasks: int) -> list[Population]:
        """The members of each task, in their present order."""
        return [self] if tasks == 1 else [self.take(rows) for rows in rows_by_task(self.skills, tasks)]

    @staticmethod
    def join(*groups: Population) -> Population:
        first: Any = groups[0]
        if len(groups) == 1:
            return groups[0]
        costs = np.concatenate([group.costs for group in groups])
        if all(isinstance(group, Candidates) and group.pool is first.pool for group in groups):
            return Candidates(first.pool, np.concatenate([group.rows for group in groups]), costs)  # type: ignore[attr-defined]
        genomes, skills = ([getattr(group, name) for group in groups] for name in ("genomes", "skills"))
        return Population(np.concatenate(genomes), costs, np.concatenate(skills))


class Candidates(Population):
    """Some of two populations' members. Most selections read only costs, so the rest is gathered late."""

    def __init__(self, pool: tuple[Population, Population], rows: Indices, costs: NDArray[np.float64]) -> None:
        self.pool, self.rows, self.costs = pool, rows, costs
        costs.setflags(False)  # type: ignore[call-arg]

    @classmethod
    def among(cls, parents: Population, children: Population) -> Candidates:
        costs = np.concatenate((parents.costs, children.costs))
        return cls((parents, children), np.arange(len(costs)), costs)

    def take(self, rows: Indices) -> Population:
        return Candidates(self.pool, self.rows[rows], self.costs[rows])

    def __getattr__(self, name: str) -> Any:
        if name == "skills":
            gathered = np.concatenate((self.pool[0].skills, self.pool[1].skills))[self.rows]
        elif name == "genomes":
            first, second = frozen(self.pool[0].genomes), frozen(self.pool[1].genomes)
            _gather(first, second, self.rows, gathered := np.empty((len(self.rows), first.shape[1]), first.dtype))
        else:
            raise AttributeError(name)
        gathered.setflags(False)  # type: ignore[call-arg]
        setattr(self, name, gathered)
        return gathered


@kernel
def _gather(first: Genomes, second: Genomes, rows: Indices, genomes: Genomes) -> None:
    for at in range(len(rows)):
        source = first[rows[at]] if rows[at] < len(first) else second[rows[at] - len(first)]
        for gene in range(len(source)):
            genomes[at, gene] = source[gene]


class Offspring(NamedTuple):
    """Each child's origin and outcome. A child is a transfer where `task != mate_task`."""

    task: Indices
    mate_task: Indices
    rate: NDArray[np.float64]
    """The probability with which its parents were crossed."""
    cost: NDArray[np.float64]
    parent_cost: NDArray[np.float64]
    """Of the parent whose task it took."""


def rows_by_task(skills: Indices, tasks: int) -> list[Indices]:
    order, starts, _ = _sort_by_task(frozen(skills, np.intp), tasks)
    return [order[start:end] for start, end in pairwise(starts.tolist())]


def spans_by_task(skills: Indices, tasks: int) -> Sequence[Indices | slice]:
    """As `rows_by_task`, but slices where the rows are in order, since those copy nothing."""
    order, starts, is_sorted = _sort_by_task(skills, tasks)
    return [slice(start, end) if is_sorted else order[start:end] for start, end in pairwise(starts.tolist())]


@kernel(allocates=True, boundscheck=True)
def _sort_by_task(skills: Indices, tasks: int) -> tuple[Indices, Indices, bool]:
    """A counting sort: the order, where each task starts in it, and whether nothing moved."""
    order, starts, is_sorted = np.empty(len(skills), np.intp), np.zeros(tasks + 2, np.intp), True
    for task in skills:
        starts[task + 2] += 1
    for task in range(tasks):
        starts[task + 2] += starts[task + 1]
    for row, task in enumerate(skills):
        order[starts[task + 1]] = row
        is_sorted &= starts[task + 1] == row
        starts[task + 1] += 1
    return order, starts[:-1], is_sorted

"""Individuals in batches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen, kernel
from evoframe.tasks.outcomes import Details, Outcomes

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
    """Evaluated individuals, as arrays with a row each. It makes them read-only.

    With constraints or several objectives, `costs` are ranks among the members of each task that were compared.
    """

    __slots__ = ("costs", "details", "genomes", "skills")

    def __init__(
        self, genomes: Genomes, costs: NDArray[np.float64], skills: Indices, details: Details | None = None
    ) -> None:
        self.genomes, self.costs, self.skills, self.details = genomes, costs, skills, details
        for array in (genomes, costs, skills, *details) if details else (genomes, costs, skills):
            array.setflags(False)  # type: ignore[call-arg]

    @property
    def objectives(self) -> NDArray[np.float64]:
        """The real costs, with a column for each objective. A task with fewer than another has zeros in the rest."""
        return self.details.objectives if self.details else self.costs[:, None]

    @property
    def violations(self) -> NDArray[np.float64]:
        """0 if feasible, and +inf if the evaluation tells nothing."""
        return self.details.violations if self.details else np.where(self.costs < np.inf, 0.0, np.inf)

    @property
    def constraints(self) -> NDArray[np.float64]:
        """Each g, which must be at most 0. A task with fewer than another has NaN in the rest."""
        return self.details.constraints if self.details else np.empty((len(self), 0))

    def __len__(self) -> int:
        return len(self.costs)

    def take(self, rows: Indices) -> Population:
        details = self.details and self.details.take(rows)
        return Population(self.genomes.take(rows, 0), self.costs[rows], self.skills[rows], details)

    def split(self, tasks: int) -> list[Population]:
        """The members of each task, in their present order."""
        return [self] if tasks == 1 else [self.take(rows) for rows in rows_by_task(self.skills, tasks)]

    def followed_by(self, others: Sequence[Population]) -> Population:
        groups = self, *others
        genomes = np.concatenate([group.genomes for group in groups])
        costs = np.concatenate([group.costs for group in groups])
        skills = np.concatenate([group.skills for group in groups])
        return Population(genomes, costs, skills, joined_details(groups) if self.details else None)

    @staticmethod
    def join(*groups: Population) -> Population:
        return groups[0].followed_by(groups[1:]) if len(groups) > 1 else groups[0]


class Candidates(Population):
    """Some of two populations' members. Most selections read only costs, so the genomes are gathered late."""

    def __init__(
        self, pool: tuple[Population, Population], rows: Indices, costs: NDArray[np.float64], details: Details | None
    ) -> None:
        self.pool, self.rows, self.costs, self.details = pool, rows, costs, details
        costs.setflags(False)  # type: ignore[call-arg]

    @classmethod
    def among(cls, parents: Population, children: Population) -> Candidates:
        costs = np.concatenate((parents.costs, children.costs))
        details = joined_details((parents, children)) if parents.details else None
        return cls((parents, children), np.arange(len(costs)), costs, details)

    def take(self, rows: Indices) -> Population:
        return Candidates(self.pool, self.rows[rows], self.costs[rows], self.details and self.details.take(rows))

    def split(self, tasks: int) -> list[Population]:
        if tasks == 1:
            return [self]
        order, starts, _ = _sort_by_task(self.skills, tasks)
        rows, costs, details = self.rows[order], self.costs[order], self.details and self.details.take(order)
        spans = [slice(start, end) for start, end in pairwise(starts.tolist())]
        return [Candidates(self.pool, rows[span], costs[span], details and details.take(span)) for span in spans]

    def followed_by(self, others: Sequence[Population]) -> Population:
        kin = [self, *(other for other in others if isinstance(other, Candidates) and other.pool is self.pool)]
        if len(kin) <= len(others):
            return super().followed_by(others)
        rows = np.concatenate([group.rows for group in kin])
        costs = np.concatenate([group.costs for group in kin])
        return Candidates(self.pool, rows, costs, joined_details(kin) if self.details else None)

    def __getattr__(self, name: str) -> Any:
        if name == "skills":
            gathered = np.concatenate((self.pool[0].skills, self.pool[1].skills))[self.rows]
        elif name == "genomes":
            first, second = frozen(self.pool[0].genomes), frozen(self.pool[1].genomes)
            gathered = np.empty((len(self.rows), first.shape[1]), first.dtype)
            _gather(first, second, self.rows, gathered)
        else:
            raise AttributeError(name)
        gathered.setflags(False)  # type: ignore[call-arg]
        setattr(self, name, gathered)
        return gathered


def joined_details(groups: Sequence[Population]) -> Details:
    objectives, violations, constraints = zip(*[group.details for group in groups], strict=True)
    width = max([table.shape[1] for table in constraints])
    if width:
        constraints = tuple(padded(table, width, np.nan) for table in constraints)
    return Details(np.concatenate(objectives), np.concatenate(violations), np.concatenate(constraints))


def merged_details(
    found: Mapping[int, Outcomes], rows: Sequence[Indices | slice], count: int, objectives: int
) -> Details:
    """From the outcomes of some tasks, and the rows that each task has among `count`."""
    if len(rows) == 1 and found[0].details:
        return found[0].details
    width = max((each.details.constraints.shape[1] for each in found.values() if each.details), default=0)
    merged = Details(np.zeros((count, objectives)), np.empty(count), np.full((count, width), np.nan))
    for task, (costs, _, _, details) in found.items():
        details = details or Details(costs[:, None], np.where(costs < np.inf, 0.0, np.inf), np.empty((len(costs), 0)))
        merged.objectives[rows[task], : details.objectives.shape[1]] = details.objectives
        merged.violations[rows[task]] = details.violations
        merged.constraints[rows[task], : details.constraints.shape[1]] = details.constraints
    return merged


def padded(table: NDArray[np.float64], width: int, filler: float) -> NDArray[np.float64]:
    missing = width - table.shape[1]
    return np.column_stack((table, np.full((len(table), missing), filler))) if missing else table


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

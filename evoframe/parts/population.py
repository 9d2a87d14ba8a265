"""Individuals in batches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import freeze, frozen, kernel
from evoframe.tasks.outcomes import Details, Outcomes

Genomes = NDArray[Any]
"""An array whose last axis is the genes."""
Indices = NDArray[np.intp]

_NONE_OR_TOTAL = np.array([0, np.inf])  # Taking from it is twice as quick as np.where.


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
        return self.details.violations if self.details else _NONE_OR_TOTAL.take(self.costs == np.inf)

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
        if tasks == 1:
            return [self]
        order, spans = sorted_by_task(self.skills, tasks)
        if order is not None:
            return [self.take(order[span]) for span in spans]
        genomes, costs, skills, details = self.genomes, self.costs, self.skills, self.details
        return [Population(genomes[span], costs[span], skills[span], details and details.take(span)) for span in spans]

    def followed_by(self, others: Sequence[Population]) -> Population:
        groups = self, *others
        genomes = np.concatenate([group.genomes for group in groups])
        costs = np.concatenate([group.costs for group in groups])
        skills = np.concatenate([group.skills for group in groups])
        return Population(genomes, costs, skills, joined_details(groups) if self.details else None)

    @staticmethod
    def join(*groups: Population) -> Population:
        return groups[0].followed_by(groups[1:]) if len(groups) > 1 else groups[0]


class Pool:
    """Parents and then their children, with their costs joined."""

    __slots__ = ("children", "costs", "details", "parents")

    def __init__(self, parents: Population, children: Population) -> None:
        self.parents = parents
        self.children = children
        self.costs = np.concatenate((parents.costs, children.costs))
        self.details = joined_details((parents, children)) if parents.details else None

    @property
    def skills(self) -> Indices:
        return freeze(np.concatenate((self.parents.skills, self.children.skills)))

    def by_task(self, tasks: int) -> list[Candidates]:
        if tasks == 1:
            return [Candidates(self, np.arange(len(self.costs)))]
        return [Candidates(self, rows) for rows in rows_by_task(self.skills, tasks)]


class Candidates(Population):
    """Some of a pool's members. Most selections read only costs, so the rest is gathered when it is asked for."""

    __slots__ = ("_genomes", "_skills", "pool", "rows")

    def __init__(self, pool: Pool, rows: Indices) -> None:
        self.pool = pool
        self.rows = rows
        self.costs = freeze(pool.costs[rows])
        self.details = pool.details and pool.details.take(rows)
        self._genomes: Genomes | None = None
        self._skills: Indices | None = None

    @property
    def skills(self) -> Indices:  # type: ignore[override]
        if self._skills is None:
            self._skills = freeze(self.pool.skills[self.rows])
        return self._skills

    @property
    def genomes(self) -> Genomes:  # type: ignore[override]
        if self._genomes is None:
            first, second = self.pool.parents.genomes, self.pool.children.genomes
            self._genomes = np.empty((len(self.rows), first.shape[1]), first.dtype)
            _gather(first, second, self.rows, self._genomes)
            freeze(self._genomes)
        return self._genomes

    def take(self, rows: Indices) -> Population:
        return Candidates(self.pool, self.rows[rows])

    def followed_by(self, others: Sequence[Population]) -> Population:
        rows = [other.rows for other in others if isinstance(other, Candidates) and other.pool is self.pool]
        if len(rows) < len(others):
            return super().followed_by(others)
        return Candidates(self.pool, np.concatenate((self.rows, *rows)))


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
    order, spans = sorted_by_task(skills, tasks)
    rows = np.arange(len(skills)) if order is None else order
    return [rows[span] for span in spans]


def sorted_by_task(skills: Indices, tasks: int) -> tuple[Indices | None, list[slice]]:
    """The rows in the order of their tasks, or None if they are so already, and each task's span in that order."""
    order, places = np.empty(len(skills), np.intp), np.zeros(tasks + 2, np.intp)
    was_sorted = _counting_sort(frozen(skills, np.intp), order, places)
    starts = places.tolist()
    return None if was_sorted else order, [slice(starts[task], starts[task + 1]) for task in range(tasks)]


@kernel(boundscheck=True)
def _counting_sort(skills: Indices, order: Indices, places: Indices) -> bool:
    """It leaves in `places` where each task's rows start, and says whether no row has moved."""
    for task in skills:
        places[task + 2] += 1
    for task in range(2, len(places)):
        places[task] += places[task - 1]
    was_sorted = True
    for row in range(len(skills)):
        place = places[skills[row] + 1]
        order[place] = row
        was_sorted &= place == row
        places[skills[row] + 1] = place + 1
    return was_sorted

"""A population holds individuals as arrays, with a row for each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from evoframe.arrays import Genomes, Indices, Reals
from evoframe.jit import freeze, kernel
from evoframe.tasks.outcomes import Outcomes


class Proposal(NamedTuple):
    """Holds genomes to evaluate, and for each the index of its task: its skill factor."""

    genomes: Genomes
    skills: Indices
    train: bool = True
    """False skips the trainer for this generation."""
    memories: list[dict[str, Any]] | None = None
    """The dict that the trainer starts with, for each genome. Afterwards, `context.memories` has what it left."""
    charge: float = 0
    """The evaluations that the algorithm spent by itself on this proposal."""


class Population:
    """Holds evaluated individuals, and makes their arrays read-only.

    With constraints or several objectives, `costs` are ranks among the members of each task that were compared, and
    `ranked` has the outcomes that they were made from.
    """

    __slots__ = ("costs", "genomes", "ranked", "skills")

    def __init__(self, genomes: Genomes, costs: Reals, skills: Indices, ranked: Outcomes | None = None) -> None:
        self.genomes, self.costs, self.skills, self.ranked = genomes, costs, skills, ranked
        for array in (genomes, costs, skills, *ranked) if ranked else (genomes, costs, skills):
            array.setflags(False)  # type: ignore[call-arg]

    @property
    def outcomes(self) -> Outcomes:
        """The real costs, violations and constraints, which also compare across generations."""
        return self.ranked or Outcomes.of(self.costs)

    @property
    def objectives(self) -> Reals:
        """The real costs, with a column for each objective. A task with fewer than another has zeros in the rest."""
        return self.outcomes.objectives

    @property
    def violations(self) -> Reals:
        """The violations, which are 0 if feasible, and +inf if the evaluation tells nothing."""
        return self.outcomes.violations

    @property
    def constraints(self) -> Reals:
        """The constraints, which must be at most 0. A task with fewer than another has NaN in the rest."""
        return self.outcomes.constraints

    def __len__(self) -> int:
        return len(self.costs)

    def take(self, rows: Indices | slice) -> Population:
        genomes = self.genomes[rows] if isinstance(rows, slice) else self.genomes.take(rows, 0)
        return Population(genomes, self.costs[rows], self.skills[rows], self.ranked and self.ranked.take(rows))

    def split(self, tasks: int) -> list[Population]:
        """Return the members of each task, in their present order."""
        if tasks == 1:
            return [self]
        return [self.take(own) for own in index_by_task(self.skills, tasks)]

    def followed_by(self, others: Sequence[Population]) -> Population:
        groups = self, *others
        genomes = np.concatenate([group.genomes for group in groups])
        costs = np.concatenate([group.costs for group in groups])
        skills = np.concatenate([group.skills for group in groups])
        return Population(genomes, costs, skills, self.ranked and Outcomes.join(*[each.outcomes for each in groups]))

    @staticmethod
    def join(*groups: Population) -> Population:
        return groups[0].followed_by(groups[1:]) if len(groups) > 1 else groups[0]


class SelectionPool:
    """Holds the μ parents and then their λ children, with their costs joined."""

    __slots__ = ("children", "costs", "parents", "ranked")

    def __init__(self, parents: Population, children: Population) -> None:
        self.parents = parents
        self.children = children
        self.costs = np.concatenate((parents.costs, children.costs))
        self.ranked = parents.ranked and Outcomes.join(parents.ranked, children.outcomes)

    @property
    def skills(self) -> Indices:
        return freeze(np.concatenate((self.parents.skills, self.children.skills)))

    def by_task(self, tasks: int) -> list[Candidates]:
        if tasks == 1:
            return [Candidates(self, np.arange(len(self.costs)))]
        return [Candidates(self, rows) for rows in rows_by_task(self.skills, tasks)]


class Candidates(Population):
    """Stands for some of a pool's members. Most selections read only costs, so the rest is gathered on demand."""

    __slots__ = ("_genomes", "_skills", "pool", "rows")

    def __init__(self, pool: SelectionPool, rows: Indices) -> None:
        self.pool = pool
        self.rows = rows
        self.costs = freeze(pool.costs[rows])
        self.ranked = pool.ranked and pool.ranked.take(rows)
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

    def take(self, rows: Indices | slice) -> Population:
        return Candidates(self.pool, self.rows[rows])

    def followed_by(self, others: Sequence[Population]) -> Population:
        rows = [other.rows for other in others if isinstance(other, Candidates) and other.pool is self.pool]
        if len(rows) < len(others):
            return super().followed_by(others)
        return Candidates(self.pool, np.concatenate((self.rows, *rows)))


@kernel
def _gather(first: Genomes, second: Genomes, rows: Indices, genomes: Genomes) -> None:
    for at in range(len(rows)):
        source = first[rows[at]] if rows[at] < len(first) else second[rows[at] - len(first)]
        for gene in range(len(source)):
            genomes[at, gene] = source[gene]


class Offspring(NamedTuple):
    """Holds each child's origin and outcome. A child is a transfer where `task != mate_task`."""

    task: Indices
    mate_task: Indices
    rate: Reals
    """The probability with which its parents were crossed."""
    cost: Reals
    parent_cost: Reals
    """The cost of the parent whose task it took."""


def rows_by_task(skills: Indices, tasks: int) -> list[Indices]:
    """Return each task's rows."""
    rows = np.arange(len(skills))
    return [rows[own] for own in index_by_task(skills, tasks)]


def index_by_task(skills: Indices, tasks: int) -> Sequence[Indices | slice]:
    """Return an index of each task's rows. It is a slice if the rows are sorted by task, so that nothing is copied."""
    return _index_by_task(np.asarray(skills, np.intp).tobytes(), tasks)


@lru_cache(maxsize=4)  # Most algorithms give the same skill factors in every generation.
def _index_by_task(raw: bytes, tasks: int) -> Sequence[Indices | slice]:
    skills = np.frombuffer(raw, np.intp)
    order, places = np.empty(len(skills), np.intp), np.zeros(tasks + 2, np.intp)
    was_sorted = _counting_sort(skills, order, places)
    starts = places.tolist()
    spans = tuple(map(slice, starts[:tasks], starts[1:]))
    return spans if was_sorted else tuple(map(freeze(order).__getitem__, spans))


@kernel(boundscheck=True)
def _counting_sort(skills: Indices, order: Indices, places: Indices) -> bool:
    """Leave in `places` where each task's rows start, and say whether no row has moved."""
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

"""Individuals in batches."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.contracts import Genomes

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
        if len(groups) == 1:
            return groups[0]
        genomes, costs, skills = [], [], []
        for group in groups:
            genomes.append(group.genomes)
            costs.append(group.costs)
            skills.append(group.skills)
        return Population(np.concatenate(genomes), np.concatenate(costs), np.concatenate(skills))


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
    order, ends = skills.argsort(kind="stable"), np.bincount(skills, minlength=tasks).cumsum().tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]

"""A batch holds the solutions of one round, and the results that have come in for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Genomes, Indices
from evoframe.errors import EvoframeError
from evoframe.parts.guards.trainer import Training
from evoframe.parts.population import Proposal
from evoframe.tasks.base import Keys
from evoframe.tasks.outcomes import Values
from evoframe.tasks.spaces import Solutions

PENDING, DONE, FAILED = range(3)


@dataclass(slots=True)
class TaskBatch:
    """Holds one task's share of a batch. Results are kept as they come in, so that a failure repeats none."""

    genomes: Genomes
    """The genomes to evaluate. They include any known starts, and leave out any whose values are not needed."""
    solutions: Solutions
    proposed: int = 0
    """The number of genomes that the algorithm proposed for this task."""
    places: Indices | None = None
    """Each proposed genome's row in `genomes`, or in the task's cache. None means that the rows are the same."""
    hashes: list[bytes] = field(default_factory=list)
    """The keys under which the task's cache will hold these solutions."""
    keys: Keys | None = None
    """The keys of a noisy task's draws."""
    values: Values | None = None
    """The results, with NaN for any evaluation that has failed or is pending. None before the first."""
    status: NDArray[np.int8] | None = None
    """Each row's status, if the results came in one by one."""
    seconds: float = 0.0
    """The time that evaluating has taken."""
    is_noisy: bool | None = None
    """Whether a repeat of one of its solutions gave other values, if one was made."""

    def rows(self, status: int) -> Indices:
        """Return the rows that are PENDING, DONE or FAILED."""
        if self.status is not None:
            return np.flatnonzero(self.status == status)
        return np.arange(len(self.genomes) if status == (PENDING if self.values is None else DONE) else 0)

    def keep(self, row: int, values: Values | None) -> None:
        """Keep one solution's result, given as a batch of one. None stands for an evaluation that failed."""
        if self.status is None or self.values is None:
            self.status, self.values = np.zeros(len(self.genomes), np.int8), np.full(len(self.genomes), np.nan)
        if values is None:
            self.status[row] = FAILED
            return
        if values.shape[1:] != self.values.shape[1:]:
            if len(self.rows(DONE)):
                raise EvoframeError("A task must give the same number of constraints each time.")
            self.values = np.full((len(self.genomes), *values.shape[1:]), np.nan)
        self.values[row] = values[0]
        self.status[row] = DONE


@dataclass(slots=True)
class Batch:
    """Holds one round of evaluations. It is a generation, or else evaluates solutions of the run's own choosing."""

    tasks: list[TaskBatch]
    seed: int
    number: int
    """The round's number. With the run's seed, it decides all chance in the evaluations."""
    size: int = 0
    """The number of solutions to evaluate, over all tasks."""
    proposal: Proposal | None = None
    """The generation that the algorithm proposed, if this is one."""
    rows: Sequence[Indices | slice] = ()
    """Each task's rows in the proposal."""
    charge: float = 0
    """The most that the round can cost, with any evaluations that must be kept back for the end of the run."""
    training: Training | None = None
    is_told: bool = False
    """True if the values came through `Search.tell`."""
    cut: int = 0
    """The number of solutions that the budget cannot pay for, only because it paid for checks of noise."""

    def count(self, status: int) -> int:
        """Return how many of all the tasks' solutions are PENDING, DONE or FAILED."""
        return sum(len(part.rows(status)) for part in self.tasks)


def draw_keys(seed: int, number: int, task: int, draws: Indices) -> Keys:
    """Return the keys of a task's draws in this round. Solutions with the same draw face the same chances."""
    seeds = np.random.SeedSequence([seed, number, task])
    return seeds.generate_state(int(draws.max(initial=0)) + 1, np.uint64)[draws]  # type: ignore[return-value]

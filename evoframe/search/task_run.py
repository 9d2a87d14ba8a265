"""A `TaskRun` is one task's share of a run: it chooses which genomes to evaluate, and keeps what they gave."""

import copy
import math
import warnings
from dataclasses import dataclass

import numpy as np

from evoframe.arrays import Genomes, Indices
from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.parts.guards.base import GuardedEncoding
from evoframe.search.batch import DONE, FAILED, TaskBatch
from evoframe.search.evaluation.cache import EvaluationCache
from evoframe.search.incumbents.archive import Archive
from evoframe.search.incumbents.lowest import Incumbent, ValidationIncumbent
from evoframe.search.incumbents.noisy import NoisyIncumbent
from evoframe.search.starts import WarmStart
from evoframe.search.unseen import PATIENCE, REPEATS_PER_UNSEEN, UnseenSolutions
from evoframe.tasks.base import BaseTask
from evoframe.tasks.outcomes import Outcomes, as_outcomes
from evoframe.tasks.spaces import Solutions


def choose_incumbent(task: BaseTask, aim: float, starts: Genomes) -> Incumbent:
    """Choose the kind of best that suits a task. `aim` is a cost that would end its search, or -inf."""
    if task.objectives > 1:
        return Archive(task)
    if task.noisy:
        return NoisyIncumbent(task, aim, starts)
    return ValidationIncumbent(task) if task._is_validated else Incumbent(task)


@dataclass(init=False, eq=False)
class TaskRun:
    """Holds one task's progress. A checkpoint saves its fields, and the incumbent and the cache beside them."""

    evaluations: int = 0
    failures: int = 0
    repeats: int = 0
    """The proposed solutions that were in the cache, beyond those that the new ones allow for."""
    solved_at: int | None = None
    """The evaluations that it took to reach the task's goal."""
    columns: int | None = None
    """The number of values that each evaluation gives, with constraints or several objectives."""

    def __init__(
        self, task: BaseTask, index: int, encoding: GuardedEncoding, known: Solutions, target: float, warned: set[str]
    ) -> None:
        self.task = task
        self.start = WarmStart(task, index, known, encoding) if len(known) else None
        self.starts = self.start.genomes if self.start else encoding.lower[None][:0]
        self._goal = -math.inf if task.goal is None else task.sign * task.goal
        self._aim = max(self._goal, target)
        self.incumbent = choose_incumbent(task, self._aim, self.starts)
        self.cache = EvaluationCache(task._discrete_space) if task._discrete_space and not task.noisy else None
        self.has_gained = False
        """True if the last batch improved the incumbent."""
        self._index = index
        self._signs = task._signs
        self._decode = encoding.part.decode if encoding.is_built_in else encoding.decode
        self._warned = warned  # The run's tasks share it.
        self._unseen = self.cache and UnseenSolutions(self.cache, encoding, index, self.decode)
        self.is_stalled = False
        """True if the algorithm proposes only repeats, and no unseen solution could be found."""

    @property
    def is_exhausted(self) -> bool:
        return self.cache is not None and self.cache.is_complete

    @property
    def needs_unseen(self) -> bool:
        return self.repeats >= PATIENCE and self.solved_at is None and not self.is_exhausted

    def treat_as_noisy(self) -> None:
        """Go on with a copy of the task that says that it is noisy. The best so far is only a candidate from now on."""
        self.task, earlier = copy.copy(self.task), self.incumbent.genome
        self.task.noisy = True
        self.cache, self.repeats, self.solved_at = None, 0, None
        self.incumbent = choose_incumbent(self.task, self._aim, self.starts)
        if earlier is not None:
            self.incumbent.consider_unscored(earlier)

    def decode(self, genomes: Genomes) -> Solutions:
        solutions = self._decode(genomes, self._index)
        return self.start.make_exact(genomes, solutions) if self.start else solutions

    def find_unseen(self, proposed: Genomes, rng: np.random.Generator) -> tuple[Indices, Genomes]:
        """Return some rows of these genomes that are repeats, and an unseen genome for each."""
        assert self._unseen
        repeated = self._unseen.find_repeats(proposed)
        count = min(len(repeated), self.repeats // REPEATS_PER_UNSEEN)
        unseen = self._unseen.find(proposed[repeated], count, rng) if count else proposed[:0]
        self.is_stalled = len(repeated) == len(proposed) and not len(unseen)
        return repeated[: len(unseen)], unseen

    def plan(self, proposed: Genomes) -> TaskBatch:
        """Choose what to evaluate for these genomes: first any known start, and nothing whose values are not needed."""
        genomes, places = proposed if self.solved_at is None else proposed[:0], None
        if self.start and not self.evaluations:
            genomes, places = self.start.prepend_to(genomes)
        batch = TaskBatch(genomes, self.decode(genomes), len(proposed), places)
        if self.cache and len(genomes):
            self.cache.drop_seen(batch)
        return batch

    def record(self, batch: TaskBatch) -> Outcomes | None:
        """Take in a generation's values, and return the outcomes of what was proposed, if anything was."""
        self.has_gained = False
        if not batch.proposed:
            return None
        if self.solved_at is not None:
            return as_outcomes(np.full(batch.proposed, np.nan), self._signs)
        values = np.empty(0) if batch.values is None else batch.values
        if len(values):
            outcomes = as_outcomes(values, self._signs)
            if outcomes.has_failures:
                self._warn_unless_failed(batch, outcomes)
            self._count(batch, self.incumbent.update(batch.genomes, batch.solutions, outcomes))
        if batch.places is None:
            return outcomes
        if not self.cache:
            return outcomes.take(batch.places)
        self.repeats = max(self.repeats + batch.proposed - REPEATS_PER_UNSEEN * len(values), 0)
        return as_outcomes(self.cache.add(batch), self._signs)

    def record_reevaluation(self, batch: TaskBatch) -> None:
        """Take in the values of what the incumbent asked to have evaluated again."""
        self.has_gained = False
        if batch.values is not None and len(batch.values):
            self._count(batch, self.incumbent.finish_reevaluation(batch.values))

    def incumbent_with(self, batch: TaskBatch) -> Incumbent:
        """Return what the incumbent would be with the finished part of this generation."""
        if batch.values is None or not len(batch.rows(DONE)):
            return self.incumbent
        incumbent = self.incumbent.copy()
        incumbent.update(batch.genomes, batch.solutions, as_outcomes(batch.values, self._signs))
        return incumbent

    def _count(self, batch: TaskBatch, has_gained: bool) -> None:
        assert batch.values is not None
        if batch.values.ndim > 1:
            if self.columns not in (None, batch.values.shape[1]):
                raise EvoframeError(f"Task {self.task.name!r} must give the same number of constraints every time.")
            self.columns = batch.values.shape[1]
        self.has_gained = has_gained
        self.evaluations += len(batch.values)
        if batch.status is not None:
            self.failures += len(batch.rows(FAILED))
        if self._goal > -math.inf and self.incumbent.has_reached(self._goal):
            self.solved_at = self.evaluations

    def _warn_unless_failed(self, batch: TaskBatch, outcomes: Outcomes) -> None:
        # A failed evaluation has had its own warning.
        if "not finite" not in self._warned and np.isinf(outcomes.violations[batch.rows(DONE)]).any():
            self._warned.add("not finite")
            name = self.task.name
            message = f"Task {name!r} gave a NaN or infinite cost. Such solutions rank last. This is said once a run."
            warnings.warn(message, EvoframeWarning, stacklevel=1)

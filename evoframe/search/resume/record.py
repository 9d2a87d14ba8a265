"""A `ResumeRecord` is what a run keeps, so that a later one can tell whether the user's code still behaves the same."""

import math
from dataclasses import dataclass, field

import numpy as np

from evoframe.arrays import Genomes, Reals
from evoframe.search.batch import DONE, TaskBatch
from evoframe.search.listeners import Listener
from evoframe.search.resume.code import Digest
from evoframe.search.resume.replay import ReplayLog
from evoframe.search.state import RunState
from evoframe.tasks.outcomes import as_outcomes

_FEWEST_SAMPLES, _MOST_SAMPLES, _SAMPLED_GENES = 30, 100, 20_000  # The samples are a task's, and the genes a run's.


@dataclass
class TaskRecord:
    code: Digest | None = None
    """The hash of the task's code. Files before release 0.3.0 have none."""
    genomes: Genomes = field(default_factory=lambda: np.empty((0, 0)))
    """A sample of the evaluated genomes: the first, which lie all over the space, and then every `stride`th."""
    table: Reals = field(default_factory=lambda: np.empty((0, 0)))
    """Their rows of `Outcomes.table`."""
    columns: int | None = None
    """The table's full width, if that is known. Files before release 0.3.0 lack the constraints."""
    stride: int = 1
    seen: int = 0
    seconds: float = math.inf
    """The least time that an evaluation has taken, if any was timed."""
    is_noisy: bool = False

    def sample(self, batch: TaskBatch, signs: np.ndarray, most: int) -> None:
        """Add those of the batch's finished solutions whose turn it is."""
        rows = batch.rows(DONE)
        first = max(most // 2 - len(self.table), 0)
        while len(rows) - first > self.stride * most // 2:
            self.stride *= 2
        chosen = np.append(rows[:first], rows[first:][-(self.seen + first) % self.stride :: self.stride])
        self.seen += len(rows)
        if batch.values is None or not len(chosen):
            return
        table = as_outcomes(batch.values[chosen], signs).table
        self.columns = table.shape[1]
        self.genomes = (
            np.concatenate((self.genomes, batch.genomes[chosen])) if len(self.table) else batch.genomes[chosen]
        )
        self.table = stack_tables(self.table, table)
        if len(self.table) > most:
            kept = np.r_[: most // 2, most // 2 : len(self.table) : 2]
            self.genomes, self.table, self.stride = self.genomes[kept], self.table[kept], 2 * self.stride


@dataclass
class ResumeRecord:
    tasks: list[TaskRecord]
    replay: ReplayLog | None = None
    was_told: bool = False
    """True if any values came through `tell`. The task's own objective then need not work."""
    was_evaluated: bool = False
    """True if any values came from the task's own objective."""


class Recorder(Listener):
    """Keeps the record of a run that has a checkpoint, or is part of a study."""

    def __init__(self, tasks: int) -> None:
        self.record = ResumeRecord([TaskRecord() for _ in range(tasks)])

    def batch_filled(self, run: RunState) -> None:
        record = self.record
        if not run.spent.rounds:
            record.replay = ReplayLog.of(run)
        genes = len(run.context.encoding.lower) * len(run.tasks)
        most = min(max(_SAMPLED_GENES // genes, _FEWEST_SAMPLES), _MOST_SAMPLES)
        for task, kept, batch in zip(run.tasks, record.tasks, run.batch.tasks, strict=True):
            if len(batch.genomes) and task._users_code:
                kept.sample(batch, task._signs, most)
                if batch.seconds:
                    kept.seconds = min(kept.seconds, batch.seconds / len(batch.genomes))
        record.was_told |= run.batch.is_told
        record.was_evaluated |= not run.batch.is_told
        if record.replay and record.replay.is_open:
            record.replay.add(run)

    def batch_recorded(self, run: RunState, evaluated: object) -> None:
        if run.has_noise:
            for task, task_run, kept in zip(run.tasks, run.task_runs, self.record.tasks, strict=True):
                kept.is_noisy = bool(task_run.task.noisy)
                if kept.is_noisy and not task.noisy:  # A replay would not come upon the noise.
                    self.record.replay = None


def stack_tables(*tables: Reals) -> Reals:
    """Put tables one below another, with NaN where one has fewer columns."""
    width = max(table.shape[1] for table in tables)
    return np.vstack([pad_columns(table, width) for table in tables])


def pad_columns(table: Reals, width: int) -> Reals:
    """Give a table so many columns, with NaN for those that are not known."""
    return np.pad(table, ((0, 0), (0, max(width - table.shape[1], 0))), constant_values=np.nan)[:, :width]

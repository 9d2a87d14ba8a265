"""A log of a run's first rounds shows later whether a user's parts still propose the same, told the same values."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from evoframe.search.batch import FAILED, Batch
from evoframe.search.evaluation.inline import Evaluator
from evoframe.search.state import RunState
from evoframe.tasks.outcomes import Values

_ROUNDS, _ROUNDS_WITH_TRAINING = 50, 2
_ROUNDING = 1e-5


@dataclass
class ReplayLog:
    seed: int
    budget: dict[str, Any]
    workers: int
    revisions: dict[str, int]
    checksums: list[list[float]] = field(default_factory=list)
    """A checksum of each round's proposal."""
    values: list[Values] = field(default_factory=list)
    """The values of all of each task's solutions so far."""
    is_open: bool = True

    @classmethod
    def of(cls, run: RunState) -> Self | None:
        """Start a log, unless all the run's parts are built in."""
        return cls(run.seed, run.budget._asdict(), run.workers, run.revisions) if name_users_parts(run) else None

    def add(self, run: RunState) -> None:
        """Add `run.batch`, which is full. A failure or a change of shape ends the log, as it cannot be replayed."""
        told = [np.empty(0) if part.values is None else part.values for part in run.batch.tasks]
        earlier = self.values or [values[:0] for values in told]
        has_failed = any(len(part.rows(FAILED)) for part in run.batch.tasks)
        if has_failed or any(
            len(new) and new.shape[1:] != old.shape[1:] for old, new in zip(earlier, told, strict=True)
        ):
            self.is_open = False
            return
        self.checksums.append(_checksum(run))
        self.values = [np.concatenate((old, new)) if len(new) else old for old, new in zip(earlier, told, strict=True)]
        self.is_open = len(self.checksums) < (_ROUNDS_WITH_TRAINING if run.context.trainer else _ROUNDS)


class Divergence(Exception):
    """The parts have proposed something other than the log has."""


class ReplayEvaluator(Evaluator):
    def __init__(self, run: RunState, log: ReplayLog) -> None:
        super().__init__(run.tasks)
        self._run = run
        self._checksums = log.checksums
        self._untold = list(log.values)

    def fill(self, batch: Batch) -> None:
        expected = self._checksums[batch.number]
        if not np.allclose(_checksum(self._run), expected, rtol=0, atol=_ROUNDING * max(expected[0], 1)):
            raise Divergence
        for index, part in enumerate(batch.tasks):
            part.values, self._untold[index] = np.split(self._untold[index], [len(part.genomes)])


def name_users_parts(run: RunState) -> list[str]:
    """Name whatever of the user's has a say in the proposals."""
    own = [guard.entry.label for guard in run.context._roles.values() if not guard.is_built_in]
    descends_users_code = any(task._users_code and task.version is None for task in run.tasks)
    return [*own, "gradient"] if run.context.trainer and descends_users_code else own


def _checksum(run: RunState) -> list[float]:
    """Return a few numbers that change with the proposal, but hardly with its last bits. The first is their scale."""
    genomes = np.nan_to_num(run.proposal.genomes.astype(np.float64), posinf=0, neginf=0).ravel()
    skills = run.proposal.skills
    scale = float(np.sqrt((genomes**2).sum()))
    rates = np.asarray(run.records.pending.get("rmp", 0), np.float64)
    weights = np.cos(np.arange(max(len(genomes), len(skills))))
    genes_sum, skills_sum = (float((values * weights[: len(values)]).sum()) for values in (genomes, skills))
    size, mean_rate = (max(scale, 1) * number for number in (len(skills), float(rates.mean())))
    return [scale, genes_sum, skills_sum, size, mean_rate]

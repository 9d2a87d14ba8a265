"""The best solution of a noisy task: chosen on fresh draws, and scored on others, so that luck has no part in it."""

import math
from typing import Any

import numpy as np

from evoframe.parts.contracts import Genomes
from evoframe.parts.population import Indices
from evoframe.search.leaders import Leader
from evoframe.tasks.base import BaseTask
from evoframe.tasks.outcomes import Outcomes, Values

_CONTENDERS = 7  # The best of so many of the latest generations challenge the leader.
_SHARE, _SMALLEST, _LARGEST = 0.05, 12, 400  # A retrial's evaluations, as a share of those spent so far.
_SMALLEST_FOR_A_GOAL = 60
_CHOOSING = 0.6  # Of a retrial. The rest scores the winner.
_USUAL_GAP, _HOPEFUL_GAP = 8, 2  # Between retrials, in their own sizes.


class Retried(Leader):
    """A retrial has two rounds. The first chooses among the contenders, and the second scores the winner."""

    def __init__(self, task: BaseTask, aim: float) -> None:
        super().__init__()
        self._task = task
        self._aim = aim
        """A cost that would end the task's search, or -inf."""
        self.contenders: list[Genomes] = []
        self.draws: Values | None = None
        """The leader's values in scoring rounds."""
        self.standard_error = math.nan
        self.round: str | None = None
        self.size = 0
        self.searched = 0
        self.searched_by_last = 0
        self.is_hopeful = False

    @property
    def has_found_nothing(self) -> bool:
        return super().has_found_nothing and not self.contenders

    def consider(self, genomes: Genomes, outcomes: Outcomes) -> bool:
        row = _best_row(outcomes)
        self.searched += len(genomes)
        self.is_hopeful = outcomes.costs.item(row) <= self._aim
        if np.isfinite(outcomes.table[row]).any():
            self.contenders = [*self.contenders, genomes[row].copy()][-_CONTENDERS:]
        if self.genome is None:  # For a run that is cut short: it has no score yet.
            self.genome = genomes[row].copy()
            self.cost = math.nan
            self.violation = 0.0 if outcomes.details is None else outcomes.details.violations.item(row)
        return False

    def due_size(self, *, is_last: bool, more: int = 0) -> int:
        """The evaluations of a retrial now, or 0 if none is due. `more` looks ahead by so many evaluations."""
        size = int(min(max(_SHARE * (self.searched + more), _SMALLEST), _LARGEST))
        if is_last:
            return size * (2 if size > _SMALLEST else 1) if self.contenders or more else 0
        if self.is_hopeful:
            size = max(size, _SMALLEST_FOR_A_GOAL)
        gap = (_HOPEFUL_GAP if self.is_hopeful else _USUAL_GAP) * size
        is_due = self.draws is None or self.searched - self.searched_by_last >= gap
        return size if self.contenders and is_due else 0

    def begin(self, size: int) -> None:
        self.round = "choosing"
        self.size = size
        self.contenders = self.contenders[-max(int(_CHOOSING * size) // 2 - 1, 1) :]
        if self.draws is not None and self.genome is not None:
            self.contenders.insert(0, self.genome)

    def request(self) -> tuple[Genomes, Indices]:
        """The genomes of this round, and which draw each gets where solutions share their noise."""
        choosing = int(_CHOOSING * self.size)
        if self.round == "choosing":
            repeats = choosing // len(self.contenders)
            return np.repeat(self.contenders, repeats, axis=0), np.tile(np.arange(repeats), len(self.contenders))
        assert self.genome is not None
        return np.repeat([self.genome], self.size - choosing, axis=0), np.arange(self.size - choosing)

    def settle(self, values: Values) -> bool:
        """Whether the leader has gained."""
        if self.round == "scoring":
            return self._score(values)
        means = _means(values.reshape(len(self.contenders), -1, *values.shape[1:]).swapaxes(0, 1))
        winner = self.contenders[_best_row(self._task.outcomes(means))]
        if self.draws is None or not np.array_equal(winner, self.genome):  # type: ignore[arg-type]
            self.genome = winner
            self.draws = None
            self.cost = self.standard_error = math.nan
        self.round = "scoring"
        self.contenders = []
        self.searched_by_last = self.searched
        return False

    def probe(self) -> None:
        return None

    def saved(self) -> dict[str, Any]:
        retrial = self.round, self.size, self.searched, self.searched_by_last, self.is_hopeful
        scores = {"draws": self.draws, "standard_error": self.standard_error}
        return super().saved() | scores | {"contenders": self.contenders, "retrial": retrial}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self.contenders = saved["contenders"]
        self.draws = saved["draws"]
        self.standard_error = saved["standard_error"]
        self.round, self.size, self.searched, self.searched_by_last, self.is_hopeful = saved["retrial"]

    def _score(self, values: Values) -> bool:
        is_more = self.draws is not None and self.draws.ndim == values.ndim
        self.draws = np.concatenate((self.draws, values)) if is_more else values  # type: ignore[arg-type]
        mean = self._task.outcomes(_means(self.draws[:, None]))
        costs = self._task.outcomes(self.draws).costs
        costs = costs[costs < np.inf]
        self.cost = mean.costs.item()
        self.violation = 0.0 if mean.details is None else mean.details.violations.item()
        self.standard_error = float(costs.std(ddof=1) / math.sqrt(len(costs))) if len(costs) > 1 else math.nan
        self.lowest = self.cost if self.violation == 0 else math.inf
        self.round = None
        is_gain = self.lowest < self.merit
        self.merit = min(self.merit, self.lowest)
        return is_gain


def _best_row(outcomes: Outcomes) -> int:
    if outcomes.details is None:
        return int(outcomes.costs.argmin())
    return int(np.lexsort((outcomes.costs, outcomes.details.violations))[0])


def _means(draws: Values) -> Values:
    """Over the first axis, leaving out the draws that failed."""
    return np.ma.filled(np.ma.masked_invalid(draws).mean(axis=0), np.nan)

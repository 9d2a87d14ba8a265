"""The best solution of a noisy task: chosen on fresh draws, and scored on others, so that luck has no part in it."""

import math
from typing import Any

import numpy as np

from evoframe.parts.contracts import Genomes
from evoframe.parts.population import Indices
from evoframe.search.incumbents.lowest import Leader
from evoframe.tasks.base import BaseTask
from evoframe.tasks.outcomes import Outcomes, Values

_CONTENDERS = 7  # The best of so many of the latest generations challenge the leader.
_SHARE, _SMALLEST, _LARGEST = 0.05, 12, 400  # A retrial's evaluations, as a share of those spent so far.
_SMALLEST_FOR_A_GOAL = 60
_CHOOSING = 0.6  # Of a retrial. The rest scores the winner.
_CAUTION = 2  # Standard errors by which a winner should be inside its constraints.
_MOST_STARTS = 2
_USUAL_GAP, _HOPEFUL_GAP = 8, 2  # Between retrials, in their own sizes.


class Retried(Leader):
    """A retrial has two rounds. The first chooses among the contenders, and the second scores the winner."""

    def __init__(self, task: BaseTask, aim: float, starts: Genomes) -> None:
        super().__init__()
        self._starts = list(starts[:_MOST_STARTS])
        self.former: dict[str, Any] | None = None
        """A feasible leader, who stays if the one that is being scored proves infeasible."""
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
            # The best of a generation may only have been lucky with its constraints.
            rows = [row] if outcomes.details is None else [_roomiest_row(outcomes), row]
            self.contenders = [*self.contenders, *genomes[rows]][-_CONTENDERS:]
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
        leaders = [] if self.draws is None or self.genome is None else [self.genome]
        standing = leaders + [start for start in self._starts if not any((start == each).all() for each in leaders)]
        self.contenders = standing + self.contenders[-max(int(_CHOOSING * size) // 2 - len(standing), 1) :]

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
        means = _means(values.reshape(len(self.contenders), -1, *values.shape[1:]).swapaxes(0, 1), _CAUTION)
        winner = self.contenders[_best_row(self._task.outcomes(means))]
        if self.draws is None or not np.array_equal(winner, self.genome):  # type: ignore[arg-type]
            self.former = {"genome": self.genome, "draws": self.draws} if self.lowest < math.inf else None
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
        scores = {"draws": self.draws, "standard_error": self.standard_error, "former": self.former}
        return super().saved() | scores | {"contenders": self.contenders, "retrial": retrial}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self.contenders = saved["contenders"]
        self.draws = saved["draws"]
        self.former = saved["former"]
        self.standard_error = saved["standard_error"]
        self.round, self.size, self.searched, self.searched_by_last, self.is_hopeful = saved["retrial"]

    def _score(self, values: Values) -> bool:
        is_more = self.draws is not None and self.draws.ndim == values.ndim
        self.draws = np.concatenate((self.draws, values)) if is_more else values  # type: ignore[arg-type]
        self._summarise(self.draws)
        if self.former and self.lowest == math.inf:
            self.genome, self.draws = self.former["genome"], self.former["draws"]
            self._summarise(self.former["draws"])
        self.former = None
        self.round = None
        is_gain = self.lowest < self.merit
        self.merit = min(self.merit, self.lowest)
        return is_gain

    def _summarise(self, draws: Values) -> None:
        mean = self._task.outcomes(_means(draws[:, None]))
        costs = self._task.outcomes(draws).costs
        costs = costs[costs < np.inf]
        self.cost = mean.costs.item()
        self.violation = 0.0 if mean.details is None else mean.details.violations.item()
        self.standard_error = float(costs.std(ddof=1) / math.sqrt(len(costs))) if len(costs) > 1 else math.nan
        self.lowest = self.cost if self.violation == 0 else math.inf


def _best_row(outcomes: Outcomes) -> int:
    if outcomes.details is None:
        return int(outcomes.costs.argmin())
    return int(np.lexsort((outcomes.costs, outcomes.details.violations))[0])


def _roomiest_row(outcomes: Outcomes) -> int:
    """Of the better half, the one that is furthest inside its constraints."""
    assert outcomes.details is not None
    better = np.lexsort((outcomes.costs, outcomes.details.violations))[: (len(outcomes.costs) + 1) // 2]
    return int(better[outcomes.details.constraints[better].max(axis=1, initial=-np.inf).argmin()])


def _means(draws: Values, caution: float = 0) -> Values:
    """Over the first axis, with so many standard errors added to each constraint.

    Draws that failed are left out, unless most did. An infinite one makes the mean infinite.
    """
    is_known = ~np.isnan(draws)
    counts = np.maximum(is_known.sum(axis=0), 1)
    with np.errstate(invalid="ignore", over="ignore"):
        means = np.where(is_known, draws, 0).sum(axis=0) / counts
        if caution and draws.ndim > 2:
            squares = np.where(is_known, (draws - means) ** 2, 0).sum(axis=0)
            means[:, 1:] += caution * np.sqrt(squares / np.maximum(counts - 1, 1) / counts)[:, 1:]
    return np.where(2 * is_known.sum(axis=0) >= len(draws), means, np.nan)

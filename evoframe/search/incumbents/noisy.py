"""A noisy task's best is chosen on fresh draws, and scored on others, so that luck has no part in it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from evoframe.arrays import Genomes, Indices, Reals
from evoframe.search.fronts import Front
from evoframe.search.incumbents.lowest import Decode, Incumbent
from evoframe.search.result import Best
from evoframe.tasks.base import BaseTask
from evoframe.tasks.outcomes import Outcomes, Values, as_outcomes
from evoframe.tasks.spaces import Solutions

_CANDIDATES = 7  # The best of so many of the latest generations challenge the incumbent.
_SHARE, _SMALLEST, _LARGEST = 0.05, 12, 400  # A re-evaluation's size, as a share of the evaluations so far.
_SMALLEST_FOR_A_GOAL = 60
_CHOOSING = 0.6  # The share of a re-evaluation that chooses. The rest scores the winner.
_CAUTION = 2  # Standard errors by which a winner should be inside its constraints.
_MOST_STARTS = 2
_USUAL_GAP, _HOPEFUL_GAP = 8, 2  # Between re-evaluations, in their own sizes.


@dataclass(init=False, eq=False)
class NoisyIncumbent(Incumbent):
    """A re-evaluation has two rounds. The first chooses among the candidates, and the second scores the winner."""

    candidates: list[Genomes] = field(default_factory=list)
    draws: Values | None = None
    """The incumbent's values in scoring rounds."""
    standard_error: float = math.nan
    record: float = math.inf
    """The lowest mean cost that a feasible incumbent has had."""
    former: tuple[Genomes, Values] | None = None
    """The genome and the draws of a feasible incumbent, which stays if the one being scored proves infeasible."""
    round: str | None = None
    """Either "choosing" or "scoring", during a re-evaluation."""
    size: int = 0
    searched: int = 0
    """The evaluations that the algorithm has asked for."""
    searched_by_last: int = 0
    is_hopeful: bool = False
    """True if the last generation had a draw that met the aim."""

    def __init__(self, task: BaseTask, aim: float, starts: Genomes) -> None:
        super().__init__(task)
        self.candidates = []
        self._aim = aim
        self._starts = list(starts[:_MOST_STARTS])

    @property
    def has_found_nothing(self) -> bool:
        return super().has_found_nothing and not self.candidates

    def update(self, genomes: Genomes, solutions: Solutions, outcomes: Outcomes) -> bool:
        row, (violation, cost) = outcomes.best()
        self.searched += len(genomes)
        self.is_hopeful = cost <= self._aim
        if min(violation, cost) < math.inf:
            # The best of a generation may only have been lucky with its constraints.
            rows = [_find_safest(outcomes), row] if self.task.is_constrained else [row]
            self.candidates = [*self.candidates, *genomes[rows]][-_CANDIDATES:]
        if self.genome is None:  # A run that is cut short reports it, with no score.
            self._replace(genomes, outcomes, row)
            self.cost = math.nan
        return False

    def report(self, decode: Decode, solved_at: int | None) -> tuple[Best, Front | None]:
        best, _ = super().report(decode, solved_at)
        return best if self.genome is None else replace(best, standard_error=self.standard_error), None

    def evidence(self) -> tuple[Genomes, Reals] | None:
        """Return the incumbent's genome, and a row for each of its draws."""
        if self.genome is None or self.draws is None:
            return None
        return self.genome[None], as_outcomes(self.draws, self.task._signs).table

    def reevaluation_size(self, *, is_last: bool, more: int = 0) -> int:
        size = int(min(max(_SHARE * (self.searched + more), _SMALLEST), _LARGEST))
        if is_last:
            return size * (2 if size > _SMALLEST else 1) if self.candidates or more else 0
        if self.is_hopeful:
            size = max(size, _SMALLEST_FOR_A_GOAL)
        gap = (_HOPEFUL_GAP if self.is_hopeful else _USUAL_GAP) * size
        is_due = self.draws is None or self.searched - self.searched_by_last >= gap
        return size if self.candidates and is_due else 0

    def begin_reevaluation(self, size: int) -> None:
        self.round = "choosing"
        self.size = size
        scored = [] if self.draws is None or self.genome is None else [self.genome]
        standing = scored + [start for start in self._starts if not any((start == each).all() for each in scored)]
        self.candidates = standing + self.candidates[-max(int(_CHOOSING * size) // 2 - len(standing), 1) :]

    def reevaluation(self) -> tuple[Genomes, Indices] | None:
        choosing = int(_CHOOSING * self.size)
        if self.round == "choosing":
            repeats = choosing // len(self.candidates)
            return np.repeat(self.candidates, repeats, axis=0), np.tile(np.arange(repeats), len(self.candidates))
        if self.round == "scoring" and self.genome is not None:
            return np.repeat([self.genome], self.size - choosing, axis=0), np.arange(self.size - choosing)
        return None

    def finish_reevaluation(self, values: Values) -> bool:
        if self.round == "choosing":
            self._choose(values)
            return False
        is_more = self.draws is not None and self.draws.ndim == values.ndim
        self._score(np.concatenate((self.draws, values)) if is_more else values)  # type: ignore[arg-type]
        if self.former and self.lowest == math.inf:
            self.genome, draws = self.former
            self._score(draws)
        self.former = self.round = None
        has_gained = self.lowest < self.record
        self.record = min(self.record, self.lowest)
        return has_gained

    def _choose(self, values: Values) -> None:
        means = _average(values.reshape(len(self.candidates), -1, *values.shape[1:]).swapaxes(0, 1), _CAUTION)
        winner = self.candidates[as_outcomes(means, self.task._signs).best()[0]]
        if self.genome is None or self.draws is None or not np.array_equal(winner, self.genome):
            self.former = (self.genome, self.draws) if self.lowest < math.inf else None  # type: ignore[assignment]
            self.genome = winner
            self.draws = None
            self.cost = self.standard_error = math.nan
        self.round = "scoring"
        self.candidates = []
        self.searched_by_last = self.searched

    def _score(self, draws: Values) -> None:
        self.draws = draws
        mean = as_outcomes(_average(draws[:, None]), self.task._signs)
        costs = as_outcomes(draws, self.task._signs).costs
        costs = costs[costs < np.inf]
        self.cost = mean.costs.item()
        self.violation = mean.violations.item() if self.task.is_constrained else 0.0
        self.standard_error = float(costs.std(ddof=1) / math.sqrt(len(costs))) if len(costs) > 1 else math.nan
        self.lowest = self.cost if self.violation == 0 else math.inf


def _find_safest(outcomes: Outcomes) -> int:
    """Return the row in the better half that is furthest inside its constraints."""
    better = outcomes.order()[: (len(outcomes.violations) + 1) // 2]
    return int(better[outcomes.constraints[better].max(axis=1, initial=-np.inf).argmin()])


def _average(draws: Values, caution: float = 0) -> Values:
    """Average over the first axis, and add so many standard errors to each constraint.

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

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
_MOST_STARTS = 2
_USUAL_GAP, _HOPEFUL_GAP = 8, 2  # Between re-evaluations, in their own sizes.
_RISK = 0.05  # The chance that any of a run's tests wrongly passes a target, and likewise each constraint.
_RAREST = 0.1  # A target needs enough draws that an outcome with this chance would have been among them.


@dataclass(init=False, eq=False)
class NoisyIncumbent(Incumbent):
    """Re-evaluates in two rounds: the first chooses among the candidates, and the second scores the winner.

    Each scoring is a one-sided t-test of the target and of the constraints. The kth has the significance level
    `_RISK / (k (k + 1))`, and these sum to `_RISK` however long the run is.
    """

    candidates: list[Genomes] = field(default_factory=list)
    draws: Values | None = None
    """The incumbent's values in scoring rounds."""
    standard_error: float = math.nan
    upper_bound: float = math.inf
    """The mean cost of a feasible incumbent is shown to be no higher than this."""
    tests: int = 0
    deviations: Reals | None = None
    """The standard deviation of each value among one solution's draws, pooled over the last choosing round."""
    freedom: int = 0
    """The degrees of freedom of those deviations."""
    lowest_ever: float = math.inf
    """The lowest mean cost that a feasible incumbent has had."""
    former: tuple[Genomes, Values] | None = None
    """The genome and the draws of a feasible incumbent, which stays if the one being scored proves infeasible."""
    round: str | None = None
    """It is "choosing" or "scoring" during a re-evaluation, and "confirming" for more draws of the same winner."""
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
            self._keep_row(genomes, outcomes, row)
            self.cost = math.nan
        return False

    def consider_unscored(self, genome: Genomes) -> None:
        super().consider_unscored(genome)
        self.candidates.append(genome)

    def has_reached(self, cost: float) -> bool:
        return self.upper_bound <= cost

    def report(self, decode: Decode, solved_at: int | None) -> tuple[Best, Front | None]:
        if self.former:  # The run has stopped before the winner was scored.
            scored = self.copy()
            scored._return_to_former()
            return scored.report(decode, solved_at)
        best, _ = super().report(decode, solved_at)
        if self.draws is None and self.task.is_constrained:
            best = replace(best, violation=math.inf)  # Nothing shows yet that it is feasible.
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
        if not self.candidates:
            return self._count_draws_to_confirm()
        if self.is_hopeful:
            size = max(size, _SMALLEST_FOR_A_GOAL)
        gap = (_HOPEFUL_GAP if self.is_hopeful else _USUAL_GAP) * size
        is_due = self.draws is None or self.searched - self.searched_by_last >= gap
        return size if is_due else 0

    def begin_reevaluation(self, size: int) -> None:
        self.size = size
        self.round = "choosing" if self.candidates else "confirming"
        if not self.candidates:
            return
        scored = [] if self.draws is None or self.genome is None else [self.genome]
        standing = scored + [start for start in self._starts if not any((start == each).all() for each in scored)]
        self.candidates = standing + self.candidates[-max(int(_CHOOSING * size) // 2 - len(standing), 1) :]

    def reevaluation(self) -> tuple[Genomes, Indices] | None:
        choosing = int(_CHOOSING * self.size)
        if self.round == "choosing":
            repeats = choosing // len(self.candidates)
            return np.repeat(self.candidates, repeats, axis=0), np.tile(np.arange(repeats), len(self.candidates))
        if self.round and self.genome is not None:
            draws = self.size - choosing if self.round == "scoring" else self.size
            return np.repeat([self.genome], draws, axis=0), np.arange(draws)
        return None

    def finish_reevaluation(self, values: Values) -> bool:
        if self.round == "choosing":
            self._choose(values)
            return False
        self.tests += 1
        is_more = self.draws is not None and self.draws.ndim == values.ndim
        self._score(np.concatenate((self.draws, values)) if is_more else values)  # type: ignore[arg-type]
        if self.former and self.lowest == math.inf:
            self._return_to_former()
        self.former = self.round = None
        has_gained = self.lowest < self.lowest_ever
        self.lowest_ever = min(self.lowest_ever, self.lowest)
        return has_gained

    def _return_to_former(self) -> None:
        assert self.former
        (self.genome, draws), self.former = self.former, None
        self._score(draws, has_passed=True)

    def _choose(self, values: Values) -> None:
        """Choose the lowest mean cost, of the candidates that are far enough inside to pass their scoring."""
        means, counts, squares = _summarise(values.reshape(len(self.candidates), -1, values[0].size).swapaxes(0, 1))
        self.freedom = len(values) - len(self.candidates)
        self.deviations = np.sqrt(squares.sum(axis=0) / max(self.freedom, 1))
        scoring = self.size - int(_CHOOSING * self.size)
        margin = _critical_value(self.tests + 1, self.freedom + scoring - 1) / math.sqrt(scoring) + counts**-0.5
        means[:, 1:] += (margin * self.deviations)[:, 1:]
        outcomes = as_outcomes(means, self.task._signs)
        if self.draws is not None and self.cost > outcomes.costs[0]:  # It loses a tie if it has done worse before.
            outcomes.costs[0] = np.nextafter(outcomes.costs[0], np.inf)
        winner = self.candidates[outcomes.best()[0]]
        if self.genome is None or self.draws is None or not np.array_equal(winner, self.genome):
            self.former = (self.genome, self.draws) if self.lowest < math.inf else None  # type: ignore[assignment]
            self.genome = winner
            self.draws = None
            self.cost = self.standard_error = math.nan
            self.upper_bound = math.inf
        self.round = "scoring"
        self.candidates = []
        self.searched_by_last = self.searched

    def _score(self, draws: Values, *, has_passed: bool = False) -> None:
        """Take the draws' mean as the cost, and their upper confidence bounds as the constraints' values."""
        self.draws = draws
        means, counts, squares = _summarise(draws.reshape(len(draws), 1, -1))
        deviations = np.sqrt(squares / np.maximum(counts - 1, 1))
        if self.task.is_constrained and not has_passed:
            # A few draws of a constraint that is passed or failed may all be alike by chance.
            is_pooled = self.deviations is not None and len(self.deviations) == deviations.size
            errors = np.maximum(deviations, self.deviations if is_pooled else 0) / np.sqrt(counts)  # type: ignore[arg-type]
            means[:, 1:] += _critical_value(self.tests, self.freedom + len(draws) - 1) * errors[:, 1:]
        outcome, count = as_outcomes(means, self.task._signs), counts.item(0)
        self.cost = outcome.costs.item()
        self.violation = outcome.violations.item() if self.task.is_constrained else 0.0
        self.lowest = self.cost if self.violation == 0 else math.inf
        self.standard_error = deviations.item(0) / math.sqrt(count) if count > 1 else math.nan
        self.upper_bound = math.inf
        if self.tests and count >= _fewest_draws(self.tests):
            self.upper_bound = self.lowest + _critical_value(self.tests, count - 1) * self.standard_error

    def _count_draws_to_confirm(self) -> int:
        """Return how many more draws would show that a mean which meets the aim is no luck, or 0 if too many would."""
        if self.draws is None or not self.lowest <= self._aim < self.upper_bound:
            return 0
        drawn, needed = len(self.draws), _fewest_draws(self.tests + 1)
        if self.standard_error:
            margin = _critical_value(self.tests + 1, max(drawn, needed) - 1) * self.standard_error
            needed = max(needed, drawn * min(margin / ((self._aim - self.lowest) or math.ulp(0)), _LARGEST) ** 2)
        return max(math.ceil(needed) - drawn, _SMALLEST) if max(needed, drawn) <= _LARGEST else 0


def _significance(test: int) -> float:
    return _RISK / (test * (test + 1))


def _fewest_draws(test: int) -> float:
    return math.log(_significance(test)) / math.log(1 - _RAREST)


def _critical_value(test: int, freedom: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, _significance(test)))


def _find_safest(outcomes: Outcomes) -> int:
    """Return the row in the better half that is furthest inside its constraints."""
    better = outcomes.order()[: (len(outcomes.violations) + 1) // 2]
    return int(better[outcomes.constraints[better].max(axis=1, initial=-np.inf).argmin()])


def _summarise(draws: Values) -> tuple[Reals, Indices, Reals]:
    """Return the mean, the count and the sum of squared deviations over the first axis.

    Draws that failed are left out, unless most did. An infinite one makes the mean infinite.
    """
    is_known = ~np.isnan(draws)
    counts = np.maximum(is_known.sum(axis=0), 1)
    with np.errstate(invalid="ignore", over="ignore"):
        # Without the clip, rounding would give equal draws another mean, and a deviation.
        means = (np.where(is_known, draws, 0).sum(axis=0) / counts).clip(np.fmin.reduce(draws), np.fmax.reduce(draws))
        squares = np.where(is_known & np.isfinite(means), (draws - means) ** 2, 0).sum(axis=0)
    return np.where(2 * is_known.sum(axis=0) >= len(draws), means, np.nan), counts, squares

"""One task's share of a run: which of the proposed genomes it evaluates, and what it has found."""

import math
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.parts.contracts import Genomes
from evoframe.parts.guards import GuardedEncoding
from evoframe.parts.population import Indices
from evoframe.search.evaluation.cache import Seen
from evoframe.search.fronts import Front
from evoframe.search.incumbents.archive import Archive
from evoframe.search.incumbents.lowest import Feasible, Leader, Validated
from evoframe.search.incumbents.noisy import Retried
from evoframe.search.result import Best
from evoframe.search.starts import Start
from evoframe.tasks.base import BaseTask, Solutions
from evoframe.tasks.outcomes import Outcomes, Values

_MOST_REPEATS = 5000  # After so many solutions in a row that were all seen before, a search has run out of new ones.


class Lane:
    def __init__(
        self, task: BaseTask, index: int, encoding: GuardedEncoding, start: Start | None, target: float
    ) -> None:
        self.task = task
        self.start = start
        self._index = index
        self._encoding = encoding
        self._goal = -math.inf if task.goal is None else task.sign * task.goal
        self.leader = _leader(task, max(self._goal, target), start.genomes if start else np.empty(0))
        self._is_validated = task.rule == "validated"
        self.seen = Seen() if task.is_discrete and not task.noisy else None
        self.evaluations = 0
        self.failures = 0
        self.repeats = 0
        self.solved_at: int | None = None
        self.columns: int | None = None

    @property
    def is_exhausted(self) -> bool:
        return self.seen is not None and (self.seen.count >= self.task.count or self.repeats >= _MOST_REPEATS)

    def request(self, proposed: Genomes) -> Genomes:
        """The genomes to evaluate for these: first any known start, and nothing whose values are not needed."""
        self._proposed = len(proposed)
        self._places: Indices | None = None
        self._decoded: Solutions | None = None
        if self.solved_at is not None:
            return proposed[:0]
        if self.start and not self.evaluations:
            proposed, self._places = self.start.leading(proposed)
        if self.seen is not None and len(proposed):
            solutions = self.decode(proposed)
            new, entries, self._hashes = self.seen.look_up(self.task.codes(solutions))
            self._decoded = solutions.take(new, 0) if type(solutions) is np.ndarray else None
            self._places = entries if self._places is None else entries[self._places]
            return proposed.take(new, 0)
        return proposed

    def solutions(self, genomes: Genomes) -> Solutions:
        """Of the round's genomes. Those that were decoded to look them up are handed out once."""
        decoded, self._decoded = self._decoded, None
        return self.decode(genomes) if decoded is None or len(decoded) != len(genomes) else decoded

    def decode(self, genomes: Genomes) -> Solutions:
        solutions = self._encoding.decode(genomes, self._index)
        return self.start.made_exact(genomes, solutions) if self.start else solutions

    def outcomes(self, solutions: Solutions, values: Values) -> Outcomes:
        return self.task.outcomes(values, self.task.validate(solutions) if self._is_validated else None)

    def settle(
        self, genomes: Genomes, solutions: Solutions, values: Values, failed: list[int]
    ) -> tuple[Outcomes, bool]:
        """From the values of what was requested, the outcomes of what was proposed, and whether there is a gain."""
        if self.solved_at is not None:
            return self.task.outcomes(np.full(self._proposed, np.nan))._replace(are_finite=True), False
        outcomes, is_gain = None, False
        if len(genomes):
            if values.ndim > 1:
                self._check_columns(values)
            outcomes = self.outcomes(solutions, values)
            is_gain = self.leader.consider(genomes, outcomes)
            self._count(len(genomes))
        if self._places is None:
            assert outcomes
            return outcomes, is_gain
        if self.seen is None:
            return self.task.outcomes(values[self._places]), is_gain
        proposed_values = self.seen.settle(self._hashes, values, failed, self._places)
        self.repeats = 0 if len(genomes) else self.repeats + self._proposed
        are_finite = outcomes is None or outcomes.are_finite
        return self.task.outcomes(proposed_values)._replace(are_finite=are_finite), is_gain

    def settle_retrial(self, values: Values) -> bool:
        assert isinstance(self.leader, Retried)
        is_gain = self.leader.settle(values)
        self._count(len(values))
        return is_gain

    def best(self, leader: Leader) -> Best:
        if leader.genome is None:
            return Best(self.task, math.inf, None, None, violation=math.inf if self.task.is_constrained else 0)
        genome, costs = leader.compromise() if isinstance(leader, Archive) else (leader.genome, None)
        return Best(
            self.task,
            leader.cost if costs is None else costs.item(0),
            self.decode(genome[None])[0],
            genome.copy(),
            violation=leader.violation,
            standard_error=leader.standard_error if isinstance(leader, Retried) else None,
            solved_at=self.solved_at,
            costs=costs,
        )

    def front(self, leader: Leader) -> Front | None:
        if not isinstance(leader, Archive) or leader.genome is None:
            return None
        genomes, costs = leader.members()
        return Front(self.task, costs, self.decode(genomes))

    def saved(self) -> dict[str, Any]:
        """All but what it has seen."""
        counts = self.evaluations, self.failures, self.repeats, self.solved_at, self.columns
        return {"leader": self.leader.saved(), "counts": counts, "attempts": self.seen.attempts if self.seen else {}}

    def restore(self, saved: dict[str, Any]) -> None:
        self.leader.restore(saved["leader"])
        self.evaluations, self.failures, self.repeats, self.solved_at, self.columns = saved["counts"]
        if self.seen:
            self.seen.attempts = saved["attempts"]

    def _count(self, evaluations: int) -> None:
        self.evaluations += evaluations
        if self.leader.lowest <= self._goal:
            self.solved_at = self.evaluations

    def _check_columns(self, values: Values) -> None:
        if self.columns not in (None, values.shape[1]):
            raise EvoframeError(f"Task {self.task.name!r} must give the same number of constraints every time.")
        self.columns = values.shape[1]


def _leader(task: BaseTask, aim: float, starts: Genomes) -> Leader:
    match task.rule:
        case "front":
            return Archive(task.objectives, task.front_size or (120 if task.objectives == 3 else 100))
        case "retried":
            return Retried(task, aim, starts)
        case "validated":
            return Validated()
    return Feasible() if task.is_constrained else Leader()

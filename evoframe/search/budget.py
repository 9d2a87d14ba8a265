"""When a run stops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError, check_number
from evoframe.tasks.base import BaseTask

DEFAULT_EVALUATIONS = 30_000
LIMITS = ("evaluations", "generations", "seconds", "target", "patience")


@dataclass
class Spent:
    generations: int = -1
    """Finished after the first population, which is generation 0."""
    evaluations: float = 0
    """Of all tasks together."""
    rounds: int = 0
    """Batches evaluated: the generations, and the rounds in which noisy leaders were evaluated again."""
    last_gain: float = 0
    """The evaluations when a task's best last improved."""
    seconds: float = 0.0
    seconds_before_last: float = 0.0
    """When the last generation began."""

    def clock(self, seconds: float) -> None:
        self.seconds_before_last = self.seconds
        self.seconds = seconds


class Budget:
    """The first limit to be reached stops the run. `evaluations` is per task, and the tasks share the total."""

    def __init__(
        self,
        tasks: Sequence[BaseTask],
        evaluations: float | None,
        generations: int | None,
        seconds: float | None,
        target: float | Sequence[float] | None,
        patience: float | None = None,
    ) -> None:
        if evaluations is generations is seconds is target is None:
            evaluations = DEFAULT_EVALUATIONS
        for name, limit in ("evaluations", evaluations), ("generations", generations), ("seconds", seconds):
            check_number(name, limit, 0, whole=name == "generations", optional=True)
        check_number("patience", patience, 1, optional=True)
        if target is not None and any(task.objectives > 1 for task in tasks):
            raise EvoframeError("A task with several objectives has no one value for a target. Give another budget.")
        values = [] if target is None else np.ravel(target).tolist() * (1 if np.ndim(target) else len(tasks))
        if target is not None and len(values) != len(tasks):
            raise EvoframeError(f"target must be one cost, or one for each of the {len(tasks)} tasks, not {target!r}.")
        for value in values:
            check_number("target", value)
        self.limits: dict[str, Any] = dict(
            zip(LIMITS, (evaluations, generations, seconds, values or None, patience), strict=True)
        )
        """As they were given."""
        self.evaluations = None if evaluations is None else evaluations * len(tasks)
        self.generations = generations
        self.seconds = seconds
        self._patience = None if patience is None else patience * len(tasks)
        self._tasks = len(tasks)
        self.targets = [task.sign * value for task, value in zip(tasks, values, strict=False)]
        self._has_only_targets = evaluations is generations is seconds is None

    def reached(self, spent: Spent, next_charge: float, best: Sequence[float]) -> str | None:
        """The limit that forbids another generation, if any."""
        if self.targets and self._meets_targets(best):
            return "target"
        if not self.affords(spent, next_charge):
            return "evaluations"
        if self.generations is not None and spent.generations >= self.generations:
            return "generations"
        if self.seconds is not None and spent.seconds >= self.seconds and spent.generations >= 0:
            return "seconds"
        if self._patience is not None and spent.evaluations - spent.last_gain >= self._patience:
            return "patience"
        if self._has_only_targets and math.inf in best and spent.evaluations >= DEFAULT_EVALUATIONS * len(best):
            return "evaluations"  # An objective that is never finite would otherwise run for ever.
        return None

    def affords(self, spent: Spent, charge: float) -> bool:
        return self.evaluations is None or spent.evaluations + charge <= self.evaluations

    def progress(self, spent: Spent) -> float:
        """As `fraction`, without the clock. With no other limit, it counts towards the default budget."""
        evaluations = self.evaluations or (None if self.generations else DEFAULT_EVALUATIONS * self._tasks)
        pairs = (spent.evaluations, evaluations), (spent.generations, self.generations)
        return max(min(max(used / limit, 0), 1) for used, limit in pairs if limit)

    def excess(self, spent: Spent, history: Sequence[dict[str, Any]]) -> str | None:
        """In words, how a stored run has gone past the point where this budget would have stopped it."""
        if self.evaluations is not None and spent.evaluations > self.evaluations:
            return f"it has spent {math.ceil(history[-1]['evaluations']):,} evaluations a task"
        if self.generations is not None and spent.generations > self.generations:
            return f"it has run {spent.generations:,} generations"
        if self.seconds is not None and len(history) > 1 and spent.seconds_before_last >= self.seconds > 0:
            return f"it has run for {spent.seconds:.3g} seconds"
        if self.targets and len(history) > 1 and self._meets_targets(history[-2]["best"]):
            return "it went on after reaching this target"
        return None

    def _meets_targets(self, best: Sequence[float]) -> bool:
        return all(cost <= target for cost, target in zip(best, self.targets, strict=True))

    def horizon(self, generation_size: int) -> int | None:
        affordable = None if self.evaluations is None else int(self.evaluations // generation_size) - 1
        return min((limit for limit in (affordable, self.generations) if limit is not None), default=None)

    def fraction(self, spent: Spent) -> float | None:
        """How much of the nearest limit is used, or None if there is only a target."""
        pairs = (
            (spent.evaluations, self.evaluations),
            (spent.generations, self.generations),
            (spent.seconds, self.seconds),
        )
        return max((min(max(used / limit, 0), 1) for used, limit in pairs if limit), default=None)

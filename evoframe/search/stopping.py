"""The stopping rules say when a run ends. `StoppingRules.reason` lists them all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError, check_number
from evoframe.parts.contracts import Budget
from evoframe.search.incumbents.lowest import Incumbent
from evoframe.search.task_run import TaskRun
from evoframe.tasks.base import BaseTask

DEFAULT_EVALUATIONS = 30_000


@dataclass
class Spent:
    """Holds what a run has used of its budget."""

    generations: int = -1
    """The generations that have followed the first population, which is generation 0."""
    evaluations: float = 0
    """The evaluations of all tasks together."""
    checks: int = 0
    """The evaluations among those that repeated a solution, to see whether its task is noisy."""
    rounds: int = 0
    """The batches so far: the generations, and the rounds in which noisy incumbents were evaluated again."""
    last_gain: float = 0
    """The evaluations when a task's best last improved."""
    seconds: float = 0.0
    seconds_before_last: float = 0.0
    """The seconds when the last round began."""


def check_budget(given: Budget, tasks: Sequence[BaseTask]) -> Budget:
    """Check the limits, give each task its target, and fill in the default if there is no limit."""
    evaluations, generations, seconds, target = given.evaluations, given.generations, given.seconds, given.target
    if target is None and evaluations is generations is seconds is None:
        evaluations = DEFAULT_EVALUATIONS
    for name, limit in ("evaluations", evaluations), ("generations", generations), ("seconds", seconds):
        check_number(name, limit, 0, whole=name == "generations", optional=True)
    check_number("patience", given.patience, 1, optional=True)
    if target is None:
        return given._replace(evaluations=evaluations)
    if any(task.objectives > 1 for task in tasks):
        raise EvoframeError("A task with several objectives has no one value for a target. Give another budget.")
    values = np.ravel(target).tolist() * (1 if np.ndim(target) else len(tasks))
    if len(values) != len(tasks):
        raise EvoframeError(f"target must be one cost, or one for each of the {len(tasks)} tasks, not {target!r}.")
    for value in values:
        check_number("target", value)
    return given._replace(target=values)


class StoppingRules:
    """Compares what a run has spent and found with its budget. The first limit to be reached stops the run."""

    def __init__(self, budget: Budget, tasks: Sequence[BaseTask]) -> None:
        self._budget = budget
        self._tasks = tasks
        self._evaluations = math.inf if budget.evaluations is None else budget.evaluations * len(tasks)
        self._has_only_a_target = budget.evaluations is budget.generations is budget.seconds is None
        self._can_finish = all(task.goal is not None or task._discrete_space for task in tasks)
        self.targets = [task.sign * value for task, value in zip(tasks, budget.target or (), strict=False)]
        """Each task's target as a cost, if there is a target."""

    def reason(self, spent: Spent, next_charge: float, runs: Sequence[TaskRun]) -> str | None:
        """Name the rule that forbids another generation, if one does."""
        budget = self._budget
        if self._can_finish:
            unsolved = [run for run in runs if run.solved_at is None]
            if all(run.is_exhausted or run.is_stalled for run in unsolved):
                return "stalled" if any(run.is_stalled for run in unsolved) else "exhausted" if unsolved else "solved"
        if self.targets and self.are_targets_met([run.incumbent for run in runs]):
            return "target"
        if spent.evaluations + next_charge > self._evaluations:
            return "evaluations"
        if budget.generations is not None and spent.generations >= budget.generations:
            return "generations"
        if budget.seconds is not None and spent.seconds >= budget.seconds and spent.generations >= 0:
            return "seconds"
        if budget.patience is not None and spent.evaluations - spent.last_gain >= budget.patience * len(runs):
            return "patience"
        if self._has_only_a_target and spent.evaluations >= DEFAULT_EVALUATIONS * len(runs):
            # With only a target, an objective that is never finite would run for ever.
            return "evaluations" if any(run.incumbent.lowest == math.inf for run in runs) else None
        return None

    def are_targets_met(self, incumbents: Sequence[Incumbent]) -> bool:
        return all(incumbent.has_reached(cost) for incumbent, cost in zip(incumbents, self.targets, strict=True))

    def left(self, spent: Spent) -> float:
        """Return the evaluations that all the tasks together may still make."""
        return self._evaluations - spent.evaluations

    def fraction(self, spent: Spent) -> float | None:
        """Return how much of the nearest limit is used, or None if there is only a target."""
        evaluations, generations, seconds, *_ = self._budget
        used = spent.evaluations, spent.generations, spent.seconds
        return _largest_share(used, (evaluations and self._evaluations, generations, seconds))

    def progress(self, spent: Spent) -> float:
        """Return the `fraction` without the clock. With no other limit, it counts towards the default budget."""
        evaluations, generations, *_ = self._budget
        evaluations = (evaluations or (0 if generations else DEFAULT_EVALUATIONS)) * len(self._tasks)
        return _largest_share((spent.evaluations - spent.checks, spent.generations), (evaluations, generations)) or 0.0

    def describe_excess(self, spent: Spent, finished: int, history: Sequence[dict[str, Any]]) -> str | None:
        """Say how a stored run, with so much of its batch finished, has gone past where this budget would stop it."""
        generations, seconds, patience = self._budget.generations, self._budget.seconds, self._budget.patience
        tasks = len(self._tasks)
        if spent.evaluations + finished > self._evaluations:
            return f"it has spent {math.ceil((spent.evaluations + finished) / tasks):,} evaluations a task"
        if patience and len(history) > 1 and history[-2]["evaluations"] - spent.last_gain / tasks > patience:
            return f"it has gone {(spent.evaluations - spent.last_gain) / tasks:,.0f} evaluations a task without a gain"
        if generations is not None and spent.generations > generations:
            return f"it has run {spent.generations:,} generations"
        if seconds is not None and len(history) > 1 and spent.seconds_before_last >= seconds > 0:
            return f"it has run for {spent.seconds:.3g} seconds"
        is_exact = spent.rounds == len(history)  # A noisy task's mean may pass a target without being shown to.
        if self.targets and is_exact and len(history) > 1 and np.less_equal(history[-2]["best"], self.targets).all():
            return "it went on after reaching this target"
        return None


def _largest_share(used: Sequence[float], limits: Sequence[float | None]) -> float | None:
    return max((min(max(each / limit, 0), 1) for each, limit in zip(used, limits, strict=True) if limit), default=None)

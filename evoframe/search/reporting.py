"""Makes a run's `Result`, at its end or at any moment before."""

import copy
import math
from typing import Any

from deap.tools import Logbook

from evoframe.errors import EvoframeError
from evoframe.parts.contracts import Budget, get_tags
from evoframe.search.batch import FAILED, PENDING
from evoframe.search.listeners import describe_standing
from evoframe.search.result import Result, Transfers
from evoframe.search.state import RunState
from evoframe.tasks.base import BaseTask


def make_result(run: RunState, history: list[Any], stopped: str | None, *, with_batch: bool) -> Result | None:
    """Return the result so far, or None if there is none. `with_batch` counts the finished part of `run.batch` too."""
    parts = run.batch.tasks if with_batch else []
    incumbents = run.current_incumbents() if with_batch else [each.incumbent for each in run.task_runs]
    if not history and all(incumbent.genome is None for incumbent in incumbents):
        return None
    logbook = Logbook()
    logbook.extend(history)
    finished = sum(len(part.genomes) - len(part.rows(PENDING)) for part in parts)
    if history and finished:
        logbook[-1] = logbook[-1] | describe_standing(run, incumbents, run.spent.evaluations + finished)
    failures = [each.failures for each in run.task_runs]
    for index, part in enumerate(parts):
        failures[index] += len(part.rows(FAILED))

    pick, reports = get_tags(run.algorithm.part).pick, []
    for index, (task_run, incumbent) in enumerate(zip(run.task_runs, incumbents, strict=True)):
        if pick and (picked := pick(index)):
            incumbent = copy.copy(incumbent)
            incumbent.genome, incumbent.cost = picked
        reports.append(incumbent.report(task_run.decode, task_run.solved_at))
    return Result(
        algorithm=run.name,
        best=[best for best, _ in reports],
        history=logbook,
        seed=run.seed,
        seconds=run.spent.seconds,
        stopped=stopped,
        parts={role: guard.part for role, guard in run.context._roles.items()},
        transfers=Transfers(*run.records.transfers.copy()),
        failures=failures,
        fronts=[front for _, front in reports],
    )


def find_task_without_a_cost(run: RunState, result: Result) -> BaseTask | None:
    """Return a task that has had no finite cost, if the run has ended by itself."""
    if result.stopped not in (*Budget._fields, "exhausted", "stalled"):
        return None
    pairs = zip(run.task_runs, result.best, strict=True)
    return next(
        (each.task for each, best in pairs if each.incumbent.has_found_nothing and not best.cost < math.inf), None
    )


def check_costs(run: RunState, result: Result, last_failure: Exception | None) -> None:
    """Raise an error if the budget is spent and a task has had no finite cost."""
    if task := find_task_without_a_cost(run, result):
        error = EvoframeError(
            f"All costs of task {task.name!r} were NaN or infinite, or failed, and the budget is spent. "
            + (f"The last failure: {last_failure}" if last_failure else "Check the objective, its bounds and its data.")
        )
        error.result = result
        raise error from last_failure

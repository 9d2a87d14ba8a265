"""One early evaluation is repeated, to see whether a task that does not say so is noisy."""

import warnings

import numpy as np

from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.parts.contracts import get_tags
from evoframe.search.batch import DONE, FAILED, PENDING, Batch, TaskBatch
from evoframe.search.evaluation.inline import Evaluator
from evoframe.search.evaluation.tolerance import are_close
from evoframe.search.state import RunState
from evoframe.tasks.base import BaseTask
from evoframe.tasks.outcomes import Outcomes, as_outcomes


def repeat_best(run: RunState, evaluator: Evaluator) -> dict[int, bool]:
    """Evaluate each unchecked task's best of this full batch again, and return by task whether it gave other values.

    A task waits for a later batch if this one has no finite cost for it.
    """
    repeated: dict[int, bool] = {}
    for index in run.unchecked:
        task, part = run.tasks[index], run.batch.tasks[index]
        if part.is_noisy is not None:  # A later task's repeat failed, and the step is being made again.
            repeated[index] = part.is_noisy
            continue
        if part.values is None or len(repeated) + 1 > run.rules.left(run.spent) - run.batch.charge:
            continue
        outcomes = as_outcomes(part.values, task._signs)
        has_cost = np.isfinite(outcomes.costs) & np.isfinite(outcomes.violations)
        if not has_cost.any():
            continue
        row, _ = Outcomes.of(outcomes.costs, np.where(has_cost, outcomes.violations, np.inf)).best()
        try:
            again = evaluator.measure(index, part.solutions[row : row + 1])
        except EvoframeError:
            if not task.batch:
                raise
            again = np.empty((0, 0))  # The objective may take no batch of one. That says nothing about noise.
        is_comparable = again.shape[1] == outcomes.table.shape[1] and not np.isnan(again).all()
        repeated[index] = part.is_noisy = is_comparable and not are_close(again, outcomes.table)[row].all()
        if repeated[index]:
            _announce(task)
    return repeated


def conclude(run: RunState, repeated: dict[int, bool]) -> bool:
    """Charge the repeats, and treat the noisy tasks as such. Say whether the algorithm must start again to do so."""
    run.spent.evaluations += len(repeated)
    run.spent.checks += len(repeated)
    run.unchecked = [index for index in run.unchecked if index not in repeated]
    return treat_as_noisy(run, [index for index, is_noisy in repeated.items() if is_noisy])


def treat_as_noisy(run: RunState, indices: list[int]) -> bool:
    """Give these tasks a noisy incumbent, and say whether the algorithm can allow for noise if it starts again."""
    for index in indices:
        run.task_runs[index].treat_as_noisy()
        run.has_noise = True
    return bool(indices) and "noise" in get_tags(run.algorithm.part).supports and not run.context.trainer


def choose_affordable(run: RunState) -> tuple[Batch, list[list[int]]]:
    """Return a batch of those pending solutions of a cut generation that the budget pays for, and their rows in it."""
    batch = run.batch
    pending = [part.rows(PENDING).tolist() for part in batch.tasks]
    for _ in range(batch.cut):
        max(pending, key=len).pop()
    genomes = [part.genomes[rows] for part, rows in zip(batch.tasks, pending, strict=True)]
    chosen = [TaskBatch(each, task_run.decode(each)) for each, task_run in zip(genomes, run.task_runs, strict=True)]
    return Batch(chosen, batch.seed, batch.number), pending


def fill_all_but_cut(run: RunState, evaluator: Evaluator) -> str | None:
    """Evaluate as much of the last generation as the budget allows, so that a check does not cost a whole one.

    The batch stays unfinished, and a run with a larger budget takes it up. Return the reason to stop.
    """
    affordable, pending = choose_affordable(run)
    pause = evaluator.pause

    def keep_finished() -> None:
        for part, rows, found in zip(run.batch.tasks, pending, affordable.tasks, strict=True):
            is_new = np.isin(rows, part.rows(PENDING))
            for status in DONE, FAILED:
                for at in filter(is_new.item, found.rows(status).tolist()):
                    part.keep(rows[at], np.asarray(found.values)[at : at + 1] if status == DONE else None)
        if pause:
            pause()

    evaluator.pause = pause and keep_finished  # A checkpoint saves only the run's own batch.
    try:
        evaluator.fill(affordable)
    finally:
        evaluator.pause = pause
        keep_finished()
    return run.stop_reason()


def _announce(task: BaseTask) -> None:
    finding = f"Task {task.name!r} gave two results for one solution, so it is"
    if task.objectives > 1:
        raise EvoframeError(
            f"{finding} noisy, and a front of noisy objectives would hold only lucky draws. "
            "Average or seed the objective. To take each value as exact all the same, say noisy=False."
        )
    message = (
        f"{finding} treated as noisy, and its best is scored on fresh draws. "
        "Say noisy=True to have that from the start, or noisy=False to take each value as exact."
    )
    warnings.warn(message, EvoframeWarning, stacklevel=1)

"""`Evaluator` is the contract, and these two evaluators work in this process: by evaluating, or by being told."""

import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import Reals
from evoframe.errors import EvaluationError, EvoframeError, EvoframeWarning, check_choice
from evoframe.search.batch import FAILED, PENDING, Batch, TaskBatch, draw_keys
from evoframe.search.interruption import Interruption
from evoframe.tasks.base import BaseTask, TaskTags
from evoframe.tasks.outcomes import as_outcomes
from evoframe.tasks.spaces import Solutions
from evoframe.tasks.variables import are_equal

_FIRST_CHECK = 2**40  # It lies beyond any round's number, so that a check has noise of its own.


class Evaluator(ABC):
    def __init__(self, tasks: Sequence[BaseTask], on_error: str = "raise") -> None:
        check_choice("on_error", on_error, ("raise", "skip"))
        self.tasks = tasks
        self.skips = on_error == "skip"
        self.interruption = Interruption()
        self.last_failure: EvaluationError | None = None
        self.pause: Callable[[], None] | None = None
        """If set, it is called whenever a checkpoint could be saved."""
        self._checks = count(_FIRST_CHECK)

    @abstractmethod
    def fill(self, batch: Batch) -> None:
        """Evaluate the batch's pending solutions, and keep their results in it."""

    def close(self) -> None:  # noqa: B027
        """Let go of any workers. They come back if they are needed."""

    def measure(self, index: int, solutions: Solutions) -> Reals:
        """Evaluate one task outside any round, and return an `Outcomes.table` with NaN for each failure."""
        task, number = self.tasks[index], next(self._checks)
        parts = [TaskBatch(np.empty((0, 0)), []) for _ in self.tasks]
        keys = draw_keys(0, number, index, np.arange(len(solutions))) if task.noisy else None
        part = parts[index] = TaskBatch(np.empty((len(solutions), 0)), solutions, keys=keys)
        self.fill(Batch(parts, 0, number))
        assert part.values is not None
        table = as_outcomes(part.values, task._signs).table
        table[part.rows(FAILED)] = np.nan
        return table

    def repeat(self, index: int, solution: Solutions, times: int) -> Reals:
        """Evaluate a batch of one solution so many times, as `measure` does."""
        return self.measure(
            index, solution.repeat(times, 0) if isinstance(solution, np.ndarray) else [solution[0]] * times
        )

    def _fail(self, error: EvaluationError, solution: object) -> None:
        """Raise the error, or else let the solution rank last."""
        self.interruption.check()  # Ctrl-C also reaches the objective's subprocesses, and shows as their failure.
        error.solution = solution
        if not self.skips:
            raise error
        if self.last_failure is None:
            message = f"{error} Such solutions rank last, and result.failures counts them. This is said once a run."
            warnings.warn(message, EvoframeWarning, stacklevel=1)
        self.last_failure = error


class Inline(Evaluator):
    def __init__(self, tasks: Sequence[BaseTask], on_error: str = "raise") -> None:
        super().__init__(tasks, on_error)
        joint, *others = {TaskTags.of(task).joint_evaluation for task in tasks}
        self._jointly = joint(tasks) if joint and not others else None

    def fill(self, batch: Batch) -> None:
        if self._jointly and self._fill_jointly(self._jointly, batch.tasks):
            return
        for index, part in enumerate(batch.tasks):
            if part.status is None and (part.values is not None or not len(part.genomes)):
                continue
            task, started = self.tasks[index], time.monotonic()
            if not (task.batch and part.status is None and self._fill_at_once(task, part, batch.number == 0)):
                while len(pending := part.rows(PENDING)):
                    self._fill_singly(task, part, pending.tolist())
            part.seconds += time.monotonic() - started
            if self.pause:
                self.pause()

    def _fill_jointly(self, evaluate: Callable[..., Any], parts: list[TaskBatch]) -> bool:
        """Evaluate all tasks in one call, or return False to leave it to each. Only `_measure` takes keys."""
        if any([part.values is not None or part.keys is not None or not len(part.genomes) for part in parts]):  # noqa: C419
            return False
        try:
            batches = evaluate([part.solutions for part in parts])
        except Exception:
            if any(task._users_code for task in self.tasks):  # Its own call will fail too, and name the solution.
                return False
            raise
        for part, values in zip(parts, batches, strict=False):
            if len(values) != len(part.genomes) or len(batches) != len(parts):
                raise EvoframeError("joint_evaluation must give each task one value for each of its solutions.")
            part.values = values
        return True

    def _fill_at_once(self, task: BaseTask, part: TaskBatch, is_first: bool) -> bool:
        """Evaluate in one call. False means that it failed, and that the solutions must be tried one by one."""
        try:
            values = task._measure(part.solutions, part.keys, is_first=is_first)
        except EvaluationError as error:
            self.interruption.check()
            if self.skips:
                return False
            error.solution = part.solutions[0] if len(part.solutions) == 1 else part.solutions
            raise
        if self.interruption.signals:
            raise KeyboardInterrupt
        part.values = values
        return True

    def _fill_singly(self, task: BaseTask, part: TaskBatch, pending: list[int]) -> None:
        """Evaluate from the first pending row up to one that fails or is not pending."""
        row = pending[0]
        is_unbroken = pending[-1] - row == len(pending) - 1
        rows = slice(row, row + (len(pending) if is_unbroken else 1))
        try:
            for values in task._measure_each(part.solutions[rows], None if part.keys is None else part.keys[rows]):
                self.interruption.check()
                part.keep(row, values)
                row += 1
                if self.pause:
                    self.pause()
        except EvaluationError as error:
            self._fail(error, part.solutions[row])
            part.keep(row, None)


class Told(Evaluator):
    """Holds values that were computed elsewhere. If any are refused, none are kept."""

    def __init__(self, tasks: Sequence[BaseTask], told: Sequence[ArrayLike], asked: list[Solutions]) -> None:
        super().__init__(tasks)
        if not hasattr(told, "__len__") or len(told) != len(tasks):
            raise EvoframeError(f"tell takes a list with an array of costs for each of the {len(tasks)} tasks.")
        self._told = told
        self._asked = asked

    def fill(self, batch: Batch) -> None:
        for task, asked, part in zip(self.tasks, self._asked, batch.tasks, strict=False):
            if was_edited(asked, part.solutions):
                raise EvoframeError(
                    f"The solutions of task {task.name!r} were changed after ask(), so these costs may be those of "
                    "other solutions. Work on a copy. If the costs are right, call ask() again, and then tell them. "
                    "To round a variable, declare it as an integer."
                )
        told = zip(self.tasks, self._told, batch.tasks, strict=True)
        checked = [task._read_told(values, part.solutions) for task, values, part in told]
        for part, values in zip(batch.tasks, checked, strict=True):
            part.values, part.status = values, None
        batch.is_told = True


def was_edited(asked: Any, original: Any) -> bool:
    """Say whether solutions that were handed out now hold other values. Further keys in a dict do no harm."""
    if isinstance(original, np.ndarray):
        return not np.array_equal(asked, original, equal_nan=original.dtype.kind == "f")
    if isinstance(original, list) and len(asked) == len(original):
        return any(map(was_edited, asked, original))
    if isinstance(original, Mapping):
        return any(name in asked and not are_equal(asked[name], value) for name, value in original.items())
    return False

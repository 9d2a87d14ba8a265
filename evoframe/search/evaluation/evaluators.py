"""The ways to get values for a generation's solutions in this process: by evaluating them, or by being told."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvaluationError, EvoframeError, EvoframeWarning, check_choice
from evoframe.search.agreement import IfNoisy, agrees
from evoframe.search.batch import Ledger
from evoframe.search.interruption import Interruption
from evoframe.tasks.base import BaseTask, Solutions
from evoframe.tasks.outcomes import Costs

_PROBING = 2**40  # Beyond any generation's number, so that a probe has noise of its own.


class Evaluator(ABC):
    def __init__(self, tasks: Sequence[BaseTask], on_error: str = "raise") -> None:
        check_choice("on_error", on_error, ("raise", "skip"))
        self.tasks = tasks
        self.skips = on_error == "skip"
        self.interruption = Interruption()
        self.last_failure: EvaluationError | None = None
        self._probes = count(_PROBING)

    @abstractmethod
    def evaluate(self, solutions: list[Solutions], ledger: Ledger, pause: Callable[[], None]) -> None:
        """Put all that is missing in the ledger. `pause` is called whenever a checkpoint could be saved."""

    def close(self) -> None:  # noqa: B027
        """Let go of any workers. They come back if they are needed."""

    def confirms(
        self, task: int, solutions: Solutions, costs: Costs, if_noisy: IfNoisy = IfNoisy.JUDGE, tries_all: bool = False
    ) -> bool:
        """Whether the task gives these costs, the rows of an `Outcomes.table`, for these solutions."""

        def evaluate(rows: slice) -> Costs:
            batches: list[Solutions] = [solutions[rows] if index == task else [] for index in range(len(self.tasks))]
            ledger = Ledger(list(map(len, batches)), 0, next(self._probes))
            if self.tasks[task].noisy:
                ledger.draws[task] = np.arange(len(batches[task]))
            self.evaluate(batches, ledger, lambda: None)
            found = self.tasks[task].outcomes(ledger.values(task)).table
            found[ledger.failed(task)] = np.nan
            return found[:, 0] if found.ndim > costs.ndim else found  # A study's rows hold the first cost alone.

        return agrees(evaluate, costs, if_noisy, tries_all)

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
        joint, *others = {task.joint_evaluation for task in tasks}
        has_noise = any(task.noisy for task in tasks)  # Only `measure` takes the keys that make noise repeatable.
        self._jointly = joint(tasks) if joint and not others and not has_noise else None

    def evaluate(self, solutions: list[Solutions], ledger: Ledger, pause: Callable[[], None]) -> None:
        if all(ledger.sizes) and not ledger.singles and self._evaluate_jointly(solutions, ledger):
            return
        for index, task in enumerate(self.tasks):
            if task.batch and ledger.is_blank(index) and self._evaluate_batch(index, solutions[index], ledger):
                pause()
                continue
            while missing := ledger.missing(index):
                self._evaluate_each(index, missing, solutions[index], ledger, pause)

    def _evaluate_jointly(self, solutions: list[Solutions], ledger: Ledger) -> bool:
        """False leaves it to each task's own `measure`, which can tell what is to blame for a failure."""
        if self._jointly is None:
            return False
        try:
            batches = self._jointly(solutions)
        except Exception:
            return False
        if (sizes := list(map(len, batches))) != list(ledger.sizes):
            raise EvoframeError(f"joint_evaluation must give {ledger.sizes} values for the tasks, and gave {sizes}.")
        ledger.batches[:] = batches
        return True

    def _evaluate_batch(self, index: int, batch: Solutions, ledger: Ledger) -> bool:
        """False means that it failed, and that its solutions must be tried one by one to see which are to blame."""
        try:
            values = self.tasks[index].measure(batch, ledger.keys(index), is_first=ledger.number == 0)
        except EvaluationError as error:
            self.interruption.check()
            if self.skips:
                return False
            error.solution = batch[0] if len(batch) == 1 else batch
            raise
        self.interruption.check()
        ledger.batches[index] = values
        return True

    def _evaluate_each(
        self, index: int, missing: list[int], batch: Solutions, ledger: Ledger, pause: Callable[[], None]
    ) -> None:
        """From the first missing row, up to one that fails or is not missing."""
        row = missing[0]
        is_unbroken = missing[-1] - row == len(missing) - 1
        rows = slice(row, row + (len(missing) if is_unbroken else 1))
        try:
            for values in self.tasks[index].measure_each(batch[rows], ledger.keys(index, rows)):
                self.interruption.check()
                ledger.keep(index, row, values)
                row += 1
                pause()
        except EvaluationError as error:
            self._fail(error, batch[row])
            ledger.keep(index, row, None)


class Told(Evaluator):
    """Values that were computed elsewhere. If any are refused, none are kept."""

    def __init__(self, tasks: Sequence[BaseTask], told: Sequence[ArrayLike]) -> None:
        super().__init__(tasks)
        if not hasattr(told, "__len__") or len(told) != len(tasks):
            raise EvoframeError(f"tell takes a list with an array of costs for each of the {len(tasks)} tasks.")
        self._told = told

    def evaluate(self, solutions: list[Solutions], ledger: Ledger, pause: Callable[[], None]) -> None:
        ledger.batches = [
            task.told(returned, batch) for returned, batch, task in zip(self._told, solutions, self.tasks, strict=True)
        ]
        ledger.singles.clear()

"""A costly objective, spread over an executor."""

import pickle
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.tasks.base import BaseTask, Solutions


class Spreader:
    """Each solution is a call of its own, so costs depend neither on the workers nor on their order."""

    def __init__(self, executor: Executor, tasks: Sequence[BaseTask]) -> None:
        import cloudpickle  # It carries an objective that was defined in a notebook.

        if not hasattr(executor, "submit"):
            raise EvoframeError(f"executor must be a concurrent.futures executor, not {executor!r}.")
        self._executor = executor
        try:
            self._tasks = [
                task if isinstance(executor, ThreadPoolExecutor) else cloudpickle.dumps(task) for task in tasks
            ]
        except (TypeError, pickle.PicklingError) as error:
            raise EvoframeError(
                f"A task cannot be sent to another process: {error}. Use a ThreadPoolExecutor."
            ) from error

    def __call__(self, solutions: list[Solutions]) -> list[NDArray[np.float64]]:
        futures: list[list[Any]] = []
        try:
            for task, batch in zip(self._tasks, solutions, strict=True):
                futures.append([self._executor.submit(_cost, task, batch[row : row + 1]) for row in range(len(batch))])
            return [np.array([future.result() for future in batch], np.float64) for batch in futures]
        except BrokenExecutor as error:
            raise EvoframeError(f"A worker was lost while it evaluated a solution: {error}") from error
        finally:
            for batch in futures:
                for future in batch:
                    future.cancel()


def _cost(task: BaseTask | bytes, solution: Solutions) -> float:
    unpacked: BaseTask = pickle.loads(task) if isinstance(task, bytes) else task
    return unpacked.evaluate(solution).item()

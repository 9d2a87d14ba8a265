"""`size_tradeoff` makes tasks that trade a network's error against its size."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError
from evoframe.networks.network import Network
from evoframe.networks.task import OpenNetworkTask
from evoframe.tasks.base import BaseTask, TaskTags, as_tasks


@dataclass(eq=False, repr=False, kw_only=True)
class _SizedTask(OpenNetworkTask):
    """Minimise the loss on the validation rows, and the number of weights. A trainer sees only the training rows."""

    objectives = 2
    objective_names = ("validation_loss", "weights")
    _suits_a_trainer = True

    def evaluate(self, solutions: Sequence[Network]) -> Reals:
        sizes = [len(self.network(solution).weights) for solution in solutions]
        return np.column_stack((np.asarray(self.validate(solutions)), sizes))

    def columns(self, solution: Network) -> dict[str, Any]:
        return self.describe(solution) | self.scores(solution)


def size_tradeoff(tasks: BaseTask | Sequence[BaseTask]) -> list[BaseTask]:
    """Give tasks of open architecture two objectives: the validation loss and the number of weights."""
    sized: list[BaseTask] = []
    for task in as_tasks(tasks):
        if not isinstance(task, OpenNetworkTask):
            kind = TaskTags.of(task).description
            raise EvoframeError(f"Task {task.name!r} is {kind}, so its size is fixed. Give hidden=None.")
        if task.validation is None:
            raise EvoframeError(f"Task {task.name!r} has no validation rows to measure the error on. Give validation=.")
        sized.append(_SizedTask(**{each.name: getattr(task, each.name) for each in fields(OpenNetworkTask)}))
    return sized

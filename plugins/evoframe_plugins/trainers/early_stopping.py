"""Adam that watches the validation rows."""

import math
from dataclasses import dataclass
from typing import Any

import evoframe as ef
from evoframe_plugins.trainers.base import Method, Vector, assign, combine
from evoframe_plugins.trainers.first_order import Adam, descend

_RELATIVE_GAIN, _ABSOLUTE_GAIN = 1e-3, 1e-5  # Less than these together is no gain.


@dataclass(kw_only=True)
class EarlyStopping(Adam):
    """Adam with a running average of its weights. It keeps the average that is best on the validation rows."""

    epochs: int = 200
    patience: int = 15
    """Stop after this many epochs with no gain."""
    averaging: float = 0.7
    """The share of the running average that each epoch keeps."""

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("patience", self.patience, 1, whole=True)
        ef.check_number("averaging", self.averaging, 0, 0.999)

    def epoch_charge(self, task: Any) -> float:
        if not isinstance(task, ef.NetworkTask | ef.OpenNetworkTask) or task.validation is None:
            raise ef.EvoframeError(f"Early stopping needs validation rows, and task {task.name!r} has none.")
        return ef.GRADIENT_CHARGE

    def method(self, watched: Any = None) -> tuple[Method, tuple[Any, ...]]:
        return _descend_and_watch, (watched, int(self.patience), float(self.averaging), super().method()[1])

    def method_for(self, task: Any, solution: Any) -> tuple[Method, tuple[Any, ...]]:
        held_out = task.descent(solution, math.inf, 0, standardise=self.standardise, held_out=True)
        return self.method(held_out.objective)


@ef.jitable
def _descend_and_watch(
    objective: ef.Objective,
    point: Vector,
    vectors: Vector,
    numbers: Vector,
    epochs: int,
    watched: ef.Objective,
    patience: int,
    averaging: float,
    adam: tuple[int, float, float, float, float, float],
) -> None:
    average, best = point.copy(), point.copy()
    lowest = math.inf
    waited = 0
    for epoch in range(epochs):
        descend(objective, point, vectors, numbers, 1, *adam)
        kept = min(averaging, epoch / (epoch + 3))
        combine(average, kept, average, 1 - kept, point)
        loss = watched.loss(average)
        has_gained = loss < lowest * (1 - _RELATIVE_GAIN) - _ABSOLUTE_GAIN
        waited = 0 if has_gained else waited + 1
        if loss < lowest:
            lowest = loss
            assign(best, 1.0, average)
        if waited >= patience or not math.isfinite(loss):
            break
    assign(point, 1.0, best)

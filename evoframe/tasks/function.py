"""A user's function as a task."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvaluationError, EvoframeError, check_choice, name_of
from evoframe.tasks.base import BaseTask, Solutions
from evoframe.tasks.bounds import as_bounds, as_point
from evoframe.tasks.descent import Descent, FunctionObjective
from evoframe.tasks.outcomes import Values, as_values

_ONE_AT_A_TIME = " If it takes one solution at a time, say ef.Task(..., batch=False)."
_A_ROW_EACH = f" An objective gets a row for each solution: reduce over axis=1.{_ONE_AT_A_TIME}"


class Task(BaseTask):
    """Minimise `objective`, which maps an (n, d) array to n values, between `lower` and `upper`.

    Args:
        objective: It may be None if its values come through `Search.tell`.
        lower: A value for each variable. One of the two bounds may be a single number.
        batch: False for an objective, and a gradient, of one solution at a time.
        maximise: Targets, `tell` and `best.value` keep the objective's sign, and a cost is minus the value.
        integers: The variables that take whole numbers: their indices, a mask, or True for all.
        gradient: For trainers. It maps the objective's input to its derivatives, in the same shape.
        optimum: The best solution, if it is known. Only `ef.Relatedness` looks at it.
        version: Your word that stored work of this name and version is this task's. Otherwise it is tried again.
    """

    default_encoding = "box"
    description = "a function between bounds (ef.Task)"

    def __init__(
        self,
        objective: Callable[[NDArray[np.float64]], ArrayLike] | None,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        batch: bool = True,
        maximise: bool = False,
        integers: ArrayLike = False,
        gradient: Callable[[NDArray[np.float64]], ArrayLike] | None = None,
        optimum: ArrayLike | None = None,
        name: str | None = None,
        version: str | None = None,
    ) -> None:
        self.objective, self.gradient, self.version = objective, gradient, version
        self.name = name or ("task" if objective is None else name_of(objective).strip("<>"))
        for role, function in ("objective", objective), ("gradient", gradient):
            if function is not None and not callable(function):
                raise EvoframeError(f"A task's {role} must be a function, not {function!r}.")
        check_choice("batch", batch, (True, False))
        check_choice("maximise", maximise, (True, False))
        self.batch, self.maximise = batch, maximise
        self.lower, self.upper, self.integers = as_bounds(self.name, lower, upper, integers)
        self.optimum = None if optimum is None else as_point(self.name, optimum, self.lower, self.upper)

    @property
    def dimension(self) -> int:
        return len(self.lower)

    @property
    def can_evaluate(self) -> bool:
        return self.objective is not None or type(self).evaluate is not Task.evaluate

    def evaluate(self, solutions: ArrayLike) -> NDArray[np.float64]:
        if self.objective is None:
            raise EvoframeError(f"Task {self.name!r} has no objective. Give it one, or use Search.ask and Search.tell.")
        batch = self._as_batch(solutions, self.dimension, np.float64)
        returned = self._call("objective", self.objective, batch)
        return as_values(returned, len(batch), self.name, _A_ROW_EACH if self.batch else "")

    def measure(self, solutions: Solutions, *, is_first: bool = False) -> Values:
        if is_first and len(solutions) == self.dimension > 1:
            # An objective written for one solution would reduce a square batch along the wrong axis, unnoticed.
            return np.concatenate([super().measure(solutions[:1]), super().measure(solutions[1:])])
        return super().measure(solutions)

    def descent(self, solution: ArrayLike, allowance: float, key: int = 0) -> Descent:
        if self.gradient is None:
            raise EvoframeError(
                f"A trainer needs the gradient of task {self.name!r}. Give it as ef.Task(..., gradient=)."
            )
        if self.integers.any():
            raise EvoframeError(f"A trainer cannot follow a gradient through the integers of task {self.name!r}.")

        def inside(point: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.minimum(np.maximum(point, self.lower), self.upper)

        def value(point: NDArray[np.float64]) -> float:
            return self.sign * self.evaluate(inside(point)[None]).item() if np.isfinite(point).all() else np.nan

        def slope(point: NDArray[np.float64]) -> NDArray[np.float64]:
            slopes = self.sign * np.asarray(self._call("gradient", self.gradient, inside(point)[None]), np.float64)
            if slopes.shape != (1, self.dimension):
                raise EvoframeError(
                    f"The gradient of task {self.name!r} is shaped {slopes.shape}, not {(1, self.dimension)}."
                )
            at_wall = np.where(slopes[0] > 0, point <= self.lower, point >= self.upper)
            return np.where(at_wall, 0, slopes[0])

        return Descent(FunctionObjective(value, slope, allowance), np.array(solution, np.float64), inside)

    def identity(self) -> dict[str, Any]:
        return {"bounds": [self.lower, self.upper], "integers": self.integers, "maximise": self.maximise}

    def _call(self, role: str, function: Any, batch: NDArray[np.float64]) -> Any:
        try:
            return function(batch.copy()) if self.batch else [function(solution) for solution in batch.copy()]
        except Exception as error:
            shape, hint = (batch.shape, _ONE_AT_A_TIME) if self.batch else (batch.shape[1:], "")
            raise EvaluationError(
                f"The {role} of task {self.name!r}, given an array shaped {shape}, raised {error!r}.{hint}"
            ) from error

"""What is to be minimised."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.contracts import Solutions
from evoframe.errors import EvoframeError
from evoframe.jit import frozen
from evoframe.registry import name_of
from evoframe.search.descent import Descent, FunctionObjective


class BaseTask(ABC):
    """What the search needs of any task."""

    name: str
    default_encoding: ClassVar[str]
    description: ClassVar[str]

    @abstractmethod
    def evaluate(self, solutions: Solutions) -> NDArray[np.float64]:
        """The cost of each solution."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """All that decides the costs, by name. A checkpoint knows the task by it."""

    def evaluate_first(self, solutions: Solutions) -> NDArray[np.float64]:
        """`evaluate` for a run's first generation, with any checks that are needed only once."""
        return self.evaluate(solutions)

    def validate(self, solutions: Solutions) -> NDArray[np.float64] | None:
        """Costs on held-out data, if the task has any. They pick the result, and never steer the search."""
        return None

    def start_from(self, count: int, rng: np.random.Generator) -> Solutions | None:
        """Random solutions that suit a trainer, or None to leave it to the encoding."""
        return None

    def describe(self, solution: Any) -> dict[str, str]:
        """Words to report before a solution's cost."""
        return {}

    def scores(self, solution: Any) -> dict[str, float]:
        """Figures to report beside a solution's cost."""
        return {}

    def _as_batch(self, solutions: ArrayLike, dimension: int, dtype: type[np.floating]) -> NDArray[Any]:
        batch = np.asarray(solutions, dtype)
        if batch.shape[1:] != (dimension,):
            raise EvoframeError(f"Task {self.name!r} takes solutions shaped (n, {dimension}), not {batch.shape}.")
        return batch

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class Task(BaseTask):
    """Minimise `objective`, which maps an (n, d) array to n costs, between `lower` and `upper`.

    `gradient`, which trainers need, maps the same array to its (n, d) derivatives.
    One bound may be a single number. The objective may be None if costs come through `Search.tell`.
    A checkpoint knows the objective by its source and the values that it uses, or by `version` if given.
    """

    default_encoding = "box"
    description = "a function between bounds (ef.Task)"

    def __init__(
        self,
        objective: Callable[[NDArray[np.float64]], ArrayLike] | None,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        gradient: Callable[[NDArray[np.float64]], ArrayLike] | None = None,
        name: str | None = None,
        version: str | None = None,
    ) -> None:
        self.objective, self.gradient, self.version = objective, gradient, version
        self.name = name or ("task" if objective is None else name_of(objective).strip("<>"))
        for role, function in ("objective", objective), ("gradient", gradient):
            if function is not None and not callable(function):
                raise EvoframeError(f"A task's {role} must be a function, not {function!r}.")
        self.lower, self.upper = self._as_bounds(lower, upper)

    @property
    def dimension(self) -> int:
        return len(self.lower)

    def evaluate(self, solutions: ArrayLike) -> NDArray[np.float64]:
        if self.objective is None:
            raise EvoframeError(f"Task {self.name!r} has no objective. Give it one, or use Search.ask and Search.tell.")
        batch = self._as_batch(solutions, self.dimension, np.float64)
        return as_costs(self._call("objective", self.objective, batch), len(batch), self)

    def evaluate_first(self, solutions: Solutions) -> NDArray[np.float64]:
        if len(solutions) != self.dimension or self.dimension == 1:
            return self.evaluate(solutions)
        # An objective written for one solution would reduce a square batch along the wrong axis, unnoticed.
        return np.concatenate([self.evaluate(solutions[:1]), self.evaluate(solutions[1:])])

    def descent(self, solution: ArrayLike, allowance: float) -> Descent:
        """The task as a trainer sees it, starting from this solution."""
        if self.gradient is None:
            raise EvoframeError(
                f"A trainer needs the gradient of task {self.name!r}. Give it as ef.Task(..., gradient=)."
            )

        def inside(point: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.minimum(np.maximum(point, self.lower), self.upper)

        def value(point: NDArray[np.float64]) -> float:
            return self.evaluate(inside(point)[None]).item() if np.isfinite(point).all() else np.nan

        def slope(point: NDArray[np.float64]) -> NDArray[np.float64]:
            slopes = np.asarray(self._call("gradient", self.gradient, inside(point)[None]), np.float64)
            if slopes.shape != (1, self.dimension):
                raise EvoframeError(
                    f"The gradient of task {self.name!r} is shaped {slopes.shape}, not {(1, self.dimension)}."
                )
            return np.where(
                np.where(slopes[0] > 0, point <= self.lower, point >= self.upper), 0, slopes[0]
            )  # No pushing at a wall.

        return Descent(FunctionObjective(value, slope, allowance), np.array(solution, np.float64), inside)

    def identity(self) -> dict[str, Any]:
        code = {"version": self.version} if self.version else {"objective": self.objective, "gradient": self.gradient}
        return {**code, "bounds": [self.lower, self.upper]}

    def _call(self, role: str, function: Any, batch: NDArray[np.float64]) -> Any:
        try:
            return function(batch.copy())
        except Exception as error:
            raise EvoframeError(
                f"The {role} of task {self.name!r}, given an array shaped {batch.shape}, raised {error!r}"
            ) from error

    def _as_bounds(self, *bounds: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        try:
            lower, upper = (np.array(bound, np.float64) for bound in bounds)
        except (TypeError, ValueError) as error:
            raise EvoframeError(f"The bounds of task {self.name!r} must be numbers: {error}") from error
        shapes = {lower.shape, upper.shape} - {()}
        if len(shapes) != 1 or max(lower.ndim, upper.ndim) > 1 or (0,) in shapes:
            raise EvoframeError(
                f"The bounds of task {self.name!r} are shaped {lower.shape} and {upper.shape}. "
                "Each needs one value a variable, as in [-5] * 10, though one of them may be a single number."
            )
        lower, upper = map(np.array, np.broadcast_arrays(lower, upper))
        with np.errstate(all="ignore"):
            wrong = ~(np.isfinite(upper - lower) & (lower <= upper))
        if wrong.any():
            at = wrong.argmax()
            raise EvoframeError(
                f"The bounds of task {self.name!r} are crossed or not finite: "
                f"at index {at}, lower is {lower[at]} and upper is {upper[at]}."
            )
        return frozen(lower), frozen(upper)


def as_costs(costs: ArrayLike, count: int, task: BaseTask) -> NDArray[np.float64]:
    try:
        array = np.asarray(costs).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise EvoframeError(f"The costs of task {task.name!r} must be real numbers, not {costs!r:.80}.") from error
    if array.shape not in ((count,), (count, 1)):
        raise EvoframeError(
            f"Task {task.name!r} needs one cost for each of {count} solutions, and got shape {array.shape}. "
            "An objective gets a row for each solution: reduce over axis=1."
        )
    return array.reshape(count)


def as_tasks(tasks: BaseTask | Iterable[BaseTask]) -> tuple[BaseTask, ...]:
    found = tuple(tasks) if isinstance(tasks, Iterable) else (tasks,)
    if not found or not all(isinstance(task, BaseTask) for task in found):
        raise EvoframeError(
            f"tasks must be one or more tasks from ef.Task, ef.network_tasks or ef.load_problem, not {tasks!r:.80}."
        )
    return found

"""What is to be minimised."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvoframeError, check_choice, name_of
from evoframe.tasks.bounds import as_bounds, as_point
from evoframe.tasks.descent import Descent, FunctionObjective

Solutions: TypeAlias = Any
"""A batch that a task can evaluate: usually an array with a row for each solution."""

_ONE_AT_A_TIME = " If it takes one solution at a time, say ef.Task(..., batch=False)."


class BaseTask(ABC):
    """What the search needs of any task. For a kind of your own, define `evaluate` and set `default_encoding`."""

    name = "task"
    default_encoding: ClassVar[object] = None
    description: ClassVar[str] = "a task of its own kind"
    maximise = False

    @abstractmethod
    def evaluate(self, solutions: Solutions) -> NDArray[np.float64]:
        """The objective's value for each solution."""

    @property
    def sign(self) -> int:
        """A value times this is a cost, and a cost times this a value."""
        return -1 if self.maximise else 1

    def identity(self) -> dict[str, Any]:
        """All that decides the costs, by name. A checkpoint knows the task by it."""
        return {"code": type(self), "data": vars(self)}

    def evaluate_first(self, solutions: Solutions) -> NDArray[np.float64]:
        """`evaluate` for a run's first generation, with any checks that are needed only once."""
        return self.evaluate(solutions)

    def validate(self, solutions: Solutions) -> NDArray[np.float64] | None:
        """Costs on held-out data, if the task has any. They pick the result. Algorithms are not told them."""
        return None

    def descent(self, solution: Any, allowance: float, key: int) -> Descent:
        """The task as a trainer sees it, starting from this solution. `key` seeds any minibatches."""
        raise EvoframeError(f"A trainer needs a gradient, and task {self.name!r} has no descent method to give one.")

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
    """Minimise `objective`, which maps an (n, d) array to n values, between `lower` and `upper`.

    Args:
        objective: It may be None if its values come through `Search.tell`.
        lower: A value for each variable. One of the two bounds may be a single number.
        batch: False for an objective, and a gradient, of one solution at a time.
        maximise: Targets, `tell` and `best.value` keep the objective's sign, and a cost is minus the value.
        integers: The variables that take whole numbers: their indices, a mask, or True for all.
        gradient: For trainers. It maps the objective's input to its derivatives, in the same shape.
        optimum: The best solution, if it is known. Only `ef.Relatedness` looks at it.
        version: A checkpoint knows the objective by this, or else by its source and the values that it uses.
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

    def evaluate(self, solutions: ArrayLike) -> NDArray[np.float64]:
        if self.objective is None:
            raise EvoframeError(f"Task {self.name!r} has no objective. Give it one, or use Search.ask and Search.tell.")
        batch = self._as_batch(solutions, self.dimension, np.float64)
        return as_costs(self._call("objective", self.objective, batch), len(batch), self)

    def evaluate_first(self, solutions: Solutions) -> NDArray[np.float64]:
        if len(solutions) != self.dimension or self.dimension == 1 or not self.batch:
            return self.evaluate(solutions)
        # An objective written for one solution would reduce a square batch along the wrong axis, unnoticed.
        return np.concatenate([self.evaluate(solutions[:1]), self.evaluate(solutions[1:])])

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
        code = {"version": self.version} if self.version else {"objective": self.objective, "gradient": self.gradient}
        return {**code, "bounds": [self.lower, self.upper], "integers": self.integers, "maximise": self.maximise}

    def _call(self, role: str, function: Any, batch: NDArray[np.float64]) -> Any:
        try:
            return function(batch.copy()) if self.batch else [function(solution) for solution in batch.copy()]
        except Exception as error:
            shape, hint = (batch.shape, _ONE_AT_A_TIME) if self.batch else (batch.shape[1:], "")
            raise EvoframeError(
                f"The {role} of task {self.name!r}, given an array shaped {shape}, raised {error!r}.{hint}"
            ) from error


def as_costs(costs: ArrayLike, count: int, task: BaseTask) -> NDArray[np.float64]:
    """A copy, since an objective may fill the same array again."""
    if type(costs) is np.ndarray and costs.shape == (count,) and costs.dtype == np.float64:
        return costs.copy()
    try:
        array = np.asarray(costs).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise EvoframeError(f"The costs of task {task.name!r} must be real numbers, not {costs!r:.80}.") from error
    if array.shape not in ((count,), (count, 1)):
        is_batch = getattr(task, "objective", None) and getattr(task, "batch", False)
        raise EvoframeError(
            f"Task {task.name!r} needs one cost for each of {count} solutions, and got shape {array.shape}."
            + (f" An objective gets a row for each solution: reduce over axis=1.{_ONE_AT_A_TIME}" if is_batch else "")
        )
    return array.reshape(count)


def as_tasks(tasks: BaseTask | Iterable[BaseTask]) -> tuple[BaseTask, ...]:
    found = tuple(tasks) if isinstance(tasks, Iterable) else (tasks,)
    if not found or not all(isinstance(task, BaseTask) for task in found):
        raise EvoframeError(
            f"tasks must be one or more tasks, as from ef.Task, ef.network_tasks or ef.load_problem, not {tasks!r:.80}."
        )
    return found


def task_names(tasks: Sequence[BaseTask]) -> list[str]:
    """Numbered where they repeat."""
    counts = Counter(task.name for task in tasks)
    return [f"{task.name} ({at})" if counts[task.name] > 1 else task.name for at, task in enumerate(tasks, 1)]

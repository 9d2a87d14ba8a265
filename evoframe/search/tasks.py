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


class BaseTask(ABC):
    """What the search needs of any task."""

    name: str
    default_encoding: ClassVar[str]

    @abstractmethod
    def evaluate(self, solutions: Solutions) -> NDArray[np.float64]:
        """The cost of each solution."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """All that decides the costs, by name. A checkpoint knows the task by it."""

    def validate(self, solutions: Solutions) -> NDArray[np.float64] | None:
        """Costs on held-out data, if the task has any. They pick the result, and never steer the search."""
        return None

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

    One bound may be a single number. The objective may be None if costs come through `Search.tell`.
    A checkpoint knows the objective by its source and the values that it uses, or by `version` if given.
    """

    default_encoding = "box"

    def __init__(
        self,
        objective: Callable[[NDArray[np.float64]], ArrayLike] | None,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        name: str | None = None,
        version: str | None = None,
    ) -> None:
        self.objective, self.version = objective, version
        self.name = name or ("task" if objective is None else name_of(objective).strip("<>"))
        if objective is not None and not callable(objective):
            raise EvoframeError(f"A task's objective must be a function, not {objective!r}.")
        self.lower, self.upper = self._as_bounds(lower, upper)

    @property
    def dimension(self) -> int:
        return len(self.lower)

    def evaluate(self, solutions: ArrayLike) -> NDArray[np.float64]:
        if self.objective is None:
            raise EvoframeError(f"Task {self.name!r} has no objective. Give it one, or use Search.ask and Search.tell.")
        batch = self._as_batch(solutions, self.dimension, np.float64)
        try:
            costs = self.objective(batch.copy())
        except Exception as error:
            raise EvoframeError(
                f"The objective of task {self.name!r}, given an array shaped {batch.shape}, raised {error!r}"
            ) from error
        return as_costs(costs, len(batch), self)

    def identity(self) -> dict[str, Any]:
        return {"objective": self.version or self.objective, "bounds": [self.lower, self.upper]}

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

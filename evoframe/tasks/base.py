"""What the search needs of any task."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvaluationError, EvoframeError
from evoframe.tasks.descent import Descent
from evoframe.tasks.outcomes import Values, as_values

Solutions: TypeAlias = Any
"""A batch that a task can evaluate: usually an array with a row for each solution."""

Rule: TypeAlias = Literal["lowest", "validated"]


class BaseTask(ABC):
    """For a kind of task of your own, define `evaluate` and set `default_encoding`."""

    name = "task"
    default_encoding: ClassVar[object] = None
    description: ClassVar[str] = "a task of its own kind"
    maximise = False
    batch = True
    """False has each solution evaluated by a call of its own, so that a failure loses no other."""
    version: str | None = None
    """Your word that stored work of this name and version is this task's. Otherwise its solutions are tried again."""

    @abstractmethod
    def evaluate(self, solutions: Solutions) -> NDArray[np.float64]:
        """The objective's value for each solution."""

    @property
    def sign(self) -> int:
        """A value times this is a cost, and a cost times this a value."""
        return -1 if self.maximise else 1

    @property
    def rule(self) -> Rule:
        """How its best solution is chosen: by the lowest cost, or by the lowest that `validate` gives."""
        return "lowest"

    @property
    def runs_users_code(self) -> bool:
        """If not, `identity` says all that decides its costs."""
        return True

    @property
    def can_evaluate(self) -> bool:
        """False if its values only come through `Search.tell`."""
        return True

    def identity(self) -> dict[str, Any]:
        """Plain data that decides the costs, by name. Stored work with other data is not this task's."""
        return {}

    def held_out(self) -> dict[str, Any]:
        """As `identity`, for what decides only its `scores`."""
        return {}

    def measure(self, solutions: Solutions, *, is_first: bool = False) -> Values:
        """`evaluate` as a run calls it. `is_first` asks for any checks that are needed only once."""
        try:
            returned = self.evaluate(solutions)
        except EvoframeError:
            raise
        except Exception as error:
            raise EvaluationError(f"Evaluating task {self.name!r} raised {error!r}.") from error
        return as_values(returned, len(solutions), self.name)

    def validate(self, solutions: Solutions) -> NDArray[np.float64] | None:
        """Values on held-out data, if the task has any. They pick the result. Algorithms are not told them."""
        return None

    def descent(self, solution: Any, allowance: float, key: int) -> Descent:
        """The task as a trainer sees it, starting from this solution. `key` seeds any minibatches."""
        raise EvoframeError(f"A trainer needs a gradient, and task {self.name!r} has no descent method to give one.")

    def parameters(self, solution: Any) -> NDArray[Any]:
        """The numbers of a solution that a trainer changes."""
        return np.asarray(solution)

    def start_from(self, count: int, rng: np.random.Generator) -> Solutions | None:
        """Random solutions that suit a trainer, or None to leave it to the encoding."""
        return None

    def describe(self, solution: Any) -> dict[str, str]:
        """Words to report before a solution's cost."""
        return {}

    def scores(self, solution: Any) -> dict[str, float]:
        """Figures to report beside a solution's cost."""
        return {}

    def metrics(self) -> dict[str, int]:
        """The scores that a study compares, each with its sign: 1 if lower is better, and -1 if higher is."""
        return {}

    def network(self, solution: Any) -> Any:
        """The `ef.Network` that a solution stands for, if the task is about one."""
        raise AttributeError(f"Task {self.name!r} is not about a network. Its answer is in .solution.")

    def save_solution(self, solution: Any) -> dict[str, Any]:
        """As JSON values, for a study's file."""
        return {"values": np.asarray(solution).tolist()}

    def load_solution(self, saved: dict[str, Any]) -> Any:
        """What `Study.solutions` gives for a saved solution."""
        return np.array(saved["values"])

    def load_batch(self, saved: Sequence[dict[str, Any]]) -> Solutions:
        """Saved solutions, as `evaluate` takes them."""
        return np.array([each["values"] for each in saved])

    def _as_batch(self, solutions: ArrayLike, dimension: int, dtype: type[np.floating]) -> NDArray[Any]:
        batch = np.asarray(solutions, dtype)
        if batch.shape[1:] != (dimension,):
            raise EvoframeError(f"Task {self.name!r} takes solutions shaped (n, {dimension}), not {batch.shape}.")
        return batch

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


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

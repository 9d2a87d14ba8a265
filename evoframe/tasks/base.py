"""What the search needs of any task."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvaluationError, EvoframeError
from evoframe.tasks.descent import Descent
from evoframe.tasks.outcomes import Outcomes, Values, as_detailed_outcomes, as_outcomes, as_values

Solutions: TypeAlias = Any
"""A batch that a task can evaluate: usually an array with a row for each solution."""

Keys: TypeAlias = NDArray[np.uint64]
"""For each solution of a noisy task, what its chance depends on. They come from the run's seed."""

JointEvaluation: TypeAlias = Callable[[Sequence[Any]], Callable[[Sequence[Solutions]], list[Values]]]
"""From tasks to a function that gives what `measure` would for each, from a batch for each."""

Rule: TypeAlias = Literal["lowest", "validated", "retried", "front"]


class BaseTask(ABC):
    """For a kind of task of your own, define `evaluate` and set `default_encoding`."""

    name = "task"
    default_encoding: object = None
    description = "a task of its own kind"
    maximise: bool | tuple[bool, ...] = False
    objectives = 1
    """How many columns `evaluate` gives."""
    front: NDArray[np.float64] | None = None
    """With several objectives, the values of points on the true Pareto front, if it is known."""
    front_size: int | None = None
    """The most solutions on the front that a run reports. None means 100, or 120 for three objectives."""
    is_constrained = False
    """If so, `measure` adds a column for each constraint g ≤ 0."""
    noisy = False
    """If so, `sample` gives its values. Its best is then chosen on fresh draws, and scored on others."""
    shares_noise = False
    """Whether all the members of a generation get one key, and so face the same chances."""
    goal: float | None = None
    """A value at which it is solved, and spends no more of the budget."""
    is_discrete = False
    """If so, `codes` tells its solutions apart, and none is evaluated twice."""
    count = math.inf
    """How many solutions a discrete task has."""
    batch = True
    """False has each solution evaluated by a call of its own, so that a failure loses no other."""
    chunk = 1
    """The most solutions that one call on a worker takes."""
    version: str | None = None
    """Your word that stored work of this name and version is this task's. Otherwise its solutions are tried again."""

    @abstractmethod
    def evaluate(self, solutions: Solutions) -> NDArray[np.float64]:
        """The objective's value for each solution."""

    def sample(self, solutions: Solutions, keys: Keys) -> NDArray[np.float64]:
        """For a noisy task, `evaluate` with each value depending on its solution and its key alone."""
        return self.evaluate(solutions)

    @property
    def sign(self) -> int:
        """A value times this is a cost, and a cost times this a value. With several objectives, it is the first's."""
        return -1 if (self.maximise[0] if isinstance(self.maximise, tuple) else self.maximise) else 1

    @property
    def signs(self) -> NDArray[np.int64]:
        """For each objective."""
        return _signs(self.maximise, self.objectives)

    @property
    def objective_names(self) -> list[str]:
        return [f"f{number + 1}" for number in range(self.objectives)]

    @property
    def suits_a_trainer(self) -> bool:
        """Whether following its `descent` heeds all that it `needs`."""
        return not self.needs

    @property
    def needs(self) -> frozenset[str]:
        """What an algorithm must declare that it `supports`."""
        needs = {"constraints": self.is_constrained, "objectives": self.objectives > 1, "noise": self.noisy}
        return frozenset(name for name, is_needed in needs.items() if is_needed)

    @property
    def rule(self) -> Rule:
        """How its best is chosen: by the lowest cost, by what `validate` gives, by evaluating again, or as a front."""
        return "front" if self.objectives > 1 else "retried" if self.noisy else "lowest"

    @property
    def runs_users_code(self) -> bool:
        """If not, `identity` says all that decides its costs."""
        return True

    @property
    def functions(self) -> list[object]:
        """The user's own, as far as they are known. After an edit to one, stored work is checked more closely."""
        return [type(self).evaluate]

    @property
    def can_evaluate(self) -> bool:
        """False if its values only come through `Search.tell`."""
        return True

    @property
    def joint_evaluation(self) -> JointEvaluation | None:
        """If all of a run's tasks give the same function here, it evaluates a generation for them in one call."""
        return None

    def on_device(self, device: str) -> "BaseTask":
        """The same task, evaluated on the hardware of this name."""
        if device != "cpu":
            raise EvoframeError(
                f"Only networks of a given architecture on rows run on the {device} device, "
                f"and task {self.name!r} is {self.description}."
            )
        return self

    def identity(self) -> dict[str, Any]:
        """Plain data that decides the costs, by name. Stored work with other data is not this task's."""
        return {}

    def held_out(self) -> dict[str, Any]:
        """As `identity`, for what decides only its `scores`."""
        return {}

    def measure(self, solutions: Solutions, keys: Keys | None = None, *, is_first: bool = False) -> Values:
        """`evaluate` as a run calls it. `is_first` asks for any checks that are needed only once."""
        try:
            returned = self.evaluate(solutions) if keys is None else self.sample(solutions, keys)
        except EvoframeError:
            raise
        except Exception as error:
            raise EvaluationError(f"Evaluating task {self.name!r} raised {error!r}.") from error
        return as_values(returned, len(solutions), self.name, objectives=self.objectives)

    def measure_each(self, solutions: Solutions, keys: Keys | None) -> Iterator[Values]:
        """`measure` for one solution after another."""
        for row in range(len(solutions)):
            yield self.measure(solutions[row : row + 1], None if keys is None else keys[row : row + 1])

    def told(self, returned: Any, solutions: Solutions) -> Values:
        """As `measure`, from what `Search.tell` was given for these solutions."""
        return as_values(returned, len(solutions), self.name, objectives=self.objectives)

    def outcomes(self, values: Values, validation: Values | None = None) -> Outcomes:
        if self.is_constrained or self.objectives > 1:
            return as_detailed_outcomes(values, self.signs)
        return as_outcomes(values, self.sign, validation)

    def known(self, given: Any) -> Solutions:
        """A batch, from the one solution or the list of them that a user gave as a start."""
        return np.atleast_2d(given)

    def codes(self, solutions: Solutions) -> NDArray[np.int64]:
        """For a discrete task, a row of whole numbers that tells each solution from all others."""
        return np.asarray(solutions, np.int64)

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

    def columns(self, solution: Any) -> dict[str, Any]:
        """What a front's data frame shows of a solution."""
        if isinstance(solution, dict):
            return solution
        return {f"x{number}": value for number, value in enumerate(np.ravel(solution).tolist(), 1)}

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


@cache
def _signs(maximise: bool | tuple[bool, ...], objectives: int) -> NDArray[np.int64]:
    signs = np.where(np.broadcast_to(maximise, objectives), -1, 1)
    signs.setflags(write=False)
    return signs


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

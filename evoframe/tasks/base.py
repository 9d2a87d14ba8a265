"""`BaseTask` is what a search needs of any task, and `TaskTags` lists what a task may have besides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Reals
from evoframe.errors import EvaluationError, EvoframeError
from evoframe.jit import freeze
from evoframe.tasks.descent import Descent
from evoframe.tasks.outcomes import Values, as_values
from evoframe.tasks.spaces import Solutions, Space
from evoframe.tasks.tags import Tags

Keys: TypeAlias = NDArray[np.uint64]
"""The numbers that the noise of each solution depends on. They come from the run's seed."""


class BaseTask(ABC):
    """To make a kind of task of your own, subclass this, define `evaluate` and set `default_encoding`.

    The members with a leading underscore are the framework's.
    """

    name = "task"
    default_encoding: object = None
    """The encoding to use unless the algorithm names one."""
    maximise: bool | tuple[bool, ...] = False
    objectives = 1
    """The number of columns that `evaluate` returns."""
    is_constrained = False
    """True if the task has constraints, as an `ef.Task` may."""
    noisy: bool | None = None
    """True if the values vary by chance, and False if they do not. With None, a run repeats one evaluation to see."""
    shares_noise = False
    """True if all the members of a generation should get one key, and so face the same chances."""
    goal: float | None = None
    """A value at which the task is solved, and spends no more of the budget."""
    batch = True
    """False gives each solution a call of its own, so that a failure loses no other."""
    version: str | None = None
    """Your word that stored work of this name and version is this task's, so that it is not checked."""

    _discrete_space: Space | None = None
    """If its solutions can be counted, their space. None of them is then evaluated twice."""

    @abstractmethod
    def evaluate(self, solutions: Solutions) -> Reals:
        """Return the objective's value for each solution."""

    def sample(self, solutions: Solutions, keys: Keys) -> Reals:
        """Evaluate a noisy task so that each value depends on its solution and its key alone."""
        return self.evaluate(solutions)

    def identity(self) -> dict[str, Any]:
        """Return the plain data that decides the costs, by name. Stored work with other data is not this task's."""
        return {}

    def descent(self, solution: Any, allowance: float, key: int) -> Descent:
        """Return the task as a trainer sees it, starting from this solution. `key` seeds any minibatches."""
        raise EvoframeError(f"A trainer needs a gradient, and task {self.name!r} has no descent method to give one.")

    def start_from(self, count: int, rng: np.random.Generator) -> Solutions | None:
        """Draw solutions that suit a trainer, or return None to leave that to the encoding."""
        return None

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that turns a value of the first objective into a cost, and back."""
        return self._signs.item(0)

    @property
    def _signs(self) -> NDArray[np.int64]:
        return _as_signs(self.maximise, self.objectives)

    @property
    def _needs(self) -> frozenset[str]:
        """The kinds of problem that an algorithm must declare that it `supports`."""
        needs = {"constraints": self.is_constrained, "objectives": self.objectives > 1, "noise": self.noisy}
        return frozenset(name for name, is_needed in needs.items() if is_needed)

    @property
    def _suits_a_trainer(self) -> bool:
        return not self._needs

    @property
    def _is_validated(self) -> bool:
        return hasattr(self, "validate")

    @property
    def _can_evaluate(self) -> bool:
        """False if the values only come through `Search.tell`."""
        return True

    @property
    def _users_code(self) -> list[object]:
        """The user's functions and objects that compute the values. If there are none, `identity` says it all."""
        return [self]

    def _measure(self, solutions: Solutions, keys: Keys | None = None, *, is_first: bool = False) -> Values:
        """Evaluate as a run does. `is_first` asks for any checks that are needed only once."""
        given = solutions.copy() if isinstance(solutions, np.ndarray) else solutions  # It may change its argument.
        try:
            returned = self.evaluate(given) if keys is None else self.sample(given, keys)
        except EvoframeError:
            raise
        except Exception as error:
            raise EvaluationError(f"Evaluating task {self.name!r} raised {error!r}.") from error
        return as_values(returned, len(solutions), self.name, objectives=self.objectives)

    def _measure_each(self, solutions: Solutions, keys: Keys | None) -> Iterator[Values]:
        for row in range(len(solutions)):
            yield self._measure(solutions[row : row + 1], None if keys is None else keys[row : row + 1])

    def _read_told(self, told: Any, solutions: Solutions) -> Values:
        """Check what `Search.tell` was given for these solutions, and return it as `_measure` would."""
        return as_values(told, len(solutions), self.name, objectives=self.objectives)

    def _read_start(self, given: Any) -> Solutions:
        """Make a batch of the one solution, or the list of them, that a user gave as a start."""
        return np.atleast_2d(given)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


def _numbered_columns(solution: Any) -> dict[str, Any]:
    if isinstance(solution, dict):
        return solution
    return {f"x{number}": value for number, value in enumerate(np.ravel(solution).tolist(), 1)}


@dataclass(frozen=True)
class TaskTags(Tags):
    """Lists the optional members of a task. Each default stands for a task that lacks the member."""

    # For reports.
    description: str = "a task of its own kind"
    objective_names: Sequence[str] | None = None
    front: Reals | None = None
    """The values of points on the true Pareto front."""
    front_size: int | None = None
    """The most solutions on the front that a run reports. None means 100, or 120 for three objectives."""
    describe: Callable[[Any], dict[str, str]] = lambda solution: {}
    """Returns words to report before a solution's cost."""
    columns: Callable[[Any], dict[str, Any]] = _numbered_columns
    """Returns what a front's data frame shows of a solution."""
    scores: Callable[[Any], dict[str, float]] = lambda solution: {}
    """Returns figures to report beside a solution's cost."""
    metrics: Callable[[], dict[str, int]] = dict
    """Returns the scores that a study compares, each with 1 if lower is better, and -1 if higher is."""
    network: Callable[[Any], Any] | None = None
    """Returns the `ef.Network` that a solution stands for."""

    # For a study's file.
    save_solution: Callable[[Any], dict[str, Any]] = lambda solution: {"values": np.asarray(solution).tolist()}
    """Returns a solution as JSON values."""
    load_solution: Callable[[dict[str, Any]], Any] = lambda saved: np.array(saved["values"])
    """Returns what `Study.solutions` gives for a saved solution."""
    load_batch: Callable[[Sequence[Any]], Solutions] = lambda saved: np.array([each["values"] for each in saved])
    """Returns saved solutions as `evaluate` takes them."""
    held_out: Callable[[], dict[str, Any]] = dict
    """Returns, as `identity` does, the data that decides only the `scores`."""

    # For evaluation.
    validate: Callable[[Solutions], Reals | None] | None = None
    """Returns values on held-out data. They choose the best, and algorithms are not told them."""
    chunk: int = 1
    """The most solutions that one call on a worker takes."""
    on_device: Callable[[str], BaseTask] | None = None
    """Returns the same task, evaluated on the hardware of this name."""
    joint_evaluation: Callable[[Sequence[Any]], Callable[[Sequence[Solutions]], list[Values]]] | None = None
    """If all of a run's tasks have the same one, it makes of them a function that evaluates a batch for each."""


@cache
def _as_signs(maximise: bool | tuple[bool, ...], objectives: int) -> NDArray[np.int64]:
    return freeze(np.where(np.broadcast_to(maximise, objectives), -1, 1))


def as_tasks(tasks: BaseTask | Iterable[BaseTask], device: str | None = None) -> tuple[BaseTask, ...]:
    """Check one task or several, and move them to the device, if one is named."""
    found = tuple(tasks) if isinstance(tasks, Iterable) else (tasks,)
    if not found or not all(isinstance(task, BaseTask) for task in found):
        raise EvoframeError(
            f"tasks must be one or more tasks, as from ef.Task, ef.network_tasks or ef.load_problem, not {tasks!r:.80}."
        )
    return found if device is None else tuple(_move(task, device) for task in found)


def _move(task: BaseTask, device: str) -> BaseTask:
    tags = TaskTags.of(task)
    if tags.on_device is None and device != "cpu":
        raise EvoframeError(
            f"Only networks of a given architecture on rows run on the {device} device, "
            f"and task {task.name!r} is {tags.description}."
        )
    return tags.on_device(device) if tags.on_device else task


def task_names(tasks: Sequence[BaseTask]) -> list[str]:
    """Return the tasks' names as text, numbered where they repeat."""
    names = [str(task.name) for task in tasks]
    counts = Counter(names)
    return [f"{name} ({at})" if counts[name] > 1 else name for at, name in enumerate(names, 1)]


def objective_names(task: BaseTask) -> list[str]:
    return list(TaskTags.of(task).objective_names or [f"f{number + 1}" for number in range(task.objectives)])

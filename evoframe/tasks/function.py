"""`ef.Task` makes a task of a user's function."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import Reals
from evoframe.errors import EvaluationError, EvoframeError, check_choice, check_number, name_of
from evoframe.tasks.base import BaseTask, Keys
from evoframe.tasks.bounds import as_point
from evoframe.tasks.constraints import Constraint, Constraints
from evoframe.tasks.descent import Descent, FunctionObjective
from evoframe.tasks.outcomes import Values, as_outcomes, as_reals, as_values
from evoframe.tasks.spaces import Box, Named, Solutions, as_space
from evoframe.tasks.variables import Bits, Choice, Permutation, Real

MOST_OBJECTIVES = 100

_TOLERANCE = 1e-4
_ONE_AT_A_TIME = " If it takes one solution at a time, say ef.Task(..., batch=False)."
_A_ROW_EACH = f" An objective gets a row for each solution: reduce over axis=1.{_ONE_AT_A_TIME}"


class Task(BaseTask):
    """Minimise `objective`, which maps an (n, d) array to n values, between `lower` and `upper` or over a `space`.

    Args:
        objective: It may be None if its values come through `Search.tell`.
        lower: A value for each variable. One of the two bounds may be a single number.
        space: Instead of bounds: `ef.Bits`, `ef.Permutation`, or a dict of named variables. With a dict, the
            objective takes one solution at a time, as a dict.
        batch: False for functions of one solution at a time.
        objectives: How many values the objective gives for each solution.
        maximise: For all objectives, or a list with one for each. A cost is then minus the value.
        constraints: A function that gives a column for each g ≤ 0, or True if the objective returns (values, g).
        equalities: Likewise, for each |h| ≤ `tolerance`. They come after any g.
        noisy: True if values vary by chance. A function with a parameter `rng` is then given a generator. False if they
            do not. By default, a run repeats one early evaluation to see.
        integers: The variables that take whole numbers: their indices, a mask, or True for all.
        gradient: It maps the objective's input to its derivatives, in the same shape.
        optimum: The best solution, if it is known. Only `ef.Relatedness` looks at it.
        front: Points of the true Pareto front, if it is known. Only scores look at it.
        front_size: The most solutions on the front that a run reports. By default 100, or 120 for three objectives.
        version: Your word that stored work of this name and version is this task's, so that it is not checked.
    """

    description = Box.description

    def __init__(
        self,
        objective: Callable[..., Any] | None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        *,
        space: Mapping[str, Real | Choice] | Bits | Permutation | None = None,
        batch: bool = True,
        objectives: int = 1,
        maximise: bool | Sequence[bool] = False,
        constraints: Constraint = None,
        equalities: Constraint = None,
        tolerance: float = _TOLERANCE,
        noisy: bool | None = None,
        integers: ArrayLike = False,
        gradient: Callable[[Reals], ArrayLike] | None = None,
        optimum: ArrayLike | None = None,
        front: ArrayLike | None = None,
        front_size: int | None = None,
        name: str | None = None,
        version: str | None = None,
    ) -> None:
        for role, function in ("objective", objective), ("gradient", gradient):
            if function is not None and not callable(function):
                raise EvoframeError(f"A task's {role} must be a function, not {function!r}.")
        check_choice("batch", batch, (True, False))
        check_choice("noisy", noisy, (True, False, None))
        check_number("objectives", objectives, 1, MOST_OBJECTIVES, whole=True)
        check_number("front_size", front_size, 2, 10_000, whole=True, optional=True)
        self.name = (
            ("task" if objective is None else name_of(objective).strip("<>")) if name in (None, "") else str(name)
        )
        self.objective = objective
        self.gradient = gradient
        self.version = version
        self.noisy = noisy
        self.objectives = int(objectives)
        self.front_size = None if front_size is None else int(front_size)
        self.maximise = _as_directions(maximise, self.objectives)
        self.constraints = Constraints(constraints, equalities, tolerance)
        self.is_constrained = bool(self.constraints.roles)
        self.space = as_space(self.name, lower, upper, integers, space)
        self.batch = batch and not isinstance(self.space, Named)
        self.default_encoding = self.space.encoding
        self.description = self.space.description
        self._discrete_space = self.space if self.space.is_discrete else None
        self._has_own_evaluate = type(self).evaluate is not Task.evaluate
        is_box, has_front = isinstance(self.space, Box), self.objectives > 1
        for setting, is_given, is_of_use, need in (
            ("gradient", gradient is not None, is_box and not has_front, "bounds and one objective"),
            ("optimum", optimum is not None, is_box, "bounds"),
            ("front", front is not None, has_front, "several objectives"),
            ("front_size", front_size is not None, has_front, "several objectives"),
            ("tolerance", tolerance != _TOLERANCE, "equalities" in self.constraints.roles, "equalities"),
        ):
            if is_given and not is_of_use:
                raise EvoframeError(f"{setting}= is for a task with {need}, and task {self.name!r} is not one.")
        self.optimum = self.front = None
        if isinstance(self.space, Box):
            self.lower, self.upper, self.integers = self.space.lower, self.space.upper, self.space.integers
            self.optimum = None if optimum is None else as_point(self.name, optimum, self.lower, self.upper)
        if front is not None:
            points = np.atleast_1d(as_reals(front, f"The front of task {self.name!r}"))
            self.front = as_values(points, len(points), self.name, " That is its front.", self.objectives)
        functions = {"objective": objective, **self.constraints.functions}
        self._given_rng = {role for role, function in functions.items() if noisy and _takes_rng(function)}

    @property
    def dimension(self) -> int:
        return self.space.dimension

    @property
    def _needs(self) -> frozenset[str]:
        return super()._needs | self.space.needs

    @property
    def _users_code(self) -> list[object]:
        given = [self if self._has_own_evaluate else self.objective, *self.constraints.functions.values()]
        return [each for each in given if each is not None]

    @property
    def _can_evaluate(self) -> bool:
        return self.objective is not None or self._has_own_evaluate

    def evaluate(self, solutions: Any) -> Reals:
        """Return the objective's values, without any constraints."""
        return self._call_objective(solutions, None)[0]

    def violations(self, solutions: Any) -> Reals:
        """Return the sum of each solution's excesses over its constraints, which is 0 if it is feasible."""
        violations = as_outcomes(self._measure(solutions), self._signs).violations
        return violations if self.is_constrained else np.zeros(len(solutions))

    def _measure(self, solutions: Solutions, keys: Keys | None = None, *, is_first: bool = False) -> Values:
        if (
            is_first
            and len(solutions) > 1
            and (len(solutions) in (self.dimension, self.objectives) or self.is_constrained)
        ):
            # Functions written for one solution, or with a row for each constraint, would fit a square batch unnoticed.
            parts = slice(1), slice(1, None)
            return np.concatenate([self._measure(solutions[at], None if keys is None else keys[at]) for at in parts])
        if self._has_own_evaluate:
            return self._add_constraints(super()._measure(solutions, keys), {}, solutions, keys)
        values, found = self._call_objective(solutions, keys)
        return self._add_constraints(values, found, solutions, keys) if self.is_constrained else values

    def _measure_each(self, solutions: Solutions, keys: Keys | None) -> Iterator[Values]:
        # A plain objective of one solution may take a microsecond, so its batch is checked and copied only once.
        if self.batch or super()._needs or self._has_own_evaluate or self.objective is None:
            yield from super()._measure_each(solutions, keys)
            return
        for solution in self.space.batch(solutions):
            try:
                value = self.objective(solution)
            except Exception as error:
                raise self._failure("objective", error, solution) from error
            yield np.array([value]) if isinstance(value, float) else as_values([value], 1, self.name)

    def _read_told(self, returned: Any, solutions: Solutions) -> Values:
        if not len(solutions):
            return super()._read_told([] if isinstance(returned, tuple) else returned, solutions)
        values, found = self._split(returned, is_listed=self._is_listed(returned), may_hold_all=True)
        for role, table in found.items():
            is_arrays = isinstance(table, list) and all(isinstance(each, np.ndarray) for each in table)
            if is_arrays and self.batch and not self._is_listed(returned) and len(table) == np.size(table[0]) > 1:
                raise EvoframeError(f"The {role} of task {self.name!r} could be rows or columns. Use np.column_stack.")
        return self._add_constraints(super()._read_told(values, solutions), found, solutions, None)

    def _read_start(self, given: Any) -> Solutions:
        return self.space.read_start(given)

    def descent(self, solution: ArrayLike, allowance: float, key: int = 0) -> Descent:
        if self.gradient is None or not isinstance(self.space, Box):
            raise EvoframeError(
                f"A trainer needs the gradient of task {self.name!r}. Give it as ef.Task(..., gradient=), with bounds."
            )
        if self.integers.any():
            raise EvoframeError(f"A trainer cannot follow a gradient through the integers of task {self.name!r}.")

        def inside(point: Reals) -> Reals:
            return np.minimum(np.maximum(point, self.lower), self.upper)

        def value(point: Reals) -> float:
            return self.sign * self.evaluate(inside(point)[None]).item() if np.isfinite(point).all() else np.nan

        def slope(point: Reals) -> Reals:
            slopes = self.sign * np.asarray(self._call("gradient", self.gradient, inside(point)[None]), np.float64)
            if slopes.shape != (1, self.dimension):
                raise EvoframeError(
                    f"The gradient of task {self.name!r} is shaped {slopes.shape}, not {(1, self.dimension)}."
                )
            at_bound = np.where(slopes[0] > 0, point <= self.lower, point >= self.upper)
            return np.where(at_bound, 0, slopes[0])

        return Descent(FunctionObjective(value, slope, allowance), np.array(solution, np.float64), inside)

    def identity(self) -> dict[str, Any]:
        tolerance = self.constraints.tolerance if "equalities" in self.constraints.roles else None
        return self.space.identity() | {
            "maximise": self.maximise,
            "tolerance": tolerance,
            "front_size": self.front_size,
        }

    def save_solution(self, solution: Any) -> dict[str, Any]:
        return self.space.save(solution)

    def load_solution(self, saved: dict[str, Any]) -> Any:
        return self.space.load(saved)

    def load_batch(self, saved: Sequence[dict[str, Any]]) -> Solutions:
        return self.space.batch(list(map(self.load_solution, saved)))

    def _call_objective(self, solutions: Any, keys: Keys | None) -> tuple[Values, dict[str, Any]]:
        """Return the objective's values, and any constraints that it returns with them."""
        if self.objective is None:
            raise EvoframeError(f"Task {self.name!r} has no objective. Give it one, or use Search.ask and Search.tell.")
        returned = self._call("objective", self.objective, solutions, keys)
        found: dict[str, Any] = {}
        if self.constraints.returned:
            returned, found = self._split(returned, is_listed=not self.batch)
        if isinstance(returned, tuple) and self.objectives > 1:
            raise EvoframeError(f"Task {self.name!r} needs a column for each objective, as from np.column_stack.")
        return as_values(returned, len(solutions), self.name, _A_ROW_EACH if self.batch else "", self.objectives), found

    def _is_listed(self, returned: Any) -> bool:
        is_list_of_tuples = isinstance(returned, list) and all(isinstance(each, tuple) for each in returned)
        return is_list_of_tuples and bool(self.constraints.returned)

    def _split(self, returned: Any, *, is_listed: bool, may_hold_all: bool = False) -> tuple[Any, dict[str, Any]]:
        """Separate values from constraints. `is_listed` means an answer for each solution, and not one for all."""
        if not is_listed:
            return self.constraints.split(returned, self.name, may_hold_all=may_hold_all)
        answers = [self.constraints.split(each, self.name) for each in returned]
        found = {role: [each[role] for _, each in answers] for role in self.constraints.returned}
        return [value for value, _ in answers], found

    def _add_constraints(
        self, values: Values, found: dict[str, Any], solutions: Solutions, keys: Keys | None
    ) -> Values:
        if not self.is_constrained:
            return values
        for role in self.constraints.roles:
            if role not in found and role not in self.constraints.functions:
                raise EvoframeError(f"Task {self.name!r} has its own evaluate, so give its {role} as a function.")
            if role not in found:
                found[role] = self._call(role, self.constraints.functions[role], solutions, keys)
        return np.column_stack([values, *self.constraints.columns(found, len(solutions), self.name)])

    def _call(self, role: str, function: Any, solutions: Any, keys: Keys | None = None) -> Any:
        batch = self.space.batch(solutions)
        try:
            if role in self._given_rng:
                return self._call_with_rng(role, function, batch, keys)
            return function(batch) if self.batch else [function(solution) for solution in batch]
        except Exception as error:
            raise self._failure(role, error, batch) from error

    def _failure(self, role: str, error: Exception, batch: Any) -> EvaluationError:
        given, hint = (f"an array shaped {batch.shape}", _ONE_AT_A_TIME) if self.batch else ("one solution", "")
        return EvaluationError(f"The {role} of task {self.name!r}, given {given}, raised {error!r}.{hint}")

    def _call_with_rng(self, role: str, function: Any, batch: Solutions, keys: Keys | None) -> Any:
        def generator(rows: slice) -> np.random.Generator:
            return np.random.default_rng(None if keys is None else [*role.encode(), *keys[rows][:4].tolist()])

        if self.batch:
            return function(batch, rng=generator(slice(None)))
        return [function(solution, rng=generator(slice(row, row + 1))) for row, solution in enumerate(batch)]


def _as_directions(maximise: bool | Sequence[bool], objectives: int) -> bool | tuple[bool, ...]:
    directions = np.ravel(np.asarray(maximise, object)).tolist()
    for direction in directions:
        check_choice("maximise", direction, (True, False))
    if np.ndim(maximise) and len(directions) != objectives:
        raise EvoframeError(f"maximise must be True, False, or a list of {objectives}, not {maximise!r}.")
    return tuple(map(bool, directions)) if len(directions) > 1 else bool(directions[0])


def _takes_rng(function: Callable[..., Any] | None) -> bool:
    with suppress(TypeError, ValueError):  # It has no signature.
        return function is not None and "rng" in inspect.signature(function).parameters
    return False

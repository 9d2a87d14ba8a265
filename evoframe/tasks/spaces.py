"""A space says where a function's solutions lie: between bounds, over named variables, or among bits or orders."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvoframeError
from evoframe.tasks.bounds import as_bounds
from evoframe.tasks.variables import Bits, Choice, Integer, Permutation, Real

Solutions: TypeAlias = Any
"""A batch that a task can evaluate: usually an array with a row for each solution."""


class Space(ABC):
    encoding: ClassVar[str]
    """The name of the encoding that holds its solutions."""
    description: ClassVar[str]
    needs: ClassVar[frozenset[str]] = frozenset()
    task: str
    dimension: int
    count: float
    """The number of its solutions, or infinity if they are very many."""
    is_discrete = True
    dtype: ClassVar[type[np.number]] = np.int64

    def batch(self, solutions: Any) -> Solutions:
        """Copy solutions into the form that the objective takes."""
        table = np.array(solutions, self.dtype)
        if table.shape[1:] != (self.dimension,):
            raise EvoframeError(f"Task {self.task!r} takes solutions shaped (n, {self.dimension}), not {table.shape}.")
        return table

    @abstractmethod
    def complaint(self, solution: Any) -> str | None:
        """Say why a solution does not lie in this space, or return None if it does."""

    @abstractmethod
    def identity(self) -> dict[str, Any]: ...

    @abstractmethod
    def solution_at(self, number: int) -> Any:
        """Return a discrete space's solution with this number, from 0 up to its `count`."""

    def codes(self, solutions: Solutions) -> NDArray[np.int64]:
        """Return, for a discrete space, a row of whole numbers that tells each solution from all others."""
        return np.asarray(solutions, np.int64)

    def save(self, solution: Any) -> dict[str, Any]:
        """Return a solution as JSON values."""
        return {"values": np.asarray(solution).tolist()}

    def load(self, saved: dict[str, Any]) -> Any:
        return np.array(saved["values"])

    def read_start(self, given: Any) -> Solutions:
        """Check one solution or several, and make a batch of them."""
        solutions = self.batch(self._as_several(given))
        for solution in solutions:
            if complaint := self.complaint(solution):
                raise EvoframeError(f"A start of task {self.task!r} is outside its space: {complaint}.")
        return solutions

    def _as_several(self, given: Any) -> Any:
        return np.atleast_2d(given)


class Box(Space):
    encoding = "box"
    description = "a function between bounds (ef.Task)"
    dtype = np.float64

    def __init__(self, task: str, lower: ArrayLike, upper: ArrayLike, integers: ArrayLike) -> None:
        self.task = task
        self.lower, self.upper, self.integers = as_bounds(task, lower, upper, integers)
        self.dimension = len(self.lower)
        self.is_discrete = bool(self.integers.all() and np.abs([self.lower, self.upper]).max() < 2**53)
        self.count = math.prod((self.upper - self.lower + 1).tolist()) if self.is_discrete else math.inf

    def complaint(self, solution: Any) -> str | None:
        is_allowed = (self.lower <= solution) & (solution <= self.upper) & ~(self.integers & (solution % 1 != 0))
        if is_allowed.all():
            return None
        at = is_allowed.argmin()
        kind = "a whole number" if self.integers[at] else "a number"
        return f"at index {at} it has {solution[at]}, not {kind} from {self.lower[at]} to {self.upper[at]}"

    def solution_at(self, number: int) -> Any:
        return self.lower + _as_digits(number, self.upper - self.lower + 1)

    def identity(self) -> dict[str, Any]:
        return {"bounds": [self.lower, self.upper], "integers": self.integers}


class Named(Space):
    """Holds named variables, so a solution is a dict."""

    encoding = "named"
    description = "a function of named variables"

    def __init__(self, task: str, variables: Mapping[str, Real | Choice]) -> None:
        self.task = task
        self.variables = dict(variables)
        self.dimension = len(variables)
        for name, variable in self.variables.items():
            if not isinstance(name, str) or not isinstance(variable, Real | Choice):
                raise EvoframeError(
                    f"The space of task {task!r} maps names to ef.Real, ef.Integer or ef.Choice, "
                    f"and has {name!r}: {variable!r:.80}."
                )
        counts = list(map(_count, self.variables.values()))
        self.is_discrete = math.inf not in counts
        self.count = math.prod(map(float, counts))

    def batch(self, solutions: Any) -> Solutions:
        if not all(isinstance(each, Mapping) and each.keys() == self.variables.keys() for each in solutions):
            raise EvoframeError(
                f"Task {self.task!r} takes a list of dicts of {list(self.variables)}, not {solutions!r:.120}."
            )
        return list(map(dict, solutions))

    def complaint(self, solution: Any) -> str | None:
        for name, variable in self.variables.items():
            if not variable.allows(solution[name]):
                return f"its {name} is {solution[name]!r:.80}, which {variable} does not allow"
        return None

    def read_start(self, given: Any) -> Solutions:
        return [self.load(self.save(solution)) for solution in super().read_start(given)]

    def solution_at(self, number: int) -> Any:
        digits = _as_digits(number, map(_count, self.variables.values()))
        return {
            name: variable.options[digit] if isinstance(variable, Choice) else int(variable.lower) + digit
            for (name, variable), digit in zip(self.variables.items(), digits, strict=True)
        }

    def codes(self, solutions: Solutions) -> NDArray[np.int64]:
        rows = [list(self.save(solution)["variables"].values()) for solution in solutions]
        return np.array(rows, np.int64).reshape(len(rows), self.dimension)

    def save(self, solution: Any) -> dict[str, Any]:
        """Return a solution as JSON values, with each choice as its place among the options."""
        plain = {
            name: variable.place(solution[name]) if isinstance(variable, Choice) else float(solution[name])
            for name, variable in self.variables.items()
        }
        return {"variables": plain}

    def load(self, saved: dict[str, Any]) -> Any:
        plain, solution = saved["variables"], {}
        for name, variable in self.variables.items():
            if isinstance(variable, Choice):
                solution[name] = variable.options[plain[name]]
            else:
                solution[name] = int(plain[name]) if isinstance(variable, Integer) else plain[name]
        return solution

    def identity(self) -> dict[str, Any]:
        identity: dict[str, Any] = {"variables": list(self.variables)}
        for name, variable in self.variables.items():
            if isinstance(variable, Choice):
                identity |= {f"option {place + 1} of {name}": each for place, each in enumerate(variable.options)}
            else:
                identity[f"variable {name}"] = [type(variable).__name__, variable.lower, variable.upper, variable.log]
        return identity

    def _as_several(self, given: Any) -> Any:
        return [given] if isinstance(given, Mapping) else given


class _Sequences(Space):
    def __init__(self, task: str, size: int) -> None:
        self.task = task
        self.dimension = int(size)

    def identity(self) -> dict[str, Any]:
        return {"space": f"{self.encoding} of {self.dimension}"}

    def _as_several(self, given: Any) -> Any:
        table = np.atleast_2d(given)
        if table.dtype.kind not in "biuf" or (table % 1 != 0).any():
            raise EvoframeError(f"A start of task {self.task!r} must be whole numbers, not {given!r:.80}.")
        return table


class BitStrings(_Sequences):
    encoding = "bits"
    description = "a function of bits"
    needs = frozenset({"bits"})

    def __init__(self, task: str, size: int) -> None:
        super().__init__(task, size)
        self.count = 2**size if size < 64 else math.inf

    def complaint(self, solution: Any) -> str | None:
        return None if np.isin(solution, (0, 1)).all() else "it holds more than zeros and ones"

    def solution_at(self, number: int) -> Any:
        return _as_digits(number, [2] * self.dimension)


class Orders(_Sequences):
    encoding = "permutation"
    description = "a function of an order"
    needs = frozenset({"orders"})

    def __init__(self, task: str, size: int) -> None:
        super().__init__(task, size)
        self.count = math.factorial(size) if size < 20 else math.inf

    def complaint(self, solution: Any) -> str | None:
        is_order = (np.sort(solution) == np.arange(self.dimension)).all()
        return None if is_order else f"it does not hold each number from 0 to {self.dimension - 1} once"

    def solution_at(self, number: int) -> Any:
        unused = list(range(self.dimension))
        return [unused.pop(digit) for digit in _as_digits(number, range(self.dimension, 0, -1))]


def as_space(task: str, lower: ArrayLike | None, upper: ArrayLike | None, integers: ArrayLike, space: object) -> Space:
    if space is None and lower is not None and upper is not None:
        return Box(task, lower, upper, integers)
    if lower is None and upper is None and not np.any(integers) and not isinstance(integers, Sequence):
        match space:
            case Bits(size):
                return BitStrings(task, size)
            case Permutation(size):
                return Orders(task, size)
            case Mapping() if space:
                return Named(task, space)
    raise EvoframeError(
        f"Task {task!r} needs either lower and upper, or else space=: ef.Bits, ef.Permutation, "
        "or a dict from names to ef.Real, ef.Integer and ef.Choice."
    )


def _as_digits(number: int, bases: Iterable[float]) -> list[int]:
    """Write a number with a base for each digit, the least significant first."""
    digits = []
    for base in bases:
        number, digit = divmod(number, int(base))
        digits.append(digit)
    return digits


def _count(variable: Real | Choice) -> float:
    if isinstance(variable, Choice):
        return len(variable.options)
    return variable.upper - variable.lower + 1 if isinstance(variable, Integer) else math.inf

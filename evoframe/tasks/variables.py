"""These are the kinds of variable that `ef.Task(space=...)` takes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError, check_choice, check_number

MOST_OPTIONS = 10_000
MOST_PLACES = 10_000_000


@dataclass(frozen=True)
class Real:
    """Stands for a number from `lower` to `upper`. With `log`, each factor of ten is searched as much as any other."""

    lower: float
    upper: float
    log: bool = False

    def __post_init__(self) -> None:
        check_number("A variable's lower bound", self.lower)
        check_number("A variable's upper bound", self.upper, self.lower)
        check_choice("log", self.log, (True, False))
        if self.log and self.lower <= 0:
            raise EvoframeError(f"A log scale needs a lower bound above 0, not {self.lower}.")

    def from_unit(self, shares: Reals) -> NDArray[Any]:
        """Return the values at these shares of the way from one bound to the other."""
        return np.clip(self._stretch(shares, self.lower, self.upper), self.lower, self.upper)

    def to_unit(self, values: Reals) -> Reals:
        return self._to_shares(values, self.lower, self.upper)

    def allows(self, value: Any) -> bool:
        return isinstance(value, int | float | np.integer | np.floating) and bool(self.lower <= value <= self.upper)

    def _stretch(self, shares: Reals, lower: float, upper: float) -> Reals:
        if self.log:
            return np.exp(math.log(lower) + shares * (math.log(upper) - math.log(lower)))
        return lower + shares * (upper - lower)

    def _to_shares(self, values: Reals, lower: float, upper: float) -> Reals:
        if self.log:
            values, lower, upper = np.log(values), math.log(lower), math.log(upper)
        return np.clip((values - lower) / (upper - lower), 0, 1) if upper > lower else np.full(len(values), 0.5)


@dataclass(frozen=True)
class Integer(Real):
    """Stands for a whole number from `lower` to `upper`, both included."""

    def __post_init__(self) -> None:
        check_number("An integer's lower bound", self.lower, -(2**52), 2**52, whole=True)
        check_number("An integer's upper bound", self.upper, self.lower, 2**52, whole=True)
        super().__post_init__()

    def from_unit(self, shares: Reals) -> NDArray[Any]:
        values = np.rint(self._stretch(shares, self.lower - 0.5, self.upper + 0.5))
        return np.clip(values, self.lower, self.upper).astype(np.int64)

    def to_unit(self, values: Reals) -> Reals:
        return self._to_shares(values, self.lower - 0.5, self.upper + 0.5)

    def allows(self, value: Any) -> bool:
        return super().allows(value) and value == int(value)


class Choice:
    """Stands for one of these options, which may be any objects. They have no order."""

    def __init__(self, options: Iterable[Any]) -> None:
        if isinstance(options, str | set | frozenset) or not isinstance(options, Iterable):
            raise EvoframeError(f"A choice takes a list of options, not {options!r:.80}.")
        self.options = list(options)
        check_number("The number of a choice's options", len(self.options), 1, MOST_OPTIONS)
        self._places = {id(option): place for place, option in enumerate(self.options)}
        if len(self._places) < len(self.options):
            raise EvoframeError(f"An option stands twice in {self}.")

    def place(self, option: Any) -> int | None:
        """Return the index of this very object among the options, or else that of an equal one."""
        if (place := self._places.get(id(option))) is not None:
            return place
        return next((place for place, each in enumerate(self.options) if are_equal(each, option)), None)

    def allows(self, value: Any) -> bool:
        return self.place(value) is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return Choice, (self.options,)  # A copy's options are other objects.

    def __repr__(self) -> str:
        return f"Choice({self.options!r:.200})"


@dataclass(frozen=True)
class Bits:
    """Stands for a string of `size` zeros and ones."""

    size: int

    def __post_init__(self) -> None:
        check_number("The number of bits", self.size, 1, MOST_PLACES, whole=True)


@dataclass(frozen=True)
class Permutation:
    """Stands for an order of the numbers from 0 to `size` - 1."""

    size: int

    def __post_init__(self) -> None:
        check_number("The size of a permutation", self.size, 1, MOST_PLACES, whole=True)


def are_equal(one: Any, other: Any) -> bool:
    """Compare two options. True is not 1 here, and arrays are equal as wholes."""
    if isinstance(one, bool | np.bool_) != isinstance(other, bool | np.bool_):
        return False
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return np.array_equal(one, other)
    try:
        return one is other or bool(one == other)
    except ValueError:  # They hold arrays.
        return False

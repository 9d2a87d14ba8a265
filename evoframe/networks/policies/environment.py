"""The base of compiled environments."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from evoframe.errors import EvoframeError

Numbers = Sequence[Any]
Line = Sequence[tuple[float, float]]


class Environment(ABC):
    """A simulation in plain arithmetic, which evoframe compiles to run many episodes at once.

    Its constructor takes its physical constants. `start`, `step` and `observe` may use Python's
    operators, NumPy's elementary functions, `np.where`, `np.clip` and your own helpers. They cannot branch on the
    state. `rng` has `random`, `uniform` and `normal`.
    """

    steps: int = 1000
    """The most that an episode takes."""
    episodes: ClassVar[int] = 8
    """How many make one evaluation, if they are random."""
    scales: ClassVar[Sequence[float] | None] = None
    """Each observation's usual size, by which the search divides it."""

    @property
    @abstractmethod
    def actions(self) -> int | Sequence[tuple[float, float]]:
        """How many there are to choose from, or else (low, high) for each number of an action."""

    @property
    def goal(self) -> float | None:
        """The mean return at which a task is solved."""
        return None

    @abstractmethod
    def start(self, rng: Any) -> Numbers:
        """An episode's first state."""

    @abstractmethod
    def step(self, state: Numbers, action: Any, rng: Any) -> tuple[Numbers, Any, Any]:
        """The next state, the reward, and whether the episode has ended. `action` counts from 0, or is a tuple."""

    def observe(self, state: Numbers) -> Numbers:
        """What the policy sees."""
        return state

    def draw(self, state: Sequence[float]) -> Sequence[Line]:
        """For animations: lines through (x, y) points. It is ordinary Python, and is not compiled."""
        raise EvoframeError(f"To be animated, the environment {type(self).__name__} needs a method draw(state).")

"""`ef.Environment` is the base class of compiled environments."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from evoframe.errors import EvoframeError

Numbers = Sequence[Any]
Line = Sequence[tuple[float, float]]


class Environment(ABC):
    """Describes a simulation in plain arithmetic, which evoframe compiles to run many episodes at once.

    Its constructor takes its physical constants. `start`, `step` and `observe` may use Python's
    operators, NumPy's elementary functions, `np.where`, `np.clip` and your own helpers. They cannot branch on the
    state. `rng` has `random`, `uniform` and `normal`.
    """

    steps: int = 1000
    """The most steps that an episode takes."""
    episodes: ClassVar[int] = 8
    """The number of episodes in one evaluation, if they are random."""
    scales: ClassVar[Sequence[float] | None] = None
    """Each observation's usual size, by which the search divides it."""

    @property
    @abstractmethod
    def actions(self) -> int | Sequence[tuple[float, float]]:
        """The number of actions to choose from, or else (low, high) for each number of an action."""

    @property
    def goal(self) -> float | None:
        """The mean return at which a task is solved."""
        return None

    @abstractmethod
    def start(self, rng: Any) -> Numbers:
        """Return an episode's first state."""

    @abstractmethod
    def step(self, state: Numbers, action: Any, rng: Any) -> tuple[Numbers, Any, Any]:
        """Return the next state, the reward, and whether the episode ended. `action` counts from 0, or is a tuple."""

    def observe(self, state: Numbers) -> Numbers:
        """Return what the policy sees."""
        return state

    def draw(self, state: Sequence[float]) -> Sequence[Line]:
        """Return lines through (x, y) points, for animations. It is ordinary Python, and is not compiled."""
        raise EvoframeError(f"To be animated, the environment {type(self).__name__} needs a method draw(state).")

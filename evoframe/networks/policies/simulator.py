"""A `Simulator` is what a policy task needs of an environment, whether compiled or Gymnasium's."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvaluationError
from evoframe.networks.architecture import Architecture
from evoframe.networks.policies.actions import Actions
from evoframe.tasks.base import Keys

if TYPE_CHECKING:
    from PIL.Image import Image

Frames = Iterator["Image"]

MAX_STEPS = 10_000_000  # A lane counts its steps in a float32.


class Simulator(ABC):
    name: str
    actions: Actions
    centres: Reals
    scales: Reals
    """The divisors of the observations. The search sees (observation - centre) / scale."""
    steps: int | None
    goal: float | None
    episodes: int
    """The usual number of episodes in one evaluation."""
    is_random: bool
    code: list[object]
    """The functions, classes and objects that define the environment, which a resumed run looks for edits in."""
    chunk: int
    """The number of networks that are worth a call to a worker."""

    @abstractmethod
    def returns(self, shape: Architecture, population: Floats, keys: Keys, episodes: int) -> Reals:
        """Give the returns, shaped (networks, episodes), on raw observations. Equal keys give the same starts."""

    @abstractmethod
    def frames(self, shape: Architecture, weights: Floats, key: int, steps: int) -> Frames:
        """Draw the first steps of one episode."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return the settings that decide the environment's behaviour, as far as they are known."""

    def not_finite_error(self, what: str) -> EvaluationError:
        return EvaluationError(f"The environment {self.name!r} gave {what} that is NaN or infinite.")

"""What a policy task needs of an environment, compiled or Gymnasium's."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvaluationError
from evoframe.networks.architecture import Architecture
from evoframe.networks.policies.actions import Actions
from evoframe.tasks.base import Keys

if TYPE_CHECKING:
    from PIL.Image import Image

Weights = NDArray[np.float32]

MAX_STEPS = 10_000_000  # A lane counts its steps in a float32.


class Simulator(ABC):
    name: str
    actions: Actions
    centres: NDArray[np.float64]
    scales: NDArray[np.float64]
    """The search sees (observation - centre) / scale."""
    steps: int | None
    goal: float | None
    episodes: int
    """The usual number for one evaluation."""
    is_random: bool
    chunk: int
    """How many networks are worth a call to a worker."""

    @abstractmethod
    def returns(self, shape: Architecture, population: Weights, keys: Keys, episodes: int) -> NDArray[np.float64]:
        """Shaped (networks, episodes). The weights take raw observations. Equal keys give the same starts."""

    @abstractmethod
    def frames(self, shape: Architecture, weights: Weights, key: int, steps: int) -> Iterator["Image"]:
        """Pictures of one episode, or of its first steps."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Those that decide its behaviour, as far as they are known."""

    def not_finite(self, what: str) -> EvaluationError:
        return EvaluationError(f"The environment {self.name!r} gave {what} that is NaN or infinite.")

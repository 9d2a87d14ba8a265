"""`WeightsTask` is the base of the tasks that find the weights of a given architecture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError
from evoframe.networks.architecture import Architecture
from evoframe.networks.network import Network
from evoframe.tasks.base import BaseTask


@dataclass(eq=False, repr=False, kw_only=True)
class WeightsTask(BaseTask):
    """A solution is a row of flat weights."""

    name: str
    architecture: Architecture
    goal: float | None = None
    version: str | None = None

    default_encoding = "uda"

    @property
    def dimension(self) -> int:
        return self.architecture.weight_count

    def network(self, solution: ArrayLike) -> Network:
        return Network(self.architecture, solution)

    def _read_start(self, given: Any) -> Floats:
        starts = [given] if isinstance(given, Network) or (np.ndim(given) == 1 and np.isscalar(given[0])) else given
        for each in starts:
            if isinstance(each, Network) and each.architecture != self.architecture:
                raise EvoframeError(f"A start of task {self.name!r} is another network: {each}.")
        rows = [self._solution_for(each) if isinstance(each, Network) else each for each in starts]
        return np.array([Network(self.architecture, row).weights for row in rows])

    def start_from(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw weights, and leave the biases at zero: large ones saturate the units, so that changes do nothing."""
        limits = self._starting_limits() * ~self.architecture.is_bias
        return rng.uniform(-limits, limits, (count, len(limits))).astype(np.float32)

    def identity(self) -> dict[str, Any]:
        shape = self.architecture
        return {"sizes": str(shape), "activation": shape.activation, "output": shape.output, "biases": shape.biases}

    def metrics(self) -> dict[str, int]:
        return {} if self.goal is None else {"solved": -1}

    def save_solution(self, solution: Any) -> dict[str, Any]:
        return self.network(solution).to_dict()

    def load_solution(self, saved: dict[str, Any]) -> Network:
        return Network.from_dict(saved)

    def load_batch(self, saved: Sequence[dict[str, Any]]) -> Floats:
        return np.array([each["weights"] for each in saved], np.float32)

    def _starting_limits(self) -> Reals:
        return self.architecture.initial_limits

    def _solution_for(self, network: Network) -> Floats:
        return network.weights

    def _weights(self, solutions: ArrayLike) -> Floats:
        batch = np.asarray(solutions, np.float32)
        if batch.shape[1:] != (self.dimension,):
            raise EvoframeError(f"Task {self.name!r} takes solutions shaped (n, {self.dimension}), not {batch.shape}.")
        return batch

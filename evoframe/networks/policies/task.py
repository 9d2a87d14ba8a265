"""A `PolicyTask` finds a policy for an environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError, check_choice, check_number
from evoframe.networks.network import Network
from evoframe.networks.policies.policy import Policy
from evoframe.networks.policies.simulator import Simulator
from evoframe.networks.weights_task import WeightsTask
from evoframe.storage.files import atomic_write
from evoframe.tasks.base import Keys

_STARTING_GAIN = 7
_LARGEST_START = 5  # What UDA holds by default.


@dataclass(eq=False, repr=False, kw_only=True)
class PolicyTask(WeightsTask):
    """Maximise the mean return of `episodes` episodes. `policy_tasks` makes these.

    A solution is the flat weights of a network that sees scaled observations.
    """

    simulator: Simulator
    episodes: int

    description = "a policy for an environment"
    maximise = True
    shares_noise = True

    def __post_init__(self) -> None:
        self.noisy = self.simulator.is_random
        self.chunk = self.simulator.chunk

    @property
    def _users_code(self) -> list[object]:
        return self.simulator.code if type(self) is PolicyTask else [self, *self.simulator.code]

    def evaluate(self, solutions: ArrayLike) -> Reals:
        """Return the mean returns from one fixed set of starts. A run draws new ones for each generation."""
        return self.returns(solutions).mean(axis=1)  # type: ignore[no-any-return]

    def sample(self, solutions: ArrayLike, keys: Keys) -> Reals:
        return self._returns(self._weights(solutions), keys, self.episodes).mean(axis=1)  # type: ignore[no-any-return]

    def returns(self, solutions: ArrayLike, episodes: int | None = None, seed: int = 0) -> Reals:
        """Return each episode's return, shaped (solutions, episodes). All solutions face the same starts."""
        check_number("episodes", episodes, 1, 10**7, whole=True, optional=True)
        check_number("seed", seed, 0, 2**64 - 1, whole=True)
        weights = self._weights(solutions)
        return self._returns(weights, np.full(len(weights), seed, np.uint64), episodes or self.episodes)

    def network(self, solution: ArrayLike) -> Policy:
        return Policy(
            self.architecture,
            self._unscale(self._weights(np.asarray(solution)[None]))[0],
            self.simulator.actions,
        )

    def animate(self, solution: ArrayLike, path: str | PathLike[str], *, steps: int = 500, seed: int = 0) -> None:
        """Write a GIF of an episode's first steps."""
        from evoframe.plots.animation import write_animation

        check_choice("animation format", Path(path).suffix.lower(), [".gif"])
        check_number("steps", steps, 1, 5000, whole=True)
        check_number("seed", seed, 0, 2**64 - 1, whole=True)
        weights = self.network(solution).weights
        with atomic_write(Path(path)) as file:
            write_animation(self.simulator.frames(self.architecture, weights, seed, steps), file)

    def identity(self) -> dict[str, Any]:
        settings = {f"setting {name}": value for name, value in self.simulator.settings().items()}
        return super().identity() | settings | {"episodes": self.episodes, "steps": self.simulator.steps}

    def save_solution(self, solution: Any) -> dict[str, Any]:
        return super().save_solution(solution) | {"values": np.asarray(solution).tolist()}

    def load_solution(self, saved: dict[str, Any]) -> Policy:
        return Policy.from_dict(saved)

    def load_batch(self, saved: Sequence[dict[str, Any]]) -> Floats:
        return np.array([each["values"] for each in saved], np.float32)

    def _returns(self, weights: Floats, keys: Keys, episodes: int) -> Reals:
        if len(keys) != len(weights):
            raise EvoframeError(f"Task {self.name!r} needs a key for each of {len(weights)} solutions.")
        is_finite = np.isfinite(weights).all(axis=1)  # Otherwise the environment would be blamed for the NaN.
        returns = np.full((len(weights), episodes), np.nan)
        population = self._unscale(weights[is_finite])
        returns[is_finite] = self.simulator.returns(
            self.architecture, population, np.asarray(keys)[is_finite], episodes
        )
        return returns

    def _starting_limits(self) -> Reals:
        # Wider than for training: nearly linear policies all settle on one poor habit, such as spinning a pendulum.
        return np.minimum(_STARTING_GAIN * self.architecture.initial_limits, _LARGEST_START)

    def _solution_for(self, network: Network) -> Floats:
        return self.architecture.for_inputs(network.weights, self.simulator.centres, self.simulator.scales)

    def _unscale(self, weights: Floats) -> Floats:
        centres, scales = self.simulator.centres, self.simulator.scales
        return self.architecture.for_inputs(weights, -centres / scales, 1 / scales)

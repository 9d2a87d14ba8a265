"""A `Policy` is a network that chooses actions."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Floats
from evoframe.errors import EvoframeError
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels.episodes import outputs_scratch, policy_outputs
from evoframe.networks.kernels.simd import TILE
from evoframe.networks.network import Network
from evoframe.networks.policies.actions import Actions, actions_from_dict
from evoframe.storage.archives import read_archive, write_archive

FORMAT, VERSION = "evoframe policy", 1


class Actors:
    """Runs networks of one architecture, each on an observation of its own, all in one call."""

    def __init__(self, shape: Architecture, population: Floats, actions: Actions) -> None:
        self._shape = shape
        self._actions = actions
        self._padded = np.zeros((len(population), shape.weight_count + TILE), np.float32)
        self._padded[:, :-TILE] = population
        self._codes = shape.for_kernels()
        self._scratch = outputs_scratch(shape.sizes)

    def act(self, members: NDArray[np.int64], observations: Any) -> NDArray[Any]:
        """Return an action from each of these members."""
        inputs, sizes = np.array(observations, np.float32, order="C"), self._shape.sizes
        if inputs.shape != (len(members), sizes[0]):
            raise EvoframeError(f"An observation must be {sizes[0]} numbers, not shaped {inputs.shape[1:]}.")
        outputs = np.empty((len(members), sizes[-1]), np.float32)
        if not policy_outputs(*self._codes, self._padded, members, inputs, self._scratch, outputs):
            raise EvoframeError("An observation is NaN or infinite.")
        return self._actions.choose(outputs)


class Policy(Network):
    """Maps observations, as the environment gives them, to actions. Any scaling is part of its first layer."""

    def __init__(self, architecture: Architecture, weights: ArrayLike, actions: Actions) -> None:
        super().__init__(architecture, weights)
        if (architecture.sizes[-1], architecture.output) != (actions.width, actions.output):
            raise EvoframeError(f"These actions need {actions.width} outputs, activated by {actions.output}.")
        self.actions = actions

    def act(self, observation: ArrayLike) -> Any:
        """Return the action for one observation, or an array of actions for rows of them."""
        try:
            observations = np.asarray(observation, np.float32)
        except (TypeError, ValueError) as error:
            inputs = self.architecture.sizes[0]
            raise EvoframeError(f"An observation must be {inputs} numbers, not {observation!r:.80}.") from error
        rows = observations if observations.ndim == 2 else observations[None]
        actions = Actors(self.architecture, self.weights[None], self.actions).act(np.zeros(len(rows), np.int64), rows)
        return actions if observations.ndim == 2 else self.actions.to_list(actions)[0]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"actions": self.actions.to_dict()}

    @classmethod
    def from_dict(cls, contents: Mapping[str, Any]) -> "Policy":
        network = Network.from_dict(contents)
        return cls(network.architecture, network.weights, actions_from_dict(contents["actions"]))

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `ef.load_policy` and `evoframe export` read."""
        write_archive(Path(path), FORMAT, VERSION, self.to_dict() | {"weights": self.weights})

    def export(self, path: str | PathLike[str]) -> None:
        """Write ONNX that maps rows of `observations` to `actions`."""
        from evoframe.networks.onnx import FLOAT, Graph

        graph = Graph()
        observations = graph.input("observations", FLOAT, self.architecture.sizes[0])
        self.actions.export(graph, graph.network(self, observations))
        graph.write(Path(path))

    def __repr__(self) -> str:
        return f"Policy({self.architecture}, activation={self.architecture.activation!r})"


def load_policy(path: str | PathLike[str]) -> Policy:
    """Read a file that a policy's `save` or `evoframe run --save` wrote. It runs no code from the file."""
    return read_archive(Path(path), FORMAT, VERSION, Policy.from_dict)


def is_policy_file(path: Path) -> bool:
    """Tell whether the file says that it is a policy. Loading gives the error for one that is missing or damaged."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            return bool(json.loads(archive["manifest"].tobytes())["format"] == FORMAT)
    except Exception:
        return False

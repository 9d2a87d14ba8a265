"""This prunes and grows hidden units, while changing a network's function as little as possible."""

from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Floats, Reals

_LARGEST_RMS = 4.0  # A unit whose weights have a larger root mean square counts as saturated.
_NOISE = 0.05  # The deviation that is added to every weight.


class NetworkEditor:
    """Prunes and grows a network, as it is for a task's standardised inputs. `passes` counts its forward passes."""

    def __init__(self, task: ef.NetworkTask, network: ef.Network, rng: np.random.Generator) -> None:
        self.task = task
        self.rng = rng
        self.passes = 0
        shape = network.architecture
        self.layers = shape.layers(task.standardised(shape, network.weights).astype(float))

    def fit_to_task(self) -> None:
        """Prune or grow each hidden layer to the task's width. If the depths differ, the layers above start afresh."""
        shape = self.task.architecture
        shared = min(len(self.layers) - 1, len(shape.hidden))
        for layer, width in enumerate(shape.hidden[:shared]):
            surplus = self.layers[layer].shape[1] - width
            if surplus > 0:
                self.prune(layer, surplus)
            for _ in range(-surplus):
                self.grow(layer)
        if len(self.layers) != len(shape.sizes) - 1:
            fresh = shape.layers(self.rng.uniform(-shape.initial_limits, shape.initial_limits))
            self.layers[shared:] = fresh[shared:]

    def replace_unit(self) -> None:
        if len(self.layers) > 1:
            layer = int(self.rng.integers(len(self.layers) - 1))
            self.prune(layer, 1, at_random=True)
            self.grow(layer)

    def prune(self, layer: int, count: int, at_random: bool = False) -> None:
        """Remove the units that the others predict best, and refit the layer above by least squares."""
        values = self._unit_outputs(layer)
        mean = values.mean(axis=0)
        covariance = np.atleast_2d(np.cov(values.T, bias=True))
        ridge = 1e-6 * (1 + covariance.max())  # Duplicates and dead units would make the covariance singular.
        precision = np.linalg.inv(covariance + ridge * np.eye(len(mean)))
        for _ in range(count):
            above = self.layers[layer + 1]
            saliency = (above[:-1] ** 2).sum(axis=1) / precision.diagonal()
            unit = self.rng.integers(len(saliency)) if at_random else saliency.argmin()
            relation = precision[unit] / precision[unit, unit]  # relation @ (values - mean) is nearest to 0.
            above = above - np.outer(np.append(relation, -relation @ mean), above[unit])
            rest = np.arange(len(mean)) != unit
            self.layers[layer] = self.layers[layer][:, rest]
            self.layers[layer + 1] = np.delete(above, unit, axis=0)
            mean = mean[rest]
            precision = (precision - np.outer(precision[unit], relation))[rest][:, rest]

    def grow(self, layer: int) -> None:
        """Add a unit with small outgoing weights: a random one, or a copy of another with a new threshold."""
        rng = self.rng
        below, above = self.layers[layer : layer + 2]
        if below.size and rng.random() < 0.5:
            unit = below[:, rng.integers(below.shape[1])].copy()
            unit[:-1] += rng.normal(0, 0.1 * _rms(unit), len(unit) - 1)
            unit[-1] += rng.normal(0, np.linalg.norm(unit[:-1]))
        else:
            grown = ef.Architecture((len(below) - 1, below.shape[1] + 1), self.task.architecture.activation)
            limit = grown.initial_limits[0]
            unit = rng.uniform(-limit, limit, len(below))
        outgoing = rng.normal(0, 0.1, above.shape[1])
        self.layers[layer] = np.column_stack([below, unit])
        self.layers[layer + 1] = np.insert(above, -1, outgoing, axis=0)

    def desaturate(self) -> Floats:
        """Scale saturated units back to where they can learn, and return the flat weights with a little noise."""
        for layer in self.layers:
            largest = _LARGEST_RMS * self.rng.lognormal(0, 0.3)
            layer *= largest / np.maximum(_rms(layer), largest)
        return self.task.unstandardised(self.task.architecture, self.rng.normal(_flat(self.layers), _NOISE))

    def _unit_outputs(self, layer: int) -> Reals:
        self.passes += 1
        lower = self.layers[: layer + 1]
        activation = self.task.architecture.activation
        rows = self.task.train.standardised
        shape = ef.Architecture((rows.X.shape[1], *(each.shape[1] for each in lower)), activation, activation)
        return ef.Network(shape, _flat(lower)).outputs(rows.X[rows.counted]).astype(float)


def _flat(layers: list[Reals]) -> Reals:
    return np.concatenate([layer.ravel() for layer in layers])


def _rms(weights: Reals) -> Any:
    return np.sqrt((weights**2).mean(axis=0))

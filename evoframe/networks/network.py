"""A `Network` is an architecture with its weights."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels.fitness import network_outputs
from evoframe.networks.kernels.tiles import as_tiles
from evoframe.networks.rows import as_inputs, as_numbers, match_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Network:
    """Holds a network's flat `weights`, layer by layer: W row by row and then b. `classes` is None for regression.

    `features` names the columns, so that a data frame's are matched by name.
    `training` holds evolved settings, such as "learning_rate", that a trainer uses where it has none of its own.
    """

    def __init__(
        self,
        architecture: Architecture,
        weights: ArrayLike,
        classes: ArrayLike | None = None,
        features: list[Any] | None = None,
        training: Mapping[str, float] | None = None,
    ) -> None:
        self.architecture = architecture
        self.features = features
        self.training = dict(training or {})
        self.weights = as_numbers("weights", weights)
        self.classes = None if classes is None else np.asarray(classes)
        if self.weights.shape != (architecture.weight_count,):
            raise EvoframeError(
                f"A {architecture} network has {architecture.weight_count} weights, not {self.weights.shape}."
            )

    def to_dict(self) -> dict[str, Any]:
        """Return the whole network as lists, numbers and text, which JSON can hold and `from_dict` reads."""
        return {
            "sizes": list(self.architecture.sizes),
            "activation": self.architecture.activation,
            "output": self.architecture.output,
            "weights": self.weights.tolist(),
            "classes": None if self.classes is None else self.classes.tolist(),
            "features": None if self.features is None else list(self.features),
            "training": {name: float(value) for name, value in self.training.items()},
        }

    @classmethod
    def from_dict(cls, contents: Mapping[str, Any]) -> "Network":
        """Rebuild the network that `to_dict` described. The classes, features and training may be left out."""
        return cls(
            Architecture(contents["sizes"], contents["activation"], contents["output"]),
            contents["weights"],
            contents.get("classes"),
            contents.get("features"),
            contents.get("training"),
        )

    @property
    def layers(self) -> list[tuple[Floats, Floats]]:
        """The views (W, b) of each layer, with W shaped (inputs, units)."""
        return [(layer[:-1], layer[-1]) for layer in self.architecture.layers(self.weights)]

    def outputs(self, X: ArrayLike) -> Floats:
        """Return the output layer's values, shaped (rows, outputs)."""
        shape = self.architecture
        inputs = as_inputs("X", match_columns("X", X, self.features), columns=shape.sizes[0])
        return network_outputs(self.weights, shape.sizes, shape.activation, shape.output, as_tiles(inputs), len(inputs))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return a label for each row, in the form that the labels were given, or else the predicted values."""
        outputs = self.outputs(X)
        if self.classes is None:
            return outputs[:, 0] if outputs.shape[1] == 1 else outputs
        return as_labels(outputs, self.classes)

    def predict_proba(self, X: ArrayLike) -> Reals:
        """Return the probability of each of `classes`, for each row."""
        if self.classes is None or self.architecture.output not in ("sigmoid", "softmax"):
            raise EvoframeError("Only a classifier with a sigmoid or softmax output has probabilities.")
        return as_probabilities(self.outputs(X))

    def plot(self) -> "Figure":
        """Draw the units and their connections: blue for positive weights, red for negative, bolder for larger."""
        from evoframe.plots.network import draw_network

        return draw_network([W for W, _ in self.layers])

    def to_frame(self) -> "DataFrame":
        """Return a data frame with a row for each layer."""
        import pandas as pd

        shape = self.architecture
        rows = [
            (*W.shape, activation, W.size + b.size, max(abs(W).max(), abs(b).max()))
            for (W, b), activation in zip(self.layers, shape.activations, strict=True)
        ]
        layers = [*(f"hidden {number + 1}" for number in range(len(shape.hidden))), "output"]
        return pd.DataFrame(rows, layers, ["inputs", "units", "activation", "weights", "largest weight"])

    def _repr_html_(self) -> str:
        return f"<p>Network {self.architecture}</p>{self.to_frame().to_html(float_format='{:.3g}'.format)}"

    def __repr__(self) -> str:
        shape = self.architecture
        return f"Network({shape}, activation={shape.activation!r}, output={shape.output!r})"


def as_labels(outputs: Floats, classes: NDArray[Any]) -> NDArray[Any]:
    """Choose each row's class. A tie goes to the first, so that the label is the argmax of `as_probabilities`."""
    chosen: NDArray[Any] = outputs[:, 0] > 0.5 if outputs.shape[1] == 1 else outputs.argmax(axis=1)
    return classes.take(chosen)


def as_probabilities(outputs: Floats) -> Reals:
    chances = outputs.astype(np.float64, order="C").clip(0, 1)
    if chances.shape[1] == 1:
        return np.hstack([1 - chances, chances])
    chances /= chances.sum(axis=1, keepdims=True)
    return chances

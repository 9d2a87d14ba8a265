"""An `Architecture` describes the shape of a network."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Floats, Mask, Reals
from evoframe.errors import EvoframeError, check_choice, check_number
from evoframe.jit import frozen
from evoframe.networks.kernels.layers import ACTIVATIONS, OUTPUTS

MAX_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class Architecture:
    """Holds the layer sizes from inputs to outputs, the hidden layers' activation, and the output layer's.

    With `biases=False`, the biases keep their places in the flat weights, and a search holds them at zero.
    """

    sizes: tuple[int, ...]
    activation: str = "sigmoid"
    output: str = "sigmoid"
    biases: bool = field(default=True, compare=False)

    def __post_init__(self) -> None:
        if len(self.sizes) < 2:
            raise EvoframeError(f"A network needs the sizes of its inputs and outputs at least, not {self.sizes}.")
        for size in self.sizes:
            check_number("A layer's width", size, 1, whole=True)
        object.__setattr__(self, "sizes", tuple(map(int, self.sizes)))
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("output activation", self.output, OUTPUTS)
        check_choice("biases", self.biases, (True, False))
        if self.output == "softmax" and self.sizes[-1] == 1:
            raise EvoframeError("A softmax over one output is always 1. Use a sigmoid.")
        if self.weight_count > MAX_WEIGHTS:
            raise EvoframeError(f"The network {self} has {self.weight_count:,} weights. The limit is {MAX_WEIGHTS:,}.")

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.sizes[1:-1]

    @property
    def activations(self) -> tuple[str, ...]:
        """The activation of each layer, the output layer included."""
        return (*[self.activation] * len(self.hidden), self.output)

    @cached_property
    def weight_count(self) -> int:
        """The number of weights and biases together, which is the length of the flat vector."""
        return sum((inputs + 1) * units for inputs, units in pairwise(self.sizes))

    @cached_property
    def is_bias(self) -> Mask:
        """A mask that marks the biases among the flat weights."""
        marks = np.zeros(self.weight_count, bool)
        for layer in self.layers(marks):
            layer[-1] = True
        return marks

    @cached_property
    def initial_limits(self) -> Reals:
        """The bound on each weight's starting value, which is Glorot's, widened for the sigmoid's low slope."""
        gain = 2 if self.activation == "sigmoid" else 1
        layers = list(pairwise(self.sizes))
        limits = [gain * (6 / (inputs + units)) ** 0.5 for inputs, units in layers]
        return np.repeat(limits, [(inputs + 1) * units for inputs, units in layers])

    def for_kernels(self) -> tuple[NDArray[np.int64], int, int]:
        """Return the sizes as an array, and the codes by which kernels know the two activations."""
        return frozen(self.sizes, np.int64), OUTPUTS.index(self.activation), OUTPUTS.index(self.output)

    def layers(self, weights: NDArray[Any]) -> list[NDArray[Any]]:
        """Split flat weights, or a batch of them, into a view for each layer: W, with b as its last row."""
        layers = []
        start = 0
        for inputs, units in pairwise(self.sizes):
            end = start + (inputs + 1) * units
            layers.append(weights[..., start:end].reshape(*weights.shape[:-1], inputs + 1, units))
            start = end
        return layers

    def for_inputs(self, weights: ArrayLike, mean: Reals, scale: Reals) -> Floats:
        """Return flat weights that compute from (x - mean) / scale what these compute from x."""
        moved = np.array(weights, np.float32)
        first = self.layers(moved)[0]
        first[..., -1, :] += mean @ first[..., :-1, :]
        first[..., :-1, :] *= scale[:, None]
        return moved

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

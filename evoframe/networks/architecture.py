"""The shape of a network."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from evoframe.errors import EvoframeError, check_choice, check_number
from evoframe.networks.kernels.layers import ACTIVATIONS, OUTPUTS

MAX_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class Architecture:
    """Layer sizes from inputs to outputs, the hidden layers' activation, and the output layer's."""

    sizes: tuple[int, ...]
    activation: str = "sigmoid"
    output: str = "sigmoid"

    def __post_init__(self) -> None:
        if len(self.sizes) < 2:
            raise EvoframeError(f"A network needs the sizes of its inputs and outputs at least, not {self.sizes}.")
        for size in self.sizes:
            check_number("A layer's width", size, 1, whole=True)
        object.__setattr__(self, "sizes", tuple(map(int, self.sizes)))
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("output activation", self.output, OUTPUTS)
        if self.output == "softmax" and self.sizes[-1] == 1:
            raise EvoframeError("A softmax over one output is always 1. Use a sigmoid.")
        if self.weight_count > MAX_WEIGHTS:
            raise EvoframeError(f"The network {self} has {self.weight_count:,} weights. The limit is {MAX_WEIGHTS:,}.")

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.sizes[1:-1]

    @cached_property
    def weight_count(self) -> int:
        """Weights and biases together: the length of the flat vector."""
        return sum((inputs + 1) * units for inputs, units in pairwise(self.sizes))

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

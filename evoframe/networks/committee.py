"""Networks that vote."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.jit import frozen
from evoframe.networks.kernels.layers import FEW_ROWS, OUTPUTS
from evoframe.networks.kernels.simd import TILE
from evoframe.networks.kernels.threads import new_scratch
from evoframe.networks.kernels.voting import add_outputs
from evoframe.networks.network import Network

_STRIP = 2


class Committee:
    """Its output is its networks' mean. A network with fewer inputs than others reads the first ones."""

    def __init__(self, networks: Sequence[Network]) -> None:
        self.networks = sorted(networks, key=lambda network: network.architecture.sizes[0])
        shapes = [network.architecture for network in self.networks]
        if len({(shape.activation, shape.output, shape.sizes[-1]) for shape in shapes}) != 1:
            raise EvoframeError("A committee needs networks with the same activations and outputs.")
        self.inputs = shapes[-1].sizes[0]
        self.outputs_count = shapes[0].sizes[-1]
        self.weight_count = sum(shape.weight_count for shape in shapes)
        padding = np.zeros(TILE, np.float32)  # The kernel reads up to a vector past the weights.
        self._weights = np.concatenate([*(network.weights for network in self.networks), padding])
        self._layouts = np.zeros((len(shapes), 2 + max(len(shape.sizes) for shape in shapes)), np.int64)
        start = 0
        for layout, shape in zip(self._layouts, shapes, strict=True):
            layout[: 2 + len(shape.sizes)] = start, len(shape.sizes) - 1, *shape.sizes
            start += shape.weight_count
        self._codes = OUTPUTS.index(shapes[0].activation), OUTPUTS.index(shapes[0].output)
        widest = max(max(shape.sizes[1:]) for shape in shapes)
        self._buffer = TILE * (_STRIP * widest + FEW_ROWS)

    def outputs(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """From (rows, inputs), best in column order, to (rows, outputs)."""
        if inputs.shape[1] < self.inputs:
            raise EvoframeError(f"The committee reads {self.inputs} inputs, not {inputs.shape[1]}.")
        totals = np.zeros((self.outputs_count, len(inputs)), np.float32)
        scratch = new_scratch(2 * self._buffer + _STRIP * TILE * self.inputs)
        add_outputs(
            self._weights,
            self._layouts,
            *self._codes,
            frozen(inputs.T, np.float32),
            _STRIP,
            self._buffer,
            scratch,
            totals,
        )
        totals /= len(self.networks)
        return totals.T

    def __reduce__(self) -> tuple[object, ...]:
        return Committee, (self.networks,)  # The packing fits this CPU only.

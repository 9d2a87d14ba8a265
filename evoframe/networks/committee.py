"""Networks that vote."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.jit import frozen
from evoframe.networks.kernels.layers import OUTPUTS
from evoframe.networks.kernels.simd import TILE
from evoframe.networks.kernels.threads import new_scratch
from evoframe.networks.kernels.tiles import as_tiles
from evoframe.networks.kernels.voting import LAYERS, SIZES, TABLE, WEIGHTS, add_outputs, scratch_size
from evoframe.networks.network import Network

Floats = NDArray[np.float32]


class Committee:
    """Its output is its networks' mean. A network with fewer inputs than others reads the first ones.

    The widest networks' inputs may end in `ladders`. A ladder is a run of inputs that rise by 1 in turn, and is given
    as their values at its foot. One height then says what they all are, so `outputs` takes that in their place, and
    looks up their part of the first layer in a table.
    """

    def __init__(self, networks: Sequence[Network], ladders: Sequence[Floats] = ()) -> None:
        self.networks = sorted(networks, key=lambda network: network.architecture.sizes[0])
        self._ladders = ladders
        shapes = [network.architecture for network in self.networks]
        if len({(shape.activation, shape.output, shape.sizes[-1]) for shape in shapes}) != 1:
            raise EvoframeError("A committee needs networks with the same activations and outputs.")
        self.weight_count = sum(shape.weight_count for shape in shapes)
        self.outputs_count = shapes[0].sizes[-1]
        self._plain = shapes[-1].sizes[0] - sum(map(len, ladders))
        if self._plain < 1 or any(self._plain < shape.sizes[0] < shapes[-1].sizes[0] for shape in shapes):
            raise EvoframeError("A committee's networks must read all of its ladders or none, after other inputs.")
        self.inputs = self._plain + len(ladders)
        self._rungs = np.cumsum([0, *(len(ladder) + 1 for ladder in ladders)], dtype=np.int64)
        self._codes = OUTPUTS.index(shapes[0].activation), OUTPUTS.index(shapes[0].output)
        self._widest = max(max(shape.sizes[1:]) for shape in shapes)
        self._scratch_size = scratch_size(self._plain, len(ladders), self._widest)
        self._pack()

    def outputs(self, inputs: Floats) -> Floats:
        """From (rows, inputs), best in column order, to (rows, outputs)."""
        if inputs.shape[1] != self.inputs:
            raise EvoframeError(f"The committee reads {self.inputs} inputs, not {inputs.shape[1]}.")
        totals = np.zeros((self.outputs_count, len(inputs)), np.float32)
        add_outputs(
            self._weights,
            self._tables,
            self._layouts,
            self._rungs,
            *self._codes,
            self._widest,
            frozen(inputs.T, np.float32),
            new_scratch(self._scratch_size),
            totals,
        )
        totals /= len(self.networks)
        return totals.T

    def __reduce__(self) -> tuple[object, ...]:
        return Committee, (self.networks, self._ladders)  # The packing fits this CPU only.

    def _pack(self) -> None:
        deepest = max(len(network.architecture.sizes) for network in self.networks)
        self._layouts = np.zeros((len(self.networks), SIZES + deepest), np.int64)
        weights: list[Floats] = []
        tables: list[Floats] = []
        for layout, network in zip(self._layouts, self.networks, strict=True):
            inputs, *sizes = network.architecture.sizes
            plain = min(inputs, self._plain)
            head, of_ladders, tail = np.split(network.weights, [plain * sizes[0], inputs * sizes[0]])
            layout[WEIGHTS] = sum(map(len, weights))
            layout[TABLE] = sum(map(len, tables)) if len(of_ladders) else -1
            layout[LAYERS] = len(sizes)
            layout[SIZES : SIZES + 1 + len(sizes)] = plain, *sizes
            weights += [head, tail]
            if len(of_ladders):
                tables.append(_table(self._ladders, of_ladders.reshape(-1, sizes[0])))
        padding = np.zeros(TILE, np.float32)  # The kernel reads up to a vector past the weights.
        self._weights = np.concatenate([*weights, padding])
        self._tables = as_tiles(np.concatenate([*tables, padding])[:, None]).ravel()  # Aligned with cache lines.


def _table(ladders: Sequence[Floats], weights: Floats) -> Floats:
    """What each ladder adds to each unit at each whole height, in the kernel's layout."""
    rungs = []
    parts = np.split(weights.astype(np.float64), np.cumsum([len(ladder) for ladder in ladders])[:-1])
    for foot, rises in zip(ladders, parts, strict=True):
        rungs.append(np.vstack([foot @ rises, rises]).cumsum(axis=0))
    return as_tiles(np.vstack(rungs).T, pad=0).ravel()

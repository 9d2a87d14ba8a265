"""One network's outputs."""

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen, kernel
from evoframe.networks.kernels.layers import activate, forward
from evoframe.networks.kernels.plans import ACTIVATION, BUFFER, LAYERS, OUTPUT, SIZES, STRIP, Codes, plan_for
from evoframe.networks.kernels.simd import TILE, address, advance, load, store
from evoframe.networks.kernels.threads import aligned, map_on_threads, new_scratch
from evoframe.networks.kernels.tiles import as_tiles

Floats = NDArray[np.float32]

_BLOCK_TILES = 256


def network_outputs(weights: Floats, sizes: tuple[int, ...], activation: str, output: str, inputs: Floats) -> Floats:
    """The output layer's values, shaped (rows, outputs)."""
    return tiled_outputs(weights, sizes, activation, output, as_tiles(inputs))[: len(inputs)]


def tiled_outputs(weights: Floats, sizes: tuple[int, ...], activation: str, output: str, tiles: Floats) -> Floats:
    """As `network_outputs`, with rows for the last tile's padding too."""
    plan = plan_for((sizes, activation, output, "mse", _BLOCK_TILES * TILE))
    weights = frozen(weights, np.float32)
    if weights.shape != plan.weights or tiles.shape[1] != sizes[0]:
        raise ValueError(f"The weights or the rows do not fit a network of sizes {sizes}.")
    outputs = np.empty((len(tiles), sizes[-1], TILE), np.float32)

    def fill(block: int) -> None:
        rows = slice(block * _BLOCK_TILES, (block + 1) * _BLOCK_TILES)
        _outputs(new_scratch(plan.scratch), plan.codes[0], weights, tiles[rows], outputs[rows])

    blocks = len(tiles) / _BLOCK_TILES
    map_on_threads(fill, -(-len(tiles) // _BLOCK_TILES), blocks * plan.work[0])
    return outputs.transpose(0, 2, 1).reshape(-1, sizes[-1])


@kernel
def _outputs(scratch: Floats, codes: Codes, weights: Floats, inputs: Floats, outputs: Floats) -> None:
    front = aligned(scratch)
    back = advance(front, codes[BUFFER])
    sizes, layers = advance(address(codes), SIZES), codes[LAYERS]
    units = sizes[layers]
    for first in range(0, len(inputs), codes[STRIP]):
        tiles = min(codes[STRIP], len(inputs) - first)
        source = advance(address(inputs), first * sizes[0] * TILE)
        values = forward(address(weights), sizes, layers, codes[ACTIVATION], source, tiles, front, back)
        activate(codes[OUTPUT], values, units, tiles)
        for index in range(tiles * units):
            store(address(outputs), first * units + index, load(values, index))

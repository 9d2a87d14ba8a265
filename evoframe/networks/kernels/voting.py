"""The mean output of several networks, for rows that arrive now and are not seen again."""

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import inlined, kernel
from evoframe.networks.kernels.layers import FEW_ROWS, activate, forward, forward_few
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance, broadcast, load, store
from evoframe.networks.kernels.threads import aligned

Floats = NDArray[np.float32]


@kernel
def add_outputs(
    weights: Floats,
    layouts: NDArray[np.int64],
    activation: int,
    output: int,
    columns: Floats,
    strip: int,
    buffer: int,
    scratch: Floats,
    totals: Floats,
) -> None:
    """totals += each network's outputs. `columns` is (inputs, rows), and `totals` is (outputs, rows).

    A row of `layouts` holds where a network's weights start, its number of layers, and its sizes.
    """
    inputs, rows = columns.shape
    front = aligned(scratch)
    back, source = advance(front, buffer), advance(front, 2 * buffer)
    for first in range(0, rows, TILE * strip):
        count, packed = min(TILE * strip, rows - first), -1
        tiles = (count + TILE - 1) // TILE
        for member in range(len(layouts)):
            start, layers = advance(address(weights), layouts[member, 0]), layouts[member, 1]
            sizes = advance(address(layouts), member * layouts.shape[1] + 2)
            if packed != sizes[0]:
                packed = min(sizes[0], inputs)
                _pack(columns, packed, first, count, source)
            if count <= FEW_ROWS:
                values = forward_few(start, sizes, layers, activation, source, front, back)
            else:
                values = forward(start, sizes, layers, activation, source, tiles, front, back)
            units = sizes[layers]
            activate(output, values, units, tiles)
            for tile in range(tiles):
                for unit in range(units):
                    total = advance(address(totals), unit * rows + first + tile * TILE)
                    for lane in range(min(TILE, count - tile * TILE)):
                        total[lane] += values[(tile * units + unit) * TILE + lane]


@inlined
def _pack(columns: Floats, inputs: int, first: int, count: int, tiles: Pointer) -> None:
    for tile in range((count + TILE - 1) // TILE):
        filled = min(TILE, count - tile * TILE)
        for column in range(inputs):
            source = advance(address(columns), column * columns.shape[1] + first + tile * TILE)
            store(tiles, tile * inputs + column, load(source, 0) if filled == TILE else broadcast(source[0]))
            for lane in range(1, filled % TILE):
                tiles[(tile * inputs + column) * TILE + lane] = source[lane]

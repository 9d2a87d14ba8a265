"""The mean output of several networks, for rows that arrive now and are not seen again."""

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import inlined, kernel
from evoframe.networks.kernels.layers import activate, forward
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance, broadcast, load, multiply_add, store
from evoframe.networks.kernels.threads import aligned

Floats = NDArray[np.float32]

FEW_ROWS = 3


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
    step = 1 if rows <= FEW_ROWS else TILE
    for first in range(0, rows, step * strip):
        count, packed = min(step * strip, rows - first), -1
        tiles = (count + step - 1) // step
        for member in range(len(layouts)):
            start, layers = advance(address(weights), layouts[member, 0]), layouts[member, 1]
            sizes = advance(address(layouts), member * layouts.shape[1] + 2)
            if packed != sizes[0]:
                packed = min(sizes[0], inputs)
                _pack(columns, packed, first, count, step, source)
            units = sizes[layers]
            if step == TILE:
                values = forward(start, sizes, layers, activation, source, tiles, front, back)
                activate(output, values, units, tiles)
                for tile in range(tiles):
                    for unit in range(units):
                        total = advance(address(totals), unit * rows + first + tile * TILE)
                        for lane in range(min(TILE, count - tile * TILE)):
                            total[lane] += values[(tile * units + unit) * TILE + lane]
                continue
            for row in range(count):
                values = _forward_one_row(start, sizes, layers, activation, advance(source, row * packed), front, back)
                activate(output, values, units, 1)
                for unit in range(units):
                    totals[unit, first + row] += values[unit * TILE]


@inlined
def _pack(columns: Floats, inputs: int, first: int, count: int, lanes: int, tiles: Pointer) -> None:
    for tile in range((count + lanes - 1) // lanes):
        filled = min(lanes, count - tile * lanes)
        for column in range(inputs):
            source = advance(address(columns), column * columns.shape[1] + first + tile * lanes)
            if filled == TILE:
                store(tiles, tile * inputs + column, load(source, 0))
                continue
            for lane in range(lanes):
                tiles[(tile * inputs + column) * lanes + lane] = source[min(lane, filled - 1)]


@inlined
def _forward_one_row(
    weights: Pointer, sizes: Pointer, layers: int, activation: int, source: Pointer, front: Pointer, back: Pointer
) -> Pointer:
    """With units in the lanes, where a tile would waste all but one. The sums keep their order, and so their last bits.

    It reads up to a vector past a layer's weights, so the last network's must be padded.
    """
    for layer in range(layers):
        inputs, units = sizes[layer], sizes[layer + 1]
        vectors = (units + TILE - 1) // TILE
        for vector in range(vectors):
            sums = load(advance(weights, inputs * units), vector)
            for index in range(inputs):
                sums = multiply_add(source[index], load(advance(weights, index * units), vector), sums)
            store(front, vector, sums)
        if layer < layers - 1:
            activate(activation, front, vectors, 1)
        weights = advance(weights, (inputs + 1) * units)
        source, front, back = front, back, front
    for unit in range(sizes[layers]):
        store(front, unit, broadcast(source[unit]))
    return front

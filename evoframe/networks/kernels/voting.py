"""The mean output of several networks, for rows that arrive now and are not seen again."""

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import inlined, kernel
from evoframe.networks.kernels.layers import FEW_ROWS, activate, forward, forward_few
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance, broadcast, interleave, load, store
from evoframe.networks.kernels.threads import aligned

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

STRIP, BLOCK = 4, 16
"""In tiles. A layer runs over a strip. A network runs over a block, while its weights are in the cache."""
WEIGHTS, TABLE, LAYERS, SIZES = range(4)
"""The places in a network's layout: where its weights and its table start (-1 for none), its depth, and its sizes."""

_HALVINGS = TILE.bit_length() - 1


def scratch_size(inputs: int, ladders: int, widest: int) -> int:
    return TILE * (3 * (STRIP * widest + FEW_ROWS) + BLOCK * (inputs + 2 * ladders) + 2 * TILE)


@kernel
def add_outputs(
    weights: Floats,
    tables: Floats,
    layouts: Integers,
    rungs: Integers,
    activation: int,
    output: int,
    widest: int,
    columns: Floats,
    scratch: Floats,
    totals: Floats,
) -> None:
    """totals += each network's outputs. `columns` is (inputs, rows), and `totals` is (outputs, rows).

    The last columns are heights on ladders, whose rungs lie in a table from `rungs[i]` to before `rungs[i + 1]`.
    """
    ladders = len(rungs) - 1
    rows = columns.shape[1]
    buffer = TILE * (STRIP * widest + FEW_ROWS)
    front = aligned(scratch)
    back = advance(front, buffer)
    sums = advance(front, 2 * buffer)
    squares = advance(front, 3 * buffer)
    footholds = advance(squares, 2 * TILE * TILE)
    packed = advance(footholds, 2 * ladders * BLOCK * TILE)
    for first in range(0, rows, BLOCK * TILE):
        count = min(BLOCK * TILE, rows - first)
        inputs = -1  # How many are packed: none yet.
        _find_footholds(columns, rungs, first, count, footholds)
        for member in range(len(layouts)):
            layout = advance(address(layouts), member * layouts.shape[1])
            if inputs != layout[SIZES]:
                inputs = layout[SIZES]
                _pack(columns, inputs, first, count, packed)
            for row in range(0, count, STRIP * TILE):
                size = min(STRIP * TILE, count - row)
                tiles = (size + TILE - 1) // TILE
                start = advance(address(weights), layout[WEIGHTS])
                sizes = advance(layout, SIZES)
                layers = layout[LAYERS]
                values = advance(packed, row * inputs)
                if layout[TABLE] >= 0:
                    units = sizes[1]
                    table = advance(address(tables), layout[TABLE])
                    values = _forward(start, sizes, 1, activation, values, size, front, back)
                    feet = advance(footholds, 2 * ladders * row)
                    _add_ladders(table, rungs[-1], ladders, feet, size, units, squares, values, sums)
                    values = sums
                    start = advance(start, (inputs + 1) * units)
                    sizes = advance(sizes, 1)
                    layers = layers - 1
                    if layers:
                        activate(activation, values, units, tiles)
                if layers:
                    values = _forward(start, sizes, layers, activation, values, size, front, back)
                activate(output, values, len(totals), tiles)
                _add_to_totals(values, first + row, size, totals)


@inlined
def _forward(
    weights: Pointer, sizes: Pointer, layers: int, kind: int, source: Pointer, rows: int, front: Pointer, back: Pointer
) -> Pointer:
    if rows <= FEW_ROWS:
        return forward_few(weights, sizes, layers, kind, source, front, back)
    return forward(weights, sizes, layers, kind, source, (rows + TILE - 1) // TILE, front, back)


@inlined
def _add_to_totals(values: Pointer, first: int, count: int, totals: Floats) -> None:
    units, rows = totals.shape
    for tile in range((count + TILE - 1) // TILE):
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


@inlined
def _find_footholds(columns: Floats, rungs: Integers, first: int, count: int, footholds: Pointer) -> None:
    """For each row and ladder, two numbers: the rung below its height, and the share of the way to the next."""
    ladders = len(rungs) - 1
    for ladder in range(ladders):
        last = rungs[ladder + 1] - rungs[ladder] - 2
        for row in range(count):
            height = columns[len(columns) - ladders + ladder, first + row]
            rung = max(min(int(height), last), 0)
            foothold = advance(footholds, 2 * (row * ladders + ladder))
            foothold[0], foothold[1] = rungs[ladder] + rung, height - rung


@kernel
def _add_ladders(
    table: Pointer,
    rungs: int,
    ladders: int,
    footholds: Pointer,
    rows: int,
    units: int,
    squares: Pointer,
    source: Pointer,
    target: Pointer,
) -> None:
    """target = source + what the table gives for each row's heights. It is shaped (vectors of units, rungs, TILE).

    Each row reads other rungs, so units lie in the lanes here, and a square of sums is then transposed.
    """
    for unit in range(0, units, TILE):
        part = advance(table, unit * rungs)
        for first in range(0, rows, TILE):
            for row in range(TILE):
                lower = rise = broadcast(0)
                for ladder in range(ladders if first + row < rows else 0):
                    foothold = advance(footholds, 2 * ((first + row) * ladders + ladder))
                    rung = int(foothold[0])
                    lower = lower + load(part, rung)
                    rise = rise + foothold[1] * (load(part, rung + 1) - load(part, rung))
                store(squares, row, lower + rise)
            by_unit = _transposed(squares, advance(squares, TILE * TILE))
            place = first // TILE * units + unit
            for lane in range(min(TILE, units - unit)):
                store(target, place + lane, load(source, place + lane) + load(by_unit, lane))


@inlined
def _transposed(square: Pointer, spare: Pointer) -> Pointer:
    """log₂ TILE perfect shuffles exchange the bits of a number's row with those of its lane."""
    for _ in range(_HALVINGS):
        for row in range(TILE // 2):
            low, high = interleave(load(square, row), load(square, row + TILE // 2))
            store(spare, 2 * row, low)
            store(spare, 2 * row + 1, high)
        square, spare = spare, square
    return square

"""This lays out tables and scratch memory as the kernels read them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Floats
from evoframe.jit import inlined
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance

Integers = NDArray[np.int64]

_LINE_BYTES = 64
_FLOAT_BYTES = 4


class TiledRows(NamedTuple):
    """Holds a table's inputs and targets as tiles, and its number of rows."""

    inputs: Floats
    targets: Floats
    shares: Floats
    """Each row's share of the loss. They sum to 1, and padding has none."""
    rows: int


def as_tiles(table: NDArray[np.floating], pad: float | None = None) -> Floats:
    """Cut rows into tiles shaped (tiles, columns, TILE), so that one vector holds one column of TILE rows.

    The last tile is filled with `pad`, or else with copies of the last row. TILE depends on the CPU: never save tiles.
    """
    rows, columns = table.shape
    whole, ragged = divmod(rows, TILE)
    tiles = empty_tiles(rows, columns)
    by_row = tiles.transpose(0, 2, 1)
    by_row[:whole] = table[: whole * TILE].reshape(whole, TILE, columns)
    if ragged:
        by_row[whole, :ragged] = table[whole * TILE :]
        by_row[whole, ragged:] = table[-1] if pad is None else pad
    return tiles


def empty_tiles(rows: int, columns: int) -> Floats:
    """Allocate tiles that start on a cache line, as a vector that straddles two loads at half speed."""
    size = math.ceil(rows / TILE) * columns * TILE
    memory = np.zeros(size + _LINE_BYTES // _FLOAT_BYTES, np.float32)
    start = (-memory.ctypes.data % _LINE_BYTES) // _FLOAT_BYTES
    return memory[start : start + size].reshape(-1, columns, TILE)


def new_scratch(size: int) -> Floats:
    """Allocate floats, with room for `aligned_address` to skip to the next cache line."""
    return np.empty(size + _LINE_BYTES // _FLOAT_BYTES, np.float32)


@inlined
def aligned_address(scratch: Floats) -> Pointer:
    return advance(address(scratch), -np.int64(scratch.ctypes.data) % _LINE_BYTES // _FLOAT_BYTES)

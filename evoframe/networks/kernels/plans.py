"""How the work on a network and a table is cut up, as numbers that the kernels read."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen
from evoframe.networks.kernels.layers import FEW_ROWS, MEASURES, OUTPUTS
from evoframe.networks.kernels.simd import TILE

Codes = NDArray[np.int64]
Kind = tuple[tuple[int, ...], str, str, str, int]
"""All that the work on one network depends on: its sizes, activation and output, the loss, and the number of rows."""

STRIP, BUFFER, ACTIVATION, OUTPUT, LOSS, WEIGHTS, WORK, BLOCKS, GROUP, IS_FEW, TALLIES, LAYERS, SIZES = range(13)
"""The places in a row of codes. The layers' sizes come last."""
LARGEST_GROUP = 64

_LAYER_FLOATS, _INPUT_FLOATS = 4096, 8192  # Of a strip, so that its inputs and two layers stay in the L1 cache.
_GROUP_FLOATS = 32_768  # The weights of the networks that take turns on a strip stay in the L2 cache.
_UNIT_WORK = 10  # An activation costs about this many multiply-adds.
_CALL_WORK = 6000  # And a network, however small, this many.
_BLOCK_WORK, _MOST_BLOCKS = 500_000, 32


class Plan(NamedTuple):
    """Rows are cut into strips, and strips are gathered in blocks. A thread takes a group of networks through a block.

    The blocks depend on the network and the table alone, so a cost has the same bits in any population.
    """

    codes: Codes
    """A row for each kind."""
    weights: tuple[int, ...]
    work: tuple[int, ...]
    """For one network of each kind, in multiply-adds."""
    tallies: tuple[int, ...]
    """How many numbers each kind's loss has."""
    blocks: int
    scratch: int
    """The floats that a thread needs."""


@lru_cache(maxsize=1024)
def plan_for(*kinds: Kind) -> Plan:
    codes = np.zeros((len(kinds), SIZES + max(len(sizes) for sizes, *_ in kinds)), np.int64)
    for row, kind in zip(codes, kinds, strict=True):
        _fill(row, *kind)
    weights, work, tallies = map(tuple, codes[:, [WEIGHTS, WORK, TALLIES]].T.tolist())
    layers = 2 * codes[:, BUFFER] + codes[:, IS_FEW] * (codes[:, WEIGHTS] + TILE)
    scratch = int(layers.max()) + 2 * LARGEST_GROUP * max(tallies)
    return Plan(frozen(codes), weights, work, tallies, int(codes[:, BLOCKS].max()), scratch)


def _fill(codes: Codes, sizes: tuple[int, ...], activation: str, output: str, loss: str, rows: int) -> None:
    weights = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
    widest = max(sizes[1:])
    work = -(-rows // TILE) * TILE * (weights + _UNIT_WORK * sum(sizes[1:]))
    tiles = min(_LAYER_FLOATS // (widest * TILE), _INPUT_FLOATS // (sizes[0] * TILE), 32)

    codes[STRIP] = max(tiles // 4 * 4, 4)  # Whole fours of tiles, as `dense` likes them.
    codes[BUFFER] = (codes[STRIP] * widest + FEW_ROWS) * TILE
    codes[ACTIVATION] = OUTPUTS.index(activation)
    codes[OUTPUT] = OUTPUTS.index(output)
    codes[LOSS] = MEASURES.index(loss)
    codes[WEIGHTS] = weights
    codes[WORK] = work + _CALL_WORK
    codes[BLOCKS] = min(work // (_BLOCK_WORK + _UNIT_WORK * TILE * weights), _MOST_BLOCKS) or 1
    codes[GROUP] = min(_GROUP_FLOATS // weights, LARGEST_GROUP) or 1
    codes[IS_FEW] = rows <= FEW_ROWS and widest > 2 * FEW_ROWS  # Then units go in the lanes, and not rows.
    codes[TALLIES] = 2 * sizes[-1] if loss == "mistakes" else 1
    codes[LAYERS] = len(sizes) - 1
    codes[SIZES : SIZES + len(sizes)] = sizes

"""From a network and its rows to an objective that a trainer can descend."""

import math

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.jit import frozen
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels.layers import LOSSES, OUTPUTS
from evoframe.networks.kernels.objective import NetworkObjective, scratch_size
from evoframe.networks.kernels.simd import TILE
from evoframe.networks.kernels.threads import new_scratch
from evoframe.networks.kernels.tiles import empty_tiles
from evoframe.networks.rows import Rows

_STRIP_FLOATS = 4096  # Of all layers' values, so that they stay in the L1 cache with their slopes.


def network_objective(
    shape: Architecture,
    loss: str,
    rows: Rows,
    allowance: float,
    key: int,
    batch_size: int | None = None,
    dropout: float = 0,
    penalty: float = 0,
) -> NetworkObjective:
    """`key` seeds the minibatches and the dropout masks. The loss gains `penalty` / 2 times the squared weights."""
    if shape.output == "step" or (shape.activation == "step" and shape.hidden):
        raise EvoframeError("A trainer needs a gradient, and the step activation has none. Use sigmoid, or no trainer.")
    sizes, order = shape.sizes, rows.counted
    if (sizes[0], sizes[-1]) != (rows.X.shape[1], rows.targets.shape[1]):
        raise EvoframeError(
            f"A {shape} network does not fit {rows.X.shape[1]} inputs and {rows.targets.shape[1]} outputs."
        )
    batch_size = min(batch_size or len(order), len(order))
    batches = math.ceil(len(order) / batch_size)
    tiled = rows.tiled[:3] if batches == 1 else [empty_tiles(batch_size, width) for width in (sizes[0], sizes[-1], 1)]
    strip = min(max(_STRIP_FLOATS // (TILE * sum(sizes[1:])), 128 // TILE), len(tiled[0]))
    scratch = new_scratch(scratch_size(sizes, strip))
    scratch.fill(1)
    return NetworkObjective(
        frozen(sizes, np.int64),
        OUTPUTS.index(shape.activation),
        OUTPUTS.index(shape.output),
        LOSSES.index(loss),
        float(dropout),
        float(penalty),
        int(batch_size),
        batches,
        order if batches == 1 else order.copy(),
        rows.X,
        rows.targets,
        rows.shares,
        tiled[0],
        tiled[1],
        tiled[2],
        strip,
        scratch,
        np.array([0, batch_size, key], np.int64),
        np.array([0, allowance], np.float64),
    )

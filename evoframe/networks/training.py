"""This turns a network and its rows into an objective that a trainer can descend."""

import math

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels.layers import LOSSES
from evoframe.networks.kernels.objective import NetworkObjective, scratch_size
from evoframe.networks.kernels.simd import TILE
from evoframe.networks.kernels.tiles import empty_tiles, new_scratch
from evoframe.networks.rows import Rows

_STRIP_FLOATS = 4096  # All layers' values for a strip then stay in the L1 cache, with their slopes.
_FEWEST_STRIP_ROWS = 128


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
    """Make the objective. `key` seeds the batches and dropout. The loss gains `penalty` / 2 times Σ weights²."""
    if shape.output == "step" or (shape.activation == "step" and shape.hidden):
        raise EvoframeError("A trainer needs a gradient, and the step activation has none. Use sigmoid, or no trainer.")
    sizes = shape.sizes
    order = rows.counted
    if (sizes[0], sizes[-1]) != (rows.X.shape[1], rows.targets.shape[1]):
        raise EvoframeError(
            f"A {shape} network does not fit {rows.X.shape[1]} inputs and {rows.targets.shape[1]} outputs."
        )
    batch_size = min(batch_size or len(order), len(order))
    batches = math.ceil(len(order) / batch_size)
    if batches == 1:
        inputs, targets, shares, _ = rows.tiled
    else:
        inputs, targets, shares = (empty_tiles(batch_size, width) for width in (sizes[0], sizes[-1], 1))
    tiles_in_cache = _STRIP_FLOATS // (TILE * sum(sizes[1:]))
    strip = min(max(tiles_in_cache, _FEWEST_STRIP_ROWS // TILE), len(inputs))
    scratch = new_scratch(scratch_size(sizes, strip))
    scratch.fill(1)
    return NetworkObjective(
        *shape.for_kernels(),
        loss_kind=LOSSES.index(loss),
        dropout=float(dropout),
        penalty=float(penalty),
        batch_size=int(batch_size),
        batches=batches,
        order=order if batches == 1 else order.copy(),
        X=rows.X,
        Y=rows.targets,
        row_shares=rows.shares,
        inputs=inputs,
        targets=targets,
        shares=shares,
        strip=strip,
        scratch=scratch,
        cursor=np.array([0, batch_size, key], np.int64),
        budget=np.array([0, allowance], np.float64),
    )

"""The loss of a whole population, and one network's outputs."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen, inlined, kernel
from evoframe.networks.kernels.layers import LOSSES, OUTPUTS, activate, forward, strip_loss
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance, claim, load, store
from evoframe.networks.kernels.threads import aligned, share
from evoframe.networks.kernels.tiles import TiledRows, as_tiles

Floats = NDArray[np.float32]

_STRIP_FLOATS = 4096  # A layer's values for one strip: two such buffers and the inputs stay in the L1 cache.
_UNIT_WORK = 10  # An activation costs about this many multiply-adds.


class _Plan(NamedTuple):
    sizes: NDArray[np.int64]
    weights: int
    work_per_tile: int
    strip: int
    buffer: int


@lru_cache(maxsize=1024)
def _plan(sizes: tuple[int, ...]) -> _Plan:
    weights = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
    widest = max(sizes[1:]) * TILE
    strip = min(max(_STRIP_FLOATS // widest, 1), 16)
    return _Plan(
        frozen(sizes, np.int64), weights, TILE * (weights + _UNIT_WORK * sum(sizes[1:])), strip, strip * widest
    )


def population_loss(
    population: Floats, sizes: tuple[int, ...], activation: str, output: str, loss: str, rows: TiledRows
) -> NDArray[np.float64]:
    """The mean loss of each row of flat weights, or NaN where a weight is not finite."""
    plan, population = _plan(sizes), frozen(population, np.float32)
    if (population.shape[1:], rows.inputs.shape[1], rows.targets.shape[1]) != ((plan.weights,), sizes[0], sizes[-1]):
        raise ValueError(f"The weights or the rows do not fit a network of sizes {sizes}.")
    costs = np.empty(len(population))
    codes = OUTPUTS.index(activation), OUTPUTS.index(output), LOSSES.index(loss)
    work = len(population) * len(rows.inputs) * plan.work_per_tile
    share(
        _losses,
        len(population),
        work,
        2 * plan.buffer,
        plan.buffer,
        plan.strip,
        population,
        plan.sizes,
        *codes,
        *rows,
        costs,
    )
    return costs


def network_outputs(weights: Floats, sizes: tuple[int, ...], activation: str, output: str, inputs: Floats) -> Floats:
    """The output layer's values, shaped (rows, outputs)."""
    plan, weights, tiles = _plan(sizes), frozen(weights, np.float32), as_tiles(inputs)
    if (weights.shape, inputs.shape[1]) != ((plan.weights,), sizes[0]):
        raise ValueError(f"The weights or the rows do not fit a network of sizes {sizes}.")
    outputs = np.empty((len(tiles), sizes[-1], TILE), np.float32)
    codes = OUTPUTS.index(activation), OUTPUTS.index(output)
    work = len(tiles) * plan.work_per_tile
    share(
        _outputs,
        len(tiles),
        work,
        2 * plan.buffer,
        plan.buffer,
        plan.strip,
        weights,
        plan.sizes,
        *codes,
        tiles,
        outputs,
    )
    return outputs.transpose(0, 2, 1).reshape(-1, sizes[-1])[: len(inputs)]


@inlined
def _all_finite(values: Pointer, count: int) -> bool:
    finite = True
    for index in range(count):
        finite &= math.isfinite(values[index])
    return finite


@kernel
def _losses(
    tickets: NDArray[np.int64],
    scratch: Floats,
    buffer: int,
    strip: int,
    population: Floats,
    sizes: NDArray[np.int64],
    activation: int,
    output: int,
    loss: int,
    inputs: Floats,
    targets: Floats,
    shares: Floats,
    costs: NDArray[np.float64],
) -> None:
    front, units = aligned(scratch), sizes[-1]
    while True:
        member = claim(tickets)
        if member >= len(population):
            return
        weights, cost = advance(address(population), member * population.shape[1]), 0.0
        for first in range(0, len(inputs), strip):
            tiles = min(strip, len(inputs) - first)
            source = advance(address(inputs), first * sizes[0] * TILE)
            sums = forward(
                weights, address(sizes), len(sizes) - 1, activation, source, tiles, front, advance(front, buffer)
            )
            wanted = advance(address(targets), first * units * TILE)
            cost += strip_loss(loss, output, sums, wanted, advance(address(shares), first * TILE), units, tiles)
        # A saturated sigmoid would hide an infinite weight.
        costs[member] = cost if _all_finite(weights, population.shape[1]) else np.nan


@kernel
def _outputs(
    tickets: NDArray[np.int64],
    scratch: Floats,
    buffer: int,
    strip: int,
    weights: Floats,
    sizes: NDArray[np.int64],
    activation: int,
    output: int,
    inputs: Floats,
    outputs: Floats,
) -> None:
    front, units = aligned(scratch), sizes[-1]
    while True:
        first = claim(tickets) * strip
        if first >= len(inputs):
            return
        tiles = min(strip, len(inputs) - first)
        source = advance(address(inputs), first * sizes[0] * TILE)
        values = forward(
            address(weights), address(sizes), len(sizes) - 1, activation, source, tiles, front, advance(front, buffer)
        )
        activate(output, values, units, tiles)
        for index in range(tiles * units):
            store(address(outputs), first * units + index, load(values, index))

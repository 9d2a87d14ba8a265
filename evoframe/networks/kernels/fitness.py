"""The loss of a whole population, and one network's outputs."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen, inlined, kernel
from evoframe.networks.kernels.board import Board, attend, claim
from evoframe.networks.kernels.layers import (
    FEW_ROWS,
    MEASURES,
    MISTAKES,
    OUTPUTS,
    activate,
    forward,
    forward_few,
    strip_loss,
    strip_mistakes,
)
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance, broadcast, load, store
from evoframe.networks.kernels.threads import aligned, map_on_threads, new_scratch, share
from evoframe.networks.kernels.tiles import TiledRows, as_tiles

Floats = NDArray[np.float32]

_LAYER_FLOATS, _INPUT_FLOATS = 4096, 8192  # Of a strip, so that its inputs and two layers stay in the L1 cache.
_GROUP_FLOATS = 32_768  # The weights of the networks that take turns on a strip stay in the L2 cache.
_UNIT_WORK = 10  # An activation costs about this many multiply-adds.
_CALL_WORK = 6000  # And a network, however small, this many.
_BLOCK_WORK, _MOST_BLOCKS, _LARGEST_GROUP = 500_000, 32, 64
_ITEM_WORK, _MOST_ITEMS = 1_000_000, 64  # Enough to keep threads level, yet they seldom meet at the counter.
_OUTPUT_TILES = 256
_STRIP, _BUFFER, _ACTIVATION, _OUTPUT, _LOSS, _SIZES = range(6)
_SEATS, _TICKETS = range(2)


class _Plan(NamedTuple):
    codes: NDArray[np.int64]
    """For the kernels: tiles to a strip, floats to a buffer, the functions' numbers, and then the layers' sizes."""
    weights: int
    work_per_tile: int
    scratch: int
    is_wide: bool
    """Whether a few rows go quicker with units in the lanes."""


@lru_cache(maxsize=1024)
def _plan(sizes: tuple[int, ...], activation: str, output: str, loss: str = "mse") -> _Plan:
    weights, widest = sum((inputs + 1) * units for inputs, units in pairwise(sizes)), max(sizes[1:])
    # Whole fours of tiles, as `dense` likes them.
    strip = max(min(_LAYER_FLOATS // (widest * TILE), _INPUT_FLOATS // (sizes[0] * TILE), 32) // 4 * 4, 4)
    buffer = (strip * widest + FEW_ROWS) * TILE
    codes = frozen(
        [strip, buffer, OUTPUTS.index(activation), OUTPUTS.index(output), MEASURES.index(loss), *sizes], np.int64
    )
    return _Plan(codes, weights, TILE * (weights + _UNIT_WORK * sum(sizes[1:])), 2 * buffer, widest > 2 * FEW_ROWS)


@lru_cache(maxsize=1024)
def _divide(kind: tuple[tuple[int, ...], str, str, str], rows: int, members: int) -> tuple[Any, ...]:
    """A thread takes a group of networks through a block of rows.

    The blocks depend on the network and the table alone, so a cost has the same bits in any population.
    """
    codes, weights, work_per_tile, scratch, is_wide = _plan(*kind)
    work, is_few = -(-rows // TILE) * work_per_tile, is_wide and rows <= FEW_ROWS
    blocks = min(work // (_BLOCK_WORK + _UNIT_WORK * TILE * weights), _MOST_BLOCKS) or 1
    work = members * (work + _CALL_WORK)
    items = min(2 + work // _ITEM_WORK, _MOST_ITEMS)
    group = min(-(-blocks * members // items), _GROUP_FLOATS // weights, _LARGEST_GROUP) or 1
    tallies = 2 * kind[0][-1] if codes[_LOSS] == MISTAKES else 1
    scratch += 2 * _LARGEST_GROUP * tallies + is_few * (weights + TILE)
    return codes, weights, blocks, group, is_few, work, scratch, tallies


def population_loss(
    population: Floats, sizes: tuple[int, ...], activation: str, output: str, loss: str, rows: TiledRows
) -> NDArray[np.float64]:
    """The mean loss of each row of flat weights, or NaN where a weight is not finite.

    For "mistakes", each network has the tallies of `strip_mistakes` in place of one number.
    """
    (inputs, targets, shares, count), population = rows, frozen(population, np.float32)
    members, given = population.shape
    kind = sizes, activation, output, loss
    codes, weights, blocks, group, is_few, work, scratch, tallies = _divide(kind, count, members)
    if given != weights or inputs.shape[1] != sizes[0] or targets.shape[1] != sizes[-1]:
        raise ValueError(f"The weights or the rows do not fit a network of sizes {sizes}.")
    costs = np.empty((blocks, members * tallies))
    share(_losses, blocks * members, work, scratch, codes, population, inputs, targets, shares, group, is_few, costs)
    # Unlike sum, cumsum adds the blocks in one order for any number of networks.
    return (costs.cumsum(axis=0) if blocks > 1 else costs)[-1]  # type: ignore[no-any-return]


def network_outputs(weights: Floats, sizes: tuple[int, ...], activation: str, output: str, inputs: Floats) -> Floats:
    """The output layer's values, shaped (rows, outputs)."""
    return tiled_outputs(weights, sizes, activation, output, as_tiles(inputs))[: len(inputs)]


def tiled_outputs(weights: Floats, sizes: tuple[int, ...], activation: str, output: str, tiles: Floats) -> Floats:
    """As `network_outputs`, with rows for the last tile's padding too."""
    plan, weights = _plan(sizes, activation, output), frozen(weights, np.float32)
    if (weights.shape, tiles.shape[1]) != ((plan.weights,), sizes[0]):
        raise ValueError(f"The weights or the rows do not fit a network of sizes {sizes}.")
    outputs = np.empty((len(tiles), sizes[-1], TILE), np.float32)

    def fill(block: int) -> None:
        rows = slice(block * _OUTPUT_TILES, (block + 1) * _OUTPUT_TILES)
        _outputs(new_scratch(plan.scratch), plan.codes, weights, tiles[rows], outputs[rows])

    map_on_threads(fill, -(-len(tiles) // _OUTPUT_TILES), len(tiles) * plan.work_per_tile)
    return outputs.transpose(0, 2, 1).reshape(-1, sizes[-1])


@inlined
def _all_finite(values: Pointer, count: int) -> bool:
    finite = True
    for index in range(count):
        finite &= math.isfinite(values[index])
    return finite


@inlined
def _forward(
    codes: NDArray[np.int64], weights: Pointer, inputs: Floats, first: int, tiles: int, front: Pointer
) -> Pointer:
    source, back = advance(address(inputs), first * codes[_SIZES] * TILE), advance(front, codes[_BUFFER])
    sizes, layers = advance(address(codes), _SIZES), len(codes) - _SIZES - 1
    return forward(weights, sizes, layers, codes[_ACTIVATION], source, tiles, front, back)


@inlined
def _forward_few(codes: NDArray[np.int64], weights: Pointer, count: int, inputs: Floats, front: Pointer) -> Pointer:
    back, padded = advance(front, codes[_BUFFER]), advance(front, 2 * codes[_BUFFER])
    for index in range(count):
        padded[index] = weights[index]
    store(advance(padded, count), 0, broadcast(0))
    sizes, layers = advance(address(codes), _SIZES), len(codes) - _SIZES - 1
    return forward_few(padded, sizes, layers, codes[_ACTIVATION], address(inputs), front, back)


@kernel
def _losses(board: Board, shift: int, *job: Any) -> None:
    attend(_take_items, board, shift, job)


@kernel
def _take_items(
    counters: NDArray[np.int64],
    scratch: Floats,
    codes: NDArray[np.int64],
    population: Floats,
    inputs: Floats,
    targets: Floats,
    shares: Floats,
    group: int,
    is_few: bool,
    costs: NDArray[np.float64],
) -> bool:
    """False means that the job already has all the threads it wants."""
    seat = claim(counters, _SEATS)
    if seat >= len(scratch):
        return False
    (members, count), blocks, strip, units = population.shape, len(costs), codes[_STRIP], codes[-1]
    tallies = 2 * units if codes[_LOSS] == MISTAKES else 1
    # Sums are kept apart until an item ends, as neighbouring costs share a cache line between threads.
    sums = scratch[seat, : 2 * _LARGEST_GROUP * tallies].view(np.float64)
    front = aligned(scratch[seat, 2 * len(sums) :])
    strips, groups = (len(inputs) + strip - 1) // strip, max((members + group - 1) // group, 1)
    while True:
        block, turn = divmod(claim(counters, _TICKETS), groups)
        if block >= blocks:
            return True
        start, end = turn * members // groups, (turn + 1) * members // groups
        for member in range(start, end):  # A saturated sigmoid would hide an infinite weight.
            is_sound = block or _all_finite(advance(address(population), member * count), count)
            for tally in range(tallies):
                sums[(member - start) * tallies + tally] = 0 if is_sound else np.nan
        for first in range(block * strips // blocks * strip, (block + 1) * strips // blocks * strip, strip):
            tiles = min(strip, len(inputs) - first)
            wanted, parts = advance(address(targets), first * units * TILE), advance(address(shares), first * TILE)
            for member in range(start, end):
                weights = advance(address(population), member * count)
                if is_few:
                    logits = _forward_few(codes, weights, count, inputs, front)
                else:
                    logits = _forward(codes, weights, inputs, first, tiles, front)
                own = advance(address(sums), (member - start) * tallies)
                if codes[_LOSS] == MISTAKES:
                    strip_mistakes(codes[_OUTPUT], logits, wanted, parts, units, tiles, own)
                else:
                    own[0] += strip_loss(codes[_LOSS], codes[_OUTPUT], logits, wanted, parts, units, tiles)
        for index in range((end - start) * tallies):
            costs[block, start * tallies + index] = sums[index]


@kernel
def _outputs(scratch: Floats, codes: NDArray[np.int64], weights: Floats, inputs: Floats, outputs: Floats) -> None:
    front, strip, units = aligned(scratch), codes[_STRIP], codes[-1]
    for first in range(0, len(inputs), strip):
        tiles = min(strip, len(inputs) - first)
        values = _forward(codes, address(weights), inputs, first, tiles, front)
        activate(codes[_OUTPUT], values, units, tiles)
        for index in range(tiles * units):
            store(address(outputs), first * units + index, load(values, index))

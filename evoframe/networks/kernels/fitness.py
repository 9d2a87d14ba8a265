"""This evaluates networks on tables. One call spreads several populations, each on its own rows, over all threads."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evoframe.arrays import Floats, Reals
from evoframe.jit import frozen, inlined, inlined_by_numba, kernel
from evoframe.networks.kernels import simd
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
from evoframe.networks.kernels.threads import JobSlot, claim, map_on_threads, run_on_threads, run_or_help, thread_count
from evoframe.networks.kernels.tiles import Integers, TiledRows, aligned_address, new_scratch

Workload = tuple[tuple[int, ...], str, str, str, int]
"""All that the work on one network depends on: its sizes, activation and output, the loss, and the number of rows."""

STRIP, BUFFER, ACTIVATION, OUTPUT, LOSS, WEIGHTS, WORK, BLOCKS, GROUP, HAS_FEW_ROWS, TALLIES, LAYERS, SIZES = range(13)
"""These are the places in a workload's row of `Plan.params`. The layers' sizes come last."""
LARGEST_GROUP = 64

_LAYER_FLOATS, _INPUT_FLOATS = 4096, 8192  # A strip's inputs and two layers then stay in the L1 cache.
_GROUP_FLOATS = 32_768  # The weights of the networks that take turns on a strip stay in the L2 cache.
_UNIT_WORK = 10  # An activation costs about this many multiply-adds.
_CALL_WORK = 6000  # A network, however small, costs this many.
_BLOCK_WORK, _MOST_BLOCKS = 500_000, 32
_BLOCK_TILES = 256  # The size of a block in `network_outputs`.
# Items are small enough to keep the threads level, yet so few that the threads seldom meet at the counter.
_ITEM_WORK, _MOST_ITEMS_A_THREAD = 1_000_000, 32
_POPULATION, _MEMBERS, _INPUTS, _TARGETS, _SHARES, _TILES, _COSTS, _JOB_SIZE = range(8)
"""The places in a job: the addresses and lengths of a population and its rows, and where its costs start."""
_NEXT_THREAD, _NEXT_ITEM = range(2)  # The counters that a call's threads share.


class Plan(NamedTuple):
    """Cuts rows into strips, and gathers strips in blocks. A thread takes a group of networks through a block.

    The blocks depend on the network and the table alone, so a cost has the same bits in any population.
    """

    params: Integers
    """A row of numbers for each workload, which the kernels read."""
    weights: tuple[int, ...]
    work: tuple[int, ...]
    """The multiply-adds that one network of each workload takes."""
    tallies: tuple[int, ...]
    """The number of values that each workload's loss has."""
    blocks: int
    scratch: int
    """The floats that a thread needs."""


@lru_cache(maxsize=1024)
def plan_for(*workloads: Workload) -> Plan:
    params = np.zeros((len(workloads), SIZES + max(len(sizes) for sizes, *_ in workloads)), np.int64)
    for row, workload in zip(params, workloads, strict=True):
        _fill_params(row, *workload)
    weights, work, tallies = map(tuple, params[:, [WEIGHTS, WORK, TALLIES]].T.tolist())
    layers = 2 * params[:, BUFFER] + params[:, HAS_FEW_ROWS] * (params[:, WEIGHTS] + TILE)
    scratch = int(layers.max()) + 2 * LARGEST_GROUP * max(tallies)
    return Plan(frozen(params), weights, work, tallies, int(params[:, BLOCKS].max()), scratch)


def _fill_params(params: Integers, sizes: tuple[int, ...], activation: str, output: str, loss: str, rows: int) -> None:
    weights = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
    widest = max(sizes[1:])
    work = -(-rows // TILE) * TILE * (weights + _UNIT_WORK * sum(sizes[1:]))
    tiles = min(_LAYER_FLOATS // (widest * TILE), _INPUT_FLOATS // (sizes[0] * TILE), 32)

    params[STRIP] = max(tiles // 4 * 4, 4)  # Whole fours of tiles, as `dense` likes them.
    params[BUFFER] = (params[STRIP] * widest + FEW_ROWS) * TILE
    params[ACTIVATION] = OUTPUTS.index(activation)
    params[OUTPUT] = OUTPUTS.index(output)
    params[LOSS] = MEASURES.index(loss)
    params[WEIGHTS] = weights
    params[WORK] = work + _CALL_WORK
    params[BLOCKS] = min(work // (_BLOCK_WORK + _UNIT_WORK * TILE * weights), _MOST_BLOCKS) or 1
    params[GROUP] = min(_GROUP_FLOATS // weights, LARGEST_GROUP) or 1
    params[HAS_FEW_ROWS] = rows <= FEW_ROWS and widest > 2 * FEW_ROWS  # Then units go in the lanes, and not rows.
    params[TALLIES] = 2 * sizes[-1] if loss == "mistakes" else 1
    params[LAYERS] = len(sizes) - 1
    params[SIZES : SIZES + len(sizes)] = sizes


def population_losses(
    workloads: Sequence[Workload], populations: Sequence[Floats], tables: Sequence[TiledRows]
) -> Reals:
    """Return the mean loss of each row of flat weights, population by population, or NaN if one is not finite.

    For "mistakes", each network has the tallies of `strip_mistakes` in place of one number.
    """
    params, _, works, tallies, blocks, scratch = plan_for(*workloads)
    jobs = np.empty((len(workloads), _JOB_SIZE), np.int64)
    count = work = 0
    for at, population in enumerate(populations):
        inputs, targets, shares, _ = tables[at]
        is_plain = population.ndim == 2 and population.dtype.type is np.float32 and population.flags.c_contiguous
        if not (is_plain and _fill_job(jobs, params, at, count, population, inputs, targets, shares)):
            raise ValueError(f"The weights or the rows do not fit a network of sizes {workloads[at][0]}.")
        count += len(population) * tallies[at]
        work += len(population) * works[at]
    costs = np.zeros((blocks, count))
    items = min(2 + work // _ITEM_WORK, _MOST_ITEMS_A_THREAD * thread_count())
    run_on_threads(_losses, blocks * count, work, scratch, params, jobs, work // items, costs)
    # Unlike sum, cumsum adds the blocks in one order for any number of networks.
    return (costs.cumsum(axis=0) if blocks > 1 else costs)[-1]  # type: ignore[no-any-return]


@kernel
def _fill_job(
    jobs: Integers,
    params: Integers,
    at: int,
    costs: int,
    population: Floats,
    inputs: Floats,
    targets: Floats,
    shares: Floats,
) -> bool:
    """Write the arrays' addresses and lengths into a job. Return False if they do not fit its params."""
    jobs[at, _POPULATION] = population.ctypes.data
    jobs[at, _MEMBERS] = len(population)
    jobs[at, _INPUTS] = inputs.ctypes.data
    jobs[at, _TARGETS] = targets.ctypes.data
    jobs[at, _SHARES] = shares.ctypes.data
    jobs[at, _TILES] = len(inputs)
    jobs[at, _COSTS] = costs
    rows_fit = inputs.shape[1] == params[at, SIZES] and targets.shape[1] == params[at, SIZES + params[at, LAYERS]]
    return bool(rows_fit and population.shape[1] == params[at, WEIGHTS])


@kernel
def _losses(slot: JobSlot, epoch: int, *arguments: Any) -> None:
    run_or_help(_take_items, slot, epoch, arguments)


@inlined_by_numba
def _take_items(arguments: tuple[Integers, Floats, Integers, Integers, int, Reals]) -> bool:
    """Evaluate items, each a group of networks on a block of rows. Return False if the call has enough threads."""
    counters, scratch, all_params, jobs, item_work, costs = arguments
    thread = claim(counters, _NEXT_THREAD)
    if thread >= len(scratch):
        return False
    memory = aligned_address(scratch[thread])
    item = claim(counters, _NEXT_ITEM)
    first_item = 0
    for at in range(len(jobs)):
        params = advance(address(all_params), at * all_params.shape[1])
        job = advance(address(jobs), at * _JOB_SIZE)
        members, blocks = job[_MEMBERS], params[BLOCKS]
        group = min(item_work * blocks // params[WORK] + 1, params[GROUP])
        groups = (members + group - 1) // group
        while item < first_item + blocks * groups:
            block = (item - first_item) // groups
            part = item - first_item - block * groups
            start, end = part * members // groups, (part + 1) * members // groups
            block_costs = advance(address(costs), block * costs.shape[1] + job[_COSTS])
            _evaluate_item(params, job, block, start, end, memory, block_costs)
            item = claim(counters, _NEXT_ITEM)
        first_item += blocks * groups
    return True


@inlined_by_numba
def _evaluate_item(
    params: Pointer, job: Pointer, block: int, start: int, end: int, memory: Pointer, costs: Pointer
) -> None:
    """Take the networks from `start` to `end` through each strip of the block in turn."""
    count, tallies, strip = params[WEIGHTS], params[TALLIES], params[STRIP]
    activation, output, loss, has_few_rows = params[ACTIVATION], params[OUTPUT], params[LOSS], params[HAS_FEW_ROWS]
    sizes, layers = advance(params, SIZES), params[LAYERS]
    units = sizes[layers]
    population = simd.floats_at(job[_POPULATION])
    # Sums are kept apart until the item ends, as neighbouring costs share a cache line between threads.
    sums = simd.doubles_at(memory)
    front = advance(memory, 2 * LARGEST_GROUP * tallies)
    back = advance(front, params[BUFFER])
    padded = advance(back, params[BUFFER])

    for member in range(start, end):  # A saturated sigmoid would hide an infinite weight.
        is_finite = block > 0 or _are_finite(advance(population, member * count), count)
        for tally in range(tallies):
            sums[(member - start) * tallies + tally] = 0.0 if is_finite else np.nan

    strips = (job[_TILES] + strip - 1) // strip
    for first in range(block * strips // params[BLOCKS] * strip, (block + 1) * strips // params[BLOCKS] * strip, strip):
        tiles = min(strip, job[_TILES] - first)
        inputs = advance(simd.floats_at(job[_INPUTS]), first * sizes[0] * TILE)
        targets = advance(simd.floats_at(job[_TARGETS]), first * units * TILE)
        shares = advance(simd.floats_at(job[_SHARES]), first * TILE)
        for member in range(start, end):
            weights = advance(population, member * count)
            if has_few_rows:
                _copy_with_padding(weights, count, padded)
                logits = forward_few(padded, sizes, layers, activation, inputs, front, back)
            else:
                logits = forward(weights, sizes, layers, activation, inputs, tiles, front, back)
            own = advance(sums, (member - start) * tallies)
            if loss == MISTAKES:
                strip_mistakes(output, logits, targets, shares, units, tiles, own)
            else:
                own[0] += strip_loss(loss, output, logits, targets, shares, units, tiles)

    for index in range((end - start) * tallies):
        costs[start * tallies + index] = sums[index]


@inlined
def _are_finite(values: Pointer, count: int) -> bool:
    finite = True
    for index in range(count):
        finite &= math.isfinite(values[index])
    return finite


@inlined
def _copy_with_padding(weights: Pointer, count: int, padded: Pointer) -> None:
    for index in range(count):
        padded[index] = weights[index]
    store(advance(padded, count), 0, broadcast(0))


def network_outputs(
    weights: Floats, sizes: tuple[int, ...], activation: str, output: str, tiles: Floats, rows: int
) -> Floats:
    """Return one network's outputs for the rows in these tiles, shaped (rows, outputs)."""
    plan = plan_for((sizes, activation, output, "mse", _BLOCK_TILES * TILE))
    weights = frozen(weights, np.float32)
    if weights.shape != plan.weights or tiles.shape[1] != sizes[0]:
        raise ValueError(f"The weights or the rows do not fit a network of sizes {sizes}.")
    outputs = np.empty((len(tiles), sizes[-1], TILE), np.float32)

    def fill(block: int) -> None:
        own = slice(block * _BLOCK_TILES, (block + 1) * _BLOCK_TILES)
        _outputs(new_scratch(plan.scratch), plan.params[0], weights, tiles[own], outputs[own])

    blocks = len(tiles) / _BLOCK_TILES
    map_on_threads(fill, -(-len(tiles) // _BLOCK_TILES), blocks * plan.work[0])
    return outputs.transpose(0, 2, 1).reshape(-1, sizes[-1])[:rows]


@kernel
def _outputs(scratch: Floats, params: Integers, weights: Floats, inputs: Floats, outputs: Floats) -> None:
    front = aligned_address(scratch)
    back = advance(front, params[BUFFER])
    sizes, layers = advance(address(params), SIZES), params[LAYERS]
    units = sizes[layers]
    for first in range(0, len(inputs), params[STRIP]):
        tiles = min(params[STRIP], len(inputs) - first)
        source = advance(address(inputs), first * sizes[0] * TILE)
        values = forward(address(weights), sizes, layers, params[ACTIVATION], source, tiles, front, back)
        activate(params[OUTPUT], values, units, tiles)
        for index in range(tiles * units):
            store(address(outputs), first * units + index, load(values, index))

"""The losses of whole populations, each of its own architecture and on its own rows, in one call on all threads."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import inlined, kernel, pasted
from evoframe.networks.kernels.board import Board, attend, claim
from evoframe.networks.kernels.layers import MISTAKES, forward, forward_few, strip_loss, strip_mistakes
from evoframe.networks.kernels.plans import (
    ACTIVATION,
    BLOCKS,
    BUFFER,
    GROUP,
    IS_FEW,
    LARGEST_GROUP,
    LAYERS,
    LOSS,
    OUTPUT,
    SIZES,
    STRIP,
    TALLIES,
    WEIGHTS,
    WORK,
    Codes,
    Kind,
    plan_for,
)
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance, broadcast, doubles_at, floats_at, store
from evoframe.networks.kernels.threads import aligned, share, thread_count
from evoframe.networks.kernels.tiles import TiledRows

Floats = NDArray[np.float32]
Values = NDArray[np.float64]

# Items are small enough to keep the threads level, yet so few that the threads seldom meet at the counter.
_ITEM_WORK, _MOST_ITEMS_A_THREAD = 1_000_000, 32
_POPULATION, _MEMBERS, _INPUTS, _TARGETS, _SHARES, _TILES, _COSTS, _JOB_SIZE = range(8)
"""The places in a job: the addresses and lengths of a population and its rows, and where its costs start."""
_SEATS, _TICKETS = range(2)


def population_losses(kinds: Sequence[Kind], populations: Sequence[Floats], tables: Sequence[TiledRows]) -> Values:
    """The mean loss of each row of flat weights, population after population. It is NaN if a weight is not finite.

    For "mistakes", each network has the tallies of `strip_mistakes` in place of one number.
    """
    codes, _, works, tallies, blocks, scratch = plan_for(*kinds)
    jobs = np.empty((len(kinds), _JOB_SIZE), np.int64)
    count = work = 0
    for at, population in enumerate(populations):
        inputs, targets, shares, _ = tables[at]
        is_plain = population.ndim == 2 and population.dtype.type is np.float32 and population.flags.c_contiguous
        if not (is_plain and _describe(jobs, codes, at, count, population, inputs, targets, shares)):
            raise ValueError(f"The weights or the rows do not fit a network of sizes {kinds[at][0]}.")
        count += len(population) * tallies[at]
        work += len(population) * works[at]
    costs = np.zeros((blocks, count))
    items = min(2 + work // _ITEM_WORK, _MOST_ITEMS_A_THREAD * thread_count())
    share(_losses, blocks * count, work, scratch, codes, jobs, work // items, costs)
    # Unlike sum, cumsum adds the blocks in one order for any number of networks.
    return (costs.cumsum(axis=0) if blocks > 1 else costs)[-1]  # type: ignore[no-any-return]


@kernel
def _describe(
    jobs: Codes, codes: Codes, at: int, costs: int, population: Floats, inputs: Floats, targets: Floats, shares: Floats
) -> bool:
    """Fill in a job. False means that the arrays do not fit its codes."""
    jobs[at, _POPULATION] = population.ctypes.data
    jobs[at, _MEMBERS] = len(population)
    jobs[at, _INPUTS] = inputs.ctypes.data
    jobs[at, _TARGETS] = targets.ctypes.data
    jobs[at, _SHARES] = shares.ctypes.data
    jobs[at, _TILES] = len(inputs)
    jobs[at, _COSTS] = costs
    rows_fit = inputs.shape[1] == codes[at, SIZES] and targets.shape[1] == codes[at, SIZES + codes[at, LAYERS]]
    return bool(rows_fit and population.shape[1] == codes[at, WEIGHTS])


@kernel
def _losses(board: Board, shift: int, *arguments: Any) -> None:
    attend(_take_items, board, shift, arguments)


@pasted
def _take_items(arguments: tuple[Codes, Floats, Codes, Codes, int, Values]) -> bool:
    """An item is a group of networks and a block of rows. False means that the call has all the threads it wants."""
    counters, scratch, all_codes, jobs, item_work, costs = arguments
    seat = claim(counters, _SEATS)
    if seat >= len(scratch):
        return False
    memory = aligned(scratch[seat])
    ticket = claim(counters, _TICKETS)
    first_ticket = 0
    for at in range(len(jobs)):
        codes = advance(address(all_codes), at * all_codes.shape[1])
        job = advance(address(jobs), at * _JOB_SIZE)
        members, blocks = job[_MEMBERS], codes[BLOCKS]
        group = min(item_work * blocks // codes[WORK] + 1, codes[GROUP])
        groups = (members + group - 1) // group
        while ticket < first_ticket + blocks * groups:
            block = (ticket - first_ticket) // groups
            turn = ticket - first_ticket - block * groups
            start, end = turn * members // groups, (turn + 1) * members // groups
            block_costs = advance(address(costs), block * costs.shape[1] + job[_COSTS])
            _evaluate_item(codes, job, block, start, end, memory, block_costs)
            ticket = claim(counters, _TICKETS)
        first_ticket += blocks * groups
    return True


@pasted
def _evaluate_item(
    codes: Pointer, job: Pointer, block: int, start: int, end: int, memory: Pointer, costs: Pointer
) -> None:
    """The networks from `start` to `end` take turns on each strip of the block."""
    count, tallies, strip = codes[WEIGHTS], codes[TALLIES], codes[STRIP]
    activation, output, loss, is_few = codes[ACTIVATION], codes[OUTPUT], codes[LOSS], codes[IS_FEW]
    sizes, layers = advance(codes, SIZES), codes[LAYERS]
    units = sizes[layers]
    population = floats_at(job[_POPULATION])
    # Sums are kept apart until the item ends, as neighbouring costs share a cache line between threads.
    sums = doubles_at(memory)
    front = advance(memory, 2 * LARGEST_GROUP * tallies)
    back = advance(front, codes[BUFFER])
    padded = advance(back, codes[BUFFER])

    for member in range(start, end):  # A saturated sigmoid would hide an infinite weight.
        is_sound = block > 0 or _all_finite(advance(population, member * count), count)
        for tally in range(tallies):
            sums[(member - start) * tallies + tally] = 0.0 if is_sound else np.nan

    strips = (job[_TILES] + strip - 1) // strip
    for first in range(block * strips // codes[BLOCKS] * strip, (block + 1) * strips // codes[BLOCKS] * strip, strip):
        tiles = min(strip, job[_TILES] - first)
        inputs = advance(floats_at(job[_INPUTS]), first * sizes[0] * TILE)
        targets = advance(floats_at(job[_TARGETS]), first * units * TILE)
        shares = advance(floats_at(job[_SHARES]), first * TILE)
        for member in range(start, end):
            weights = advance(population, member * count)
            if is_few:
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
def _all_finite(values: Pointer, count: int) -> bool:
    finite = True
    for index in range(count):
        finite &= math.isfinite(values[index])
    return finite


@inlined
def _copy_with_padding(weights: Pointer, count: int, padded: Pointer) -> None:
    for index in range(count):
        padded[index] = weights[index]
    store(advance(padded, count), 0, broadcast(0))

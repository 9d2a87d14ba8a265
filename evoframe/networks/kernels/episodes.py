"""These kernels run policies: for whole episodes, one in each lane, or for one step of episodes that Python runs."""

import math

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from evoframe.arrays import Floats, Reals
from evoframe.jit import inlined, kernel
from evoframe.networks.kernels.layers import FEW_ROWS, activate, forward_few
from evoframe.networks.kernels.random import subkey
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance, broadcast, load, primitive, store
from evoframe.networks.kernels.threads import claim
from evoframe.networks.kernels.tiles import Integers, aligned_address

KEY_LOW, KEY_HIGH, IS_NEW, STEPS, RETURN, ROUNDING, OBSERVATIONS = range(7)
"""The vectors of a block, which holds TILE episodes. The environment's state follows its observations."""

LANE_FUNCTION = ir.FunctionType(ir.IntType(64), [ir.FloatType().as_pointer()] * 2)
"""The type of a compiled environment. It takes a block and the outputs, and sets a bit for each episode that ended."""


@primitive(types.int64)
def _call(builder: ir.IRBuilder, function: int, block: Pointer, outputs: Pointer) -> int:
    return builder.call(builder.inttoptr(function, LANE_FUNCTION.as_pointer()), [block, outputs])  # type: ignore[no-any-return]


@primitive(types.int64)
def _lowest_bit(builder: ir.IRBuilder, bits: int) -> int:
    return builder.cttz(bits, ir.IntType(1)(0))  # type: ignore[no-any-return]


@inlined
def _widest(sizes: Integers) -> int:
    widest = 0
    for size in sizes:
        widest = max(widest, size)
    return widest


@inlined
def _forward_each(
    weights: Pointer, sizes: Integers, activation: int, output: int, source: Pointer, front: Pointer, back: Pointer
) -> Pointer:
    """Run another network in each lane, so that a weight is a vector too. Return where the outputs lie."""
    for layer in range(len(sizes) - 1):
        inputs, units = sizes[layer], sizes[layer + 1]
        for unit in range(units):
            total = load(weights, inputs * units + unit)
            for index in range(inputs):
                total = total + load(weights, index * units + unit) * load(source, index)
            store(front, unit, total)
        activate(activation if layer < len(sizes) - 2 else output, front, units, 1)
        weights = advance(weights, (inputs + 1) * units * TILE)
        source, front, back = front, back, front
    return source


@kernel
def run_episodes(
    begin: int,
    step: int,
    sizes: Integers,
    activation: int,
    output: int,
    population: Floats,
    keys: NDArray[np.uint64],
    counter: Integers,
    block: Floats,
    scratch: Floats,
    returns: Reals,
    states: Floats,
) -> int:
    """Fill `returns`, shaped (members, episodes). A lane whose episode has ended claims the next from `counter`.

    `block` is shaped (vectors, TILE), and `scratch` has a vector for each weight and for two layers. If `states` has
    rows, the first lane's state is written to them step by step. The number of steps is returned.
    """
    count, episodes = population.shape[1], returns.shape[1]
    weights = aligned_address(scratch)
    front = advance(weights, count * TILE)
    back = advance(front, _widest(sizes) * TILE)
    observations = advance(address(block), OBSERVATIONS * TILE)
    words, running = block.view(np.uint32), scratch[-2 * TILE :].view(np.int64)
    ended, busy, steps = (1 << TILE) - 1, 0, 0
    while True:
        has_new = False
        while ended:
            lane = _lowest_bit(ended)
            ended &= ended - 1
            if busy >> lane & 1:
                address(returns)[running[lane]] = block[RETURN, lane]
                busy ^= 1 << lane
            running[lane] = claim(counter, 0)
            member, episode = divmod(running[lane], episodes)
            if member < len(population):
                busy |= 1 << lane
                has_new = True
                key = subkey(keys[member], episode)
                words[KEY_LOW, lane] = np.uint32(key)
                words[KEY_HIGH, lane] = np.uint32(key >> np.uint64(32))
                block[IS_NEW, lane] = 1
                for index in range(count):
                    weights[index * TILE + lane] = population[member, index]
        if has_new:
            _call(begin, address(block), front)
        if steps < len(states):
            for index in range(states.shape[1]):
                states[steps, index] = block[OBSERVATIONS + sizes[0] + index, 0]
        if not busy:
            return steps
        outputs = _forward_each(weights, sizes, activation, output, observations, front, back)
        ended = _call(step, address(block), outputs) & busy
        steps += 1


def episodes_scratch(weights: int, sizes: tuple[int, ...]) -> Floats:
    """Allocate zeroed memory for `run_episodes`. Idle lanes compute too, and leftovers could be slow subnormals."""
    return np.zeros((weights + 2 * max(sizes) + 4) * TILE, np.float32)


def outputs_scratch(sizes: tuple[int, ...]) -> Floats:
    return np.empty((3 * (max(sizes) + FEW_ROWS) + 2) * TILE, np.float32)


@kernel
def policy_outputs(
    sizes: Integers,
    activation: int,
    output: int,
    padded: Floats,
    members: Integers,
    observations: Floats,
    scratch: Floats,
    outputs: Floats,
) -> bool:
    """Write each member's outputs for its own row of observations. Return False if an observation is not finite.

    `padded` has a row for each network: its weights, and TILE floats more.
    """
    buffer = (_widest(sizes) + FEW_ROWS) * TILE
    source = aligned_address(scratch)
    front, back = advance(source, buffer), advance(source, 2 * buffer)
    for row in range(len(members)):
        for index in range(sizes[0]):
            if not math.isfinite(observations[row, index]):
                return False
            store(source, index, broadcast(observations[row, index]))
        weights = advance(address(padded), members[row] * padded.shape[1])
        values = forward_few(weights, address(sizes), len(sizes) - 1, activation, source, front, back)
        activate(output, values, sizes[-1], 1)
        for unit in range(sizes[-1]):
            outputs[row, unit] = values[unit * TILE]
    return True

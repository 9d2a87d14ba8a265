"""This fused numba-cuda kernel computes the loss of many dense networks on an NVIDIA GPU.

A block of threads takes one network through tiles of rows, stored column by column. The layers write in turn to two
buffers of shared memory, and a thread keeps a few units' sums for a few rows in registers while the inputs stream
past. The simulator shows neither promotion to float64 nor spilt registers, so change the arithmetic only with a GPU.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, cuda

import evoframe as ef

Function = TypeVar("Function", bound=Callable[..., Any])

THREADS = 4 if config.ENABLE_CUDASIM else 128  # A power of two. The simulator starts a Python thread for each.

_SHARED_FLOATS = 12_288  # The 48 KiB that every card gives a block.
_ZERO, _ONE, _TWO, _FLOOR = np.array([0, 1, 2, -80], np.float32)  # A plain 1 would turn the arithmetic to float64.
_FAST = {"afn": True, "contract": True}  # Fast exp, log and division. numba-cuda then also flushes subnormals to 0.
_at = np.uint64  # An unsigned index spares the test for a negative one.


def _on_device(function: Function) -> Function:
    return cast(Function, cuda.jit(function, device=True, fastmath=_FAST))


@_on_device
def _sigmoid(z: Any) -> Any:
    return _ONE / (_ONE + math.exp(-(_FLOOR if z < _FLOOR else z)))


_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "sigmoid": _sigmoid,
    "tanh": _on_device(lambda z: _TWO * _sigmoid(_TWO * z) - _ONE),  # The fast math.tanh has three good digits.
    "relu": _on_device(lambda z: _ZERO if z < _ZERO else z),
    "identity": _on_device(lambda z: z),
    "step": _on_device(lambda z: _ZERO if z < _ZERO else _ONE),
}


def tile_size(sizes: tuple[int, ...]) -> int:
    """Return the most rows whose values in two layers fit in shared memory."""
    odd, even = _buffer_widths(sizes)
    if odd + even > _SHARED_FLOATS:
        raise ef.EvoframeError(
            f"Layers of {odd:,} and {even:,} units are too wide for the GPU. The limit is {_SHARED_FLOATS:,} together."
        )
    tile = 4 * THREADS
    while (odd + even) * tile > _SHARED_FLOATS:
        tile //= 2
    return tile


@cache
def build_kernel(sizes: tuple[int, ...], activation: str, output: str, loss: str) -> Any:
    """Build the kernel. Each row of its `parts` sums to a network's mean loss, or NaN if a weight is not finite."""
    odd, even = _buffer_widths(sizes)
    tile = tile_size(sizes)
    layers = _build_layers(sizes, activation, tile)
    row_loss = _build_row_loss(sizes[-1], output, loss, tile)
    floats = (odd + even) * tile
    ends_odd = len(sizes) % 2 == 0
    targets = sizes[0] * tile
    shares = (sizes[0] + sizes[-1]) * tile

    def kernel(population: Any, table: Any, parts: Any) -> None:
        member, part, thread = cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x & (THREADS - 1)
        weights = population[member]
        shared = cuda.shared.array(floats, np.float32)
        front, back = shared[: odd * tile], shared[odd * tile :]
        total = 0.0
        for index in range(part * THREADS + thread, len(weights), cuda.gridDim.y * THREADS):
            if not math.isfinite(weights[index]):  # A saturated sigmoid would hide it.
                total = math.nan
        for index in range(part, len(table), cuda.gridDim.y):
            columns = table[index]
            layers(weights, columns, front, back)
            errors = _ZERO
            row = thread
            while row < tile:
                error = row_loss(front if ends_odd else back, columns[targets:], row)
                share = columns[_at(shares + row)]
                errors += share * error if share > _ZERO else _ZERO  # 0 times an overflow would be NaN.
                row += THREADS
            total += np.float64(errors)
            cuda.syncthreads()
        shared[thread] = total
        half = THREADS // 2
        while half:  # A sum in a fixed order.
            cuda.syncthreads()
            if thread < half:
                shared[thread] += shared[thread + half]
            half //= 2
        if thread == 0:
            parts[member, part] = shared[0]

    return cuda.jit(kernel, fastmath=_FAST)


def _buffer_widths(sizes: tuple[int, ...]) -> tuple[int, int]:
    """Return the widths of the widest odd layer and of the widest even one."""
    return max(sizes[1::2]), max(sizes[2::2], default=0)


def _register_block(units: int, tile: int) -> tuple[int, int]:
    """Choose the units and rows that a thread takes at once, for the least work. A load costs four multiply-adds."""

    def work(option: tuple[int, int]) -> int:
        block, rows = option
        turns = math.ceil(math.ceil(units / block) * tile / rows / THREADS)
        return turns * (block * rows + 4 * (block + rows))

    options = product(range(1, min(units, 16) + 1), (1, 2, 4, 8))
    return min(((block, rows) for block, rows in options if rows <= tile and block * rows <= 64), key=work)


def _build_layers(sizes: tuple[int, ...], activation: str, tile: int, start: int = 0) -> Callable[..., None]:
    """Build the function that runs these layers, whose weights begin at `start`. The last is not activated."""
    if len(sizes) == 1:
        return _on_device(lambda weights, source, target, spare: None)
    inputs, units = sizes[:2]
    block, rows = _register_block(units, tile)
    biases = start + inputs * units
    lanes = tile // rows
    items = math.ceil(units / block) * lanes
    activate = _ACTIVATIONS[activation if sizes[2:] else "identity"]
    later_layers = _build_layers(sizes[1:], activation, tile, biases + units)

    @_on_device
    def layers(weights: Any, source: Any, target: Any, spare: Any) -> None:
        sums = cuda.local.array((block, rows), np.float32)  # In registers, as long as the loops over it unroll.
        item = cuda.threadIdx.x & (THREADS - 1)  # The mask changes nothing, but tells the compiler the range.
        while item < items:
            first = item // lanes * block
            lane = item % lanes
            unit = min(first, units - block)  # A ragged last block overlaps the one before it.
            for u in range(block):
                for r in range(rows):
                    sums[u, r] = weights[_at(biases + unit + u)]
            i = 0
            while i < inputs:  # The compiler unrolls a long `while`, but not a long `for`.
                for u in range(block):
                    weight = weights[_at(start + i * units + unit + u)]
                    for r in range(rows):
                        sums[u, r] += weight * source[_at(i * tile + r * lanes + lane)]
                i += 1
            for u in range(block):
                for r in range(rows):
                    if unit + u >= first:
                        target[_at((unit + u) * tile + r * lanes + lane)] = activate(sums[u, r])
            item += THREADS
        cuda.syncthreads()
        later_layers(weights, target, spare, target)

    return layers


def _build_row_loss(units: int, output: str, loss: str, tile: int) -> Callable[..., Any]:
    is_softmax = output == "softmax"
    is_mse = loss == "mse"
    activate = _ACTIVATIONS.get(output, _sigmoid)

    @_on_device
    def row_loss(logits: Any, targets: Any, row: int) -> Any:
        top, mass, error = logits[_at(row)], _ZERO, _ZERO
        if is_softmax:
            for unit in range(units):
                top = max(top, logits[_at(unit * tile + row)])
            for unit in range(units):
                mass += math.exp(logits[_at(unit * tile + row)] - top)
        for unit in range(units):
            z, wanted = logits[_at(unit * tile + row)], targets[_at(unit * tile + row)]
            if is_mse:
                miss = (math.exp(z - top) / mass if is_softmax else activate(z)) - wanted
                error += miss * miss
            elif is_softmax:
                error += wanted * (math.log(mass) - (z - top))
            else:
                error += max(z, _ZERO) - z * wanted + math.log(_ONE + math.exp(-abs(z)))
        return error

    return row_loss

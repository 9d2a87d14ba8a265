"""A `NetworkObjective` is one network's loss as a trainer sees it, from Python or from inside a kernel."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import types
from numba.extending import overload_method
from numpy.typing import NDArray

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError
from evoframe.jit import inlined, kernel
from evoframe.networks.kernels import backward
from evoframe.networks.kernels.layers import MSE, activate, dense, strip_loss
from evoframe.networks.kernels.random import bits32, subkey, uniform
from evoframe.networks.kernels.simd import TILE, UNITS, Pointer, address, advance, load, store
from evoframe.networks.kernels.tiles import aligned_address
from evoframe.tasks.descent import GRADIENT_CHARGE

Method = TypeVar("Method", bound=Callable[..., Any])

_POSITION, _ROWS, _KEY = range(3)  # The cursor holds the next batch's start, this batch's size and a random key.
_SPENT, _ALLOWANCE = range(2)  # The budget holds these, in evaluations.
_ARRAY_AXES = {"loss": (1,), "gradient": (1, 1), "curvature": (1, 2)}  # Of each array that a method takes.
_ZEROS = np.zeros(UNITS, np.float32)


def _also_in_kernels(method: Method) -> Method:
    """Let kernels call the method as it is, and check its arrays first when Python calls it."""

    @wraps(method)
    def select(self: Any, *_: Any) -> Any:
        return method if self.instance_class is NetworkObjective else None

    overload_method(types.NamedTuple, method.__name__)(select)

    @wraps(method)
    def checked(self: "NetworkObjective", *arguments: Any) -> Any:
        size = int(np.dot(self.sizes[:-1] + 1, self.sizes[1:]))
        for array, axes in zip(arguments, _ARRAY_AXES.get(method.__name__, ()), strict=False):
            shape = (size,) * axes
            is_plain = isinstance(array, np.ndarray) and array.dtype == np.float32 and array.flags.carray
            if not is_plain or array.shape != shape:
                raise EvoframeError(
                    f"{method.__name__} takes writable, contiguous float32 arrays shaped {shape}, not {array!r:.80}."
                )
        return method(self, *arguments)

    return cast(Method, checked)


class NetworkObjective(NamedTuple):
    """Implements `ef.Objective`. Its arrays must fit each other, so only `networks.training` makes one."""

    sizes: NDArray[np.int64]
    activation: int
    output: int
    loss_kind: int
    dropout: float
    penalty: float
    batch_size: int
    batches: int
    order: NDArray[np.int64]
    """The rows that count, in this epoch's order."""
    X: Floats
    Y: Floats
    row_shares: Floats
    inputs: Floats
    """The present batch, in tiles, as are `targets` and `shares`."""
    targets: Floats
    shares: Floats
    strip: int
    scratch: Floats
    """Memory for a strip: a column of ones, two layers of deltas, then each layer's values and slopes."""
    cursor: NDArray[np.int64]
    budget: Reals

    @_also_in_kernels
    def next_batch(self) -> None:
        _next_batch(self)

    @_also_in_kernels
    def affords(self, charge: float) -> bool:
        needed = self.budget[_SPENT] + charge * self.cursor[_ROWS] / len(self.order)
        return bool(needed <= self.budget[_ALLOWANCE] * (1 + 1e-9))

    @_also_in_kernels
    def spent(self) -> float:
        spent, allowance = self.budget[_SPENT], self.budget[_ALLOWANCE]
        return allowance if allowance < spent < allowance * (1 + 1e-8) else spent  # type: ignore[no-any-return]

    @_also_in_kernels
    def loss(self, weights: Floats) -> float:
        return _evaluate(self, weights, weights[:0])

    @_also_in_kernels
    def gradient(self, weights: Floats, out: Floats) -> float:
        return _evaluate(self, weights, out)

    @_also_in_kernels
    def curvature(self, weights: Floats, out: Floats) -> None:
        """Fill the lower triangle of `out` with the Gauss-Newton matrix."""
        _curvature(self, weights, out, np.empty(self.strip * len(weights) * TILE + 16, np.float32))


def scratch_size(sizes: tuple[int, ...], strip: int) -> int:
    return strip * TILE * (1 + 2 * max(sizes[1:]) + 2 * sum(sizes[1:]))


@kernel
def _next_batch(net: NetworkObjective) -> None:
    """Draw a new dropout mask and, for minibatches, the next rows of an incremental Fisher-Yates shuffle."""
    key = subkey(net.cursor[_KEY], 0)
    net.cursor[_KEY] = np.int64(key)
    if net.batches == 1:
        return
    order = net.order
    start = net.cursor[_POSITION]
    rows = min(net.batch_size, len(order) - start)
    net.cursor[_POSITION] = (start + rows) % len(order)
    net.cursor[_ROWS] = rows
    for place in range(start, start + rows):
        other = place + int(uniform(key, place + 1) * (len(order) - place))
        order[place], order[other] = order[other], order[place]
    features = net.X.shape[1]
    outputs = net.Y.shape[1]
    scale = len(order) / rows
    for slot in range(_tiles(net) * TILE):
        row = order[start + min(slot, rows - 1)]
        tile, lane = divmod(slot, TILE)
        inputs = advance(address(net.inputs), tile * features * TILE + lane)
        _copy_row(advance(address(net.X), row * features), features, inputs)
        targets = advance(address(net.targets), tile * outputs * TILE + lane)
        _copy_row(advance(address(net.Y), row * outputs), outputs, targets)
        address(net.shares)[slot] = net.row_shares[row] * scale if slot < rows else 0


@inlined
def _copy_row(row: Pointer, length: int, lane: Pointer) -> None:
    for column in range(length):
        lane[column * TILE] = row[column]


@inlined
def _tiles(net: NetworkObjective) -> int:
    return math.ceil(net.cursor[_ROWS] / TILE)  # type: ignore[no-any-return]


@inlined
def _charge(net: NetworkObjective, passes: float) -> None:
    net.budget[_SPENT] += passes * net.cursor[_ROWS] / len(net.order)


@inlined
def _buffers(net: NetworkObjective) -> tuple[Pointer, Pointer, Pointer]:
    """Return the two buffers for deltas, and where the first layer's values start."""
    widest = 0
    for layer in range(1, len(net.sizes)):
        widest = max(widest, net.sizes[layer])
    front = advance(aligned_address(net.scratch), net.strip * TILE)
    size = widest * net.strip * TILE
    return front, advance(front, size), advance(front, 2 * size)


@kernel
def _forward(net: NetworkObjective, weights: Pointer, first: int, tiles: int) -> Pointer:
    """Keep each hidden layer's values and slopes, both after dropout, and return the output layer's sums."""
    source = advance(address(net.inputs), first * net.sizes[0] * TILE)
    values = _buffers(net)[2]
    layers = len(net.sizes) - 1
    threshold = np.uint32(net.dropout * 2**32)
    scale = np.float32(1 / (1 - net.dropout))
    for layer in range(layers):
        inputs, units = net.sizes[layer], net.sizes[layer + 1]
        dense(weights, inputs, units, source, values, tiles)
        if layer == layers - 1:
            break
        slopes = advance(values, units * net.strip * TILE)
        activate(net.activation, values, units, tiles)
        for index in range(units * tiles):
            store(slopes, index, backward.slope(net.activation, load(values, index)))
        if threshold:
            key = subkey(~net.cursor[_KEY], first * layers + layer)
            for index in range(units * tiles * TILE):
                kept = scale if bits32(key, index) >= threshold else np.float32(0)
                values[index] *= kept
                slopes[index] *= kept
        weights = advance(weights, (inputs + 1) * units)
        source = values
        values = advance(slopes, units * net.strip * TILE)
    return values


@inlined
def _backward(
    net: NetworkObjective, weights: Floats, outputs: Pointer, first: int, tiles: int, out: Pointer, by_row: bool
) -> None:
    """Carry the deltas in the front buffer back. Add the gradient to `out`, or write the Jacobian there."""
    deltas, earlier, _ = _buffers(net)
    ones = aligned_address(net.scratch)
    start = len(weights)
    source = outputs
    for layer in range(len(net.sizes) - 2, -1, -1):
        inputs, units = net.sizes[layer], net.sizes[layer + 1]
        start -= (inputs + 1) * units
        slopes = advance(source, -inputs * net.strip * TILE)
        if layer:
            source = advance(slopes, -inputs * net.strip * TILE)
        else:
            source = advance(address(net.inputs), first * inputs * TILE)
        if by_row:
            jacobian = advance(out, start * TILE)
            backward.write_layer_jacobian(jacobian, len(weights), source, inputs, deltas, units, tiles)
        else:
            backward.add_layer_gradient(advance(out, start), source, inputs, deltas, units, ones, tiles)
        if layer:
            matrix = advance(address(weights), start)
            backward.propagate(matrix, inputs, units, deltas, slopes, address(_ZEROS), earlier, tiles)
            deltas, earlier = earlier, deltas


@kernel
def _evaluate(net: NetworkObjective, weights: Floats, gradient: Floats) -> float:
    """Return the batch's loss with its penalty, and fill in the gradient unless that array is empty."""
    _charge(net, GRADIENT_CHARGE if len(gradient) else 1)
    cost = 0.0
    units = net.sizes[-1]
    deltas = _buffers(net)[0]
    penalty = np.float32(net.penalty)
    for index in range(len(gradient)):
        gradient[index] = penalty * weights[index]
    if penalty:
        for index in range(len(weights)):
            cost += net.penalty / 2 * weights[index] ** 2
    for first in range(0, _tiles(net), net.strip):
        tiles = min(net.strip, _tiles(net) - first)
        targets = advance(address(net.targets), first * units * TILE)
        shares = advance(address(net.shares), first * TILE)
        outputs = _forward(net, address(weights), first, tiles)
        cost += strip_loss(net.loss_kind, net.output, outputs, targets, shares, units, tiles)
        if len(gradient):
            if net.loss_kind != MSE:
                activate(net.output, outputs, units, tiles)
            for tile in range(tiles):
                at = tile * units * TILE
                got, wanted = advance(outputs, at), advance(targets, at)
                share = load(shares, tile)
                backward.loss_deltas(net.loss_kind, net.output, got, wanted, share, advance(deltas, at), units)
            _backward(net, weights, outputs, first, tiles, address(gradient), False)
    return cost


@kernel
def _curvature(net: NetworkObjective, weights: Floats, matrix: Floats, scratch: Floats) -> None:
    _charge(net, len(weights) / 2)
    size = len(weights)
    units = net.sizes[-1]
    deltas = _buffers(net)[0]
    jacobian = aligned_address(scratch)
    for row in range(size):
        for column in range(size):
            matrix[row, column] = net.penalty if row == column else 0.0
    for first in range(0, _tiles(net), net.strip):
        tiles = min(net.strip, _tiles(net) - first)
        outputs = _forward(net, address(weights), first, tiles)
        activate(net.output, outputs, units, tiles)
        for chosen in range(units):
            for tile in range(tiles):
                at = tile * units * TILE
                share = load(address(net.shares), first + tile)
                got = advance(outputs, at)
                backward.curvature_deltas(net.loss_kind, net.output, got, chosen, share, advance(deltas, at), units)
            _backward(net, weights, outputs, first, tiles, jacobian, True)
            backward.add_dot_products(address(matrix), jacobian, size, jacobian, size, tiles, True)

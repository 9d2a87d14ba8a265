"""These are back-propagation's steps on a strip of tiles. A delta is the loss's derivative by a unit's sum."""

from evoframe.jit import inlined
from evoframe.networks.kernels import simd
from evoframe.networks.kernels.layers import MSE, RELU, SIGMOID, SOFTMAX, TANH, block_size
from evoframe.networks.kernels.simd import TILE, Pointer, Vector, advance, broadcast, if_less, load, store


@inlined
def slope(activation: int, value: Vector) -> Vector:
    """Return an activation's derivative, from its value."""
    if activation == SIGMOID:
        return value - value * value
    if activation == TANH:
        return 1 - value * value
    if activation == RELU:
        return if_less(0, value, 1, 0)
    return broadcast(1)


@inlined
def _through_output(output: int, values: Pointer, deltas: Pointer, units: int) -> None:
    """Turn one tile's derivatives by the outputs into deltas."""
    if output == SOFTMAX:
        mean = broadcast(0)
        for unit in range(units):
            mean = mean + load(values, unit) * load(deltas, unit)
        for unit in range(units):
            store(deltas, unit, load(values, unit) * (load(deltas, unit) - mean))
    else:
        for unit in range(units):
            store(deltas, unit, load(deltas, unit) * slope(output, load(values, unit)))


@inlined
def loss_deltas(
    loss: int, output: int, values: Pointer, targets: Pointer, share: Vector, deltas: Pointer, units: int
) -> None:
    """Write one tile's output deltas. For cross-entropy, the activation's slope cancels."""
    for unit in range(units):
        store(deltas, unit, (load(values, unit) - load(targets, unit)) * share * (2 if loss == MSE else 1))
    if loss == MSE:
        _through_output(output, values, deltas, units)


@inlined
def curvature_deltas(
    loss: int, output: int, values: Pointer, chosen: int, share: Vector, deltas: Pointer, units: int
) -> None:
    """Write one tile's deltas d, so that the output sums' Gauss-Newton matrix is Σ d dᵀ over the chosen units."""
    value = load(values, chosen)
    if loss == MSE:
        for unit in range(units):
            store(deltas, unit, simd.sqrt(2 * share) * int(unit == chosen))
        _through_output(output, values, deltas, units)
    elif units == 1:
        store(deltas, 0, simd.sqrt(share * value * (1 - value)))
    else:  # diag(p) - p pᵀ = Σₖ pₖ (eₖ - p)(eₖ - p)ᵀ
        for unit in range(units):
            store(deltas, unit, simd.sqrt(share * value) * (int(unit == chosen) - load(values, unit)))


@inlined
def add_dot_products(
    target: Pointer, left: Pointer, rows: int, right: Pointer, columns: int, tiles: int, symmetric: bool
) -> None:
    """Add leftᵀ right to the target. Of a symmetric result, only the lower triangle is sure to be filled."""
    for row in range(0, rows, 2):
        for column in range(0, min(row + 2, columns) if symmetric else columns, simd.COLUMNS):
            height = min(2, rows - row)
            width = min(simd.COLUMNS, columns - column)
            corner = advance(target, row * columns + column)
            lefts = advance(left, row * TILE)
            rights = advance(right, column * TILE)
            simd.dot_block(height, width, tiles, lefts, rows, rights, columns, corner, columns)


@inlined
def add_layer_gradient(
    gradient: Pointer, source: Pointer, inputs: int, deltas: Pointer, units: int, ones: Pointer, tiles: int
) -> None:
    # For one unit, swap the sides: a column lies in memory as a row does, and a row fills the blocks.
    left, rows, right, columns = (deltas, units, source, inputs) if units == 1 else (source, inputs, deltas, units)
    add_dot_products(gradient, left, rows, right, columns, tiles, False)
    add_dot_products(advance(gradient, inputs * units), ones, 1, deltas, units, tiles, False)


@inlined
def write_layer_jacobian(
    jacobian: Pointer, weights: int, source: Pointer, inputs: int, deltas: Pointer, units: int, tiles: int
) -> None:
    """Write each row's own gradient, as tiles with a column for each of the network's weights."""
    for tile in range(tiles):
        for index in range(inputs + 1):
            value = load(source, tile * inputs + index) if index < inputs else broadcast(1)
            for unit in range(units):
                store(jacobian, tile * weights + index * units + unit, value * load(deltas, tile * units + unit))


@inlined
def propagate(
    weights: Pointer,
    inputs: int,
    units: int,
    deltas: Pointer,
    slopes: Pointer,
    zeros: Pointer,
    earlier: Pointer,
    tiles: int,
) -> None:
    """Set earlier = (deltas @ Wᵀ) slopes, by the forward pass's product with its strides swapped."""
    for tile in range(tiles):
        later = advance(deltas, tile * units * TILE)
        index = 0
        while index < inputs:
            block = block_size(inputs - index)
            sums = advance(earlier, (tile * inputs + index) * TILE)
            simd.multiply_block(block, units, advance(weights, index * units), 1, units, zeros, later, sums)
            index += block
    for index in range(inputs * tiles):
        store(earlier, index, load(earlier, index) * load(slopes, index))

"""A network's arithmetic on a strip of tiles. Layer by layer over a strip, one tile's latency hides behind the next."""

from evoframe.jit import inlined, kernel
from evoframe.networks.kernels.functions import exp, log, maximum, sigmoid, tanh
from evoframe.networks.kernels.simd import (
    TILE,
    UNITS,
    Pointer,
    Vector,
    advance,
    broadcast,
    if_less,
    load,
    multiply_block,
    store,
    total,
)

ACTIVATIONS = ("identity", "step", "sigmoid", "tanh", "relu")
OUTPUTS = (*ACTIVATIONS, "softmax")
IDENTITY, STEP, SIGMOID, TANH, RELU, SOFTMAX = range(len(OUTPUTS))
LOSSES = ("mse", "cross-entropy")
MSE, CROSS_ENTROPY = range(len(LOSSES))


@inlined
def block_size(remaining: int) -> int:
    """Never leave a last block of under half the units: it would have too few sums to keep the multipliers busy."""
    return remaining if remaining <= UNITS else min(UNITS, remaining - UNITS // 2)


@inlined
def dense(weights: Pointer, inputs: int, units: int, source: Pointer, target: Pointer, tiles: int) -> None:
    """target = source @ W + b."""
    biases = advance(weights, inputs * units)
    paired = tiles - tiles % 2 if units == 1 else 0
    for tile in range(0, paired, 2):  # A lone unit has too few sums to keep the multipliers busy: take two tiles.
        first = second = broadcast(biases[0])
        for index in range(inputs):
            first = first + weights[index] * load(source, tile * inputs + index)
            second = second + weights[index] * load(source, (tile + 1) * inputs + index)
        store(target, tile, first)
        store(target, tile + 1, second)
    for tile in range(paired, tiles):
        values = advance(source, tile * inputs * TILE)
        unit = 0
        while unit < units:
            block, sums = block_size(units - unit), advance(target, (tile * units + unit) * TILE)
            multiply_block(block, inputs, advance(weights, unit), units, 1, advance(biases, unit), values, sums)
            unit += block


@inlined
def log_sum_exp(logits: Pointer, units: int) -> Vector:
    largest = load(logits, 0)
    for unit in range(1, units):
        largest = maximum(load(logits, unit), largest)
    mass = broadcast(0)
    for unit in range(units):
        mass = mass + exp(load(logits, unit) - largest)
    return largest + log(mass)


@kernel
def activate(activation: int, values: Pointer, units: int, tiles: int) -> None:
    if activation == SIGMOID:
        for index in range(units * tiles):
            store(values, index, sigmoid(load(values, index)))
    elif activation == TANH:
        for index in range(units * tiles):
            store(values, index, tanh(load(values, index)))
    elif activation == RELU:
        for index in range(units * tiles):
            store(values, index, maximum(load(values, index), 0))
    elif activation == STEP:
        for index in range(units * tiles):
            store(values, index, if_less(load(values, index), 0, 0, 1))
    elif activation == SOFTMAX:
        for tile in range(tiles):
            logits = advance(values, tile * units * TILE)
            normaliser = log_sum_exp(logits, units)
            for unit in range(units):
                store(logits, unit, exp(load(logits, unit) - normaliser))


@kernel
def forward(
    weights: Pointer,
    sizes: Pointer,
    layers: int,
    activation: int,
    source: Pointer,
    tiles: int,
    front: Pointer,
    back: Pointer,
) -> Pointer:
    """Return where the output layer's sums lie, not yet activated. Layers write to `front` and `back` in turn."""
    for layer in range(layers):
        inputs, units = sizes[layer], sizes[layer + 1]
        dense(weights, inputs, units, source, front, tiles)
        if layer < layers - 1:
            activate(activation, front, units, tiles)
        weights = advance(weights, (inputs + 1) * units)
        source, front, back = front, back, front
    return source


@inlined
def _squared_error(outputs: Pointer, targets: Pointer, units: int) -> Vector:
    error = broadcast(0)
    for unit in range(units):
        difference = load(outputs, unit) - load(targets, unit)
        error = error + difference * difference
    return error


@inlined
def _cross_entropy(logits: Pointer, targets: Pointer, units: int) -> Vector:
    """Of a sigmoid for one unit, else of a softmax. Working on logits keeps a confident mistake finite."""
    if units == 1:
        logit = load(logits, 0)
        positive = maximum(logit, 0)
        return positive - logit * load(targets, 0) + log(1 + exp(logit - 2 * positive))
    error = log_sum_exp(logits, units)
    for unit in range(units):
        error = error - load(logits, unit) * load(targets, unit)
    return error


@kernel
def strip_loss(
    loss: int, output: int, sums: Pointer, targets: Pointer, shares: Pointer, units: int, tiles: int
) -> float:
    """These rows' part of the loss, from the output layer's sums. MSE activates those in place."""
    if loss == MSE:
        activate(output, sums, units, tiles)
    errors = broadcast(0)
    for tile in range(tiles):
        got, wanted = advance(sums, tile * units * TILE), advance(targets, tile * units * TILE)
        error = _squared_error(got, wanted, units) if loss == MSE else _cross_entropy(got, wanted, units)
        errors = errors + error * load(shares, tile)
    return total(errors)  # type: ignore[no-any-return]

"""These are a network's layers and losses. Each runs over a strip of several tiles, which hides their latency."""

from evoframe.jit import inlined, kernel
from evoframe.networks.kernels import simd
from evoframe.networks.kernels.functions import exp, log, maximum, sigmoid, tanh
from evoframe.networks.kernels.simd import TILE, Pointer, Vector, advance, broadcast, if_less, load, store

ACTIVATIONS = ("identity", "step", "sigmoid", "tanh", "relu")
OUTPUTS = (*ACTIVATIONS, "softmax")
IDENTITY, STEP, SIGMOID, TANH, RELU, SOFTMAX = range(len(OUTPUTS))
LOSSES = ("mse", "cross-entropy")
MEASURES = (*LOSSES, "mae", "mistakes")
MSE, CROSS_ENTROPY, MAE, MISTAKES = range(len(MEASURES))
FEW_ROWS = 4


@inlined
def block_size(remaining: int) -> int:
    """Return how many units to take next. A last block of under half would not keep the multipliers busy."""
    return remaining if remaining <= simd.UNITS else min(simd.UNITS, remaining - simd.UNITS // 2)


@inlined
def _store_four(target: Pointer, stride: int, a: Vector, b: Vector, c: Vector, d: Vector) -> None:
    store(target, 0, a)
    store(target, stride, b)
    store(target, 2 * stride, c)
    store(target, 3 * stride, d)


@inlined
def dense(weights: Pointer, inputs: int, units: int, source: Pointer, target: Pointer, tiles: int) -> None:
    """Set target = source @ W + b."""
    biases = advance(weights, inputs * units)
    grouped = tiles - tiles % 4 if units == 1 else 0
    for tile in range(0, grouped, 4):  # A lone unit has too few sums to keep the multipliers busy: take four tiles.
        a = b = c = d = broadcast(biases[0])
        for index in range(inputs):
            weight = weights[index]
            values = advance(source, (tile * inputs + index) * TILE)
            a = a + weight * load(values, 0)
            b = b + weight * load(values, inputs)
            c = c + weight * load(values, 2 * inputs)
            d = d + weight * load(values, 3 * inputs)
        _store_four(advance(target, tile * TILE), 1, a, b, c, d)
    for tile in range(grouped, tiles):
        values = advance(source, tile * inputs * TILE)
        unit = 0
        while unit < units:
            block = block_size(units - unit)
            sums = advance(target, (tile * units + unit) * TILE)
            simd.multiply_block(block, inputs, advance(weights, unit), units, 1, advance(biases, unit), values, sums)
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


@kernel
def forward_few(
    weights: Pointer, sizes: Pointer, layers: int, activation: int, source: Pointer, front: Pointer, back: Pointer
) -> Pointer:
    """Do as `forward` does, bit for bit, for a tile's first FEW_ROWS rows, with units in the lanes instead.

    It reads up to a vector past the weights, and each buffer needs room for FEW_ROWS vectors more.
    """
    input_stride, row_stride = TILE, 1
    for layer in range(layers):
        inputs, units = sizes[layer], sizes[layer + 1]
        vectors = (units + TILE - 1) // TILE
        for vector in range(vectors):
            a = b = c = d = load(advance(weights, inputs * units), vector)
            for index in range(inputs):
                row = load(advance(weights, index * units), vector)
                x = advance(source, index * input_stride)
                a = a + x[0] * row
                b = b + x[row_stride] * row
                c = c + x[2 * row_stride] * row
                d = d + x[3 * row_stride] * row
            _store_four(advance(front, vector * TILE), vectors, a, b, c, d)
        if layer < layers - 1:
            activate(activation, front, vectors, int(FEW_ROWS))  # For a literal, numba would compile it once more.
        weights = advance(weights, (inputs + 1) * units)
        input_stride = 1
        row_stride = vectors * TILE
        source, front, back = front, back, front
    for unit in range(sizes[layers]):
        store(front, unit, broadcast(source[unit]))
        for lane in range(1, FEW_ROWS):
            front[unit * TILE + lane] = source[lane * row_stride + unit]
    return front


@inlined
def _squared_error(outputs: Pointer, targets: Pointer, units: int) -> Vector:
    error = broadcast(0)
    for unit in range(units):
        difference = load(outputs, unit) - load(targets, unit)
        error = error + difference * difference
    return error


@inlined
def _absolute_error(outputs: Pointer, targets: Pointer, units: int) -> Vector:
    error = broadcast(0)
    for unit in range(units):
        difference = load(outputs, unit) - load(targets, unit)
        error = error + maximum(difference, 0 - difference)
    return error


@inlined
def _cross_entropy(logits: Pointer, targets: Pointer, units: int) -> Vector:
    """Return the cross-entropy of a sigmoid for one unit, or else of a softmax. From logits, it stays finite."""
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
    """Return these rows' part of the loss, from the output layer's sums. MSE and MAE activate those in place."""
    if loss != CROSS_ENTROPY:
        activate(output, sums, units, tiles)
    errors = broadcast(0)
    for tile in range(tiles):
        got = advance(sums, tile * units * TILE)
        wanted = advance(targets, tile * units * TILE)
        if loss == MSE:
            error = _squared_error(got, wanted, units)
        elif loss == MAE:
            error = _absolute_error(got, wanted, units)
        else:
            error = _cross_entropy(got, wanted, units)
        errors = errors + error * load(shares, tile)
    return simd.total(errors)  # type: ignore[no-any-return]


@inlined
def _argmax_in_place(outputs: Pointer, units: int) -> None:
    """Write each row's class over its first output. A tie goes to the first class."""
    largest = load(outputs, 0)
    chosen = broadcast(0)
    for unit in range(1, units):
        chosen = if_less(largest, load(outputs, unit), unit, chosen)
        largest = maximum(load(outputs, unit), largest)
    store(outputs, 0, chosen)


@kernel
def strip_mistakes(
    output: int, sums: Pointer, targets: Pointer, weights: Pointer, units: int, tiles: int, tallies: Pointer
) -> None:
    """Add to two tallies for each output's class: the weight of its false negatives, and of its false positives."""
    if output != SOFTMAX:  # It would change no order.
        activate(output, sums, units, tiles)
    if units > 1:
        for tile in range(tiles):
            _argmax_in_place(advance(sums, tile * units * TILE), units)
    for unit in range(units):
        misses = alarms = broadcast(0)
        for tile in range(tiles):
            first = load(sums, tile * units)
            weight = load(weights, tile)
            if units == 1:
                claimed = if_less(0.5, first, weight, 0)
            else:
                claimed = if_less(first, unit, 0, if_less(unit, first, 0, weight))
            wanted = load(targets, tile * units + unit)
            misses = misses + wanted * (weight - claimed)
            alarms = alarms + (1 - wanted) * claimed
        tallies[2 * unit] += simd.total(misses)
        tallies[2 * unit + 1] += simd.total(alarms)

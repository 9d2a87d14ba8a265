"""A committee is an ensemble of networks, which predicts their mean output in one kernel."""

from collections.abc import Sequence

import numpy as np

from evoframe.arrays import Floats
from evoframe.errors import EvoframeError
from evoframe.jit import frozen, inlined, kernel
from evoframe.networks.kernels.layers import FEW_ROWS, activate, forward, forward_few
from evoframe.networks.kernels.simd import TILE, Pointer, address, advance, broadcast, interleave, load, store
from evoframe.networks.kernels.tiles import Integers, aligned_address, as_tiles, new_scratch
from evoframe.networks.network import Network

_STRIP, _BLOCK = 4, 16
"""The sizes in tiles. A layer runs over a strip. A network runs over a block, while its weights are in the cache."""
_WEIGHTS, _TABLE, _LAYERS, _SIZES = range(4)
"""The places in a network's layout: where its weights and its table start (-1 for none), its depth, and its sizes."""

_HALVINGS = TILE.bit_length() - 1


class Committee:
    """Averages the outputs of several networks. A network with fewer inputs than the others reads the first ones.

    The widest networks' inputs may end in `binned` features, each in a piecewise-linear encoding: it has an input for
    each bin, and these rise by 1 in turn. Such a feature is given as its inputs' lowest values. Its position among the
    bins fixes them all, so `outputs` takes that in their place, and looks up their part of the first layer in a table.
    """

    def __init__(self, networks: Sequence[Network], binned: Sequence[Floats] = ()) -> None:
        self.networks = sorted(networks, key=lambda network: network.architecture.sizes[0])
        self._binned = binned
        shapes = [network.architecture for network in self.networks]
        if len({(shape.activation, shape.output, shape.sizes[-1]) for shape in shapes}) != 1:
            raise EvoframeError("A committee needs networks with the same activations and outputs.")
        self.weight_count = sum(shape.weight_count for shape in shapes)
        self._outputs = shapes[0].sizes[-1]
        self._plain = shapes[-1].sizes[0] - sum(map(len, binned))
        if self._plain < 1 or any(self._plain < shape.sizes[0] < shapes[-1].sizes[0] for shape in shapes):
            raise EvoframeError(
                "A committee's networks must read all of its binned features or none, after other inputs."
            )
        self.inputs = self._plain + len(binned)
        edges = np.cumsum([0, *(len(floors) + 1 for floors in binned)], dtype=np.int64)
        _, activation, output = shapes[0].for_kernels()
        widest = max(max(shape.sizes[1:]) for shape in shapes)
        self._packed = *self._pack(), edges, activation, output, widest
        vectors = 3 * (_STRIP * widest + FEW_ROWS) + _BLOCK * (self._plain + 2 * len(binned)) + 2 * TILE
        self._scratch_size = vectors * TILE

    def outputs(self, inputs: Floats) -> Floats:
        """Return the mean outputs, shaped (rows, outputs). The inputs are read fastest in column order."""
        if inputs.shape[1] != self.inputs:
            raise EvoframeError(f"The committee reads {self.inputs} inputs, not {inputs.shape[1]}.")
        totals = np.zeros((self._outputs, len(inputs)), np.float32)
        _add_outputs(*self._packed, frozen(inputs.T, np.float32), new_scratch(self._scratch_size), totals)
        totals /= len(self.networks)
        return totals.T

    def __reduce__(self) -> tuple[object, ...]:
        return Committee, (self.networks, self._binned)  # The packing fits this CPU only.

    def _pack(self) -> tuple[Floats, Floats, Integers]:
        """Return all the weights, all the lookup tables, and a layout that places each network in them."""
        deepest = max(len(network.architecture.sizes) for network in self.networks)
        layouts = np.zeros((len(self.networks), _SIZES + deepest), np.int64)
        weights: list[Floats] = []
        tables: list[Floats] = []
        for layout, network in zip(layouts, self.networks, strict=True):
            inputs, *sizes = network.architecture.sizes
            plain = min(inputs, self._plain)
            head, of_ramps, tail = np.split(network.weights, [plain * sizes[0], inputs * sizes[0]])
            layout[_WEIGHTS] = sum(map(len, weights))
            layout[_TABLE] = sum(map(len, tables)) if len(of_ramps) else -1
            layout[_LAYERS] = len(sizes)
            layout[_SIZES : _SIZES + 1 + len(sizes)] = plain, *sizes
            weights += [head, tail]
            if len(of_ramps):
                tables.append(_lookup_table(self._binned, of_ramps.reshape(-1, sizes[0])))
        padding = np.zeros(TILE, np.float32)  # The kernel reads up to a vector past the weights.
        aligned_tables = as_tiles(np.concatenate([*tables, padding])[:, None]).ravel()
        return np.concatenate([*weights, padding]), aligned_tables, layouts


def _lookup_table(binned: Sequence[Floats], weights: Floats) -> Floats:
    """Tabulate what each binned feature adds to each unit at each bin edge, in the kernel's layout."""
    edges = []
    parts = np.split(weights.astype(np.float64), np.cumsum([len(floors) for floors in binned])[:-1])
    for floors, rises in zip(binned, parts, strict=True):
        edges.append(np.vstack([floors @ rises, rises]).cumsum(axis=0))
    return as_tiles(np.vstack(edges).T, pad=0).ravel()


@kernel
def _add_outputs(
    weights: Floats,
    tables: Floats,
    layouts: Integers,
    edges: Integers,
    activation: int,
    output: int,
    widest: int,
    columns: Floats,
    scratch: Floats,
    totals: Floats,
) -> None:
    """Add each network's outputs to `totals`, which is shaped (outputs, rows). `columns` is shaped (inputs, rows).

    The last columns are positions among bins. Feature i has the table's entries `edges[i]` to before `edges[i + 1]`.
    """
    binned = len(edges) - 1
    rows = columns.shape[1]
    buffer = TILE * (_STRIP * widest + FEW_ROWS)
    front = aligned_address(scratch)
    back = advance(front, buffer)
    sums = advance(front, 2 * buffer)
    squares = advance(front, 3 * buffer)
    bins = advance(squares, 2 * TILE * TILE)
    packed = advance(bins, 2 * binned * _BLOCK * TILE)
    for first in range(0, rows, _BLOCK * TILE):
        count = min(_BLOCK * TILE, rows - first)
        inputs = -1  # How many are packed: none yet.
        _find_bins(columns, edges, first, count, bins)
        for member in range(len(layouts)):
            layout = advance(address(layouts), member * layouts.shape[1])
            if inputs != layout[_SIZES]:
                inputs = layout[_SIZES]
                _pack(columns, inputs, first, count, packed)
            for row in range(0, count, _STRIP * TILE):
                size = min(_STRIP * TILE, count - row)
                tiles = (size + TILE - 1) // TILE
                start = advance(address(weights), layout[_WEIGHTS])
                sizes = advance(layout, _SIZES)
                layers = layout[_LAYERS]
                values = advance(packed, row * inputs)
                if layout[_TABLE] >= 0:
                    units = sizes[1]
                    table = advance(address(tables), layout[_TABLE])
                    values = _forward(start, sizes, 1, activation, values, size, front, back)
                    strip_bins = advance(bins, 2 * binned * row)
                    _add_lookups(table, edges[-1], binned, strip_bins, size, units, squares, values, sums)
                    values = sums
                    start = advance(start, (inputs + 1) * units)
                    sizes = advance(sizes, 1)
                    layers = layers - 1
                    if layers:
                        activate(activation, values, units, tiles)
                if layers:
                    values = _forward(start, sizes, layers, activation, values, size, front, back)
                activate(output, values, len(totals), tiles)
                _add_to_totals(values, first + row, size, totals)


@inlined
def _forward(
    weights: Pointer, sizes: Pointer, layers: int, kind: int, source: Pointer, rows: int, front: Pointer, back: Pointer
) -> Pointer:
    if rows <= FEW_ROWS:
        return forward_few(weights, sizes, layers, kind, source, front, back)
    return forward(weights, sizes, layers, kind, source, (rows + TILE - 1) // TILE, front, back)


@inlined
def _add_to_totals(values: Pointer, first: int, count: int, totals: Floats) -> None:
    units, rows = totals.shape
    for tile in range((count + TILE - 1) // TILE):
        for unit in range(units):
            total = advance(address(totals), unit * rows + first + tile * TILE)
            for lane in range(min(TILE, count - tile * TILE)):
                total[lane] += values[(tile * units + unit) * TILE + lane]


@inlined
def _pack(columns: Floats, inputs: int, first: int, count: int, tiles: Pointer) -> None:
    for tile in range((count + TILE - 1) // TILE):
        filled = min(TILE, count - tile * TILE)
        for column in range(inputs):
            source = advance(address(columns), column * columns.shape[1] + first + tile * TILE)
            store(tiles, tile * inputs + column, load(source, 0) if filled == TILE else broadcast(source[0]))
            for lane in range(1, filled % TILE):
                tiles[(tile * inputs + column) * TILE + lane] = source[lane]


@inlined
def _find_bins(columns: Floats, edges: Integers, first: int, count: int, bins: Pointer) -> None:
    """Write two numbers for each row and binned feature: the edge below it, and the share of the way to the next."""
    binned = len(edges) - 1
    for feature in range(binned):
        last = edges[feature + 1] - edges[feature] - 2
        for row in range(count):
            position = columns[len(columns) - binned + feature, first + row]
            edge = max(min(int(position), last), 0)
            found = advance(bins, 2 * (row * binned + feature))
            found[0], found[1] = edges[feature] + edge, position - edge


@kernel
def _add_lookups(
    table: Pointer,
    edges: int,
    binned: int,
    bins: Pointer,
    rows: int,
    units: int,
    squares: Pointer,
    source: Pointer,
    target: Pointer,
) -> None:
    """Set target = source + each row's interpolation in the table, which is shaped (vectors of units, edges, TILE).

    Each row reads other entries, so units lie in the lanes here, and a square of sums is then transposed.
    """
    for unit in range(0, units, TILE):
        part = advance(table, unit * edges)
        for first in range(0, rows, TILE):
            for row in range(TILE):
                lower = rise = broadcast(0)
                for feature in range(binned if first + row < rows else 0):
                    found = advance(bins, 2 * ((first + row) * binned + feature))
                    edge = int(found[0])
                    lower = lower + load(part, edge)
                    rise = rise + found[1] * (load(part, edge + 1) - load(part, edge))
                store(squares, row, lower + rise)
            by_unit = _transpose(squares, advance(squares, TILE * TILE))
            place = first // TILE * units + unit
            for lane in range(min(TILE, units - unit)):
                store(target, place + lane, load(source, place + lane) + load(by_unit, lane))


@inlined
def _transpose(square: Pointer, spare: Pointer) -> Pointer:
    """Transpose a square. log₂ TILE perfect shuffles exchange the bits of a number's row with those of its lane."""
    for _ in range(_HALVINGS):
        for row in range(TILE // 2):
            low, high = interleave(load(square, row), load(square, row + TILE // 2))
            store(spare, 2 * row, low)
            store(spare, 2 * row + 1, high)
        square, spare = spare, square
    return square

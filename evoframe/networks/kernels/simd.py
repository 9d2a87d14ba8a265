"""This gives numba explicit SIMD types and operations, written in LLVM's instructions.

A `Vector` is TILE float32 lanes held in two registers. Inside a kernel it supports `+ - * /` with
vectors and scalars, and a product that feeds a sum is fused. Nothing is reordered, and NaN propagates.
A `Pointer` is a bare address that can be indexed. Nothing checks it, so a Python wrapper must.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from inspect import Signature, signature
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any
Pointer: TypeAlias = Any
Primitive: TypeAlias = Callable[..., Any]

# These are the features that numba compiles for and keys its disk cache on, so a cached kernel always matches TILE.
CPU_FEATURES: str = config.CPU_FEATURES or ""
if config.CPU_FEATURES is None and config.ENABLE_AVX:
    with suppress(RuntimeError):  # LLVM cannot tell on every platform.
        CPU_FEATURES = binding.get_host_cpu_features().flatten()
# UNITS vectors of sums, one of inputs and a weight must fit the registers: 32 with AVX-512, else 16.
if "+avx512f" in CPU_FEATURES.split(","):
    TILE, UNITS = 32, 8
elif "+avx2" in CPU_FEATURES.split(","):
    TILE, UNITS = 16, 6
else:
    TILE, UNITS = 8, 4

_LANES = TILE // 2
COLUMNS = _LANES // 2  # The columns in a block of dot products. Two rows of them fill one register.

_FLOATS = ir.VectorType(ir.FloatType(), TILE)
_INTS = ir.VectorType(ir.IntType(32), TILE)
_MANTISSA_BITS = _INTS([23] * TILE)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def primitive(result: Any, lanewise: bool = False) -> Callable[[Primitive], Primitive]:
    """Make `emit(builder, *values)` callable from kernels, which leave out the builder.

    `result` is its numba type, or a function of the arguments' types. `lanewise` spreads scalars over all lanes.
    """

    def define(emit: Primitive) -> Primitive:
        def infer(*kinds: Any) -> Any:
            return result if isinstance(result, types.Type) else result(*kinds)

        infer.__signature__ = Signature(list(signature(emit).parameters.values())[1:])  # type: ignore[attr-defined]
        type_callable(emit)(lambda _: infer)
        lower_builtin(emit, types.VarArg(types.Any))(_lowering(emit, lanewise))
        return emit

    return define


def _lowering(emit: Primitive, lanewise: bool) -> Primitive:
    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        def prepare(kind: Any, value: Any) -> Any:
            if lanewise and kind != _VECTOR:
                return _spread(builder, context.cast(builder, value, kind, types.float32))
            return context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value

        return emit(builder, *map(prepare, call.args, values))

    return lower


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS([0] * TILE))


def _vector_at(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, _FLOATS.as_pointer()), [index])


def _call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * len(vectors)), f"llvm.{name}.v{kind.count}f32"
    )
    return builder.call(function, vectors)


def _define_operator(function: Primitive, instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _VECTOR if _VECTOR in (a, b) else None)
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]), lanewise=True)
    for kinds in (_VECTOR, _VECTOR), (_VECTOR, types.Number), (types.Number, _VECTOR):
        lower_builtin(function, *kinds)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@primitive(lambda array: types.CPointer(array.dtype))
def address(builder: Any, data: Pointer) -> Pointer:
    """Return where a C-ordered array starts. The array must outlive the pointer, so pass it in from Python."""
    return data


@primitive(types.CPointer(types.float32))
def floats_at(builder: Any, place: int) -> Pointer:
    """Turn an address that was kept as an integer into a float32 pointer."""
    return builder.inttoptr(place, ir.FloatType().as_pointer())


@primitive(types.CPointer(types.float64))
def doubles_at(builder: Any, pointer: Pointer) -> Pointer:
    """Return a float64 pointer to the same memory."""
    return builder.bitcast(pointer, ir.DoubleType().as_pointer())


@primitive(lambda pointer, _: pointer)
def advance(builder: Any, pointer: Pointer, elements: int) -> Pointer:
    return builder.gep(pointer, [elements])


@primitive(_VECTOR)
def load(builder: Any, pointer: Pointer, index: int) -> Vector:
    """Return the `index`-th vector after a float32 pointer."""
    return builder.load(_vector_at(builder, pointer, index), align=4)


@primitive(types.void)
def store(builder: Any, pointer: Pointer, index: int, value: Vector) -> None:
    builder.store(value, _vector_at(builder, pointer, index), align=4)


@primitive(_VECTOR, lanewise=True)
def broadcast(builder: Any, scalar: Any) -> Vector:
    return scalar


@primitive(_VECTOR, lanewise=True)
def multiply_add(builder: Any, a: Vector, b: Vector, c: Vector) -> Vector:
    """Return a b + c, fused even where the product has other uses."""
    return _call_llvm(builder, "fmuladd", a, b, c)


@primitive(_VECTOR)
def sqrt(builder: Any, value: Vector) -> Vector:
    return _call_llvm(builder, "sqrt", value)


@primitive(_VECTOR, lanewise=True)
def if_less(builder: Any, a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    """Return `then if a < b else otherwise`, lane by lane. NaN gives `otherwise`."""
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@primitive(_VECTOR)
def mantissa_to_exponent(builder: Any, value: Vector) -> Vector:
    """Shift each lane's lowest bits into its exponent field: an integer n + 127 held there becomes 2ⁿ."""
    return builder.bitcast(builder.shl(builder.bitcast(value, _INTS), _MANTISSA_BITS), _FLOATS)


@primitive(types.UniTuple(_VECTOR, 2))
def split_exponent(builder: Any, value: Vector) -> tuple[Vector, Vector]:
    """Write each positive lane as m 2ⁿ with m in [√½, √2), and return (m, n)."""
    bits = builder.bitcast(value, _INTS)
    root_of_half = _INTS([int(np.float32(0.5**0.5).view(np.int32))] * TILE)
    exponent = builder.ashr(builder.sub(bits, root_of_half), _MANTISSA_BITS)
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _MANTISSA_BITS)), _FLOATS)
    return cgutils.pack_array(builder, [mantissa, builder.sitofp(exponent, _FLOATS)])  # type: ignore[no-any-return]


@primitive(types.UniTuple(_VECTOR, 2))
def interleave(builder: Any, a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """Return the lanes a₀ b₀ a₁ b₁ and so on, as two vectors."""
    lanes = [lane // 2 + lane % 2 * TILE for lane in range(2 * TILE)]
    halves = [builder.shuffle_vector(a, b, _INTS(half)) for half in (lanes[:TILE], lanes[TILE:])]
    return cgutils.pack_array(builder, halves)  # type: ignore[no-any-return]


@primitive(types.float32)
def total(builder: Any, value: Vector) -> Any:
    """Return the sum of the lanes, added pairwise."""
    half = TILE
    while half := half // 2:
        value = builder.fadd(value, builder.shuffle_vector(value, value, _INTS([lane ^ half for lane in range(TILE)])))
    return builder.extract_element(value, ir.IntType(32)(0))


@primitive(types.void)
def multiply_block(
    builder: Any,
    units: Any,
    inputs: Any,
    weights: Pointer,
    input_stride: Any,
    unit_stride: Any,
    biases: Pointer,
    source: Pointer,
    target: Pointer,
) -> None:
    """Set `target[u] = biases[u] + Σᵢ weights[i input_stride + u unit_stride] source[i]` for up to UNITS units.

    `source` and `target` hold vectors. The sums stay in registers while the inputs stream past, which
    takes one copy of the loop for each number of units.
    """
    index = ir.IntType(64)
    done = builder.append_basic_block()
    switch = builder.switch(units, done)
    for count in range(1, UNITS + 1):
        case = builder.append_basic_block()
        switch.add_case(index(count), case)
        builder.position_at_end(case)
        starts = [_spread(builder, builder.load(builder.gep(biases, [index(unit)]))) for unit in range(count)]
        sums = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range(builder, inputs) as loop:
            values = builder.load(_vector_at(builder, source, loop.index), align=4)
            row = builder.gep(weights, [builder.mul(loop.index, input_stride)])
            for unit, cell in enumerate(sums):
                weight = _spread(builder, builder.load(builder.gep(row, [builder.mul(index(unit), unit_stride)])))
                builder.store(multiply_add(builder, weight, values, builder.load(cell)), cell)
        for unit, cell in enumerate(sums):
            builder.store(builder.load(cell), _vector_at(builder, target, index(unit)), align=4)
        builder.branch(done)
    builder.position_at_end(done)


@primitive(types.void)
def dot_block(
    builder: Any,
    rows: Any,
    columns: Any,
    tiles: Any,
    left: Pointer,
    left_stride: Any,
    right: Pointer,
    right_stride: Any,
    target: Pointer,
    target_stride: Any,
) -> None:
    """Add `left[r] · right[c]`, over lanes and tiles, to `target[r target_stride + c]`, for r < 2 and c < COLUMNS.

    `left` and `right` hold vectors, and their strides lead from tile to tile. The block's sums are added across
    their lanes together, which takes a third of the shuffles of one `total` each.
    """
    index = ir.IntType(64)
    register = ir.VectorType(ir.FloatType(), _LANES)

    def starts(pointer: Pointer, count: Any, most: int) -> list[Pointer]:  # A ragged block repeats its first.
        places = [builder.select(builder.icmp_signed("<", index(at), count), index(at), index(0)) for at in range(most)]
        return [builder.bitcast(_vector_at(builder, pointer, place), register.as_pointer()) for place in places]

    def halves(pointers: list[Pointer], stride: Any, tile: Any, half: int) -> list[Any]:
        offset = builder.add(builder.mul(builder.mul(tile, stride), index(2)), index(half))
        return [builder.load(builder.gep(pointer, [offset]), align=4) for pointer in pointers]

    def lanes(first: Any, second: Any, chosen: range) -> Any:
        return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(chosen))(list(chosen)))

    lefts, rights = starts(left, rows, 2), starts(right, columns, COLUMNS)
    cells = [cgutils.alloca_once_value(builder, register([0.0] * _LANES)) for _ in range(_LANES)]
    with cgutils.for_range(builder, tiles) as loop:
        for half in range(2):
            left_halves = halves(lefts, left_stride, loop.index, half)
            right_halves = halves(rights, right_stride, loop.index, half)
            for cell, (a, b) in zip(cells, product(left_halves, right_halves), strict=True):
                builder.store(_call_llvm(builder, "fmuladd", a, b, builder.load(cell)), cell)
    sums = [builder.load(cell) for cell in cells]
    while len(sums) > 1:
        pairs = zip(sums[::2], sums[1::2], strict=True)
        sums = [builder.fadd(lanes(a, b, range(0, TILE, 2)), lanes(a, b, range(1, TILE, 2))) for a, b in pairs]
    for row in range(2):
        with builder.if_then(builder.icmp_signed("<", index(row), rows)):
            values = lanes(sums[0], sums[0], range(row * COLUMNS, (row + 1) * COLUMNS))
            start = builder.gep(target, [builder.mul(index(row), target_stride)])
            with builder.if_else(builder.icmp_signed("==", columns, index(COLUMNS))) as (whole, ragged):
                with whole:
                    _add_to(builder, builder.bitcast(start, values.type.as_pointer()), values)
                with ragged:
                    for column in range(COLUMNS - 1):
                        with builder.if_then(builder.icmp_signed("<", index(column), columns)):
                            value = builder.extract_element(values, index(column))
                            _add_to(builder, builder.gep(start, [index(column)]), value)


def _add_to(builder: Any, pointer: Pointer, value: Any) -> None:
    builder.store(builder.fadd(builder.load(pointer, align=4), value), pointer, align=4)

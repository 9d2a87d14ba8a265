"""This traces an environment: arithmetic on a `VectorTracer` emits instructions for TILE episodes at once.

An environment's methods are called with these in place of floats. Python runs their loops and helpers, and
works out whatever depends on settings alone. What is left is straight vector code.
"""

import math
import operator
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.lib.mixins import NDArrayOperatorsMixin

from evoframe.errors import EvoframeError
from evoframe.networks.kernels.simd import TILE

FLOATS = ir.VectorType(ir.FloatType(), TILE)
WORDS = ir.VectorType(ir.IntType(32), TILE)
KEEP_IN_STATE = "The methods are compiled, and not called at each step, so keep all that varies in the state."

_PI_HEAD = 3.140625  # It has so few bits that its multiples are exact.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(6)]  # Taylor's series, good to 6e-8 within ±π/2.
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(7)]
_UNROLLED_POWERS = range(1, 9)


class VectorTracer(NDArrayOperatorsMixin):
    """Stands for a float32 in each episode. A truth value is 1 or 0."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder = builder
        self.value = value

    @classmethod
    def of(cls, builder: ir.IRBuilder, number: Any) -> "VectorTracer":
        if isinstance(number, VectorTracer):
            if number.builder is not builder:
                raise EvoframeError(f"A number was kept from an earlier call. {KEEP_IN_STATE}")
            return number
        if isinstance(number, np.ndarray) and not number.ndim:
            number = number.item()
        if not isinstance(number, Real | np.bool_):
            raise EvoframeError(f"A compiled environment works on one number at a time, not on {number!r:.60}.")
        return cls(builder, _constant(float(number).hex()))

    @property
    def is_true(self) -> ir.Value:
        return self.builder.fcmp_unordered("!=", self.value, FLOATS(None))

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        options.pop("out", None)  # So `x += y` makes a new number, as it does for a float.
        if ufunc is np.power and isinstance(operands[1], int | float) and operands[1] in _UNROLLED_POWERS:
            return reduce(operator.mul, [self] * int(operands[1]))
        return self._apply(ufunc, operands, is_plain=method == "__call__" and not options)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        return self._apply(function, operands, is_plain=not options)

    def _apply(self, function: Any, operands: Any, is_plain: bool) -> Any:
        if function not in _FUNCTIONS or not is_plain:
            known = ", ".join(sorted(each.__name__ for each in _FUNCTIONS))
            raise EvoframeError(f"A compiled environment cannot use np.{function.__name__} like this. It has: {known}.")
        return _FUNCTIONS[function](*(VectorTracer.of(self.builder, operand) for operand in operands))

    def __bool__(self) -> NoReturn:
        raise EvoframeError(
            "Many episodes take each step together, so if, and, or, not, min and max cannot look at the state. "
            "Use np.where, &, |, ~, np.minimum and np.maximum."
        )

    def __float__(self) -> NoReturn:
        raise EvoframeError(
            "Many episodes take each step together, so the state is no plain number. "
            "Use np.sin in place of math.sin, and np.where in place of an index."
        )

    __index__ = __float__


class TracedGenerator:
    """Stands in for NumPy's generator. A draw is a hash of the episode's key, its step and the place in the code."""

    def __init__(self, key_low: VectorTracer, key_high: VectorTracer, step: VectorTracer) -> None:
        self.draws = 0
        self._builder = step.builder
        self._low = self._builder.bitcast(key_low.value, WORDS)
        self._high = self._builder.bitcast(key_high.value, WORDS)
        self._step = self._builder.fptosi(step.value, WORDS)

    def random(self) -> Any:
        """Draw a number strictly between 0 and 1."""
        builder = self._builder
        self.draws += 1
        bits = self._mix(builder.add(self._low, builder.mul(self._step, _words(0x9E3779B9))))
        bits = self._mix(builder.xor(bits, builder.add(self._high, _words(self.draws * 0x7F4A7C15))))
        return (VectorTracer(builder, builder.sitofp(builder.lshr(bits, _words(9)), FLOATS)) + 0.5) * 2.0**-23

    def uniform(self, low: Any = 0.0, high: Any = 1.0) -> Any:
        return low + (high - low) * self.random()

    def normal(self, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        """Draw a normal number by the Box-Muller transform."""
        return loc + scale * np.sqrt(-2 * np.log(self.random())) * np.cos(2 * math.pi * self.random())

    def _mix(self, bits: ir.Value) -> ir.Value:
        """Apply MurmurHash3's finaliser."""
        builder = self._builder
        for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, _words(shift))), _words(factor))
        return bits


@lru_cache(1024)
def _constant(hexadecimal: str) -> ir.Constant:
    """Make a vector constant, which is slow enough to cache. As text, 0 and -0 are different keys."""
    return FLOATS([float.fromhex(hexadecimal)] * TILE)


def _words(number: int) -> ir.Constant:
    return WORDS([number % 2**32] * TILE)


def _arithmetic(instruction: Callable[..., ir.Value], a: VectorTracer, b: VectorTracer) -> VectorTracer:
    return VectorTracer(a.builder, instruction(a.builder, a.value, b.value, flags=["contract"]))


def _truth(builder: ir.IRBuilder, bits: ir.Value) -> VectorTracer:
    return VectorTracer(builder, builder.uitofp(bits, FLOATS))


def _comparison(symbol: str, a: VectorTracer, b: VectorTracer) -> VectorTracer:
    return _truth(a.builder, a.builder.fcmp_ordered(symbol, a.value, b.value))


def _logic(instruction: Callable[..., ir.Value], *operands: VectorTracer) -> VectorTracer:
    builder = operands[0].builder
    return _truth(builder, instruction(builder, *(operand.is_true for operand in operands)))


def _where(condition: VectorTracer, then: VectorTracer, otherwise: VectorTracer) -> VectorTracer:
    return VectorTracer(then.builder, then.builder.select(condition.is_true, then.value, otherwise.value))


def _intrinsic(name: str, x: VectorTracer) -> VectorTracer:
    kind = ir.FunctionType(FLOATS, [FLOATS])
    function = cgutils.get_or_insert_function(x.builder.module, kind, f"llvm.{name}.v{TILE}f32")
    return VectorTracer(x.builder, x.builder.call(function, [x.value]))


def _from_c(name: str, *operands: VectorTracer) -> VectorTracer:
    """Call a function of the C library, lane by lane."""
    builder, result = operands[0].builder, FLOATS(None)
    kind = ir.FunctionType(ir.FloatType(), [ir.FloatType()] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    for lane in map(ir.IntType(32), range(TILE)):
        scalars = [builder.extract_element(operand.value, lane) for operand in operands]
        result = builder.insert_element(result, builder.call(function, scalars), lane)
    return VectorTracer(builder, result)


def _sine_or_cosine(is_sine: bool, x: Any) -> Any:
    """Write x as kπ + r, and return (-1)ᵏ times the Taylor series in r."""
    k = np.rint(x * (1 / math.pi))
    r = x - k * _PI_HEAD - k * (math.pi - _PI_HEAD)
    sign = 1 - 2 * k + 4 * np.floor(0.5 * k)
    square = r * r
    series = reduce(lambda total, term: total * square + term, reversed(_SINE if is_sine else _COSINE))
    return series * (sign * r if is_sine else sign)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.add: partial(_arithmetic, ir.IRBuilder.fadd),
    np.subtract: partial(_arithmetic, ir.IRBuilder.fsub),
    np.multiply: partial(_arithmetic, ir.IRBuilder.fmul),
    np.divide: partial(_arithmetic, ir.IRBuilder.fdiv),
    np.floor_divide: lambda a, b: np.floor(a / b),
    np.remainder: lambda a, b: a - b * (a // b),
    np.negative: lambda x: -1 * x,
    np.positive: lambda x: x,
    np.square: lambda x: x * x,
    np.hypot: lambda a, b: np.sqrt(a * a + b * b),
    np.less: partial(_comparison, "<"),
    np.less_equal: partial(_comparison, "<="),
    np.greater: partial(_comparison, ">"),
    np.greater_equal: partial(_comparison, ">="),
    np.equal: partial(_comparison, "=="),
    np.not_equal: lambda a, b: ~(a == b),
    **dict.fromkeys([np.bitwise_and, np.logical_and], partial(_logic, ir.IRBuilder.and_)),
    **dict.fromkeys([np.bitwise_or, np.logical_or], partial(_logic, ir.IRBuilder.or_)),
    **dict.fromkeys([np.invert, np.logical_not], partial(_logic, ir.IRBuilder.not_)),
    np.where: _where,
    np.sign: lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
    np.minimum: lambda a, b: np.where((a < b) | (a != a), a, b),  # NaN comes through, as in NumPy.
    np.maximum: lambda a, b: np.where((a > b) | (a != a), a, b),
    np.clip: lambda x, low, high: np.where(x < low, low, np.where(x > high, high, x)),
    np.absolute: partial(_intrinsic, "fabs"),
    np.sqrt: partial(_intrinsic, "sqrt"),
    np.floor: partial(_intrinsic, "floor"),
    np.ceil: partial(_intrinsic, "ceil"),
    np.rint: partial(_intrinsic, "rint"),
    np.sin: partial(_sine_or_cosine, True),
    np.cos: partial(_sine_or_cosine, False),
    np.tan: lambda x: np.sin(x) / np.cos(x),
    np.exp: partial(_from_c, "expf"),
    np.log: partial(_from_c, "logf"),
    np.power: partial(_from_c, "powf"),
    np.tanh: partial(_from_c, "tanhf"),
    np.arcsin: partial(_from_c, "asinf"),
    np.arccos: partial(_from_c, "acosf"),
    np.arctan: partial(_from_c, "atanf"),
    np.arctan2: partial(_from_c, "atan2f"),
}

"""These are elementary functions on vectors, good to about 1e-6."""

import math

from evoframe.jit import inlined
from evoframe.networks.kernels.simd import Vector, if_less, mantissa_to_exponent, multiply_add, split_exponent

_LOG2_E = math.log2(math.e)
_ROUNDER = 1.5 * 2**23 + 127  # Adding it leaves the nearest integer, plus float32's exponent bias, in the low bits.
_LIMIT = 40.0  # Beyond e⁻⁴⁰, products would turn subnormal, which many CPUs handle slowly.
_B, _C = 8.67783884, 25.0391067  # The minimax fit of 2ᶠ by (f² + Bf + C) / (f² - Bf + C) on [-½, ½].


@inlined
def maximum(value: Vector, floor: Vector) -> Vector:
    return if_less(value, floor, floor, value)


@inlined
def _exp_fraction(x: Vector, scale: float) -> tuple[Vector, Vector]:
    """Return exp(scale x) as a numerator and a denominator, so that sigmoid and tanh need a single division."""
    limit = _LIMIT / abs(scale)
    x = if_less(x, -limit, -limit, x)
    x = if_less(limit, x, limit, x)
    rounded = multiply_add(x, scale * _LOG2_E, _ROUNDER)
    rest = multiply_add(x, scale * _LOG2_E, _ROUNDER - rounded)
    even = rest * rest + _C
    return multiply_add(rest, _B, even) * mantissa_to_exponent(rounded), multiply_add(rest, -_B, even)


@inlined
def exp(x: Vector) -> Vector:
    """Return eˣ, with x held within ±40."""
    numerator, denominator = _exp_fraction(x, 1.0)
    return numerator / denominator


@inlined
def sigmoid(x: Vector) -> Vector:
    numerator, denominator = _exp_fraction(x, -1.0)
    return denominator / (numerator + denominator)


@inlined
def tanh(x: Vector) -> Vector:
    numerator, denominator = _exp_fraction(x, 2.0)
    return (numerator - denominator) / (numerator + denominator)


@inlined
def log(x: Vector) -> Vector:
    """Return the natural logarithm of a positive, finite x, by the series of 2 artanh((m - 1) / (m + 1))."""
    mantissa, exponent = split_exponent(x)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    return ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))) + exponent * (1 / _LOG2_E)

"""Compiled operators share these checks of their input, and these helpers for their kernels."""

from typing import Any

import evoframe as ef
from evoframe.networks.kernels import uniform


def check_reals(encoding: ef.Encoding, operator: str) -> None:
    dtype = encoding.lower.dtype
    if dtype.kind != "f":
        raise ef.EvoframeError(
            f"{operator} needs real genes, and the encoding's are {dtype}. Set another crossover and mutation."
        )
    check_no_orders(encoding, operator)


def check_orders(encoding: ef.Encoding, operator: str) -> None:
    lower, upper = encoding.lower, encoding.upper
    if lower.dtype.kind not in "iu" or lower.any() or upper[0] != len(lower) - 1 or getattr(encoding, "bits", 0):
        raise ef.EvoframeError(f"{operator} needs a genome that is an order. Give the task space=ef.Permutation(n).")


def check_no_orders(encoding: ef.Encoding, operator: str) -> None:
    if getattr(encoding, "is_order", False):
        raise ef.EvoframeError(
            f"{operator} would spoil an order. Use the crossover 'order' and the mutation 'inversion'."
        )


def as_genomes(genomes: ef.Genomes, encoding: ef.Encoding, operator: str, *leading: int) -> ef.Genomes:
    """Return the genomes, fit for a kernel that checks no index. `leading` gives any axes before the batch."""
    lower = encoding.lower
    if genomes.shape[:-2] != leading or genomes.shape[-1:] != lower.shape:
        raise ef.EvoframeError(f"{operator} takes an array shaped {(*leading, 'n', len(lower))}, not {genomes.shape}.")
    return ef.frozen(genomes, lower.dtype)


def real_genomes(genomes: ef.Genomes, encoding: ef.Encoding, operator: str, *leading: int) -> ef.Genomes:
    check_reals(encoding, operator)
    return as_genomes(genomes, encoding, operator, *leading)


def as_orders(genomes: ef.Genomes, encoding: ef.Encoding, operator: str, *leading: int) -> ef.Genomes:
    check_orders(encoding, operator)
    orders, length = as_genomes(genomes, encoding, operator, *leading), len(encoding.lower)
    if orders.size and not 0 <= orders.min() <= orders.max() < length:
        raise ef.EvoframeError(f"{operator} takes orders of the numbers from 0 to {length - 1}.")
    return orders


@ef.inlined
def clip(value: Any, lower: Any, upper: Any) -> Any:
    value = lower if value < lower else value
    return upper if value > upper else value


@ef.inlined
def draw_segment(key: int, draw: int, length: int) -> tuple[int, int]:
    """Draw the start and end of a segment of at least two places, if there are two."""
    first = int(uniform(key, 2 * draw) * length)
    second = (first + 1 + int(uniform(key, 2 * draw + 1) * (length - 1))) % length
    return min(first, second), max(first, second) + 1

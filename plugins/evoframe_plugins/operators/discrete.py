"""Operators for bits and for orders."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe.networks.kernels import bits32, draw_key, subkey, uniform
from evoframe_plugins.operators.bounds import checked_genomes


def uniform_crossover(parents: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
    """The parents swap each gene with probability ½."""
    parents = checked_genomes(parents, encoding, "Uniform crossover", 2)
    children = np.empty_like(parents)
    _swap(parents, draw_key(rng), children)
    return children


@dataclass
class BitFlip:
    """Flips each bit with a small probability."""

    rate: float | None = None
    """None means 1 / bits."""

    def __post_init__(self) -> None:
        ef.check_number("rate", self.rate, 0, 1, optional=True)

    def __call__(self, genomes: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        if getattr(encoding, "bits", 0) != len(encoding.lower):
            raise ef.EvoframeError("bit-flip needs a genome of bits. Give the task space=ef.Bits(n).")
        mutated = checked_genomes(genomes, encoding, "bit-flip").copy()
        rate = 1 / len(encoding.lower) if self.rate is None else float(self.rate)
        _flip(mutated.reshape(-1), rate, draw_key(rng))
        return mutated


def order_crossover(parents: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
    """OX (Davis, 1985): a child keeps a stretch of one parent, and has the rest in the other parent's order."""
    parents = _orders(parents, encoding, "Order crossover", 2)
    children = np.empty_like(parents)
    length = parents.shape[2]
    is_kept = np.empty(length, np.bool_)
    rest = np.zeros(length + 1, parents.dtype)
    _cross_orders(parents, draw_key(rng), is_kept, rest, children)
    return children


@dataclass
class Inversion:
    """Reverses a random stretch. In a tour, that replaces two legs."""

    rate: float = 0.2
    """The probability for each genome. A higher one spoils most of what the crossover has put together."""

    def __post_init__(self) -> None:
        ef.check_number("rate", self.rate, 0, 1)

    def __call__(self, genomes: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        mutated = _orders(genomes, encoding, "Inversion").copy()
        _invert(mutated, float(self.rate), draw_key(rng))
        return mutated


def _orders(genomes: ef.Genomes, encoding: ef.Encoding, operator: str, *leading: int) -> ef.Genomes:
    lower, upper = encoding.lower, encoding.upper
    if lower.dtype.kind not in "iu" or lower.any() or upper[0] != len(lower) - 1:
        raise ef.EvoframeError(f"{operator} needs a genome that is an order. Give the task space=ef.Permutation(n).")
    orders = checked_genomes(genomes, encoding, operator, *leading)
    if orders.size and not 0 <= orders.min() <= orders.max() < len(lower):
        raise ef.EvoframeError(f"{operator} takes orders of the numbers from 0 to {len(lower) - 1}.")
    return orders


@ef.kernel
def _swap(parents: ef.Genomes, key: int, children: ef.Genomes) -> None:
    for pair in range(parents.shape[1]):
        row_key = subkey(key, pair)
        for gene in range(parents.shape[2]):
            first, second = parents[0, pair, gene], parents[1, pair, gene]
            swaps = bits32(row_key, gene) >> np.uint32(31)
            children[0, pair, gene] = second if swaps else first
            children[1, pair, gene] = first if swaps else second


@ef.kernel
def _flip(bits: ef.Genomes, rate: float, key: int) -> None:
    position = -1.0
    skip_scale = 1 / math.log1p(-rate)
    for draw in range(len(bits)):
        position += 1 + np.floor(math.log(uniform(key, draw)) * skip_scale)  # A geometric skip to the next flip.
        if not position < len(bits):
            return
        bits[int(position)] = 1 - bits[int(position)]


@ef.inlined
def _stretch(key: int, draw: int, length: int) -> tuple[int, int]:
    """The start and end of at least two places, if there are two."""
    first = int(uniform(key, 2 * draw) * length)
    second = (first + 1 + int(uniform(key, 2 * draw + 1) * (length - 1))) % length
    return min(first, second), max(first, second) + 1


@ef.kernel
def _cross_orders(
    parents: ef.Genomes, key: int, is_kept: NDArray[np.bool_], rest: ef.Genomes, children: ef.Genomes
) -> None:
    length = parents.shape[2]
    for pair in range(parents.shape[1]):
        start, end = _stretch(key, pair, length)
        for side in range(2):
            own = parents[side, pair]
            other = parents[1 - side, pair]
            child = children[side, pair]
            is_kept[:] = False
            for place in range(start, end):
                child[place] = own[place]
                is_kept[own[place]] = True
            # Both the reading and the writing start after the stretch, and go round. No branch depends on the data.
            count = 0
            for place in range(end, length):
                rest[count] = other[place]
                count += not is_kept[other[place]]
            for place in range(end):
                rest[count] = other[place]
                count += not is_kept[other[place]]
            for place in range(end, length):
                child[place] = rest[place - end]
            for place in range(start):
                child[place] = rest[length - end + place]


@ef.kernel
def _invert(genomes: ef.Genomes, rate: float, key: int) -> None:
    for row in range(len(genomes)):
        if uniform(subkey(key, 0), row) < rate:
            start, end = _stretch(subkey(key, 1), row, genomes.shape[1])
            for step in range((end - start) // 2):
                left, right = start + step, end - 1 - step
                genomes[row, left], genomes[row, right] = genomes[row, right], genomes[row, left]

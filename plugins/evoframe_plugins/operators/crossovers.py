"""These are the crossovers for real genes, bits and orders."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import evoframe as ef
from evoframe import Genomes
from evoframe.networks.kernels import TILE, address, bits32, draw_key, exp, if_less, load, log, store, subkey, uniform
from evoframe_plugins.arrays import Floats, Mask
from evoframe_plugins.operators import common
from evoframe_plugins.operators.common import clip, draw_segment

_ONE, _FAR = np.float32(1), np.float32(1e30)
_LEAST_GAP = 1e-14  # Bounded SBX does not cross genes that lie this close, as in NSGA-II's reference code.


@dataclass
class SBX:
    """Simulated binary crossover (Deb and Agrawal, 1995) spreads children around their parents' mean, then clips.

    A larger eta keeps them nearer the parents.
    """

    eta: float = 2.0
    gene_swap: bool = False
    """Whether each gene is exchanged between the two children with probability ½."""

    def __post_init__(self) -> None:
        ef.check_number("eta", self.eta, 0)
        ef.check_choice("gene_swap", self.gene_swap, (False, True))

    def start(self, context: ef.Context) -> None:
        common.check_reals(context.encoding.part, "SBX")

    def __call__(self, parents: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        parents = common.real_genomes(parents, encoding, "SBX", 2)
        children = np.empty_like(parents)
        spreads = np.empty(parents.shape[2] + TILE, np.float32)
        exponent = 1 / (self.eta + 1)
        key = draw_key(rng)
        _sbx(parents, encoding.lower, encoding.upper, exponent, bool(self.gene_swap), key, spreads, children)
        return children


@ef.kernel
def _sbx(
    parents: Genomes,
    lower: Genomes,
    upper: Genomes,
    exponent: float,
    gene_swap: bool,
    key: int,
    spreads: Floats,
    children: Genomes,
) -> None:
    genes = len(lower)
    half = np.float32(0.5)
    vectors = (genes + TILE - 1) // TILE
    for pair in range(parents.shape[1]):
        row_key = subkey(key, pair)
        for gene in range(vectors * TILE):
            spreads[gene] = np.float32(np.int32(bits32(row_key, gene) | np.uint32(1))) * np.float32(2.0**-30)
        for index in range(vectors):
            # One draw in (-2, 2) serves twice: its size is 2u, and its sign swaps the children.
            draw = load(address(spreads), index)
            size = if_less(draw, 0, 0 - draw, draw)
            # β = (2u)^e up to u = ½, and (2 - 2u)^-e above. The nudge keeps a rounded 2 - 2u above zero.
            base = if_less(size, 1, size, 2 - size + 2.0**-24)
            beta = exp(log(base) * if_less(size, 1, exponent, -exponent))
            store(address(spreads), index, if_less(draw, 0, 0 - beta, beta) if gene_swap else beta)
        for gene in range(genes):
            first, second = parents[0, pair, gene], parents[1, pair, gene]
            middle = (first + second) * half
            reach = (first - second) * half * spreads[gene]
            children[0, pair, gene] = clip(middle + reach, lower[gene], upper[gene])
            children[1, pair, gene] = clip(middle - reach, lower[gene], upper[gene])


@dataclass
class BoundedSBX:
    """The SBX of NSGA-II and DEAP crosses half of the genes, by a distribution that ends at the bounds.

    A crossed gene goes to either child. A larger eta keeps children nearer their parents.
    """

    eta: float = 20.0
    revision: ClassVar[int] = 2

    def __post_init__(self) -> None:
        ef.check_number("eta", self.eta, 0)

    def start(self, context: ef.Context) -> None:
        common.check_reals(context.encoding.part, "SBX")

    def __call__(self, parents: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        parents = common.real_genomes(parents, encoding, "SBX", 2)
        children = np.empty_like(parents)
        work = np.ones((3, parents.shape[2] + TILE), np.float32)
        _bounded_sbx(parents, encoding.lower, encoding.upper, self.eta + 1.0, draw_key(rng), work, children)
        return children


@ef.kernel
def _bounded_sbx(
    parents: Genomes, lower: Genomes, upper: Genomes, power: float, key: int, work: Floats, children: Genomes
) -> None:
    """Fill the children. `first` and `second` hold the spread that takes each to its bound, then the one it gets."""
    draws, first, second = work[0], work[1], work[2]
    genes, half = len(lower), np.float32(0.5)
    for pair in range(parents.shape[1]):
        row_key = subkey(key, pair)
        for gene in range(genes):
            # One draw in (-2, 2) serves thrice: its sign swaps the children, and below a size of 1 it is u.
            draws[gene] = np.float32(np.int32(bits32(row_key, gene) | np.uint32(1))) * np.float32(2.0**-30)
            one, other = parents[0, pair, gene], parents[1, pair, gene]
            middle, reach = (one + other) * half, np.float32(abs(one - other) * half) + np.float32(1e-30)
            below = clip(np.float32(middle - lower[gene]) / reach, _ONE, _FAR)
            above = clip(np.float32(upper[gene] - middle) / reach, _ONE, _FAR)
            first[gene] = below if draws[gene] < 0 else above
            second[gene] = above if draws[gene] < 0 else below
        for index in range((genes + TILE - 1) // TILE):
            draw = load(address(draws), index)
            u = if_less(draw, 0, 0 - draw, draw)
            store(address(first), index, _spread_factor(u, load(address(first), index), power))
            store(address(second), index, _spread_factor(u, load(address(second), index), power))
        for gene in range(genes):
            one, other = parents[0, pair, gene], parents[1, pair, gene]
            middle, step = (one + other) * half, math.copysign((one - other) * half, draws[gene])
            is_crossed = (abs(draws[gene]) < 1) & (abs(one - other) > _LEAST_GAP)
            children[0, pair, gene] = clip(middle + step * first[gene], lower[gene], upper[gene]) if is_crossed else one
            children[1, pair, gene] = (
                clip(middle - step * second[gene], lower[gene], upper[gene]) if is_crossed else other
            )


@ef.inlined
def _spread_factor(u: Any, widest: Any, power: float) -> Any:
    """Return β = (αu)^(1/p) up to αu = 1, and (2 - αu)^(-1/p) above, where α = 2 - widest^-p."""
    scaled = if_less(u, 1, u, 0.5) * (2 - exp(log(widest) * -power))
    return exp(log(if_less(scaled, 1, scaled, 2 - scaled + 2.0**-24)) * if_less(scaled, 1, 1 / power, -1 / power))


@dataclass
class DifferentialCrossover:
    """DE/rand/1/bin (Storn and Price, 1997) takes genes from a + scale (b - c) at the rate, and one for certain."""

    scale: float = 0.5
    rate: float = 0.9
    parents: ClassVar[int] = 4

    def __post_init__(self) -> None:
        ef.check_number("scale", self.scale, 0, 2)
        ef.check_number("rate", self.rate, 0, 1)

    def start(self, context: ef.Context) -> None:
        common.check_reals(context.encoding.part, "DE")

    def __call__(self, parents: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        parents = common.real_genomes(parents, encoding, "DE", self.parents)
        children = np.empty_like(parents[:1])
        scale = parents.dtype.type(self.scale)
        threshold = int(self.rate * 2**32)  # For draws of 32 bits.
        _differential(parents, encoding.lower, encoding.upper, scale, threshold, draw_key(rng), children[0])
        return children


@ef.kernel
def _differential(
    parents: Genomes, lower: Genomes, upper: Genomes, scale: float, threshold: int, key: int, children: Genomes
) -> None:
    for child in range(len(children)):
        row_key = subkey(key, 2 * child)
        forced = int(uniform(key, 2 * child + 1) * len(lower))
        for gene in range(len(lower)):
            target = parents[0, child, gene]
            mutant = parents[1, child, gene] + scale * (parents[2, child, gene] - parents[3, child, gene])
            mutant = clip(mutant, lower[gene], upper[gene])
            is_drawn = np.int64(bits32(row_key, gene)) < threshold
            children[child, gene] = mutant if is_drawn | (gene == forced) else target


class OnePoint:
    """The parents swap their genes after one random cut. A hybrid genome is cut once in each half."""

    def start(self, context: ef.Context) -> None:
        common.check_no_orders(context.encoding.part, "One-point crossover")

    def __call__(self, parents: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        children = parents.copy()
        bits = getattr(encoding, "bits", 0)
        for start, end in (0, bits), (bits, parents.shape[2]):
            if end - start > 1:
                for pair, cut in enumerate(rng.integers(start + 1, end, len(parents[0]))):
                    children[:, pair, cut:end] = parents[::-1, pair, cut:end]
        return children


class UniformCrossover:
    """The parents swap each gene with probability ½."""

    def start(self, context: ef.Context) -> None:
        common.check_no_orders(context.encoding.part, "Uniform crossover")

    def __call__(self, parents: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        parents = common.as_genomes(parents, encoding, "Uniform crossover", 2)
        children = np.empty_like(parents)
        _swap_genes(parents, draw_key(rng), children)
        return children


@ef.kernel
def _swap_genes(parents: Genomes, key: int, children: Genomes) -> None:
    for pair in range(parents.shape[1]):
        row_key = subkey(key, pair)
        for gene in range(parents.shape[2]):
            first, second = parents[0, pair, gene], parents[1, pair, gene]
            swaps = bits32(row_key, gene) >> np.uint32(31)
            children[0, pair, gene] = second if swaps else first
            children[1, pair, gene] = first if swaps else second


class OrderCrossover:
    """In OX (Davis, 1985), a child keeps a segment of one parent, and has the rest in the other parent's order."""

    def start(self, context: ef.Context) -> None:
        common.check_orders(context.encoding.part, "Order crossover")

    def __call__(self, parents: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        parents = common.as_orders(parents, encoding, "Order crossover", 2)
        children = np.empty_like(parents)
        length = parents.shape[2]
        is_kept = np.empty(length, np.bool_)
        rest = np.zeros(length + 1, parents.dtype)
        _order_crossover(parents, draw_key(rng), is_kept, rest, children)
        return children


@ef.kernel
def _order_crossover(parents: Genomes, key: int, is_kept: Mask, rest: Genomes, children: Genomes) -> None:
    length = parents.shape[2]
    for pair in range(parents.shape[1]):
        start, end = draw_segment(key, pair, length)
        for side in range(2):
            own = parents[side, pair]
            other = parents[1 - side, pair]
            child = children[side, pair]
            is_kept[:] = False
            for place in range(start, end):
                child[place] = own[place]
                is_kept[own[place]] = True
            # Both the reading and the writing start after the segment, and go round. No branch depends on the data.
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

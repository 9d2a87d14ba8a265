"""Simulated binary crossover (Deb and Agrawal, 1995), unbounded and then clipped."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe.networks.kernels import TILE, address, bits32, draw_key, exp, if_less, load, log, store, subkey
from evoframe_plugins.operators.bounds import clip, real_genomes


@dataclass
class SBX:
    """Children spread around their parents' mean, gene by gene. A larger eta keeps them nearer the parents."""

    eta: float = 2.0
    gene_swap: bool = False
    """Exchange each gene between the two children with probability ½."""

    def __post_init__(self) -> None:
        ef.check_number("eta", self.eta, 0)
        ef.check_choice("gene_swap", self.gene_swap, (False, True))

    def __call__(self, parents: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        parents = real_genomes(parents, encoding, "SBX", 2)
        children = np.empty_like(parents)
        spreads = np.empty(parents.shape[2] + TILE, np.float32)
        exponent = 1 / (self.eta + 1)
        key = draw_key(rng)
        _cross(parents, encoding.lower, encoding.upper, exponent, bool(self.gene_swap), key, spreads, children)
        return children


@ef.kernel
def _cross(
    parents: ef.Genomes,
    lower: ef.Genomes,
    upper: ef.Genomes,
    exponent: float,
    gene_swap: bool,
    key: int,
    spreads: NDArray[np.float32],
    children: ef.Genomes,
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

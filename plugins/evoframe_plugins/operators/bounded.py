"""The crossover and mutation of NSGA-II's reference code, whose distributions end at the bounds. DEAP has the same."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe.networks.kernels import TILE, address, bits32, draw_key, exp, if_less, load, log, store, subkey, uniform
from evoframe_plugins.operators.bounds import clip, real_genomes
from evoframe_plugins.operators.polynomial import PolynomialMutation

_ONE, _FAR = np.float32(1), np.float32(1e30)


@dataclass
class BoundedSBX:
    """SBX on half of the genes, which go to either child. A larger eta keeps children nearer their parents."""

    eta: float = 20.0

    def __post_init__(self) -> None:
        ef.check_number("eta", self.eta, 0)

    def __call__(self, parents: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        parents = real_genomes(parents, encoding, "SBX", 2)
        children = np.empty_like(parents)
        work = np.ones((3, parents.shape[2] + TILE), np.float32)
        _cross(parents, encoding.lower, encoding.upper, self.eta + 1.0, draw_key(rng), work, children)
        return children


@ef.kernel
def _cross(
    parents: ef.Genomes,
    lower: ef.Genomes,
    upper: ef.Genomes,
    power: float,
    key: int,
    work: NDArray[np.float32],
    children: ef.Genomes,
) -> None:
    """`first` and `second` hold the spread that would take each child to its bound, and then the one it gets."""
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
            store(address(first), index, _spread(u, load(address(first), index), power))
            store(address(second), index, _spread(u, load(address(second), index), power))
        for gene in range(genes):
            one, other = parents[0, pair, gene], parents[1, pair, gene]
            middle, step = (one + other) * half, math.copysign((one - other) * half, draws[gene])
            is_crossed = abs(draws[gene]) < 1
            children[0, pair, gene] = clip(middle + step * first[gene], lower[gene], upper[gene]) if is_crossed else one
            children[1, pair, gene] = (
                clip(middle - step * second[gene], lower[gene], upper[gene]) if is_crossed else other
            )


@ef.inlined
def _spread(u: Any, widest: Any, power: float) -> Any:
    """β = (αu)^(1/p) up to αu = 1, and (2 - αu)^(-1/p) above, where α = 2 - widest^-p."""
    scaled = if_less(u, 1, u, 0.5) * (2 - exp(log(widest) * -power))
    return exp(log(if_less(scaled, 1, scaled, 2 - scaled + 2.0**-24)) * if_less(scaled, 1, 1 / power, -1 / power))


@dataclass
class BoundedPolynomial(PolynomialMutation):
    """Moves a few genes by a share of their whole range, so that steps stay large near a bound."""

    eta: float = 20.0

    def __call__(self, genomes: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        mutated = real_genomes(genomes, encoding, "Polynomial mutation").copy()
        rate = 1 / len(encoding.lower) if self.rate is None else self.rate
        count = rng.binomial(mutated.size, rate)
        _mutate(mutated, encoding.lower, encoding.upper, float(self.eta), count, draw_key(rng))
        return mutated


@ef.kernel(allocates=True)
def _mutate(genomes: ef.Genomes, lower: ef.Genomes, upper: ef.Genomes, eta: float, count: int, key: int) -> None:
    """Change `count` different genes, chosen by Floyd's sampling. An unbounded gene has a range of 1."""
    is_taken = np.zeros(genomes.size, np.bool_)
    for last in range(genomes.size - count, genomes.size):
        place = int(uniform(key, 2 * last) * (last + 1))
        place = last if is_taken[place] else place
        is_taken[place] = True
        row, gene = divmod(place, len(lower))
        value, width = genomes[row, gene], upper[gene] - lower[gene]
        if width > 0:
            width = width if width < np.inf else 1
            u = 2 * uniform(key, 2 * last + 1) - 1
            room = min((value - lower[gene] if u < 0 else upper[gene] - value) / width, 1)
            step = 1 - (1 - abs(u) + abs(u) * (1 - room) ** (eta + 1)) ** (1 / (eta + 1))
            genomes[row, gene] = clip(value + math.copysign(step * width, u), lower[gene], upper[gene])

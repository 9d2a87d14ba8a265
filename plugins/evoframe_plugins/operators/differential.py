"""DE/rand/1/bin (Storn and Price, 1997)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import evoframe as ef
from evoframe.networks.kernels import bits32, draw_key, subkey, uniform
from evoframe_plugins.operators.bounds import clip, real_genomes


@dataclass
class DifferentialCrossover:
    """The mutant a + scale (b - c) replaces each of the target's genes at the rate, and one for certain."""

    scale: float = 0.5
    rate: float = 0.9
    parents: ClassVar[int] = 4

    def __post_init__(self) -> None:
        ef.check_number("scale", self.scale, 0, 2)
        ef.check_number("rate", self.rate, 0, 1)

    def __call__(self, parents: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        parents = real_genomes(parents, encoding, "DE", self.parents)
        children = np.empty_like(parents[:1])
        scale = parents.dtype.type(self.scale)
        threshold = int(self.rate * 2**32)  # For draws of 32 bits.
        _cross(parents, encoding.lower, encoding.upper, scale, threshold, draw_key(rng), children[0])
        return children


@ef.kernel
def _cross(
    parents: ef.Genomes,
    lower: ef.Genomes,
    upper: ef.Genomes,
    scale: float,
    threshold: int,
    key: int,
    children: ef.Genomes,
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

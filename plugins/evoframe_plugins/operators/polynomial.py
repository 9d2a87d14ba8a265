"""Polynomial mutation, in the form that MFEA's authors use: a step is a share of the way to a bound."""

import math
from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.operators.bounds import clip, real_genomes
from evoframe_plugins.operators.counter import draw_key, uniform


@dataclass
class PolynomialMutation:
    """Moves a few genes towards either bound. A larger eta gives shorter steps."""

    eta: float = 5.0
    rate: float | None = None
    """The probability for each gene. None means 1 / genes."""

    def __post_init__(self) -> None:
        ef.check_number("eta", self.eta, 0)
        if self.rate is not None:
            ef.check_number("rate", self.rate, 0, 1)

    def __call__(self, genomes: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        mutated = real_genomes(genomes, encoding, "Polynomial mutation").copy()
        rate = 1 / len(encoding.lower) if self.rate is None else float(self.rate)
        _mutate(mutated, encoding.lower, encoding.upper, 1 / (self.eta + 1), rate, draw_key(rng))
        return mutated


@ef.kernel
def _mutate(genomes: ef.Genomes, lower: ef.Genomes, upper: ef.Genomes, exponent: float, rate: float, key: int) -> None:
    position, genes, skip_scale = -1.0, len(lower), 1 / math.log1p(-rate)
    for draw in range(0, 2 * genomes.size, 2):
        # A geometric skip, straight to the next mutated gene.
        position += 1 + np.floor(np.log(np.float32(uniform(key, draw))) * skip_scale)
        if not position < genomes.size:
            return
        row = int(position / genes)
        gene, u = int(position) - row * genes, uniform(key, draw + 1)
        down, up = lower[gene], upper[gene]
        bound = down if u <= 0.5 else up
        kept = np.float32(2 * min(u, 1 - u)) ** np.float32(exponent)
        genomes[row, gene] = clip(bound + (genomes[row, gene] - bound) * kept, down, up)

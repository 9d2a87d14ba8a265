"""Polynomial mutation, in the form that MFEA's authors use: a step is a share of the way to a bound."""

import math
from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe.networks.kernels import draw_key, uniform
from evoframe_plugins.operators.bounds import clip, real_genomes


@dataclass
class PolynomialMutation:
    """Moves a few genes towards either bound. A larger eta gives shorter steps."""

    eta: float = 5.0
    rate: float | None = None
    """The probability for each gene. None means 1 / genes."""

    def __post_init__(self) -> None:
        ef.check_number("eta", self.eta, 0)
        ef.check_number("rate", self.rate, 0, 1, optional=True)

    def __call__(self, genomes: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        mutated = real_genomes(genomes, encoding, "Polynomial mutation").copy()
        rate = 1 / len(encoding.lower) if self.rate is None else float(self.rate)
        _mutate(mutated, encoding.lower, encoding.upper, _span(encoding), 1 / (self.eta + 1), rate, draw_key(rng))
        return mutated


def _span(encoding: ef.Encoding) -> ef.Genomes:
    """How far a gene with no bound may move."""
    span = ef.frozen(encoding.span if hasattr(encoding, "span") else np.ones_like(encoding.lower), encoding.lower.dtype)
    if span.shape != encoding.lower.shape:
        raise ef.EvoframeError(f"The encoding's span must have a number for each gene, not the shape {span.shape}.")
    return span


@ef.kernel
def _mutate(
    genomes: ef.Genomes, lower: ef.Genomes, upper: ef.Genomes, span: ef.Genomes, exponent: float, rate: float, key: int
) -> None:
    position = -1.0
    genes = len(lower)
    skip_scale = 1 / math.log1p(-rate)
    for draw in range(0, 2 * genomes.size, 2):
        # A geometric skip, straight to the next mutated gene.
        position += 1 + np.floor(np.log(np.float32(uniform(key, draw))) * skip_scale)
        if not position < genomes.size:
            return
        row = int(position / genes)
        gene = int(position) - row * genes
        u = uniform(key, draw + 1)
        down, up = lower[gene], upper[gene]
        bound = down if u <= 0.5 else up
        if math.isinf(bound):
            bound = genomes[row, gene] + (span[gene] if u > 0.5 else -span[gene])
        kept = np.float32(2 * min(u, 1 - u)) ** np.float32(exponent)
        genomes[row, gene] = clip(bound + (genomes[row, gene] - bound) * kept, down, up)

"""These are the mutations for real genes, bits and orders."""

import math
from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe import Genomes
from evoframe.networks.kernels import draw_key, subkey, uniform
from evoframe_plugins.operators import common
from evoframe_plugins.operators.common import clip, draw_segment


@dataclass
class PolynomialMutation:
    """Moves a few genes by a share of the way to a bound, as MFEA's authors do. A larger eta gives shorter steps."""

    eta: float = 5.0
    rate: float | None = None
    """The probability for each gene. None means 1 / genes."""

    def __post_init__(self) -> None:
        ef.check_number("eta", self.eta, 0)
        ef.check_number("rate", self.rate, 0, 1, optional=True)

    def start(self, context: ef.Context) -> None:
        common.check_reals(context.encoding.part, "Polynomial mutation")

    def __call__(self, genomes: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        mutated = common.real_genomes(genomes, encoding, "Polynomial mutation").copy()
        rate = 1 / len(encoding.lower) if self.rate is None else float(self.rate)
        _mutate(mutated, encoding.lower, encoding.upper, _span(encoding), 1 / (self.eta + 1), rate, draw_key(rng))
        return mutated


def _span(encoding: ef.Encoding) -> Genomes:
    """Return how far each gene may move where it has no bound."""
    span = ef.frozen(encoding.span if hasattr(encoding, "span") else np.ones_like(encoding.lower), encoding.lower.dtype)
    if span.shape != encoding.lower.shape:
        raise ef.EvoframeError(f"The encoding's span must have a number for each gene, not the shape {span.shape}.")
    return span


@ef.kernel
def _mutate(
    genomes: Genomes, lower: Genomes, upper: Genomes, span: Genomes, exponent: float, rate: float, key: int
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


@dataclass
class BoundedPolynomial(PolynomialMutation):
    """Moves a few genes by a share of their whole range, as NSGA-II and DEAP do. Steps stay large near a bound."""

    eta: float = 20.0

    def __call__(self, genomes: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        mutated = common.real_genomes(genomes, encoding, "Polynomial mutation").copy()
        rate = 1 / len(encoding.lower) if self.rate is None else self.rate
        count = rng.binomial(mutated.size, rate)
        _mutate_bounded(mutated, encoding.lower, encoding.upper, float(self.eta), count, draw_key(rng))
        return mutated


@ef.kernel(allocates=True)
def _mutate_bounded(genomes: Genomes, lower: Genomes, upper: Genomes, eta: float, count: int, key: int) -> None:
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


@dataclass
class HybridMutation(PolynomialMutation):
    """Flips the encoding's leading `bits`, and applies polynomial mutation to the real genes after them."""

    rate: float | None = 0.01
    flip_rate: float | None = None
    """The probability for each bit. None means 1 / bits."""

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("flip_rate", self.flip_rate, 0, 1, optional=True)

    def __call__(self, genomes: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        mutated = super().__call__(genomes, encoding, rng)
        bits = getattr(encoding, "bits", 0)
        if bits:
            rate = 1 / bits if self.flip_rate is None else self.flip_rate
            flips = rng.random((len(genomes), bits)) < rate
            mutated[:, :bits] = (genomes[:, :bits] >= 0.5) ^ flips
        return mutated


@dataclass
class BitFlip:
    """Flips each bit with a small probability."""

    rate: float | None = None
    """The probability for each bit. None means 1 / bits."""

    def __post_init__(self) -> None:
        ef.check_number("rate", self.rate, 0, 1, optional=True)

    def start(self, context: ef.Context) -> None:
        _check_bits(context.encoding.part)

    def __call__(self, genomes: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        _check_bits(encoding)
        mutated = common.as_genomes(genomes, encoding, "bit-flip").copy()
        rate = 1 / len(encoding.lower) if self.rate is None else float(self.rate)
        _flip(mutated.reshape(-1), rate, draw_key(rng))
        return mutated


def _check_bits(encoding: ef.Encoding) -> None:
    if getattr(encoding, "bits", 0) != len(encoding.lower):
        raise ef.EvoframeError("bit-flip needs a genome of bits. Give the task space=ef.Bits(n).")


@ef.kernel
def _flip(bits: Genomes, rate: float, key: int) -> None:
    position = -1.0
    skip_scale = 1 / math.log1p(-rate)
    for draw in range(len(bits)):
        position += 1 + np.floor(math.log(uniform(key, draw)) * skip_scale)  # A geometric skip to the next flip.
        if not position < len(bits):
            return
        bits[int(position)] = 1 - bits[int(position)]


@dataclass
class Inversion:
    """Reverses a random segment. In a tour, that replaces two legs."""

    rate: float = 0.2
    """The probability for each genome. A higher one spoils most of what the crossover has put together."""

    def __post_init__(self) -> None:
        ef.check_number("rate", self.rate, 0, 1)

    def start(self, context: ef.Context) -> None:
        common.check_orders(context.encoding.part, "Inversion")

    def __call__(self, genomes: Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> Genomes:
        mutated = common.as_orders(genomes, encoding, "Inversion").copy()
        _invert(mutated, float(self.rate), draw_key(rng))
        return mutated


@ef.kernel
def _invert(genomes: Genomes, rate: float, key: int) -> None:
    for row in range(len(genomes)):
        if uniform(subkey(key, 0), row) < rate:
            start, end = draw_segment(subkey(key, 1), row, genomes.shape[1])
            for step in range((end - start) // 2):
                left, right = start + step, end - 1 - step
                genomes[row, left], genomes[row, right] = genomes[row, right], genomes[row, left]

"""Operators for a genome that may start with a binary half, whose length is the encoding's `bits`."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.operators.polynomial import PolynomialMutation


def one_point(parents: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
    """The parents swap their genes after one random cut. A hybrid genome is cut once in each half."""
    children = parents.copy()
    bits = getattr(encoding, "bits", 0)
    for start, end in (0, bits), (bits, parents.shape[2]):
        if end - start > 1:
            for pair, cut in enumerate(rng.integers(start + 1, end, len(parents[0]))):
                children[:, pair, cut:end] = parents[::-1, pair, cut:end]
    return children


@dataclass
class HybridMutation(PolynomialMutation):
    """Flips bits in the binary half, and applies polynomial mutation to the real half."""

    rate: float | None = 0.01
    flip_rate: float | None = None
    """The probability for each bit. None means 1 / bits."""

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("flip_rate", self.flip_rate, 0, 1, optional=True)

    def __call__(self, genomes: ef.Genomes, encoding: ef.Encoding, rng: np.random.Generator) -> ef.Genomes:
        mutated = super().__call__(genomes, encoding, rng)
        bits = getattr(encoding, "bits", 0)
        if bits:
            rate = 1 / bits if self.flip_rate is None else self.flip_rate
            flips = rng.random((len(genomes), bits)) < rate
            mutated[:, :bits] = (genomes[:, :bits] >= 0.5) ^ flips
        return mutated

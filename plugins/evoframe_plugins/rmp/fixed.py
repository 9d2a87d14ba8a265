"""A constant rate, as in the first MFEA."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef


@dataclass
class Fixed:
    """One rate for all pairs of tasks. `rmp=0.3` is short for this."""

    rate: float = 0.3

    def __post_init__(self) -> None:
        ef.check_number("rate", self.rate, 0, 1)

    def __call__(self, population: ef.Population, rng: np.random.Generator) -> float:
        return self.rate

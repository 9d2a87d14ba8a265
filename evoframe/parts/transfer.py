"""The contracts of the two parts of a transfer: whom a task learns from, and how the genes are carried over."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from evoframe.parts.contracts import Abilities, Encoding
from evoframe.parts.population import Indices, Offspring, Population


class Source(Protocol):
    """Chooses the task that each child may learn from."""

    def __call__(self, targets: Indices, parents: Population, rng: np.random.Generator) -> ArrayLike:
        """From each child's task, the index of its source task. Its own task means no transfer."""


class GeneMapping(Protocol):
    """Carries genes from one task over to another."""

    def __call__(
        self, donors: Indices, targets: Indices, parents: Population, encoding: Encoding, rng: np.random.Generator
    ) -> ArrayLike:
        """For each of these rows of the parents, its genome as the target task should get it, in bounds."""


@dataclass(frozen=True)
class SourceAbilities(Abilities):
    learn: Callable[[Offspring], None] | None = None
    """Hears the outcome of each child that was a transfer."""

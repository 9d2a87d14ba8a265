"""The controls: each task evolves alone."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from deap.base import Toolbox

import evoframe as ef

SBX_WITH_GENE_SWAP = {"name": "sbx", "gene_swap": True}


@dataclass(kw_only=True)
class EA(ef.Generational):
    """A genetic algorithm for each task, with the SBX and mutation of mfea-uda and no transfer."""

    crossover: ef.Spec = field(default_factory=SBX_WITH_GENE_SWAP.copy)

    def setting(self, name: str, suited: ef.Spec | None) -> ef.Spec:
        """As the control of mfea it is given plain SBX, which must yield to bits and orders as it does there."""
        if name == "crossover" and self.crossover == "sbx" and suited is not None:
            return suited
        return super().setting(name, suited)


@dataclass(kw_only=True)
class DE(ef.Generational):
    """Differential evolution, DE/rand/1/bin, for each task."""

    crossover: ef.Spec = "de"
    mutation: ef.Spec | None = None
    selection: ef.Spec = "one-to-one"

    supports: ClassVar[frozenset[str]] = ef.Generational.supports - {"bits", "orders"}

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        toolbox.register("pair", _each_in_turn)


def _each_in_turn(parents: ef.Population, rng: np.random.Generator) -> ef.Matings:
    everyone = np.arange(len(parents))
    return ef.Matings.of(singles=ef.draw_mates(parents, everyone, rng))

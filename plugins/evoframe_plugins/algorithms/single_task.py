"""In these controls each task evolves alone."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from deap.base import Toolbox

import evoframe as ef


def sbx_with_gene_swap() -> ef.Spec:
    return ef.default({"name": "sbx", "gene_swap": True})


@dataclass(kw_only=True)
class EA(ef.Generational):
    """Runs a genetic algorithm on each task, with the SBX and mutation of mfea-uda and no transfer."""

    crossover: ef.Spec = field(default_factory=sbx_with_gene_swap)


@dataclass(kw_only=True)
class DE(ef.Generational):
    """Runs differential evolution, DE/rand/1/bin, on each task."""

    crossover: ef.Spec = "de"
    mutation: ef.Spec | None = None
    selection: ef.Spec = "one-to-one"

    supports: ClassVar[frozenset[str]] = ef.Generational.supports - {"bits", "orders"}

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        toolbox.register("pair", _pair_each_in_turn)


def _pair_each_in_turn(parents: ef.Population, rng: np.random.Generator) -> ef.Matings:
    everyone = np.arange(len(parents))
    return ef.Matings.of(singles=ef.draw_mates(parents, everyone, rng))

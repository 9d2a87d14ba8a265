"""In directed transfer, parents pair within their tasks, and some children take a mate from a chosen source."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from deap.base import Toolbox

import evoframe as ef


@dataclass
class DirectedTransfer:
    """Makes a recipe's steps from parts that its context has started. With an rmp of 0, they are those of `ea`."""

    rmp: Any
    source: Any
    mapping: Any
    crossover: Any
    population: int

    def register(self, toolbox: Toolbox) -> None:
        toolbox.register("pair", self._pair)
        toolbox.register("mate", self._mate, toolbox.mate)
        toolbox.register("learn", self._learn)

    def _pair(self, parents: ef.Population, rng: np.random.Generator) -> ef.Matings:
        matings = ef.pair_within_tasks(parents, rng)
        targets = parents.skills[matings.parent]
        sources = self.source(targets, parents, rng)
        rates = self.rmp(parents, targets, sources, rng)
        transfers = (sources != targets) & (rng.random(len(targets)) < rates)
        donors = sources * self.population + rng.integers(self.population, size=len(targets))
        return matings._replace(mate=np.where(transfers, donors, matings.mate), rate=np.where(transfers, rates, 1))

    def _mate(self, usual: Any, parents: ef.Population, matings: ef.Matings, rng: np.random.Generator) -> ef.Genomes:
        children: ef.Genomes = usual(parents, matings, rng).copy()
        transfers = parents.skills[matings.parent] != parents.skills[matings.mate]
        if transfers.any():
            pairs = np.array([matings.parent[transfers], matings.mate[transfers]])
            children[transfers] = self.mapping.cross(self.crossover, pairs, parents, rng)
        return children

    def _learn(self, parents: ef.Population, matings: ef.Matings, children: ef.Population) -> None:
        self.rmp.learn(parents, matings, children)
        self.source.learn(parents, matings, children)

"""Sources and mappings as a run calls them."""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from evoframe.jit import frozen
from evoframe.parts.guards import Guard, GuardedCrossover
from evoframe.parts.mating import Matings, draw_donors
from evoframe.parts.population import Genomes, Indices, Offspring, Population
from evoframe.parts.transfer import SourceAbilities


class GuardedSource(Guard):
    @cached_property
    def abilities(self) -> SourceAbilities:
        return SourceAbilities.of(self.part)

    def __call__(self, targets: Indices, parents: Population, rng: Generator) -> Indices:
        """The part is not asked where there is only one task."""
        tasks = len(self.shared.tasks)
        if tasks == 1:
            return targets
        return self.as_indices("source tasks", self.call(self.part, frozen(targets), parents, rng), len(targets), tasks)

    def learn(self, parents: Population, matings: Matings, children: Population) -> None:
        sources = parents.skills[matings.mate]
        transfers = np.flatnonzero(sources != children.skills)
        if self.abilities.learn and len(transfers):
            rate = np.ones(len(children)) if matings.rate is None else matings.rate
            everyone = Offspring(children.skills, sources, rate, children.costs, parents.costs[matings.parent])
            self.call(self.abilities.learn, Offspring._make(column[transfers] for column in everyone))


class GuardedMapping(Guard):
    def __call__(self, donors: Indices, targets: Indices, parents: Population, rng: Generator) -> Genomes:
        mapped = self.call(self.part, frozen(donors), frozen(targets), parents, self.shared.encoding.part, rng)
        return self.as_genomes(mapped, len(donors))

    def cross(self, crossover: GuardedCrossover, pairs: Indices, parents: Population, rng: Generator) -> Genomes:
        """A child for the first of each pair. What the crossover takes from the second's task is mapped first."""
        count = crossover.abilities.parents
        rows = pairs if count == 2 else draw_donors(parents, pairs[0], pairs[1], count, rng)
        foreign = slice(1 if count == 2 else 2, None)
        targets = np.tile(parents.skills[pairs[0]], len(rows[foreign]))
        genomes = parents.genomes.take(rows, 0)
        genomes[foreign] = self(rows[foreign].ravel(), targets, parents, rng).reshape(genomes[foreign].shape)
        children = crossover.cross(genomes, rng).reshape(-1, *genomes.shape[1:])
        # Either of two children, as in MFEA: SBX keeps the first one near the first parent.
        return children[rng.integers(len(children), size=len(rows.T)), np.arange(len(rows.T))]

"""The one loop that runs every generational algorithm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from deap.base import Toolbox

from evoframe.parts.context import Context
from evoframe.parts.contracts import Spec
from evoframe.parts.mating import Matings, pair_within_tasks
from evoframe.parts.population import Candidates, Population, Proposal


@dataclass(kw_only=True)
class Generational:
    """Pair, mate, mutate, evaluate, select. A subclass changes the default parts, or extends `recipe`."""

    encoding: Spec | None = None
    crossover: Spec = "sbx"
    mutation: Spec | None = "polynomial"
    selection: Spec = "elitist"
    trainer: Spec | None = None

    def recipe(self, toolbox: Toolbox, context: Context) -> None:
        """Register the steps. `mutate` and `learn(parents, matings, children)` may be left out."""
        toolbox.register("pair", pair_within_tasks)
        toolbox.register("mate", context.crossover(self.crossover))
        toolbox.register("select", context.selection(self.selection))
        if self.mutation is not None:
            toolbox.register("mutate", context.mutation(self.mutation))

    def start(self, context: Context) -> None:
        self.context, self.toolbox = context, Toolbox()
        self.state: dict[str, Any] = {}
        self.recipe(self.toolbox, context)

    @property
    def parents(self) -> Population:
        """Sorted by task, with `context.population` of each."""
        return Population(*self.state["parents"])

    def ask(self, rng: np.random.Generator) -> Proposal:
        if not self.state:
            skills = np.arange(len(self.context.tasks)).repeat(self.context.population)
            return Proposal(self.context.encoding.sample(len(skills), rng), skills)
        parents = self.parents
        matings = self.state["matings"] = self.toolbox.pair(parents, rng)
        genomes = self.toolbox.mate(parents, matings, rng)
        if hasattr(self.toolbox, "mutate"):
            genomes = self.toolbox.mutate(genomes, rng)
        return Proposal(genomes, parents.skills[matings.parent])

    def tell(self, evaluated: Population, rng: np.random.Generator) -> None:
        if not self.state:
            self.state["parents"] = evaluated.genomes, evaluated.costs, evaluated.skills
            return
        parents, size = self.parents, self.context.population
        if hasattr(self.toolbox, "learn"):
            self.toolbox.learn(parents, Matings(*self.state["matings"]), evaluated)
        rivals = Candidates.among(parents, evaluated).split(len(self.context.tasks))
        survivors = Population.join(*[self.toolbox.select(candidates, size, rng) for candidates in rivals])
        self.state["parents"] = survivors.genomes, survivors.costs, parents.skills

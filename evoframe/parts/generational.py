"""The one loop that runs every generational algorithm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from deap.base import Toolbox

from evoframe.parts.context import Context
from evoframe.parts.contracts import Spec
from evoframe.parts.mating import Matings, pair_within_tasks
from evoframe.parts.population import Candidates, Population, Proposal

_OPTIONAL_STEPS = {"mutate": lambda genomes, rng: genomes, "learn": lambda parents, matings, children: None}


@dataclass(kw_only=True)
class Generational:
    """Pair, mate, mutate, evaluate, select. A subclass changes the default parts, or extends `recipe`."""

    encoding: Spec | None = None
    crossover: Spec = "sbx"
    mutation: Spec | None = "polynomial"
    selection: Spec = "elitist"
    trainer: Spec | None = None

    def recipe(self, toolbox: Toolbox, context: Context) -> None:
        """Register the steps, and keep anything that changes in `self.state`."""
        toolbox.register("pair", pair_within_tasks)
        toolbox.register("mate", context.crossover(self.crossover))
        toolbox.register("select", context.selection(self.selection))
        if self.mutation is not None:
            toolbox.register("mutate", context.mutation(self.mutation))

    def start(self, context: Context) -> None:
        self.context = context
        self.toolbox = Toolbox()
        self.state: dict[str, Any] = {}
        self.recipe(self.toolbox, context)
        for name, default in _OPTIONAL_STEPS.items():
            vars(self.toolbox).setdefault(name, default)

    @property
    def parents(self) -> Population:
        """Sorted by task, with `context.population` of each."""
        return Population(*self.state["parents"])

    def ask(self, rng: np.random.Generator) -> Proposal:
        if "parents" not in self.state:
            skills = np.arange(len(self.context.tasks)).repeat(self.context.population)
            return Proposal(self.context.encoding.sample(len(skills), rng), skills)
        parents = self.parents
        matings = self.state["matings"] = self.toolbox.pair(parents, rng)
        genomes = self.toolbox.mate(parents, matings, rng)
        genomes = self.toolbox.mutate(genomes, rng)
        return Proposal(genomes, parents.skills[matings.parent])

    def tell(self, evaluated: Population, rng: np.random.Generator) -> None:
        if "parents" not in self.state:
            self.state["parents"] = evaluated.genomes, evaluated.costs, evaluated.skills
            return
        parents, size = self.parents, self.context.population
        self.toolbox.learn(parents, Matings(*self.state["matings"]), evaluated)
        rivals = Candidates.among(parents, evaluated).split(len(self.context.tasks))
        survivors = Population.join(*[self.toolbox.select(candidates, size, rng) for candidates in rivals])
        self.state["parents"] = survivors.genomes, survivors.costs, parents.skills

"""`Generational` is the base of every algorithm that breeds parents and selects survivors."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from deap.base import Toolbox

from evoframe.arrays import Genomes, Indices
from evoframe.errors import check_number
from evoframe.parts.context import Context
from evoframe.parts.contracts import Spec
from evoframe.parts.mating import Matings, pair_within_tasks
from evoframe.parts.population import Candidates, Population, Proposal, SelectionPool
from evoframe.parts.resolution import default
from evoframe.tasks.outcomes import Outcomes

_OPTIONAL_STEPS = {"mutate": lambda genomes, rng: genomes, "learn": lambda parents, matings, children: None}


@dataclass(kw_only=True)
class Generational:
    """Pairs, mates, mutates and selects. A subclass changes the default parts, or extends `recipe`."""

    encoding: Spec | None = None
    crossover: Spec = default("sbx")
    mutation: Spec | None = default("polynomial")
    selection: Spec = "elitist"
    trainer: Spec | None = None
    constraint_rule: Spec = "feasibility-first"
    cxpb: float = 1.0
    """The probability that a pair is crossed, as in DEAP. Otherwise its children are copies of the parents."""
    mutpb: float = 1.0
    """The probability that a child goes through the mutation."""

    uses_blas: ClassVar[bool] = False
    accepts_replacements: ClassVar[bool] = True
    supports: ClassVar[frozenset[str]] = frozenset({"constraints", "objectives", "noise", "bits", "orders"})

    def recipe(self, toolbox: Toolbox, context: Context) -> None:
        """Register the steps, and keep anything that changes in `self.state`."""
        toolbox.register("pair", pair_within_tasks)
        toolbox.register("mate", context.crossover(self.crossover))
        toolbox.register("select", context.selection(self.selection))
        if self.mutation is not None:
            toolbox.register("mutate", context.mutation(self.mutation))

    def start(self, context: Context) -> None:
        check_number("cxpb", self.cxpb, 0, 1)
        check_number("mutpb", self.mutpb, 0, 1)
        self.context = context
        self.toolbox = Toolbox()
        self.state: dict[str, Any] = {}
        self._parents_saved: Any = None
        self._noisy = np.array([task.noisy for task in context.tasks], np.bool_)
        self._has_noise = bool(self._noisy.any())
        self.recipe(self.toolbox, context)
        self._learns = "learn" in vars(self.toolbox)
        for name, step in _OPTIONAL_STEPS.items():
            vars(self.toolbox).setdefault(name, step)
        if self.cxpb < 1:
            self.toolbox.register("mate", partial(_mate_some, self.cxpb, self.toolbox.mate))
        if self.mutpb < 1:
            self.toolbox.register("mutate", partial(_mutate_some, self.mutpb, self.toolbox.mutate))

    @property
    def parents(self) -> Population:
        """The parents, sorted by task, with `context.population` of each."""
        saved = self.state["parents"]
        if saved is not self._parents_saved:  # The state was replaced, as it is on resuming.
            genomes, costs, skills, *ranked = self._parents_saved = saved
            self._parents = Population(genomes, costs, skills, Outcomes(*ranked) if ranked else None)
        return self._parents

    def ask(self, rng: np.random.Generator) -> Proposal:
        if "parents" not in self.state:
            return self._propose_first_generation(rng)
        parents = self.parents
        matings = self.state["matings"] = self.toolbox.pair(parents, rng)
        genomes = self.toolbox.mutate(self.toolbox.mate(parents, matings, rng), rng)
        skills = parents.skills[matings.parent]
        if self._has_noise:  # A parent that was lucky once would otherwise survive for ever.
            again = self._noisy[parents.skills]
            return Proposal(np.concatenate((genomes, parents.genomes[again])), np.append(skills, parents.skills[again]))
        return Proposal(genomes, skills)

    def tell(self, evaluated: Population, rng: np.random.Generator) -> None:
        if "parents" not in self.state:
            self._keep(evaluated, evaluated.skills)
            return
        parents, children, matings = self.parents, evaluated, Matings._make(self.state["matings"])
        if self._has_noise:
            parents, children = self._refresh_parents(parents, evaluated, len(matings.parent))
        pool = SelectionPool(parents, children)
        if pool.ranked:
            pool.costs = self.context.ranks(pool.ranked, pool.skills)
            if self._learns:
                rows = np.split(np.arange(len(pool.costs)), [len(parents)])
                parents, children = Candidates(pool, rows[0]), Candidates(pool, rows[1])
        self.toolbox.learn(parents, matings, children)
        size = self.context.population
        survivors = [self.toolbox.select(each, size, rng) for each in pool.by_task(len(self.context.tasks))]
        self._keep(Population.join(*survivors), parents.skills)

    def _propose_first_generation(self, rng: np.random.Generator) -> Proposal:
        size = self.context.population
        skills = np.arange(len(self.context.tasks)).repeat(size)
        genomes = self.context.encoding.sample(len(skills), rng).copy()
        for task, known in enumerate(self.context.starts):
            count = min(len(known), size)
            genomes[task * size : task * size + count] = known[np.linspace(0, len(known) - 1, count).astype(int)]
        return Proposal(genomes, skills)

    def _refresh_parents(self, parents: Population, evaluated: Population, count: int) -> tuple[Population, Population]:
        """Return the parents with their new costs, and the `count` children. A solved task's keep their old ones."""
        again = np.flatnonzero(self._noisy[parents.skills])
        is_open = ~np.array(self.context.solved)[parents.skills[again]]
        rows = np.arange(len(parents))
        rows[again[is_open]] = len(parents) + count + np.flatnonzero(is_open)
        return Population.join(parents, evaluated).take(rows), evaluated.take(np.arange(count))

    def _keep(self, members: Population, skills: Indices) -> None:
        self._parents = Population(members.genomes, members.costs, skills, members.ranked)
        self._parents_saved = self.state["parents"] = members.genomes, members.costs, skills, *(members.ranked or ())


def _mate_some(share: float, mate: Any, parents: Population, matings: Matings, rng: np.random.Generator) -> Genomes:
    pairs = matings.pairs.shape[1]
    is_spared = rng.random(pairs) >= share
    # The second children follow the first.
    spared = np.concatenate((is_spared, is_spared))[: len(matings.parent) - matings.copies].nonzero()[0]
    children: Genomes = mate(parents, matings, rng).copy()
    children[spared] = parents.genomes.take(matings.parent[spared], 0)
    return children


def _mutate_some(share: float, mutate: Any, genomes: Genomes, rng: np.random.Generator) -> Genomes:
    chosen = np.flatnonzero(rng.random(len(genomes)) < share)
    mutated = genomes.copy()
    if len(chosen):
        mutated[chosen] = mutate(genomes[chosen], rng)
    return mutated

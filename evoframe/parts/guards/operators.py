"""These guards turn the parts of a recipe into the steps that it calls."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from evoframe.arrays import Genomes, Indices, Reals
from evoframe.jit import freeze, frozen
from evoframe.parts.contracts import Context, CrossoverTags, RmpTags, SourceTags
from evoframe.parts.guards.base import Guard, GuardedEncoding
from evoframe.parts.mating import Matings, draw_donors
from evoframe.parts.population import Offspring, Population


class GuardedOperator(Guard):
    """A built-in operator has passed the conformance suite, so among other built-in parts it goes unchecked."""

    def start(self, context: Context) -> None:
        super().start(context)
        self.encoding: GuardedEncoding = context.encoding
        tags, algorithm = self.encoding.tags, context._roles.get("algorithm")
        keeps_genomes_valid = not tags.is_valid or self.entry.name in (tags.crossover, tags.mutation)
        are_built_in = self.is_built_in and self.encoding.is_built_in and algorithm and algorithm.is_built_in
        self.set_checks(is_checked=not (are_built_in and keeps_genomes_valid))

    def set_checks(self, *, is_checked: bool) -> None:
        self._as_genomes: Callable[..., Genomes] = partial(self.check_genomes, self.encoding) if is_checked else _seal
        self._as_rows: Callable[..., Indices] = self._check_rows if is_checked else _accept
        self._as_rates: Callable[..., Reals] = self._check_rates if is_checked else _accept

    def _check_rows(self, returned: ArrayLike, count: int, limit: int) -> Indices:
        return self.check_indices("survivors", returned, count, limit)

    def _check_rates(self, returned: ArrayLike, *shapes: tuple[int, ...]) -> Reals:
        rates = self.check_array("rates", returned, np.float64, *shapes)
        if len(outside := rates[~((rates >= 0) & (rates <= 1))]):
            raise self.fault(f"returned the rate {outside[0]}. Rates lie from 0 to 1.")
        return rates


class GuardedCrossover(GuardedOperator):
    tag_class = CrossoverTags

    def start(self, context: Context) -> None:
        super().start(context)
        self.tags = CrossoverTags.of(self.part)

    def __call__(self, parents: Population, matings: Matings, rng: Generator) -> Genomes:
        """Make the children that the matings ask for, in their order."""
        crossed = len(matings.parent) - matings.copies
        rows = matings.pairs
        if self.tags.parents > 2:
            rows = draw_donors(parents, matings.parent[:crossed], matings.mate[:crossed], self.tags.parents, rng)
        children = self.cross(parents.genomes.take(rows, 0), rng)[:crossed] if crossed else parents.genomes[:0]
        if not matings.copies:
            return children
        return np.concatenate((children, parents.genomes.take(matings.parent[crossed:], 0)))

    def cross(self, parents: Genomes, rng: Generator) -> Genomes:
        """Cross a new array of (parents, matings, genes). The matings' first children come before any second ones."""
        children = self.call(self.part, freeze(parents), self.encoding.part, rng)
        return self._as_genomes(children, 2 if len(parents) == 2 else 1, parents.shape[1])


class GuardedMutation(GuardedOperator):
    def __call__(self, genomes: Genomes, rng: Generator) -> Genomes:
        return self._as_genomes(self.call(self.part, frozen(genomes), self.encoding.part, rng), len(genomes))


class GuardedSelection(GuardedOperator):
    def __call__(self, candidates: Population, count: int, rng: Generator) -> Population:
        return candidates.take(self.choose(candidates, count, rng))

    def choose(self, candidates: Population, count: int, rng: Generator) -> Indices:
        """Return the survivors' rows."""
        return self._as_rows(self.call(self.part, candidates, count, rng), count, len(candidates.costs))


class GuardedRmp(GuardedOperator):
    tag_class = RmpTags

    def start(self, context: Context) -> None:
        super().start(context)
        self.tags = RmpTags.of(self.part)
        self._records = context._records

    def __call__(self, parents: Population, first: Indices, second: Indices, rng: Generator) -> Reals:
        """Return the probability that each pair crosses, given its two tasks. It is 1 within a task."""
        table = np.asarray(self._as_rates(self.call(self.part, parents, rng), (), (len(self.tasks),) * 2), np.float64)
        self._records.add("rmp", table)
        if not self.tags.draw:
            return np.where(first == second, 1.0, table[first, second] if table.ndim else table)
        rates, mixed = np.ones(len(first)), (first != second).nonzero()[0]
        rates[mixed] = self._as_rates(self.call(self.tags.draw, first[mixed], second[mixed], rng), mixed.shape)
        return rates

    def learn(self, parents: Population, matings: Matings, children: Population) -> None:
        offspring = _as_offspring(parents, matings, children)
        self._records.credit(offspring.mate_task, offspring.task, offspring.cost < offspring.parent_cost)
        if self.tags.learn:
            self.call(self.tags.learn, offspring)


class GuardedSource(Guard):
    tag_class = SourceTags

    def __call__(self, targets: Indices, parents: Population, rng: Generator) -> Indices:
        """Return each child's source task. The part is not asked if there is only one task."""
        if len(self.tasks) == 1:
            return targets
        sources = self.call(self.part, frozen(targets), parents, rng)
        return self.check_indices("source tasks", sources, len(targets), len(self.tasks))

    def learn(self, parents: Population, matings: Matings, children: Population) -> None:
        offspring = _as_offspring(parents, matings, children)
        transfers = np.flatnonzero(offspring.mate_task != offspring.task)
        if len(transfers) and (learn := SourceTags.of(self.part).learn):
            self.call(learn, Offspring._make(column[transfers] for column in offspring))


class GuardedMapping(GuardedOperator):
    def __call__(self, donors: Indices, targets: Indices, parents: Population, rng: Generator) -> Genomes:
        mapped = self.call(self.part, frozen(donors), frozen(targets), parents, self.encoding.part, rng)
        return self.check_genomes(self.encoding, mapped, len(donors))

    def cross(self, crossover: GuardedCrossover, pairs: Indices, parents: Population, rng: Generator) -> Genomes:
        """Make a child for the first of each pair. What the crossover takes from the second's task is mapped first."""
        count = crossover.tags.parents
        rows = pairs if count == 2 else draw_donors(parents, pairs[0], pairs[1], count, rng)
        foreign = slice(1 if count == 2 else 2, None)
        targets = np.tile(parents.skills[pairs[0]], len(rows[foreign]))
        genomes = parents.genomes.take(rows, 0)
        genomes[foreign] = self(rows[foreign].ravel(), targets, parents, rng).reshape(genomes[foreign].shape)
        children = crossover.cross(genomes, rng).reshape(-1, *genomes.shape[1:])
        # It is either of two children, as in MFEA, since SBX keeps the first one near the first parent.
        return children[rng.integers(len(children), size=len(rows.T)), np.arange(len(rows.T))]


class GuardedConstraintRule(Guard):
    def __call__(self, violations: Reals, task: int, progress: float) -> Reals:
        returned = self.call(self.part, frozen(violations), task, progress)
        effective = self.check_array("violations", returned, np.float64, violations.shape)
        if not (effective >= 0).all():
            raise self.fault("returned a violation that is negative or NaN.")
        return np.where(violations < np.inf, effective, np.inf)


def _as_offspring(parents: Population, matings: Matings, children: Population) -> Offspring:
    rate = np.ones(len(children)) if matings.rate is None else matings.rate
    return Offspring(children.skills, parents.skills[matings.mate], rate, children.costs, parents.costs[matings.parent])


def _seal(genomes: Genomes, *_: int) -> Genomes:
    return freeze(genomes if genomes.ndim == 2 else genomes.reshape(-1, genomes.shape[2]))


def _accept(returned: Any, *_: object) -> Any:
    return returned

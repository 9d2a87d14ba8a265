"""Multifactorial evolution: tasks share one population, and sometimes mate across it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from deap.base import Toolbox
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.algorithms.single_task import SBX_WITH_GENE_SWAP

Mate = Callable[[ef.Population, ef.Matings, np.random.Generator], ef.Genomes]


@dataclass(kw_only=True)
class MFEA(ef.Generational):
    """MFEA (Gupta, Ong and Feng, 2016): parents of different tasks cross with probability rmp, or else only mutate."""

    rmp: ef.Spec = 0.3

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        rmp = context.rmp(self.rmp)
        toolbox.register("pair", self.assortative_mating, rmp)
        toolbox.register("learn", rmp.learn)

    def assortative_mating(
        self, rmp: Callable[..., NDArray[np.float64]], parents: ef.Population, rng: np.random.Generator
    ) -> ef.Matings:
        shuffled = rng.permutation(len(parents))
        odd = len(parents) % 2
        pairs = shuffled[odd:].reshape(2, -1)
        rates = rmp(parents, *parents.skills[pairs], rng)
        crosses = rng.random(len(rates)) < rates
        matings = self.plan(parents, pairs[:, crosses], np.concatenate((shuffled[:odd], *pairs[:, ~crosses])), rng)

        chance = np.ones(len(parents))
        chance[pairs[:, crosses]] = rates[crosses]
        # Vertical cultural transmission: each child takes the task of either parent.
        swapped = rng.random(len(parents)) < 0.5
        parent, mate = np.where(swapped, matings.mate, matings.parent), np.where(swapped, matings.parent, matings.mate)
        return ef.Matings(matings.pairs, parent, mate, matings.copies, chance[matings.parent])

    def plan(
        self, parents: ef.Population, crossed: NDArray[np.intp], left: NDArray[np.intp], rng: np.random.Generator
    ) -> ef.Matings:
        """What becomes of the parents left without a mate."""
        return ef.Matings.of(crossed, copied=left)


@dataclass(kw_only=True)
class MFEAUDA(MFEA):
    """MFEA-UDA (Nguyễn Quốc Tuấn, 2019): MFEA for networks of different shapes, with DE and an adaptive rmp."""

    encoding: ef.Spec | None = "uda"
    crossover: ef.Spec = field(default_factory=SBX_WITH_GENE_SWAP.copy)
    rmp: ef.Spec = "success-history"
    de: ef.Spec = "de"
    de_share: float = 0.1
    """The share of children that come from `de` instead of `crossover`."""

    def __post_init__(self) -> None:
        ef.check_number("de_share", self.de_share, 0, 1)

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        if self.de_share:
            toolbox.register("mate", self.mixed_crossover, toolbox.mate, context.crossover(self.de))

    def plan(
        self, parents: ef.Population, crossed: NDArray[np.intp], left: NDArray[np.intp], rng: np.random.Generator
    ) -> ef.Matings:
        return ef.Matings.of(crossed, singles=ef.draw_mates(parents, left, rng))

    def mixed_crossover(
        self, usual: Mate, de: Mate, parents: ef.Population, matings: ef.Matings, rng: np.random.Generator
    ) -> ef.Genomes:
        children = usual(parents, matings, rng).copy()
        chosen = (rng.random(len(children)) < self.de_share).nonzero()[0]
        children[chosen] = de(
            parents, ef.Matings.of(singles=np.array([matings.parent[chosen], matings.mate[chosen]])), rng
        )
        return children


@dataclass(kw_only=True)
class MFEA2(MFEA):
    """MFEA-II (Bali, Ong, Gupta and Tan, 2020): MFEA that learns each generation how much its tasks should mix."""

    crossover: ef.Spec = field(default_factory=SBX_WITH_GENE_SWAP.copy)
    rmp: ef.Spec = "mfea2"
    across: ef.Spec = "sbx"
    """The crossover for parents of different tasks."""

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        toolbox.register("mate", self.two_crossovers, toolbox.mate, context.crossover(self.across))

    plan = MFEAUDA.plan

    def two_crossovers(
        self, within: Mate, across: Mate, parents: ef.Population, matings: ef.Matings, rng: np.random.Generator
    ) -> ef.Genomes:
        children, (first, second) = within(parents, matings, rng), parents.skills[matings.pairs]
        if len(mixed := (first != second).nonzero()[0]):
            children, twins = children.copy(), np.concatenate((mixed, len(first) + mixed))
            children[twins] = across(parents, ef.Matings.of(matings.pairs[:, mixed]), rng)
        return children

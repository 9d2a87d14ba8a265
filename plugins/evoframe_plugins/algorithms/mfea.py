"""In multifactorial evolution, tasks share one population, and sometimes mate across it."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
from deap.base import Toolbox

import evoframe as ef
from evoframe_plugins.algorithms.directed import DirectedTransfer
from evoframe_plugins.algorithms.single_task import sbx_with_gene_swap
from evoframe_plugins.arrays import Indices, Mask, Reals

Mate = Callable[[ef.Population, ef.Matings, np.random.Generator], ef.Genomes]


@dataclass(kw_only=True)
class MFEA(ef.Generational):
    """In MFEA (Gupta, Ong and Feng, 2016), parents of different tasks cross with probability rmp, or only mutate."""

    rmp: ef.Spec = 0.3
    source: ef.Spec | None = None
    """The part that says whom a child learns from. With it or a mapping, transfer is directed, and not by pairs."""
    mapping: ef.Spec | None = None
    """The part that carries a donor's genes over to the child's task."""
    remates: ClassVar[bool] = False
    """True if a parent whose mixed pair is not crossed gets a mate of its own task, instead of only mutating."""

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        across = self.register_crossovers(toolbox, context)
        rmp = context.rmp(self.rmp)
        if self.source is None and self.mapping is None:
            toolbox.register("pair", self.assortative_mating, rmp)
            toolbox.register("learn", rmp.learn)
        else:
            source = context.source("uniform" if self.source is None else self.source)
            mapping = context.mapping("identity" if self.mapping is None else self.mapping)
            DirectedTransfer(rmp, source, mapping, across, context.population).register(toolbox)

    def register_crossovers(self, toolbox: Toolbox, context: ef.Context) -> Mate:
        """Register any further crossovers, and give the one for parents of different tasks."""
        return toolbox.mate.func  # type: ignore[no-any-return]

    def control(self) -> ef.Spec:
        """Return `ea` with the same operators. With rmp 0 instead, most parents would only mutate."""
        return {"name": "ea", **self.settings_of(ef.Generational)}

    def settings_of(self, recipe: type[ef.Generational]) -> dict[str, Any]:
        """Return those of its settings that this recipe takes, with their values here."""
        return {each.name: getattr(self, each.name) for each in fields(recipe)}

    def assortative_mating(
        self, rmp: Callable[..., Reals], parents: ef.Population, rng: np.random.Generator
    ) -> ef.Matings:
        count = len(parents)
        shuffled = rng.permutation(count)
        tasks = parents.skills[shuffled[count % 2 :]]
        rates = rmp(parents, tasks[: count // 2], tasks[count // 2 :], rng)
        crosses = rng.random(len(rates)) < rates
        left = count - 2 * int(np.count_nonzero(crosses))
        remated = left if self.remates else 0

        pairs = np.empty((2, (count - left) // 2 + remated), np.intp)
        parent, mate, rate = np.empty(count, np.intp), np.empty(count, np.intp), np.empty(count)
        draws = rng.random(remated + count)
        _assort(shuffled, crosses, rates, count // len(self.context.tasks), draws, pairs, parent, mate, rate)
        return ef.Matings(pairs, parent, mate, left - remated, rate)


@ef.kernel
def _assort(
    shuffled: Indices,
    crosses: Mask,
    rates: Reals,
    size: int,
    draws: Reals,
    pairs: Indices,
    parent: Indices,
    mate: Indices,
    rate: Reals,
) -> None:
    """Fill in the `ef.Matings` of a shuffle whose halves are paired, after any odd one out.

    `draws` has one for each parent that is left over and gets a mate of its own task, and then one for each child.
    """
    count, half, odd = len(shuffled), len(crosses), len(shuffled) % 2
    remated = len(draws) - count
    crossed = pairs.shape[1] - remated
    first_left = crossed if remated else 2 * crossed
    twins = left = 0
    for place in range(count):
        own, pair = shuffled[place], (place - odd) % half
        if place >= odd and crosses[pair]:
            child = twins if twins < crossed else twins + remated
            other = shuffled[place + half if twins < crossed else place - half]
            rate[child] = rates[pair]
            twins += 1
        else:
            child = first_left + left
            other = own - own % size + (own + 1 + int(draws[left] * (size - 1))) % size if remated else own
            rate[child] = 1
            left += 1
        if child < pairs.shape[1]:
            pairs[0, child], pairs[1, child] = own, other
        # The paper's vertical cultural transmission: a child takes either parent's task.
        parent[child], mate[child] = (other, own) if draws[remated + child] < 0.5 else (own, other)


@dataclass(kw_only=True)
class MFEAUDA(MFEA):
    """MFEA-UDA (Nguyễn Quốc Tuấn, 2019) is MFEA for networks of different shapes, with DE and an adaptive rmp."""

    encoding: ef.Spec | None = "uda"
    crossover: ef.Spec = field(default_factory=sbx_with_gene_swap)
    rmp: ef.Spec = "success-history"
    de: ef.Spec = "de"
    de_share: float = 0.1
    """The share of children that come from `de` instead of `crossover`."""
    remates: ClassVar[bool] = True

    def __post_init__(self) -> None:
        ef.check_number("de_share", self.de_share, 0, 1)

    def register_crossovers(self, toolbox: Toolbox, context: ef.Context) -> Mate:
        usual = super().register_crossovers(toolbox, context)
        if self.de_share:
            toolbox.register("mate", self.mixed_crossover, usual, context.crossover(self.de))
        return usual

    def control(self) -> ef.Spec:
        return {"name": "mfea-uda", **self.settings_of(MFEAUDA), "rmp": 0, "source": None, "mapping": None}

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
    """MFEA-II (Bali, Ong, Gupta and Tan, 2020) is MFEA that learns each generation how much its tasks should mix."""

    crossover: ef.Spec = field(default_factory=sbx_with_gene_swap)
    rmp: ef.Spec = "mfea2"
    across: ef.Spec = ef.default("sbx")
    """The crossover for parents of different tasks."""
    remates: ClassVar[bool] = True

    def register_crossovers(self, toolbox: Toolbox, context: ef.Context) -> Mate:
        across = context.crossover(self.across)
        toolbox.register("mate", self.two_crossovers, toolbox.mate, across)
        return across

    def two_crossovers(
        self, within: Mate, across: Mate, parents: ef.Population, matings: ef.Matings, rng: np.random.Generator
    ) -> ef.Genomes:
        children, (first, second) = within(parents, matings, rng), parents.skills[matings.pairs]
        if len(mixed := (first != second).nonzero()[0]):
            children, twins = children.copy(), np.concatenate((mixed, len(first) + mixed))
            children[twins] = across(parents, ef.Matings.of(matings.pairs[:, mixed]), rng)
        return children

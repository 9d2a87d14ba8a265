"""This is MTDE-MKTA (Li and Gong, 2025), as its authors' MToP platform runs it."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from deap.base import Toolbox

import evoframe as ef
from evoframe.networks.kernels import bits32, draw_key, subkey, uniform
from evoframe_plugins.arrays import Reals
from evoframe_plugins.operators.common import clip, real_genomes

# Each member's controls are the scale F, the crossover rate CR, the transfer rate TR, and the kind of transfer KP.
_F, _CR, _TR, _KP = range(4)
_LEAST = np.array([0.2, 0, 0, 0])  # Each lies within 1 of its least value.
_REDRAW_RATES = np.array([0.2, 0.2, 0.1, 0.1])
_DRIFT = 0.1
_LEAST_POPULATION = 4


@dataclass(kw_only=True)
class MTDEMKTA(ef.Generational):
    """MTDE-MKTA (Li and Gong, 2025) is DE whose members adapt how, and how often, they borrow from other tasks."""

    crossover: ef.Spec = None
    """It has its own, which the members adapt."""
    mutation: ef.Spec | None = None
    selection: ef.Spec = "spea2"
    """It gives the survivors best first, and the better are likelier donors."""
    rmp: ef.Spec | None = None
    """A rate or a strategy, in place of the members' own transfer rates."""

    supports: ClassVar[frozenset[str]] = frozenset({"constraints", "objectives", "noise"})

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        if context.population < _LEAST_POPULATION:
            raise ef.EvoframeError(f"Differential evolution needs a population of at least {_LEAST_POPULATION}.")
        self._rmp = None if self.rmp is None else context.rmp(self.rmp)
        toolbox.register("pair", self.choose_helpers)
        toolbox.register("mate", self.trial_vectors if self.crossover is None else context.crossover(self.crossover))
        if self.mutation is not None:
            toolbox.register("mutate", context.mutation(self.mutation))
        toolbox.register("learn", self._rmp.learn if self._rmp else self.credit)
        toolbox.register("select", self.survive, context.selection(self.selection))

    def control(self) -> ef.Spec:
        return {"name": "mtde-mkta", **{each.name: getattr(self, each.name) for each in fields(self)}, "rmp": 0}

    def choose_helpers(self, parents: ef.Population, rng: np.random.Generator) -> ef.Matings:
        """Choose each parent's mate, the donor b: a random member of another task, or else a good one of its own."""
        size, tasks = self.context.population, len(self.context.tasks)
        if "controls" not in self.state:
            self.state["controls"] = _LEAST + rng.random((len(parents), 4))
        controls = self.state["tried"] = _varied(self.state["controls"], rng)
        a, b, c = _draw_donors(len(parents), size, draw_key(rng))
        self.state["donors"] = a, c

        everyone, rates = np.arange(len(parents)), np.ones(len(parents))
        if tasks > 1:
            strangers = (size * (parents.skills + 1) + rng.integers(size * (tasks - 1), size=len(b))) % len(b)
            rates = (
                self._rmp(parents, parents.skills, parents.skills[strangers], rng) if self._rmp else controls[:, _TR]
            )
            transfers = rng.random(len(parents)) < rates
            b, rates = np.where(transfers, strangers, b), np.where(transfers, rates, 1)
        return ef.Matings.of(singles=np.array([everyone, b]))._replace(rate=rates)

    def trial_vectors(self, parents: ef.Population, matings: ef.Matings, rng: np.random.Generator) -> ef.Genomes:
        encoding = self.context.encoding
        genomes = real_genomes(parents.genomes, encoding.part, "Differential evolution")
        moments = _moments(genomes, self.context.population)
        moments = self.state["moments"] = (self.state.get("moments", moments) + moments) / 2
        a, c = self.state["donors"]
        donors = np.array([a, matings.mate, c])
        return _cross(genomes, donors, self.state["tried"], moments, encoding.lower, encoding.upper, draw_key(rng))

    def credit(self, parents: ef.Population, matings: ef.Matings, children: ef.Population) -> None:
        helped = children.costs < parents.costs[matings.parent]
        self.context.credit(parents.skills[matings.mate], children.skills, helped)

    def survive(self, selection: Any, rivals: ef.Population, count: int, rng: np.random.Generator) -> ef.Population:
        """Select the survivors, which keep their control parameters."""
        rows = selection.choose(rivals, count, rng)
        self.keep_controls(rivals.skills.item(0), rows)
        return rivals.take(rows)

    def keep_controls(self, task: int, survivors: np.ndarray) -> None:
        own = slice(task * len(survivors), (task + 1) * len(survivors))
        controls = self.state["controls"] = self.state["controls"].copy()
        controls[own] = np.concatenate((controls[own], self.state["tried"][own]))[survivors]


def _varied(controls: Reals, rng: np.random.Generator) -> Reals:
    drifted = controls + _DRIFT * rng.standard_normal(controls.shape)
    drifted[:, _KP] %= 1
    draws = rng.random(controls.shape) / _REDRAW_RATES  # One below 1 asks for a new value, and is as good as any.
    return _LEAST + np.where(draws < 1, draws, (drifted - _LEAST).clip(0, 1))  # type: ignore[no-any-return]


@ef.kernel(allocates=True)
def _draw_donors(count: int, size: int, key: int) -> np.ndarray:
    """Draw three different others of each member's task, the first two in proportion to size - rank."""
    donors = np.full((3, count), -1)
    draws = 0
    for row in range(count):
        for role in range(3):
            donor = row
            while donor == row or donor == donors[0, row] or donor == donors[1, row]:
                rank = int(uniform(key, draws) * size)
                if role == 2 or uniform(key, draws + 1) * size < size - rank:
                    donor = row - row % size + rank
                draws += 2
            donors[role, row] = donor
    return donors


@ef.kernel(allocates=True)
def _moments(genomes: ef.Genomes, size: int) -> Reals:
    """Return the means and the standard deviations, shaped (2, tasks, genes)."""
    moments = np.zeros((2, len(genomes) // size, genomes.shape[1]))
    for row in range(len(genomes)):
        mean = moments[0, row // size]
        for gene in range(len(mean)):
            mean[gene] += genomes[row, gene] * (1 / size)
    for row in range(len(genomes)):
        mean, variance = moments[0, row // size], moments[1, row // size]
        for gene in range(len(mean)):
            variance[gene] += (genomes[row, gene] - mean[gene]) ** 2 * (1 / size)
    for task in range(moments.shape[1]):
        for gene in range(moments.shape[2]):
            moments[1, task, gene] = np.sqrt(moments[1, task, gene]) + 1e-100
    return moments


@ef.kernel(allocates=True)
def _cross(
    genomes: ef.Genomes,
    donors: np.ndarray,
    controls: Reals,
    moments: Reals,
    lower: ef.Genomes,
    upper: ef.Genomes,
    key: int,
) -> ef.Genomes:
    """Cross each member with a + F (b - c). If KP ≤ ½, a b of another task is first mapped to this one's Gaussian."""
    children, b = np.empty(genomes.shape, genomes.dtype), np.empty(len(lower))
    mean, deviation = moments[0], moments[1]
    size = len(genomes) // len(mean)
    for row in range(len(genomes)):
        a, given, c = genomes[donors[0, row]], genomes[donors[1, row]], genomes[donors[2, row]]
        task, source = row // size, donors[1, row] // size
        if source != task and controls[row, _KP] <= 0.5:
            for gene in range(len(b)):
                score = (given[gene] - mean[source, gene]) / deviation[source, gene]
                b[gene] = mean[task, gene] + deviation[task, gene] * score
        else:
            for gene in range(len(b)):
                b[gene] = given[gene]
        row_key, forced = subkey(key, 2 * row), int(uniform(key, 2 * row + 1) * len(b))
        scale, threshold = controls[row, _F], int(controls[row, _CR] * 2**32)
        for gene in range(len(b)):
            mutant = clip(a[gene] + scale * (b[gene] - c[gene]), lower[gene], upper[gene])
            is_crossed = (np.int64(bits32(row_key, gene)) < threshold) | (gene == forced)
            children[row, gene] = mutant if is_crossed else genomes[row, gene]
    return children

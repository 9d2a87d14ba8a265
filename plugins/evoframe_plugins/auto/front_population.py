"""The population of `mo-auto` is MTDE-MKTA, with two more ways to make a child."""

from dataclasses import dataclass

import numpy as np
from deap.base import Toolbox

import evoframe as ef
from evoframe.networks.kernels import draw_key
from evoframe_plugins.algorithms.mtde_mkta import MTDEMKTA
from evoframe_plugins.algorithms.nsga2 import tournament_winners
from evoframe_plugins.objective_space import scale_to_unit_box

_GENETIC_SHARE, _LOCAL_SHARE = 0.35, 0.25
_NEIGHBOURS = 10


@dataclass(kw_only=True)
class FrontPopulation(MTDEMKTA):
    """A child comes from MTDE-MKTA's DE, from NSGA-II's operators, or from DE among neighbours on the front."""

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        self.survivors: dict[int, np.ndarray] = {}
        """Each task's survivors of the last `tell`, as rows of its parents and then its children."""
        self._sbx = context.crossover("bounded-sbx")
        self._polynomial = context.mutation("bounded-polynomial")

    def restrict(self, tasks: list[int]) -> None:
        """Expect to be told only these tasks' children, of those that were just asked for."""
        matings = ef.Matings(*self.state["matings"])
        rows = np.flatnonzero(np.isin(matings.parent // self.context.population, tasks))
        rate = None if matings.rate is None else matings.rate[rows]
        self.state["matings"] = ef.Matings.of(singles=np.array([rows, matings.mate[rows]]))._replace(rate=rate)

    def keep_controls(self, task: int, survivors: np.ndarray) -> None:
        super().keep_controls(task, survivors)
        self.survivors[task] = survivors

    def choose_helpers(self, parents: ef.Population, rng: np.random.Generator) -> ef.Matings:
        matings = super().choose_helpers(parents, rng)
        draws = self.state["kinds"] = rng.random(len(parents))
        return matings._replace(mate=np.where(draws < _GENETIC_SHARE + _LOCAL_SHARE, matings.parent, matings.mate))

    def trial_vectors(self, parents: ef.Population, matings: ef.Matings, rng: np.random.Generator) -> ef.Genomes:
        children, draws = super().trial_vectors(parents, matings, rng), self.state["kinds"]
        if len(genetic := np.flatnonzero(draws < _GENETIC_SHARE)):
            children[genetic] = self._breed_as_nsga2(parents, genetic, rng)
        if len(local := np.flatnonzero((draws >= _GENETIC_SHARE) & (draws < _GENETIC_SHARE + _LOCAL_SHARE))):
            children[local] = self._step_among_neighbours(parents, local, rng)
        return children

    def _breed_as_nsga2(self, parents: ef.Population, rows: np.ndarray, rng: np.random.Generator) -> ef.Genomes:
        size = self.context.population
        pairs = [tournament_winners(parents.costs, size, draw_key(rng))[rows] for _ in range(2)]
        return self._polynomial(self._sbx(parents, ef.Matings.of(singles=np.array(pairs)), rng), rng)

    def _step_among_neighbours(self, parents: ef.Population, rows: np.ndarray, rng: np.random.Generator) -> ef.Genomes:
        """Step to x + F (b - c) in all genes at once, which follows an oblique front, or a constraint."""
        size, encoding = self.context.population, self.context.encoding
        tables = parents.objectives.reshape(len(self.context.tasks), size, -1)
        scaled = np.array([scale_to_unit_box(np.array(table.T, order="C")) for table in tables])
        tasks, places = np.divmod(rows, size)
        distances = ((scaled[tasks] - scaled[tasks, :, places][:, :, None]) ** 2).sum(axis=1)
        nearest = distances.argsort(axis=1, kind="stable")[:, :_NEIGHBOURS] + size * tasks[:, None]
        b, c = rng.permuted(nearest, axis=1)[:, :2].T
        steps = rng.uniform(0.2, 0.9, (len(rows), 1)) * (parents.genomes[b] - parents.genomes[c])
        return np.clip(parents.genomes[rows] + steps, encoding.lower, encoding.upper)  # type: ignore[no-any-return]

"""A task as a DEAP toolbox."""

from __future__ import annotations

import array
import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from deap import base, tools

from evoframe.errors import check_number
from evoframe.parts.context import context_without_a_run
from evoframe.parts.contracts import Genomes, Spec
from evoframe.parts.deap_operators import Cost
from evoframe.tasks.base import BaseTask, as_tasks
from evoframe.tasks.outcomes import as_outcomes


class Individual(array.array):  # type: ignore[type-arg]
    """A genome. Unlike a NumPy row, its slices are copies and `==` gives one answer, as DEAP expects."""

    def __init__(self, *_: Any) -> None:
        self.fitness = Cost()

    def __deepcopy__(self, memo: object = None) -> Individual:
        twin = Individual(self.typecode, self)
        twin.fitness.wvalues = self.fitness.wvalues
        return twin

    __copy__ = __deepcopy__


class _Steps:
    def __init__(
        self, task: BaseTask, encoding: Spec | None, crossover: Spec, mutation: Spec, seed: int | None
    ) -> None:
        context = context_without_a_run(as_tasks([task]), encoding)
        self.task, self.encoding, self.rng = task, context.encoding, np.random.default_rng(seed)
        self.crossover, self.mutation = context.crossover(crossover), context.mutation(mutation)

    def population(self, n: int) -> list[Individual]:
        return [Individual(genome.dtype.char, genome.tobytes()) for genome in self.encoding.sample(n, self.rng)]

    def individual(self) -> Individual:
        return self.population(1)[0]

    def decode(self, individual: Sequence[float]) -> Any:
        return self.encoding.decode(self._genomes([individual]), 0)[0]

    def evaluate(self, individual: Sequence[float]) -> tuple[float]:
        return self._evaluate_all([individual])[0]

    def map(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
        """Evaluate in one batch. Any other function, or a decorated `evaluate`, is mapped as usual."""
        if getattr(function, "func", None) == self.evaluate:
            return self._evaluate_all(list(*iterables))
        return list(map(function, *iterables))

    def mate(self, first: Individual, second: Individual) -> tuple[Individual, Individual]:
        one, other = self.crossover.cross(self._genomes([first, second])[:, None], self.rng)
        return _overwrite(first, one), _overwrite(second, other)

    def mutate(self, individual: Individual) -> tuple[Individual]:
        return (_overwrite(individual, self.mutation(self._genomes([individual]), self.rng)[0]),)

    def clone(self, individual: Individual) -> Individual:
        return individual.__deepcopy__() if type(individual) is Individual else copy.deepcopy(individual)

    def _evaluate_all(self, individuals: Sequence[Sequence[float]]) -> list[tuple[float]]:
        if not individuals:
            return []
        values = self.task.measure(self.encoding.decode(self._genomes(individuals), 0))
        costs = as_outcomes(values, self.task.sign).costs
        return [(cost,) for cost in costs.tolist()]

    def _genomes(self, individuals: Sequence[Sequence[float]]) -> Genomes:
        """Clipped, since many of DEAP's operators know no bounds."""
        genomes = np.array(individuals, self.encoding.lower.dtype)
        np.minimum(np.maximum(genomes, self.encoding.lower, out=genomes), self.encoding.upper, out=genomes)
        return genomes


def _overwrite(individual: Any, genome: Genomes) -> Any:
    if isinstance(individual, list):
        individual[:] = genome.tolist()
    else:
        np.asarray(individual)[:] = genome
    return individual


def deap_toolbox(
    task: BaseTask,
    *,
    seed: int | None = None,
    encoding: Spec | None = None,
    crossover: Spec = "sbx",
    mutation: Spec = "polynomial",
) -> base.Toolbox:
    """A toolbox on which `deap.algorithms.eaSimple` and its kin run unchanged, evaluating in batches.

    Individuals are genomes, and `toolbox.decode(individual)` is the solution. `seed` drives `population`, `mate` and
    `mutate`. DEAP's own loop and selection draw from the global `random`, which is yours to seed.
    """
    check_number("seed", seed, 0, whole=True, optional=True)
    steps, toolbox = _Steps(task, encoding, crossover, mutation, seed), base.Toolbox()
    for name in "individual", "population", "decode", "evaluate", "map", "clone", "mate", "mutate":
        toolbox.register(name, getattr(steps, name))
    toolbox.register("select", tools.selTournament, tournsize=3)
    return toolbox

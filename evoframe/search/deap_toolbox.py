"""`ef.deap_toolbox` makes a DEAP toolbox of a task."""

from __future__ import annotations

import array
import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from deap import base, tools

from evoframe.arrays import Genomes
from evoframe.errors import check_number
from evoframe.parts.contracts import Encoding, Spec
from evoframe.parts.deap.operators import check_not_refused, deap_name, fitness_class
from evoframe.parts.deap.spaces import adapt_to_genes
from evoframe.parts.resolution import default
from evoframe.search.state import context_without_a_run
from evoframe.tasks.base import BaseTask, as_tasks
from evoframe.tasks.outcomes import as_outcomes

# With several objectives, DEAP's sorting has no place for a violation. So it becomes a cost that is worse than any
# real one in every objective, and finite, since crowding distances subtract costs.
_LEAST_PENALTY = 1e70


class Individual(array.array):  # type: ignore[type-arg]
    """Holds a genome. Unlike a NumPy row, its slices are copies and `==` gives one answer, as DEAP expects."""

    def __init__(self, *_: Any) -> None:
        self.fitness = fitness_class((-1.0,))()

    def __deepcopy__(self, memo: object = None) -> Individual:
        twin = Individual(self.typecode, self)
        twin.fitness = type(self.fitness)()
        twin.fitness.wvalues = self.fitness.wvalues
        return twin

    __copy__ = __deepcopy__


class _Toolbox(base.Toolbox):  # type: ignore[misc]
    """Refuses those of DEAP's operators that would be wrong on its individuals."""

    def __init__(self, encoding: Encoding, task: BaseTask) -> None:
        self._genes = encoding, [task]
        super().__init__()

    def register(self, alias: str, function: Callable[..., Any], *arguments: Any, **settings: Any) -> None:
        name = deap_name(function)
        if name and "ES" not in name:  # A user's own individuals may have the strategy that those need.
            check_not_refused(name)
        if name and name.startswith(("cx", "mut")):
            given = partial(function, *arguments, **settings)
            if (operator := adapt_to_genes(name, given, *self._genes)) is not given:
                function, arguments, settings = operator, (), {}
        super().register(alias, function, *arguments, **settings)


class _Steps:
    def __init__(
        self, task: BaseTask, encoding: Spec | None, crossover: Spec | None, mutation: Spec | None, seed: int | None
    ) -> None:
        context = context_without_a_run(as_tasks([task]), encoding)
        self.task, self.encoding, self.rng = task, context.encoding, np.random.default_rng(seed)
        self.crossover = context.crossover(crossover or default("sbx"))
        self.mutation = context.mutation(mutation or default("polynomial"))
        # With one objective, a violation comes before the cost. DEAP compares them in that order.
        self.fitness = fitness_class((-1.0,) * (task.objectives if task.objectives > 1 else 1 + task.is_constrained))

    def population(self, n: int) -> list[Individual]:
        individuals = [Individual(genome.dtype.char, genome.tobytes()) for genome in self.encoding.sample(n, self.rng)]
        for individual in individuals:
            individual.fitness = self.fitness()
        return individuals

    def individual(self) -> Individual:
        return self.population(1)[0]

    def decode(self, individual: Sequence[float]) -> Any:
        return self.encoding.decode(self._as_genomes([individual]), 0)[0]

    def evaluate(self, individual: Sequence[float]) -> tuple[float, ...]:
        return self._evaluate_all([individual])[0]

    def map(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
        """Evaluate in one batch. Any other function, or a decorated `evaluate`, is mapped as usual."""
        if getattr(function, "func", None) == self.evaluate:
            return self._evaluate_all(list(*iterables))
        return list(map(function, *iterables))

    def mate(self, first: Individual, second: Individual) -> tuple[Individual, Individual]:
        one, other = self.crossover.cross(self._as_genomes([first, second])[:, None], self.rng)
        return _overwrite(first, one), _overwrite(second, other)

    def mutate(self, individual: Individual) -> tuple[Individual]:
        return (_overwrite(individual, self.mutation(self._as_genomes([individual]), self.rng)[0]),)

    def clone(self, individual: Individual) -> Individual:
        return individual.__deepcopy__() if type(individual) is Individual else copy.deepcopy(individual)

    def _evaluate_all(self, individuals: Sequence[Sequence[float]]) -> list[tuple[float, ...]]:
        if not individuals:
            return []
        keys = self.rng.integers(2**64, size=len(individuals), dtype=np.uint64) if self.task.noisy else None
        values = self.task._measure(self.encoding.decode(self._as_genomes(individuals), 0), keys)
        objectives, violations, _ = as_outcomes(values, self.task._signs)
        if self.task.objectives > 1:
            penalties = _LEAST_PENALTY * (1 + np.minimum(violations, _LEAST_PENALTY))[:, None]
            return list(map(tuple, np.where(violations[:, None] > 0, penalties, objectives).tolist()))
        if self.task.is_constrained:
            return list(zip(violations.tolist(), objectives[:, 0].tolist(), strict=True))
        return list(map(tuple, objectives.tolist()))

    def _as_genomes(self, individuals: Sequence[Sequence[float]]) -> Genomes:
        """Return the individuals as genomes, clipped since many of DEAP's operators know no bounds."""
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
    crossover: Spec | None = None,
    mutation: Spec | None = None,
) -> base.Toolbox:
    """Make a toolbox on which `deap.algorithms.eaSimple` and its kin run unchanged, evaluating in batches.

    Individuals are genomes, and `toolbox.decode(individual)` is the solution. `seed` drives `population`, `mate` and
    `mutate`. DEAP's own loop and selection draw from the global `random`, which is yours to seed.
    """
    check_number("seed", seed, 0, whole=True, optional=True)
    steps = _Steps(task, encoding, crossover, mutation, seed)
    toolbox = _Toolbox(steps.encoding.part, task)
    for name in "individual", "population", "decode", "evaluate", "map", "clone", "mate", "mutate":
        toolbox.register(name, getattr(steps, name))
    if task.objectives > 1:
        toolbox.register("select", tools.selNSGA2)
    else:
        toolbox.register("select", tools.selTournament, tournsize=3)
    return toolbox

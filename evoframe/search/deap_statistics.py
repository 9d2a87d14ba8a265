"""Feeds DEAP's statistics and halls of fame with each generation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from deap.base import Fitness

from evoframe.arrays import Genomes, Reals
from evoframe.errors import EvoframeError
from evoframe.parts.deap.operators import fitness_class
from evoframe.parts.population import Population
from evoframe.search.incumbents.lowest import Incumbent
from evoframe.search.listeners import History, Listener
from evoframe.search.state import RunState
from evoframe.search.task_run import TaskRun


class _Listed(list[Any]):
    fitness: Fitness


class _Named(dict[str, Any]):
    fitness: Fitness

    def __deepcopy__(self, memo: object) -> "_Named":
        # A copy of an option would be another option.
        twin = _Named(self)
        twin.fitness = self.fitness
        return twin


class DeapStatistics(Listener):
    """An individual is a solution, and its fitness has the objective's own values. Only feasible ones are shown."""

    def __init__(self, run: RunState, history: History, stats: Any, halloffame: Any) -> None:
        self._history = history
        self._stats = stats
        self._halls = halloffame if isinstance(halloffame, list | tuple) else [halloffame]
        if halloffame is None:
            self._halls = [None] * len(run.tasks)
        if stats is not None and not hasattr(stats, "compile"):
            raise EvoframeError(f"stats must be a deap.tools.Statistics, not {stats!r:.80}.")
        if halloffame is not None and not all(hall is None or hasattr(hall, "update") for hall in self._halls):
            raise EvoframeError(f"halloffame must be a deap.tools.HallOfFame, or a list, not {halloffame!r:.80}.")
        if len(self._halls) != len(run.tasks):
            raise EvoframeError(
                f"Tasks' costs do not compare, so halloffame must be a list of {len(run.tasks)}, one a task."
            )

    def batch_recorded(self, run: RunState, evaluated: Population | None) -> None:
        if evaluated is None:
            return
        compiled = []
        for task_run, members, hall in zip(run.task_runs, evaluated.split(len(run.tasks)), self._halls, strict=True):
            feasible = members.take(np.flatnonzero(members.violations == 0))
            individuals = _as_individuals(task_run, feasible.genomes, feasible.objectives)
            if hall is not None:
                hall.update(individuals)
                _enter_best(hall, task_run, task_run.incumbent)
            is_wanted = self._stats is not None and individuals
            compiled.append(_flatten(self._stats.compile(individuals)) if is_wanted else {})
        for name, example in {name: value for each in compiled for name, value in each.items()}.items():
            values = [each.get(name, np.full(np.shape(example), np.nan)) for each in compiled]
            run.records.add(name, values if len(values) > 1 else values[0])
        self._history.add_records(run)

    def run_stopped(self, run: RunState) -> None:
        for hall, task_run, incumbent in zip(self._halls, run.task_runs, run.current_incumbents(), strict=True):
            if hall is not None:
                _enter_best(hall, task_run, incumbent)


def _enter_best(hall: Any, task_run: TaskRun, incumbent: Incumbent) -> None:
    """Enter the lowest cost so far, which no generation may have shown: it may be a known start, or a stored one."""
    task = task_run.task
    if (
        task.objectives == 1
        and not task.noisy
        and incumbent.genome is not None
        and incumbent.cost == incumbent.lowest < np.inf
    ):
        hall.update(_as_individuals(task_run, incumbent.genome[None], np.array([[incumbent.cost]])))


def _as_individuals(task_run: TaskRun, genomes: Genomes, costs: Reals) -> list[Any]:
    signs = task_run.task._signs
    fitness = fitness_class(tuple((-1.0 * signs).tolist()))
    individuals: list[Any] = []
    for solution, values in zip(task_run.decode(genomes), (costs[:, : len(signs)] * signs).tolist(), strict=True):
        individual = _Named(solution) if isinstance(solution, Mapping) else _Listed(np.ravel(solution).tolist())
        individual.fitness = fitness(values)
        individuals.append(individual)
    return individuals


def _flatten(record: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the chapters of a MultiStatistics into names such as "size avg"."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= {f"{name} {key}": each for key, each in value.items()} if isinstance(value, Mapping) else {name: value}
    return flat

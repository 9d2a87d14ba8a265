"""DEAP's statistics and halls of fame, fed with each generation."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from deap.base import Fitness

from evoframe.errors import EvoframeError
from evoframe.parts.context import Context
from evoframe.parts.population import Population
from evoframe.search.task_run import Lane


class _Listed(list[Any]):
    fitness: Fitness


class _Named(dict[str, Any]):
    fitness: Fitness

    def __deepcopy__(self, memo: object) -> "_Named":
        """A copy of an option would be another option."""
        twin = _Named(self)
        twin.fitness = self.fitness
        return twin


class DeapWatch:
    """An individual is a solution, and its fitness has the objective's own values. Only feasible ones are shown."""

    def __init__(self, lanes: Sequence[Lane], context: Context, stats: Any, halloffame: Any) -> None:
        self._lanes = lanes
        self._context = context
        self._stats = stats
        self._halls = halloffame if isinstance(halloffame, list | tuple) else [halloffame]
        if halloffame is None:
            self._halls = [None] * len(lanes)
        if stats is not None and not hasattr(stats, "compile"):
            raise EvoframeError(f"stats must be a deap.tools.Statistics, not {stats!r:.80}.")
        if halloffame is not None and not all(hall is None or hasattr(hall, "update") for hall in self._halls):
            raise EvoframeError(f"halloffame must be a deap.tools.HallOfFame, or a list, not {halloffame!r:.80}.")
        if len(self._halls) != len(lanes):
            raise EvoframeError(
                f"Tasks' costs do not compare, so halloffame must be a list of {len(lanes)}, one a task."
            )

    def __call__(self, evaluated: Population) -> None:
        compiled = []
        for lane, members, hall in zip(self._lanes, evaluated.split(len(self._lanes)), self._halls, strict=True):
            feasible = members.take(np.flatnonzero(members.violations == 0))
            individuals = _individuals(lane, feasible.genomes, feasible.objectives[:, : lane.task.objectives])
            if hall is not None:
                hall.update(individuals)
                leader = lane.leader
                if lane.task.rule == "lowest" and leader.genome is not None and leader.lowest < np.inf:
                    # It may be a known start, or come from before a checkpoint.
                    hall.update(_individuals(lane, leader.genome[None], np.array([[leader.cost]])))
            compiled.append(_flat(self._stats.compile(individuals)) if self._stats is not None and individuals else {})
        for name, example in {name: value for each in compiled for name, value in each.items()}.items():
            values = [each.get(name, np.full(np.shape(example), np.nan)) for each in compiled]
            self._context.record(**{name: values if len(values) > 1 else values[0]})


@cache
def _fitness_class(signs: tuple[int, ...]) -> type[Fitness]:
    members = {
        "weights": tuple(-float(sign) for sign in signs),
        "__reduce__": lambda self: (_fitness, (signs, self.values)),
    }
    return type("Fitness", (Fitness,), members)


def _fitness(signs: tuple[int, ...], values: Sequence[float]) -> Fitness:
    """It lets a hall of fame be pickled, though its class of fitness has no name to be found by."""
    return _fitness_class(signs)(values)


def _individuals(lane: Lane, genomes: Any, costs: Any) -> list[Any]:
    signs = lane.task.signs
    fitness = _fitness_class(tuple(signs.tolist()))
    individuals: list[Any] = []
    for solution, values in zip(lane.decode(genomes), (costs * signs).tolist(), strict=True):
        individual = _Named(solution) if isinstance(solution, Mapping) else _Listed(np.ravel(solution).tolist())
        individual.fitness = fitness(values)
        individuals.append(individual)
    return individuals


def _flat(record: Mapping[str, Any]) -> dict[str, Any]:
    """The chapters of a MultiStatistics become names such as "size avg"."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= {f"{name} {key}": each for key, each in value.items()} if isinstance(value, Mapping) else {name: value}
    return flat

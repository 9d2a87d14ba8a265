"""A run may start from solutions that the user already knows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoframe.arrays import Genomes, Indices
from evoframe.errors import EvoframeError
from evoframe.parts.guards.base import GuardedEncoding
from evoframe.search.result import Result
from evoframe.tasks.base import BaseTask
from evoframe.tasks.spaces import Solutions


class WarmStart:
    """Holds one task's known solutions, and their genomes."""

    def __init__(self, task: BaseTask, index: int, solutions: Solutions, encoding: GuardedEncoding) -> None:
        encoding.require_encode("A run with start=")
        self.solutions = solutions
        # Genes that the task does not read are filled in alike for every seed, as they are part of the run's identity.
        hosts = encoding.sample(len(self.solutions), np.random.default_rng(index))
        self.genomes = encoding.encode(self.solutions, hosts, index).copy()
        self._rows = {genome.tobytes(): row for row, genome in enumerate(self.genomes)}
        self._is_exact = task._discrete_space is not None

    def prepend_to(self, proposed: Genomes) -> tuple[Genomes, Indices]:
        """Return its genomes and then the other proposed ones, with each proposed genome's place among those."""
        places = np.array([self._rows.get(genome.tobytes(), -1) for genome in proposed], np.intp)
        others = np.flatnonzero(places < 0)
        places[others] = len(self.genomes) + np.arange(len(others))
        return np.concatenate((self.genomes, proposed[others])), places

    def make_exact(self, genomes: Genomes, solutions: Solutions) -> Solutions:
        """Put back the known solutions as they were given: encoding rounds them, perhaps across a constraint."""
        if self._is_exact:
            return solutions
        known = [(row, self._rows.get(genome.tobytes())) for row, genome in enumerate(genomes)]
        known = [(row, place) for row, place in known if place is not None]
        if known:
            solutions = solutions.copy() if isinstance(solutions, np.ndarray) else list(solutions)
        for row, place in known:
            solutions[row] = self.solutions[place]
        return solutions


def read_starts(start: Any, tasks: Sequence[BaseTask]) -> list[Solutions]:
    """Return a batch for each task, which may be empty."""
    return list(map(_as_batch, _split_by_task(start, len(tasks)), tasks))


def _as_batch(entry: Any, task: BaseTask) -> Solutions:
    if entry is None or (isinstance(entry, list | tuple | np.ndarray) and not len(entry)):
        return []
    try:
        return task._read_start(entry)
    except EvoframeError:
        raise
    except (TypeError, ValueError) as error:
        raise EvoframeError(f"The start of task {task.name!r} is no solution of it: {error}") from error


def _split_by_task(start: Any, tasks: int) -> list[Any]:
    if start is None:
        return [None] * tasks
    if isinstance(start, Result):
        pairs = zip(start.best, start.fronts, strict=True)
        found = [front.solutions if front and len(front.costs) else _as_list(best.solution) for best, front in pairs]
        if len(found) != tasks:
            raise EvoframeError(f"start is a result of {len(found)} tasks, and this run has {tasks}.")
        return found
    is_listed = isinstance(start, Sequence | np.ndarray) and len(start) == tasks
    if is_listed:
        return list(start)
    if tasks == 1:
        return [start]
    raise EvoframeError(f"start must have an entry for each of the {tasks} tasks: a list of its solutions, or None.")


def _as_list(solution: Any) -> list[Any] | None:
    return None if solution is None else [solution]

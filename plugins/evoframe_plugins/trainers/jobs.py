"""Trainings as jobs, so that those of all tasks share the threads."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from evoframe.networks.kernels import map_on_threads

Memory = dict[str, Any]
Trained = tuple[Any, float]
"""A solution, and the evaluations that training it took."""
Batch = tuple[Any, Any, list[Memory]]
"""A task, its solutions, and their memories."""


class Job(NamedTuple):
    run: Callable[[], Trained]
    work: float | None
    """In multiply-adds, or None for a user's function, which may not be safe on threads."""


class OnThreads(ABC):
    @abstractmethod
    def jobs(self, task: Any, solutions: Any, memories: list[Memory], rng: np.random.Generator) -> list[Job]:
        """One for each solution. All random numbers are drawn here, so the order of the jobs changes nothing."""

    def __call__(self, task: Any, solutions: Any, memories: list[Memory], rng: np.random.Generator) -> tuple[Any, Any]:
        return self._share_threads([(task, solutions, memories)], rng)[0]

    def train_together(self, batches: Sequence[Batch], rng: np.random.Generator) -> list[tuple[Any, Any]]:
        if type(self).__call__ is not OnThreads.__call__:  # A subclass's own would otherwise never be called.
            return [self(*batch, rng) for batch in batches]
        return self._share_threads(batches, rng)

    def _share_threads(self, batches: Sequence[Batch], rng: np.random.Generator) -> list[tuple[Any, Any]]:
        jobs_by_task = [self.jobs(*batch, rng) for batch in batches]
        outcomes = iter(_run([job for jobs in jobs_by_task for job in jobs]))
        by_task = [list(islice(outcomes, len(jobs))) for jobs in jobs_by_task]
        return [([solution for solution, _ in each], np.array([charge for _, charge in each])) for each in by_task]


def _run(jobs: list[Job]) -> list[Trained]:
    works = [job.work for job in jobs if job.work is not None]
    if len(works) < len(jobs):
        return [job.run() for job in jobs]
    order = sorted(range(len(jobs)), key=works.__getitem__, reverse=True)  # Short jobs then fill the gaps at the end.
    finished = map_on_threads(lambda at: jobs[order[at]].run(), len(jobs), sum(works))
    outcomes = dict(zip(order, finished, strict=True))
    return [outcomes[at] for at in range(len(jobs))]

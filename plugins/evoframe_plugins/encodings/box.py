"""This is the unified space of MFEA (Gupta, Ong and Feng, 2016)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals

# Both are multiples of a value's size, or of 1 if that is larger.
_FURTHEST = 1e12  # A value so far above its lower bound keeps four of float64's sixteen digits.
_WIDEST = 1e30  # In a wider range from zero, `auto` no longer narrows down on a sphere's optimum.


class Box:
    """A task reads the first genes, scaled from [0, 1] to its bounds. Each whole number gets an equal share."""

    def start(self, context: ef.Context) -> None:
        self.tasks = tasks_for(context, "box")
        for task in self.tasks:
            for at in np.flatnonzero(task.upper - task.lower > _FURTHEST):
                check_width(task, f"at index {at}", task.lower[at], task.upper[at], is_whole=task.integers[at])
        self.genes = [np.arange(task.dimension) for task in self.tasks]
        length = max(map(len, self.genes))
        self.lower, self.upper = np.zeros(length), np.ones(length)

    def sample(self, count: int, rng: np.random.Generator) -> ef.Genomes:
        return rng.random((count, len(self.lower)))

    def decode(self, genomes: ef.Genomes, task: int) -> Reals:
        if genomes.shape[1:] != self.lower.shape:
            raise ef.EvoframeError(f"Genomes must be shaped (n, {len(self.lower)}), not {genomes.shape}.")
        box = self.tasks[task]
        solutions = np.empty((len(genomes), len(box.lower)))
        _scale(ef.frozen(genomes, np.float64), box.lower, box.upper, box.integers, solutions)
        return solutions

    def encode(self, solutions: ArrayLike, genomes: ef.Genomes, task: int) -> ef.Genomes:
        box = self.tasks[task]
        encoded = genomes.copy()
        offsets = np.clip(solutions, box.lower, box.upper) - box.lower + box.integers / 2
        widths = box.upper - box.lower + box.integers
        np.divide(offsets, widths, out=encoded[:, : box.dimension], where=widths > 0)
        return encoded


def tasks_for(context: ef.Context, encoding: str) -> list[Any]:
    """Return the run's tasks, which must all be functions over the kind of space that this encoding holds."""
    tasks = context.tasks_of(ef.Task, f"The {encoding} encoding")
    for task in tasks:
        if task.space.encoding != encoding:
            raise ef.EvoframeError(f"The {encoding} encoding cannot hold task {task.name!r}, {task.description}.")
    return tasks


def check_width(task: ef.BaseTask, variable: str, lower: float, upper: float, *, is_whole: bool) -> None:
    """Refuse bounds between which a search could not resolve the values that are nearest to zero."""
    nearest = min(max(lower, 0), upper)
    size = max(abs(nearest), 1)
    if nearest - lower > (2**53 if is_whole else _FURTHEST * size) or upper - lower > _WIDEST * size:
        raise ef.EvoframeError(
            f"The bounds of task {task.name!r} are too wide to search: {variable}, a gene that spans {lower:g} to "
            f"{upper:g} cannot resolve values near {nearest:g}. Give the range in which the answer may lie, change "
            "the variable's unit, or use a log scale."
        )


@ef.kernel
def _scale(genomes: ef.Genomes, lower: Reals, upper: Reals, integers: NDArray[np.bool_], solutions: Reals) -> None:
    for row in range(len(genomes)):
        for i in range(len(lower)):
            value = lower[i] + genomes[row, i] * (upper[i] - lower[i] + integers[i])
            solutions[row, i] = min(np.floor(value) if integers[i] else value, upper[i])

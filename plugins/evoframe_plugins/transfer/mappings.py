"""Ways to carry a donor's genes over to another task."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.algorithms.alignment import aligned
from evoframe_plugins.arrays import Reals

Indices = NDArray[np.intp]


def identity(
    donors: Indices, targets: Indices, parents: ef.Population, encoding: ef.Encoding, rng: np.random.Generator
) -> ef.Genomes:
    """The donor's genes as they are."""
    return parents.genomes[donors]


@dataclass
class MeanShift:
    """Moves the donor by the gap between the two tasks' mean genomes."""

    def start(self, context: ef.Context) -> None:
        if context.encoding.lower.dtype.kind != "f" or context.encoding.tags.bits:
            raise ef.EvoframeError("Only real genes can be shifted or aligned, so use the mapping 'identity' here.")
        self.shape = len(context.tasks), context.population, -1

    def __call__(
        self, donors: Indices, targets: Indices, parents: ef.Population, encoding: ef.Encoding, rng: np.random.Generator
    ) -> ef.Genomes:
        members = parents.genomes.astype(np.float64).reshape(self.shape)
        means = members.mean(axis=1)
        return (means[targets] + self.steps(members, means, donors, targets)).clip(encoding.lower, encoding.upper)  # type: ignore[no-any-return]

    def steps(self, members: Reals, means: Reals, donors: Indices, targets: Indices) -> Reals:
        """From each target task's mean. `members` is shaped (tasks, population, genes)."""
        sources, places = np.divmod(donors, members.shape[1])
        return members[sources, places] - means[sources]


@dataclass
class CovarianceAlignment(MeanShift):
    """As in mtde-adkt: the donor's step from its mean is reshaped from its task's covariance to the target's."""

    def steps(self, members: Reals, means: Reals, donors: Indices, targets: Indices) -> Reals:
        """The kernel takes one source for each task, so a task with several gets them in as many turns."""
        tasks, size, genes = members.shape
        sources, places = np.divmod(donors, size)
        is_used = np.zeros((tasks, tasks), np.bool_)
        is_used[targets, sources] = True
        turns = is_used.cumsum(axis=1)[targets, sources]
        every_place = np.tile(np.arange(size), (tasks, 1))
        steps = np.empty((len(donors), genes))
        for turn in np.unique(turns):
            now = turns == turn
            source_of, wanted = np.arange(tasks), np.zeros((tasks, size), np.bool_)
            source_of[targets[now]] = sources[now]
            wanted[targets[now], places[now]] = True
            steps[now] = aligned(members, source_of, every_place, wanted)[0][targets[now], places[now]]
        return steps

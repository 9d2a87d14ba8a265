"""Decides who mates with whom."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from evoframe.arrays import Indices, Reals
from evoframe.errors import EvoframeError
from evoframe.jit import frozen, kernel
from evoframe.parts.population import Population

_NOBODY = np.empty((2, 0), np.intp)


class Matings(NamedTuple):
    """Holds a generation's matings, as indices into the parents.

    Children come in this order: the first child of each of `pairs`, the second child of the leading pairs
    that keep both, and then `copies` children that are not crossed.
    """

    pairs: Indices
    """The parents that are crossed, shaped (2, matings)."""
    parent: Indices
    """The parent whose task each child takes."""
    mate: Indices
    """Each child's other parent."""
    copies: int = 0
    rate: Reals | None = None
    """The probability with which each child's parents were crossed. None means certainty."""

    @classmethod
    def of(cls, twins: Indices = _NOBODY, singles: Indices = _NOBODY, copied: Indices = _NOBODY[0]) -> Matings:
        """Join pairs that keep two children, pairs that keep the first parent's child, and parents that are copied."""
        if singles is _NOBODY and not len(copied):
            return cls(twins, twins.ravel(), twins[::-1].ravel())
        if twins is _NOBODY and not len(copied):
            return cls(singles, singles[0], singles[1])
        pairs = twins if singles is _NOBODY else np.concatenate((twins, singles), axis=1)
        parent, mate = np.concatenate((pairs[0], twins[1], copied)), np.concatenate((pairs[1], twins[0], copied))
        return cls(pairs, parent, mate, len(copied))


def task_size(parents: Population) -> int:
    """Return the number of parents that each task has. They are sorted by task."""
    return len(parents) // (parents.skills.item(-1) + 1)


def pair_within_tasks(parents: Population, rng: np.random.Generator) -> Matings:
    """Shuffle and pair each task's members. An odd one out mates with the first."""
    count, size = len(parents), task_size(parents)
    shuffled = np.empty((size, count // size), np.intp)
    _shuffle_each_task(rng.random(count), shuffled)
    if size % 2:
        return Matings.of(shuffled[1:].reshape(2, -1), singles=shuffled[:2])
    return Matings.of(shuffled.reshape(2, -1))


def draw_mates(parents: Population, rows: Indices, rng: np.random.Generator) -> Indices:
    """Pair each of these parents with a random other member of its task. The pairs are shaped (2, len(rows))."""
    size = task_size(parents)
    pairs = np.empty((2, len(rows)), np.intp)
    _fill_mates(frozen(rows, np.intp), frozen(parents.skills), size, rng.random(len(rows)), pairs)
    return pairs


def draw_donors(parents: Population, parent: Indices, mate: Indices, count: int, rng: np.random.Generator) -> Indices:
    """Return each parent, another member of its task, and members of its mate's task: `count` different ones."""
    size = task_size(parents)
    if size < count:
        raise EvoframeError(f"A crossover of {count} parents needs a population of at least {count}, not {size}.")
    places = np.empty((count, len(parent)), np.intp)
    draws = rng.random((count - 1, len(parent)))
    _fill_donors(np.asarray(parent), np.asarray(mate), parents.skills, size, draws, places)
    return places


@kernel(boundscheck=True)
def _fill_mates(rows: Indices, skills: Indices, size: int, draws: Reals, pairs: Indices) -> None:
    for at, row in enumerate(rows):
        pairs[0, at] = row
        pairs[1, at] = size * skills[row] + (row + 1 + int(draws[at] * (size - 1))) % size


@kernel(boundscheck=True)
def _fill_donors(parent: Indices, mate: Indices, skills: Indices, size: int, draws: Reals, places: Indices) -> None:
    count = len(places)
    for child in range(len(parent)):
        places[0, child] = parent[child] % size
        for donor in range(1, count):
            places[donor, child] = int(draws[donor - 1, child] * (size - donor))
        for taken in range(count - 2, -1, -1):  # Step over the places already taken, as in decoding a Lehmer code.
            for donor in range(taken + 1, count):
                places[donor, child] += places[donor, child] >= places[taken, child]
        for donor in range(count):
            places[donor, child] += size * skills[parent[child] if donor < 2 else mate[child]]


@kernel
def _shuffle_each_task(draws: Reals, members: Indices) -> None:
    """Fill each column with one task's members, by the inside-out Fisher-Yates shuffle."""
    size, tasks = members.shape
    for task in range(tasks):
        for place in range(size):
            other = int(draws[place * tasks + task] * (place + 1))
            members[place, task] = members[other, task]
            members[other, task] = task * size + place

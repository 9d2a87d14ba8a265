"""Defines problems over bits and permutations. A smaller task has the first of the largest one's items or cities."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals

_MOST_ITEMS, _MOST_CITIES = 100_000, 5000


def knapsack(sizes: Sequence[int] = (100, 80), capacity: float = 0.5, seed: int = 0) -> list[ef.Task]:
    """Choose the most valuable items that fit. `capacity` is a share of their whole weight."""
    ef.check_number("capacity", capacity, 0, 1)
    sizes, rng = _check_settings(sizes, _MOST_ITEMS, seed)
    weights = rng.integers(10, 101, max(sizes)).astype(np.float64)
    values = weights + rng.integers(-9, 11, len(weights))  # Close to the weights, which makes the choice hard.
    return [
        ef.Task(
            partial(_total, each=values[:size], less=0),
            space=ef.Bits(size),
            maximise=True,
            constraints=partial(_total, each=weights[:size], less=capacity * weights[:size].sum()),
            name=f"{size} items",
            noisy=False,
        )
        for size in sizes
    ]


def salesman(sizes: Sequence[int] = (50, 40), seed: int = 0) -> list[ef.Task]:
    """Find the shortest round trip through random cities in the unit square."""
    sizes, rng = _check_settings(sizes, _MOST_CITIES, seed)
    cities = rng.random((max(sizes), 2)) @ [1, 1j]
    distances = np.abs(cities[:, None] - cities)
    lengths = partial(_tour_lengths, distances=distances)
    return [ef.Task(lengths, space=ef.Permutation(size), name=f"{size} cities", noisy=False) for size in sizes]


def _check_settings(sizes: Sequence[int], most: int, seed: int) -> tuple[list[int], np.random.Generator]:
    listed = np.ravel(sizes).tolist()
    ef.check_number("The number of sizes", len(listed), 1)
    for size in listed:
        ef.check_number("A size", size, 2, most, whole=True)
    ef.check_number("seed", seed, 0, whole=True)
    return listed, np.random.default_rng(seed)


def _total(chosen: NDArray[Any], each: Reals, less: float) -> Reals:
    return chosen @ each - less  # type: ignore[no-any-return]


def _tour_lengths(orders: NDArray[Any], distances: Reals) -> Reals:
    return distances[orders, np.roll(orders, 1, axis=1)].sum(axis=1)  # type: ignore[no-any-return]

"""Tells whether a study has enough seeds for any of its tests to come out significant."""

import math
from itertools import count

from evoframe.studies.manifest import Manifest

SIGNIFICANCE = 0.05


def least_p(one: int, other: int) -> float:
    """Return the p of the two-sided rank-sum test on samples of these sizes, if one beats the other in every run."""
    return min(2 / math.comb(one + other, min(one, other, 500)), 1)  # From 500 runs each, it is below 1e-299.


def can_be_significant(one: int, other: int, tests: int) -> bool:
    """Return whether samples of these sizes can differ significantly, after Holm's correction over so many tests."""
    return least_p(one, other) * tests < SIGNIFICANCE


def few_seeds_warning(manifest: Manifest) -> str | None:
    """Return a warning if the seeds are too few for any test, and otherwise None."""
    seeds, tasks = len(manifest.seeds), manifest.task_count
    if not manifest.pairs or can_be_significant(seeds, seeds, tasks):
        return None
    needed = next(number for number in count(seeds) if can_be_significant(number, number, tasks))
    return (
        f"Too few seeds for a test: with {pluralise(seeds, 'seed')} on {pluralise(tasks, 'task')}, no difference "
        f"can be significant at {SIGNIFICANCE}, however large. It can with {needed} seeds or more."
    )


def pluralise(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""Whether a study has enough seeds for any of its tests to come out significant."""

import math
from itertools import count

from evoframe.studies.manifest import Manifest

SIGNIFICANCE = 0.05

_LARGEST_EXACT = 8  # SciPy's rank-sum test is exact if either sample is this small, and asymptotic otherwise.


def least_p(one: int, other: int) -> float:
    """That of the two-sided rank-sum test on samples of these sizes, if every run of one beats all of the other."""
    if min(one, other) <= _LARGEST_EXACT:
        return min(2 / math.comb(one + other, one), 1)
    z = (one * other / 2 - 0.5) / math.sqrt(one * other * (one + other + 1) / 12)
    return math.erfc(z / math.sqrt(2))


def can_be_significant(one: int, other: int, tests: int) -> bool:
    """After Holm's correction over so many tests."""
    return least_p(one, other) * tests < SIGNIFICANCE


def shortage(manifest: Manifest) -> str | None:
    """In words, if the seeds are too few."""
    seeds, tasks = len(manifest.seeds), manifest.task_count
    if not manifest.pairs or can_be_significant(seeds, seeds, tasks):
        return None
    first = seeds
    if not can_be_significant(_LARGEST_EXACT + 1, _LARGEST_EXACT + 1, tasks):
        first = max(seeds, _LARGEST_EXACT + 1)  # The first asymptotic test is weaker than the last exact one.
    needed = next(number for number in count(first) if can_be_significant(number, number, tasks))
    return (
        f"Too few seeds for a test: with {counted(seeds, 'seed')} on {counted(tasks, 'task')}, no difference can be "
        f"significant at {SIGNIFICANCE}, however large. It can with {needed} seeds or more."
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""Tests which differences between algorithms are significant."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from operator import add, mul
from typing import NamedTuple

import numpy as np
from scipy import stats

from evoframe.arrays import Reals
from evoframe.studies.manifest import Pair
from evoframe.studies.report.power import SIGNIFICANCE, can_be_significant, least_p
from evoframe.studies.report.samples import TaskSamples

_MOST_RANK_SUM_STEPS = 10**8  # They take under a tenth of a second, and cover any 50 runs against 50.
_MOST_COUNTED_RUNS = 1000  # More have too many subsets for a float.
_MOST_FRIEDMAN_STEPS = 300_000


class Comparison(NamedTuple):
    """A `Comparison` holds the test of one pair of algorithms on one task."""

    problem: str
    task: int
    algorithm: str
    against: str
    p: float
    effect: float
    """The chance that a run of the algorithm does better than one of the other: Vargha and Delaney's A12."""
    p_holm: float
    verdict: int
    """The outcome: 1 if the algorithm is significantly better, -1 if it is worse, and otherwise 0."""
    testable: bool
    """A flag that is false if the runs were too few for a verdict, whatever they had found."""


def holm(p: Reals) -> Reals:
    """Return Holm's step-down adjustment of a family of p-values."""
    order, adjusted = p.argsort(), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def compare(tasks: Sequence[TaskSamples], pairs: Sequence[Pair]) -> list[Comparison]:
    """Test each pair on each task, in the tasks' order. One pair's tests are a family for Holm's correction."""
    order = {(task.problem, task.number): place for place, task in enumerate(tasks)}
    comparisons = [comparison for pair in pairs for comparison in _compare_pair(tasks, pair)]
    return sorted(comparisons, key=lambda comparison: order[comparison.problem, comparison.task])


def rank_sum_test(own: Reals, other: Reals) -> tuple[float, float]:
    """Return the two-sided p of Wilcoxon's rank-sum test, and the chance that a value of `own` is the lower one."""
    ranks = stats.rankdata(np.concatenate((own, other)))
    wins = ranks[len(own) :].sum() - len(other) * (len(other) + 1) / 2
    smaller = min(ranks[: len(own)], ranks[len(own) :], key=len)
    if np.ptp(ranks) == 0:
        p = 1.0
    elif distribution := _rank_sum_distribution(tuple(np.sort(ranks)), len(smaller)):
        sums, chances = distribution
        tail = min(chances[sums <= smaller.sum()].sum(), chances[sums >= smaller.sum()].sum())
        p = min(float(f"{2 * tail:.12g}"), 1.0)  # A rounding error must not take a p of 0.05 below it.
    else:
        p = max(float(stats.mannwhitneyu(own, other).pvalue), least_p(len(own), len(other)))
    return p, float(wins) / len(own) / len(other)


@lru_cache(maxsize=16)
def _rank_sum_distribution(ranks: tuple[float, ...], size: int) -> tuple[Reals, Reals] | None:
    """Return the sums of `size` of these sorted mid-ranks and their chances, or None if counting would take too long.

    The commonest rank is left out of the count. That keeps large samples exact where most runs tie, as successes do.
    """
    [(commonest, ties)] = Counter(ranks).most_common(1)
    rest = np.array([rank for rank in ranks if rank != commonest])
    unit = max(np.gcd.reduce((2 * (rest - rest[0])).astype(int)), 1) / 2
    scores = ((rest - rest[0]) / unit).astype(int)
    most_taken, highest = min(size, len(rest)), int(scores[-size:].sum())
    if len(rest) > _MOST_COUNTED_RUNS or len(rest) * most_taken * highest > _MOST_RANK_SUM_STEPS:
        return None
    subsets = np.zeros((most_taken + 1, highest + 1))  # By how many of the rest they take, and by their total score.
    subsets[0, 0] = 1
    for seen, score in enumerate(scores, 1):
        end = scores[:seen][-size:].sum() + 1
        subsets[1 : seen + 1, score:end] += subsets[: min(seen, most_taken), : end - score]
    taken = np.arange(most_taken + 1)[:, None]
    sums = (size - taken) * commonest + taken * rest[0] + np.arange(highest + 1) * unit
    return sums, subsets / subsets.sum(axis=1, keepdims=True) * stats.hypergeom.pmf(
        size - taken, len(ranks), ties, size
    )


def friedman_p(ranks: Reals) -> float | None:
    """Return the p of Friedman's test on a row of ranks for each task, or None if they are too few or all tie."""
    tasks, algorithms = ranks.shape
    if algorithms < 3 or tasks < 2 or (ranks == ranks[:, :1]).all():
        return None
    return _exact_friedman_p(ranks) or float(stats.friedmanchisquare(*ranks.T).pvalue)


def _exact_friedman_p(ranks: Reals) -> float | None:
    """Permute each task's ranks in every way, or return None if that would take too long."""
    counts = Counter(
        [tuple(sorted(ranks[0].tolist()))]
    )  # Of the rank sums. They are sorted, as the test ignores order.
    steps = 0
    for row in ranks[1:].tolist():
        repeats = math.prod(map(math.factorial, Counter(row).values()))
        steps += len(counts) * math.factorial(len(row)) // repeats
        if steps > _MOST_FRIEDMAN_STEPS:
            return None
        orders: set[tuple[float, ...]] = {()}
        for rank in row:
            orders = {(*order[:at], rank, *order[at:]) for order in orders for at in range(len(order) + 1)}
        earlier, counts = counts, Counter()
        for (sums, count), order in product(earlier.items(), orders):
            counts[tuple(sorted(map(add, sums, order)))] += count
    observed = np.square(ranks.sum(axis=0)).sum()
    return sum(count for sums, count in counts.items() if sum(map(mul, sums, sums)) >= observed) / counts.total()


def critical_difference(algorithms: int, tasks: int) -> float:
    """Return Nemenyi's critical difference: the least gap between two mean ranks that is significant."""
    q = stats.studentized_range.ppf(1 - SIGNIFICANCE, algorithms, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(algorithms * (algorithms + 1) / (6 * tasks)))


def _compare_pair(tasks: Sequence[TaskSamples], pair: Pair) -> list[Comparison]:
    shared = [task for task in tasks if set(pair) <= set(task.samples)]
    samples = [task.joint_ranks(*pair) for task in shared]
    tests = [rank_sum_test(*each) for each in samples]
    adjusted = holm(np.array([p for p, _ in tests])).tolist()
    family = []
    for task, (own, other), (p, effect), p_holm in zip(shared, samples, tests, adjusted, strict=True):
        verdict = int(np.sign(effect - 0.5)) if p_holm < SIGNIFICANCE else 0
        testable = bool(verdict) or can_be_significant(len(own), len(other), len(shared))
        family.append(Comparison(task.problem, task.number, *pair, p, effect, p_holm, verdict, testable))
    return family

"""Which differences between algorithms are significant. The tests come from SciPy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from evoframe.studies.manifest import Pair
from evoframe.studies.report.power import SIGNIFICANCE, can_be_significant, least_p
from evoframe.studies.report.samples import Contest, Reals


class Comparison(NamedTuple):
    problem: str
    task: int
    algorithm: str
    against: str
    p: float
    effect: float
    """The chance that a run of the algorithm does better than one of the other: Vargha and Delaney's A12."""
    p_holm: float
    verdict: int
    """1 if the algorithm is significantly better, and -1 if it is worse."""
    testable: bool
    """False if the runs were too few for a verdict, whatever they had found."""


def holm(p: Reals) -> Reals:
    """Holm's step-down adjustment of a family of p-values."""
    order, adjusted = p.argsort(), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def compare(contests: Sequence[Contest], pairs: Sequence[Pair]) -> list[Comparison]:
    """By task, and then by pair. The tests of one pair on all tasks are a family for Holm's correction."""
    order = {(contest.problem, contest.task): place for place, contest in enumerate(contests)}
    comparisons = [comparison for pair in pairs for comparison in _family(contests, pair)]
    return sorted(comparisons, key=lambda comparison: order[comparison.problem, comparison.task])


def friedman_p(ranks: Reals) -> float | None:
    """From a row of ranks for each task, if they are enough for the test."""
    tasks, algorithms = ranks.shape
    if algorithms < 3 or tasks < 2 or (ranks == ranks[:, :1]).all():
        return None
    return float(stats.friedmanchisquare(*ranks.T).pvalue)


def critical_difference(algorithms: int, tasks: int) -> float:
    """Nemenyi's: the least gap between two mean ranks that is significant."""
    q = stats.studentized_range.ppf(1 - SIGNIFICANCE, algorithms, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(algorithms * (algorithms + 1) / (6 * tasks)))


def _family(contests: Sequence[Contest], pair: Pair) -> list[Comparison]:
    shared = [contest for contest in contests if set(pair) <= set(contest.samples)]
    samples = [contest.places(*pair) for contest in shared]
    tests = [_rank_sum(*each) for each in samples]
    adjusted = holm(np.array([p for p, _ in tests])).tolist()
    family = []
    for contest, (own, other), (p, effect), p_holm in zip(shared, samples, tests, adjusted, strict=True):
        verdict = int(np.sign(effect - 0.5)) if p_holm < SIGNIFICANCE else 0
        testable = bool(verdict) or can_be_significant(len(own), len(other), len(shared))
        family.append(Comparison(contest.problem, contest.task, *pair, p, effect, p_holm, verdict, testable))
    return family


def _rank_sum(own: Reals, other: Reals) -> tuple[float, float]:
    """p and the effect. With ties SciPy approximates p, which could make three runs against three significant."""
    test = stats.mannwhitneyu(other, own)
    p = max(float(np.nan_to_num(test.pvalue, nan=1)), least_p(len(own), len(other)))
    return p, float(test.statistic) / len(own) / len(other)

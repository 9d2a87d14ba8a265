"""What the runs found on each task, and the order of merit in which no infeasible run is above a feasible one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.studies.manifest import MEASURES, Manifest

Reals = NDArray[np.float64]

NAMES = {"igd": "IGD", "train_r2": "train R2", "test_r2": "test R2", "test_auc": "test AUC", "train_auc": "train AUC"}


class Sample(NamedTuple):
    """The runs of one algorithm on one task."""

    values: Reals
    violations: Reals
    """Above 0 where the run found nothing feasible."""

    @property
    def feasible(self) -> Reals:
        return self.values[self.violations == 0]  # type: ignore[no-any-return]

    @property
    def feasible_rate(self) -> float:
        return len(self.feasible) / len(self.values)

    def losses(self, sign: int) -> Reals:
        """Lower is better, and an infeasible run has +inf."""
        return np.where(self.violations == 0, sign * self.values, np.inf)

    def standing(self, sign: int) -> tuple[float, float]:
        """Lower is better: first by the feasible rate, and then by the mean of the feasible runs or the violations."""
        return -self.feasible_rate, moments(sign * self.feasible if len(self.feasible) else self.violations)[0]


@dataclass
class Contest:
    """One metric on one task."""

    problem: str
    task: int
    """Its number, from 1."""
    name: str
    metric: str
    sign: int
    is_constrained: bool = False
    samples: dict[str, Sample] = field(default_factory=dict)

    def places(self, one: str, other: str) -> tuple[Reals, Reals]:
        """For the runs of two algorithms, numbers in their joint order of merit. Lower is better."""
        first, second = self.samples[one], self.samples[other]
        violations = np.concatenate((first.violations, second.violations))
        losses = np.concatenate((first.losses(self.sign), second.losses(self.sign)))
        places = np.unique(np.column_stack((violations, losses)), axis=0, return_inverse=True)[1].ravel().astype(float)
        return places[: len(first.values)], places[len(first.values) :]

    def quantiles(self, algorithm: str, shares: Sequence[float]) -> Reals:
        """Return quantiles of an algorithm's values, from its best run at 0 to its worst at 1."""
        return self.sign * quantiles(self.samples[algorithm].losses(self.sign), shares)

    def ranks(self, algorithms: Sequence[str]) -> Reals:
        return mid_ranks(*np.array([self.samples[name].standing(self.sign) for name in algorithms]).T)


def contests(manifest: Manifest, records: Iterable[Mapping[str, Any]], metric: str | None = None) -> list[Contest]:
    """For each task that has the metric. None stands for what each task is judged by."""
    tasks = {(case.problem, case.algorithm): case.tasks for case in manifest.cases}
    signs = MEASURES | manifest.scores
    groups: dict[tuple[str, int], dict[str, list[Mapping[str, Any]]]] = {}
    for record in records:
        groups.setdefault((record["problem"], record["task"]), {}).setdefault(record["algorithm"], []).append(record)
    found = []
    for (problem, task), by_algorithm in groups.items():
        # Algorithms may get different kinds of task from one problem, so a task's number can have several names.
        outlines = [tasks[problem, algorithm][task - 1] for algorithm in by_algorithm]
        name, column = " / ".join(dict.fromkeys(each.name for each in outlines)), metric or outlines[0].measure
        contest = Contest(problem, task, name, column, signs[column])
        for algorithm, runs in by_algorithm.items():
            contest.is_constrained |= not _is_missing(runs[0].get("feasible"))
            if len((sample := _sample(runs, column)).values):
                contest.samples[algorithm] = sample
        if any(not np.isnan(sample.values).all() for sample in contest.samples.values()) or not metric:
            found.append(contest)
    order = {each.label: place for place, each in enumerate(manifest.problems)}
    return sorted(found, key=lambda contest: (order[contest.problem], contest.task))


def rank_table(found: Iterable[Contest], algorithms: Sequence[str]) -> Reals:
    """Each algorithm's rank, in a row for each task that all of them have runs on."""
    complete = [contest.ranks(algorithms) for contest in found if set(algorithms) <= set(contest.samples)]
    return np.array(complete).reshape(-1, len(algorithms))


def mid_ranks(first: Reals, then: Reals) -> Reals:
    """Along the first axis, from 1 for the lowest: by `first`, and by `then` where that ties. Equals share a rank."""
    ties = first[:, None] == first
    above = (first[:, None] > first) | (ties & (then[:, None] > then))
    level = ties & (then[:, None] == then)
    return above.sum(axis=1) + (level.sum(axis=1) + 1) / 2  # type: ignore[no-any-return]


def quantiles(losses: Reals, shares: Sequence[float]) -> Reals:
    """Along the first axis. Between two runs it takes their middle, which +inf does not turn into NaN."""
    ordered, places = np.sort(losses, axis=0), np.array(shares) * (len(losses) - 1)
    return ordered[np.floor(places).astype(int)] / 2 + ordered[np.ceil(places).astype(int)] / 2  # type: ignore[no-any-return]


def moments(values: Reals) -> tuple[float, float]:
    """The mean and the deviation. Scaling first keeps the squares of tiny and huge costs within float64."""
    largest = float(np.abs(values).max())
    if not largest < np.inf:
        return float(values[np.abs(values).argmax()]), math.nan
    scale = 2.0 ** (math.frexp(largest)[1] - 1)
    scaled = values / scale
    return float(scaled.mean()) * scale, float(scaled.std(ddof=1)) * scale if len(values) > 1 else math.nan


def in_words(metric: str) -> str:
    return NAMES.get(metric, metric.replace("_", " "))


def _sample(runs: Sequence[Mapping[str, Any]], metric: str) -> Sample:
    values = np.array([run.get(metric) for run in runs], np.float64)
    violations = np.array([_violation(run) for run in runs])
    counts = ~np.isnan(values) | (violations > 0)
    return Sample(values[counts], violations[counts])


def _violation(run: Mapping[str, Any]) -> float:
    if _is_missing(run.get("feasible")) or run["feasible"]:
        return 0.0
    return float(run["violation"]) if run["violation"] > 0 else math.inf


def _is_missing(value: Any) -> bool:
    return value is None or math.isnan(value)

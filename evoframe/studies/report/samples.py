"""Groups the runs' results by task and ranks them, with no infeasible run above a feasible one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from evoframe.arrays import Reals
from evoframe.studies.manifest import MEASURES, Manifest

_NAMES = {"igd": "IGD", "train_r2": "train R2", "test_r2": "test R2", "test_auc": "test AUC", "train_auc": "train AUC"}


class Sample(NamedTuple):
    """A `Sample` holds the results of one algorithm on one task."""

    values: Reals
    violations: Reals
    """Each run's least violation, which is above 0 if it found nothing feasible."""

    @property
    def feasible(self) -> Reals:
        return self.values[self.violations == 0]  # type: ignore[no-any-return]

    @property
    def feasible_rate(self) -> float:
        return len(self.feasible) / len(self.values)

    def losses(self, sign: int) -> Reals:
        """Return the values with a sign that makes lower better, and +inf for an infeasible run."""
        return np.where(self.violations == 0, sign * self.values, np.inf)

    def sort_key(self, sign: int) -> tuple[float, float]:
        """Return a key that sorts the best first: by feasible rate, then by mean value or else by mean violation."""
        return -self.feasible_rate, moments(sign * self.feasible if len(self.feasible) else self.violations)[0]


@dataclass
class TaskSamples:
    """A `TaskSamples` holds every algorithm's sample of one metric on one task."""

    problem: str
    number: int
    """The task's number, from 1."""
    name: str
    metric: str
    sign: int
    is_constrained: bool = False
    samples: dict[str, Sample] = field(default_factory=dict)

    def joint_ranks(self, one: str, other: str) -> tuple[Reals, Reals]:
        """Rank the runs of two algorithms together, from 0 for the best, and return each one's ranks."""
        first, second = self.samples[one], self.samples[other]
        violations = np.concatenate((first.violations, second.violations))
        losses = np.concatenate((first.losses(self.sign), second.losses(self.sign)))
        places = np.unique(np.column_stack((violations, losses)), axis=0, return_inverse=True)[1].ravel().astype(float)
        return places[: len(first.values)], places[len(first.values) :]

    def quantiles(self, algorithm: str, shares: Sequence[float]) -> Reals:
        """Return quantiles of an algorithm's values, from its best run at 0 to its worst at 1."""
        return self.sign * quantiles(self.samples[algorithm].losses(self.sign), shares)

    def ranks(self, algorithms: Sequence[str]) -> Reals:
        return mid_ranks(*np.array([self.samples[name].sort_key(self.sign) for name in algorithms]).T)


def group_by_task(
    manifest: Manifest, records: Iterable[Mapping[str, Any]], metric: str | None = None
) -> list[TaskSamples]:
    """Return the samples of each task that has the metric. None stands for what each task is judged by."""
    tasks = {(case.problem, case.algorithm): case.tasks for case in manifest.cases}
    signs = MEASURES | manifest.scores
    groups: dict[tuple[str, int], dict[str, list[Mapping[str, Any]]]] = {}
    for record in records:
        groups.setdefault((record["problem"], record["task"]), {}).setdefault(record["algorithm"], []).append(record)
    found = []
    for (problem, task), by_algorithm in groups.items():
        # Algorithms may get different kinds of task from one problem, so a task's number can have several names.
        described = [tasks[problem, algorithm][task - 1] for algorithm in by_algorithm]
        name, column = " / ".join(dict.fromkeys(each.name for each in described)), metric or described[0].measure
        group = TaskSamples(problem, task, name, column, signs[column])
        for algorithm, runs in by_algorithm.items():
            group.is_constrained |= not _is_missing(runs[0].get("feasible"))
            if len((sample := _sample(runs, column)).values):
                group.samples[algorithm] = sample
        if any(not np.isnan(sample.values).all() for sample in group.samples.values()) or not metric:
            found.append(group)
    order = {each.label: place for place, each in enumerate(manifest.problems)}
    return sorted(found, key=lambda group: (order[group.problem], group.number))


def rank_table(found: Iterable[TaskSamples], algorithms: Sequence[str]) -> Reals:
    """Return each algorithm's rank, in a row for each task that all of them have runs on."""
    complete = [group.ranks(algorithms) for group in found if set(algorithms) <= set(group.samples)]
    return np.array(complete).reshape(-1, len(algorithms))


def mid_ranks(first: Reals, then: Reals) -> Reals:
    """Rank along the first axis, from 1 for the lowest: by `first`, and then by `then`. Equals share a rank."""
    ties = first[:, None] == first
    above = (first[:, None] > first) | (ties & (then[:, None] > then))
    level = ties & (then[:, None] == then)
    return above.sum(axis=1) + (level.sum(axis=1) + 1) / 2  # type: ignore[no-any-return]


def quantiles(losses: Reals, shares: Sequence[float]) -> Reals:
    """Return quantiles along the first axis. Between two runs it takes their middle, so +inf gives no NaN."""
    ordered, places = np.sort(losses, axis=0), np.array(shares) * (len(losses) - 1)
    return ordered[np.floor(places).astype(int)] / 2 + ordered[np.ceil(places).astype(int)] / 2  # type: ignore[no-any-return]


def moments(values: Reals) -> tuple[float, float]:
    """Return the mean and the standard deviation. Scaling first keeps the squares of extreme costs within float64."""
    largest = float(np.abs(values).max())
    if not largest < np.inf:
        return float(values[np.abs(values).argmax()]), math.nan
    scale = 2.0 ** (math.frexp(largest)[1] - 1)
    scaled = values / scale
    return float(scaled.mean()) * scale, float(scaled.std(ddof=1)) * scale if len(values) > 1 else math.nan


def metric_name(metric: str) -> str:
    return _NAMES.get(metric, metric.replace("_", " "))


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
